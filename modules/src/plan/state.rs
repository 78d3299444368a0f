//! What every state function has in common.

use std::path::{Path, PathBuf};

use super::{Declaration, Plan};
use crate::facts::{Facts, Needs, PlanError};

/// A state function with its arguments parsed.
pub trait State: Send + Sync {
    /// Names the facts that [`Self::plan`] will ask for, so that one read serves many states.
    /// What is left out here costs one more round trip, not a wrong answer.
    fn needs(&self, _facts: &Facts, _needs: &mut Needs) {}

    /// Decides what to do. It changes nothing, and may be called early and more than once.
    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError>;

    /// What to do when a watched state has changed and this one has not. Without an answer,
    /// `watch` is the same as `require`.
    fn react(&self, _facts: &Facts, _watch: &Watch) -> Option<Result<Plan<'_>, PlanError>> {
        None
    }

    /// Whether [`Self::react`] also does all that [`Self::plan`] would. A state that is told of a
    /// change then only reacts, so that a change of its own cannot take the reaction's place.
    fn reaction_includes_plan(&self) -> bool {
        false
    }

    /// Whether [`Self::react`] always fails, so that no trigger is worth keeping for it.
    fn refuses_to_react(&self) -> bool {
        false
    }

    /// Whether its effect is on the rest of the run, not on the host. A resumed run repeats it.
    fn prepares_the_run(&self) -> bool {
        false
    }

    /// What this state touches, which keeps it in order with others when all run side by side.
    /// By default, anything.
    fn claims(&self) -> Vec<Claim> {
        vec![Claim::Writes("/".into())]
    }

    /// The paths that it makes, which a `clean` of `folder` spares. Those outside `folder` may be
    /// left out. By default, the paths that it claims to write.
    fn outputs(&self, _facts: &Facts, _folder: &Path) -> Result<Vec<OutputPath>, PlanError> {
        let written = self.claims().into_iter().filter_map(|claim| match claim {
            Claim::Writes(path) if path.parent().is_some() => Some(OutputPath::Tree(path)),
            _ => None,
        });
        Ok(written.collect())
    }

    /// A state with `clean` gives the list to fill with the states that it has requisites on.
    fn requisites_to_spare(&mut self) -> Option<&mut Vec<Declaration>> {
        None
    }
}

/// A path that a state makes.
#[derive(Clone, Debug)]
pub enum OutputPath {
    /// Only the entry itself: not what a folder holds, nor what a link leads to.
    Entry(PathBuf),
    /// What the path leads to, with all that lies below it.
    Tree(PathBuf),
}

impl OutputPath {
    /// For a state that made all that lies below `top`, which `folder` may be a part of.
    pub(crate) fn all_below(
        facts: &Facts,
        top: &Path,
        folder: &Path,
    ) -> Result<Vec<Self>, PlanError> {
        let is_part = facts.real_path(folder)?.starts_with(facts.real_path(top)?);
        Ok(vec![Self::Tree(if is_part { folder } else { top }.to_owned())])
    }
}

/// Why a state is asked to react.
#[derive(Clone, Debug, Default)]
pub struct Watch {
    /// The watched states that changed, each as `module: id`.
    pub changed: Vec<String>,
}

/// A path that a state depends on or changes, with all that lies below it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Claim {
    Reads(PathBuf),
    Writes(PathBuf),
}

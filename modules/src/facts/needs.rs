use std::path::{Path, PathBuf};
use std::sync::Arc;

use push_compiler::regex;

use super::table::{AnyFact, Fact};
use super::{Rendering, UserNamed};
use crate::fs::LocalFile;
use crate::host::Action;
use crate::host::download::Download;

/// Why there is no plan.
pub enum PlanError {
    /// These facts must be read first.
    Unknown(Needs),
    /// This template asks the host things, so it must wait for its state's turn.
    AsksHost(Box<Rendering>),
    /// This must be downloaded first, which also waits for the state's turn.
    Downloads(Box<Download>),
    /// This must be done first, in the state's turn.
    Prepares(Box<Action>),
    /// The state fails, in a dry run too.
    Failed(String),
}

impl PlanError {
    pub(crate) fn failed(reason: impl ToString) -> Self {
        Self::Failed(reason.to_string())
    }

    /// Both answers, or the gaps of both, so that one read fills them.
    pub(crate) fn both<A, B>(one: Result<A, Self>, other: Result<B, Self>) -> Result<(A, B), Self> {
        match one {
            Err(Self::Unknown(mut needs)) => {
                needs.note(other);
                Err(Self::Unknown(needs))
            }
            one => Ok((one?, other?)),
        }
    }

    /// Stops for whatever facts `name` adds.
    pub(crate) fn unless_known(name: impl FnOnce(&mut Needs)) -> Result<(), Self> {
        let mut needs = Needs::default();
        name(&mut needs);
        needs.is_empty().then_some(()).ok_or(Self::Unknown(needs))
    }

    /// Runs `step` for every item even after one has met a gap, so that one read fills them all.
    pub(crate) fn for_each<T>(
        items: impl IntoIterator<Item = T>,
        mut step: impl FnMut(T) -> Result<(), Self>,
    ) -> Result<(), Self> {
        let mut gaps = Needs::default();
        for item in items {
            match step(item) {
                Ok(()) => {}
                Err(Self::Unknown(needs)) => gaps.extend(needs),
                Err(stop) if gaps.is_empty() => return Err(stop),
                Err(_) => break,
            }
        }
        if gaps.is_empty() { Ok(()) } else { Err(Self::Unknown(gaps)) }
    }
}

impl From<regex::Error> for PlanError {
    fn from(error: regex::Error) -> Self {
        Self::failed(error)
    }
}

impl From<Need> for PlanError {
    fn from(need: Need) -> Self {
        Self::Unknown(Needs(vec![need]))
    }
}

pub(crate) enum Need {
    File(Aspect, PathBuf),
    Fact(Box<dyn AnyFact>),
    Local(LocalWork),
}

/// What is wanted of a path. Each aspect brings the path's `Stat` with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Aspect {
    /// Of the entry itself, were it a link.
    Entry,
    Stat,
    LinkTarget,
    Digest,
    Content,
    /// Everything below a folder.
    Listing,
}

/// Work for the controller's own cores.
pub(crate) enum LocalWork {
    Render(Rendering),
    Digest(Arc<LocalFile>),
}

/// Facts to be read together.
#[derive(Default)]
pub struct Needs(Vec<Need>);

impl Needs {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    /// Adds what a reader found missing, if anything: `needs.note(facts.rendered(..))`.
    pub fn note<T>(&mut self, attempt: Result<T, PlanError>) {
        if let Err(PlanError::Unknown(needs)) = attempt {
            self.extend(needs);
        }
    }

    pub(crate) fn fact(&mut self, fact: impl Fact) {
        self.0.push(Need::Fact(Box::new(fact)));
    }

    /// `name` may be as a user wrote it; one that starts with `~` takes a second read.
    pub(crate) fn file(&mut self, aspect: Aspect, name: impl AsRef<Path>) {
        let path = name.as_ref();
        if path.is_absolute() {
            self.0.push(Need::File(aspect, path.to_owned()));
        } else if let Some((user, _)) = path.to_str().and_then(super::files::split_home) {
            self.fact(UserNamed(user.to_owned()));
        }
    }

    pub(super) fn into_iter(self) -> impl Iterator<Item = Need> {
        self.0.into_iter()
    }
}

impl Aspect {
    pub(super) fn follows_links(self) -> bool {
        !matches!(self, Self::Entry | Self::LinkTarget)
    }
}

//! From a compiled chunk to a state that can be planned.

use std::path::Path;

use itertools::Itertools;
use push_compiler::{Chunk, Diagnostic, Tree};

use super::{Claim, Controls, OutputPath, Plan, State, Watch};
use crate::args::Arguments;
use crate::args::review::Review;
use crate::facts::{Facts, PlanError};

/// One entry of the registry of state functions.
pub(crate) struct Definition {
    /// Such as `file.managed`.
    pub(crate) name: &'static str,
    pub(crate) summary: &'static str,
    /// It must read every argument whatever the others hold: that is how they are known.
    pub(crate) parse: fn(&mut Arguments) -> Box<dyn State>,
}

/// A state as a tree declares it.
pub struct Declaration {
    pub state: Box<dyn State>,
    pub controls: Controls,
    /// Mistakes that Salt lets pass, or fails only this state for.
    pub warnings: Vec<Diagnostic>,
    names_an_account: bool,
    /// Its `name`, if that is a path.
    path: Option<String>,
}

/// Why a chunk cannot be declared.
pub(crate) struct Refusal {
    pub(crate) problems: Vec<Diagnostic>,
    /// Whether Salt's own state could do what it asks.
    pub(crate) is_gap: bool,
}

impl Declaration {
    /// For a state that takes no arguments.
    pub(crate) fn of(state: Box<dyn State>) -> Self {
        Self {
            state,
            controls: Controls::default(),
            warnings: Vec::new(),
            names_an_account: false,
            path: None,
        }
    }

    /// Reads the arguments that `state` has left, and reviews them all.
    pub(crate) fn new(
        mut state: Box<dyn State>,
        mut arguments: Arguments,
        chunk: &Chunk,
        tree: &Tree,
    ) -> Result<Self, Refusal> {
        let controls = Controls::parse(&mut arguments);

        let review = Review { chunk, arguments: &arguments, tree };
        let (gaps, faults) = (review.gaps(), review.faults());
        if !gaps.is_empty() || !faults.is_empty() {
            let is_gap = faults.is_empty() && !arguments.is_refusal_final;
            return Err(Refusal { problems: [gaps, faults].concat(), is_gap });
        }

        let warnings = review.warnings();
        if !arguments.mistakes().is_empty() {
            let reasons = arguments.mistakes().iter().map(|(_, reason)| reason);
            state = Box::new(InvalidState(reasons.unique().join("; ")));
        }
        let names_an_account =
            ["user", "owner", "group", "runas"].iter().any(|name| arguments.peek(name).is_some());
        let is_path = |name: &String| chunk.state != "cmd" && name.starts_with(['/', '~']);
        let path = Some(arguments.name()).filter(is_path);
        Ok(Self { state, controls, warnings, names_an_account, path })
    }

    /// [`State::outputs`], or else the path that it is named after; and what its `creates` names.
    pub(crate) fn outputs(
        &self,
        facts: &Facts,
        folder: &Path,
    ) -> Result<Vec<OutputPath>, PlanError> {
        let mut outputs = self.state.outputs(facts, folder)?;
        let named = self.path.iter().filter(|_| outputs.is_empty());
        let names: Vec<_> = named.chain(self.controls.guards.created()).collect();
        for name in names.into_iter().filter(|name| name.starts_with(['/', '~'])) {
            outputs.push(OutputPath::Tree(facts.absolute(name)?));
        }
        Ok(outputs)
    }

    /// All that it touches: through its function, its guards, and the accounts that it names.
    pub fn claims(&self) -> Vec<Claim> {
        let mut claims = self.state.claims();
        claims.extend(self.controls.guards.claims());
        if self.names_an_account {
            claims.extend(["/etc/passwd", "/etc/group"].map(|path| Claim::Reads(path.into())));
        }
        claims
    }
}

/// A state whose arguments are wrong.
struct InvalidState(String);

impl State for InvalidState {
    fn plan(&self, _: &Facts) -> Result<Plan<'_>, PlanError> {
        Err(PlanError::failed(&self.0))
    }

    /// It may be able to react once it is mended, so its triggers must stay pending.
    fn react(&self, facts: &Facts, _: &Watch) -> Option<Result<Plan<'_>, PlanError>> {
        Some(self.plan(facts))
    }

    fn claims(&self) -> Vec<Claim> {
        Vec::new()
    }
}

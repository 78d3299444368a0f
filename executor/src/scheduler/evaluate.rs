//! The one walk of a state: its guards, then its plan, then its reaction to a watched change.
//!
//! It only looks at facts, and says what the host must do next. A batch assumes the answer and asks
//! again; a state that runs alone waits for it.

use push_modules::{
    Check, Declaration, Edit, Facts, GuardDecision, Plan, PlanError, StateReturn, Test, Watch,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Real,
    DryRun,
    /// A dry run for a `prereq`. Later states must not count on what it would create.
    LookAhead,
}

/// How far the walk has got through a state's guards.
#[derive(Clone, Default)]
pub(super) struct GuardProgress {
    /// What their tests have said so far.
    pub(super) verdicts: Vec<bool>,
    /// Whether a test has run since the facts were read. It may have waited for a file to appear.
    pub(super) facts_are_older: bool,
    /// They let an earlier controller begin, and could now hide what came of it.
    pub(super) are_bypassed: bool,
}

pub(super) enum Action<'d> {
    /// Run a guard's test. `likely` is its verdict on a host with nothing left to do.
    Test { test: &'d Test, likely: bool },
    /// The guards let the state run, but its facts must be read again first.
    Reread,
    /// The guards skip the state.
    Skip(StateReturn),
    /// The state needs nothing from the host, for as long as the checks hold. Without any, no
    /// check can tell.
    Finish(StateReturn, Option<Vec<Check>>),
    /// Make the edits. The outcome holds if they succeed.
    Edit(Vec<Edit>, StateReturn),
    /// Only carrying out this plan tells its outcome.
    Apply(Plan<'d>),
    /// Say what this plan would do.
    Report(Plan<'d>),
}

#[derive(Clone)]
pub(super) struct Evaluator<'d> {
    pub(super) declaration: &'d Declaration,
    pub(super) mode: Mode,
    watch: Option<Watch>,
    is_reacting: bool,
}

impl GuardProgress {
    pub(super) fn add(&mut self, verdict: bool) {
        self.verdicts.push(verdict);
        self.facts_are_older = true;
    }
}

impl<'d> Evaluator<'d> {
    /// With a `watch`, a watched state has changed.
    pub(super) fn new(declaration: &'d Declaration, mode: Mode, watch: Option<Watch>) -> Self {
        let is_reacting = watch.is_some() && declaration.state.reaction_includes_plan();
        Self { declaration, mode, watch, is_reacting }
    }

    /// For the reaction alone, as `listen` asks for.
    pub(super) fn listener(declaration: &'d Declaration, mode: Mode) -> Self {
        Self { declaration, mode, watch: Some(Watch::default()), is_reacting: true }
    }

    pub(super) fn evaluate(
        &self,
        facts: &Facts,
        guards: &GuardProgress,
    ) -> Result<Action<'d>, PlanError> {
        if !guards.are_bypassed {
            match self.declaration.controls.guards.evaluate(facts, &guards.verdicts)? {
                GuardDecision::Run { test, likely } => return Ok(Action::Test { test, likely }),
                GuardDecision::Skip(outcome) => return Ok(Action::Skip(outcome)),
                GuardDecision::Go if guards.facts_are_older => return Ok(Action::Reread),
                GuardDecision::Go => {}
            }
        }
        // Checks are of use only behind a guard's test, and take time to collect.
        let (plan, checks) = match guards.verdicts.as_slice() {
            [] => (self.plan(facts), None),
            _ => facts.with_checks(|| self.plan(facts)),
        };
        Ok(match plan? {
            Plan::Settled(outcome) => Action::Finish(outcome, checks),
            plan if self.mode != Mode::Real => Action::Report(plan),
            Plan::Blocked { failure, .. } => Action::Finish(*failure, checks),
            Plan::Change(change) => match change.into_edits() {
                Ok((edits, outcome)) => Action::Edit(edits, outcome),
                Err(change) => Action::Apply(Plan::Change(change)),
            },
            plan => Action::Apply(plan),
        })
    }

    /// The part of the walk that follows the guards.
    pub(super) fn plan(&self, facts: &Facts) -> Result<Plan<'d>, PlanError> {
        let state = &self.declaration.state;
        match self.watch.as_ref().filter(|_| self.is_reacting) {
            Some(watch) => (state.react(facts, watch)).unwrap_or_else(|| {
                Err(PlanError::Failed("this kind of state cannot react to a change".into()))
            }),
            None => state.plan(facts),
        }
    }

    pub(super) fn may_react(&self, facts: &Facts) -> bool {
        self.reaction_after(facts, &StateReturn::unchanged("")).is_some()
    }

    /// The walk that follows if the plan came to `outcome`. As in Salt, a state reacts only if it
    /// has changed nothing itself, and goes through its guards again to do so.
    pub(super) fn reaction_after(&self, facts: &Facts, outcome: &StateReturn) -> Option<Self> {
        let watch = self.watch.as_ref().filter(|_| !self.is_reacting && outcome.changes.is_empty());
        let can_react = self.declaration.state.react(facts, watch?).is_some();
        can_react.then(|| Self { is_reacting: true, ..self.clone() })
    }
}

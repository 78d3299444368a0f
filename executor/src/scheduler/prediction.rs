//! What a state will come to if its guards, edits and command go as assumed, so that it can join a batch.

use push_modules::{BatchedCommand, Check, Edit, Facts, Needs, Part, Plan, PlanError, StateReturn};
use push_transport::{Reply, Script};
use push_value::{Map, map};

use super::evaluate::{Action, Evaluator, GuardProgress};
use super::requisites::RequisiteStatus;

#[derive(Default)]
pub(super) struct Prediction {
    /// Its guards' tests, each with the verdict that is assumed.
    tests: Vec<(Script, bool)>,
    pub(super) edits: Vec<Edit>,
    /// `None` if the tests must be run before more can be said.
    pub(super) outcome: Option<StateReturn>,
    /// The outcome if the last test goes the other way, where other states cannot tell the two apart.
    alternative: Option<StateReturn>,
    /// They show that the facts behind `alternative` still hold once the tests have run.
    checks: Vec<Script>,
    /// It runs if there are no tests, or if the last goes the other way.
    pub(super) command: Option<Box<BatchedCommand>>,
    /// The parts of the same change that come before this one.
    pub(super) earlier: Vec<Self>,
}

/// Which of a state's commands may join a batch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Commands {
    None,
    /// Later states depend on whether it runs, so that must be known.
    Certain,
    Any,
}

pub(super) enum NoPrediction {
    Needs(Needs),
    /// This must be done first, in the state's turn.
    Prepares(Box<push_modules::Action>),
    /// The state must run alone. The reason follows "it".
    NotBatchable(&'static str),
}

impl Prediction {
    pub(super) fn of(outcome: StateReturn, edits: Vec<Edit>) -> Self {
        Self { outcome: Some(outcome), edits, ..Self::default() }
    }

    fn of_plan(plan: Plan, facts: &Facts) -> Option<Self> {
        let Plan::Change(change) = plan else { return None };
        let (parts, done) = change.into_parts(facts.host())?;
        let of_part = |part| match part {
            Part::Edits(edits) => Self::of(done.clone(), edits),
            Part::Command(command) => {
                let changes = |any| {
                    if any {
                        map! { "retcode" => 0 }
                    } else {
                        Map::new()
                    }
                };
                let outcome =
                    command.reports_changes().map(|any| StateReturn::changed("", changes(any)));
                Self { outcome, command: Some(command), ..Self::default() }
            }
        };
        let mut earlier: Vec<_> = parts.into_iter().map(of_part).collect();
        let last = earlier.pop()?;
        Some(Self { earlier, ..last })
    }

    /// `verdicts` are those of the tests that have run already.
    pub(super) fn new(
        evaluator: &Evaluator,
        facts: &mut Facts,
        verdicts: Vec<bool>,
        commands: Commands,
    ) -> Result<Self, NoPrediction> {
        use NoPrediction::NotBatchable;
        if !evaluator.declaration.controls.are_plain() {
            return Err(NotBatchable("has `retry`, `check_cmd` or `reload_grains`"));
        }
        let mut guards = GuardProgress { verdicts, ..GuardProgress::default() };
        let mut tests = Vec::new();
        let (outcome, edits) = loop {
            match evaluator.evaluate(facts, &guards) {
                Ok(Action::Test { test, likely }) => {
                    let script = test.script(facts.host());
                    let reason = "has a guard that needs more than an exit status";
                    tests.push((script.ok_or(NotBatchable(reason))?, likely));
                    guards.add(likely);
                }
                Ok(Action::Reread) => return Ok(Self { tests, ..Self::default() }),
                Ok(Action::Skip(outcome)) => {
                    let skipped = Self { tests, ..Self::of(outcome, Vec::new()) };
                    return skipped.with_alternative(evaluator, facts, guards, commands);
                }
                Ok(Action::Finish(outcome, _)) => break (outcome, Vec::new()),
                Ok(Action::Edit(edits, outcome)) => break (outcome, edits),
                Ok(Action::Apply(plan)) => {
                    let batched = Self::of_plan(plan, facts).filter(|_| commands != Commands::None);
                    // Only the result of an account's op could tell whether its state reacts.
                    let is_whole =
                        |it: &Self| it.outcome.as_ref().is_some_and(|it| !it.changes.is_empty());
                    let batched = batched.filter(|it| is_whole(it) || !evaluator.may_react(facts));
                    return batched.ok_or(NotBatchable("runs a program of the host"));
                }
                Ok(Action::Report(plan)) => {
                    plan.record_prediction(facts);
                    let reason = "runs a command to find out what it would do";
                    break (plan.predicted().ok_or(NotBatchable(reason))?.clone(), Vec::new());
                }
                Err(PlanError::Unknown(needs)) => return Err(NoPrediction::Needs(needs)),
                Err(PlanError::AsksHost(_)) => {
                    return Err(NotBatchable("has a template that asks the host"));
                }
                Err(PlanError::Prepares(action)) => return Err(NoPrediction::Prepares(action)),
                Err(PlanError::Downloads(_)) => return Err(NotBatchable("downloads a file")),
                Err(PlanError::Failed(reason)) => break (StateReturn::failed(reason), Vec::new()),
            }
        };
        let Some(reaction) = evaluator.reaction_after(facts, &outcome) else {
            return Ok(Self { tests, ..Self::of(outcome, edits) });
        };
        let only_reacts = evaluator.declaration.controls.guards.is_empty() && edits.is_empty();
        let prediction =
            only_reacts.then(|| Self::new(&reaction, facts, Vec::new(), commands).ok());
        prediction
            .flatten()
            .filter(|it| it.command.is_some())
            .ok_or(NotBatchable("reacts to a watched change"))
    }

    /// A state that is in order anyway need not stop the batch when its guard lets it run.
    fn with_alternative(
        mut self,
        evaluator: &Evaluator,
        facts: &Facts,
        mut guards: GuardProgress,
        commands: Commands,
    ) -> Result<Self, NoPrediction> {
        let Some(last) = guards.verdicts.last_mut().filter(|_| !self.tests.is_empty()) else {
            return Ok(self);
        };
        *last = !*last;
        // The checks stand in for reading the facts again.
        guards.facts_are_older = false;
        let (outcome, checks) = match evaluator.evaluate(facts, &guards) {
            Ok(Action::Skip(outcome)) => (outcome, Vec::new()),
            Ok(Action::Finish(outcome, Some(checks)))
                if evaluator.reaction_after(facts, &outcome).is_none() =>
            {
                (outcome, checks)
            }
            Ok(Action::Apply(plan)) if commands == Commands::Any => {
                let command = Self::of_plan(plan, facts).and_then(|it| it.command);
                return Ok(Self { command: command.filter(|it| it.is_users()), ..self });
            }
            Err(PlanError::Unknown(needs)) => return Err(NoPrediction::Needs(needs)),
            _ => return Ok(self),
        };
        let status = |outcome: &StateReturn| RequisiteStatus::of(outcome, true);
        if self.outcome.as_ref().map(status) == Some(status(&outcome)) {
            (self.alternative, self.checks) = (Some(outcome), Check::scripts(&checks));
        }
        Ok(self)
    }

    pub(super) fn needs_host(&self) -> bool {
        !self.tests.is_empty() || !self.edits.is_empty() || self.command.is_some()
    }

    /// Each succeeds if its test gives the verdict that is assumed. The checks follow.
    pub(super) fn test_scripts(&self) -> impl Iterator<Item = Script> {
        let tests = self.tests.iter().enumerate().map(|(index, (test, assumed))| {
            let script = if *assumed { test.clone() } else { test.clone().negated() };
            let may_differ = (self.alternative.is_some() || self.command.is_some())
                && index + 1 == self.tests.len();
            if may_differ { script.tolerated() } else { script }
        });
        tests.chain(self.checks.iter().cloned())
    }

    /// Its tests have let its command run, so they are not sent again.
    pub(super) fn drop_tests(&mut self) {
        self.tests.clear();
    }

    pub(super) fn has_tests(&self) -> bool {
        !self.tests.is_empty()
    }

    /// Whether the replies to its tests leave its command to be run.
    pub(super) fn calls_for_command(&self, replies: &[Reply]) -> bool {
        let first_wrong =
            replies.iter().take(self.tests.len()).position(|reply| !reply.succeeded());
        self.command.is_some() && first_wrong.map_or(0, |index| index + 1) == self.tests.len()
    }

    /// What the tests that have replied say.
    pub(super) fn verdicts(&self, replies: &[Reply]) -> Vec<bool> {
        self.tests
            .iter()
            .zip(replies)
            .map(|((_, assumed), reply)| *assumed == reply.succeeded())
            .collect()
    }

    /// The outcome that the replies to those scripts confirm, or else the verdicts that they give.
    pub(super) fn confirm(&mut self, replies: &[Reply]) -> Result<StateReturn, Vec<bool>> {
        let (replies, rest) = replies.split_at(self.tests.len().min(replies.len()));
        let checks = rest.get(..self.checks.len());
        let outcome = match replies.iter().position(|reply| !reply.succeeded()) {
            _ if !checks.is_some_and(|checks| checks.iter().all(Reply::succeeded)) => None,
            Some(wrong) if wrong + 1 == self.tests.len() => self.alternative.take(),
            None if replies.len() == self.tests.len() => self.outcome.take(),
            _ => None,
        };
        outcome.ok_or_else(|| self.verdicts(replies))
    }
}

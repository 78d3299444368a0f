//! Foreseeing a state's turn, so that it can share a request with its neighbours.

use push_modules::{
    Change, Check, Declaration, Edit, Facts, GuardsSay, Needs, Outcome, Plan, Stop, Watch, Work,
};
use push_transport::{Reply, Script};

use super::requisites::Standing;

/// What a state's turn will come to, if the host springs no surprise.
#[derive(Default)]
pub(super) struct Sketch {
    /// Its guards' tests, each with the verdict that is assumed.
    pub(super) tests: Vec<(Script, bool)>,
    pub(super) edits: Vec<Edit>,
    /// `None` if the tests must be run before more can be said.
    pub(super) outcome: Option<Outcome>,
    /// The outcome if the last test goes the other way, where that makes no odds to other states.
    pub(super) otherwise: Option<Outcome>,
    /// They show that the facts behind `otherwise` still hold once the tests have run.
    checks: Vec<Script>,
}

pub(super) enum Unforeseen {
    Needs(Needs),
    /// It must take its turn alone.
    Alone,
}

impl Sketch {
    pub(super) fn settled(outcome: Outcome) -> Self {
        Self { outcome: Some(outcome), ..Self::default() }
    }

    /// Each succeeds if its test gives the verdict that is assumed. The checks follow.
    pub(super) fn test_scripts(&self) -> impl Iterator<Item = Script> {
        let tests = self.tests.iter().enumerate().map(|(index, (test, assumed))| {
            let script = test.clone().read_only();
            let script = if *assumed { script } else { script.negated() };
            let may_differ = self.otherwise.is_some() && index + 1 == self.tests.len();
            if may_differ { script.tolerated() } else { script }
        });
        tests.chain(self.checks.iter().cloned())
    }

    /// The outcome that the replies to those scripts bear out, or else the verdicts that they give.
    pub(super) fn judge(&mut self, replies: &[Reply]) -> Result<Outcome, Vec<bool>> {
        let (replies, rest) = replies.split_at(self.tests.len().min(replies.len()));
        let checks = rest.get(..self.checks.len());
        let outcome = match replies.iter().position(|reply| !reply.succeeded()) {
            _ if !checks.is_some_and(|checks| checks.iter().all(Reply::succeeded)) => None,
            Some(wrong) if wrong + 1 == self.tests.len() => self.otherwise.take(),
            None if replies.len() == self.tests.len() => self.outcome.take(),
            _ => None,
        };
        let verdicts = self
            .tests
            .iter()
            .zip(replies)
            .map(|((_, assumed), reply)| *assumed == reply.succeeded());
        outcome.ok_or_else(|| verdicts.collect())
    }

    fn failure(stop: Stop) -> Result<Self, Unforeseen> {
        match stop {
            Stop::Unknown(needs) => Err(Unforeseen::Needs(needs)),
            Stop::AsksHost(_) | Stop::Downloads(_) => Err(Unforeseen::Alone),
            Stop::Failed(reason) => Ok(Self::settled(Outcome::failed(reason))),
        }
    }
}

pub(super) struct Sketcher<'s> {
    pub(super) declaration: &'s Declaration,
    pub(super) watch: Option<&'s Watch>,
    pub(super) is_dry_run: bool,
}

impl Sketcher<'_> {
    /// `known` are the verdicts of the tests that have been run already.
    pub(super) fn sketch(&self, facts: &mut Facts, known: &[bool]) -> Result<Sketch, Unforeseen> {
        let controls = &self.declaration.controls;
        if !controls.are_plain() {
            return Err(Unforeseen::Alone);
        }
        let (mut verdicts, mut tests) = (known.to_vec(), Vec::new());
        let skipped = loop {
            match controls.guards.evaluate(facts, &verdicts) {
                Ok(GuardsSay::Run { test, likely }) => {
                    tests.push((test.script(facts.host()).ok_or(Unforeseen::Alone)?, likely));
                    verdicts.push(likely);
                }
                Ok(GuardsSay::Skip(outcome)) => break Some(outcome),
                Ok(GuardsSay::Go) if tests.is_empty() => return self.work(facts),
                Ok(GuardsSay::Go) => break None,
                Err(stop) => return Sketch::failure(stop),
            }
        };
        let otherwise = match (&skipped, verdicts.last_mut()) {
            (Some(skipped), Some(last)) if !tests.is_empty() => {
                *last = !*last;
                self.idle_outcome(facts, &verdicts)?
                    .filter(|(idle, _)| Standing::of(idle, true) == Standing::of(skipped, true))
            }
            _ => None,
        };
        let (otherwise, checks) = otherwise.unzip();
        let checks = Check::scripts(checks.iter().flatten());
        Ok(Sketch { tests, edits: Vec::new(), outcome: skipped, otherwise, checks })
    }

    /// The outcome given `verdicts`, if it takes nothing more from the host than some checks.
    fn idle_outcome(
        &self,
        facts: &Facts,
        verdicts: &[bool],
    ) -> Result<Option<(Outcome, Vec<Check>)>, Unforeseen> {
        let Declaration { state, controls, .. } = self.declaration;
        let (plan, checks) = match controls.guards.evaluate(facts, verdicts) {
            Ok(GuardsSay::Skip(outcome)) => return Ok(Some((outcome, Vec::new()))),
            Ok(GuardsSay::Go) if self.watch.is_none() => facts.with_checks(|| state.plan(facts)),
            _ => return Ok(None),
        };
        match plan {
            Ok(Plan::Settled(outcome)) => Ok(Some(outcome).zip(checks)),
            Err(Stop::Unknown(needs)) => Err(Unforeseen::Needs(needs)),
            _ => Ok(None),
        }
    }

    /// For a state that its guards let run.
    fn work(&self, facts: &mut Facts) -> Result<Sketch, Unforeseen> {
        let state = &self.declaration.state;
        let sketch = match state.plan(facts) {
            Ok(Plan::Settled(outcome)) => Sketch::settled(outcome),
            Ok(Plan::Change(change)) => self.change(facts, *change)?,
            Err(stop) => Sketch::failure(stop)?,
        };
        let is_unchanged =
            sketch.outcome.as_ref().is_some_and(|outcome| outcome.changes.is_empty());
        let reacts =
            is_unchanged && self.watch.is_some_and(|watch| state.react(facts, watch).is_some());
        if reacts { Err(Unforeseen::Alone) } else { Ok(sketch) }
    }

    fn change(&self, facts: &mut Facts, change: Change) -> Result<Sketch, Unforeseen> {
        if self.is_dry_run {
            change.foresee(facts);
            return change.forecast().cloned().map(Sketch::settled).ok_or(Unforeseen::Alone);
        }
        match change.work {
            Work::Edits(edits, done) => Ok(Sketch { edits, ..Sketch::settled(done) }),
            Work::Blocked(failure) => Ok(Sketch::settled(failure)),
            Work::Task(_) => Err(Unforeseen::Alone),
        }
    }
}

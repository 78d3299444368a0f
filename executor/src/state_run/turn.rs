//! One state from its guards to its result, waiting for the host at every stage.

use push_modules::{
    Declaration, Error, Facts, GuardsSay, Host, Needs, Outcome, Plan, Stale, Watch, Work,
};
use push_transport::{Error as LinkError, Failure, Script};

use super::memory::Page;

pub(super) struct Turn<'t> {
    declaration: &'t Declaration,
    facts: &'t mut Facts,
    mode: Mode,
    verdicts: Vec<bool>,
    stale: Option<Stale>,
    notes: Vec<Script>,
    was_skipped: bool,
    page: Option<Page<'t>>,
    /// How many have begun, reactions included.
    attempts: u32,
    /// Whether it may have changed the host in ways that the facts do not show.
    pub(super) has_acted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Real,
    DryRun,
    /// A dry run ahead of the state's turn, which later states must not count on.
    LookAhead,
}

impl<'t> Turn<'t> {
    pub(super) fn new(declaration: &'t Declaration, facts: &'t mut Facts, mode: Mode) -> Self {
        Self {
            declaration,
            facts,
            mode,
            verdicts: Vec::new(),
            stale: None,
            notes: Vec::new(),
            was_skipped: false,
            page: None,
            attempts: 0,
            has_acted: false,
        }
    }

    /// Takes what the first of its guards' tests have said already, and what stopped it in a batch.
    pub(super) fn knowing(self, verdicts: Vec<bool>, stale: Option<Stale>) -> Self {
        Self { verdicts, stale, ..self }
    }

    /// Takes scripts to run before it first changes anything.
    pub(super) fn noting(self, notes: Vec<Script>) -> Self {
        Self { notes, ..self }
    }

    /// Takes its page in the journal, if the run has one.
    pub(super) fn on(self, page: Option<Page<'t>>) -> Self {
        Self { page, ..self }
    }

    /// Runs the state, and then its reaction to `watch` if it has changed nothing itself.
    pub(super) async fn take(&mut self, watch: Option<&Watch>) -> Result<Outcome, LinkError> {
        if watch.is_some() && self.declaration.state.reaction_includes_plan() {
            return self.with_retries(watch).await;
        }
        let outcome = self.with_retries(None).await?;
        let watch = watch.filter(|watch| {
            outcome.changes.is_empty() && !self.was_skipped && self.can_react(watch)
        });
        if watch.is_some() { self.with_retries(watch).await } else { Ok(outcome) }
    }

    /// Runs only the reaction, as for `listen`.
    pub(super) async fn react(&mut self, watch: &Watch) -> Result<Outcome, LinkError> {
        self.with_retries(Some(watch)).await
    }

    fn can_react(&self, watch: &Watch) -> bool {
        self.declaration.state.react(self.facts, watch).is_some()
    }

    async fn with_retries(&mut self, watch: Option<&Watch>) -> Result<Outcome, LinkError> {
        let retry = self.declaration.controls.retry.filter(|_| self.mode == Mode::Real);
        let (mut history, mut attempt) = (String::new(), 1);
        loop {
            let mut outcome = match self.attempt(watch).await {
                Ok(outcome) => outcome,
                Err(Error::Transport(error)) if error.failure() != Failure::Request => {
                    return Err(error);
                }
                Err(error) => Outcome::failed(error.to_string()),
            };
            self.facts.end_turn();
            match retry {
                Some(retry) if outcome.result != Some(retry.until) && attempt < retry.attempts => {
                    history += &format!("Attempt {attempt}: {}\n", outcome.comment);
                    attempt += 1;
                    tokio::time::sleep(retry.pause()).await;
                    self.facts.forget();
                }
                _ => {
                    outcome.comment.insert_str(0, &history);
                    return Ok(outcome);
                }
            }
        }
    }

    async fn attempt(&mut self, watch: Option<&Watch>) -> Result<Outcome, Error> {
        let controls = &self.declaration.controls;
        self.read_needs(!controls.guards.has_tests() || !self.verdicts.is_empty()).await?;
        self.attempts += 1;
        // Guards that let an earlier controller begin could now hide what came of it.
        let has_begun =
            self.page.as_ref().is_some_and(|page| page.has_begun_attempt(self.attempts));
        let skipped = if has_begun { None } else { self.consult_guards().await? };
        self.was_skipped = skipped.is_some();
        let mut outcome = match skipped {
            Some(outcome) => outcome,
            None => match self.carry_out(watch).await {
                Err(error @ (Error::Failed(_) | Error::Refused(_))) => {
                    Outcome::failed(error.to_string())
                }
                outcome => outcome?,
            },
        };
        if controls.has_checks() {
            controls.check(&self.host_to_act_on().await?, &mut outcome).await?;
            self.note_action();
        }
        if controls.reload_grains && self.mode == Mode::Real {
            self.facts.host().reload_grains().await?;
            *self.facts = self.facts.fresh();
        }
        Ok(outcome)
    }

    async fn read_needs(&mut self, includes_state: bool) -> Result<(), Error> {
        let mut needs = Needs::default();
        self.declaration.controls.guards.needs(self.facts, &mut needs);
        if includes_state {
            self.declaration.state.needs(self.facts, &mut needs);
        }
        self.facts.read(needs).await
    }

    /// The state's outcome, if its guards skip it. If not, the facts are from after their tests.
    async fn consult_guards(&mut self) -> Result<Option<Outcome>, Error> {
        let guards = &self.declaration.controls.guards;
        let (mut verdicts, mut has_tested) = (std::mem::take(&mut self.verdicts), false);
        loop {
            match self.facts.settle(|facts| guards.evaluate(facts, &verdicts)).await? {
                GuardsSay::Go if std::mem::take(&mut has_tested) => {
                    self.facts.forget();
                    self.read_needs(true).await?;
                }
                GuardsSay::Go => return Ok(None),
                GuardsSay::Skip(outcome) => return Ok(Some(outcome)),
                GuardsSay::Run { test, .. } => {
                    verdicts.push(test.run(self.facts.host()).await?);
                    has_tested = true;
                }
            }
        }
    }

    async fn carry_out(&mut self, watch: Option<&Watch>) -> Result<Outcome, Error> {
        let state = &self.declaration.state;
        let cannot_react =
            || Ok(Plan::Settled(Outcome::failed("this kind of state cannot react to a change")));
        let plan = |facts: &Facts| match watch {
            Some(watch) => state.react(facts, watch).unwrap_or_else(cannot_react),
            None => state.plan(facts),
        };
        if let Some(stale) = self.stale.take() {
            self.note_action();
            return self.host_to_act_on().await?.replan(Err(stale.into()), plan).await;
        }
        let change = match self.facts.settle(plan).await? {
            Plan::Settled(outcome) => return Ok(outcome),
            Plan::Change(change) => change,
        };
        if self.mode == Mode::DryRun {
            change.foresee(self.facts);
        }
        if self.mode != Mode::Real {
            return change.preview(self.facts.host()).await;
        }
        if !matches!(change.work, Work::Blocked(_)) {
            self.facts.host().session().ask(&std::mem::take(&mut self.notes)).await?;
            self.note_action();
        }
        let host = self.host_to_act_on().await?;
        host.replan(change.apply(&host).await, plan).await
    }

    async fn host_to_act_on(&self) -> Result<Host, LinkError> {
        match &self.page {
            Some(page) => page.begin(self.facts.host(), self.attempts).await,
            None => Ok(self.facts.host().clone()),
        }
    }

    fn note_action(&mut self) {
        self.has_acted = true;
        self.facts.forget();
    }
}

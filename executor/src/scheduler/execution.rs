//! A state that runs alone: each action of its evaluator is done before the next is asked for.

use push_modules::{Error, Facts, Host, Needs, Stale, StateReturn, Turn, replan};
use push_transport::{Error as LinkError, Failure, Script};

use super::batch::{Batch, BatchEntry, EntryResult};
use super::checkpoints::StateCheckpoint;
use super::evaluate::{Action, Evaluator, GuardProgress, Mode};
use super::prediction::Prediction;

/// How far a state had got when the host stopped its batch.
#[derive(Default)]
pub(super) struct PartialRun {
    /// What its guards' tests have said. They must not run again.
    pub(super) verdicts: Vec<bool>,
    /// The precondition that did not hold.
    pub(super) stale: Option<Stale>,
}

pub(super) struct StateExecution<'e> {
    /// The state's id, for the log.
    id: &'e str,
    evaluator: Evaluator<'e>,
    pub(super) partial: PartialRun,
    /// The scripts that store the triggers which its first change fires.
    pub(super) triggers: Vec<Script>,
    pub(super) checkpoint: Option<StateCheckpoint<'e>>,
    pub(super) turn: Option<Turn>,
    /// How many have begun, those of its reaction included.
    attempts: u32,
    was_skipped: bool,
    /// Whether it may have changed the host in ways that the facts do not show.
    pub(super) has_acted: bool,
}

impl<'e> StateExecution<'e> {
    pub(super) fn new(id: &'e str, evaluator: Evaluator<'e>) -> Self {
        Self {
            id,
            evaluator,
            partial: PartialRun::default(),
            triggers: Vec::new(),
            checkpoint: None,
            turn: None,
            attempts: 0,
            was_skipped: false,
            has_acted: false,
        }
    }

    pub(super) async fn run(&mut self, facts: &mut Facts) -> Result<StateReturn, LinkError> {
        loop {
            let outcome = self.run_with_retries(facts).await?;
            match self.evaluator.reaction_after(facts, &outcome).filter(|_| !self.was_skipped) {
                Some(reaction) => self.evaluator = reaction,
                None => return Ok(outcome),
            }
        }
    }

    async fn run_with_retries(&mut self, facts: &mut Facts) -> Result<StateReturn, LinkError> {
        let Evaluator { declaration, mode, .. } = self.evaluator;
        let retry = declaration.controls.retry.filter(|_| mode == Mode::Real);
        let (mut history, mut attempt) = (String::new(), 1);
        loop {
            let mut outcome = match self.attempt(facts).await {
                Ok(outcome) => outcome,
                Err(Error::Transport(error)) if error.failure() != Failure::Request => {
                    return Err(error);
                }
                Err(error) => StateReturn::failed(error.to_string()),
            };
            facts.end_state();
            match retry {
                Some(retry) if outcome.result != Some(retry.until) && attempt < retry.attempts => {
                    history += &format!("Attempt {attempt}: {}\n", outcome.comment);
                    attempt += 1;
                    tokio::time::sleep(retry.pause()).await;
                    facts.invalidate(format_args!("'{}' is tried again", self.id));
                }
                _ => {
                    outcome.comment.insert_str(0, &history);
                    return Ok(outcome);
                }
            }
        }
    }

    async fn attempt(&mut self, facts: &mut Facts) -> Result<StateReturn, Error> {
        let controls = &self.evaluator.declaration.controls;
        self.attempts += 1;
        self.was_skipped = false;
        let mut outcome = match self.walk(facts).await {
            Err(error @ (Error::Failed(_) | Error::Refused(_))) => {
                StateReturn::failed(error.to_string())
            }
            outcome => outcome?,
        };
        if controls.has_checks() {
            controls.check(&self.begin(facts).await?, &mut outcome).await?;
        }
        if controls.reload_grains && self.evaluator.mode == Mode::Real {
            facts.host().reload_grains().await?;
            facts.invalidate(format_args!("'{}' has `reload_grains`", self.id));
            *facts = facts.fresh();
        }
        Ok(outcome)
    }

    async fn walk(&mut self, facts: &mut Facts) -> Result<StateReturn, Error> {
        let PartialRun { verdicts, stale } = std::mem::take(&mut self.partial);
        let has_begun = |it: &StateCheckpoint| it.has_begun_attempt(self.attempts);
        let are_bypassed = self.checkpoint.as_ref().is_some_and(has_begun);
        let has_tests_to_run =
            self.evaluator.declaration.controls.guards.has_tests() && verdicts.is_empty();
        let mut guards = GuardProgress { verdicts, are_bypassed, facts_are_older: false };
        let (host, result) = match stale {
            Some(stale) => (self.begin(facts).await?, Err(stale.into())),
            None => {
                self.read_needs(facts, !has_tests_to_run).await?;
                loop {
                    match facts.resolve(|facts| self.evaluator.evaluate(facts, &guards)).await? {
                        Action::Test { test, .. } => guards.add(test.run(facts.host()).await?),
                        Action::Reread => {
                            facts.invalidate(format_args!("'{}': its guards have run", self.id));
                            self.read_needs(facts, true).await?;
                            guards.facts_are_older = false;
                        }
                        Action::Skip(outcome) => {
                            self.was_skipped = true;
                            return Ok(outcome);
                        }
                        Action::Finish(outcome, _) => return Ok(outcome),
                        Action::Report(plan) => {
                            if self.evaluator.mode == Mode::DryRun {
                                plan.record_prediction(facts);
                            }
                            return plan.dry_run(facts.host()).await;
                        }
                        Action::Edit(edits, outcome) => {
                            let host = self.begin(facts).await?;
                            let result = self.edit(&host, Prediction::of(outcome, edits)).await;
                            break (host, result);
                        }
                        Action::Apply(plan) => {
                            facts.host().session().ask(&std::mem::take(&mut self.triggers)).await?;
                            let host = self.begin(facts).await?;
                            let result = plan.apply(&host).await;
                            break (host, result);
                        }
                    }
                }
            }
        };
        replan(&host, result, |facts| self.evaluator.plan(facts)).await
    }

    /// Sends the edits as a batch of one.
    async fn edit(&mut self, host: &Host, prediction: Prediction) -> Result<StateReturn, Error> {
        let (mut batch, triggers) = (Batch::default(), std::mem::take(&mut self.triggers));
        batch.push(BatchEntry {
            prediction,
            triggers,
            turn: self.turn.clone(),
            ..BatchEntry::default()
        });
        let (request, mut answers) = batch.send(host, None).await?;
        request.await;
        match answers.next().await?.entries.pop() {
            Some((EntryResult::Confirmed(outcome), _)) => Ok(outcome),
            Some((EntryResult::Failed(error), _)) => Err(error),
            _ => Err(Error::Failed("the host's answer is incomplete".into())),
        }
    }

    async fn read_needs(&self, facts: &mut Facts, includes_state: bool) -> Result<(), Error> {
        let (declaration, mut needs) = (self.evaluator.declaration, Needs::default());
        declaration.controls.guards.needs(facts, &mut needs);
        if includes_state {
            declaration.state.needs(facts, &mut needs);
        }
        facts.read(needs).await
    }

    /// Comes before anything that may change the host. Gives the host to act on.
    async fn begin(&mut self, facts: &mut Facts) -> Result<Host, LinkError> {
        self.has_acted = true;
        facts.invalidate(format_args!("'{}' acts on the host", self.id));
        let host = facts.host().in_turn(self.turn.clone());
        match &self.checkpoint {
            Some(checkpoint) => checkpoint.begin(&host, self.attempts).await,
            None => Ok(host),
        }
    }
}

//! A change in the form in which it shares a request with other states.

use std::sync::atomic::{AtomicUsize, Ordering};

use push_transport::{Command, Output, Script, StagedCommand};

use super::Op;
use crate::facts::{Facts, Needs};
use crate::fs::Edit;
use crate::host::Host;
use crate::platform::accounts::{AccountOp, Review, UserUpdate};
use crate::platform::init::ServiceOp;
use crate::platform::packages::PackageLock;
use crate::result::{Error, StateReturn};

/// Each takes a read for all the states to come, and may lead to a misprediction.
const MOST_PRECEDENTS: usize = 6;

#[derive(Default)]
struct Precedents(AtomicUsize);

pub enum Part {
    Edits(Vec<Edit>),
    Command(Box<BatchedCommand>),
}

/// One command that does a row of ops.
pub struct BatchedCommand {
    command: Command,
    pub(super) ops: Vec<Op>,
    /// What its change reports after the ops.
    done: StateReturn,
    /// For a new user that is predicted. It holds if the checks do.
    review: Option<Review>,
    /// They follow the command at once.
    pub checks: Vec<Script>,
    /// The user that it adds is to be the model for the next ones.
    pub sets_precedent: bool,
}

impl BatchedCommand {
    pub(super) fn new(command: Command, op: Op, done: StateReturn) -> Self {
        Self {
            command,
            ops: vec![op],
            done,
            review: None,
            checks: Vec::new(),
            sets_precedent: false,
        }
    }

    /// Whether it is a user's own, whose plan depends on no facts.
    pub fn is_users(&self) -> bool {
        matches!(self.ops[..], [Op::Exec(_)])
    }

    /// Whether it may change what facts hold.
    pub fn has_effects(&self) -> bool {
        !matches!(self.ops[..], [Op::Check(_)])
    }

    /// Whether its state has changes if it exits with 0. `None` if even then it may have failed.
    pub fn reports_changes(&self) -> Option<bool> {
        match self.ops[..] {
            [Op::Account(_)] => None,
            [Op::Service(ServiceOp::ReloadUnits)] => Some(false),
            _ => Some(true),
        }
    }

    /// Takes it as run. Gives the facts that [`Self::conclude`] will need.
    pub fn assume(&mut self, facts: &mut Facts, may_be_skipped: bool) -> Needs {
        let mut needs = Needs::default();
        if self.is_users() {
            facts.host().per_run::<PackageLock>().mark_index_stale();
        }
        self.review = self.user_update().and_then(|update| update.predict(facts));
        if self.review.is_some() {
            facts.assume(&[]);
            self.checks = facts.take_rechecks();
            return needs;
        }
        self.sets_precedent = self.user_update().and_then(UserUpdate::new_user).is_some()
            && facts.host().per_run::<Precedents>().0.fetch_add(1, Ordering::Relaxed)
                < MOST_PRECEDENTS;
        if self.sets_precedent {
            needs.for_precedent();
        }
        if let [Op::Account(op)] = &self.ops[..] {
            facts.forget_accounts();
            op.needs(facts, &mut needs);
        }
        facts.assume_command(may_be_skipped);
        needs
    }

    fn user_update(&self) -> Option<&UserUpdate> {
        if let [Op::Account(AccountOp::User(update))] = &self.ops[..] { Some(update) } else { None }
    }

    /// What [`Self::assume`] has predicted of an account.
    pub fn predicted(&self) -> Option<&StateReturn> {
        self.review.as_ref().map(|review| &review.outcome)
    }

    pub async fn stage(&self, host: &Host) -> Result<StagedCommand, push_transport::Error> {
        host.session().stage(host.launchable(&self.command)).await
    }

    /// Gives its state's result. The ops that the command did not get to are applied now.
    /// It `is_confirmed` if it has succeeded, and so have its checks.
    pub async fn conclude(
        self,
        host: &Host,
        facts: &mut Facts,
        output: Output,
        is_confirmed: bool,
    ) -> Result<StateReturn, Error> {
        match self.review {
            Some(review) if is_confirmed => return Ok(review.record(host)),
            Some(_) => facts.invalidate("a new user is not as predicted"),
            None => {}
        }
        let mut outputs =
            if self.ops.len() > 1 { output.split() } else { vec![output] }.into_iter();
        let mut report = StateReturn::unchanged("");
        for op in &self.ops {
            let result = match outputs.next() {
                Some(output) => op.conclude(host, facts, output).await,
                None => op.apply(host, &[]).await,
            };
            match result {
                Err(Error::Failed(reason)) => {
                    report.merge(StateReturn::failed(reason));
                    return Ok(report);
                }
                part => report.merge(part?),
            }
        }
        if self.sets_precedent
            && let Some(added) = self.user_update().and_then(UserUpdate::new_user)
        {
            facts.set_precedent(&added);
        }
        report.merge(self.done);
        Ok(report)
    }
}

//! A change in the form in which it shares a request with other states.

use push_transport::{Command, Output, StagedCommand};

use super::Op;
use crate::facts::{Facts, Needs};
use crate::fs::Edit;
use crate::host::Host;
use crate::platform::init::ServiceOp;
use crate::platform::packages::PackageLock;
use crate::result::{Error, StateReturn};

pub enum Part {
    Edits(Vec<Edit>),
    Command(Box<BatchedCommand>),
}

/// One command that does a row of ops.
pub struct BatchedCommand {
    pub(super) command: Command,
    pub(super) ops: Vec<Op>,
    /// What its change reports after the ops.
    pub(super) done: StateReturn,
}

impl BatchedCommand {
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
    pub fn assume(&self, facts: &mut Facts) -> Needs {
        let mut needs = Needs::default();
        if self.is_users() {
            facts.host().per_run::<PackageLock>().mark_index_stale();
        }
        if let [Op::Account(op)] = &self.ops[..] {
            facts.forget_accounts();
            op.needs(facts, &mut needs);
        }
        needs
    }

    pub async fn stage(&self, host: &Host) -> Result<StagedCommand, push_transport::Error> {
        host.session().stage(host.launchable(&self.command)).await
    }

    /// Gives its state's result. The ops that the command did not get to are applied now.
    pub async fn conclude(
        self,
        host: &Host,
        facts: &mut Facts,
        output: Output,
    ) -> Result<StateReturn, Error> {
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
        report.merge(self.done);
        Ok(report)
    }
}

//! A change to a host, as data.

use std::path::PathBuf;

use itertools::Itertools;
use push_transport::Command;
use serde::{Deserialize, Serialize};

use super::op::Op;
use super::{BatchedCommand, Part};
use crate::edit::apply_reporting;
use crate::facts::Expected;
use crate::fs::{Check, Edit};
use crate::host::Host;
use crate::result::{Error, StateReturn};

/// A dry run reports a change; a real run carries out that same change. It needs nothing of the
/// state that planned it. Its ops may hold secrets in clear.
#[derive(Serialize, Deserialize)]
pub struct Change {
    resource: ResourceId,
    /// In the order of their ops.
    preconditions: Vec<Precondition>,
    ops: Vec<Op>,
    /// What a dry run reports.
    pub(super) predicted: StateReturn,
    /// What a real run reports if every op succeeds, after what the ops report themselves.
    done: StateReturn,
    /// What its ops create, apart from the paths that its edits name.
    pub(super) creates: Vec<Expected>,
}

/// What a change is made to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ResourceId {
    /// Resolved, so with no link above them.
    Paths(Vec<PathBuf>),
    Packages(Vec<String>),
    Service(String),
    User(String),
    Group(String),
    /// By user.
    Crontab(String),
    /// By user.
    AuthorizedKeys(String),
    /// By mount point.
    Mount(String),
    /// Such as a kernel parameter, or the time zone.
    Setting(String),
    PostgresCluster(String),
    /// A user's command, which may change anything.
    Command(String),
}

/// A check that the host makes just before an op, in the same request.
#[derive(Serialize, Deserialize)]
struct Precondition {
    before_op: usize,
    check: Check,
}

impl Change {
    pub(crate) fn new(resource: ResourceId, predicted: StateReturn) -> Self {
        Self {
            resource,
            preconditions: Vec::new(),
            ops: Vec::new(),
            predicted,
            done: StateReturn::unchanged(""),
            creates: Vec::new(),
        }
    }

    pub(crate) fn with_ops(mut self, ops: impl IntoIterator<Item = Op>) -> Self {
        for mut op in ops {
            if let Op::File(edit) = &mut op {
                self = self.requiring(std::mem::take(&mut edit.checks));
            }
            self.ops.push(op);
        }
        self
    }

    /// Adds preconditions for the op that is added next.
    pub(crate) fn requiring(mut self, checks: impl IntoIterator<Item = Check>) -> Self {
        let before_op = self.ops.len();
        self.preconditions
            .extend(checks.into_iter().map(|check| Precondition { before_op, check }));
        self
    }

    pub(crate) fn reporting(self, done: StateReturn) -> Self {
        Self { done, ..self }
    }

    pub(super) fn set_resource(&mut self, resource: ResourceId) {
        self.resource = resource;
    }

    pub(super) fn only_edits(&self) -> bool {
        self.ops.iter().all(|op| op.edit().is_some())
    }

    /// The edits and the result that they lead to, if that is all there is to it.
    pub fn into_edits(self: Box<Self>) -> Result<(Vec<Edit>, StateReturn), Box<Self>> {
        if self.only_edits() { Ok((self.edits(0, &self.ops), self.done)) } else { Err(self) }
    }

    /// The commands for the rows of ops between its edits, if it can join a batch.
    pub(super) fn commands(&self, host: &Host) -> Option<Vec<Command>> {
        let is_checked =
            |it: &Precondition| self.ops.get(it.before_op).and_then(Op::edit).is_none();
        let rows = self.ops.split(|op| op.edit().is_some()).filter(|row| !row.is_empty());
        let command = |row: &[Op]| match row {
            [Op::Check(check)] => Some(check.command()),
            // Edits behind any other command would be planned on what it may have changed.
            _ if row.len() < self.ops.len() => None,
            [Op::Exec(exec)] => exec.plain_command(host),
            ops => ops.iter().map(Op::script).collect::<Option<_>>().map(Command::scripts),
        };
        let commands = rows.map(command).collect::<Option<_>>();
        commands.filter(|_| !self.preconditions.iter().any(is_checked))
    }

    /// Its parts for a batch, with its result as far as that is known beforehand.
    pub fn into_parts(self, host: &Host) -> Option<(Vec<Part>, StateReturn)> {
        let (mut commands, mut parts) = (self.commands(host)?.into_iter(), Vec::new());
        let checks = (0..self.ops.len()).map(|index| self.checks(index)).collect_vec();
        for (op, checks) in self.ops.into_iter().zip(checks) {
            match (op, parts.last_mut()) {
                (Op::File(edit), Some(Part::Edits(edits))) => edits.push(Edit { checks, ..edit }),
                (Op::File(edit), _) => parts.push(Part::Edits(vec![Edit { checks, ..edit }])),
                (op, Some(Part::Command(command))) => command.ops.push(op),
                (op, _) => {
                    let command = BatchedCommand::new(commands.next()?, op, self.done.clone());
                    parts.push(Part::Command(command.into()));
                }
            }
        }
        Some((parts, self.done))
    }

    pub(super) fn created(&self) -> impl Iterator<Item = Expected> {
        let edits = self.ops.iter().filter_map(Op::edit).filter(|edit| edit.creates());
        edits.map(|edit| Expected::Path(edit.path.clone())).chain(self.creates.iter().cloned())
    }

    /// Stops at the first op that gives an error, and reports what was done until then.
    pub async fn apply(&self, host: &Host) -> Result<StateReturn, Error> {
        host.log(format_args!("applying a change to {:?}", self.resource));
        let (mut report, mut index) = (StateReturn::unchanged(""), 0);
        for ops in self.ops.chunk_by(|one, next| one.edit().and(next.edit()).is_some()) {
            let result = match ops {
                [op] if op.edit().is_none() => op.apply(host, &self.checks(index)).await,
                _ => (apply_reporting(host, &self.edits(index, ops), &self.done.changes).await)
                    .map(|()| StateReturn::unchanged("")),
            };
            match result {
                Ok(part) => report.merge(part),
                Err(Error::Failed(reason)) => {
                    report.merge(StateReturn::failed(reason));
                    return Ok(report);
                }
                // The next plan will not see what the ops before this one have done.
                Err(Error::Stale(stale)) if !self.ops[..index].iter().all(Op::is_preparation) => {
                    return Err(stale.after(&self.done.changes).into());
                }
                Err(error) => return Err(error),
            }
            index += ops.len();
        }
        report.merge(self.done.clone());
        Ok(report)
    }

    /// The edits among `ops`, of which the first has the index `start`, each with its checks.
    fn edits(&self, start: usize, ops: &[Op]) -> Vec<Edit> {
        let checked = |(op, index): (&Op, usize)| {
            Some(Edit { checks: self.checks(index), ..op.edit()?.clone() })
        };
        ops.iter().zip(start..).filter_map(checked).collect()
    }

    fn checks(&self, op: usize) -> Vec<Check> {
        let start = self.preconditions.partition_point(|it| it.before_op < op);
        let own = self.preconditions[start..].iter().take_while(|it| it.before_op == op);
        own.map(|it| it.check.clone()).collect()
    }
}

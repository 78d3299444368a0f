//! The things that a change can do to a host.

use std::path::PathBuf;

use push_transport::{Command, Output, Script};
use serde::{Deserialize, Serialize};

use crate::edit::apply_edits;
use crate::facts::Facts;
use crate::fs::{Check, Condition, Digest, Edit, Kind, Snapshot, bytes};
use crate::host::Host;
use crate::host::record::{Entry, PathEntry};
use crate::host::tool::stdout_of;
use crate::platform::accounts::AccountOp;
use crate::platform::crontab::CrontabOp;
use crate::platform::exec::{ContentCheck, Exec};
use crate::platform::init::ServiceOp;
use crate::platform::packages::PackageOp;
use crate::result::{Error, StateReturn};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Op {
    File(Edit),
    /// Creates a file if need be, and sets its times, which are by default the present.
    Touch {
        path: PathBuf,
        atime: Option<i64>,
        mtime: Option<i64>,
    },
    /// A user's command or script.
    Exec(Box<Exec>),
    Check(ContentCheck),
    /// One of the host's own programs, which must succeed.
    Tool(Box<Command>),
    Package(Box<PackageOp>),
    Service(ServiceOp),
    Account(AccountOp),
    Crontab(CrontabOp),
}

impl Op {
    pub(crate) fn tool(script: Script) -> Self {
        Self::Tool(Command::script(script).into())
    }

    pub(super) fn edit(&self) -> Option<&Edit> {
        if let Self::File(edit) = self { Some(edit) } else { None }
    }

    pub(super) fn is_preparation(&self) -> bool {
        matches!(self, Self::Check(_)) || self.edit().is_some_and(Edit::is_preparation)
    }

    /// A script that does all of it. It succeeds only if the op has, unless that is an account's.
    pub(super) fn script(&self) -> Option<Script> {
        match self {
            Self::Package(op) => op.script(),
            Self::Service(op) => op.script(),
            Self::Account(op) => op.script(),
            Self::Crontab(op) => Some(op.script()),
            _ => None,
        }
    }

    /// Like [`Self::apply`], once its script or command has run.
    pub(super) async fn conclude(
        &self,
        host: &Host,
        facts: &mut Facts,
        output: Output,
    ) -> Result<StateReturn, Error> {
        if let Self::Exec(_) = self {
            host.record([Entry::NoInverse]);
        }
        match self {
            Self::Exec(exec) => return exec.conclude(output),
            Self::Package(op) => return op.conclude(host, output).await,
            Self::Service(op) => return op.conclude(host, output).await,
            Self::Account(op) => return op.conclude(host, facts, output).await,
            Self::Crontab(op) => op.conclude(host, output)?,
            Self::Check(check) => check.conclude(host, output).await?,
            Self::File(_) | Self::Touch { .. } | Self::Tool(_) => drop(stdout_of(output)?),
        }
        Ok(StateReturn::unchanged(""))
    }

    /// For the ops that do not record themselves.
    fn entry(&self, checks: &[Check]) -> Option<Entry> {
        match self {
            Self::Exec(_) | Self::Tool(_) => Some(Entry::NoInverse),
            Self::Touch { path, .. }
                if checks.iter().any(|it| it.condition == Condition::Kind(None)) =>
            {
                let content = Some(Digest::of(b"").to_hex());
                let after =
                    Some(Snapshot { kind: Some(Kind::File), content, ..Snapshot::default() });
                Some(Entry::Path(PathEntry {
                    path: path.clone(),
                    before: None,
                    after,
                    kept: None,
                    in_place: false,
                }))
            }
            _ => None,
        }
    }

    /// Gives what only doing it could tell. A failed return lets later ops run; an error does not.
    pub(super) async fn apply(&self, host: &Host, checks: &[Check]) -> Result<StateReturn, Error> {
        let mut scripts = Check::scripts(checks);
        if let Self::Touch { path, atime, mtime } = self {
            let touch = |options: &[&str]| Script::program("touch").args(options).arg(bytes(path));
            let times = [("-a", atime), ("-m", mtime)].into_iter();
            scripts.push(touch(&[]));
            scripts.extend(times.filter_map(|(which, time)| {
                Some(touch(&[which, "-d", &format!("@{}", time.as_ref()?)]))
            }));
        }
        host.perform(&scripts).await?;
        host.record(self.entry(checks));
        match self {
            Self::Exec(exec) => return exec.apply(host).await,
            Self::Package(op) => return op.apply(host).await,
            Self::Service(op) => return op.apply(host).await,
            Self::Account(op) => return op.apply(host).await,
            Self::Check(check) => check.conclude(host, host.run(&check.command()).await?).await?,
            Self::Crontab(op) => op.apply(host).await?,
            Self::Tool(command) => drop(stdout_of(host.run(command).await?)?),
            Self::File(edit) => apply_edits(host, std::slice::from_ref(edit)).await?,
            Self::Touch { .. } => {}
        }
        Ok(StateReturn::unchanged(""))
    }
}

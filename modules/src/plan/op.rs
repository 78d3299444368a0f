//! The things that a change can do to a host.

use std::path::PathBuf;

use push_transport::{Command, Script};
use serde::{Deserialize, Serialize};

use crate::edit::apply_edits;
use crate::fs::{Check, Edit, bytes};
use crate::host::Host;
use crate::host::tool::stdout_of;
use crate::platform::accounts::AccountOp;
use crate::platform::crontab::CrontabOp;
use crate::platform::exec::Exec;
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
        match self {
            Self::Exec(exec) => return exec.apply(host).await,
            Self::Package(op) => return op.apply(host).await,
            Self::Service(op) => return op.apply(host).await,
            Self::Account(op) => return op.apply(host).await,
            Self::Crontab(op) => op.apply(host).await?,
            Self::Tool(command) => drop(stdout_of(host.run(command).await?)?),
            Self::File(edit) => apply_edits(host, std::slice::from_ref(edit)).await?,
            Self::Touch { .. } => {}
        }
        Ok(StateReturn::unchanged(""))
    }
}

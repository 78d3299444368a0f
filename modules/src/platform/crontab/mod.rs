//! Reading and installing a user's table with the host's `crontab`, which checks it and tells cron.

use std::path::Path;

use bytes::Bytes;
use push_transport::{Command, End, Input, Library, Output, Reply, Script};
use serde::{Deserialize, Serialize};

use crate::facts::{Fact, Recheck};
use crate::fs::{Digest, STALE};
use crate::host::Host;
use crate::host::record::Entry;
use crate::host::tool::stdout_of;
use crate::result::{Error, Stale};

static CRONTAB: Library = Library::new("crontab", include_str!("crontab.sh"));

/// The op that replaces a table, if that still has the digest `planned_from`.
#[derive(Serialize, Deserialize)]
pub(crate) struct CrontabOp {
    pub(crate) user: String,
    pub(crate) options: Vec<String>,
    pub(crate) planned_from: Digest,
    pub(crate) table: Bytes,
    /// What the host's history will say of it.
    pub(crate) entries: Vec<Entry>,
}

impl CrontabOp {
    pub(crate) fn script(&self) -> Script {
        let script = Script::call(&CRONTAB, "install_crontab").arg(self.planned_from.to_hex());
        script.args(&self.options).input(Input::Bytes(self.table.clone()))
    }

    pub(crate) async fn apply(&self, host: &Host) -> Result<(), Error> {
        self.conclude(host, host.run(&Command::script(self.script())).await?)
    }

    pub(crate) fn conclude(&self, host: &Host, output: Output) -> Result<(), Error> {
        match output {
            output if output.end == End::Exited(STALE) => {
                Err(Stale::new(&format!("the crontab of {}", self.user)).into())
            }
            output => stdout_of(output).map(|_| host.record(self.entries.clone())),
        }
    }
}

/// What `crontab -l` says, given these options.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct CrontabListing(pub(crate) Vec<String>);

impl CrontabListing {
    /// With the reply that most versions of cron give.
    pub(crate) fn of_new_user(name: &str) -> (Self, Reply) {
        let reply = Reply { status: 1, output: format!("no crontab for {name}\n").into() };
        (Self(vec!["-u".to_owned(), name.to_owned()]), reply)
    }
}

impl Fact for CrontabListing {
    type Value = Reply;

    fn scripts(batch: &[Self]) -> Vec<Script> {
        batch
            .iter()
            .map(|options| Script::call(&CRONTAB, "list_crontab").args(&options.0))
            .collect()
    }

    fn read(_: &[Self], replies: &[Reply]) -> Result<Vec<Reply>, String> {
        Ok(replies.to_vec())
    }

    fn recheck(&self, reply: &Reply) -> Option<Recheck> {
        Some(Recheck::Script(Self::scripts(std::slice::from_ref(self)).pop()?.expecting(reply)))
    }

    fn depends_on(path: &Path) -> bool {
        path.ends_with("passwd")
            || path.iter().any(|name| name.to_string_lossy().starts_with("cron"))
    }
}

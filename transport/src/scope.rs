//! Commands that another controller can pick up.
//!
//! Within a resume scope, a command's id follows from the scope's and from the command itself, and
//! its record stays on the host until the scope is ended. So whoever resumes the scope and asks
//! for the same commands gets their results, and starts only those that were never started.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};

use crate::job::{self, Job, only};
use crate::{Command, Error, Session, locked};

/// A stretch of work on one host. Clones share it.
#[derive(Clone)]
pub struct ResumeScope(Arc<Inner>);

struct Inner {
    id: String,
    boot: String,
    is_resumed: bool,
    /// Why a missing record does not prove that a command never ran.
    doubt: Option<&'static str>,
    /// How often each command has been asked for.
    asked: Mutex<HashMap<String, u32>>,
    records: Mutex<HashSet<String>>,
}

const REBOOTED: &str = "the host has rebooted since, or is another machine";
const EXPIRED: &str = "the host no longer keeps records from then";

impl ResumeScope {
    fn new(id: String, boot: String, is_resumed: bool, doubt: Option<&'static str>) -> Self {
        let (asked, records) = Default::default();
        Self(Arc::new(Inner { id, boot, is_resumed, doubt, asked, records }))
    }

    /// Unique, and the same for whoever resumes it.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// What [`Session::resume_scope`] needs. Store it before running anything.
    pub fn mark(&self) -> String {
        format!("{} {}", self.0.id, self.0.boot)
    }

    pub fn is_resumed(&self) -> bool {
        self.0.is_resumed
    }

    pub(crate) fn has_seen_reboot(&self) -> bool {
        self.0.doubt == Some(REBOOTED)
    }

    /// The record is removed when the scope is ended.
    pub(crate) fn keep(&self, record: String) {
        locked(&self.0.records).insert(record);
    }

    /// Fails if the command may have run and left no record.
    pub(crate) fn id_for(&self, command: &Command) -> Result<String, Error> {
        let name = command_digest(&self.0.id, &command.identity(true));
        let number =
            *locked(&self.0.asked).entry(name.clone()).and_modify(|n| *n += 1).or_default();
        let id = format!("{}{name}{number}", self.0.id);

        let is_new = locked(&self.0.records).insert(id.clone());
        let unrecorded = self.0.is_resumed && command.background;
        match self.0.doubt.or(unrecorded.then_some("one in the background leaves no record")) {
            Some(doubt) if is_new => Err(may_have_run(doubt)),
            _ => Ok(id),
        }
    }
}

/// What follows `stem` in the id of this command's record.
pub(crate) fn command_digest(stem: &str, identity: &[u8]) -> String {
    let name = Sha256::digest([stem.as_bytes(), identity].concat());
    hex::encode(&name[..8])
}

pub(crate) fn may_have_run(doubt: &str) -> Error {
    Error::Lost(format!("an earlier controller may have started the command, and {doubt}"))
}

impl Session {
    pub async fn begin_scope(&self) -> Result<ResumeScope, Error> {
        let boot = self.0.login.greeted().await?.1.boot().to_owned();
        Ok(ResumeScope::new(self.0.new_stem(), boot, false, None))
    }

    /// Takes up a resume scope of another controller, and waits until its commands have exited.
    pub async fn resume_scope(&self, mark: &str) -> Result<ResumeScope, Error> {
        let (id, boot) = mark.split_once(' ').unwrap_or((mark, ""));
        let doubt = match self.0.login.greeted().await?.1.boot() == boot {
            true => job::may_be_tidied(id).then_some(EXPIRED),
            false => Some(REBOOTED),
        };
        let scope = ResumeScope::new(id.to_owned(), boot.to_owned(), true, doubt);
        let prefix = id.split_once('-').map_or(id, |(_, prefix)| prefix);
        let listing = only(self.ask(&[job::list([prefix])]).await?)?.text().into_owned();
        let records = listing.lines().filter(|record| record.starts_with(id));
        let unknown = Command::default();
        let mut jobs: Vec<_> =
            records.map(|record| Job::new(&self.0.login, &unknown, record.to_owned())).collect();
        for job in &jobs {
            scope.keep(job.id.clone());
            self.0.note_running(job);
        }
        for job in &mut jobs {
            // Whatever is amiss shows again when the command's result is asked for.
            let _ = job.await_exit().await;
            self.0.note_ended(&job.id);
        }
        Ok(scope)
    }

    /// The same session, whose commands now belong to `scope`.
    #[must_use]
    pub fn within(&self, scope: &ResumeScope) -> Self {
        Self(self.0.clone(), Some(scope.clone()))
    }

    pub fn scope(&self) -> Option<&ResumeScope> {
        self.1.as_ref()
    }

    /// Lets the host drop the scope's records. Call it once its results are safe elsewhere.
    pub fn end_scope(&self, scope: &ResumeScope) {
        std::mem::take(&mut *locked(&scope.0.records))
            .into_iter()
            .for_each(|id| self.0.forget(id));
    }
}

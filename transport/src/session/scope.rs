//! Commands that another controller can pick up.
//!
//! Within a resume scope, a command's id follows from the scope's and from the command itself, and
//! its record stays on the host until the scope is ended. So whoever resumes the scope and asks
//! for the same commands gets their results, and starts only those that were never started.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;

use super::Session;
use crate::error::Error;
use crate::process::{may_have_run, record};
use crate::script::Command;

/// The commands of one piece of work on a host, such as a state. Clones share it.
#[derive(Clone)]
pub struct ResumeScope(Arc<Inner>);

struct Inner {
    id: String,
    boot: String,
    is_resumed: bool,
    /// Why a missing record does not prove that a command never ran.
    uncertainty: Option<&'static str>,
    /// How often each command has been asked for.
    asked: Mutex<HashMap<String, u32>>,
    records: Mutex<HashSet<String>>,
}

const REBOOTED: &str = "the host has rebooted since, or is another machine";
const EXPIRED: &str = "the host no longer keeps records from then";

impl ResumeScope {
    fn new(id: String, boot: String, is_resumed: bool, uncertainty: Option<&'static str>) -> Self {
        let (asked, records) = Default::default();
        Self(Arc::new(Inner { id, boot, is_resumed, uncertainty, asked, records }))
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

    pub(super) fn has_seen_reboot(&self) -> bool {
        self.0.uncertainty == Some(REBOOTED)
    }

    /// The record is removed when the scope is ended.
    pub(super) fn keep(&self, record: String) {
        self.0.records.lock().insert(record);
    }

    /// Fails if the command may have run and left no record.
    pub(super) fn id_for(&self, command: &Command) -> Result<String, Error> {
        let name = record::name(&self.0.id, &command.identity(true));
        let number = *self.0.asked.lock().entry(name.clone()).and_modify(|n| *n += 1).or_default();
        let id = format!("{name}{number}");

        let is_new = self.0.records.lock().insert(id.clone());
        let unrecorded = self.0.is_resumed && command.background;
        match self.0.uncertainty.or(unrecorded.then_some("one in the background leaves no record"))
        {
            Some(uncertainty) if is_new => Err(may_have_run(uncertainty)),
            _ => Ok(id),
        }
    }
}

impl Session {
    pub async fn begin_scope(&self) -> Result<ResumeScope, Error> {
        let boot = self.state.login.identified().await?.1.boot().to_owned();
        Ok(ResumeScope::new(self.state.new_stem(), boot, false, None))
    }

    /// Resumes another controller's scope, and waits until its commands have exited.
    pub async fn resume_scope(&self, mark: &str) -> Result<ResumeScope, Error> {
        let (id, boot) = mark.split_once(' ').unwrap_or((mark, ""));
        let uncertainty = match self.state.login.identified().await?.1.boot() == boot {
            true => record::may_have_expired(id).then_some(EXPIRED),
            false => Some(REBOOTED),
        };
        let scope = ResumeScope::new(id.to_owned(), boot.to_owned(), true, uncertainty);
        let prefix = id.split_once('-').map_or(id, |(_, prefix)| prefix);
        for mut process in self.state.find_processes(&[prefix.to_owned()]).await? {
            scope.keep(process.id.clone());
            // Whatever is amiss shows again when the command's result is asked for.
            let _ = process.await_exit().await;
            self.state.note_ended(&process.id);
        }
        Ok(scope)
    }

    /// The same session, whose commands now belong to `scope`.
    #[must_use]
    pub fn within(&self, scope: &ResumeScope) -> Self {
        Self { state: self.state.clone(), scope: Some(scope.clone()) }
    }

    pub fn scope(&self) -> Option<&ResumeScope> {
        self.scope.as_ref()
    }

    /// Lets the host drop the scope's records. Call it once its results are safe elsewhere.
    pub fn end_scope(&self, scope: &ResumeScope) {
        std::mem::take(&mut *scope.0.records.lock())
            .into_iter()
            .for_each(|id| self.state.forget(id));
    }
}

//! What lets a visit go on under another controller, with nothing done twice.
//!
//! Before anything acts on the host, the mark of its [`ResumeScope`] is committed to the store, and with
//! it all the results so far. The host keeps a resume scope's records until its result is committed too.
//! So whatever has begun has either a stored result or records to collect.

use std::collections::BTreeMap;

use parking_lot::{Mutex, MutexGuard};
use push_transport::{Error, ResumeScope, Session};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Recording;
use crate::model::{Outcome, Status};
use crate::secrets::Secrets;

/// Under this key are the marks of the scopes that have no result yet.
const OPEN: &str = "open";
const OUTCOME: &str = "outcome";

pub(crate) struct Journal<'a> {
    recording: &'a Recording,
    secrets: &'a Secrets,
    /// The start of its keys. Stored jobs hold these, so later releases must spell them alike.
    prefix: String,
    scopes: Mutex<Scopes>,
}

#[derive(Default)]
struct Scopes {
    open: BTreeMap<Attempt, ResumeScope>,
    /// Those whose results are on their way to the store.
    spent: Vec<ResumeScope>,
}

/// One try at a piece of work, such as a state. `retry` and `watch` lead to further ones.
type Attempt = (String, u32);

impl<'a> Journal<'a> {
    /// `step` is empty outside an orchestration.
    pub(crate) fn new(
        recording: &'a Recording,
        secrets: &'a Secrets,
        step: &str,
        host: &str,
    ) -> Self {
        Self { recording, secrets, prefix: format!("{step}/{host}"), scopes: Mutex::default() }
    }

    pub(crate) fn secrets(&self) -> &Secrets {
        self.secrets
    }

    /// How the visit ended under an earlier controller.
    pub(crate) fn outcome(&self) -> Option<Outcome> {
        self.result(OUTCOME)
    }

    /// Whether an earlier controller may have changed the host.
    pub(crate) fn has_past(&self) -> bool {
        self.recording.earlier(&self.key(OPEN)).is_some()
    }

    /// Waits for the commands that an earlier controller left running.
    pub(crate) async fn resume(&self, session: &Session) -> Result<(), Error> {
        for (attempt, mark) in self.result::<Vec<(Attempt, String)>>(OPEN).unwrap_or_default() {
            let scope = session.resume_scope(&mark).await?;
            self.scopes().open.insert(attempt, scope);
        }
        Ok(())
    }

    /// What an earlier controller stored for `work`.
    pub(crate) fn result<T: DeserializeOwned>(&self, work: &str) -> Option<T> {
        serde_json::from_str(self.recording.earlier(&self.key(work))?).ok()
    }

    /// The scope in which an earlier controller began this try.
    pub(crate) fn begun(&self, work: &str, attempt: u32) -> Option<ResumeScope> {
        self.scopes().open.get(&(work.to_owned(), attempt)).cloned()
    }

    pub(crate) fn has_begun(&self, work: &str) -> bool {
        self.scopes().open.keys().any(|(begun, _)| begun == work)
    }

    /// The scope to act in.
    pub(crate) async fn begin(
        &self,
        session: &Session,
        work: &str,
        attempt: u32,
    ) -> Result<ResumeScope, Error> {
        let scope = match self.begun(work, attempt) {
            Some(scope) => scope,
            None => session.begin_scope().await?,
        };
        {
            let mut scopes = self.scopes();
            scopes.open.insert((work.to_owned(), attempt), scope.clone());
            self.store_marks(&scopes);
        }
        self.commit(Some(session)).await.map(|()| scope)
    }

    /// `result` must be free of secrets.
    pub(crate) fn finish(&self, work: &str, result: &impl Serialize) {
        self.store(work, result);
        let scopes = &mut *self.scopes();
        let spent: Vec<_> = scopes.open.extract_if(.., |(of, _), _| of == work).collect();
        if !spent.is_empty() {
            scopes.spent.extend(spent.into_iter().map(|(_, scope)| scope));
            self.store_marks(scopes);
        }
    }

    pub(crate) async fn close(&self, session: Option<&Session>, outcome: &Outcome) {
        if matches!(outcome, Outcome::Unfinished { status: Status::NotStarted, .. }) {
            return;
        }
        self.store(OUTCOME, &self.secrets().outcome(outcome.clone()));
        {
            let Scopes { open, spent } = &mut *self.scopes();
            spent.extend(std::mem::take(open).into_values());
        }
        // Without the store the records stay, for whoever has the job now.
        let _ = self.commit(session).await;
    }

    async fn commit(&self, session: Option<&Session>) -> Result<(), Error> {
        let spent = std::mem::take(&mut self.scopes().spent);
        let synced = self.recording.sync().await;
        synced.map_err(|error| Error::Lost(format!("the job cannot be recorded: {error}")))?;
        if let Some(session) = session {
            spent.iter().for_each(|scope| session.end_scope(scope));
        }
        Ok(())
    }

    fn store_marks(&self, scopes: &Scopes) {
        let marks = scopes.open.iter().map(|(attempt, scope)| (attempt, scope.mark()));
        self.store(OPEN, &marks.collect::<Vec<_>>());
    }

    fn store(&self, work: &str, value: &impl Serialize) {
        if let Ok(json) = serde_json::to_string(value) {
            self.recording.checkpoint(self.key(work), json);
        }
    }

    fn key(&self, work: &str) -> String {
        format!("{}/{work}", self.prefix)
    }

    fn scopes(&self) -> MutexGuard<'_, Scopes> {
        self.scopes.lock()
    }
}

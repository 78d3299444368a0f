//! What lets a visit go on under another controller, with nothing done twice.
//!
//! Before anything acts on the host, the mark of its [`Episode`] is committed to the store, and with
//! it all the results so far. The host keeps an episode's records until its result is committed too.
//! So whatever has begun has either a stored result or records to collect.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use push_transport::{Episode, Error, Session};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::context::Context;
use crate::secrets::Secrets;
use crate::{Outcome, Status};

/// Under this key are the marks of the episodes that have no result yet.
const OPEN: &str = "open";
const OUTCOME: &str = "outcome";

pub(crate) struct Journal<'a> {
    context: &'a Context,
    host: &'a str,
    episodes: Mutex<Episodes>,
}

#[derive(Default)]
struct Episodes {
    open: BTreeMap<Act, Episode>,
    /// Those whose results are on their way to the store.
    spent: Vec<Episode>,
}

/// One try at a piece of work, such as a state. `retry` and `watch` lead to further ones.
type Act = (String, u32);

impl<'a> Journal<'a> {
    pub(crate) fn new(context: &'a Context, host: &'a str) -> Self {
        Self { context, host, episodes: Mutex::default() }
    }

    pub(crate) fn secrets(&self) -> &Secrets {
        &self.context.secrets
    }

    /// How the visit ended under an earlier controller.
    pub(crate) fn outcome(&self) -> Option<Outcome> {
        self.result(OUTCOME)
    }

    /// Whether an earlier controller may have changed the host.
    pub(crate) fn has_past(&self) -> bool {
        self.context.recording.earlier(&self.key(OPEN)).is_some()
    }

    /// Waits for the commands that an earlier controller left running.
    pub(crate) async fn rejoin(&self, session: &Session) -> Result<(), Error> {
        for (act, mark) in self.result::<Vec<(Act, String)>>(OPEN).unwrap_or_default() {
            let episode = session.rejoin(&mark).await?;
            self.episodes().open.insert(act, episode);
        }
        Ok(())
    }

    /// What an earlier controller stored for `work`.
    pub(crate) fn result<T: DeserializeOwned>(&self, work: &str) -> Option<T> {
        serde_json::from_str(self.context.recording.earlier(&self.key(work))?).ok()
    }

    /// The episode in which an earlier controller began this try.
    pub(crate) fn begun(&self, work: &str, attempt: u32) -> Option<Episode> {
        self.episodes().open.get(&(work.to_owned(), attempt)).cloned()
    }

    pub(crate) fn has_begun(&self, work: &str) -> bool {
        self.episodes().open.keys().any(|(begun, _)| begun == work)
    }

    /// The episode to act in.
    pub(crate) async fn begin(
        &self,
        session: &Session,
        work: &str,
        attempt: u32,
    ) -> Result<Episode, Error> {
        let episode = match self.begun(work, attempt) {
            Some(episode) => episode,
            None => session.begin_episode().await?,
        };
        {
            let mut episodes = self.episodes();
            episodes.open.insert((work.to_owned(), attempt), episode.clone());
            self.store_marks(&episodes);
        }
        self.commit(Some(session)).await.map(|()| episode)
    }

    /// `result` must be free of secrets.
    pub(crate) fn finish(&self, work: &str, result: &impl Serialize) {
        self.store(work, result);
        let episodes = &mut *self.episodes();
        let spent: Vec<_> = episodes.open.extract_if(.., |(of, _), _| of == work).collect();
        if !spent.is_empty() {
            episodes.spent.extend(spent.into_iter().map(|(_, episode)| episode));
            self.store_marks(episodes);
        }
    }

    pub(crate) async fn close(&self, session: Option<&Session>, outcome: &Outcome) {
        if matches!(outcome, Outcome::Unfinished { status: Status::NotStarted, .. }) {
            return;
        }
        self.store(OUTCOME, &self.secrets().outcome(outcome.clone()));
        {
            let Episodes { open, spent } = &mut *self.episodes();
            spent.extend(std::mem::take(open).into_values());
        }
        // Without the store the records stay, for whoever has the job now.
        let _ = self.commit(session).await;
    }

    async fn commit(&self, session: Option<&Session>) -> Result<(), Error> {
        let spent = std::mem::take(&mut self.episodes().spent);
        let synced = self.context.recording.sync().await;
        synced.map_err(|error| Error::Lost(format!("the job cannot be recorded: {error}")))?;
        if let Some(session) = session {
            spent.iter().for_each(|episode| session.end_episode(episode));
        }
        Ok(())
    }

    fn store_marks(&self, episodes: &Episodes) {
        let marks = episodes.open.iter().map(|(act, episode)| (act, episode.mark()));
        self.store(OPEN, &marks.collect::<Vec<_>>());
    }

    fn store(&self, work: &str, value: &impl Serialize) {
        if let Ok(json) = serde_json::to_string(value) {
            self.context.recording.checkpoint(self.key(work), json);
        }
    }

    /// Stored jobs hold these keys, so later releases must go on reading them.
    fn key(&self, work: &str) -> String {
        format!("{}/{}/{work}", self.context.part.name, self.host)
    }

    fn episodes(&self) -> MutexGuard<'_, Episodes> {
        self.episodes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

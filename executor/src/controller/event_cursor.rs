//! Where in the stream a wait begins, and the wait itself.
//!
//! As in Salt, a wait hears what is sent after it began. But a controller that died would have begun
//! it earlier than its successor does. So each state leaves the time of its start in the store, and
//! the successor listens from there, unless it has started some other state meanwhile.

use parking_lot::{Mutex, MutexGuard};
use std::time::Duration;

use push_compiler::Chunk;
use push_modules::{EventReader, Host};
use push_store::now;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::time::{sleep, timeout};

use crate::bus::Tail;
use crate::model::{Error, Event, Stage, Task};
use crate::run::JobContext;

const LATEST: &str = "latest";
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// Where the next wait begins, if that is not the present.
pub(super) struct EventCursor(Mutex<Option<Point>>);

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Point {
    Time(i64),
    After(i64),
}

#[derive(Serialize, Deserialize)]
struct Wait {
    after: i64,
    deadline: i64,
}

impl EventCursor {
    pub(super) fn new(context: &JobContext) -> Self {
        let earlier = load(context, LATEST);
        if earlier.is_none() && matches!(context.job.task, Task::Orchestrate(_)) {
            save(context, LATEST, &Point::Time(now()));
        }
        Self(Mutex::new(earlier))
    }

    pub(super) fn note_start(&self, context: &JobContext, chunk: &Chunk) {
        let is_wait = chunk.state == "salt" && chunk.function == "wait_for_event";
        let is_orchestration = matches!(context.job.task, Task::Orchestrate(_));
        if is_wait || !is_orchestration {
            return;
        }
        // A digest, because an id may hold a secret.
        let name = Sha256::digest(format!("{} {} {}", chunk.sls, chunk.state, chunk.id));
        let name = hex::encode(&name[..12]);
        if load::<bool>(context, &name).is_none() {
            *self.carried() = None;
            save(context, &name, &true);
            save(context, LATEST, &Point::Time(now()));
        }
    }

    /// Returns when `reader` has enough, or the time is up.
    pub(super) async fn wait(
        &self,
        context: &JobContext,
        host: &Host,
        tags: &str,
        limit: Duration,
        reader: &mut dyn EventReader,
    ) -> Result<(), String> {
        let name = host.session().scope().map_or("", |scope| scope.id());
        let (mut tail, deadline) =
            self.begin(context, name, tags, limit).await.map_err(|error| error.to_string())?;
        context.sink.recording.sync().await?;
        let stage = Stage::Working(format!("the event {tags}"));
        context.sink.emit(Event::Stage { host: host.renderer().id().into(), stage });

        let left = Duration::from_millis(deadline.saturating_sub(now()).try_into().unwrap_or(0));
        let brake = context.states_brake();
        let work = async {
            if timeout(left, read_through_outages(context, &mut tail, reader)).await.is_err() {
                // What is in the stream by now came in time, or while there was no controller.
                tail.stop_following().await?;
                read(&mut tail, reader).await?;
            }
            Ok::<_, Error>(())
        };
        let ended = brake.stopped.run_until_cancelled(work).await;
        ended.ok_or("the wait was interrupted")?.map_err(|error| error.to_string())?;

        let point = Point::After(tail.position());
        *self.carried() = Some(point);
        save(context, LATEST, &point);
        Ok(())
    }

    async fn begin(
        &self,
        context: &JobContext,
        name: &str,
        tags: &str,
        limit: Duration,
    ) -> Result<(Tail, i64), Error> {
        let jobs = context.fleet.store.jobs().await?;
        if let Some(Wait { after, deadline }) = load(context, name) {
            return Ok((Tail::of(jobs.clone(), tags, Some(after)).await?, deadline));
        }
        let carried = *self.carried();
        let after = match carried {
            Some(Point::After(event)) => Some(event),
            Some(Point::Time(time)) => Some(jobs.ask(jobs.store().last_event_before(time)).await?),
            None => None,
        };
        let tail = Tail::of(jobs.clone(), tags, after).await?;
        let deadline = now().saturating_add(limit.as_millis().try_into().unwrap_or(i64::MAX));
        save(context, name, &Wait { after: tail.position(), deadline });
        Ok((tail, deadline))
    }

    fn carried(&self) -> MutexGuard<'_, Option<Point>> {
        self.0.lock()
    }
}

async fn read_through_outages(context: &JobContext, tail: &mut Tail, reader: &mut dyn EventReader) {
    while let Err(error) = read(tail, reader).await {
        context.sink.warn(format!("waiting for {error}"));
        sleep(RETRY_PAUSE).await;
    }
}

async fn read(tail: &mut Tail, reader: &mut dyn EventReader) -> Result<(), Error> {
    while !reader.has_enough()
        && let Some(event) = tail.next().await?
    {
        reader.read(&event.data);
    }
    Ok(())
}

fn save(context: &JobContext, name: &str, value: &impl Serialize) {
    if let Ok(json) = serde_json::to_string(value) {
        context.sink.recording.checkpoint(key(context, name), json);
    }
}

fn load<T: DeserializeOwned>(context: &JobContext, name: &str) -> Option<T> {
    serde_json::from_str(context.sink.recording.earlier(&key(context, name))?).ok()
}

/// Stored jobs hold these keys, so later releases must go on reading them.
fn key(context: &JobContext, name: &str) -> String {
    format!("listening/{}/{name}", context.step.name)
}

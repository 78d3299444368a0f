//! What a job does for its hosts' states: the mine, events, `salt-call`, and the steps of an orchestration.

mod event_cursor;
mod events;
mod mine;
mod return_log;
mod salt_call;
mod step;
mod verdict;

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use push_compiler::Chunk;
use push_modules::{Controller, EventReader, Host, MineQuery, StateReturn, Step};
use push_value::{Map, Value};

use self::event_cursor::EventCursor;
use self::events::EventWriter;
use self::mine::Mine;
use self::step::StepRun;
use crate::run::JobContext;

pub(crate) struct JobController {
    context: Arc<JobContext>,
    mine: Mine,
    events: EventWriter,
    cursor: EventCursor,
}

impl JobController {
    /// Readies the job for its hosts.
    pub(crate) fn start(context: &Arc<JobContext>) -> Arc<dyn Controller> {
        context.secrets.start_scan();
        context.fleet.warnings.iter().for_each(|warning| context.sink.warn(warning));
        Arc::new(Self {
            context: context.clone(),
            mine: Mine::default(),
            events: EventWriter::default(),
            cursor: EventCursor::new(context),
        })
    }
}

impl Controller for JobController {
    fn hosts(&self) -> Vec<String> {
        self.context.fleet.inventory.entries().map(|entry| entry.id.clone()).collect()
    }

    fn mine<'a>(&'a self, query: &'a MineQuery) -> BoxFuture<'a, Result<Map, String>> {
        self.mine.get(&self.context, query).boxed()
    }

    fn salt_call<'a>(
        &'a self,
        host: &'a Host,
        words: &'a [String],
    ) -> BoxFuture<'a, Result<(u8, String), String>> {
        salt_call::answer(host, words).boxed()
    }

    fn send_event<'a>(
        &'a self,
        host: &'a Host,
        tag: &'a str,
        data: Map,
        beside: Map,
    ) -> BoxFuture<'a, Result<(), String>> {
        self.events.send(&self.context, host, tag, data, beside).boxed()
    }

    fn fire_event(&self, host: &Host, suffix: &str, id: &str, result: Value) {
        self.events.fire(&self.context, host, suffix, id, result);
    }

    fn note_start(&self, chunk: &Chunk) {
        self.cursor.note_start(&self.context, chunk);
    }

    fn wait_for_events<'a>(
        &'a self,
        host: &'a Host,
        tags: &'a str,
        timeout: Duration,
        reader: &'a mut dyn EventReader,
    ) -> BoxFuture<'a, Result<(), String>> {
        self.cursor.wait(&self.context, host, tags, timeout, reader).boxed()
    }

    fn run_step<'a>(
        &'a self,
        step: &'a Step,
        host: &'a Host,
        is_dry_run: bool,
    ) -> BoxFuture<'a, StateReturn> {
        let work = async move {
            let run = StepRun { step, parent: &self.context, host, is_dry_run };
            run.carry_out().await.unwrap_or_else(|error| StateReturn::failed(error.to_string()))
        };
        match &self.context.steps {
            Some(steps) => steps.tracker.track_future(work).boxed(),
            None => async { StateReturn::failed("this is not an orchestration") }.boxed(),
        }
    }
}

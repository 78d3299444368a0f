//! Carries a job's events to the store, in their order, while the job goes on.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use push_store::{NewEvent, PublishError, QueueRules, Store};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};

use super::job_events::JobEvents;
use crate::config::ReactorConfig;
use crate::config::layout::Layout;
use crate::model::{Event, Exit, HostReport, Job, Warn};

/// How long a job's own event waits for others to share its commit.
const LINGER: Duration = Duration::from_millis(25);

type Reply = oneshot::Sender<Result<(), String>>;

/// A running job's way into the stream. The default, for a job that only looks, leads nowhere.
#[derive(Clone, Default)]
pub(crate) struct Outbox {
    messages: Option<mpsc::UnboundedSender<Message>>,
    /// The hosts of an orchestration's step are not the job's own.
    is_for_step: bool,
}

enum Message {
    Event(NewEvent, Option<Reply>),
    HostEnded(HostReport),
    /// The last one. Its sender is dropped once all have been answered.
    JobEnded(Exit, oneshot::Sender<()>),
}

impl Outbox {
    pub(crate) fn for_step(&self) -> Self {
        Self { is_for_step: true, ..self.clone() }
    }

    pub(crate) fn note(&self, event: &Event) {
        if let (Event::Finished(report), Some(messages), false) =
            (event, &self.messages, self.is_for_step)
        {
            let _ = messages.send(Message::HostEnded(report.clone()));
        }
    }

    /// A refusal becomes a warning.
    pub(crate) fn post(&self, event: NewEvent) {
        self.add(Message::Event(event, None));
    }

    /// Returns once the event is on disk.
    pub(crate) async fn send(&self, event: NewEvent) -> Result<(), String> {
        if self.messages.is_none() {
            return Ok(());
        }
        let (reply, answer) = oneshot::channel();
        self.add(Message::Event(event, Some(reply)));
        answer.await.unwrap_or_else(|_| Err("the job has ended".into()))
    }

    /// Takes effect at once. What it gives can be awaited, for all events to be stored.
    pub(crate) fn close(&self, exit: Exit) -> oneshot::Receiver<()> {
        let (delivered, wait) = oneshot::channel();
        self.add(Message::JobEnded(exit, delivered));
        wait
    }

    fn add(&self, message: Message) {
        if let Some(messages) = &self.messages {
            let _ = messages.send(message);
        }
    }
}

pub(crate) struct Publisher(Option<mpsc::UnboundedReceiver<Message>>);

impl Publisher {
    pub(crate) fn new(job: &Job) -> (Outbox, Self) {
        let only_looks = job.test || job.task.is_query();
        let (messages, receiver) = (!only_looks).then(mpsc::unbounded_channel).unzip();
        (Outbox { messages, is_for_step: false }, Self(receiver))
    }

    /// Runs until the outbox is closed and all is answered. Without a store it has only the reason.
    pub(crate) async fn run(
        self,
        job: &Job,
        layout: &Layout,
        warn: Warn<'_>,
        hosts: &[Arc<str>],
        store: Result<Store, String>,
    ) {
        let Some(mut messages) = self.0 else { return };
        let (mut job_events, rules) = (JobEvents::new(job), LazyLock::new(|| rules(layout, warn)));
        let mut answers = FuturesUnordered::new();
        let deliver = |mut event: NewEvent, reply| {
            event.depth = job.depth;
            let receipt = store.as_ref().map(|store| store.publish(event));
            async move {
                let answer = match receipt {
                    Ok(receipt) => {
                        receipt.await.map(drop).map_err(|it: PublishError| it.to_string())
                    }
                    Err(reason) => Err(format!("the event was not sent: {reason}")),
                };
                pass_on(answer, reply, warn);
            }
        };
        let (mut held, mut due) = (vec![job_events.start(hosts)], Instant::now() + LINGER);
        let mut closer = None;
        while closer.is_none() {
            let mut urgent = None;
            tokio::select! {
                Some(()) = answers.next() => continue,
                () = sleep_until(due), if !held.is_empty() => {}
                message = messages.recv() => match message {
                    Some(Message::Event(mut event, reply)) => {
                        event.rules = LazyLock::force(&rules).clone();
                        urgent = Some((event, reply));
                    }
                    Some(Message::HostEnded(report)) => {
                        due = if held.is_empty() { Instant::now() + LINGER } else { due };
                        held.extend(job_events.host(report));
                        continue;
                    }
                    Some(Message::JobEnded(exit, delivered)) => {
                        held.push(job_events.end(exit));
                        closer = Some(delivered);
                    }
                    None => break,
                },
            }
            // That a job has no store has been said already.
            let announced = held.drain(..).filter(|_| store.is_ok()).map(|event| (event, None));
            answers.extend(announced.chain(urgent).map(|(event, reply)| deliver(event, reply)));
        }
        answers.count().await;
    }
}

fn pass_on(answer: Result<(), String>, reply: Option<Reply>, warn: Warn) {
    match (reply, answer) {
        (Some(reply), answer) => drop(reply.send(answer)),
        (None, Err(reason)) => warn(reason),
        (None, Ok(())) => {}
    }
}

/// Those of this job's `master`, for the events that its states send. The job's own are queued only
/// by the rules that a reactor has left in the store, so they fill no queue that nobody serves.
fn rules(layout: &Layout, warn: Warn) -> Option<Arc<QueueRules>> {
    layout.master.opts.get("reactor")?;
    let config = ReactorConfig::load(layout.config_dir.as_deref());
    Some(config.inspect_err(|error| warn(error.to_string())).ok()?.queue_rules())
}

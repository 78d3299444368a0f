//! Carries a job's events to the store, in their order, while the job goes on.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use push_store::{NewEvent, PublishError, QueueRules, Store};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};

use super::announcements::Announcer;
use crate::context::Context;
use crate::{Event, Exit, HostReport, Job, ReactorConfig, Task};

/// How long a job's own event waits for others to share its commit.
const LINGER: Duration = Duration::from_millis(25);

type Reply = oneshot::Sender<Result<(), String>>;

/// A running job's way into the stream. The default, for a job that only looks, leads nowhere.
#[derive(Clone, Default)]
pub(crate) struct Outbox {
    posts: Option<mpsc::UnboundedSender<Post>>,
    /// The hosts of an orchestration's step are not the job's own.
    is_for_step: bool,
}

enum Post {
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
        if let (Event::Finished(report), Some(posts), false) =
            (event, &self.posts, self.is_for_step)
        {
            let _ = posts.send(Post::HostEnded(report.clone()));
        }
    }

    /// A refusal becomes a warning.
    pub(super) fn post(&self, event: NewEvent) {
        self.add(Post::Event(event, None));
    }

    /// Returns once the event is on disk.
    pub(super) async fn send(&self, event: NewEvent) -> Result<(), String> {
        if self.posts.is_none() {
            return Ok(());
        }
        let (reply, answer) = oneshot::channel();
        self.add(Post::Event(event, Some(reply)));
        answer.await.unwrap_or_else(|_| Err("the job has ended".into()))
    }

    /// Takes effect at once. What it gives can be awaited, for all events to be stored.
    pub(crate) fn close(&self, exit: Exit) -> oneshot::Receiver<()> {
        let (delivered, wait) = oneshot::channel();
        self.add(Post::JobEnded(exit, delivered));
        wait
    }

    fn add(&self, post: Post) {
        if let Some(posts) = &self.posts {
            let _ = posts.send(post);
        }
    }
}

pub(crate) struct Courier(Option<mpsc::UnboundedReceiver<Post>>);

impl Courier {
    pub(crate) fn new(job: &Job) -> (Outbox, Self) {
        let only_looks = job.test || matches!(job.task, Task::List | Task::Show(_));
        let (posts, receiver) = (!only_looks).then(mpsc::unbounded_channel).unzip();
        (Outbox { posts, is_for_step: false }, Self(receiver))
    }

    /// Runs until the outbox is closed and all is answered. Without a store it has only the reason.
    pub(crate) async fn run(
        self,
        context: &Context,
        hosts: &[Arc<str>],
        store: Result<Store, String>,
    ) {
        let Some(mut posts) = self.0 else { return };
        let (mut announcer, rules) = (Announcer::new(context), LazyLock::new(|| rules(context)));
        let mut answers = FuturesUnordered::new();
        let deliver = |mut event: NewEvent, reply| {
            event.depth = context.job.depth;
            let receipt = store.as_ref().map(|store| store.publish(event));
            async move {
                let answer = match receipt {
                    Ok(receipt) => {
                        receipt.await.map(drop).map_err(|it: PublishError| it.to_string())
                    }
                    Err(reason) => Err(format!("the event was not sent: {reason}")),
                };
                pass_on(answer, reply, context);
            }
        };
        let (mut held, mut due) = (vec![announcer.start(hosts)], Instant::now() + LINGER);
        let mut closer = None;
        while closer.is_none() {
            let mut urgent = None;
            tokio::select! {
                Some(()) = answers.next() => continue,
                () = sleep_until(due), if !held.is_empty() => {}
                post = posts.recv() => match post {
                    Some(Post::Event(mut event, reply)) => {
                        event.rules = LazyLock::force(&rules).clone();
                        urgent = Some((event, reply));
                    }
                    Some(Post::HostEnded(report)) => {
                        due = if held.is_empty() { Instant::now() + LINGER } else { due };
                        held.extend(announcer.host(report));
                        continue;
                    }
                    Some(Post::JobEnded(exit, delivered)) => {
                        held.push(announcer.end(exit));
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

fn pass_on(answer: Result<(), String>, reply: Option<Reply>, context: &Context) {
    match (reply, answer) {
        (Some(reply), answer) => drop(reply.send(answer)),
        (None, Err(reason)) => context.warn(reason),
        (None, Ok(())) => {}
    }
}

/// Those of this job's `master`, for the events that its states send. The job's own are queued only
/// by the rules that a reactor has left in the store, so they fill no queue that nobody serves.
fn rules(context: &Context) -> Option<Arc<QueueRules>> {
    let layout = &context.fleet.layout;
    layout.master.opts.get("reactor")?;
    let config = ReactorConfig::load(layout.config_dir.as_deref());
    Some(config.inspect_err(|error| context.warn(error)).ok()?.queue_rules())
}

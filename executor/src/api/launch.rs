//! Starting and resuming jobs, each with its recorder beside it.

use std::collections::HashSet;
use std::sync::Arc;

use futures::FutureExt;
use push_modules::Controller;
use push_store::{Durability, JobDescription, LogEntry, NewJob};
use tokio::task::coop::unconstrained;

use super::{Fleet, Run, description};
use crate::bus::{Outbox, Publisher};
use crate::config::{Candidate, PreparedJob};
use crate::controller::JobController;
use crate::history::{
    Claim, JobInfo, Jobs, LogRecord, Message, Recorder, Recording, ResumedRecord, TakenOver, Tally,
    encode, warn_if_slow,
};
use crate::model::event_queue::EventReceiver;
use crate::model::{
    Brake, Error, Event, Exit, HostReport, Job, JobId, Outcome, REACTION_LABEL, RETRY_OF, Status,
    Summary,
};
use crate::run::{JobContext, dispatch};

/// Of the entry in a job's log that lists its hosts.
const FIRST_POSITION: i64 = 1;

impl Fleet {
    /// Starts a job on the current tokio runtime, at once.
    ///
    /// The job is recorded as it goes, and [`Event::Recorded`] tells when the store has it. A store
    /// that fails is only a warning, unless the job is [resumable](Job::resumable) or has an
    /// [id](Job::id) of the caller's: then no host starts. [`Task::List`](crate::Task::List), [`Task::Show`](crate::Task::Show) and
    /// [`Task::History`](crate::Task::History) are not recorded.
    pub fn start(&self, job: Job) -> Result<Run, Error> {
        let is_required = job.resumable || job.id.is_some();
        let is_recorded = is_required || !job.task.is_query();
        let launch = Launch::new(self, job)?;
        Ok(match is_recorded {
            true => launch.recorded(None, FIRST_POSITION, is_required).spawn(None),
            false => launch.unrecorded(),
        })
    }

    /// Starts a job once the store has it, so that any process can find it by [`Run::id`].
    ///
    /// It is safe to repeat for a job with an [id](Job::id). If the store has that id, nothing new
    /// starts: a [resumable](Job::resumable) job whose controller died is resumed as it was stored,
    /// and any other gives [`Error::JobRunning`], [`Error::JobEnded`] or [`Error::JobDead`].
    pub async fn submit(&self, job: Job) -> Result<Run, Error> {
        let jobs = self.jobs().await?;
        if let Some(id) = &job.id {
            match jobs.get(id).await {
                Err(Error::NoSuchJob(_)) => {}
                found => return self.resume(&jobs, found?).await,
            }
        }
        let job = Launch::new(self, job)?.recorded(None, FIRST_POSITION, true);
        let claim = begin(&job.context, &job.id, &job.hosts, Durability::PowerCut).await?;
        Ok(job.spawn(Some(claim)))
    }

    async fn resume(&self, jobs: &Jobs, info: JobInfo) -> Result<Run, Error> {
        let mut launch = Launch::new(self, jobs.to_resume_as(&info).await?.job)?;
        let claim = jobs.take_over(&info, &launch.brake).await?;
        let mut earlier = ResumedRecord::default();
        let read = jobs.read_log(&info.id, |entry| {
            launch.tally.note(&entry);
            match entry {
                LogRecord::Checkpoint { key, json } => drop(earlier.checkpoints.insert(key, json)),
                LogRecord::Finished(report) => {
                    drop(earlier.reports.insert(report.host.clone(), report))
                }
                _ => {}
            }
        });
        let position = read.await?;
        Ok(launch.recorded(Some(earlier), position, true).spawn(Some(claim)))
    }
}

struct Launch {
    id: JobId,
    prepared: PreparedJob,
    brake: Brake,
    candidates: Vec<Candidate>,
    /// The candidates, and then those of [`Job::only`] that are not among them.
    hosts: Vec<Arc<str>>,
    tally: Tally,
}

struct RecordedJob {
    id: JobId,
    context: Arc<JobContext>,
    events: EventReceiver,
    candidates: Vec<Candidate>,
    hosts: Vec<Arc<str>>,
    recorder: Recorder,
    publisher: Publisher,
}

impl Launch {
    fn new(fleet: &Fleet, mut job: Job) -> Result<Self, Error> {
        let id = job.id.get_or_insert_with(JobId::generate).clone();
        let (prepared, candidates) = fleet.0.prepare(job)?;
        let mut hosts: Vec<_> = candidates.iter().map(|candidate| candidate.id.clone()).collect();
        if let Some(only) = &prepared.job.only {
            let mut seen: HashSet<_> = hosts.iter().cloned().collect();
            let named = only.iter().map(|host| Arc::<str>::from(host.as_str()));
            hosts.extend(named.filter(|host| seen.insert(host.clone())));
        }
        let mut tally = Tally::default();
        tally.note(&LogRecord::Hosts(hosts.clone()));
        Ok(Self { id, prepared, brake: Brake::new(), candidates, hosts, tally })
    }

    fn unrecorded(self) -> Run {
        let Self { id, prepared, brake, candidates, hosts, .. } = self;
        let (context, events) =
            JobContext::new(prepared, brake, Recording::default(), Outbox::default());
        let context = Arc::new(context);
        let work =
            perform(context.clone(), JobController::start(&context), candidates, hosts.clone());
        Run::spawn(id, hosts, context, events, work)
    }

    /// `position` is that of the last entry in the job's log.
    fn recorded(
        self,
        earlier: Option<ResumedRecord>,
        position: i64,
        is_required: bool,
    ) -> RecordedJob {
        let Self { id, prepared, brake, candidates, hosts, tally } = self;
        let (recording, messages) = Recording::new(earlier);
        let (outbox, publisher) = Publisher::new(&prepared.job);
        let recorder = Recorder { messages, tally, position, is_required, brake: brake.clone() };
        let (context, events) = JobContext::new(prepared, brake, recording, outbox);
        RecordedJob {
            id,
            context: Arc::new(context),
            events,
            candidates,
            hosts,
            recorder,
            publisher,
        }
    }
}

impl RecordedJob {
    /// Without a claim, the store has yet to hear of the job.
    fn spawn(self, claim: Option<Claim>) -> Run {
        let Self { id, context, events, candidates, hosts, recorder, publisher } = self;
        let work =
            perform(context.clone(), JobController::start(&context), candidates, hosts.clone());
        let work = run_recorded(
            id.clone(),
            context.clone(),
            work.boxed(),
            hosts.clone(),
            recorder,
            publisher,
            claim,
        );
        Run::spawn(id, hosts, context, events, work)
    }
}

async fn run_recorded(
    id: JobId,
    context: Arc<JobContext>,
    work: impl Future<Output = Summary>,
    hosts: Vec<Arc<str>>,
    mut recorder: Recorder,
    publisher: Publisher,
    mut claim: Option<Claim>,
) -> Summary {
    let warn = |warning| context.sink.warn(warning);
    let is_resumed = context.sink.recording.is_resumed();
    // The store's futures are large, and an unoptimised build copies them on the stack.
    let begin =
        |durability| warn_if_slow(&warn, Box::pin(begin(&context, &id, &hosts, durability)));
    if recorder.is_required && claim.is_none() {
        match begin(Durability::PowerCut).await {
            Ok(begun) => claim = Some(begun),
            Err(error) => {
                return give_up(&context, recorder, Status::NotStarted, &error.to_string());
            }
        }
    }
    let record = async {
        let claim = match claim {
            Some(claim) => Ok(claim),
            None => begin(Durability::Kill).await,
        };
        if claim.is_ok() {
            context.sink.emit(Event::Recorded(id.clone()));
        }
        let store = claim.as_ref().map(|it| it.jobs.store().clone()).map_err(Error::to_string);
        let events =
            publisher.run(&context.job, &context.fleet.layout, &warn, &hosts, store).map(Ok);
        tokio::try_join!(recorder.run(&warn, claim), events).map(|(is_recorded, _)| is_recorded)
    };
    let work = async {
        // A resumed job keeps the description that its first controller gave.
        let summary = match is_resumed {
            true => work.await,
            false => description::completed_during(&context, &id, &hosts, work).await,
        };
        if summary.exit() == Exit::Success {
            resolve_reaction(&context, &id).await;
        }
        let delivered = context.sink.outbox.close(summary.exit());
        if context.job.resumable {
            // Once the end is recorded, no successor would send them.
            let _ = delivered.await;
        }
        context.sink.recording.send(Message::End(summary.clone()));
        Ok(summary)
    };
    // A flood of notes would otherwise use up each of this task's turns, and no host be collected.
    let record = unconstrained(record);
    // Dropping the work leaves its commands running, for the new controller to collect.
    match tokio::try_join!(biased; record, work) {
        Ok((is_recorded, summary)) => Summary {
            is_recorded,
            is_final: context.job.is_invalid_call(&context.registry),
            ..summary
        },
        Err(TakenOver) => {
            let reason = "another controller took the job over";
            context.sink.warn(reason);
            give_up(&context, recorder, Status::Unknown, reason)
        }
    }
}

async fn perform(
    context: Arc<JobContext>,
    controller: Arc<dyn Controller>,
    candidates: Vec<Candidate>,
    hosts: Vec<Arc<str>>,
) -> Summary {
    let missing = &hosts[candidates.len()..];
    let mut summary = dispatch(&context, &controller, candidates).await;
    for host in missing {
        let report = context.sink.recording.earlier_report(host).cloned().unwrap_or_else(|| {
            let reason = "the target does not mean it, or the roster does not have it";
            HostReport::without_run(host.clone(), Outcome::unfinished(Status::NotStarted, reason))
        });
        summary.hosts.entry(report.outcome.verdict()).or_default().push(host.clone());
        context.sink.emit(Event::Finished(report));
    }
    summary
}

fn give_up(context: &JobContext, mut recorder: Recorder, status: Status, reason: &str) -> Summary {
    recorder.catch_up();
    let reports = recorder.tally.give_up(status, reason);
    reports.into_iter().for_each(|report| context.sink.emit(Event::Finished(report)));
    Summary { is_partial: true, ..recorder.tally.summary(&context.job) }
}

/// Puts a new job in the store.
async fn begin(
    context: &JobContext,
    id: &JobId,
    hosts: &[Arc<str>],
    durability: Durability,
) -> Result<Claim, Error> {
    let (fleet, started) = (&context.fleet, push_store::now());
    let jobs = fleet.store.jobs().await?;
    let mut claim = Claim::new(jobs, id, &context.brake).await?;
    let JobDescription { header, request } =
        description::at_start(context, id, hosts.len()).await?;
    let hosts = LogRecord::Hosts(hosts.to_vec());
    let new = NewJob {
        id: id.to_string(),
        header,
        request,
        controller: claim.controller.clone(),
        started,
        keep: fleet.store.keep,
        log: vec![LogEntry {
            position: FIRST_POSITION,
            kind: hosts.kind(),
            body: encode(id, &hosts)?,
        }],
    };
    let begun = jobs.store().begin_job(new, durability);
    jobs.prune();
    claim.is_open = jobs.ask(begun).await?;
    match claim.is_open {
        true => Ok(claim),
        false => Err(Error::JobRunning(id.clone())),
    }
}

/// A failed reaction is done once a retry of its job has succeeded.
async fn resolve_reaction(context: &JobContext, job: &JobId) {
    let labels = &context.job.labels;
    let reaction = labels.get(REACTION_LABEL).and_then(|id| id.parse().ok());
    let Some(reaction) = reaction.filter(|_| labels.contains_key(RETRY_OF)) else { return };
    if let Ok(jobs) = context.fleet.store.jobs().await
        && let Err(error) = jobs.store().resolve_reaction(reaction, job.to_string()).await
    {
        context.sink.warn(format!("reaction {reaction} still shows as failed: {error}"));
    }
}

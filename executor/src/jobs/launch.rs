//! Starting and resuming jobs, each with its recorder beside it.

use std::collections::HashSet;
use std::sync::Arc;

use futures::FutureExt;
use push_store::{Durability, LogEntry, NewJob};
use push_value::Map;
use tokio::task::coop::unconstrained;

use super::claim::Claim;
use super::recorder::{Recorder, TakenOver, patiently};
use super::recording::{Earlier, Note, Recording};
use super::stored::{Entry, Header, Request, encode, outline};
use super::tally::Tally;
use super::{JobInfo, Jobs};
use crate::context::Context;
use crate::dispatch::dispatch;
use crate::event_queue::EventReceiver;
use crate::events::Courier;
use crate::offline::StandIn;
use crate::visit::Candidate;
use crate::{Error, Event, Fleet, HostReport, Job, JobId, Outcome, Run, Status, Summary, Task};

impl Fleet {
    /// Starts a job on the current tokio runtime, at once.
    ///
    /// The job is recorded as it goes, and [`Event::Recorded`] tells when the store has it. A store
    /// that fails is only a warning, unless the job is [resumable](Job::resumable) or has an
    /// [id](Job::id) of the caller's: then no host starts. [`Task::List`] and [`Task::Show`] are
    /// not recorded.
    pub fn start(&self, job: Job) -> Result<Run, Error> {
        let is_required = job.resumable || job.id.is_some();
        let launch = Launch::new(self, job)?;
        Ok(match launch.context.job.task {
            Task::List | Task::Show(_) if !is_required => launch.unrecorded(),
            _ => launch.recorded(None, is_required),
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
        let launch = Launch::new(self, job)?;
        let claim = begin(&launch.context, &launch.id, &launch.hosts, Durability::PowerCut).await?;
        Ok(launch.recorded(Some(claim), true))
    }

    async fn resume(&self, jobs: &Jobs, info: JobInfo) -> Result<Run, Error> {
        let mut launch = Launch::new(self, jobs.to_resume_as(&info).await?.job)?;
        let claim = jobs.take_over(&info, &launch.context.brake).await?;
        let (tally, earlier) = (&mut launch.tally, &mut launch.earlier);
        let read = jobs.read_log(&info.id, |entry| {
            tally.note(&entry);
            match entry {
                Entry::Checkpoint { key, json } => drop(earlier.checkpoints.insert(key, json)),
                Entry::Finished(report) => {
                    drop(earlier.reports.insert(report.host.clone(), report))
                }
                _ => {}
            }
        });
        launch.position = read.await?;
        Ok(launch.recorded(Some(claim), true))
    }
}

struct Launch {
    id: JobId,
    context: Context,
    events: EventReceiver,
    candidates: Vec<Candidate>,
    /// The candidates, and then those of [`Job::only`] that are not among them.
    hosts: Vec<Arc<str>>,
    tally: Tally,
    earlier: Earlier,
    position: i64,
}

impl Launch {
    fn new(fleet: &Fleet, mut job: Job) -> Result<Self, Error> {
        let id = job.id.get_or_insert_with(JobId::generate).clone();
        let (context, events, candidates) = fleet.prepare(job)?;
        let mut hosts: Vec<_> = candidates.iter().map(|candidate| candidate.id.clone()).collect();
        if let Some(only) = &context.job.only {
            let mut seen: HashSet<_> = hosts.iter().cloned().collect();
            let named = only.iter().map(|host| Arc::<str>::from(host.as_str()));
            hosts.extend(named.filter(|host| seen.insert(host.clone())));
        }
        let mut tally = Tally::default();
        tally.note(&Entry::Hosts(hosts.clone()));
        Ok(Self {
            id,
            context,
            events,
            candidates,
            hosts,
            tally,
            earlier: Earlier::default(),
            position: 1,
        })
    }

    fn unrecorded(self) -> Run {
        let Self { id, context, events, candidates, hosts, .. } = self;
        let context = context.launch();
        let brake = context.brake.clone();
        let work = perform(context, candidates, hosts.clone());
        Run { id, hosts, events, brake, dispatcher: tokio::spawn(work) }
    }

    /// Without a claim, the store has yet to hear of the job.
    fn recorded(self, claim: Option<Claim>, is_required: bool) -> Run {
        let Self { id, mut context, events, candidates, hosts, tally, earlier, position } = self;
        let notes;
        (context.recording, notes) = Recording::new(earlier);
        let courier;
        (context.outbox, courier) = Courier::new(&context.job);
        let recorder = Recorder { notes, tally, position, is_required };
        let context = context.launch();
        let brake = context.brake.clone();
        let work =
            conduct(id.clone(), context, candidates, hosts.clone(), recorder, courier, claim);
        Run { id, hosts, events, brake, dispatcher: tokio::spawn(work) }
    }
}

async fn conduct(
    id: JobId,
    context: Arc<Context>,
    candidates: Vec<Candidate>,
    hosts: Vec<Arc<str>>,
    mut recorder: Recorder,
    courier: Courier,
    mut claim: Option<Claim>,
) -> Summary {
    let begin = |durability| patiently(&context, begin(&context, &id, &hosts, durability));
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
            context.emit(Event::Recorded(id.clone()));
        }
        let store = claim.as_ref().map(|it| it.jobs.store().clone()).map_err(Error::to_string);
        let events = courier.run(&context, &hosts, store).map(Ok);
        tokio::try_join!(recorder.run(&context, claim), events).map(|(is_recorded, _)| is_recorded)
    };
    let work = async {
        let summary = perform(context.clone(), candidates, hosts.clone()).await;
        if summary.exit() == crate::Exit::Success {
            crate::reaction::note_success(&context, &id).await;
        }
        let delivered = context.outbox.close(summary.exit());
        if context.job.resumable {
            // Once the end is recorded, no successor would send them.
            let _ = delivered.await;
        }
        context.recording.send(Note::End(summary.clone()));
        Ok(summary)
    };
    // A flood of notes would otherwise use up each of this task's turns, and no host be collected.
    let record = unconstrained(record);
    // Dropping the work leaves its commands running, for the new controller to collect.
    match tokio::try_join!(biased; record, work) {
        Ok((is_recorded, summary)) => {
            Summary { is_recorded, is_final: context.job.is_invalid_call(), ..summary }
        }
        Err(TakenOver) => {
            let reason = "another controller took the job over";
            context.warn(reason);
            give_up(&context, recorder, Status::Unknown, reason)
        }
    }
}

async fn perform(
    context: Arc<Context>,
    candidates: Vec<Candidate>,
    hosts: Vec<Arc<str>>,
) -> Summary {
    let missing = &hosts[candidates.len()..];
    let mut summary = dispatch(context.clone(), candidates).await;
    for host in missing {
        let report = context.recording.earlier_report(host).cloned().unwrap_or_else(|| {
            let reason = "the target does not mean it, or the roster does not have it";
            HostReport::unvisited(host.clone(), Outcome::unfinished(Status::NotStarted, reason))
        });
        summary.hosts.entry(report.outcome.verdict()).or_default().push(host.clone());
        context.emit(Event::Finished(report));
    }
    summary
}

fn give_up(context: &Context, mut recorder: Recorder, status: Status, reason: &str) -> Summary {
    recorder.catch_up();
    let reports = recorder.tally.give_up(status, reason);
    reports.into_iter().for_each(|report| context.emit(Event::Finished(report)));
    Summary { is_partial: true, ..recorder.tally.summary(&context.job) }
}

/// Puts a new job in the store.
async fn begin(
    context: &Context,
    id: &JobId,
    hosts: &[Arc<str>],
    durability: Durability,
) -> Result<Claim, Error> {
    let (job, fleet, started) = (&context.job, &context.fleet, push_store::now());
    let jobs = fleet.store.jobs().await?;
    let mut claim = Claim::new(jobs, id, &context.brake).await?;
    // The command or the arguments may spell out a secret that the pillar computes.
    if let (Task::Run(_) | Task::Call { .. }, Some(entry)) =
        (&job.task, hosts.first().and_then(|host| fleet.inventory.get(host)))
    {
        crate::secrets::pillar::learn_offline(
            context,
            entry,
            StandIn::of(fleet, entry, &Map::new()),
        )
        .await;
    }
    let header = Header {
        job: outline(job, &context.secrets),
        hosts: hosts.len(),
        started_by: context.holder.clone(),
    };
    let folder = std::env::current_dir().unwrap_or_default();
    let request = Request { job: job.clone(), folder, settings: fleet.origin.clone() };
    let mut request = encode(id, &request)?;
    if !context.secrets.list_in_job(job).is_empty() {
        request = jobs.cipher().encrypt(id.as_str(), request)?;
    }
    let hosts = Entry::Hosts(hosts.to_vec());
    let new = NewJob {
        id: id.to_string(),
        header: encode(id, &header)?,
        request,
        controller: claim.controller.clone(),
        started,
        keep: fleet.store.keep,
        log: vec![LogEntry { position: 1, kind: hosts.kind(), body: encode(id, &hosts)? }],
    };
    let begun = jobs.store().begin_job(new, durability);
    jobs.prune();
    claim.is_open = jobs.ask(begun).await?;
    match claim.is_open {
        true => Ok(claim),
        false => Err(Error::JobRunning(id.clone())),
    }
}

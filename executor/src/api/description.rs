//! What the store keeps of a job's own arguments.
//!
//! They may spell out a secret that a pillar computes, and that is known only once the pillar is
//! compiled. Until then, all of them count as secret.

use std::sync::Arc;
use std::time::Duration;

use push_compiler::Selection;
use push_store::JobDescription;
use push_value::Value;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::history::{Header, Message, Request, encode, outline};
use crate::model::{Error, Job, JobId, Task};
use crate::run::{JobContext, learn_remaining};
use crate::secrets::REDACTED;

/// How long the pillars of hosts that were not reached may hold up a job's end.
const LONGEST_DELAY: Duration = Duration::from_secs(2);

/// For a job that has yet to compile any pillar.
pub(super) async fn at_start(
    context: &JobContext,
    id: &JobId,
    hosts: usize,
) -> Result<JobDescription, Error> {
    describe(context, id, hosts, must_withhold(context)).await
}

/// Does `work`, and stores the arguments that were withheld once their secrets are known.
pub(super) async fn completed_during<T>(
    context: &JobContext,
    id: &JobId,
    hosts: &[Arc<str>],
    work: impl Future<Output = T>,
) -> T {
    let ended = CancellationToken::new();
    let work = async {
        let _ended = ended.drop_guard_ref();
        work.await
    };
    let complete = async {
        ended.run_until_cancelled(context.pillars.all_of(hosts)).await;
        if !must_withhold(context)
            || timeout(LONGEST_DELAY, learn_remaining(context, hosts)).await.is_err()
        {
            return;
        }
        match describe(context, id, hosts.len(), false).await {
            Ok(whole) => context.sink.recording.send(Message::Description(whole)),
            Err(error) => context.sink.warn(format!("this job is not fully recorded: {error}")),
        }
    };
    tokio::join!(biased; work, complete).0
}

fn must_withhold(context: &JobContext) -> bool {
    has_arguments(&context.job) && context.has_computed_pillar()
}

fn has_arguments(job: &Job) -> bool {
    fn is_given_whole(selection: &Selection) -> bool {
        match selection {
            Selection::Excluding { selection, .. } => is_given_whole(selection),
            _ => matches!(selection, Selection::Single { .. } | Selection::High(_)),
        }
    }
    match &job.task {
        Task::Run(_) | Task::Call { .. } => true,
        Task::Apply(selection) | Task::Orchestrate(selection) if is_given_whole(selection) => true,
        _ => !job.pillar.is_empty(),
    }
}

async fn describe(
    context: &JobContext,
    id: &JobId,
    hosts: usize,
    withholds: bool,
) -> Result<JobDescription, Error> {
    let JobContext { job, fleet, secrets, .. } = context;
    let (folder, settings) = (std::env::current_dir().unwrap_or_default(), &fleet.stored_settings);
    let mut pillar = Value::from(job.pillar.clone());
    secrets.value(&mut pillar);
    let header = Header {
        job: outline(job, &|text| if withholds { REDACTED.into() } else { secrets.text(text) }),
        hosts,
        started_by: context.holder.clone(),
        provenance: context.checkout().await.provenance.clone(),
        pillar: pillar.as_map().filter(|_| !withholds).cloned().unwrap_or_default(),
        folder: folder.clone(),
        settings: settings.clone(),
    };
    let request = Request { job: job.clone(), folder, settings: settings.clone() };
    let mut request = encode(id, &request)?;
    if withholds || !secrets.list_in_job(job).is_empty() {
        request = fleet.store.cipher.encrypt(id.as_str(), request)?;
    }
    Ok(JobDescription { header: encode(id, &header)?, request })
}

//! Saving a dry run as a plan, and applying one.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use itertools::Itertools;
use parking_lot::Mutex;
use push_compiler::{Diagnostic, Graph, Place, SecretObserver};
use push_modules::{Host, OwnerScope, PlanStatus, Program};
use push_transport::Session;
use push_value::Value;

use super::JobContext;
use super::host_run::{EarlyExit, HostRun};
use super::states::Pass;
use crate::history::{HostPlan, Payload, SavedPlan, TreeSnapshot, checksum, outline};
use crate::model::{
    DECIDED_AT_APPLY, Error, HostReport, Job, JobId, Outcome, Stage, StateResult, Status, Summary,
    Verdict,
};
use crate::scheduler::{Ending, Options, ParsedGraph, Progress};

/// Modules whose states change only what they name, as a dry run foresees.
const FORESEEABLE: [&str; 9] =
    ["alias", "cron", "file", "group", "host", "ini", "ssh_auth", "ssh_known_hosts", "test"];

/// What the hosts have added to the plan so far.
#[derive(Default)]
pub(crate) struct PlanDraft {
    /// By their place in the roster.
    pub(super) reports: BTreeMap<usize, HostReport>,
    hosts: BTreeMap<String, HostPlan>,
}

/// Marks the states of a plan that come behind a command, or a package.
pub(super) struct Marker {
    is_on: bool,
    first_command: Mutex<Option<String>>,
}

impl Marker {
    pub(super) fn new(job: &Job) -> Self {
        Self { is_on: job.plan_file.is_some(), first_command: Mutex::default() }
    }

    pub(super) fn mark<'p>(&self, mut progress: Progress<'p>) -> Progress<'p> {
        if let (Progress::Finished(state), true) = (&mut progress, self.is_on) {
            let mut first = self.first_command.lock();
            state.warnings.extend(
                first.iter().map(|it| format!("{DECIDED_AT_APPLY}, as {it} runs before it")),
            );
            let module = state.function.split('.').next().unwrap_or_default();
            if state.verdict() == Verdict::Changed && !FORESEEABLE.contains(&module) {
                first.get_or_insert_with(|| format!("{} '{}'", state.function, state.id));
            }
        }
        progress
    }
}

/// A plan has every host that the target means, apart from those that may be skipped.
pub(super) async fn save_plan(
    context: &JobContext,
    path: &Path,
    summary: &Summary,
) -> Result<(), Error> {
    let PlanDraft { reports, hosts } = std::mem::take(&mut *context.draft.lock());
    let is_skipped = |it: &HostReport| {
        summary.skip_unreachable && it.outcome.verdict() == Verdict::Unfinished(Status::Unreachable)
    };
    let mut reports = reports.into_values().filter(|report| !is_skipped(report)).collect_vec();
    if let Some(HostReport { host, .. }) =
        reports.iter().find(|it| !matches!(it.outcome, Outcome::Applied(_)))
    {
        return Err(Error::argument(format!("{host} has had no whole dry run")));
    } else if reports.is_empty() {
        return Err(Error::argument("no host has had a dry run"));
    }
    let JobContext { secrets, job, fleet, .. } = context;
    reports.iter_mut().for_each(|report| report.outcome = secrets.outcome(report.outcome.clone()));
    let chunks = || hosts.values().flat_map(|host| host.graph.chunks());
    let data = chunks().flat_map(|it| [it.name.clone(), it.arguments.clone().into()]);
    let data: Value = data.chain(hosts.values().map(|host| host.pillar.clone().into())).collect();
    let tree = TreeSnapshot::of(context.tree(), chunks())?;
    let payload = Payload {
        opts: fleet.layout.master.opts.clone(),
        secrets: secrets.list_in(&data),
        tree,
        hosts,
    };
    let review = SavedPlan {
        id: job.id.clone().unwrap_or_else(JobId::generate),
        job: outline(job, &|text| secrets.text(text)),
        saved: SystemTime::now(),
        provenance: context.checkout().await.provenance.clone(),
        reports,
    };
    review.write(path, &payload, &fleet.store.cipher)
}

fn outcome_of(state: &StateResult) -> (String, (String, String)) {
    let verdict = match state.verdict() {
        Verdict::Succeeded => "change nothing",
        Verdict::Changed => "change something",
        _ => "fail",
    };
    (
        state.tag.clone(),
        (verdict.to_owned(), checksum(&[&Value::from(state.changes.clone()).to_string()])),
    )
}

impl HostRun<'_> {
    pub(super) fn add_to_plan(
        &self,
        host: &Host,
        parsed: &ParsedGraph,
        scope: OwnerScope,
        mut pruned: Vec<String>,
    ) {
        let states = self.states();
        // Without `prune`, orphans may have been counted as drift.
        let is_planned = |state: &StateResult| {
            self.context.job.prune || !state.sls.is_empty() || pruned.is_empty()
        };
        let outcomes = states.iter().filter(|it| is_planned(it)).map(|it| outcome_of(it)).collect();
        pruned.retain(|_| self.context.job.prune);
        let (graph, pillar) = (parsed.graph.clone(), host.renderer().pillar().clone());
        let plan =
            HostPlan { graph, pillar, scope, capture: host.take_capture(), outcomes, pruned };
        self.context.draft.lock().hosts.insert(self.host.id.to_string(), plan);
    }

    pub(super) async fn apply_plan(&self, session: &Session) -> Result<Outcome, EarlyExit> {
        let found =
            self.context.plan.as_ref().and_then(|it| {
                Some((it.review.id.as_str(), it.payload.hosts.get(&*self.host.id)?))
            });
        let (id, plan) = found.ok_or_else(|| refusal(["it does not have this host".into()]))?;
        let host =
            self.unless_stopped(self.open_locked(session)).await?.with_pillar(plan.pillar.clone());
        match PlanStatus::read(&host, id).await? {
            Some(PlanStatus::Applied(job)) => {
                return self.run_program(&host, Program::applied_already(&job)).await;
            }
            Some(PlanStatus::Begun(job)) => {
                return Err(refusal([format!("job {job} has applied a part of it")]));
            }
            None => {}
        }
        self.enter(Stage::Working("the check of the plan".into()));
        self.unless_stopped(self.verify(host.for_dry_run(), plan)).await?;

        let host = self
            .recording(host.capturing(plan.capture.for_replay()), &format!("apply plan {id}"))
            .await;
        let (parsed, options) = (self.parse(&host, &plan.graph).await?, self.options(&host));
        let (is_real, job) = (!options.test, self.context.job.jid());
        if is_real {
            let noted = PlanStatus::Begun(job.clone()).write(&host, id).await;
            if let Err(push_modules::Error::Failed(cause)) = noted {
                return Err(refusal([format!("the host cannot note that it is applied: {cause}")]));
            }
            noted?;
        }
        self.enter(Stage::Working("the states".into()));
        let report = |progress: Progress| self.report(&host, progress);
        let pass = Pass {
            host: &host,
            parsed: &parsed,
            scope: &plan.scope,
            only: Some(&plan.pruned),
            options,
            report: &report,
        };
        let (ending, _) = self.converge(pass).await?;
        let has_failed = self.states().iter().any(|state| state.verdict() == Verdict::Failed);
        if is_real && ending == Ending::Complete && !has_failed {
            // If this is lost, the plan counts as begun, and so is not applied again either.
            drop(PlanStatus::Applied(job).write(&host, id).await);
        }
        self.outcome(ending)
    }

    async fn parse(&self, host: &Host, graph: &Graph) -> Result<ParsedGraph, EarlyExit> {
        host.load_tree_grains().await?;
        self.context.secrets.pillar(host.renderer().pillar());
        let parsed =
            ParsedGraph::new(graph.clone(), &self.context.registry).map_err(EarlyExit::Refused)?;
        if parsed.uses_salt_call {
            host.offer_salt_call();
        }
        Ok(parsed)
    }

    /// Repeats the plan's dry run, and refuses the host unless all is as it was then.
    async fn verify(&self, host: Host, plan: &HostPlan) -> Result<(), EarlyExit> {
        let host = host.capturing(plan.capture.for_replay());
        let (parsed, states) = (self.parse(&host, &plan.graph).await?, Mutex::new(Vec::new()));
        let report = |progress: Progress| {
            if let Progress::Finished(state) = progress {
                states.lock().push(state);
            }
        };
        host.observe_again(&plan.capture).await?;
        let options = Options { test: true, journal: None, ..self.options(&host) };
        let pass = Pass {
            host: &host,
            parsed: &parsed,
            scope: &plan.scope,
            only: Some(&plan.pruned),
            options,
            report: &report,
        };
        self.converge(pass).await?;

        let mut differences = plan.capture.differences(&host.take_capture());
        for state in states.into_inner() {
            let ((tag, (verdict, changes)), name) =
                (outcome_of(&state), format!("{} '{}'", state.function, state.id));
            differences.extend(match plan.outcomes.get(&tag) {
                None => Some(format!("{name} would now run")),
                Some((was, _)) if *was != verdict => {
                    Some(format!("{name} was to {was}, and would now {verdict}"))
                }
                Some((_, were)) => {
                    (*were != changes).then(|| format!("{name} would now make other changes"))
                }
            });
        }
        if differences.is_empty() { Ok(()) } else { Err(refusal(differences)) }
    }
}

fn refusal(reasons: impl IntoIterator<Item = String>) -> EarlyExit {
    let mut problems =
        reasons.into_iter().map(|it| Diagnostic::new(Place::new("the plan", 0), it)).collect_vec();
    let last = problems.pop().map(|it| it.with_help("save a new plan"));
    EarlyExit::Refused(problems.into_iter().chain(last).collect())
}

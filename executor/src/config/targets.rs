//! Which hosts a job means.

use std::collections::HashSet;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use push_compiler::{GitRoots, Tree};
use push_inventory::{RosterEntry, Target};
use push_modules::uses_salt_call;
use push_transport::Endpoint;
use tempfile::TempDir;

use super::FleetConfig;
use crate::history::{Payload, SavedPlan};
use crate::model::{Error, Job, Task};

/// A host that the target may mean.
#[derive(Clone)]
pub(crate) struct Candidate {
    pub(crate) id: Arc<str>,
    pub(crate) entry: Arc<RosterEntry>,
    pub(crate) endpoint: Arc<Endpoint>,
    /// False until its grains or pillar have settled the matter.
    pub(crate) is_targeted: bool,
}

/// A job whose options, target and SLS files have been checked against the fleet.
pub(crate) struct PreparedJob {
    pub(crate) fleet: Arc<FleetConfig>,
    pub(crate) job: Job,
    pub(crate) target: Target,
    pub(crate) tree: Arc<Tree>,
    pub(crate) plan: Option<OpenPlan>,
}

/// A saved plan that is to be applied.
pub(crate) struct OpenPlan {
    pub(crate) review: SavedPlan,
    pub(crate) payload: Payload,
    /// It has the plan's files, and goes with it.
    folder: TempDir,
}

impl FleetConfig {
    pub(crate) fn prepare(
        self: &Arc<Self>,
        mut job: Job,
    ) -> Result<(PreparedJob, Vec<Candidate>), Error> {
        let Self { layout, inventory, .. } = &**self;
        refuse_idle_options(&job)?;
        let target = match &job.target_type {
            Some(matcher) => Target::new(matcher, &job.target, inventory.nodegroups()),
            None => inventory.target(&job.target),
        };
        let target = target
            .map_err(|error| Error::Hosts(format!("the target '{}': {error}", job.target)))?;
        let mut plan = match &job.task {
            Task::ApplyPlan(path) => Some(self.open_plan(path)?),
            _ => None,
        };
        let own_hosts = match (&job.task, &plan) {
            (Task::Undo { hosts: Some(hosts), .. }, _) => Some(hosts.keys().cloned().collect()),
            (_, plan) => plan
                .as_ref()
                .map(|it| it.review.reports.iter().map(|it| it.host.to_string()).collect()),
        };
        let candidates = self.candidates_among(own_hosts, &mut job, &target)?;
        if let Some(OpenPlan { review, payload, folder }) = &mut plan {
            let roots = std::mem::take(&mut payload.tree).unpack(folder.path());
            let tree =
                layout.tree_of_plan(roots.map_err(|error| Error::file(folder.path(), error))?);
            let Job { parallel, prune, saltenv, .. } = &review.job;
            (job.parallel, job.prune, job.saltenv) = (*parallel, *prune, saltenv.clone());
            job.labels.insert("plan".into(), review.id.to_string());
            return Ok((PreparedJob { fleet: self.clone(), job, target, tree, plan }, candidates));
        }
        let is_settled = candidates.iter().all(|candidate| candidate.is_targeted);
        let git = match &job.task {
            Task::List | Task::History { .. } | Task::Undo { .. } if is_settled => {
                GitRoots::default()
            }
            Task::Run(command) if is_settled && !uses_salt_call(command) => {
                layout.git_for_secrets(job.pillarenv.as_deref())
            }
            _ => {
                let git = layout.fetch_git(job.pillarenv.as_deref())?;
                job.labels.extend(git.commits.clone());
                git
            }
        };
        let tree = layout.tree(git);
        if let Task::Apply(selection) | Task::Show(selection) | Task::Orchestrate(selection) =
            &mut job.task
        {
            layout.resolve(&tree, job.saltenv.as_deref().unwrap_or("base"), selection)?;
        }
        job.plan_file.as_deref().map(SavedPlan::clear).transpose()?;
        Ok((PreparedJob { fleet: self.clone(), job, target, tree, plan }, candidates))
    }

    fn open_plan(&self, path: &Path) -> Result<OpenPlan, Error> {
        let (review, payload) = SavedPlan::open(path, &self.store.cipher)?;
        let folder = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir();
        Ok(OpenPlan {
            review,
            payload,
            folder: folder.map_err(|error| Error::file(&std::env::temp_dir(), error))?,
        })
    }

    /// For a job that has hosts of its `own`. Unless it is narrowed, those that the roster lacks are reported.
    fn candidates_among(
        &self,
        own: Option<Vec<String>>,
        job: &mut Job,
        target: &Target,
    ) -> Result<Vec<Candidate>, Error> {
        let Some(own) = own else { return self.candidates(job, target) };
        if job.target == "*" && job.shard.is_none() {
            job.only.get_or_insert_with(|| own.clone());
        }
        let (mut candidates, own) =
            (self.candidates(job, target)?, HashSet::<String>::from_iter(own));
        candidates.retain(|candidate| own.contains(&*candidate.id));
        if candidates.is_empty() { Err(Error::NoMatch(job.target.clone())) } else { Ok(candidates) }
    }

    fn candidates(&self, job: &Job, target: &Target) -> Result<Vec<Candidate>, Error> {
        if matches!(job.task, Task::Orchestrate(_)) {
            let controller = controller_entry(job, self.settings.state_dir())?;
            return Ok(vec![self.candidate(&controller, true)]);
        } else if !self.has_roster() {
            return Err(Error::NoRoster);
        }
        let only = job.only.as_ref().map(HashSet::<_>::from_iter);
        let selected = self.inventory.select(target).enumerate();
        let candidates: Vec<_> = selected
            .filter(|(position, _)| job.shard.is_none_or(|shard| shard.holds(*position)))
            .filter(|(_, (entry, _))| only.as_ref().is_none_or(|only| only.contains(&entry.id)))
            .map(|(_, (entry, is_sure))| self.candidate(entry, is_sure))
            .collect();
        // A retry names its own hosts, and reports each one that has left the roster since.
        match self.inventory.check_names(target).err().filter(|_| only.is_none()) {
            Some(unknown) if unknown.has_suggestion() || !candidates.is_empty() => {
                Err(Error::Hosts(unknown.to_string()))
            }
            _ if candidates.is_empty() => Err(Error::NoMatch(job.target.clone())),
            _ => Ok(candidates),
        }
    }

    /// Or hosts named in its place.
    pub(super) fn has_roster(&self) -> bool {
        self.layout.roster.is_some() || self.settings.names_hosts()
    }

    pub(crate) fn candidate(&self, entry: &RosterEntry, is_targeted: bool) -> Candidate {
        // A Salt roster means root where it names no user. Other lists of hosts mean what `ssh` would.
        let default_user = self.in_salt_roster.contains(&entry.id).then_some("root");
        Candidate {
            id: entry.id.as_str().into(),
            entry: Arc::new(entry.clone()),
            endpoint: Arc::new(self.connections.endpoint(entry, default_user)),
            is_targeted,
        }
    }
}

/// An orchestration's only host. The records of its commands go with the controller's own data.
fn controller_entry(job: &Job, state_dir: Option<PathBuf>) -> Result<RosterEntry, Error> {
    if job.target != "*" || job.shard.is_some() || !job.rollout.waves.is_empty() {
        let problem =
            "an orchestration takes no --target, --shard or --batch: its steps name their hosts";
        return Err(Error::Argument(problem.into()));
    }
    let folder = state_dir.and_then(|dir| std::path::absolute(dir.join("commands")).ok());
    let mut entry = RosterEntry::local("controller");
    entry.state_dir = folder.map(|folder| folder.display().to_string());
    Ok(entry)
}

/// Above all, a command must not run for real when a dry run was asked for.
fn refuse_idle_options(job: &Job) -> Result<(), Error> {
    if job.output_dir.is_some() && !matches!(job.task, Task::Run(_)) {
        return Err(Error::argument("--out-dir is only for shell commands"));
    }
    if !matches!(job.task, Task::Apply(_) | Task::ApplyPlan(_)) && job.prune {
        return Err(Error::argument("--prune is only for applying states to hosts"));
    } else if job.plan_file.is_some() && !(job.test && matches!(job.task, Task::Apply(_))) {
        return Err(Error::argument("only a dry run of states can be saved as a plan"));
    } else if matches!(job.task, Task::ApplyPlan(_) | Task::Undo { .. } | Task::History { .. })
        && !job.pillar.is_empty()
    {
        return Err(Error::argument("--pillar has no effect here, as nothing is rendered"));
    } else if matches!(job.task, Task::Undo { .. }) && job.parallel {
        return Err(Error::argument("an undo keeps its order, so it takes no --parallel"));
    }
    let only_compiles =
        matches!(&job.task, Task::Call { function, .. } if function.starts_with("state."));
    let options = [
        (job.test && !only_compiles, "--test"),
        (job.parallel, "--parallel"),
        (job.fail_on_change, "--fail-on-change"),
    ];
    match (&job.task, options.iter().find(|(is_set, _)| *is_set)) {
        (
            Task::Run(_)
            | Task::Call { .. }
            | Task::Copy { .. }
            | Task::Fetch { .. }
            | Task::History { .. },
            Some((_, name)),
        ) => Err(Error::Argument(format!("{name} is only for applying states"))),
        _ => Ok(()),
    }
}

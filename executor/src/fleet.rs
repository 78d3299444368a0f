use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use push_compiler::load_inventory;
use push_inventory::{Entry, Inventory, Target};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::connections::{Connections, endpoint};
use crate::context::Context;
use crate::jobs::{Access, Origin};
use crate::last_seen::LastSeen;
use crate::layout::Layout;
use crate::orchestration;
use crate::secrets::SecretKeys;
use crate::visit::Candidate;
use crate::{Error, Event, Job, Jobs, Settings, Task};

const TIDY_PATIENCE: Duration = Duration::from_secs(2);

/// Hosts, the trees for them, and a pool of logins that all jobs share. Cheap to clone.
#[derive(Clone)]
pub struct Fleet(pub(crate) Arc<Parts>);

pub(crate) struct Parts {
    pub(crate) layout: Layout,
    pub(crate) inventory: Inventory,
    pub(crate) connections: Arc<Connections>,
    settings: Settings,
    pub(crate) last_seen: Option<LastSeen>,
    pub(crate) store: Arc<Access>,
    /// The settings, as jobs store them for a retry.
    pub(crate) origin: Origin,
    pub(crate) secret_keys: SecretKeys,
    pub(crate) show_secrets: bool,
    in_salt_roster: HashSet<String>,
    pub(crate) warnings: Vec<String>,
}

impl Fleet {
    /// Reads the roster and the `master` file. It connects to nothing.
    pub fn open(settings: &Settings) -> Result<Self, Error> {
        Self::read(settings, None)
    }

    /// The same fleet with its roster and `master` file read again. The two share logins and store.
    pub fn reload(&self) -> Result<Self, Error> {
        Self::read(&self.0.settings, Some(&self.0))
    }

    fn read(settings: &Settings, earlier: Option<&Parts>) -> Result<Self, Error> {
        let mut layout = Layout::find(settings)?;
        let store = Access::new(settings, &mut layout.master.opts)?;
        let store = earlier.map_or_else(|| Arc::new(store), |it| it.store.clone());
        let origin = Origin::of(settings);
        let (roster, warnings) = match &layout.roster {
            Some(path) => load_inventory(path, &layout.master)?,
            None => Default::default(),
        };
        let mut settings = settings.clone();
        settings.ssh_config = settings.ssh_config.or(roster.ssh_config().map(Into::into));
        let salt_entries = roster.entries().filter(|_| roster.is_salt_roster());
        Ok(Self(Arc::new(Parts {
            inventory: with_named_hosts(&roster, &settings)?
                .with_nodegroups(layout.master.nodegroups.clone()),
            secret_keys: SecretKeys::new(&layout.master.opts, &settings.secret_keys)?,
            show_secrets: settings.show_secrets,
            store,
            origin,
            layout,
            connections: earlier
                .map_or_else(|| Arc::new(Connections::new(&settings)), |it| it.connections.clone()),
            last_seen: settings.state_dir().as_deref().map(LastSeen::new),
            in_salt_roster: salt_entries.map(|entry| entry.id.clone()).collect(),
            warnings: warnings.iter().map(ToString::to_string).collect(),
            settings,
        })))
    }

    /// The store that this fleet records its jobs in.
    pub async fn jobs(&self) -> Result<Jobs, Error> {
        self.0.store.jobs().await.cloned()
    }

    pub(crate) fn prepare(
        &self,
        mut job: Job,
    ) -> Result<(Context, UnboundedReceiver<Event>, Vec<Candidate>), Error> {
        let Parts { layout, inventory, .. } = &*self.0;
        refuse_idle_options(&job)?;
        let target = match &job.target_type {
            Some(matcher) => Target::new(matcher, &job.target, inventory.nodegroups()),
            None => inventory.target(&job.target),
        };
        let target = target
            .map_err(|error| Error::Hosts(format!("the target '{}': {error}", job.target)))?;
        let candidates = self.0.candidates(&job, &target)?;
        let tree = layout.tree();
        if let Task::Apply(selection) | Task::Show(selection) | Task::Orchestrate(selection) =
            &mut job.task
        {
            layout.resolve(&tree, job.saltenv.as_deref().unwrap_or("base"), selection)?;
        }

        let (context, events) = Context::new(self.0.clone(), job, target, tree);
        Ok((context, events, candidates))
    }

    /// Without a roster, the same fleet with this machine as its one host.
    pub(crate) fn or_local(&self) -> Result<Self, Error> {
        match self.0.has_roster() {
            true => Ok(self.clone()),
            false => Self::open(&Settings { local: true, ..self.0.settings.clone() }),
        }
    }

    /// The file on this machine that a place in a job's results means.
    pub fn locate(
        &self,
        place: &crate::Place,
        saltenv: Option<&str>,
    ) -> Option<std::path::PathBuf> {
        self.0.layout.locate(&place.file, saltenv.unwrap_or("base"))
    }

    /// Logs out of every host. What a silent one fails to tidy up in time, a later run removes.
    pub async fn close(self) {
        let _ = tokio::time::timeout(TIDY_PATIENCE, self.0.connections.pool.close()).await;
    }
}

impl Parts {
    fn candidates(&self, job: &Job, target: &Target) -> Result<Vec<Candidate>, Error> {
        if matches!(job.task, Task::Orchestrate(_)) {
            let controller = orchestration::controller(job, self.settings.state_dir())?;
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
        if candidates.is_empty() { Err(Error::NoMatch(job.target.clone())) } else { Ok(candidates) }
    }

    /// Or hosts named in its place.
    fn has_roster(&self) -> bool {
        self.layout.roster.is_some() || self.settings.local || !self.settings.hosts.is_empty()
    }

    pub(crate) fn candidate(&self, entry: &Entry, is_targeted: bool) -> Candidate {
        // A Salt roster means root where it names no user. Other lists of hosts mean what `ssh` would.
        let default_user = self.in_salt_roster.contains(&entry.id).then_some("root");
        Candidate {
            id: entry.id.as_str().into(),
            entry: Arc::new(entry.clone()),
            endpoint: Arc::new(endpoint(entry, default_user)),
            is_targeted,
        }
    }
}

fn with_named_hosts(roster: &Inventory, settings: &Settings) -> Result<Inventory, Error> {
    let mut entries: Vec<_> = roster.entries().cloned().collect();
    for list in &settings.hosts {
        let named =
            Inventory::from_host_list(list).map_err(|error| Error::Hosts(error.to_string()))?;
        entries.extend(named.entries().cloned());
    }
    entries.extend(settings.local.then(|| Entry::local("local")));
    entries.iter_mut().for_each(|entry| entry.sudo |= settings.sudo);
    Ok(Inventory::from_iter(entries).with_nodegroups(roster.nodegroups().clone()))
}

/// Above all, a command must not run for real when a dry run was asked for.
fn refuse_idle_options(job: &Job) -> Result<(), Error> {
    let options = [
        (job.test, "--test"),
        (job.parallel, "--parallel"),
        (job.fail_on_change, "--fail-on-change"),
    ];
    match (&job.task, options.iter().find(|(is_set, _)| *is_set)) {
        (Task::Run(_) | Task::Call { .. } | Task::Copy { .. }, Some((_, name))) => {
            Err(Error::Argument(format!("{name} is only for applying states")))
        }
        _ => Ok(()),
    }
}

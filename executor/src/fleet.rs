use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use push_compiler::load_inventory;
use push_inventory::{Inventory, RosterEntry, Target, parse_host_list, parse_roster};

use crate::connections::Connections;
use crate::context::Context;
use crate::event_queue::EventReceiver;
use crate::jobs::{Access, Origin};
use crate::last_seen::LastSeen;
use crate::layout::Layout;
use crate::mine::MineCache;
use crate::orchestration;
use crate::secrets::SecretKeys;
use crate::visit::Candidate;
use crate::{Error, Job, Jobs, Map, Settings, Task, Value};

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
    pub(crate) mine_cache: Option<MineCache>,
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

    /// The same fleet with its roster, `master` file and SSH files read again. The two share logins
    /// and store.
    pub fn reload(&self) -> Result<Self, Error> {
        self.0.connections.pool.refresh();
        Self::read(&self.0.settings, Some(&self.0))
    }

    fn read(settings: &Settings, earlier: Option<&Parts>) -> Result<Self, Error> {
        let mut layout = Layout::find(settings)?;
        let store = Access::new(settings, &mut layout.master.opts)?;
        let store = earlier.map_or_else(|| Arc::new(store), |it| it.store.clone());
        let origin = Origin::of(settings);
        let secret_keys = SecretKeys::new(&layout.master.opts, &settings.secret_keys)?;
        let (roster, warnings) = match &layout.roster {
            Some(path) => {
                load_inventory(path, &layout.master).map_err(|it| secret_keys.refusal(it))?
            }
            None => Default::default(),
        };
        let mut settings = settings.clone();
        settings.ssh_config = settings.ssh_config.or(roster.ssh_config().map(Into::into));
        if settings.salt_ssh.is_some() && settings.max_hosts.is_none() {
            settings.max_hosts = Some(max_procs(&layout.master.opts)?);
        }
        let salt_entries = roster.entries().filter(|_| roster.is_salt_roster());
        let salt_ids = salt_entries.map(|entry| entry.id.clone());
        Ok(Self(Arc::new(Parts {
            inventory: with_named_hosts(&roster, &settings, &layout.master.roster_defaults)?
                .with_nodegroups(layout.master.nodegroups.clone()),
            secret_keys,
            show_secrets: settings.show_secrets,
            store,
            origin,
            layout,
            connections: match earlier {
                Some(earlier) => earlier.connections.clone(),
                None => Arc::new(Connections::new(&settings)?),
            },
            last_seen: settings.state_dir().as_deref().map(LastSeen::new),
            mine_cache: settings.state_dir().as_deref().map(MineCache::new),
            in_salt_roster: salt_ids.chain(settings.entries.keys().map(Value::to_string)).collect(),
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
    ) -> Result<(Context, EventReceiver, Vec<Candidate>), Error> {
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
    #[doc(hidden)]
    pub fn locate(
        &self,
        place: &crate::Place,
        saltenv: Option<&str>,
    ) -> Option<std::path::PathBuf> {
        self.0.layout.locate(&place.file, saltenv.unwrap_or("base"))
    }

    /// Each host's id and its name or address, in roster order.
    #[doc(hidden)]
    pub fn addresses(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.inventory.entries().map(|entry| (entry.id.as_str(), entry.host.as_str()))
    }

    #[doc(hidden)]
    pub fn roster_file(&self) -> Option<&Path> {
        self.0.layout.roster.as_deref()
    }

    /// A setting of the `master` file, unless it is null.
    #[doc(hidden)]
    pub fn master_setting(&self, name: &str) -> Option<&Value> {
        self.0.layout.master.opts.get(name).filter(|value| !value.is_null())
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
    fn has_roster(&self) -> bool {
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

fn with_named_hosts(
    roster: &Inventory,
    settings: &Settings,
    defaults: &Map,
) -> Result<Inventory, Error> {
    let mut entries: Vec<_> = roster.entries().cloned().collect();
    for list in &settings.hosts {
        let named = parse_host_list(list).map_err(|error| Error::Hosts(error.to_string()))?;
        entries.extend(named.entries().cloned());
    }
    let (given, problems) = parse_roster(&settings.entries, defaults);
    if let Some(problem) = problems.iter().find(|problem| problem.is_fatal()) {
        return Err(Error::Hosts(problem.to_string()));
    }
    entries.extend(given.entries().cloned());
    entries.extend(settings.local.then(|| RosterEntry::local("local")));
    entries.iter_mut().for_each(|entry| entry.sudo |= settings.sudo);
    Ok(Inventory::from_iter(entries).with_nodegroups(roster.nodegroups().clone()))
}

fn max_procs(master: &Map) -> Result<NonZeroUsize, Error> {
    let limit = master.get("ssh_max_procs").map_or("25".into(), Value::to_string);
    limit.parse().map_err(|_| Error::Argument(format!("ssh_max_procs cannot be '{limit}'")))
}

/// Above all, a command must not run for real when a dry run was asked for.
fn refuse_idle_options(job: &Job) -> Result<(), Error> {
    if job.output_dir.is_some() && !matches!(job.task, Task::Run(_)) {
        return Err(Error::argument("--out-dir is only for shell commands"));
    }
    let only_compiles =
        matches!(&job.task, Task::Call { function, .. } if function.starts_with("state."));
    let options = [
        (job.test && !only_compiles, "--test"),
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

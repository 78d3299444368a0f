//! What a fleet is: its hosts, its trees, its settings and its logins.

mod checkout;
pub(crate) mod connections;
pub(crate) mod grains_cache;
pub(crate) mod layout;
pub(crate) mod mine_cache;
mod reactor;
mod targets;

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::sync::Arc;

use push_compiler::{Tree, load_inventory};
use push_inventory::{Inventory, RosterEntry, parse_host_list, parse_roster};
use push_value::{Map, Value};

use self::connections::Connections;
use self::grains_cache::GrainsCache;
use self::layout::Layout;
use self::mine_cache::MineCache;
use crate::history::LazyStore;
use crate::history::StoredSettings;
use crate::model::{Error, Job, Settings};
use crate::secrets::{SecretKeys, Secrets};

pub(crate) use checkout::Checkout;
pub use reactor::ReactorConfig;
pub(crate) use targets::{Candidate, OpenPlan, PreparedJob};

pub(crate) struct FleetConfig {
    pub(crate) layout: Layout,
    pub(crate) inventory: Inventory,
    pub(crate) connections: Arc<Connections>,
    settings: Settings,
    pub(crate) grains_cache: Option<GrainsCache>,
    pub(crate) mine_cache: Option<MineCache>,
    pub(crate) store: Arc<LazyStore>,
    /// The settings, as jobs store them for a retry.
    pub(crate) stored_settings: StoredSettings,
    pub(crate) secret_keys: SecretKeys,
    pub(crate) show_secrets: bool,
    in_salt_roster: HashSet<String>,
    pub(crate) warnings: Vec<String>,
}

impl FleetConfig {
    /// It shares the logins and the store of an `earlier` one.
    pub(crate) fn read(settings: &Settings, earlier: Option<&Self>) -> Result<Arc<Self>, Error> {
        let mut layout = Layout::find(settings)?;
        let store = LazyStore::new(settings, &mut layout.master.opts)?;
        let store = earlier.map_or_else(|| Arc::new(store), |it| it.store.clone());
        let stored_settings = StoredSettings::of(settings);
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
        Ok(Arc::new(Self {
            inventory: with_named_hosts(&roster, &settings, &layout.master.roster_defaults)?
                .with_nodegroups(layout.master.nodegroups.clone()),
            secret_keys,
            show_secrets: settings.show_secrets,
            store,
            stored_settings,
            layout,
            connections: match earlier {
                Some(earlier) => earlier.connections.clone(),
                None => Arc::new(Connections::new(&settings)?),
            },
            grains_cache: settings.state_dir().as_deref().map(GrainsCache::new),
            mine_cache: settings.state_dir().as_deref().map(MineCache::new),
            in_salt_roster: salt_ids.chain(settings.entries.keys().map(Value::to_string)).collect(),
            warnings: warnings.iter().map(ToString::to_string).collect(),
            settings,
        }))
    }

    pub(crate) fn reload(&self) -> Result<Arc<Self>, Error> {
        self.connections.pool.refresh();
        Self::read(&self.settings, Some(self))
    }

    /// Without a roster, the same fleet with this machine as its one host.
    pub(crate) fn or_local(self: &Arc<Self>) -> Result<Arc<Self>, Error> {
        match self.has_roster() {
            true => Ok(self.clone()),
            false => Self::read(&Settings { local: true, ..self.settings.clone() }, None),
        }
    }

    pub(crate) fn secrets(&self, job: &Job, tree: &Tree) -> Secrets {
        let (keys, logins) = (self.secret_keys.clone(), self.connections.logins.clone());
        let secrets = Secrets::new(keys, logins, tree.pillar_roots().clone());
        secrets.collect_from_job(job, tree, self.passwords());
        secrets
    }

    /// Those in the roster.
    pub(crate) fn passwords(&self) -> impl Iterator<Item = &str> {
        let entries = self.inventory.entries();
        let secrets = entries.flat_map(|it| [&it.password, &it.sudo_password, &it.key_passphrase]);
        secrets.flatten().map(|password| password.expose())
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

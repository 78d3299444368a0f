//! What is known about a host before anything is rendered for it.
//!
//! The basic grains come with the login, at the cost of no process. The others are in groups, each
//! read when one of its grains is first asked for.

pub(crate) mod basics;
mod distribution;
mod groups;
mod hardware;
mod network;
mod software;
mod virtualization;

use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};

use push_compiler::Renderer;
use push_transport::Session;
use push_value::{Map, Value};

use self::basics::{Basics, STATIC_GRAINS};
use self::groups::Group;
pub(crate) use self::groups::Probe;
use crate::result::Error;

/// These follow from the roster. A host that could set them would be given another host's pillar.
pub(crate) const IDENTITY_GRAINS: [&str; 2] = ["id", "server_id"];

pub(crate) struct Grains {
    session: Session,
    renderer: Renderer,
    pub(crate) from_roster: Map,
    known: RwLock<Known>,
    /// What templates have asked for that could not wait for the host.
    wanted: Mutex<HashSet<Group>>,
    /// Only before they are read: whether anything has gone by them all the same.
    missed: Option<AtomicBool>,
}

#[derive(Default)]
struct Known {
    grains: Map,
    groups: HashSet<Group>,
    /// As the host has it, whatever the static grains claim.
    family: String,
    reloads: u64,
    /// The names from the roster and from the host's file. They win over the tree's own grains.
    static_names: HashSet<Value>,
    includes_trees: bool,
    has_tar: bool,
}

impl Grains {
    pub(crate) async fn read(
        session: &Session,
        renderer: &Renderer,
        from_roster: Map,
    ) -> Result<Self, Error> {
        let known = RwLock::new(Known::read(session, renderer, &from_roster).await?);
        Ok(Self { known, from_roster, missed: None, ..Self::unread(session, renderer) })
    }

    /// For questions that travel with the first read. Their answers hold unless [`Self::were_missed`].
    pub(super) fn unread(session: &Session, renderer: &Renderer) -> Self {
        Self {
            session: session.clone(),
            renderer: renderer.clone(),
            from_roster: Map::new(),
            known: RwLock::default(),
            wanted: Mutex::default(),
            missed: Some(AtomicBool::new(false)),
        }
    }

    pub(super) fn are_unread(&self) -> bool {
        self.missed.is_some()
    }

    pub(super) fn note_use(&self) {
        self.missed.iter().for_each(|missed| missed.store(true, Ordering::Relaxed));
    }

    pub(super) fn were_missed(&self) -> bool {
        self.missed.as_ref().is_some_and(|missed| missed.load(Ordering::Relaxed))
    }

    pub(crate) async fn reload(&self) -> Result<(), Error> {
        let fresh = Known::read(&self.session, &self.renderer, &self.from_roster).await?;
        let mut known = self.known.write();
        *known = Known { reloads: known.reloads + 1, ..fresh };
        Ok(())
    }

    pub(crate) fn has_tar(&self) -> bool {
        self.known().has_tar
    }

    /// Whether the grains of the tree's `_grains/` have been added since the last reload.
    pub(crate) fn includes_trees(&self) -> bool {
        self.known().includes_trees
    }

    pub(crate) fn add_trees(&self, mut grains: Map) {
        let mut known = self.known.write();
        grains.retain(|name, _| !known.static_names.contains(name));
        known.grains.extend(grains);
        known.includes_trees = true;
    }

    /// What was rendered under another count may be out of date.
    pub(crate) fn reloads(&self) -> u64 {
        self.known().reloads
    }

    /// A grain that has been read already. That is always so for the static ones and for `os`,
    /// `os_family`, `osrelease`, `kernel` and their kin.
    pub(crate) fn get(&self, name: &str) -> Option<Value> {
        self.known().grains.get(name).cloned()
    }

    /// All that have been read already.
    pub(crate) fn read_so_far(&self) -> Map {
        self.known().grains.clone()
    }

    /// Whether [`Self::fetch`] can answer without asking the host.
    pub(crate) fn is_known(&self, name: &str) -> bool {
        self.probe_for(name).is_none()
    }

    pub(crate) fn are_all_known(&self) -> bool {
        self.known().groups.len() == Group::all().len()
    }

    pub(crate) async fn fetch(&self, name: &str) -> Result<Option<Value>, Error> {
        self.run(self.probe_for(name).as_slice()).await?;
        Ok(self.get(name))
    }

    pub(crate) async fn fetch_all(&self) -> Result<Map, Error> {
        let probes: Vec<_> = Group::all().filter_map(|group| self.known().probe(group)).collect();
        self.run(&probes).await?;
        Ok(self.known().grains.clone())
    }

    /// Notes a grain for [`Self::fetch_wanted`]. Without a name, all.
    pub(crate) fn want(&self, name: Option<&str>) {
        let groups =
            Group::all().filter(|group| name.is_none_or(|it| Group::of(it) == Some(*group)));
        self.wanted.lock().extend(groups);
    }

    /// Tells whether any were wanted.
    pub(crate) async fn fetch_wanted(&self) -> Result<bool, Error> {
        let wanted = std::mem::take(&mut *self.wanted.lock());
        let probes: Vec<_> = wanted.iter().filter_map(|group| self.known().probe(*group)).collect();
        self.run(&probes).await.map(|()| !probes.is_empty())
    }

    pub(crate) fn probe_for(&self, name: &str) -> Option<Probe> {
        let known = self.known();
        let group = Group::of(name).filter(|_| !known.grains.contains_key(name))?;
        known.probe(group)
    }

    async fn run(&self, probes: &[Probe]) -> Result<(), Error> {
        if probes.is_empty() {
            return Ok(());
        }
        let replies = self.session.ask(&Probe::scripts(probes)).await?;
        let answers = Probe::read(probes, &replies).map_err(Error::Failed)?;
        let mut known = self.known.write();
        known.groups.extend(probes.iter().map(|probe| probe.group));
        for (name, value) in answers.into_iter().flatten() {
            known.grains.entry(name).or_insert(value);
        }
        Ok(())
    }

    fn known(&self) -> RwLockReadGuard<'_, Known> {
        self.note_use();
        self.known.read()
    }
}

impl Known {
    async fn read(
        session: &Session,
        renderer: &Renderer,
        from_roster: &Map,
    ) -> Result<Self, Error> {
        let id = renderer.id();
        let Basics { mut grains, mut from_file, has_tar } = basics::read(session, id).await?;
        for name in IDENTITY_GRAINS {
            if from_file.shift_remove(name).is_some_and(|claim| Some(&claim) != grains.get(name)) {
                renderer.warn(format!(
                    "{id}: `{name}` in {STATIC_GRAINS} is ignored, because the roster names the host"
                ));
            }
        }
        let family = grains.get("os_family").map(Value::to_string);
        let static_names = from_file.keys().chain(from_roster.keys()).cloned();
        let static_names = static_names.chain(IDENTITY_GRAINS.map(Value::from)).collect();
        grains.extend(from_file.into_iter().chain(from_roster.clone()));
        Ok(Self {
            grains,
            groups: HashSet::new(),
            family: family.unwrap_or_default(),
            reloads: 0,
            static_names,
            includes_trees: false,
            has_tar,
        })
    }

    fn probe(&self, group: Group) -> Option<Probe> {
        (!self.groups.contains(&group)).then(|| Probe { group, family: self.family.clone() })
    }
}

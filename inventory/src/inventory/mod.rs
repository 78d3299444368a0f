pub(crate) mod unknown_hosts;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use itertools::Itertools;

use crate::roster_entry::RosterEntry;
use crate::target::{HostData, Nodegroups, Target, TargetError};
use unknown_hosts::UnknownHosts;

/// Hosts in the order in which they were listed, and named groups of them.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    entries: IndexMap<String, RosterEntry>,
    nodegroups: Nodegroups,
    ssh_config: Option<PathBuf>,
    pub(crate) is_salt_roster: bool,
}

/// Of two entries with one id, the later one wins.
impl FromIterator<RosterEntry> for Inventory {
    fn from_iter<I: IntoIterator<Item = RosterEntry>>(entries: I) -> Self {
        let entries = entries.into_iter().map(|it| (it.id.clone(), it)).collect();
        Self { entries, ..Self::default() }
    }
}

impl Inventory {
    /// Adds groups, which replace those of the same name.
    pub fn with_nodegroups(mut self, nodegroups: Nodegroups) -> Self {
        self.nodegroups.extend(nodegroups);
        self
    }

    pub fn with_ssh_config(mut self, path: &Path) -> Self {
        self.ssh_config = Some(path.to_owned());
        self
    }

    /// The OpenSSH configuration that the hosts come from, and must be reached by.
    pub fn ssh_config(&self) -> Option<&Path> {
        self.ssh_config.as_deref()
    }

    /// In a Salt roster, an entry with no user means root. Elsewhere it means what `ssh` would.
    pub fn is_salt_roster(&self) -> bool {
        self.is_salt_roster
    }

    pub fn nodegroups(&self) -> &Nodegroups {
        &self.nodegroups
    }

    pub fn entries(&self) -> impl ExactSizeIterator<Item = &RosterEntry> {
        self.entries.values()
    }

    pub fn get(&self, id: &str) -> Option<&RosterEntry> {
        self.entries.get(id)
    }

    /// Reads a target from the command line. It is a compound expression, in which a word may also
    /// be a list with commas, and the name of a group needs no `N@` unless a host has it too.
    pub fn target(&self, expression: &str) -> Result<Target, TargetError> {
        Target::parse_typed(expression, &self.nodegroups, &|id| self.get(id).is_some())
    }

    /// Fails if `target` spells out a name that no host has. That holds after `not` too, where a
    /// mistyped name would let in the host that was to be spared.
    pub fn check_names(&self, target: &Target) -> Result<(), UnknownHosts> {
        let unknown = target.names().filter(|name| self.get(name).is_none()).unique().collect_vec();
        if unknown.is_empty() {
            return Ok(());
        }
        let ids = self.entries.keys().map(String::as_str);
        Err(UnknownHosts::new(&unknown, &ids.chain(self.nodegroups.names()).collect_vec()))
    }

    /// The hosts that `target` may mean, each with whether it surely does. For the others, only
    /// their grains or pillar can tell: ask [`Target::decide`] once those are known.
    pub fn select(&self, target: &Target) -> impl Iterator<Item = (&RosterEntry, bool)> {
        self.entries().filter_map(|entry| {
            let verdict = target.decide(&HostData {
                id: &entry.id,
                grains: &entry.grains,
                grains_are_complete: false,
                pillar: None,
            });
            (verdict != Some(false)).then_some((entry, verdict.is_some()))
        })
    }
}

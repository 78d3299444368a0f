//! What answers templates when there is no connection.

use parking_lot::Mutex;
use std::collections::BTreeSet;

use itertools::Itertools;
use push_compiler::{Call, Host, HostError, yaml};
use push_inventory::RosterEntry;
use push_value::{Map, Value, map};

use crate::config::FleetConfig;

const SAMPLE_GRAINS: &str = include_str!("sample_grains.yaml");

/// Has the grains that are known, and otherwise answers as a host with nothing on it would.
pub(crate) struct StubHost {
    pub(crate) grains: Map,
    /// Whether any grains come from an earlier run or from the caller.
    pub(crate) is_informed: bool,
    was_seen: bool,
    /// For the grains that are not known.
    samples: Map,
    missed_grains: Notes,
    assumed_calls: Notes,
}

impl StubHost {
    /// With the grains last seen, then the roster's, then those that are `given`.
    pub(crate) fn of(fleet: &FleetConfig, entry: &RosterEntry, given: &Map) -> Self {
        let seen = fleet.grains_cache.as_ref().and_then(|store| store.load(entry));
        let (was_seen, is_informed) = (seen.is_some(), seen.is_some() || !given.is_empty());
        let mut grains = map! { "id" => &entry.id };
        for layer in [seen.unwrap_or_default(), entry.grains.clone(), given.clone()] {
            grains.extend(layer);
        }
        Self { was_seen, ..Self::new(grains, is_informed) }
    }

    /// Gives a host that was never seen the grains of a common system: the one that its `os` or
    /// `os_family` names, or else Debian.
    pub(crate) fn with_samples(mut self) -> Self {
        let Ok(Value::List(parts)) = yaml::load(SAMPLE_GRAINS) else { return self };
        let mut parts = parts.iter().filter_map(Value::as_map).filter(|_| !self.was_seen);
        let common = parts.next();
        let fits = |system: &&Map| {
            ["os", "os_family"]
                .iter()
                .all(|key| self.grains.get(*key).is_none_or(|own| system.get(*key) == Some(own)))
        };
        let system = parts.find(fits);
        self.samples = common.into_iter().chain(system).flat_map(Map::clone).collect();
        self
    }

    pub(crate) fn new(grains: Map, is_informed: bool) -> Self {
        Self {
            grains,
            is_informed,
            was_seen: false,
            samples: Map::new(),
            missed_grains: Notes::default(),
            assumed_calls: Notes::default(),
        }
    }

    pub(crate) fn has_missed_grains(&self) -> bool {
        self.missed_grains.listed().is_some()
    }

    /// Where the real host may have answered otherwise. That an informed one lacks a grain is
    /// worth telling only if the tree was refused.
    pub(crate) fn caveats(&self, was_refused: bool) -> Vec<String> {
        let grains = self.missed_grains.listed().filter(|_| was_refused || !self.is_informed);
        let grains = grains.map(|names| {
            format!(
                "templates read grains that are not known ({names}), for which samples stand in: give them with --grains, or let push see them \
                 with `push call TARGET grains.items`"
            )
        });
        let calls = self.assumed_calls.listed();
        let calls =
            calls.map(|names| format!("templates call {names}: answered as by an empty host"));
        grains.into_iter().chain(calls).collect()
    }
}

impl Host for StubHost {
    fn grain(&self, name: &str) -> Result<Option<Value>, HostError> {
        let grain = self.grains.get(name).cloned();
        if grain.is_none() {
            self.missed_grains.add(name);
        }
        Ok(grain.or_else(|| self.samples.get(name).cloned()))
    }

    fn grains(&self) -> Result<Map, HostError> {
        self.missed_grains.add("all at once");
        Ok(self.samples.clone().into_iter().chain(self.grains.clone()).collect())
    }

    fn call(&self, function: &str, _: Call) -> Result<Value, HostError> {
        self.assumed_calls.add(function);
        Ok(empty_answer(function))
    }
}

fn empty_answer(function: &str) -> Value {
    let (_, name) = function.split_once('.').unwrap_or_default();
    match name {
        "retcode" => 1.into(),
        "run_all" => map! { "retcode" => 1, "stdout" => "", "stderr" => "", "pid" => 0 }.into(),
        "ping" | "missing" | "disabled" => true.into(),
        "has_exec" | "search" | "status" | "available" | "enabled" => false.into(),
        "info" | "stats" | "list_pkgs" | "interfaces" | "active" | "usage" => Map::new().into(),
        "find" | "readdir" | "getent" | "get_all" => Value::List(Vec::new()),
        "which" | "which_bin" => Value::Null,
        _ if function == "mine.get" => Map::new().into(),
        _ if ["exists", "contains", "is_"].iter().any(|it| name.contains(it)) => false.into(),
        _ if name.starts_with("list_") || name.contains("addrs") => Value::List(Vec::new()),
        _ => "".into(),
    }
}

#[derive(Default)]
struct Notes(Mutex<BTreeSet<String>>);

impl Notes {
    fn add(&self, name: &str) {
        let mut names = self.0.lock();
        names.insert(name.to_owned());
    }

    fn listed(&self) -> Option<String> {
        let names = self.0.lock();
        (!names.is_empty()).then(|| names.iter().join(", "))
    }
}

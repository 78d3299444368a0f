//! What answers templates when there is no connection.

use parking_lot::Mutex;
use std::collections::BTreeSet;

use itertools::Itertools;
use push_compiler::{Call, Host, HostError};
use push_inventory::RosterEntry;
use push_value::{Map, Value, map};

use crate::config::FleetConfig;

/// Has the grains that are known, and otherwise answers as a host with nothing on it would.
pub(crate) struct StubHost {
    pub(crate) grains: Map,
    /// Whether any grains come from an earlier run or from the caller.
    pub(crate) is_informed: bool,
    missed_grains: Notes,
    assumed_calls: Notes,
}

impl StubHost {
    /// With the grains last seen, then the roster's, then those that are `given`.
    pub(crate) fn of(fleet: &FleetConfig, entry: &RosterEntry, given: &Map) -> Self {
        let seen = fleet.grains_cache.as_ref().and_then(|store| store.load(entry));
        let is_informed = seen.is_some() || !given.is_empty();
        let mut grains = map! { "id" => &entry.id };
        for layer in [seen.unwrap_or_default(), entry.grains.clone(), given.clone()] {
            grains.extend(layer);
        }
        Self::new(grains, is_informed)
    }

    pub(crate) fn new(grains: Map, is_informed: bool) -> Self {
        Self {
            grains,
            is_informed,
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
                "templates read grains that are not known ({names}): give them with --grains, or let push see them \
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
        Ok(grain)
    }

    fn grains(&self) -> Result<Map, HostError> {
        self.missed_grains.add("all at once");
        Ok(self.grains.clone())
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

//! Ansible's inventories: hosts in nested groups, with variables on both.

mod ini;
mod literal;
mod variables;

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use push_value::{Map, Value};

use super::salt::Problem;
use crate::host_names::{MAX_HOSTS, expand_address};
use crate::inventory::Inventory;
use crate::target::Nodegroups;

const ALL: &str = "all";
const UNGROUPED: &str = "ungrouped";

/// What variables belong to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Group(String),
    Host(String),
}

/// An inventory that is being read. `P` is the caller's way to tell where a thing was written.
pub struct Ansible<P> {
    /// Each host's groups, and where it was first named.
    hosts: IndexMap<String, (Vec<String>, P)>,
    /// Each group's parents.
    groups: IndexMap<String, IndexSet<String>>,
    /// By scope, and by whether they come from `group_vars/` or `host_vars/`.
    variables: IndexMap<(Scope, bool), Variables<P>>,
}

type Variables<P> = IndexMap<String, (Value, P)>;

impl<P> Default for Ansible<P> {
    fn default() -> Self {
        Self {
            hosts: IndexMap::new(),
            groups: [ALL, UNGROUPED].map(|it| (it.into(), IndexSet::new())).into(),
            variables: IndexMap::new(),
        }
    }
}

impl<P: Clone> Ansible<P> {
    pub fn add_group(&mut self, name: &str, parent: Option<&str>) {
        let parents = self.groups.entry(name.into()).or_default();
        parents.extend(parent.map(String::from));
    }

    /// Adds what a pattern such as `web[01:09]:2222` stands for, and returns those hosts.
    pub fn add_hosts(
        &mut self,
        group: &str,
        pattern: &str,
        place: &P,
    ) -> Result<Vec<Scope>, String> {
        let (hosts, port) = expand_address(pattern, ':')?;
        self.add_group(group, None);
        for host in &hosts {
            let known = self.hosts.entry(host.clone());
            known.or_insert((Vec::new(), place.clone())).0.push(group.into());
            if let Some(port) = port {
                self.set(&Scope::Host(host.clone()), "ansible_port", port.into(), place);
            }
        }
        if self.hosts.len() > MAX_HOSTS {
            return Err(format!("the limit is {MAX_HOSTS} hosts"));
        }
        Ok(hosts.into_iter().map(Scope::Host).collect())
    }

    /// Sets a variable as the inventory file does.
    pub fn set(&mut self, scope: &Scope, name: &str, value: Value, place: &P) {
        let variables = self.variables.entry((scope.clone(), false)).or_default();
        variables.insert(name.into(), (value, place.clone()));
    }

    /// Sets a variable as a file in `group_vars/` or `host_vars/` does, which counts for more.
    pub fn set_from_folder(&mut self, scope: &Scope, name: &str, value: Value, place: &P) {
        let variables = self.variables.entry((scope.clone(), true)).or_default();
        variables.insert(name.into(), (value, place.clone()));
    }

    pub fn scopes(&self) -> Vec<Scope> {
        let groups = self.groups.keys().cloned().map(Scope::Group);
        groups.chain(self.hosts.keys().cloned().map(Scope::Host)).collect()
    }

    /// The groups become nodegroups, and each host gets the grains `groups` and `vars`.
    pub fn finish(&self, defaults: &Map) -> (Inventory, Vec<(P, Problem)>) {
        let depths = self.depths();
        let mut members = IndexMap::<_, _>::from_iter(self.groups.keys().map(|it| (&**it, vec![])));
        let (mut entries, mut problems) = (Vec::new(), Vec::new());
        for (id, (groups, place)) in &self.hosts {
            let mut groups = self.with_ancestors(groups);
            groups.sort_by_key(|name| (*name != ALL, depths[*name], self.priority(name), *name));
            for group in &groups {
                members[group].push(id.as_str());
            }
            let variables = self.variables_of(id, &groups);
            let (entry, found) = variables::to_entry(id, &groups[1..], &variables, defaults);
            entries.extend(entry);
            problems.extend(found.into_iter().map(|problem| {
                let variable = problem.key.as_ref().and_then(|key| variables.get(key));
                (variable.map_or(place, |it| &it.1).clone(), problem)
            }));
        }
        let inventory = Inventory::from_iter(entries);
        (inventory.with_nodegroups(Nodegroups::from_members(members)), problems)
    }

    fn with_ancestors<'a>(&'a self, groups: &'a [String]) -> Vec<&'a str> {
        let named = groups.iter().map(String::as_str);
        let mut waiting = named.filter(|it| ![ALL, UNGROUPED].contains(it)).collect_vec();
        if waiting.is_empty() {
            waiting.push(UNGROUPED);
        }
        let mut found = HashSet::from([ALL]);
        while let Some(group) = waiting.pop() {
            if found.insert(group) {
                waiting.extend(self.groups.get(group).into_iter().flatten().map(String::as_str));
            }
        }
        found.into_iter().filter(|it| self.groups.contains_key(*it)).collect()
    }

    /// The longest way down to each group. A loop among groups stops growing after one round each.
    fn depths(&self) -> IndexMap<&str, usize> {
        let mut depths = IndexMap::<_, _>::from_iter(self.groups.keys().map(|it| (&**it, 0)));
        for _ in 0..self.groups.len() {
            let mut settled = true;
            for (name, parents) in &self.groups {
                let parents = parents.iter().filter(|parent| *parent != ALL);
                let above = parents.filter_map(|parent| depths.get(parent.as_str())).max();
                let depth = above.map_or(0, |depth| depth + 1);
                settled &= depths.insert(name, depth) == Some(depth);
            }
            if settled {
                break;
            }
        }
        depths
    }

    fn priority(&self, group: &str) -> i128 {
        let variables = self.variables.get(&(Scope::Group(group.into()), false));
        let priority = variables.and_then(|it| it.get("ansible_group_priority"));
        priority.and_then(|(value, _)| value.as_int()).unwrap_or(1)
    }

    /// `groups` come weakest first.
    fn variables_of(&self, host: &str, groups: &[&str]) -> Variables<P> {
        let groups = [false, true].into_iter().cartesian_product(groups);
        let groups = groups.map(|(in_folder, name)| (Scope::Group((*name).into()), in_folder));
        let own = [false, true].map(|in_folder| (Scope::Host(host.into()), in_folder));
        let layers = groups.chain(own).filter_map(|key| self.variables.get(&key));
        let mut merged = Variables::new();
        for (name, value) in layers.flatten() {
            // The strongest comes last, also among different spellings of one setting.
            merged.shift_remove(name);
            merged.insert(name.clone(), value.clone());
        }
        merged
    }
}

//! Which hosts there are, and which of them an expression means. This crate reads no files.
//!
//! Each module uses only those before it:
//!
//! 1. `lookup`: paths into grains and pillar.
//! 2. `host_names`: names, ports and ranges, as people type them.
//! 3. `roster_entry`: one host, and how to log in to it.
//! 4. `target`: Salt's target expressions and nodegroups.
//! 5. `inventory`: the hosts and their groups, and those that a target selects.
//! 6. `sources`: Salt rosters, Ansible inventories and lists of hosts.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod host_names;
mod inventory;
mod lookup;
mod roster_entry;
mod sources;
mod target;

pub use inventory::Inventory;
pub use inventory::unknown_hosts::UnknownHosts;
pub use lookup::traverse;
pub use roster_entry::{RosterEntry, Secret, Transport};
pub use sources::ansible::{Ansible, Scope};
pub use sources::host_list::{HostListError, parse_host_list};
pub use sources::salt::{Problem, ProblemKind, ROSTER_KEYS, parse_roster};
pub use target::{HostData, Nodegroups, Target, TargetError};

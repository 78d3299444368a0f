//! Which hosts there are, and which of them an expression means. This crate reads no files.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod ansible;
mod entry;
mod host_list;
mod inventory;
mod lookup;
mod range;
mod roster;
mod target;
mod unknown_hosts;

pub use ansible::{Ansible, Scope};
pub use entry::{Entry, Secret, Transport};
pub use host_list::HostListError;
pub use inventory::Inventory;
pub use lookup::traverse;
pub use roster::{Problem, ProblemKind, ROSTER_KEYS};
pub use target::{Facts, Nodegroups, Target, TargetError};
pub use unknown_hosts::UnknownHosts;

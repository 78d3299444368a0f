//! The `push` binary, tried as its users would try it. One module a topic; see docs/testing.md.

#![allow(clippy::expect_used, clippy::panic, clippy::print_stderr, clippy::unwrap_used)]

pub mod support;

mod accounts;
mod batching;
mod call;
mod check;
mod conformance;
mod connecting;
mod copying;
mod custom_states;
mod daemons;
mod databases;
mod events;
mod example;
mod faults;
mod files;
mod fleet;
mod functions;
mod git_roots;
mod grains;
mod guestbook;
mod harness;
mod inventories;
mod jobs;
mod layering;
mod locking;
mod log;
mod manual;
mod mine;
mod orchestration;
mod output;
mod packages;
mod parallel;
mod python;
mod reactor;
mod recovery;
mod reference;
mod refusals;
mod registry;
mod results;
mod rollout;
mod round_trips;
mod salt_call;
mod salt_ssh;
mod secrets;
mod services;
mod settings;
mod shipping;
mod states;
mod stopping;
mod store;
mod targets;
mod triggers;
mod usage;
mod userlands;

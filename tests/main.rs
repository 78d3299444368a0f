//! The `push` binary, tried as its users would try it. One module a topic; see docs/testing.md.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::print_stderr,
    clippy::unwrap_used
)]

pub mod support;

mod batching;
mod check;
mod copying;
mod harness;
mod harness;
mod inventories;
mod parallel;

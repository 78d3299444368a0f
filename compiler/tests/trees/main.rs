//! Whole trees through the compiler, with no host.
#![cfg(test)]

mod recorded;
mod support;

//! Whole trees through the compiler, with no host.
#![cfg(test)]

mod drawing;
mod inventories;
mod pillar;
mod problems;
mod recorded;
mod selection;
mod support;
mod yaml;

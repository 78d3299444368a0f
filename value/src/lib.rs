//! The data that SLS files, pillar, grains and results are made of.
//!
//! Salt trees are written against Python's values, so these follow Python: any value can be a key,
//! mappings keep their insertion order, and text forms are those of `str()` and `repr()`.
//!
//! Each module uses only those before it:
//!
//! 1. `glob`: Python's `fnmatch`.
//! 2. `value`: values and mappings.
//! 3. `exact`: JSON that keeps every type.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

pub mod exact;
mod glob;
mod value;

pub use glob::{fnmatch, is_glob};
pub use value::{Map, Value};

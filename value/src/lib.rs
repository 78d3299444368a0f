//! The data that SLS files, pillar, grains and results are made of.
//!
//! Salt trees are written against Python's values, so these follow Python: any value can be a key,
//! mappings keep their insertion order, and text forms are those of `str()` and `repr()`.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod convert;
pub mod exact;
mod glob;
mod map;
mod python;
mod serde_impls;
mod value;

pub use glob::{fnmatch, is_glob};
pub use map::Map;
pub use value::Value;

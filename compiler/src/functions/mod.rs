//! The execution functions that need only grains, pillar, opts and the tree.

mod config;
mod files;
mod lookup;
mod matching;
mod merging;
mod state;
mod table;
mod utilities;

use crate::render::resolver::{Callee, ControllerFunction, Resolver};

/// Sorted by name.
pub fn controller_functions() -> &'static [ControllerFunction] {
    table::ALL
}

/// Resolves those functions and no others.
pub struct ControllerFunctions;

impl Resolver for ControllerFunctions {
    fn resolve(&self, name: &str) -> Option<Callee> {
        let index = table::ALL.binary_search_by_key(&name, |function| function.name).ok()?;
        Some(Callee::Controller(&table::ALL[index]))
    }

    fn function_names(&self) -> Vec<&'static str> {
        table::ALL.iter().map(|function| function.name).collect()
    }
}

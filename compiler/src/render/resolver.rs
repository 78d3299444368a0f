//! From the name of an execution function to what runs it.

use super::context::RenderContext;
use crate::python::{Arguments, Result};

/// A job's registry of execution functions, as rendering sees it.
pub trait Resolver: Send + Sync {
    fn resolve(&self, name: &str) -> Option<Callee>;

    /// Every name that it resolves, to suggest one for a misspelling.
    fn function_names(&self) -> Vec<&'static str>;
}

/// Where a function runs.
#[derive(Clone, Debug)]
pub enum Callee {
    Controller(&'static ControllerFunction),
    /// Through [`Host::call`](super::host::Host::call).
    Host,
    /// In a Python worker: the host's, or for a pillar file the controller's.
    Python,
    /// Nowhere: it is Python, and Salt is not installed.
    Refused(String),
}

/// An execution function that needs only grains, pillar, opts and the tree.
#[derive(Clone, Copy, Debug)]
pub struct ControllerFunction {
    pub name: &'static str,
    pub summary: &'static str,
    pub(crate) run: fn(&RenderContext, Arguments) -> Result,
}

//! What a template reaches beyond its own text.

use std::sync::Arc;

use push_value::Map;

use super::cache::TemplateCache;
use crate::files::Files;
use crate::python::{Arguments, Result, Value};

pub(crate) trait Bindings: Send + Sync {
    fn templates(&self) -> &TemplateCache;

    /// Where imports come from.
    fn files(&self) -> &Files;

    fn saltenv(&self) -> &str;

    /// The master's settings, some of which change Jinja's syntax and limits.
    fn opts(&self) -> &Map;

    /// The variables that every template starts with: `salt`, `grains`, `pillar` and so on.
    fn globals(self: Arc<Self>) -> Vec<(&'static str, Value)>;

    /// Calls an execution function.
    fn call(&self, arguments: Arguments) -> Result;
}

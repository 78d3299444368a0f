//! Rendering files for one host: the tree's caches, Salt's variables, and calls of execution functions.

pub(crate) mod calls;
pub(crate) mod context;
pub(crate) mod defaults;
pub(crate) mod host;
pub(crate) mod pipeline;
pub(crate) mod renderer;
pub(crate) mod resolver;
mod salt_object;
pub(crate) mod targeting;
pub(crate) mod tree;
mod workers;

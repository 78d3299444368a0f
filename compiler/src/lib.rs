//! Compiles a Salt state tree, for one host, into a graph of states.

mod diagnostic;
mod graph;
mod host;
mod renderer;
mod template;
mod tree;
pub mod yaml;

pub use diagnostic::{Diagnostic, Error, Place};
pub use graph::{Chunk, Graph, Link, Requisite};
pub use host::{Call, Host, HostError};
pub use renderer::Renderer;
pub use tree::{Entry, EntryKind, FileError, Listing, Roots, Tree};

//! Compiles a Salt state tree, for one host, into a graph of states.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod compile;
mod context;
mod diagnostic;
mod functions;
mod graph;
mod high;
mod host;
pub mod json;
mod low;
mod master;
mod offline;
mod pillar;
mod program;
mod reaction;
pub mod regex;
mod renderer;
mod roster;
pub mod serializers;
mod sls;
mod source;
mod template;
mod top;
mod tree;
pub mod yaml;

pub use compile::{Selection, compile, compile_high, compile_top, diagnose};
pub use diagnostic::{Diagnostic, Error, Place};
pub use functions::{Function, functions};
pub use graph::{Chunk, Graph, Link, Listener, LookAhead, Requisite};
pub use host::{Call, Host, HostError};
pub use master::{MasterConfig, expand_glob};
pub use offline::OfflineHost;
pub use pillar::{compile_pillar, merge};
pub use push_inventory::{glob_match, traverse};
pub use reaction::{ReactionEntry, render_reactions};
pub use renderer::Renderer;
pub use roster::load_inventory;
pub use template::python::memory::CountingAllocator;
pub use tree::{
    Entry, EntryKind, FileChange, FileError, Listing, PythonModules, Roots, Tree, Witness,
};

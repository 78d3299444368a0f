//! Compiles a Salt state tree, for one host, into a graph of states.
//!
//! Each module uses only those before it:
//!
//! 1. `diagnostic`: problems, each with its place.
//! 2. `formats`: YAML, JSON and regular expressions.
//! 3. `files`: the roots, what lies under them, and Salt for the Python among that.
//! 4. `python`: Python's values and methods, for templates.
//! 5. `jinja`: the template engine.
//! 6. `render`: one host's view of the tree.
//! 7. `sls`: SLS names, top files and pillar.
//! 8. `states`: high data, low data and the graph.
//! 9. `functions`: the execution functions that need no host.
//! 10. `config`: the master file, git remotes and rosters.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod config;
mod diagnostic;
mod files;
mod formats;
mod functions;
mod jinja;
mod python;
mod render;
mod sls;
mod states;

pub use config::git::GitRoots;
pub use config::master::{MasterConfig, expand_glob};
pub use config::roster::load_inventory;
pub use diagnostic::{Diagnostic, Error, HostError, Place};
pub use files::salt::{
    Bundle, Catalog, INSTALL_SALT, ModuleKind, Salt, SaltError, WORKER_CLIENT, WorkerMessage,
};
pub use files::{
    FileError, IgnoredFiles, ListedPath, Listing, PathKind, PythonModules, Roots, split_salt_url,
};
pub use formats::{json, regex, serializers, yaml};
pub use functions::{ControllerFunctions, controller_functions};
pub use push_inventory::traverse;
pub use python::memory::CountingAllocator;
pub use render::host::{Call, Host, OfflineHost};
pub use render::renderer::Renderer;
pub use render::resolver::{Callee, ControllerFunction, Resolver};
pub use render::tree::{FileChange, SecretObserver, Tree};
pub use sls::pillar::{compile_pillar, merge};
pub use states::compile::{Selection, compile, compile_high, compile_top, diagnose};
pub use states::graph::{Chunk, Graph, Link, Listener, LookAhead, Requisite};
pub use states::reaction::{ReactionEntry, render_reactions};

//! Where states and execution functions come from.

use std::collections::HashMap;
use std::sync::LazyLock;

use push_compiler::{Chunk, ControllerFunction, ModuleKind, Tree, controller_functions};

use crate::args::Function;
use crate::builtin;
use crate::plan::Definition;
use crate::registry::external::program::Program;

/// What Salt itself is called where a tree's module is named by its path.
const SALT: &str = "Salt";

/// An error from a provider refuses the name: no later one is asked.
pub(super) type Found<T> = Option<Result<T, String>>;

pub(super) trait Provider: Sync {
    fn state(&self, tree: &Tree, name: &str, chunk: &Chunk) -> Found<Implementation>;

    fn function(&self, _tree: &Tree, _name: &str) -> Found<Callable> {
        None
    }
}

/// What carries out a state.
pub(super) enum Implementation {
    BuiltIn(&'static Definition),
    Program(Program),
    Python { provider: String, can_react: bool },
}

/// An execution function, by where it runs.
#[derive(Clone)]
pub(super) enum Callable {
    Controller(&'static ControllerFunction),
    Host(&'static Function),
    Python { provider: String },
}

/// The tree's Python. As under Salt, it takes the place of what is built in.
pub(super) struct TreePython;

impl Provider for TreePython {
    fn state(&self, tree: &Tree, name: &str, chunk: &Chunk) -> Found<Implementation> {
        let (python, is_built_in) = (tree.python(), builtin::find_state(name).is_some());
        let backing = || python.backing_provider(name, |name| FUNCTIONS.contains_key(name));
        let path = python.state_provider(name).or_else(|| backing().filter(|_| is_built_in))?;
        // A program beside the Python was written to stand in for it.
        if !is_built_in && Program::find(tree, chunk).is_some() {
            return None;
        }
        let can_react = python.has_reaction(&chunk.state) || salt_can_react(tree, chunk);
        Some(Ok(Implementation::Python { provider: path.into(), can_react }))
    }

    fn function(&self, tree: &Tree, name: &str) -> Found<Callable> {
        Some(Ok(Callable::Python { provider: tree.python().function_provider(name)?.into() }))
    }
}

pub(super) struct BuiltIn;

pub(super) static FUNCTIONS: LazyLock<HashMap<&str, Callable>> = LazyLock::new(|| {
    let on_controller = controller_functions().iter().map(|it| (it.name, Callable::Controller(it)));
    builtin::functions().map(|it| (it.name(), Callable::Host(it))).chain(on_controller).collect()
});

impl Provider for BuiltIn {
    fn state(&self, _: &Tree, name: &str, _: &Chunk) -> Found<Implementation> {
        Some(Ok(Implementation::BuiltIn(builtin::find_state(name)?)))
    }

    fn function(&self, _: &Tree, name: &str) -> Found<Callable> {
        FUNCTIONS.get(name).cloned().map(Ok)
    }
}

/// The programs in the tree's `_states/`.
pub(super) struct TreePrograms;

impl Provider for TreePrograms {
    fn state(&self, tree: &Tree, _: &str, chunk: &Chunk) -> Found<Implementation> {
        Some(Program::find(tree, chunk)?.map(Implementation::Program))
    }
}

/// Salt's own modules and its extensions, if it is installed.
pub(super) struct SaltModules;

impl SaltModules {
    pub(super) fn find(tree: &Tree, kind: ModuleKind, name: &str) -> Found<String> {
        let salt = Some(tree.salt()).filter(|salt| salt.is_installed())?;
        let found = salt.catalog().map(|catalog| catalog.has(kind, name).then(|| SALT.to_owned()));
        found.map_err(|error| error.to_string()).transpose()
    }
}

impl Provider for SaltModules {
    fn state(&self, tree: &Tree, name: &str, chunk: &Chunk) -> Found<Implementation> {
        // The steps of an orchestration need Salt's master.
        let found = Self::find(tree, ModuleKind::State, name).filter(|_| chunk.state != "salt")?;
        Some(found.map(|provider| Implementation::Python {
            provider,
            can_react: salt_can_react(tree, chunk),
        }))
    }

    fn function(&self, tree: &Tree, name: &str) -> Found<Callable> {
        Some(
            Self::find(tree, ModuleKind::Function, name)?
                .map(|provider| Callable::Python { provider }),
        )
    }
}

fn salt_can_react(tree: &Tree, chunk: &Chunk) -> bool {
    SaltModules::find(tree, ModuleKind::State, &format!("{}.mod_watch", chunk.state)).is_some()
}

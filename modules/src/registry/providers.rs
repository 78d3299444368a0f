//! Where states and execution functions come from.

use std::collections::HashMap;
use std::sync::LazyLock;

use push_compiler::{Chunk, ControllerFunction, Diagnostic, Tree, controller_functions};

use crate::args::{Arguments, Function};
use crate::builtin;
use crate::external::program::Program;
use crate::plan::{Definition, State};

pub(super) type StateParser = Box<dyn FnOnce(&mut Arguments) -> Box<dyn State>>;

/// An error from a provider refuses the name: no later one is asked.
pub(super) trait Provider: Sync {
    fn state(
        &self,
        tree: &Tree,
        name: &str,
        chunk: &Chunk,
    ) -> Option<Result<StateParser, Diagnostic>>;

    fn function(&self, _tree: &Tree, _name: &str) -> Option<Result<Callable, Diagnostic>> {
        None
    }

    /// The states that it can describe.
    fn states(&self) -> Vec<&'static Definition> {
        Vec::new()
    }

    /// The execution functions that it can describe.
    fn functions(&self) -> Vec<Callable> {
        Vec::new()
    }
}

/// An execution function, by where it runs.
#[derive(Clone, Copy)]
pub(super) enum Callable {
    Controller(&'static ControllerFunction),
    Host(&'static Function),
}

impl Callable {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Controller(function) => function.name,
            Self::Host(function) => function.name(),
        }
    }
}

/// The tree's Python. Under Salt it takes the place of what is built in, so its names are refused.
pub(super) struct TreePython;

impl Provider for TreePython {
    fn state(&self, tree: &Tree, name: &str, _: &Chunk) -> Option<Result<StateParser, Diagnostic>> {
        // Any other state may have a program beside its Python.
        builtin::find_state(name)?;
        tree.python().check_state(name, |name| FUNCTIONS.contains_key(name)).err().map(Err)
    }

    fn function(&self, tree: &Tree, name: &str) -> Option<Result<Callable, Diagnostic>> {
        tree.python().check_function(name).err().map(Err)
    }
}

pub(super) struct BuiltIn;

static FUNCTIONS: LazyLock<HashMap<&str, Callable>> =
    LazyLock::new(|| BuiltIn.functions().into_iter().map(|it| (it.name(), it)).collect());

impl Provider for BuiltIn {
    fn state(&self, _: &Tree, name: &str, _: &Chunk) -> Option<Result<StateParser, Diagnostic>> {
        Some(Ok(Box::new(builtin::find_state(name)?.parse)))
    }

    fn function(&self, _: &Tree, name: &str) -> Option<Result<Callable, Diagnostic>> {
        FUNCTIONS.get(name).copied().map(Ok)
    }

    fn states(&self) -> Vec<&'static Definition> {
        builtin::states().collect()
    }

    fn functions(&self) -> Vec<Callable> {
        let on_controller = controller_functions().iter().map(Callable::Controller);
        builtin::functions().map(Callable::Host).chain(on_controller).collect()
    }
}

/// The programs in the tree's `_states/`.
pub(super) struct TreePrograms;

impl Provider for TreePrograms {
    fn state(
        &self,
        tree: &Tree,
        _: &str,
        chunk: &Chunk,
    ) -> Option<Result<StateParser, Diagnostic>> {
        let function = chunk.function.clone();
        Some(match Program::find(tree, chunk)? {
            Ok(program) => Ok(Box::new(move |arguments| program.parse(&function, arguments))),
            Err(reason) => Err(Diagnostic::new(
                chunk.function_place(),
                format!("state '{}': {reason}", chunk.id),
            )),
        })
    }
}

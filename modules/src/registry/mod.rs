//! Every state and execution function that a job can name. States, templates, guards, `module.run`,
//! `push call`, `push check` and `push doc` all look names up here.

mod providers;
mod reference;

use std::sync::Arc;

use itertools::Itertools;
use push_compiler::{Call, Callee, Chunk, Diagnostic, Resolver as _, Tree};

use self::providers::{BuiltIn, Callable, Provider, TreePrograms, TreePython};
pub use self::reference::Reference;
use crate::args::Arguments;
use crate::builtin;
use crate::host::{Action, CallError, Resolver, unknown_function};
use crate::plan::Declaration;

pub struct Registry {
    tree: Arc<Tree>,
    /// The first that knows a name has it.
    providers: [&'static dyn Provider; 3],
}

impl Registry {
    pub fn new(tree: Arc<Tree>) -> Self {
        Self { tree, providers: [&TreePython, &BuiltIn, &TreePrograms] }
    }

    /// For where there is no tree.
    pub fn built_in() -> Self {
        Self::new(Arc::new(Tree::new(Default::default(), Default::default())))
    }

    /// Parses a state. `requisites` are the chunks that it has any requisite on. An error means that
    /// push cannot do what the chunk asks.
    pub fn declare(
        &self,
        chunk: &Chunk,
        requisites: &[&Chunk],
    ) -> Result<Declaration, Vec<Diagnostic>> {
        let name = format!("{}.{}", chunk.state, chunk.function);
        let found = self.providers.iter().find_map(|it| it.state(&self.tree, &name, chunk));
        let parse = found.unwrap_or_else(|| Err(self.unknown_state(&name, chunk)));
        let mut arguments = Arguments::of(chunk, self);
        let state = parse.map_err(|problem| vec![problem])?(&mut arguments);
        let mut declaration = Declaration::new(state, arguments, chunk, &self.tree)?;
        if let Some(spared) = declaration.state.requisites_to_spare() {
            spared.extend(requisites.iter().flat_map(|chunk| self.declare(chunk, &[])));
        }
        Ok(declaration)
    }

    /// False if the call would be refused for its function's name or its arguments, on any host.
    pub fn is_valid_call(&self, name: &str, call: Call) -> bool {
        self.prepare(name, call, "base").is_ok()
    }

    /// Whether a call of this function must not overlap a state run, or another such call.
    pub fn needs_lock(&self, name: &str) -> bool {
        matches!(self.resolve(name), Some(Callee::Host)) && builtin::effects::needs_lock(name)
    }

    fn function(&self, name: &str) -> Option<Result<Callable, Diagnostic>> {
        self.providers.iter().find_map(|provider| provider.function(&self.tree, name))
    }

    fn unknown_state(&self, name: &str, chunk: &Chunk) -> Diagnostic {
        let message = format!("state '{}': push has no state function {name}", chunk.id);
        let problem = Diagnostic::new(chunk.function_place(), message);
        match self.tree.python().state_provider(name) {
            Some(path) => problem.with_word(name).with_help(format!(
                "it is Python, in {path}: use a program named _states/{}, `cmd.script` with `stateful: True`, or a Jinja macro",
                chunk.state
            )),
            None => problem.with_suggestion(name, builtin::states().map(|state| state.name)),
        }
    }
}

impl push_compiler::Resolver for Registry {
    fn resolve(&self, name: &str) -> Option<Callee> {
        Some(match self.function(name)? {
            Ok(Callable::Controller(function)) => Callee::Controller(function),
            Ok(Callable::Host(_)) => Callee::Host,
            Err(problem) => Callee::Refused(problem),
        })
    }

    fn function_names(&self) -> Vec<&'static str> {
        let functions = self.providers.iter().flat_map(|provider| provider.functions());
        functions.map(Callable::name).sorted().collect()
    }
}

impl Resolver for Registry {
    fn prepare(&self, name: &str, call: Call, saltenv: &str) -> Result<Option<Action>, CallError> {
        match self.function(name) {
            Some(Ok(Callable::Host(function))) => function.prepare(call, saltenv).map(Some),
            Some(Ok(Callable::Controller(_))) => Ok(None),
            Some(Err(problem)) => Err(CallError::Unsupported(problem.to_string())),
            None => Err(unknown_function(name, self.function_names())),
        }
    }

    fn parameter_names(&self, name: &str) -> Option<Vec<&'static str>> {
        let Ok(Callable::Host(function)) = self.function(name)? else { return None };
        Some(function.parameters().iter().map(|parameter| parameter.name).collect())
    }
}

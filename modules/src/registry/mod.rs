//! Every state and execution function that a job can name. States, templates, guards, `module.run`,
//! `push call`, `push check` and `push doc` all look names up here.

mod external;
mod providers;
mod reference;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use parking_lot::Mutex;
use push_compiler::{
    Call, Callee, Chunk, Diagnostic, INSTALL_SALT, ModuleKind, Place, Resolver as _, Tree,
};
use push_value::Value;

use self::providers::{
    BuiltIn, Callable, FUNCTIONS, Found, Implementation, Provider, SaltModules, TreePrograms,
    TreePython,
};
pub use self::reference::Reference;
use crate::args::{Arguments, items};
use crate::builtin;
use crate::host::{Action, CallError, Resolver, uses_salt_call};
use crate::plan::{Declaration, Refusal, State};
use crate::registry::external::python::PythonState;

/// The first that knows a name has it.
const PROVIDERS: [&dyn Provider; 4] = [&TreePython, &BuiltIn, &TreePrograms, &SaltModules];
const LARGEST_SCRIPT: u64 = 256 << 10;

pub struct Registry {
    tree: Arc<Tree>,
    /// Whether each file that has been looked at uses `salt-call`.
    scripts: Mutex<HashMap<PathBuf, bool>>,
}

impl Registry {
    pub fn new(tree: Arc<Tree>) -> Self {
        Self { tree, scripts: Mutex::default() }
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
        let found = PROVIDERS.iter().find_map(|it| it.state(&self.tree, &name, chunk));
        let found = found.ok_or_else(|| vec![self.unknown_state(&name, chunk)])?;
        let is_built_in = matches!(found, Ok(Implementation::BuiltIn(_))) && chunk.state != "salt";
        let mut declaration = match self.declare_as(found, &name, chunk, requisites) {
            Err(Refusal { problems, is_gap: true }) if is_built_in => {
                let with_help = || problems.into_iter().map(|it| self.with_hint(it)).collect_vec();
                let salts = SaltModules.state(&self.tree, &name, chunk).ok_or_else(with_help)?;
                self.declare_as(salts, &name, chunk, requisites)
            }
            declared => declared,
        }
        .map_err(|refusal| refusal.problems)?;
        if let Some(spared) = declaration.state.requisites_to_spare() {
            spared.extend(requisites.iter().flat_map(|chunk| self.declare(chunk, &[])));
        }
        Ok(declaration)
    }

    fn declare_as(
        &self,
        found: Result<Implementation, String>,
        name: &str,
        chunk: &Chunk,
        requisites: &[&Chunk],
    ) -> Result<Declaration, Refusal> {
        let refuse = |reason| {
            let problem =
                Diagnostic::new(chunk.function_place(), format!("state '{}': {reason}", chunk.id));
            Refusal { problems: vec![problem.with_word(name)], is_gap: false }
        };
        let mut arguments = Arguments::of(chunk, self);
        let state: Box<dyn State> = match found.map_err(refuse)? {
            Implementation::BuiltIn(definition) => (definition.parse)(&mut arguments),
            Implementation::Program(program) => program.parse(&chunk.function, &mut arguments),
            Implementation::Python { provider, can_react } => {
                self.use_python("state", name, &provider).map_err(refuse)?;
                Box::new(PythonState::parse(
                    &self.tree,
                    chunk,
                    requisites,
                    can_react,
                    &mut arguments,
                ))
            }
        };
        Declaration::new(state, arguments, chunk, &self.tree)
    }

    /// Whether a script that the chunk writes or runs uses `salt-call`.
    pub fn brings_salt_call(&self, chunk: &Chunk) -> bool {
        let texts = |name| chunk.arguments.get(name).map(items).unwrap_or_default().iter();
        let sources = texts("source")
            .chain([&chunk.name])
            .filter_map(|it| push_compiler::split_salt_url(it.as_str()?, &chunk.saltenv));
        let mut files = sources.flat_map(|(saltenv, path)| {
            let listing = (chunk.function == "recurse").then(|| self.tree.list(saltenv, path).ok());
            let within = listing
                .flatten()
                .unwrap_or_default()
                .iter()
                .map(|it| it.real.clone())
                .collect_vec();
            within.into_iter().chain(self.tree.find(saltenv, path))
        });
        let inspect = |path: &PathBuf| {
            let is_small = path.metadata().is_ok_and(|it| it.len() <= LARGEST_SCRIPT);
            is_small && std::fs::read_to_string(path).is_ok_and(|text| uses_salt_call(&text))
        };
        texts("contents").filter_map(Value::as_str).any(uses_salt_call)
            || files.any(|path| *self.scripts.lock().entry(path).or_insert_with_key(inspect))
    }

    /// False if the call would be refused for its function's name or its arguments, on any host.
    pub fn is_valid_call(&self, name: &str, call: Call) -> bool {
        self.prepare(name, call, "base").is_ok()
    }

    /// For a name that nothing provides, why not.
    pub fn lack_of(&self, name: &str) -> Option<String> {
        let lack = || self.prepare(name, Call::default(), "base").err().map(|it| it.to_string());
        self.function(name).is_none().then(lack)?
    }

    /// Whether a call of this function must not overlap a state run, or another such call.
    pub fn needs_lock(&self, name: &str) -> bool {
        match self.resolve(name) {
            Some(Callee::Host | Callee::Python) => builtin::effects::needs_lock(name),
            _ => false,
        }
    }

    fn function(&self, name: &str) -> Found<Callable> {
        let found = PROVIDERS.iter().find_map(|provider| provider.function(&self.tree, name))?;
        Some(found.and_then(|callable| self.usable(name, callable)))
    }

    fn usable(&self, name: &str, callable: Callable) -> Result<Callable, String> {
        if let Callable::Python { provider } = &callable {
            self.use_python("function", name, provider)?;
        }
        Ok(callable)
    }

    /// Notes it for `push check --providers`. An error says that Salt is missing.
    fn use_python(&self, kind: &str, name: &str, provider: &str) -> Result<(), String> {
        self.tree.note_python_use(format!("{kind} {name}"), provider);
        match self.tree.salt().is_installed() {
            true => Ok(()),
            false => Err(format!("{name} needs Python, for {provider}: {INSTALL_SALT}")),
        }
    }

    /// Adds that Salt may have what push lacks, unless Salt was asked.
    fn with_hint(&self, problem: Diagnostic) -> Diagnostic {
        if self.tree.salt().is_installed() {
            return problem;
        }
        let earlier = problem.help.iter().map(|help| format!("{help} Or, ")).collect::<String>();
        problem.with_help(format!("{earlier}to use Salt's own, {INSTALL_SALT}"))
    }

    /// For a name that nothing has. A slip within a built-in module needs no word of Salt.
    fn with_suggestion(&self, problem: Diagnostic, name: &str, known: Vec<&str>) -> Diagnostic {
        let problem = problem.with_suggestion(name, known);
        let module = format!("'{}.", name.split('.').next().unwrap_or_default());
        if problem.help.as_ref().is_some_and(|help| help.contains(&module)) {
            problem
        } else {
            self.with_hint(problem)
        }
    }

    /// Like [`Self::with_suggestion`], for a message with no place.
    fn hinted(&self, message: String, name: &str, known: Vec<&str>) -> String {
        let problem = self.with_suggestion(Diagnostic::new(Place::new("", 0), ""), name, known);
        [message].into_iter().chain(problem.help).join("; ")
    }

    fn salt_names(&self, kind: ModuleKind) -> impl Iterator<Item = &str> {
        self.tree.salt().catalog().into_iter().flat_map(move |catalog| catalog.names(kind))
    }

    fn unknown_state(&self, name: &str, chunk: &Chunk) -> Diagnostic {
        let message = format!("state '{}': push has no state function {name}", chunk.id);
        let known = builtin::states().map(|state| state.name).collect_vec();
        let known = known.into_iter().chain(self.salt_names(ModuleKind::State));
        self.with_suggestion(
            Diagnostic::new(chunk.function_place(), message),
            name,
            known.collect(),
        )
    }
}

impl push_compiler::Resolver for Registry {
    fn resolve(&self, name: &str) -> Option<Callee> {
        Some(match self.function(name)? {
            Ok(Callable::Controller(function)) => Callee::Controller(function),
            Ok(Callable::Host(_)) => Callee::Host,
            Ok(Callable::Python { .. }) => Callee::Python,
            Err(reason) => Callee::Refused(reason),
        })
    }

    fn function_names(&self) -> Vec<&'static str> {
        FUNCTIONS.keys().copied().sorted().collect()
    }
}

impl Resolver for Registry {
    fn prepare(&self, name: &str, call: Call, saltenv: &str) -> Result<Option<Action>, CallError> {
        let unknown = || {
            let known =
                self.function_names().into_iter().chain(self.salt_names(ModuleKind::Function));
            Err(self.hinted(format!("push has no function {name}"), name, known.collect()))
        };
        match self.function(name).unwrap_or_else(unknown).map_err(CallError::Unsupported)? {
            Callable::Controller(_) => return Ok(None),
            Callable::Python { .. } => {}
            Callable::Host(function) => match function.prepare(call.clone(), saltenv) {
                Err(CallError::Unsupported(gap)) => {
                    let salts = SaltModules.function(&self.tree, name);
                    let salts = salts.unwrap_or_else(|| Err(self.hinted(gap, name, Vec::new())));
                    salts.and_then(|it| self.usable(name, it)).map_err(CallError::Unsupported)?;
                }
                prepared => return prepared.map(Some),
            },
        }
        let name = name.to_owned();
        Ok(Some(Action::new(|host| async move { host.call_in_python(&name, call).await })))
    }

    fn is_repeatable(&self, name: &str) -> bool {
        matches!(self.resolve(name), Some(Callee::Host)) && builtin::effects::is_repeatable(name)
    }

    fn check_runner(&self, name: &str) -> Result<(), String> {
        let own = self.tree.python().runner_provider(name).map(|path| Ok(path.to_owned()));
        let provider = own.or_else(|| SaltModules::find(&self.tree, ModuleKind::Runner, name));
        let known = || self.salt_names(ModuleKind::Runner).collect();
        let provider = provider
            .ok_or_else(|| self.hinted(format!("push has no runner {name}"), name, known()));
        self.use_python("runner", name, &provider??)
    }

    fn parameter_names(&self, name: &str) -> Option<Vec<&'static str>> {
        let Ok(Callable::Host(function)) = self.function(name)? else { return None };
        Some(function.parameters().iter().map(|parameter| parameter.name).collect())
    }
}

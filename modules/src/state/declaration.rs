//! From a compiled chunk to a state that can be planned.

use itertools::Itertools;
use push_compiler::{Chunk, Diagnostic, Tree};

use super::{Arguments, Claim, Controls, Plan, State};
use crate::states::custom::Program;
use crate::{Facts, Stop, states};

/// One entry of the registry of state functions.
pub(crate) struct Definition {
    /// Such as `file.managed`.
    pub(crate) name: &'static str,
    pub(crate) summary: &'static str,
    /// It must read every argument whatever the others hold: that is how they are known.
    pub(crate) parse: fn(&mut Arguments) -> Box<dyn State>,
}

/// A state as a tree declares it.
pub struct Declaration {
    pub state: Box<dyn State>,
    pub controls: Controls,
    /// Mistakes that Salt lets pass, or fails only this state for.
    pub warnings: Vec<Diagnostic>,
    names_an_account: bool,
}

impl Declaration {
    /// `required` are the chunks that this one names in `require`. An error means that push cannot
    /// do what the chunk asks.
    pub fn parse(chunk: &Chunk, required: &[&Chunk], tree: &Tree) -> Result<Self, Vec<Diagnostic>> {
        let function = format!("{}.{}", chunk.state, chunk.function);
        let about = |argument: &str, message: String| {
            Diagnostic::new(
                chunk.place_of(argument),
                format!("state '{}': {message}", chunk.id),
            )
            .with_word(argument)
        };
        let mut arguments = Arguments::of(chunk, required);
        let mut state = match states::find(&function) {
            Some(definition) => (definition.parse)(&mut arguments),
            None => users_own(chunk, &function, tree)
                .map_err(|problem| vec![*problem])?
                .parse(&chunk.function, &mut arguments),
        };
        let controls = Controls::parse(&mut arguments);

        let refusals: Vec<_> = (arguments
            .refusals()
            .unique()
            .map(|(name, reason)| about(name, reason)))
        .chain(with_nul(chunk).map(|name| about(&name, format!("`{name}` holds a NUL character"))))
        .chain(
            slots(chunk)
                .map(|name| about(&name, format!("push does not support the slot in `{name}`"))),
        )
        .collect();
        if !refusals.is_empty() {
            return Err(refusals);
        }

        let mistakes: Vec<_> = arguments.mistakes().iter().unique().collect();
        let mut warnings: Vec<_> = mistakes
            .iter()
            .copied()
            .chain(arguments.warnings())
            .map(|(name, reason)| about(name, reason.clone()))
            .collect();
        warnings.extend(arguments.unknown().map(|key| {
            let known = arguments
                .parameters()
                .iter()
                .map(|parameter| parameter.name);
            let name = key.to_string();
            about(
                &name,
                format!("{function} has no argument `{name}`, so it is ignored"),
            )
            .with_suggestion(&name, known.chain(REQUISITES))
        }));
        let is_built_in = |_: &&String| states::find(&function).is_some();
        warnings.extend(chunk.python_module.iter().filter(is_built_in).map(|path| {
            let message = format!(
                "push does not run Python, and uses its own {} states",
                chunk.state
            );
            Diagnostic::new(push_compiler::Place::new(path.as_str(), 0), message)
        }));
        if !mistakes.is_empty() {
            state = Box::new(Mistaken(
                mistakes.iter().map(|(_, reason)| reason).join("; "),
            ));
        }
        let names_an_account = ["user", "owner", "group", "runas"]
            .iter()
            .any(|name| arguments.peek(name).is_some());
        Ok(Self {
            state,
            controls,
            warnings,
            names_an_account,
        })
    }

    /// All that it touches: through its function, its guards, and the accounts that it names.
    pub fn claims(&self) -> Vec<Claim> {
        let mut claims = self.state.claims();
        claims.extend(self.controls.guards.claims());
        if self.names_an_account {
            claims.extend(["/etc/passwd", "/etc/group"].map(|path| Claim::Reads(path.into())));
        }
        claims
    }
}

/// The tree's program for a state function that push lacks.
fn users_own(chunk: &Chunk, function: &str, tree: &Tree) -> Result<Program, Box<Diagnostic>> {
    let about = |message: String| {
        Diagnostic::new(
            chunk.function_place(),
            format!("state '{}': {message}", chunk.id),
        )
    };
    if let Some(found) = Program::find(tree, chunk) {
        return found.map_err(|reason| about(reason).into());
    }
    let problem = about(format!("push has no state function {function}"));
    Err(Box::new(match &chunk.python_module {
        Some(path) => problem.with_word(function).with_help(format!(
            "it is Python, in {path}: use a program named _states/{}, `cmd.script` with `stateful: True`, or a Jinja macro",
            chunk.state
        )),
        None => problem.with_suggestion(function, states::all().map(|definition| definition.name)),
    }))
}

/// The compiler takes these out, but their misspellings end up here.
const REQUISITES: [&str; 13] = [
    "require",
    "require_in",
    "watch",
    "watch_in",
    "onchanges",
    "onchanges_in",
    "onfail",
    "onfail_in",
    "prereq",
    "listen",
    "listen_in",
    "name",
    "names",
];

/// The arguments that Salt would fill in by calling a function just before the state runs.
fn slots(chunk: &Chunk) -> impl Iterator<Item = String> {
    let is_slot = |value: &push_value::Value| {
        value
            .as_str()
            .is_some_and(|text| text.starts_with("__slot__:"))
    };
    let arguments = chunk
        .arguments
        .iter()
        .filter(move |(_, value)| super::arguments::items(value).iter().any(is_slot));
    is_slot(&chunk.name)
        .then(|| "name".to_owned())
        .into_iter()
        .chain(arguments.map(|(key, _)| key.to_string()))
}

/// No path or command can hold a NUL, and one would spoil the request that other states share.
fn with_nul(chunk: &Chunk) -> impl Iterator<Item = String> {
    fn has_nul(value: &push_value::Value) -> bool {
        match value {
            push_value::Value::Str(text) => text.contains('\0'),
            push_value::Value::List(items) => items.iter().any(has_nul),
            push_value::Value::Map(map) => map.values().any(has_nul),
            _ => false,
        }
    }
    let is_content = |key: &push_value::Value| {
        matches!(
            key.as_str(),
            Some("contents" | "stdin" | "context" | "defaults")
        )
    };
    let arguments = chunk
        .arguments
        .iter()
        .filter(move |(key, value)| !is_content(key) && has_nul(value));
    has_nul(&chunk.name)
        .then(|| "name".to_owned())
        .into_iter()
        .chain(arguments.map(|(key, _)| key.to_string()))
}

/// A state whose arguments are wrong.
struct Mistaken(String);

impl State for Mistaken {
    fn plan(&self, _: &Facts) -> Result<Plan<'_>, Stop> {
        Err(Stop::failed(&self.0))
    }

    fn claims(&self) -> Vec<Claim> {
        Vec::new()
    }
}

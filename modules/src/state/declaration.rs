//! From a compiled chunk to a state that can be planned.

use std::path::Path;

use itertools::Itertools;
use push_compiler::{Chunk, Diagnostic, Tree};

use super::review::Review;
use super::{Arguments, Claim, Controls, OutputPath, Plan, Reference, State, Watch};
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
    /// Its `name`, if that is a path.
    path: Option<String>,
}

impl Declaration {
    /// `requisites` are the chunks that this one has any requisite on. An error means that push cannot
    /// do what the chunk asks.
    pub fn parse(chunk: &Chunk, requisites: &[&Chunk], tree: &Tree) -> Result<Self, Vec<Diagnostic>> {
        let function = format!("{}.{}", chunk.state, chunk.function);
        let mut arguments = Arguments::of(chunk);
        let mut state = match states::find(&function) {
            Some(definition) => {
                tree.python()
                    .check_state(&function, Reference::has_function)
                    .map_err(|it| vec![it])?;
                (definition.parse)(&mut arguments)
            }
            None => users_own(chunk, &function, tree)
                .map_err(|problem| vec![*problem])?
                .parse(&chunk.function, &mut arguments),
        };
        let controls = Controls::parse(&mut arguments);

        let review = Review { chunk, arguments: &arguments, tree };
        let refusals = review.refusals();
        if !refusals.is_empty() {
            return Err(refusals);
        }

        let warnings = review.warnings();
        if !arguments.mistakes().is_empty() {
            let reasons = arguments.mistakes().iter().map(|(_, reason)| reason);
            state = Box::new(Mistaken(reasons.unique().join("; ")));
        }
        let names_an_account =
            ["user", "owner", "group", "runas"].iter().any(|name| arguments.peek(name).is_some());
        if let Some(spared) = state.requisites_to_spare() {
            spared.extend(requisites.iter().flat_map(|chunk| Self::parse(chunk, &[], tree)));
        }
        let is_path = |name: &String| chunk.state != "cmd" && name.starts_with(['/', '~']);
        let path = Some(arguments.name()).filter(is_path);
        Ok(Self { state, controls, warnings, names_an_account, path })
    }

    /// [`State::outputs`], or else the path that it is named after; and what its `creates` names.
    pub(crate) fn outputs(&self, facts: &Facts, folder: &Path) -> Result<Vec<OutputPath>, Stop> {
        let mut outputs = self.state.outputs(facts, folder)?;
        let named = self.path.iter().filter(|_| outputs.is_empty());
        let names: Vec<_> = named.chain(self.controls.guards.created()).collect();
        for name in names.into_iter().filter(|name| name.starts_with(['/', '~'])) {
            outputs.push(OutputPath::Tree(facts.absolute(name)?));
        }
        Ok(outputs)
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
        Diagnostic::new(chunk.function_place(), format!("state '{}': {message}", chunk.id))
    };
    if let Some(found) = Program::find(tree, chunk) {
        return found.map_err(|reason| about(reason).into());
    }
    let problem = about(format!("push has no state function {function}"));
    Err(Box::new(match tree.python().state_provider(function) {
        Some(path) => problem.with_word(function).with_help(format!(
            "it is Python, in {path}: use a program named _states/{}, `cmd.script` with `stateful: True`, or a Jinja macro",
            chunk.state
        )),
        None => problem.with_suggestion(function, states::all().map(|definition| definition.name)),
    }))
}

/// A state whose arguments are wrong.
struct Mistaken(String);

impl State for Mistaken {
    fn plan(&self, _: &Facts) -> Result<Plan<'_>, Stop> {
        Err(Stop::failed(&self.0))
    }

    /// It may be able to react once it is mended, so its triggers must stay pending.
    fn react(&self, facts: &Facts, _: &Watch) -> Option<Result<Plan<'_>, Stop>> {
        Some(self.plan(facts))
    }

    fn claims(&self) -> Vec<Claim> {
        Vec::new()
    }
}

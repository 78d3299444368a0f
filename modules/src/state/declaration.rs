//! From a compiled chunk to a state that can be planned.

use itertools::Itertools;
use push_compiler::{Chunk, Diagnostic, Tree};

use super::review::Review;
use super::{Arguments, Claim, Controls, Plan, Reference, State, Watch};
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
        let mut arguments = Arguments::of(chunk, required);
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
        Ok(Self { state, controls, warnings, names_an_account })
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

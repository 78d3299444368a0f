//! States that touch nothing and report what they are told to.

pub(crate) mod functions;

use push_value::{Map, Value, map};

use super::define;
use crate::args::Arguments;
use crate::edit::Draft;
use crate::facts::{Facts, PlanError};
use crate::plan::{Claim, Definition, Plan, State, Watch};
use crate::result::StateReturn;

pub(crate) const STATES: &[Definition] = &[
    define!(
        "test.check_pillar",
        "Fails unless the pillar has some keys, of the right types.",
        super::pillar_check::PillarCheck::parse
    ),
    define!(
        "test.configurable_test_state",
        "Reports the result and changes that it is given.",
        TestState::configurable
    ),
    define!("test.fail_with_changes", "Fails, and reports a change.", |a| TestState::fixed(
        a, false, true
    )),
    define!("test.fail_without_changes", "Fails.", |a| TestState::fixed(a, false, false)),
    define!("test.nop", "Does nothing; a place to hang requisites on.", |a| TestState::fixed(
        a, true, false
    )),
    define!("test.show_notification", "Shows a text among the results.", TestState::notification),
    define!("test.succeed_with_changes", "Succeeds, and reports a change.", |a| TestState::fixed(
        a, true, true
    )),
    define!("test.succeed_without_changes", "Succeeds.", |a| { TestState::fixed(a, true, false) }),
];

struct TestState {
    outcome: StateReturn,
    /// The result in a dry run.
    predicted_result: Option<bool>,
    /// Salt hands the state's own `result` and `changes` on to its reaction.
    reaction: (bool, Option<bool>),
}

impl TestState {
    fn new(succeeds: bool, changes: bool, comment: String) -> Self {
        let pretended = map! { "testing" => map! { "old" => "Unchanged", "new" => "Something pretended to change" } };
        let changes_made = if changes { pretended } else { Map::new() };
        Self {
            outcome: StateReturn {
                result: Some(succeeds),
                ..StateReturn::changed(comment, changes_made)
            },
            predicted_result: (!changes).then_some(succeeds),
            reaction: (true, None),
        }
    }

    fn fixed(arguments: &mut Arguments, succeeds: bool, changes: bool) -> Self {
        arguments.ignored(&["runas", "umask"]);
        let comment = arguments.text("comment", "The comment to report.");
        let usual = if succeeds { "Success!" } else { "Failure!" };
        Self::new(succeeds, changes, comment.unwrap_or_else(|| usual.to_owned()))
    }

    fn notification(arguments: &mut Arguments) -> Self {
        Self::new(true, false, arguments.required("text", "What to show."))
    }

    fn configurable(arguments: &mut Arguments) -> Self {
        let mut choice = |name, about| {
            arguments.typed(name, about, "True, False or 'Random'", |value| match value {
                Value::Str(text) if text.eq_ignore_ascii_case("random") => Some(rand::random()),
                other => other.as_bool(),
            })
        };
        let succeeds =
            choice("result", "`True` (the default), `False` or `Random`.").unwrap_or(true);
        let changes = choice("changes", "`True` (the default), `False` or `Random`.");
        let comment = arguments.text("comment", "The comment to report.").unwrap_or_default();
        let mut state = Self::new(succeeds, changes.unwrap_or(true), comment);
        state.outcome.warnings = arguments.list("warnings", "Warnings to report.");
        state.reaction = (succeeds, changes);
        state.predicted_result =
            match arguments.is_set("allow_test_mode_failure", "Fail in a dry run too.") {
                true if !succeeds => Some(false),
                _ => (changes == Some(false)).then_some(true),
            };
        state
    }
}

impl State for TestState {
    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let predicted = StateReturn { result: self.predicted_result, ..self.outcome.clone() };
        Ok(Plan::edit(Draft::new(facts), predicted, self.outcome.clone()))
    }

    fn react(&self, _: &Facts, watch: &Watch) -> Option<Result<Plan<'_>, PlanError>> {
        let (succeeds, changes) = self.reaction;
        let changes = match changes {
            Some(false) => Map::new(),
            _ => map! { "Requisites with changes" => watch.changed.clone() },
        };
        let outcome = StateReturn::changed("A watched state has changed", changes);
        Some(Ok(Plan::Settled(StateReturn { result: Some(succeeds), ..outcome })))
    }

    fn claims(&self) -> Vec<Claim> {
        Vec::new()
    }
}

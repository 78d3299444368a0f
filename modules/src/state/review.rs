//! What is wrong with a state's arguments, once they have all been read.

use itertools::Itertools;
use push_compiler::{Chunk, Diagnostic};
use push_value::Value;

use super::Arguments;
use super::arguments::items;

/// The compiler takes these out, but their misspellings end up among the arguments.
const COMPILERS_OWN: &str = "name names require require_in watch watch_in onchanges onchanges_in onfail onfail_in prereq listen listen_in";
/// A shorter name that is close to an argument's is more likely meant for the template.
const SHORTEST_TELLING_NAME: usize = 7;

pub(super) struct Review<'r> {
    pub(super) chunk: &'r Chunk,
    pub(super) arguments: &'r Arguments<'r>,
}

impl Review<'_> {
    /// What push cannot do.
    pub(super) fn refusals(&self) -> Vec<Diagnostic> {
        let mut refusals: Vec<_> = self
            .arguments
            .refusals()
            .unique()
            .map(|(name, reason)| self.about(name, reason))
            .collect();
        let given =
            self.chunk.arguments.iter().filter_map(|(key, value)| Some((key.as_str()?, value)));
        for (name, value) in given.chain([("name", &self.chunk.name)]) {
            // No path or command can hold one, and it would spoil a request that states share.
            if has_nul(value) && !matches!(name, "contents" | "stdin" | "context" | "defaults") {
                refusals.push(self.about(name, format!("`{name}` holds a NUL character")));
            }
            if items(value)
                .iter()
                .filter_map(Value::as_str)
                .any(|text| text.starts_with("__slot__:"))
            {
                refusals
                    .push(self.about(name, format!("push does not support the slot in `{name}`")));
            }
        }
        refusals
    }

    /// What Salt lets pass, or fails only this state for.
    pub(super) fn warnings(&self) -> Vec<Diagnostic> {
        let noted = self.arguments.mistakes().iter().chain(self.arguments.warnings()).unique();
        let noted = noted.map(|(name, reason)| self.about(name, reason.clone()));
        noted
            .chain(self.arguments.unknown().filter_map(|key| self.unknown(&key.to_string())))
            .collect()
    }

    fn unknown(&self, name: &str) -> Option<Diagnostic> {
        let Chunk { state, function, .. } = self.chunk;
        let warning = |consequence| {
            let known = self.arguments.parameters().iter().map(|parameter| parameter.name);
            self.about(
                name,
                format!("{state}.{function} has no argument `{name}`, so {consequence}"),
            )
            .with_suggestion(name, known.chain(COMPILERS_OWN.split(' ')))
        };
        if !self.arguments.is_rest_used() {
            return Some(warning("it is ignored"));
        }
        let may_be_misspelt = self.arguments.peek("template").is_some()
            && name.len() >= SHORTEST_TELLING_NAME
            && !name.ends_with('s');
        Some(warning("only the template sees it"))
            .filter(|warning| may_be_misspelt && warning.help.is_some())
    }

    fn about(&self, argument: &str, message: String) -> Diagnostic {
        let message = format!("state '{}': {message}", self.chunk.id);
        Diagnostic::new(self.chunk.place_of(argument), message).with_word(argument)
    }
}

fn has_nul(value: &Value) -> bool {
    match value {
        Value::Str(text) => text.contains('\0'),
        Value::List(items) => items.iter().any(has_nul),
        Value::Map(map) => map.values().any(has_nul),
        _ => false,
    }
}

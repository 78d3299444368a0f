//! `extend`: changing a state that another file declares.

use std::collections::HashMap;

use itertools::Itertools;

use super::{Argument, ArgumentValue, High, State};
use crate::diagnostic::Diagnostic;
use crate::sls::context::CompileContext;
use crate::states::graph::Relation;

pub(super) fn apply_extensions(high: &mut High, context: &mut CompileContext) {
    let mut finder = Finder::default();
    for (id, extension) in std::mem::take(&mut high.extensions) {
        let Some(first) = extension.states.first() else {
            continue;
        };
        let found = match high.declarations.get_index_of(&id) {
            Some(index) => vec![index],
            None => finder.by_argument(high, &first.module, &id),
        };
        let [index] = found[..] else {
            context.refuse_missing(|| {
                let message = format!("cannot extend '{id}', {}", describe_miss(high, &found));
                Diagnostic::new(extension.place, message)
                    .with_help("is its file included?")
                    .with_suggestion(&id, high.declarations.keys())
            });
            continue;
        };
        if !high.is_silenced(extension.file) {
            for state in extension.states {
                finder.note(index, &state);
                extend(&mut high.declarations[index].states, state);
            }
        }
    }
}

fn extend(states: &mut Vec<State>, extension: State) {
    let Some(state) = states.iter_mut().find(|it| it.module == extension.module) else {
        return states.push(extension);
    };
    if extension.function.is_some() {
        (state.function, state.place) = (extension.function, extension.place);
    }
    for argument in extension.arguments {
        state.absorb(argument);
    }
}

impl State {
    /// Requisites add up. Any other argument, the `_in` forms too, replaces its namesake.
    pub(super) fn absorb(&mut self, new: Argument) {
        if new.key() == Some("name") {
            self.arguments.retain(|old| old.key() != Some("names"));
        }
        let namesake = |old: &&mut Argument| old.key().is_some() && old.key() == new.key();
        let Some(old) = self.arguments.iter_mut().rfind(namesake) else {
            return self.arguments.push(new);
        };
        match (&mut old.setting, new.setting) {
            (ArgumentValue::Relation(Relation::To(_), known), ArgumentValue::Relation(_, more)) => {
                known.extend(more);
            }
            (_, setting) => *old = Argument { setting, ..new },
        }
    }
}

/// Finds states by what they are called when that is not their ID. Salt takes the value of any
/// argument for that, not only of `name`.
#[derive(Default)]
pub(super) struct Finder {
    /// Declarations that have, or once had, an argument with this value. Built on first use.
    candidates: Option<HashMap<String, Vec<usize>>>,
}

impl Finder {
    pub(super) fn candidates(&mut self, high: &High, value: &str) -> &[usize] {
        if self.candidates.is_none() {
            self.candidates = Some(HashMap::new());
            for (index, declaration) in high.declarations.values().enumerate() {
                declaration.states.iter().for_each(|it| self.note(index, it));
            }
        }
        let found = self.candidates.as_ref().and_then(|all| all.get(value));
        found.map_or(&[], Vec::as_slice)
    }

    pub(super) fn by_argument(&mut self, high: &High, module: &str, value: &str) -> Vec<usize> {
        let has_value = |state: &State| state.arguments.iter().any(|it| it.as_str() == Some(value));
        let candidates = self.candidates(high, value).iter().copied().unique();
        candidates
            .filter(|index| high.declarations[*index].state(module).is_some_and(has_value))
            .collect()
    }

    fn note(&mut self, index: usize, state: &State) {
        if let Some(candidates) = &mut self.candidates {
            for value in state.arguments.iter().filter_map(Argument::as_str) {
                candidates.entry(value.to_owned()).or_default().push(index);
            }
        }
    }
}

/// Why a search that needs exactly one state has failed.
pub(super) fn describe_miss(high: &High, found: &[usize]) -> String {
    let mut found = found.iter().filter_map(|it| high.declarations.get_index(*it));
    match (found.next(), found.next()) {
        (Some((one, first)), Some((other, second))) => {
            format!("which could be '{one}' at {} or '{other}' at {}", first.place, second.place)
        }
        _ => "which is not part of this run".to_owned(),
    }
}

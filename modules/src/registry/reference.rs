//! The registry, described for people.

use itertools::Itertools;

use super::providers::{Callable, FUNCTIONS};
use crate::args::{Parameter, parameters_read_by};
use crate::builtin;
use crate::plan::{Controls, Definition};

/// One state or execution function, as its own parser describes it.
pub struct Reference {
    pub name: &'static str,
    /// How an execution function is called: `file.read(path, binary)`. A state has none.
    pub signature: Option<&'static str>,
    pub summary: &'static str,
    pub parameters: Vec<Parameter>,
}

impl Reference {
    /// Every built-in state and execution function, by name, with a state before a function of its name.
    pub fn all() -> Vec<Self> {
        let states = builtin::states().map(Self::of_state);
        let functions = FUNCTIONS.values().filter_map(Self::of_function);
        states.chain(functions).sorted_by_key(|reference| reference.name).collect()
    }

    /// The arguments that any state takes.
    pub fn common_parameters() -> Vec<Parameter> {
        Controls::parameters()
    }

    fn of_state(&Definition { name, summary, parse }: &Definition) -> Self {
        let parameters = parameters_read_by(|arguments| drop(parse(arguments)));
        Self { name, signature: None, summary, parameters }
    }

    fn of_function(function: &Callable) -> Option<Self> {
        let (name, signature, summary, parameters) = match function {
            Callable::Controller(it) => (it.name, it.name, it.summary, Vec::new()),
            Callable::Host(it) => (it.name(), it.signature, it.summary, it.parameters()),
            Callable::Python { .. } => return None,
        };
        Some(Self { name, signature: Some(signature), summary, parameters })
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    #[test]
    fn no_name_is_registered_twice() {
        let on_controller = push_compiler::controller_functions().iter().map(|it| it.name);
        let functions = crate::builtin::functions().map(|it| it.name()).chain(on_controller);
        let keys = crate::builtin::states()
            .map(|it| (it.name, true))
            .chain(functions.map(|it| (it, false)));
        assert_eq!(keys.duplicates().collect_vec(), []);
    }

    #[test]
    fn functions_read_every_argument_of_their_signature() {
        for function in crate::builtin::functions() {
            let known = function.parameters();
            for name in function.positional().map(|name| name.trim_start_matches('*')) {
                let is_read = known.iter().any(|parameter| parameter.name == name);
                assert!(is_read, "{} does not read `{name}`", function.name());
            }
        }
    }
}

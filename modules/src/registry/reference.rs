//! The registry, described for people.

use itertools::Itertools;

use super::Registry;
use super::providers::Callable;
use crate::args::{Parameter, parameters_read_by};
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
    /// Every state and execution function, by name, with a state before a function of its name.
    pub fn all() -> Vec<Self> {
        let providers = Registry::built_in().providers;
        let states = providers.iter().flat_map(|it| it.states()).map(Self::of_state);
        let functions = providers.iter().flat_map(|it| it.functions()).map(Self::of_function);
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

    fn of_function(function: Callable) -> Self {
        let (signature, summary, parameters) = match function {
            Callable::Controller(it) => (it.name, it.summary, Vec::new()),
            Callable::Host(it) => (it.signature, it.summary, it.parameters()),
        };
        Self { name: function.name(), signature: Some(signature), summary, parameters }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::Reference;

    #[test]
    fn no_name_is_registered_twice() {
        let all = Reference::all();
        let keys = all.iter().map(|it| (it.name, it.signature.is_some()));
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

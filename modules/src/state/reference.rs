//! The registries, described for people.

use itertools::Itertools;
use push_value::{Map, Value};

use super::arguments::{Parameter, Support};
use super::{Arguments, Controls};
use crate::{functions, states};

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
        let states = states::all().map(|definition| Self {
            name: definition.name,
            signature: None,
            summary: definition.summary,
            parameters: read_by(|arguments| drop((definition.parse)(arguments))),
        });
        let of_controller = push_compiler::functions().iter().map(|function| Self {
            name: function.name,
            signature: Some(function.name),
            summary: function.summary,
            parameters: Vec::new(),
        });
        (states.chain(functions::all().map(functions::Function::reference)))
            .chain(of_controller)
            .sorted_by_key(|reference| reference.name)
            .collect()
    }

    /// Whether there is an execution function of this name, wherever it is answered.
    pub fn has_function(name: &str) -> bool {
        functions::names().any(|known| known == name)
    }

    /// The arguments that any state takes.
    pub fn common_parameters() -> Vec<Parameter> {
        read_by(|arguments| drop(Controls::parse(arguments)))
    }
}

pub(crate) fn read_by(parse: impl FnOnce(&mut Arguments)) -> Vec<Parameter> {
    let (name, values) = (Value::from(""), Map::new());
    let mut arguments = Arguments::new(&name, &values, "base");
    parse(&mut arguments);
    let by_support = |parameter: &&Parameter| match parameter.support {
        Support::Honoured(_) => 0,
        Support::Moot => 1,
        Support::Missing => 2,
    };
    arguments
        .parameters()
        .iter()
        .sorted_by_key(by_support)
        .unique_by(|parameter| parameter.name)
        .copied()
        .collect()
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
        for function in crate::functions::all() {
            let known = function.reference().parameters;
            for name in function.positional().map(|name| name.trim_start_matches('*')) {
                let is_read = known.iter().any(|parameter| parameter.name == name);
                assert!(is_read, "{} does not read `{name}`", function.name());
            }
        }
    }
}

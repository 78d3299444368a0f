//! The registry, described for people.

use itertools::Itertools;
use push_value::{Map, Value};

use super::arguments::{Parameter, Support};
use super::{Arguments, Controls};
use crate::states;

/// One state function, as its own parser describes it.
pub struct Reference {
    pub name: &'static str,
    pub summary: &'static str,
    pub parameters: Vec<Parameter>,
}

impl Reference {
    /// Every state function, by name.
    pub fn all() -> Vec<Self> {
        let describe = |definition: &super::Definition| Self {
            name: definition.name,
            summary: definition.summary,
            parameters: read_by(|arguments| drop((definition.parse)(arguments))),
        };
        states::all()
            .map(describe)
            .sorted_by_key(|reference| reference.name)
            .collect()
    }

    /// The arguments that any state takes.
    pub fn common_parameters() -> Vec<Parameter> {
        read_by(|arguments| drop(Controls::parse(arguments)))
    }
}

fn read_by(parse: impl FnOnce(&mut Arguments)) -> Vec<Parameter> {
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

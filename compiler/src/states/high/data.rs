//! High data as Salt's `state.show_sls` prints it.

use std::iter::successors;

use push_value::{Map, Value, map};

use super::{Argument, ArgumentValue, High, State};
use crate::states::graph::Reference;

impl High {
    pub(crate) fn to_map(&self) -> Map {
        let declarations = self.declarations.iter().map(|(id, declaration)| {
            let states = declaration.states.iter();
            let mut body: Map = states.map(|state| (&state.module, state.to_list())).collect();
            let file = &self.files[declaration.file];
            body.set("__sls__", &file.sls);
            body.set("__env__", &file.saltenv);
            let parents = successors(file.parent, |parent| self.files[*parent].parent);
            let parents = Vec::from_iter(parents.map(|parent| self.files[parent].sls.clone()));
            if !parents.is_empty() {
                body.set("__sls_included_from__", parents);
            }
            (id, body)
        });
        declarations.collect()
    }
}

impl State {
    /// The function stands among the arguments, before the order.
    fn to_list(&self) -> Vec<Value> {
        let mut items: Vec<_> = self.arguments.iter().map(Argument::to_value).collect();
        let order = self.arguments.iter().rposition(|argument| argument.key() == Some("order"));
        let at = order.unwrap_or(items.len());
        items.splice(at..at, self.function.iter().map(Value::from));
        items
    }
}

impl Argument {
    fn to_value(&self) -> Value {
        let name = |(name, arguments): &(Value, Vec<Self>)| match arguments.is_empty() {
            true => name.clone(),
            false => {
                map! { name.clone() => Value::from_iter(arguments.iter().map(Self::to_value)) }
                    .into()
            }
        };
        Value::Map(match &self.setting {
            ArgumentValue::Plain { key, value } => map! { key.clone() => value.clone() },
            ArgumentValue::Names(names) => {
                map! { "names" => Value::from_iter(names.iter().map(name)) }
            }
            ArgumentValue::Relation(relation, references) => {
                let references = references.iter().map(Reference::to_value);
                map! { relation.keyword() => Value::from_iter(references) }
            }
        })
    }
}

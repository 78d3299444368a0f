use std::borrow::Cow;

use push_value::{Map, Value, map};
use serde::{Deserialize, Serialize};

use super::{Reference, Relation};
use crate::diagnostic::Place;

/// One call of a state function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chunk {
    pub id: String,
    pub sls: String,
    pub saltenv: String,
    /// `file`, of `file.managed`.
    pub state: String,
    /// `managed`, of `file.managed`.
    pub function: String,
    #[serde(with = "push_value::exact")]
    pub name: Value,
    /// Everything but the name, the order and the requisites.
    #[serde(with = "push_value::exact")]
    pub arguments: Map,
    /// Where the ID is declared.
    pub place: Place,
    pub(crate) function_place: Place,
    #[serde(skip)]
    pub(crate) argument_places: Vec<(Cow<'static, str>, Place)>,
    /// The requisites, as written.
    #[serde(skip)]
    pub(crate) relations: Vec<(Relation, Vec<Reference>)>,
    #[serde(skip)]
    pub(crate) order: Value,
    /// Its place among its state's `names`, from 1.
    pub(crate) name_order: usize,
}

impl Chunk {
    /// A state that no SLS declares. `function` is like `file.managed`.
    pub fn new(id: &str, function: &str, name: &str, arguments: Map, place: Place) -> Self {
        let (state, function) = function.split_once('.').unwrap_or((function, ""));
        Self {
            id: id.to_owned(),
            sls: String::new(),
            saltenv: "base".to_owned(),
            state: state.to_owned(),
            function: function.to_owned(),
            name: name.into(),
            arguments,
            function_place: place.clone(),
            place,
            argument_places: Vec::new(),
            relations: Vec::new(),
            order: Value::Null,
            name_order: 0,
        }
    }

    /// The key of this state's result: `file_|-ID_|-NAME_|-managed`.
    pub fn tag(&self) -> String {
        let Self { state, id, name, .. } = self;
        format!("{state}_|-{id}_|-{name}_|-{}", self.function)
    }

    /// Whether it comes from an entry of `names`.
    pub fn is_one_of_names(&self) -> bool {
        self.name_order > 0
    }

    /// Where the function is named.
    pub fn function_place(&self) -> Place {
        self.function_place.clone()
    }

    /// Where an argument is given, or else where the ID is.
    pub fn place_of(&self, argument: &str) -> Place {
        let found = self.argument_places.iter().rfind(|(key, _)| key == argument);
        found.map_or(&self.place, |(_, place)| place).clone()
    }

    /// The chunk as Salt's `state.show_lowstate` prints it.
    pub fn to_low(&self) -> Map {
        let mut low = map! {
            "state" => &self.state,
            "name" => self.name.clone(),
            "__sls__" => &self.sls,
            "__env__" => &self.saltenv,
            "__id__" => &self.id,
        };
        low.extend(self.arguments.clone());
        for (relation, references) in &self.relations {
            let references: Value = references.iter().map(Reference::to_value).collect();
            low.set(relation.keyword(), references);
        }
        low.set("order", self.order.clone());
        low.set("fun", &self.function);
        low
    }

    pub(crate) fn references(&self, relation: Relation) -> &[Reference] {
        let found = self.relations.iter().find(|(other, _)| *other == relation);
        found.map_or(&[], |(_, references)| references)
    }
}

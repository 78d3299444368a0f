//! The variables that every template of one render starts with.

use std::collections::HashMap;
use std::fmt::{self, Debug, Formatter};
use std::sync::Arc;

use minijinja::State;
use minijinja::value::{Enumerator, Object, ObjectRepr};
use parking_lot::{Mutex, MutexGuard};
use push_value::Map;

use super::bindings::Bindings;
use super::cache::Template;
use super::globals;
use super::imports::Imports;
use super::syntax::Syntax;
use crate::python::{KeyOrder, Result, Undefined, Value, fail, pairs_from_data};

/// The name by which the runtime finds the scope.
const ITSELF: &str = "__scope";

pub(super) struct Scope {
    pub(super) bindings: Arc<dyn Bindings>,
    template: Arc<Template>,
    variables: HashMap<String, Value>,
    imports: Mutex<Imports>,
}

impl Scope {
    pub(super) fn new(
        bindings: Arc<dyn Bindings>,
        template: Arc<Template>,
        variables: &Map,
    ) -> Result<Self> {
        let standard = Arc::clone(&bindings).globals();
        let standard = standard.into_iter().map(|(name, value)| (name.to_owned(), value));
        let given = pairs_from_data(variables, KeyOrder::Kept)?
            .into_iter()
            .map(|(name, value)| (name.to_string(), value));
        let imports = Imports::starting_in(variables.get("tpldir").map(ToString::to_string));
        Ok(Self {
            bindings,
            template,
            variables: standard.chain(given).collect(),
            imports: Mutex::new(imports),
        })
    }

    pub(super) fn of(state: &State) -> Result<Arc<Self>> {
        let scope = state.lookup(ITSELF).and_then(|value| value.downcast_object());
        scope.ok_or_else(|| fail(format!("the name '{ITSELF}' is reserved")))
    }

    pub(super) fn syntax(&self) -> &Syntax {
        &self.template.syntax
    }

    pub(super) fn imports(&self) -> MutexGuard<'_, Imports> {
        self.imports.lock()
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.variables.keys().map(String::as_str)
    }
}

impl Debug for Scope {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("Scope")
    }
}

impl Object for Scope {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Value> {
        if name == ITSELF {
            return Some(Value::from_dyn_object(Arc::clone(self)));
        }
        let found = self.variables.get(name).cloned().or_else(|| globals::find(name));
        Some(found.unwrap_or_else(|| Value::from_object(Undefined::Variable(name.into()))))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.names().map(Value::from).collect())
    }
}

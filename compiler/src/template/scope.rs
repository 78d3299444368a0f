//! The variables that every template of one render starts with.

use std::collections::HashMap;
use std::fmt::{self, Debug, Formatter};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::State;
use minijinja::value::{Enumerator, Object, ObjectRepr};
use push_value::Map;

use super::globals;
use super::imports::Imports;
use super::library::{Library, Template};
use super::python::{KeyOrder, Result, Undefined, Value, fail, thaw_map};
use super::syntax::Syntax;
use crate::functions::{Context, Salt};
use crate::tree::Files;

/// The name by which the runtime finds the scope.
const ITSELF: &str = "__scope";

pub(super) struct Scope {
    context: Arc<Context>,
    template: Arc<Template>,
    variables: HashMap<String, Value>,
    imports: Mutex<Imports>,
}

impl Scope {
    pub(super) fn new(context: Context, template: Arc<Template>, variables: &Map) -> Result<Self> {
        let context = Arc::new(context);
        let standard = [
            ("salt", Salt::object(&context)),
            ("grains", context.grains.clone()),
            ("pillar", context.pillar.clone()),
            ("opts", context.opts.clone()),
            ("saltenv", context.saltenv.as_str().into()),
        ];
        let standard = standard.into_iter().map(|(name, value)| (name.to_owned(), value));
        let given = thaw_map(variables, KeyOrder::Kept)?
            .into_iter()
            .map(|(name, value)| (name.to_string(), value));
        let imports = Imports::starting_in(variables.get("tpldir").map(ToString::to_string));
        Ok(Self {
            context,
            template,
            variables: standard.chain(given).collect(),
            imports: Mutex::new(imports),
        })
    }

    pub(super) fn of(state: &State) -> Result<Arc<Self>> {
        let scope = state.lookup(ITSELF).and_then(|value| value.downcast_object());
        scope.ok_or_else(|| fail(format!("the name '{ITSELF}' is reserved")))
    }

    pub(super) fn context(&self) -> &Context {
        &self.context
    }

    pub(super) fn library(&self) -> &Library {
        &self.context.renderer.tree().templates
    }

    pub(super) fn files(&self) -> &Files {
        self.context.files()
    }

    pub(super) fn saltenv(&self) -> &str {
        &self.context.saltenv
    }

    pub(super) fn syntax(&self) -> &Syntax {
        &self.template.syntax
    }

    pub(super) fn imports(&self) -> MutexGuard<'_, Imports> {
        self.imports.lock().unwrap_or_else(PoisonError::into_inner)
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

//! The names that Salt and its installed extensions have. Whether a module loads is the host's to say.

use push_value::{Map, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModuleKind {
    State,
    Function,
    Runner,
}

pub struct Catalog(Value);

impl Catalog {
    pub(super) fn new(content: Value) -> Self {
        Self(content)
    }

    /// Its parameters in brackets, and its summary.
    pub fn describe(&self, kind: ModuleKind, name: &str) -> Option<(&str, &str)> {
        self.of_kind(kind)?.get(name)?.as_str()?.split_once('\n')
    }

    pub fn has(&self, kind: ModuleKind, name: &str) -> bool {
        self.describe(kind, name).is_some()
    }

    pub fn names(&self, kind: ModuleKind) -> impl Iterator<Item = &str> {
        self.of_kind(kind).into_iter().flat_map(|it| it.keys()).filter_map(Value::as_str)
    }

    fn of_kind(&self, kind: ModuleKind) -> Option<&Map> {
        let key = match kind {
            ModuleKind::State => "states",
            ModuleKind::Function => "functions",
            ModuleKind::Runner => "runners",
        };
        self.0.as_map()?.get(key)?.as_map()
    }
}

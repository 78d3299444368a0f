//! States as they are declared (Salt's "high data"), from all files of a run.

mod data;
mod declaration;
mod extend;
mod include;
mod inverse;

use std::collections::HashSet;

use indexmap::IndexMap;
use push_value::{Value, fnmatch};

use super::graph::{Reference, Relation};
use crate::diagnostic::{Diagnostic, Place};
use crate::sls::context::CompileContext;

/// Salt numbers states from here, in the order of their definition.
const FIRST_ORDER: i128 = 10_000;

#[derive(Default)]
pub(crate) struct High {
    pub declarations: IndexMap<String, Declaration>,
    pub files: Vec<File>,
    pub exclusions: Vec<Exclusion>,
    extensions: Vec<(String, Declaration)>,
    numbered: i128,
}

/// An SLS file. Others are named by their index in [`High::files`].
pub(crate) struct File {
    pub sls: String,
    pub saltenv: String,
    /// The file whose include brought this one in.
    pub parent: Option<usize>,
    /// All that it includes, whoever brought them in.
    pub includes: Vec<usize>,
    pub has_excluded_states: bool,
}

/// What stands under one ID.
#[derive(Clone, Debug)]
pub(crate) struct Declaration {
    pub place: Place,
    pub file: usize,
    pub states: Vec<State>,
}

#[derive(Clone, Debug)]
pub(crate) struct State {
    pub module: String,
    /// Only an extension can do without.
    pub function: Option<String>,
    pub place: Place,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug)]
pub(crate) struct Argument {
    pub place: Place,
    pub setting: ArgumentValue,
}

#[derive(Clone, Debug)]
pub(crate) enum ArgumentValue {
    Plain { key: Value, value: Value },
    Names(Vec<(Value, Vec<Argument>)>),
    Relation(Relation, Vec<Reference>),
}

pub(crate) enum Exclusion {
    Sls(String),
    Id(String),
}

impl High {
    /// Applies `extend`, `use`, the `_in` requisites and `exclude`, in Salt's order.
    pub(crate) fn resolve(&mut self, context: &mut CompileContext) {
        extend::apply_extensions(self, context);
        for (id, declaration) in &self.declarations {
            for state in declaration.states.iter().filter(|it| it.function.is_none()) {
                let message = format!("'{id}' names no function of '{}'", state.module);
                let help = format!("write {}.FUNCTION", state.module);
                context.refuse(Diagnostic::new(state.place.clone(), message).with_help(help));
            }
        }
        inverse::apply_inverses(self, context);
        if !self.exclusions.is_empty() {
            self.apply_exclusions();
        }
    }

    fn apply_exclusions(&mut self) {
        let mut ids = HashSet::new();
        let mut files = vec![false; self.files.len()];
        for exclusion in &self.exclusions {
            match exclusion {
                Exclusion::Id(id) => drop(ids.insert(id)),
                Exclusion::Sls(pattern) => {
                    for (excluded, file) in files.iter_mut().zip(&self.files) {
                        *excluded |= fnmatch(pattern, &file.sls);
                    }
                }
            }
        }
        self.declarations.retain(|id, declaration| {
            let is_excluded = files[declaration.file] || ids.contains(id);
            self.files[declaration.file].has_excluded_states |= is_excluded;
            !is_excluded
        });
    }

    /// Whether a file has lost its say over other files' states. A glob does not take that away.
    fn is_silenced(&self, file: usize) -> bool {
        let name = &self.files[file].sls;
        let mut exclusions = self.exclusions.iter();
        exclusions.any(|it| matches!(it, Exclusion::Sls(sls) if sls == name))
    }
}

impl Declaration {
    fn state(&self, module: &str) -> Option<&State> {
        self.states.iter().find(|state| state.module == module)
    }
}

impl State {
    fn has(&self, key: &str) -> bool {
        self.arguments.iter().any(|it| it.key() == Some(key))
    }
}

impl Argument {
    fn plain(place: Place, key: &str, value: impl Into<Value>) -> Self {
        let (key, value) = (key.into(), value.into());
        let setting = ArgumentValue::Plain { key, value };
        Self { place, setting }
    }

    /// `None` for a key that YAML has read as a number or the like.
    pub(crate) fn key(&self) -> Option<&str> {
        match &self.setting {
            ArgumentValue::Plain { key, .. } => key.as_str(),
            ArgumentValue::Names(_) => Some("names"),
            ArgumentValue::Relation(relation, _) => Some(relation.keyword()),
        }
    }

    fn as_str(&self) -> Option<&str> {
        match &self.setting {
            ArgumentValue::Plain { value, .. } => value.as_str(),
            _ => None,
        }
    }
}

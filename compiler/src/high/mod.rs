//! States as they are declared (Salt's "high data"), from all files of a run.

mod data;
mod declaration;
mod extend;
mod include;
mod inverse;

use std::collections::HashSet;

use indexmap::IndexMap;
use push_inventory::glob_match;
use push_value::{Value, map};

use crate::context::Context;
use crate::{Diagnostic, Place, Requisite};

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
    pub setting: Setting,
}

#[derive(Clone, Debug)]
pub(crate) enum Setting {
    Plain { key: Value, value: Value },
    Names(Vec<(Value, Vec<Argument>)>),
    Relation(Relation, Vec<Reference>),
}

/// A keyword whose value is a list of other states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    To(Requisite),
    /// The `_in` form.
    From(Requisite),
    Use,
    UseIn,
}

#[derive(Clone, Debug)]
pub(crate) struct Reference {
    /// A state module, `sls` or `id`; nothing for a bare ID.
    pub module: Option<String>,
    pub target: String,
    pub place: Place,
}

pub(crate) enum Exclusion {
    Sls(String),
    Id(String),
}

impl High {
    /// Applies `extend`, `use`, the `_in` requisites and `exclude`, in Salt's order.
    pub(crate) fn resolve(&mut self, context: &mut Context) {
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
                        *excluded |= glob_match(pattern, &file.sls);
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
        let setting = Setting::Plain { key, value };
        Self { place, setting }
    }

    /// `None` for a key that YAML has read as a number or the like.
    pub(crate) fn key(&self) -> Option<&str> {
        match &self.setting {
            Setting::Plain { key, .. } => key.as_str(),
            Setting::Names(_) => Some("names"),
            Setting::Relation(relation, _) => Some(relation.keyword()),
        }
    }

    fn as_str(&self) -> Option<&str> {
        match &self.setting {
            Setting::Plain { value, .. } => value.as_str(),
            _ => None,
        }
    }
}

impl Relation {
    const KEYWORDS: [(&str, Self); 19] = [
        ("require", Self::To(Requisite::Require)),
        ("require_any", Self::To(Requisite::RequireAny)),
        ("require_in", Self::From(Requisite::Require)),
        ("watch", Self::To(Requisite::Watch)),
        ("watch_any", Self::To(Requisite::WatchAny)),
        ("watch_in", Self::From(Requisite::Watch)),
        ("onchanges", Self::To(Requisite::OnChanges)),
        ("onchanges_any", Self::To(Requisite::OnChangesAny)),
        ("onchanges_in", Self::From(Requisite::OnChanges)),
        ("onfail", Self::To(Requisite::OnFail)),
        ("onfail_any", Self::To(Requisite::OnFailAny)),
        ("onfail_all", Self::To(Requisite::OnFailAll)),
        ("onfail_in", Self::From(Requisite::OnFail)),
        ("prereq", Self::To(Requisite::Prereq)),
        ("prereq_in", Self::From(Requisite::Prereq)),
        ("listen", Self::To(Requisite::Listen)),
        ("listen_in", Self::From(Requisite::Listen)),
        ("use", Self::Use),
        ("use_in", Self::UseIn),
    ];

    fn from_keyword(word: &str) -> Option<Self> {
        let found = Self::KEYWORDS.iter().find(|(keyword, _)| *keyword == word);
        found.map(|(_, relation)| *relation)
    }

    pub(crate) fn keyword(self) -> &'static str {
        let found = Self::KEYWORDS.iter().find(|(_, other)| *other == self);
        found.map_or("", |(keyword, _)| keyword)
    }
}

impl Reference {
    pub(crate) fn to_value(&self) -> Value {
        match &self.module {
            Some(module) => map! { module => &self.target }.into(),
            None => (&self.target).into(),
        }
    }

    pub(crate) fn complaint(&self, keyword: &str, fault: &str) -> Diagnostic {
        let module = self.module.as_ref().map(|module| format!("{module}: "));
        let (module, target) = (module.unwrap_or_default(), &self.target);
        let message = format!("{keyword} names '{module}{target}', {fault}");
        Diagnostic::new(self.place.clone(), message).with_word(target)
    }
}

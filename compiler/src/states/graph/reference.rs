//! Requisites as they are written, before they are linked.

use push_value::{Map, Value, map};

use super::Requisite;
use crate::diagnostic::{Diagnostic, Place};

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

impl Relation {
    pub(crate) const KEYWORDS: [(&str, Self); 19] = [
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

    pub(crate) fn from_keyword(word: &str) -> Option<Self> {
        let found = Self::KEYWORDS.iter().find(|(keyword, _)| *keyword == word);
        found.map(|(_, relation)| *relation)
    }

    /// Whether `disabled_requisites` names it.
    pub(crate) fn is_disabled(self, opts: &Map) -> bool {
        let Some(disabled) = opts.get("disabled_requisites") else { return false };
        let disabled = disabled.as_list().unwrap_or(std::slice::from_ref(disabled));
        disabled.iter().any(|keyword| keyword.as_str() == Some(self.keyword()))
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

    pub(crate) fn problem(&self, keyword: &str, fault: &str) -> Diagnostic {
        let module = self.module.as_ref().map(|module| format!("{module}: "));
        let (module, target) = (module.unwrap_or_default(), &self.target);
        let message = format!("{keyword} names '{module}{target}', {fault}");
        Diagnostic::new(self.place.clone(), message).with_word(target)
    }
}

//! `source` and `sources` of the states that add text: templates, unless told otherwise.

use crate::args::Arguments;
use crate::builtin::file::{Sources, Templating};
use crate::facts::{Facts, Needs, PlanError};
use crate::plan::Claim;

pub(super) struct Snippets {
    sources: Vec<Sources>,
    templating: Option<Templating>,
}

impl Snippets {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        Self {
            sources: Sources::parse_each(arguments),
            templating: Templating::parse_unless_off(arguments),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    pub(super) fn needs(&self, facts: &Facts, needs: &mut Needs, name: &str) {
        needs.note(self.texts(facts, name));
    }

    pub(super) fn claims(&self) -> impl Iterator<Item = Claim> {
        self.sources.iter().flat_map(Sources::claims)
    }

    /// One text for each source, for the file `name`.
    pub(super) fn texts(&self, facts: &Facts, name: &str) -> Result<Vec<String>, PlanError> {
        let mut texts = Vec::new();
        PlanError::for_each(&self.sources, |sources| {
            let text = sources.first(facts)?.text(facts, name, self.templating.as_ref())?;
            texts.push(text.as_str().to_owned());
            Ok(())
        })?;
        Ok(texts)
    }
}

//! A configuration file, parsed once for the whole fleet.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{Directive, Local};
use crate::error::Error;
use crate::ssh::pattern;

/// As in OpenSSH.
const MAX_INCLUDE_DEPTH: usize = 16;

#[derive(Default)]
pub(super) struct File {
    sections: Vec<Section>,
    /// The sections that only name hosts, by name, so that a long file costs a host nothing.
    named: HashMap<String, Vec<usize>>,
    general: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Section {
    /// Its `Host` or `Match` line; none at the top of a file.
    pub(super) header: Option<Directive>,
    pub(super) items: Vec<Item>,
}

pub(super) enum Item {
    Directive(Directive),
    Included(File),
    /// Its files depend on the host.
    WithTokens(Include),
}

/// One word of an `Include` line.
pub(super) struct Include {
    pub(super) directive: Directive,
    pub(super) pattern: String,
    base: PathBuf,
    depth: usize,
}

impl File {
    /// A file that does not exist is empty. Relative `Include`s start at `base`.
    pub(super) fn read(
        path: &Path,
        base: &Path,
        local: &Local,
        depth: usize,
    ) -> Result<Self, Error> {
        let bytes = match std::fs::read(path) {
            Ok(bytes) => bytes,
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::IsADirectory) => {
                Vec::new()
            }
            Err(error) => {
                return Err(Error::Config(format!("cannot read {}: {error}", path.display())));
            }
        };
        let mut file = Self::default();
        let mut section = Section::default();
        for (index, line) in
            String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines().enumerate()
        {
            let Some(directive) =
                Directive::parse(line, &format!("{}:{}", path.display(), index + 1))?
            else {
                continue;
            };
            match directive.keyword.as_str() {
                "host" | "match" => {
                    file.add(std::mem::replace(
                        &mut section,
                        Section { header: Some(directive), items: Vec::new() },
                    ));
                }
                "include" => section.items.extend(include(&directive, base, local, depth)?),
                _ => section.items.push(Item::Directive(directive)),
            }
        }
        file.add(section);
        Ok(file)
    }

    fn add(&mut self, section: Section) {
        let index = self.sections.len();
        match &section.header {
            Some(header)
                if header.keyword == "host"
                    && header.words.iter().all(|name| pattern::is_literal(name)) =>
            {
                header
                    .words
                    .iter()
                    .for_each(|name| self.named.entry(name.clone()).or_default().push(index));
            }
            _ => self.general.push(index),
        }
        self.sections.push(section);
    }

    /// The sections that may apply to `host`, in order.
    pub(super) fn sections_for(&self, host: &str) -> impl Iterator<Item = &Section> {
        let mut indices =
            [self.named.get(host).map_or(&[][..], Vec::as_slice), &self.general].concat();
        indices.sort_unstable();
        indices.into_iter().filter_map(|index| self.sections.get(index))
    }

    /// Whether any `Match` line has this criterion.
    pub(super) fn matches_on(&self, criterion: &str) -> bool {
        self.sections.iter().any(|section| {
            let words = section
                .header
                .iter()
                .filter(|header| header.keyword == "match")
                .flat_map(|header| &header.words);
            words.into_iter().any(|word| word.to_ascii_lowercase().starts_with(criterion))
                || section
                    .items
                    .iter()
                    .any(|item| matches!(item, Item::Included(file) if file.matches_on(criterion)))
        })
    }
}

fn include(
    directive: &Directive,
    base: &Path,
    local: &Local,
    depth: usize,
) -> Result<Vec<Item>, Error> {
    if depth >= MAX_INCLUDE_DEPTH {
        return Err(directive.error("is nested too deeply: does a file include itself?"));
    }
    let mut items = Vec::new();
    for word in &directive.words {
        let include = Include {
            directive: directive.clone(),
            pattern: word.clone(),
            base: base.into(),
            depth,
        };
        if word.contains('%') || word.contains("${") {
            items.push(Item::WithTokens(include));
        } else {
            items.extend(
                include.files(&local.expand_home(word), local)?.into_iter().map(Item::Included),
            );
        }
    }
    Ok(items)
}

impl Include {
    /// `pattern` is its own, expanded.
    pub(super) fn files(&self, pattern: &Path, local: &Local) -> Result<Vec<File>, Error> {
        let options =
            glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let paths = glob::glob_with(&self.base.join(pattern).to_string_lossy(), options);
        let paths = paths.map_err(|_| self.directive.bad_value())?.flatten();
        paths.map(|path| File::read(&path, &self.base, local, self.depth + 1)).collect()
    }
}

//! apt's files of sources, in either format. An edit leaves the rest of the file as it is.

use std::path::Path;

use indexmap::IndexMap;
use itertools::{Itertools, iproduct};

use super::entry::SourceEntry;

/// The options whose names differ between the formats by more than their case. Each is a list.
const RENAMED: [(&str, &str); 3] =
    [("arch", "Architectures"), ("lang", "Languages"), ("target", "Targets")];

pub(super) struct SourceList {
    pub(super) has_stanzas: bool,
    /// Lines or stanzas, each with its line breaks and the entries that it gives.
    blocks: Vec<(String, Vec<SourceEntry>)>,
}

impl SourceList {
    pub(super) fn parse(path: &Path, text: &str) -> Self {
        let has_stanzas = path.extension().is_some_and(|extension| extension == "sources");
        let lines = text.split_inclusive('\n');
        let blocks = if has_stanzas {
            let paragraphs = lines.chunk_by(|line| line.trim().is_empty());
            let texts = paragraphs.into_iter().map(|(_, lines)| lines.collect::<String>());
            texts.map(|text| (text.clone(), read_stanza(&text))).collect()
        } else {
            lines
                .map(|line| (line.to_owned(), SourceEntry::parse(line).into_iter().collect()))
                .collect()
        };
        Self { has_stanzas, blocks }
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &SourceEntry> {
        self.blocks.iter().flat_map(|(_, entries)| entries)
    }

    pub(super) fn add(&mut self, entry: SourceEntry) {
        let text = self.text();
        let gap = match (
            text.is_empty() || text.ends_with("\n\n"),
            text.ends_with('\n'),
            self.has_stanzas,
        ) {
            (true, ..) | (false, true, false) => "",
            (false, false, true) => "\n\n",
            _ => "\n",
        };
        let entries = vec![entry];
        self.blocks.push((gap.to_owned() + &write(&entries, self.has_stanzas), entries));
    }

    /// A stanza that gives several entries is split as far as it takes.
    pub(super) fn replace(&mut self, old: &SourceEntry, new: Option<SourceEntry>) {
        for (text, entries) in &mut self.blocks {
            if let Some(index) = entries.iter().position(|entry| entry == old) {
                entries.splice(index..=index, new);
                let comments = text
                    .split_inclusive('\n')
                    .filter(|line| self.has_stanzas && line.starts_with('#'));
                *text = comments.collect::<String>() + &write(entries, self.has_stanzas);
                return;
            }
        }
    }

    pub(super) fn text(&self) -> String {
        self.blocks.iter().map(|(text, _)| text.as_str()).collect()
    }
}

fn read_stanza(text: &str) -> Vec<SourceEntry> {
    let mut fields: IndexMap<String, String> = IndexMap::new();
    for line in text.trim_start_matches('\u{feff}').lines().filter(|line| !line.starts_with('#')) {
        match (line.starts_with([' ', '\t']), line.split_once(':'), fields.last_mut()) {
            (true, _, Some((_, value))) => value.extend(["\n", line]),
            (_, Some((name, value)), _) => {
                drop(fields.insert(name.to_lowercase(), value.trim().to_owned()))
            }
            _ => {}
        }
    }
    let mut take = |name: &str| -> Vec<String> {
        fields
            .shift_remove(name)
            .unwrap_or_default()
            .split_whitespace()
            .map(str::to_owned)
            .collect()
    };
    let [kinds, uris, suites, components, enabled] =
        ["types", "uris", "suites", "components", "enabled"].map(&mut take);
    let option = |(name, value): (String, String)| match RENAMED
        .iter()
        .find(|(_, long)| long.eq_ignore_ascii_case(&name))
    {
        Some((short, _)) => ((*short).to_owned(), value.split_whitespace().join(",")),
        None => (name, value),
    };
    let template = SourceEntry {
        disabled: enabled
            .iter()
            .any(|word| ["no", "false", "off", "0"].contains(&word.to_lowercase().as_str())),
        options: fields.into_iter().map(option).collect(),
        components,
        ..SourceEntry::default()
    };
    iproduct!(kinds, uris, suites)
        .map(|(kind, uri, suite)| SourceEntry { kind, uri, suite, ..template.clone() })
        .collect()
}

fn write(entries: &[SourceEntry], as_stanzas: bool) -> String {
    if !as_stanzas {
        return entries.iter().map(|entry| format!("{entry}\n")).join("");
    }
    let alike = |a: &SourceEntry, b: &SourceEntry| {
        *a == SourceEntry { suite: a.suite.clone(), ..b.clone() }
    };
    entries.chunk_by(alike).filter_map(write_stanza).join("\n")
}

/// `entries` differ in their suites alone.
fn write_stanza(entries: &[SourceEntry]) -> Option<String> {
    let entry = entries.first()?;
    let mut fields = vec![
        ("Types".to_owned(), entry.kind.clone()),
        ("URIs".to_owned(), entry.uri.clone()),
        ("Suites".to_owned(), entries.iter().map(|entry| &entry.suite).join(" ")),
        ("Components".to_owned(), entry.components.join(" ")),
        ("Enabled".to_owned(), if entry.disabled { "no" } else { "" }.to_owned()),
    ];
    let capitalised = |word: &str| {
        word.chars()
            .take(1)
            .flat_map(char::to_uppercase)
            .chain(word.chars().skip(1))
            .collect::<String>()
    };
    fields.extend(entry.options.iter().map(|(name, value)| {
        match RENAMED.iter().find(|(short, _)| short == name) {
            Some((_, long)) => ((*long).to_owned(), value.replace(',', " ")),
            None => (name.split('-').map(capitalised).join("-"), value.clone()),
        }
    }));
    let comment = (!entry.comment.is_empty()).then(|| format!("# {}\n", entry.comment));
    let lines = fields
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| format!("{name}: {value}\n"));
    Some(comment.into_iter().chain(lines).collect())
}

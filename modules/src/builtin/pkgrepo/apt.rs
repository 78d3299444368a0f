//! Repositories under apt.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use push_value::{Map, Value, map};

use super::entry::SourceEntry;
use super::revision::{Revision, read_folder, read_text};
use super::source_list::SourceList;
use crate::args::Arguments;
use crate::facts::{Facts, PlanError};

const MAIN_LIST: &str = "/etc/apt/sources.list";
const FOLDER: &str = "/etc/apt/sources.list.d";

/// What the arguments say of an entry, beyond the line in `name`.
#[derive(Default)]
pub(super) struct AptSource {
    name: String,
    pub(super) ppa: Option<String>,
    file: Option<PathBuf>,
    clean_file: bool,
    uri: Option<String>,
    suite: Option<String>,
    components: Option<String>,
    options: Vec<(&'static str, String)>,
}

impl AptSource {
    /// Reads only what tells which entry is meant.
    pub(super) fn parse_name(arguments: &mut Arguments) -> Self {
        arguments.unsupported(&["consolidate", "ppa_auth", "keyid_ppa"]);
        let name = arguments.name();
        let ppa = arguments.text(
            "ppa",
            "A Launchpad archive, as `owner/name`. It takes `add-apt-repository` (apt).",
        );
        let ppa =
            ppa.as_deref().map(|ppa| ppa.trim_start_matches("ppa:")).or(name.strip_prefix("ppa:"));
        Self { ppa: ppa.map(str::to_owned), name, ..Self::default() }
    }

    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let architectures =
            arguments.list("architectures", "The architectures to fetch, parted by commas (apt).");
        let trusted = arguments.flag("trusted", "Whether the repository needs no signature (apt).");
        let options = [
            ("arch", Some(architectures.join(",").replace(' ', ""))),
            ("signed-by", arguments.text("signedby", "The file with the repository's keys (apt).")),
            ("trusted", trusted.filter(|trusted| *trusted).map(|_| "yes".to_owned())),
        ];
        Self {
            file: arguments
                .text("file", "The `.list` or `.sources` file for a new entry (apt).")
                .map(PathBuf::from),
            clean_file: arguments.is_set("clean_file", "Keep no other entry in `file` (apt)."),
            uri: arguments.text("uri", "The address, instead of the one in `name` (apt)."),
            suite: arguments.text("dist", "The suite, instead of the one in `name` (apt)."),
            components: arguments.text(
                "comps",
                "The components, parted by commas, instead of those in `name` (apt).",
            ),
            options: options
                .into_iter()
                .filter_map(|(name, value)| Some((name, value.filter(|value| !value.is_empty())?)))
                .collect(),
            ..Self::parse_name(arguments)
        }
    }

    /// The entry as `name` has it.
    fn named(&self, facts: &Facts) -> Result<SourceEntry, PlanError> {
        let line = match &self.ppa {
            Some(ppa) => {
                let codename = facts.host().grains().get("oscodename").unwrap_or_default();
                format!("deb http://ppa.launchpad.net/{ppa}/ubuntu {codename} main")
            }
            None => self.name.clone(),
        };
        let mistake = || {
            PlanError::failed(format!(
                "{line:?} is not a line of sources.list, such as `deb URL SUITE COMPONENT`"
            ))
        };
        SourceEntry::parse(&line).ok_or_else(mistake)
    }

    pub(super) fn wanted(
        &self,
        facts: &Facts,
        enabled: bool,
        comments: &[String],
    ) -> Result<SourceEntry, PlanError> {
        let mut entry = self.named(facts)?;
        entry.disabled |= !enabled;
        entry.uri = self.uri.clone().unwrap_or(entry.uri);
        entry.suite = self.suite.clone().unwrap_or(entry.suite);
        if let Some(components) = &self.components {
            entry.components =
                components.replace(',', " ").split_whitespace().map(str::to_owned).collect();
        }
        entry
            .options
            .extend(self.options.iter().map(|(name, value)| ((*name).to_owned(), value.clone())));
        if !comments.is_empty() {
            entry.comment = comments.join(" ").split_whitespace().join(" ");
        }
        match SourceEntry::parse(&entry.to_string()) {
            Some(reread) if reread == entry => Ok(entry),
            _ => Err(PlanError::failed(format!(
                "{:?} is not one line of sources.list",
                entry.to_string()
            ))),
        }
    }

    pub(super) fn manage(
        &self,
        facts: &Facts,
        mut wanted: SourceEntry,
    ) -> Result<Revision, PlanError> {
        let named = self.named(facts)?;
        let mut lists = self.lists(facts)?;
        let found = (lists.iter().enumerate())
            .flat_map(|(index, (_, list))| list.entries().map(move |entry| (index, entry)))
            .filter(|(_, entry)| wanted.overlaps(entry) || named.overlaps(entry))
            .min_by_key(|(_, entry)| (entry.disabled, !wanted.means_the_same(entry)))
            .map(|(index, entry)| (index, entry.clone()));
        let file = self.file.as_deref().unwrap_or(Path::new(MAIN_LIST));
        let mut home = lists.iter().position(|(path, _)| path == file).unwrap_or_default();
        let cleans = self.clean_file && self.file.is_some();

        let mut changes = map! { "repo" => self.ppa.as_ref().map_or(self.name.clone(), |ppa| format!("ppa:{ppa}")) };
        if let Some((index, old)) = &found {
            let in_stanza = lists[*index].1.has_stanzas;
            if (in_stanza && !cleans) || self.ppa.is_some() {
                // Its other suites keep these options, and apt wants them alike.
                wanted.options = old.options.clone().into_iter().chain(wanted.options).collect();
            }
            let has_comment =
                in_stanza || wanted.comment.is_empty() || wanted.comment == old.comment;
            let strays = lists[home]
                .1
                .entries()
                .filter(|entry| cleans && !entry.disabled && *entry != old)
                .join("\n");
            if wanted.means_the_same(old) && has_comment && strays.is_empty() {
                return Ok(Revision::default());
            }
            if !cleans && (in_stanza || self.file.is_none()) {
                home = *index;
            }
            changes = differences(old, &wanted, strays);
        }

        let mut revision = Revision::with_changes(changes);
        if cleans {
            lists[home].1 = SourceList::parse(file, "");
        }
        match found {
            Some((index, old)) if index == home && !cleans => {
                lists[home].1.replace(&old, Some(wanted))
            }
            Some((index, old)) if index != home => {
                lists[index].1.replace(&old, None);
                revision.write(&lists[index].0, lists[index].1.text());
                lists[home].1.add(wanted);
            }
            _ => lists[home].1.add(wanted),
        }
        revision.write(&lists[home].0, lists[home].1.text());
        Ok(revision)
    }

    pub(super) fn remove(&self, facts: &Facts) -> Result<Revision, PlanError> {
        let named = self.named(facts)?;
        let is_meant = |entry: &SourceEntry| {
            let is_source_of_ppa = self.ppa.is_some()
                && named.overlaps(&SourceEntry { kind: named.kind.clone(), ..entry.clone() });
            is_source_of_ppa
                || (named.overlaps(entry) && named.architectures() == entry.architectures())
        };
        let mut revision = Revision::default();
        for (path, mut list) in self.lists(facts)? {
            let meant: Vec<SourceEntry> =
                list.entries().filter(|entry| is_meant(entry)).cloned().collect();
            for old in &meant {
                let mut rest = old.clone();
                rest.components.retain(|name| {
                    !named.components.is_empty() && !named.components.contains(name)
                });
                list.replace(old, Some(rest).filter(|rest| !rest.components.is_empty()));
            }
            match (meant.is_empty(), list.entries().next()) {
                (true, _) => {}
                (false, None) if path.starts_with(FOLDER) => revision.remove(&path),
                (false, _) => revision.write(&path, list.text()),
            }
        }
        Ok(revision)
    }

    /// The files that hold `wanted`, or are to.
    pub(super) fn files(
        &self,
        facts: &Facts,
        wanted: &SourceEntry,
    ) -> Result<Vec<PathBuf>, PlanError> {
        let holds = |list: &SourceList| list.entries().any(|entry| wanted.overlaps(entry));
        let lists = self.lists(facts)?.into_iter().filter(|(_, list)| holds(list));
        Ok(lists.map(|(path, _)| path).chain(self.file.clone()).collect())
    }

    /// The main list, those that apt reads besides, and `file`; a file that is not there is empty.
    fn lists(&self, facts: &Facts) -> Result<Vec<(PathBuf, SourceList)>, PlanError> {
        let paths = [Some(Path::new(MAIN_LIST)), self.file.as_deref()];
        let mut texts = Vec::new();
        let named = PlanError::for_each(paths.into_iter().flatten(), |path| {
            texts.push((
                path.to_owned(),
                read_text(facts, &facts.absolute(&path.to_string_lossy())?)?,
            ));
            Ok(())
        });
        let ((), others) =
            PlanError::both(named, read_folder(facts, FOLDER, &["list", "sources"]))?;
        let texts = texts.into_iter().chain(others).unique_by(|(path, _)| path.clone());
        Ok(texts.map(|(path, text)| (path.clone(), SourceList::parse(&path, &text))).collect())
    }
}

fn differences(old: &SourceEntry, new: &SourceEntry, strays: String) -> Map {
    let view = |entry: &SourceEntry, strays: String| -> [(&str, Value); 6] {
        [
            ("line", entry.to_string().into()),
            ("comps", entry.components.clone().into()),
            ("architectures", entry.architectures().into()),
            ("dist", entry.suite.clone().into()),
            ("disabled", entry.disabled.into()),
            ("other entries", strays.into()),
        ]
    };
    (view(old, strays).into_iter().zip(view(new, String::new())))
        .filter(|(old, new)| old != new)
        .map(|((key, old), (_, new))| (key, map! { "old" => old, "new" => new }))
        .collect()
}

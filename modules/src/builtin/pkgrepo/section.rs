//! Repositories under dnf, yum, zypper and pacman, where each is a section of an INI file.

use std::ops::Range;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use push_value::{Map, Value, map};

use super::revision::{Revision, read_folder, read_text};
use crate::args::items;
use crate::facts::{Facts, PlanError};

const PACMAN_SETTINGS: &str = "/etc/pacman.conf";
/// A repository is found by one of these.
const ADDRESSES: [&str; 5] = ["baseurl", "mirrorlist", "metalink", "Server", "Include"];

pub(super) struct Section<'a> {
    pub(super) manager: &'a str,
    pub(super) name: &'a str,
}

/// A file's lines, and which of them are the section.
struct Found {
    path: PathBuf,
    lines: Vec<String>,
    span: Range<usize>,
}

impl Section<'_> {
    fn folder(&self) -> &'static str {
        if self.manager == "zypper" { "/etc/zypp/repos.d" } else { "/etc/yum.repos.d" }
    }

    fn find(&self, facts: &Facts) -> Result<Option<Found>, PlanError> {
        if self.name.is_empty()
            || self.name == "options"
            || self.name.contains(|c: char| "/[]".contains(c) || c.is_control())
        {
            return Err(PlanError::failed(format!(
                "{:?} cannot be the name of a repository under {}",
                self.name, self.manager
            )));
        }
        let files = match self.manager {
            "pacman" => {
                vec![(PACMAN_SETTINGS.into(), read_text(facts, Path::new(PACMAN_SETTINGS))?)]
            }
            _ => read_folder(facts, self.folder(), &["repo"])?,
        };
        let heading = format!("[{}]", self.name);
        Ok(files.into_iter().find_map(|(path, text)| {
            let lines: Vec<String> = text.lines().map(str::to_owned).collect();
            let start = lines
                .iter()
                .position(|line| line.trim_start_matches('\u{feff}').trim() == heading)?;
            let body = lines[start + 1..].iter().take_while(|line| !line.starts_with('['));
            // What follows the last setting may well be about the next section.
            let length = body
                .enumerate()
                .filter(|(_, line)| !is_remark(line))
                .last()
                .map_or(0, |(index, _)| index + 1);
            Some(Found { path, lines, span: start..start + 1 + length })
        }))
    }

    /// The settings by this manager's names for them. One without a value is to be taken out.
    fn translate(&self, given: &Map) -> IndexMap<String, Value> {
        let translate = |(key, value): (&Value, &Value)| {
            let key = key.to_string();
            let key = match (self.manager, key.as_str()) {
                ("pacman", "baseurl") => "Server",
                ("pacman", "mirrorlist") => "Include",
                ("pacman", "siglevel") => "SigLevel",
                ("pacman", "gpgcheck") => {
                    return Some((
                        "SigLevel".to_owned(),
                        if is_on(&spelled(value)) { "Required" } else { "Never" }.into(),
                    ));
                }
                ("zypper", "url" | "mirrorlist") => "baseurl",
                ("zypper", "refresh") => "autorefresh",
                ("zypper", "cache") => "keeppackages",
                ("pacman", "name" | "enabled") | (_, "refresh") => return None,
                (_, key) => key,
            };
            Some((key.to_owned(), value.clone()))
        };
        let mut settings: IndexMap<_, _> = given.iter().filter_map(translate).collect();
        if ADDRESSES.iter().any(|key| settings.get(*key).is_some_and(Value::is_truthy)) {
            ADDRESSES
                .iter()
                .for_each(|key| _ = settings.entry((*key).to_owned()).or_insert(Value::Null));
        }
        settings
    }

    pub(super) fn manage(
        &self,
        facts: &Facts,
        given: &Map,
        comments: &[String],
    ) -> Result<Revision, PlanError> {
        let mut settings = self.translate(given);
        let found = self.find(facts)?;
        let is_new = found.is_none();
        if is_new && !ADDRESSES.iter().any(|key| settings.contains_key(*key)) {
            return Err(PlanError::failed(format!(
                "the new repository {} needs a `baseurl` or a `mirrorlist`",
                self.name
            )));
        }
        if is_new && self.manager != "pacman" && !settings.contains_key("name") {
            settings.shift_insert(0, "name".to_owned(), self.name.into());
        }
        let Found { path, mut lines, span } = found.map_or_else(|| self.begin(facts), Ok)?;

        let mut section = lines[span.clone()].to_vec();
        let mut changes = Map::new();
        for (key, value) in &settings {
            changes.extend(
                self.set(&mut section, key, value, is_new)
                    .map(|change| (key.into(), change.into())),
            );
        }
        let comments = comments
            .iter()
            .flat_map(|text| text.lines())
            .map(|line| format!("# {}", line.trim_start_matches(['#', ' '])));
        let comments: Vec<String> = comments.filter(|comment| !lines.contains(comment)).collect();
        if !comments.is_empty() {
            changes.set("comments", map! { "old" => Value::Null, "new" => comments.clone() });
        }
        if changes.is_empty() {
            return Ok(Revision::default());
        }
        section.splice(1..1, comments);
        lines.splice(span, section);
        let mut revision = Revision::with_changes(if is_new {
            map! { "repo" => self.name }
        } else {
            changes
        });
        revision.write(&path, lines.join("\n") + "\n");
        Ok(revision)
    }

    /// The file that holds it, or is to.
    pub(super) fn file(&self, facts: &Facts) -> Result<PathBuf, PlanError> {
        Ok(self.find(facts)?.map_or_else(|| self.begin(facts), Ok)?.path)
    }

    /// An empty section, at the end of the file where it belongs.
    fn begin(&self, facts: &Facts) -> Result<Found, PlanError> {
        let path = match self.manager {
            "pacman" => PathBuf::from(PACMAN_SETTINGS),
            _ => Path::new(self.folder()).join(format!("{}.repo", self.name)),
        };
        let mut lines: Vec<String> = read_text(facts, &path)?.lines().map(str::to_owned).collect();
        lines.extend(lines.last().is_some_and(|line| !line.is_empty()).then(String::new));
        lines.push(format!("[{}]", self.name));
        Ok(Found { path, span: lines.len() - 1..lines.len(), lines })
    }

    /// Gives the `old` and `new` value, if they differ.
    fn set(
        &self,
        section: &mut Vec<String>,
        key: &str,
        value: &Value,
        is_new: bool,
    ) -> Option<Map> {
        let start =
            section.iter().position(|line| line.split('=').next().map(str::trim_end) == Some(key));
        let span = start.map_or(section.len()..section.len(), |start| {
            let continued = section[start + 1..]
                .iter()
                .take_while(|line| line.starts_with([' ', '\t']) && !is_remark(line));
            start..start + 1 + continued.count()
        });
        let old =
            section[span.clone()].join("\n").split_once('=').map(|(_, old)| old.trim().to_owned());
        let new = Some(spelled(value)).filter(|new| !new.is_empty());
        let is_alike = match (&old, &new) {
            (Some(old), Some(new)) if value.as_bool().is_some() => is_on(old) == is_on(new),
            (Some(old), Some(new)) => old.split_whitespace().eq(new.split_whitespace()),
            (None, Some(new)) => key == "enabled" && is_on(new) && !is_new,
            (old, None) => old.is_none(),
        };
        if is_alike {
            return None;
        }
        let sign = if self.manager == "pacman" { " = " } else { "=" };
        section
            .splice(span, new.iter().map(|new| format!("{key}{sign}{}", new.replace('\n', "\n "))));
        Some(map! { "old" => old, "new" => new })
    }

    pub(super) fn remove(&self, facts: &Facts) -> Result<Revision, PlanError> {
        let mut revision = Revision::with_changes(map! { "repo" => self.name });
        if let Some(Found { path, mut lines, span }) = self.find(facts)? {
            lines.drain(span);
            if lines.iter().all(|line| is_remark(line)) && self.manager != "pacman" {
                revision.remove(&path);
            } else {
                revision.write(&path, lines.join("\n") + "\n");
            }
        }
        Ok(revision)
    }
}

fn is_remark(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with(['#', ';'])
}

fn is_on(text: &str) -> bool {
    ["1", "true", "yes", "on"].contains(&text.to_lowercase().as_str())
}

/// A list takes a line for each item.
fn spelled(value: &Value) -> String {
    let word = |item: &Value| match item {
        Value::Null => String::new(),
        Value::Bool(flag) => u8::from(*flag).to_string(),
        other => other.to_string().trim().replace('\r', ""),
    };
    items(value).iter().map(word).collect::<Vec<_>>().join("\n")
}

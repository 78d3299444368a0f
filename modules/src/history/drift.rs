//! Whether a thing is still as a change left it, or again as it was before.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use push_transport::Script;
use push_value::Value;

use super::reversal::Reversal;
use crate::builtin::cron::Crontab;
use crate::facts::{Facts, PlanError};
use crate::fs::{Digest, Item, Kind, Snapshot, Text, bytes};
use crate::host::record::{AccountEntry, AccountKind, Entry, HISTORY, PathEntry, Settings};
use crate::platform::accounts::{group_named, group_settings, user_named, user_settings};
use crate::platform::init::{ServiceNamed, is_masked};
use crate::platform::packages::{PackageSpec, Version};

const DIGEST_LENGTH: usize = 64;
pub(super) const ANY_VERSION: &str = "*";

impl Reversal {
    /// How it differs from what was left, in words that follow a colon. `leaving` are the users who
    /// may be in a group without that counting.
    pub(super) fn drift(
        &self,
        facts: &Facts,
        leaving: &HashSet<String>,
    ) -> Result<Option<String>, PlanError> {
        let unless = |holds: bool, words: &str| Ok((!holds).then(|| words.to_owned()));
        match &self.entry {
            Entry::Path(PathEntry { path, after, .. }) => {
                for side in &self.alternatives {
                    if path_drift(facts, path, side.as_ref())?.is_none() {
                        return Ok(None);
                    }
                }
                path_drift(facts, path, after.as_ref())
            }
            Entry::Move { from, to } => match (facts.entry_kind(from)?, facts.entry_kind(to)?) {
                (Some(_), _) => unless(false, &format!("there is a new {}", from.display())),
                (None, to) => unless(to.is_some(), "it is gone"),
            },
            Entry::Account(entry) => account_drift(facts, entry, entry.after.as_ref(), leaving),
            Entry::Package { name, after, .. } => match version(facts, name)?.as_str() {
                "" => unless(after.is_empty(), "it is gone"),
                now => {
                    unless(now == after || after == ANY_VERSION, &format!("its version is {now}"))
                }
            },
            Entry::Service { .. } => unless(!self.is_restored(facts)?, "it is as it was before"),
            Entry::Crontab { user, after, .. } => {
                let table = Crontab { user: user.clone() }.read(facts)?;
                unless(
                    Digest::of(&table.encode(table.as_str())).to_hex() == *after,
                    "its lines differ",
                )
            }
            Entry::Item { file, item } => {
                let text = container(facts, file.as_deref(), item)?;
                unless(without_item(&text, item).is_some(), "its line differs")
            }
            Entry::NoInverse => Ok(None),
        }
    }

    pub(super) fn is_restored(&self, facts: &Facts) -> Result<bool, PlanError> {
        Ok(match &self.entry {
            Entry::Path(entry) => is_path_restored(facts, entry)?,
            Entry::Move { from, to } => {
                facts.entry_kind(from)?.is_some() && facts.entry_kind(to)?.is_none()
            }
            Entry::Account(entry) => {
                account_drift(facts, entry, entry.before.as_ref(), &HashSet::new())?.is_none()
            }
            Entry::Package { name, before, .. } => version(facts, name)? == *before,
            Entry::Service { name, inverse, runtime } => {
                let service = || facts.get(&ServiceNamed(name.clone()));
                match inverse.trim_start_matches("service.") {
                    word @ ("running" | "dead") => service()?.is_running() == (word == "running"),
                    word @ ("enabled" | "disabled") => {
                        service()?.is_enabled() == (word == "enabled")
                    }
                    word => is_masked(facts, name, *runtime)? == (word == "masked"),
                }
            }
            Entry::Crontab { user, before, .. } => {
                let table = Crontab { user: user.clone() }.read(facts)?;
                table.encode(table.as_str()) == *before
            }
            Entry::Item { file, item } => {
                !container(facts, file.as_deref(), item)?.as_str().contains(&item.name)
            }
            Entry::NoInverse => false,
        })
    }

    /// For a folder that was made empty: the first thing in it that is not `leaving`.
    pub(super) fn foreign_child(
        &self,
        facts: &Facts,
        leaving: &HashSet<PathBuf>,
    ) -> Result<Option<PathBuf>, PlanError> {
        let Entry::Path(PathEntry { path, after: Some(after), .. }) = &self.entry else {
            return Ok(None);
        };
        if after.kind != Some(Kind::Folder) || after.content.is_some() {
            return Ok(None);
        }
        let listing = facts.get(&Script::call(&HISTORY, "history_children").arg(bytes(path)))?;
        let names = listing.output.split(|byte| *byte == 0).skip(1);
        Ok(names
            .map(|name| path.join(OsStr::from_bytes(name)))
            .find(|child| !leaving.contains(child)))
    }
}

/// The copy of what was at the path, if the host has the whole of it.
pub(super) fn kept_copy(facts: &Facts, entry: &PathEntry) -> Result<Option<PathBuf>, PlanError> {
    let (Some(folder), Some(name)) = (&entry.kept, entry.path.file_name()) else { return Ok(None) };
    let (marker, copy) = (PathBuf::from(format!("{folder}.whole")), Path::new(folder).join(name));
    let (is_whole, copy) = PlanError::both(facts.is_file(&marker), facts.entry_path(&copy))?;
    Ok((is_whole && facts.entry_kind(&copy)?.is_some()).then_some(copy))
}

/// As [`Snapshot::content`] has it. A file is digested unless it is to be compared with a stamp.
pub(super) fn content(facts: &Facts, path: &Path, like: Option<&str>) -> Result<String, PlanError> {
    Ok(match facts.entry_kind(path)? {
        Some(Kind::File) if like.is_none_or(|it| it.len() == DIGEST_LENGTH) => {
            facts.digest(path)?.to_hex()
        }
        Some(Kind::Link) => {
            facts.link_target(path)?.map(|it| it.display().to_string()).unwrap_or_default()
        }
        _ => {
            let script = Script::call(&HISTORY, "history_fingerprint").arg(bytes(path));
            facts.get(&script)?.text().trim().to_owned()
        }
    })
}

fn path_drift(
    facts: &Facts,
    path: &Path,
    side: Option<&Snapshot>,
) -> Result<Option<String>, PlanError> {
    if facts.entry_path(path)? != path {
        return Ok(Some("a folder above it is now a link".into()));
    }
    Ok(match (facts.entry(path)?, side) {
        (None, None) => None,
        (None, Some(_)) => Some("it is gone".into()),
        (Some(_), None) => Some("it is there again".into()),
        (Some(stat), Some(side)) => match (side.difference(&stat), &side.content) {
            (Some(aspect), _) => Some(format!("its {aspect} differs")),
            (None, Some(wanted)) if content(facts, path, Some(wanted))? != *wanted => {
                Some("its content differs".into())
            }
            (None, _) => None,
        },
    })
}

fn is_path_restored(facts: &Facts, entry: &PathEntry) -> Result<bool, PlanError> {
    let Some(mut wanted) = entry.wanted() else {
        return Ok(facts.entry_kind(&entry.path)?.is_none());
    };
    if entry.kept.is_some() && wanted.content.is_none() {
        let Some(copy) = kept_copy(facts, entry)? else { return Ok(false) };
        wanted.content = Some(content(facts, &copy, None)?);
    }
    Ok(path_drift(facts, &entry.path, Some(&wanted))?.is_none())
}

fn account_drift(
    facts: &Facts,
    entry: &AccountEntry,
    side: Option<&Settings>,
    leaving: &HashSet<String>,
) -> Result<Option<String>, PlanError> {
    let name = &entry.name;
    let now = match entry.kind {
        AccountKind::Group => group_named(facts, name)?.map(group_settings),
        AccountKind::User => {
            let (user, shadow) = PlanError::both(user_named(facts, name), facts.shadow(name))?;
            user.map(|user| user_settings(facts, user, shadow)).transpose()?
        }
    };
    let (now, side) = match (now, side) {
        (None, None) => return Ok(None),
        (None, Some(_)) => return Ok(Some("it is gone".into())),
        (Some(_), None) => return Ok(Some("it is there again".into())),
        (Some(now), Some(side)) => (now, side),
    };
    let members = |settings: &Settings| -> Vec<String> {
        let all = settings.get("members").and_then(Value::as_list).unwrap_or_default();
        all.iter().map(Value::to_string).filter(|user| !leaving.contains(user)).collect()
    };
    let differs = |key: &&str| match *key {
        "members" if entry.before.is_none() => {
            members(&now).iter().any(|it| !members(side).contains(it))
        }
        "members" => members(&now) != members(side),
        key => now.get(key) != side.get(key),
    };
    Ok(entry.keys().into_iter().find(differs).map(|key| format!("its `{key}` differs")))
}

/// Empty if the package is absent.
fn version(facts: &Facts, name: &str) -> Result<String, PlanError> {
    let spec = PackageSpec { name: name.to_owned(), version: Version::Any };
    Ok(spec.packages(facts)?.versions(name).join(","))
}

/// The file or the crontab that an item is in.
pub(super) fn container(
    facts: &Facts,
    file: Option<&Path>,
    item: &Item,
) -> Result<Text, PlanError> {
    match file {
        Some(file) if facts.real_path(file)? != file => Ok(Text::default()),
        Some(file) => Ok(facts.text(file)?.unwrap_or_default()),
        None => Crontab { user: item.user.clone() }.read(facts),
    }
}

/// `None` unless `text` has the item's lines just as they were written.
pub(super) fn without_item(text: &Text, item: &Item) -> Option<Vec<u8>> {
    let own: Vec<_> = item.text.as_ref()?.lines().collect();
    let mut lines: Vec<_> = text.as_str().lines().map(str::to_owned).collect();
    let start = lines.windows(own.len().max(1)).position(|found| found == own)?;
    lines.drain(start..start + own.len());
    Some(text.encode_lines(&lines))
}

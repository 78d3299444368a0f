//! `/etc/fstab`. Only the lines that change are written anew.

use std::fmt;

use super::{escape, mount_point, unescape};
use crate::args::Arguments;
use crate::edit::{Draft, WriteOptions};
use crate::facts::{Aspect, Facts, Needs, PlanError};

/// The fields, as `match_on` names them.
const FIELDS: [&str; 6] = ["device", "name", "fstype", "opts", "dump", "pass_num"];
const DEVICE: usize = 0;
const POINT: usize = 1;

/// Types whose device may be mounted in many places, so that a line is known by its mount point.
const MOUNTED_OFTEN: [&str; 14] = [
    "none",
    "tmpfs",
    "sysfs",
    "proc",
    "fusectl",
    "debugfs",
    "securityfs",
    "devtmpfs",
    "cgroup",
    "nfs",
    "nfs4",
    "glusterfs",
    "btrfs",
    "ceph",
];

/// One line, and the fields by which it is known.
pub(super) struct FstabLine {
    fields: [String; 6],
    key: Vec<usize>,
}

impl FstabLine {
    pub(super) fn new(
        device: &str,
        point: &str,
        kind: &str,
        options: &[String],
        [dump, pass]: [u32; 2],
    ) -> Self {
        let options = if options.is_empty() { "defaults".to_owned() } else { options.join(",") };
        let is_shared = MOUNTED_OFTEN.contains(&kind)
            || options.split(',').any(|option| ["bind", "rbind"].contains(&option));
        Self {
            fields: [
                unescape(&device.replace("\\ ", " ")),
                mount_point(point),
                kind.into(),
                options,
                dump.to_string(),
                pass.to_string(),
            ],
            key: vec![if is_shared { POINT } else { DEVICE }],
        }
    }

    /// Reads `match_on`.
    pub(super) fn matched(mut self, arguments: &mut Arguments) -> Self {
        let names = arguments.list("match_on", "The fields by which its line is known. By default `device`, or `name` for such types as `tmpfs` and `nfs`.");
        let key: Option<Vec<_>> =
            names.iter().map(|name| FIELDS.iter().position(|field| field == name)).collect();
        match key {
            Some(key) if !key.is_empty() => self.key = key,
            None if names != ["auto"] => arguments.reject(
                "match_on",
                format!("`match_on` must be `auto` or among {}", FIELDS.join(", ")),
            ),
            _ => {}
        }
        if self.fields.iter().any(String::is_empty) {
            arguments.reject("name", "the device, the mount point and the type cannot be empty");
        }
        self
    }

    pub(super) fn device(&self) -> &str {
        &self.fields[DEVICE]
    }

    pub(super) fn point(&self) -> &str {
        &self.fields[POINT]
    }

    pub(super) fn kind(&self) -> &str {
        &self.fields[2]
    }

    pub(super) fn options(&self) -> &str {
        &self.fields[3]
    }

    fn parse(line: &str) -> Option<Self> {
        let mut words =
            line.split_whitespace().take_while(|word| !word.starts_with('#')).map(unescape);
        let (device, point, kind) = (words.next()?, mount_point(&words.next()?), words.next()?);
        let [options, dump, pass] =
            ["defaults", "0", "0"].map(|usual| words.next().unwrap_or_else(|| usual.to_owned()));
        Some(Self { fields: [device, point, kind, options, dump, pass], key: Vec::new() })
    }

    fn stands_for(&self, other: &Self) -> bool {
        self.key.iter().all(|field| self.fields[*field] == other.fields[*field])
    }
}

impl fmt::Display for FstabLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [device, point, kind, options, dump, pass] =
            self.fields.each_ref().map(|field| escape(field));
        write!(f, "{device}\t\t{point}\t{kind}\t{options}\t{dump} {pass}")
    }
}

pub(super) struct Fstab(String);

impl Fstab {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        Self(
            arguments
                .text("config", "The file to use in place of `/etc/fstab`.")
                .unwrap_or_else(|| "/etc/fstab".to_owned()),
        )
    }

    pub(super) fn needs(&self, needs: &mut Needs) {
        needs.file(Aspect::Content, &self.0);
    }

    /// The line that stands where `entry` would.
    pub(super) fn find(
        &self,
        facts: &Facts,
        entry: &FstabLine,
    ) -> Result<Option<FstabLine>, PlanError> {
        let text = facts.text(&facts.absolute(&self.0)?)?.unwrap_or_default();
        Ok(text.as_str().lines().filter_map(FstabLine::parse).find(|other| entry.stands_for(other)))
    }

    /// Says `new` or `update`, if there is anything to do.
    pub(super) fn keep(
        &self,
        draft: &mut Draft,
        entry: &FstabLine,
    ) -> Result<Option<&'static str>, PlanError> {
        let is_listed = self.find(draft.facts, entry)?.is_some();
        let is_changed = self.edit(draft, |lines| {
            let is_stale = |line: &&mut String| {
                FstabLine::parse(line)
                    .is_some_and(|other| entry.stands_for(&other) && other.fields != entry.fields)
            };
            lines.iter_mut().filter(is_stale).for_each(|line| *line = entry.to_string());
            lines.extend((!is_listed).then(|| entry.to_string()));
        })?;
        Ok(is_changed.then_some(if is_listed { "update" } else { "new" }))
    }

    /// Says whether there was such a line.
    pub(super) fn remove(
        &self,
        draft: &mut Draft,
        point: &str,
        device: Option<&str>,
    ) -> Result<bool, PlanError> {
        let is_meant = |entry: FstabLine| {
            entry.point() == point && device.is_none_or(|device| device == entry.device())
        };
        self.edit(draft, |lines| lines.retain(|line| !FstabLine::parse(line).is_some_and(is_meant)))
    }

    fn edit(
        &self,
        draft: &mut Draft,
        change: impl FnOnce(&mut Vec<String>),
    ) -> Result<bool, PlanError> {
        let path = draft.facts.absolute(&self.0)?;
        let old = draft.facts.text(&path)?.unwrap_or_default();
        let mut lines: Vec<String> = old.as_str().lines().map(str::to_owned).collect();
        change(&mut lines);
        if lines.iter().eq(old.as_str().lines()) {
            return Ok(false);
        }
        draft.rewrite(&path, old.encode_lines(&lines), &WriteOptions::default())?;
        Ok(true)
    }
}

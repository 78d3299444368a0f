//! The file that a state edits, and how its new text gets there.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use push_value::Map;

use crate::args::Arguments;
use crate::builtin::file::{IN_PLACE, path_name, writes};
use crate::edit::{Draft, Permissions, WriteOptions};
use crate::facts::{Aspect, Expected, Facts, Needs, PlanError};
use crate::fs::{Kind, Text};
use crate::plan::{Claim, Plan};
use crate::result::StateReturn;

pub(crate) struct Target {
    pub(crate) name: String,
    /// What the name of a copy of the old file ends in.
    backup: Option<String>,
    pub(crate) hide_diff: bool,
    in_place: bool,
}

impl Target {
    pub(crate) fn parse(arguments: &mut Arguments) -> Self {
        Self {
            name: path_name(arguments),
            backup: None,
            hide_diff: arguments.flag("show_changes", "Show the diff. On by default.")
                == Some(false),
            in_place: arguments.is_set("in_place", IN_PLACE),
        }
    }

    pub(super) fn parse_with_backup(arguments: &mut Arguments) -> Self {
        let about =
            "Keep the old file under its name plus this. By default `.bak`; `False` for none.";
        let backup = match arguments.nullable("backup", about) {
            None => Some(".bak".to_owned()),
            Some(suffix) => suffix.is_truthy().then(|| suffix.to_string()),
        };
        if backup.as_ref().is_some_and(|suffix| suffix.contains('/')) {
            arguments
                .reject("backup", "`backup` is the end of a file's name, so it cannot hold `/`");
        }
        Self::parse(arguments).with_backup(backup)
    }

    pub(super) fn with_backup(self, backup: Option<String>) -> Self {
        Self { backup, ..self }
    }

    pub(crate) fn needs(&self, needs: &mut Needs) {
        needs.file(Aspect::Content, &self.name);
        self.backup.iter().for_each(|end| needs.file(Aspect::Entry, format!("{}{end}", self.name)));
        needs.for_replacing();
    }

    pub(crate) fn claims(&self) -> Vec<Claim> {
        let backup = self.backup.iter().map(|suffix| writes(&format!("{}{suffix}", self.name)));
        backup.chain([writes(&self.name)]).collect()
    }

    /// `None` if nothing is there.
    pub(crate) fn bytes(&self, facts: &Facts) -> Result<Option<Bytes>, PlanError> {
        let path = facts.absolute(&self.name)?;
        match facts.content(&path)? {
            None if facts.kind(&path)?.is_some() => {
                Err(PlanError::failed(format!("{} is not a file", self.name)))
            }
            bytes => Ok(bytes),
        }
    }

    /// `None` if nothing is there.
    pub(crate) fn text(&self, facts: &Facts) -> Result<Option<Text>, PlanError> {
        self.bytes(facts)?;
        let text = facts.text(&facts.absolute(&self.name)?)?;
        text.map(|text| self.checked(text)).transpose()
    }

    pub(crate) fn checked(&self, text: Text) -> Result<Text, PlanError> {
        if text.is_binary() {
            return Err(PlanError::failed(format!(
                "{} is binary, so it cannot be edited as text",
                self.name
            )));
        }
        Ok(text)
    }

    /// What comes of a missing file that the state does not create.
    pub(super) fn missing<'s>(
        &self,
        facts: &Facts,
        is_tolerated: bool,
    ) -> Result<Plan<'s>, PlanError> {
        let name = &self.name;
        if facts.is_expected(&Expected::Path(facts.real_path(&facts.absolute(name)?)?)) {
            let comment = format!("File {name} would be edited once an earlier state has made it");
            return Ok(Plan::Settled(StateReturn::pending(comment, Map::new())));
        }
        if is_tolerated {
            return Ok(Plan::unchanged(format!("There is no file {name} to edit")));
        }
        Err(PlanError::failed(format!("there is no file {name}")))
    }

    pub(crate) fn options(&self) -> WriteOptions {
        WriteOptions {
            hide_diff: self.hide_diff,
            in_place: self.in_place,
            ..WriteOptions::default()
        }
    }

    /// The plan for the file to hold `bytes`.
    pub(super) fn plan<'s>(&self, facts: &Facts, bytes: Vec<u8>) -> Result<Plan<'s>, PlanError> {
        let mut draft = Draft::new(facts);
        let changes = self.draft(&mut draft, bytes, &self.options())?;
        Ok(self.conclude(draft, changes))
    }

    pub(crate) fn conclude<'s>(&self, draft: Draft, changes: Map) -> Plan<'s> {
        Plan::update(draft, &format!("File {}", self.name), changes)
    }

    pub(crate) fn draft(
        &self,
        draft: &mut Draft,
        bytes: Vec<u8>,
        options: &WriteOptions,
    ) -> Result<Map, PlanError> {
        let path = draft.facts.absolute(&self.name)?;
        let old = draft.facts.content(&path)?.filter(|old| *old != bytes);
        let backup = match (&self.backup, old) {
            (Some(suffix), Some(old)) => back_up(draft, &path, suffix, old),
            _ => Ok(()),
        };
        PlanError::both(backup, draft.rewrite(&path, bytes, options)).map(|((), changes)| changes)
    }
}

/// Copies the file with its owner and mode. If `path` is a link, the copy gets a link too.
fn back_up(draft: &mut Draft, path: &Path, suffix: &str, old: Bytes) -> Result<(), PlanError> {
    let facts = draft.facts;
    let suffixed =
        |path: &Path| PathBuf::from(OsString::from_iter([path.as_os_str(), suffix.as_ref()]));
    let real = facts.real_path(path)?;
    let copy = suffixed(&real);
    draft.back_up(&real, &copy, Vec::from(old).into(), WriteOptions::default())?;
    if let Some(target) = facts.link_target(path)? {
        let link = suffixed(&facts.entry_path(path)?);
        if link != copy && facts.entry_kind(&link)?.is_none_or(|kind| kind == Kind::Link) {
            let folder = draft.parent(&link, None)?;
            draft.link(&link, &suffixed(target), &Permissions::default(), folder);
        }
    }
    Ok(())
}

//! The arguments that say how a whole file is put in place, whatever its content comes from.

use std::path::{Path, PathBuf};

use push_value::{Map, Value, map};

use crate::args::Arguments;
use crate::edit::{Draft, NEW_FILE, Ownership, WriteOptions, backup_suffix};
use crate::facts::{Aspect, Facts, Needs, PlanError};
use crate::fs::{Access, Attributes, Content, Edit, Kind, Operation, temporary_name};
use crate::plan::{Change, Op, Plan, ResourceId};
use crate::platform::exec::ContentCheck;
use crate::result::StateReturn;

#[derive(Default)]
pub(super) struct Placement {
    pub(super) ownership: Ownership,
    pub(super) mode: Option<u32>,
    /// Take the mode from the source.
    pub(super) keeps_mode: bool,
    pub(super) dir_mode: Option<u32>,
    pub(super) makedirs: bool,
    pub(super) keeps_content: bool,
    pub(super) replaces_link: bool,
    pub(super) umask: Option<u32>,
    pub(super) hide_diff: bool,
    pub(super) in_place: bool,
    pub(super) diffs_new: bool,
    /// What the name of a backup ends in, if one is kept.
    pub(super) backup: Option<String>,
    pub(super) check: Option<CheckCommand>,
}

/// A command that must accept the new content before it is put in place.
pub(super) struct CheckCommand {
    command: String,
    folder: String,
    extension: String,
}

impl Placement {
    /// `mode` is the name of the argument for the file's mode.
    pub(super) fn parse(arguments: &mut Arguments, mode: &'static str) -> Self {
        arguments.unsupported(&["attrs", "selinux"]);
        arguments.unsupported(&[
            "ignore_ordering",
            "ignore_whitespace",
            "ignore_comment_characters",
        ]);
        let keeps_mode = arguments
            .peek(mode)
            .and_then(Value::as_str)
            .is_some_and(|mode| mode.eq_ignore_ascii_case("keep"));
        let about = "The file's mode, or `keep` for that of the source.";
        let is_off = |flag: Option<bool>| flag == Some(false);
        let show_diff = arguments.flag("show_diff", "Another spelling of `show_changes`.");
        Self {
            ownership: Ownership::parse(arguments),
            mode: if keeps_mode {
                arguments.value(mode, about).and(None)
            } else {
                arguments.mode(mode, about)
            },
            keeps_mode,
            dir_mode: arguments.mode(
                "dir_mode",
                "The mode of folders that are made. By default it follows the file's.",
            ),
            makedirs: arguments.is_set("makedirs", "Make missing parent folders."),
            keeps_content: is_off(
                arguments
                    .flag("replace", "Replace the content of a file that exists. On by default."),
            ),
            replaces_link: is_off(arguments.flag(
                "follow_symlinks",
                "Write through a link. On by default; off, the link is replaced.",
            )),
            umask: arguments.mode("umask", "The umask for a new file without a mode."),
            hide_diff: is_off(
                arguments.flag("show_changes", "Show the diff. On by default.").or(show_diff),
            ),
            in_place: arguments.is_set("in_place", super::IN_PLACE),
            diffs_new: arguments.is_set("new_file_diff", "Show the lines of a new file."),
            backup: parse_backup(arguments),
            check: CheckCommand::parse(arguments),
        }
    }

    /// The variables that Salt gives a file's template.
    pub(super) fn variables(&self) -> Map {
        let Ownership { user, group } = &self.ownership;
        let mode = self.mode.map(|mode| format!("{mode:04o}"));
        map! { "user" => user.as_ref(), "group" => group.as_ref(), "mode" => mode, "attrs" => Value::Null }
    }

    pub(super) fn needs(&self, facts: &Facts, needs: &mut Needs) {
        self.ownership.needs(facts, needs);
        self.check.iter().for_each(|check| needs.file(Aspect::Stat, &check.folder));
    }

    pub(super) fn options(
        &self,
        draft: &mut Draft,
        mode: Option<u32>,
    ) -> Result<WriteOptions, PlanError> {
        let permissions = draft.permissions(&self.ownership, mode)?;
        let dir_mode =
            self.dir_mode.or(mode.map(searchable)).or(self.umask.map(|mask| 0o777 & !mask));
        Ok(WriteOptions {
            makedirs: self.makedirs.then(|| permissions.with_mode(dir_mode)),
            permissions,
            umask: self.umask,
            hide_diff: self.hide_diff,
            in_place: self.in_place,
            diffs_new: self.diffs_new,
            backup: self.backup.clone(),
            ..WriteOptions::default()
        })
    }

    /// Drafts the file at `path`. `content` is asked for only if it is needed; `None` leaves the
    /// content of an existing file alone.
    pub(super) fn draft(
        &self,
        draft: &mut Draft,
        path: &Path,
        options: &WriteOptions,
        content: Option<impl FnOnce() -> Result<Content, PlanError>>,
    ) -> Result<Map, PlanError> {
        let facts = draft.facts;
        let own = facts.entry_path(path)?;
        let is_gone = draft.is_removed(&own);
        let entry = if self.replaces_link || is_gone { own } else { facts.real_path(path)? };
        match (facts.kind(path)?.filter(|_| !is_gone), content) {
            (Some(Kind::Folder), _) => {
                Err(PlanError::failed(format!("{} is a folder", path.display())))
            }
            (Some(_), None) => draft.correct(&entry, &options.permissions),
            (Some(_), Some(_)) if self.keeps_content => draft.correct(&entry, &options.permissions),
            (_, Some(content)) => draft.write(&entry, content()?, options),
            (None, None) => {
                let mut changes = draft.write(&entry, Vec::new().into(), options)?;
                changes.shift_remove("diff");
                changes.shift_insert(
                    0,
                    "new".into(),
                    format!("file {} created", path.display()).into(),
                );
                Ok(changes)
            }
        }
    }

    /// The plan for a drafted file, with `check_cmd` before it.
    pub(super) fn conclude(
        &self,
        draft: Draft,
        name: &str,
        changes: Map,
    ) -> Result<Plan<'_>, PlanError> {
        let subject = format!("File {name}");
        if changes.is_empty() {
            return Ok(Plan::update(draft, &subject, changes));
        }
        // As Salt's dry run has it.
        let is_hidden = changes.get("diff").and_then(Value::as_str) == Some(NEW_FILE);
        let is_new = is_hidden || draft.only_creates();
        let (verb, mut foreseen) = (if is_new { "created" } else { "updated" }, changes.clone());
        if is_new && changes.contains_key("diff") {
            foreseen.retain(|key, _| !is_hidden || key.as_str() != Some("diff"));
            foreseen.shift_insert(0, "newfile".into(), name.into());
        }
        let predicted = StateReturn::pending(format!("{subject} would be {verb}"), foreseen);
        let done = StateReturn::changed(format!("{subject} was {verb}"), changes);
        let Some(check) = self.check.as_ref().filter(|_| !draft.is_blocked()) else {
            return Ok(Plan::edit(draft, predicted, done));
        };
        let (facts, predicted, done) =
            (draft.facts, draft.annotate(predicted), draft.annotate(done));
        let edits = draft.into_edits().map_err(PlanError::Failed)?;
        let resource = ResourceId::Paths(edits.iter().map(|edit| edit.path.clone()).collect());
        let candidate = check.candidate(facts, &edits)?;
        let checks = candidate.map(|it| check.ops(it)).transpose()?.into_iter().flatten();
        let ops = checks.chain(edits.into_iter().map(Op::File));
        Ok(Change::new(resource, predicted).with_ops(ops).reporting(done).into())
    }
}

fn parse_backup(arguments: &mut Arguments) -> Option<String> {
    let kind =
        arguments.value("backup", "`minion`, to keep each replaced file in the host's cache.");
    if !matches!(kind.filter(|kind| kind.is_truthy())?.as_str(), Some("minion" | "both")) {
        arguments.warn("backup", "only `backup: minion` keeps a copy of the old file");
        return None;
    }
    Some(backup_suffix())
}

/// The mode for the folders above a file: whoever may use the file may reach it.
pub(super) fn searchable(mode: u32) -> u32 {
    [0o700, 0o70, 0o7]
        .iter()
        .filter(|class| mode & *class != 0)
        .fold(mode & 0o777, |mode, class| mode | class & 0o111)
}

impl CheckCommand {
    fn parse(arguments: &mut Arguments) -> Option<Self> {
        let command = arguments.text("check_cmd", "A command that is given the new file's path, and must succeed before it is put in place.");
        let folder =
            arguments.text("tmp_dir", "Where `check_cmd` finds the new file. By default `/tmp`.");
        let extension = arguments.text("tmp_ext", "How the name of that file ends.");
        Some(Self {
            command: command.filter(|command| !command.is_empty())?,
            folder: folder.unwrap_or_else(|| "/tmp".to_owned()),
            extension: extension.unwrap_or_default(),
        })
    }

    /// The edit that writes what `edits` would, under a temporary name.
    fn candidate(&self, facts: &Facts, edits: &[Edit]) -> Result<Option<Edit>, PlanError> {
        let path: PathBuf = facts
            .real_path(&facts.absolute(&self.folder)?)?
            .join(temporary_name() + &self.extension);
        let folder = Draft::new(facts).parent(&path, None)?;
        // The file itself is written last, after any backup.
        let is_write = |edit: &Edit| {
            matches!(edit.operation, Operation::Write { .. } | Operation::Overwrite { .. })
        };
        for edit in &edits[edits.iter().rposition(is_write).unwrap_or(0)..] {
            let (content, access) = match &edit.operation {
                Operation::Write { content, access, .. } => (content.clone(), Some(*access)),
                Operation::Overwrite { content } => {
                    (content.clone(), facts.entry(&edit.path)?.map(Into::into))
                }
                Operation::Own { .. } | Operation::Mode { .. } => match facts.entry(&edit.path)? {
                    Some(old) if old.kind == Kind::File => (
                        Content::OnHost { path: edit.path.clone(), size: old.size },
                        Some(old.into()),
                    ),
                    _ => continue,
                },
                _ => continue,
            };
            let Some(mut access): Option<Access> = access else {
                break;
            };
            if facts.is_file(&edit.path)? {
                access.mode = facts.mode_without_acl(&edit.path, access.mode)?;
            }
            let write = Operation::Write { content, access, attributes: Attributes::New, folder };
            return Ok(Some(Edit::unchecked(path, write)));
        }
        Ok(None)
    }

    fn ops(&self, candidate: Edit) -> Result<[Op; 3], PlanError> {
        let path = candidate.path.to_string_lossy();
        let quoted = shlex::try_quote(&path).map_err(PlanError::failed)?;
        let text = format!("{} {quoted}", self.command.trim_end());
        let check = ContentCheck { text, candidate: candidate.path.clone() };
        let removal = Op::File(check.removal());
        Ok([Op::File(candidate), Op::Check(check), removal])
    }
}

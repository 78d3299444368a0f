use std::path::Path;

use push_value::{Map, map};

use super::clean::Clean;
use super::pattern::Patterns;
use super::{path_name, writes};
use crate::args::Arguments;
use crate::edit::{Draft, Ownership, Permissions};
use crate::facts::{Aspect, Facts, Needs, PlanError};
use crate::fs::Kind;
use crate::plan::{Claim, Declaration, OutputPath, Plan, State};

pub(super) struct Directory {
    name: String,
    ownership: Ownership,
    dir_mode: Option<u32>,
    /// The mode of a new folder, where `umask` decides it.
    masked_mode: Option<u32>,
    makedirs: bool,
    children_only: bool,
    follow_symlinks: bool,
    recursion: Option<Recursion>,
    clean: Option<Clean>,
    room: Room,
}

/// What is kept right below the folder.
struct Recursion {
    /// Of `user`, `group`, `mode`, `ignore_files`, `ignore_dirs` and `silent`.
    words: Vec<String>,
    file_mode: Option<u32>,
    max_depth: Option<usize>,
}

/// What may be done about something else in the folder's place.
struct Room {
    force: bool,
    allow_symlink: bool,
    backupname: Option<String>,
}

impl Directory {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let dir_mode = arguments.mode(
            "dir_mode",
            "The mode of the folder, and of those that `recurse` or `makedirs` reach.",
        );
        let dir_mode = dir_mode.or(arguments.mode("mode", "Another spelling of `dir_mode`."));
        let ownership = Ownership::parse(arguments);
        let recursion = Recursion::parse(arguments, dir_mode);
        let spared = Patterns::parse(
            arguments,
            "exclude_pat",
            "Paths that `clean` spares: globs, or `E@` and a regular expression.",
        );
        let clean = Clean::parse(arguments, spared);
        if clean.is_some() && arguments.peek("max_depth").is_some() {
            arguments.reject("max_depth", "`max_depth` cannot be used with `clean`");
        }
        Self {
            name: path_name(arguments),
            ownership,
            dir_mode,
            masked_mode: arguments
                .mode("umask", "The umask for folders made without a mode.")
                .map(|mask| 0o777 & !mask),
            makedirs: arguments.is_set("makedirs", "Make missing parent folders."),
            children_only: arguments
                .is_set("children_only", "Leave the folder's own owner and mode alone."),
            follow_symlinks: arguments
                .is_set("follow_symlinks", "Correct what links point to, not the links."),
            recursion,
            clean,
            room: Room {
                force: arguments
                    .is_set("force", "Replace a file or link in the way, or an earlier backup."),
                allow_symlink: arguments
                    .flag("allow_symlink", "Take a link to a folder for the folder. On by default.")
                    .unwrap_or(true),
                backupname: arguments
                    .text("backupname", "Where to move a file or link that is in the way."),
            },
        }
    }

    fn correct(
        &self,
        draft: &mut Draft,
        path: &Path,
        permissions: &Permissions,
        changes: &mut Map,
    ) -> Result<(), PlanError> {
        let facts = draft.facts;
        let entry =
            if self.follow_symlinks { facts.real_path(path)? } else { facts.entry_path(path)? };
        let corrected = draft.correct(&entry, permissions)?;
        if !corrected.is_empty() {
            // Salt also has each change without its path.
            changes.extend(corrected.clone());
            changes.set(path.display().to_string(), corrected);
        }
        Ok(())
    }

    fn recurse(
        &self,
        draft: &mut Draft,
        path: &Path,
        own: &Permissions,
        changes: &mut Map,
    ) -> Result<(), PlanError> {
        let Some(recursion) = &self.recursion else {
            return Ok(());
        };
        let facts = draft.facts;
        let permissions = |mode: Option<u32>| Permissions {
            uid: own.uid.filter(|_| recursion.has("user")),
            gid: own.gid.filter(|_| recursion.has("group")),
            ..own.with_mode(mode.filter(|_| recursion.has("mode")))
        };
        let of_folders = (!recursion.has("ignore_dirs")).then(|| permissions(self.dir_mode));
        let of_files = (!recursion.has("ignore_files")).then(|| permissions(recursion.file_mode));
        let mut found = facts.descendants(path)?;
        found.retain(|(relative, _)| {
            recursion.max_depth.is_none_or(|depth| relative.iter().count() <= depth)
        });
        PlanError::for_each(found, |(relative, kind)| {
            let path = path.join(relative);
            let is_folder = kind == Kind::Folder || kind == Kind::Link && facts.is_folder(&path)?;
            match if is_folder { &of_folders } else { &of_files } {
                Some(permissions) if !draft.is_removed(&facts.entry_path(&path)?) => {
                    self.correct(draft, &path, permissions, changes)
                }
                _ => Ok(()),
            }
        })?;
        draft.group_corrections();
        if recursion.has("silent") && !changes.is_empty() {
            changes.retain(|key, _| key.as_str().is_some_and(|key| !key.starts_with('/')));
            changes.set("recursion", "Changes silenced");
        }
        Ok(())
    }
}

impl State for Directory {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        let looks_inside = self.recursion.is_some() || self.clean.is_some();
        needs.file(if looks_inside { Aspect::Listing } else { Aspect::Stat }, &self.name);
        self.ownership.needs(facts, needs);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let path = facts.absolute(&self.name)?;
        let entry = facts.entry_path(&path)?;
        let subject = format!("Folder {}", self.name);
        let mut draft = Draft::new(facts);
        let permissions = draft.permissions(&self.ownership, self.dir_mode)?;
        let mut changes = self.room.make(&mut draft, &entry)?;
        if draft.is_removed(&entry) || !facts.is_folder(&entry)? {
            let has_owner = !draft.is_blocked();
            draft.make_folder(
                &entry,
                &permissions.with_mode(self.dir_mode.or(self.masked_mode)),
                self.makedirs,
            )?;
            changes.set(path.display().to_string(), map! { "directory" => "new" });
            if has_owner && draft.is_blocked() {
                // For a missing parent, Salt's failure names the folder that was wanted.
                return Ok(Plan::update(draft, &subject, changes.clone()).failing_with(changes));
            }
        } else {
            if !self.children_only {
                self.correct(&mut draft, &path, &permissions, &mut changes)?;
            }
            if let Some(clean) = &self.clean {
                for removed in clean.draft(&mut draft, &path, [], &mut changes)? {
                    changes.set(removed, map! { "removed" => "Removed due to clean" });
                }
            }
            self.recurse(&mut draft, &path, &permissions, &mut changes)?;
        }
        Ok(Plan::update(draft, &subject, changes))
    }

    fn claims(&self) -> Vec<Claim> {
        self.room.backupname.iter().chain([&self.name]).map(|name| writes(name)).collect()
    }

    fn requisites_to_spare(&mut self) -> Option<&mut Vec<Declaration>> {
        self.clean.as_mut().map(|clean| &mut clean.requisites)
    }

    fn outputs(&self, facts: &Facts, _: &Path) -> Result<Vec<OutputPath>, PlanError> {
        let path = facts.absolute(&self.name)?;
        let backup = self.room.backupname.iter().map(|name| path.with_file_name("").join(name));
        Ok(backup.chain([path.clone()]).map(OutputPath::Tree).collect())
    }
}

impl Recursion {
    fn parse(arguments: &mut Arguments, dir_mode: Option<u32>) -> Option<Self> {
        const WORDS: [&str; 6] = ["user", "group", "mode", "ignore_files", "ignore_dirs", "silent"];
        let about = "What to keep right below the folder too: `user`, `group`, `mode`; with `ignore_files`, `ignore_dirs` or `silent`.";
        let recursion = Self {
            words: arguments.list("recurse", about),
            file_mode: arguments
                .mode(
                    "file_mode",
                    "The mode of files that `recurse` reaches. By default `dir_mode`.",
                )
                .or(dir_mode),
            max_depth: arguments.number("max_depth", "How many levels down `recurse` goes."),
        };
        let given = arguments.peek("recurse").filter(|value| value.is_truthy())?;
        if given.as_list().is_none()
            || !recursion.words.iter().all(|word| WORDS.contains(&word.as_str()))
        {
            arguments.reject(
                "recurse",
                format!("`recurse` must be a list of these: {}", WORDS.join(", ")),
            );
        } else if recursion.has("ignore_files") && recursion.has("ignore_dirs") {
            arguments.reject("recurse", "`recurse` cannot ignore both files and folders");
        }
        Some(recursion)
    }

    fn has(&self, word: &str) -> bool {
        self.words.iter().any(|given| given == word)
    }
}

impl Room {
    fn make(&self, draft: &mut Draft, entry: &Path) -> Result<Map, PlanError> {
        let facts = draft.facts;
        let what = match facts.entry_kind(entry)? {
            None | Some(Kind::Folder) => return Ok(Map::new()),
            Some(Kind::Link) if self.allow_symlink && !self.force && facts.is_folder(entry)? => {
                return Ok(Map::new());
            }
            Some(Kind::Link) if !facts.is_file(entry)? => "Symlink",
            Some(_) => "File",
        };
        let reason = || {
            format!(
                "{} exists and is a {}; set `force` or `backupname`",
                entry.display(),
                what.to_lowercase()
            )
        };
        if let Some(name) = &self.backupname {
            back_up(draft, entry, name, self.force)?;
        } else if self.force {
            draft.remove(entry);
            return Ok(map! { "forced" => format!("{what} was forcibly replaced") });
        } else if self.allow_symlink && facts.kind(entry)?.is_none() {
            draft.block(reason());
        } else {
            return Err(PlanError::Failed(reason()));
        }
        Ok(Map::new())
    }
}

/// Moves `entry` out of the way to `name`: an absolute path, or a name in the same folder.
pub(super) fn back_up(
    draft: &mut Draft,
    entry: &Path,
    name: &str,
    force: bool,
) -> Result<(), PlanError> {
    if name.contains('/') && !name.starts_with('/') {
        return Err(PlanError::failed(format!(
            "`backupname` must be an absolute path or a plain name, not {name}"
        )));
    }
    let backup = draft.facts.entry_path(&entry.with_file_name("").join(name))?;
    if entry.starts_with(&backup) {
        return Err(PlanError::failed(format!(
            "`backupname` {name} would replace what it is to save"
        )));
    }
    if draft.facts.entry_kind(&backup)?.is_some() {
        if !force {
            return Err(PlanError::failed(format!(
                "the backup {} exists already; set `force`",
                backup.display()
            )));
        }
        draft.remove(&backup);
    }
    draft.rename(entry, &backup);
    Ok(())
}

//! Putting together the edits of one state.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use push_value::{Map, Value, map};

use super::diff::{LARGEST_DIFFED, is_private, unified_diff};
use super::ownership::NO_ID;
use super::{Ownership, Permissions};
use crate::facts::{Expected, Facts, PlanError};
use crate::fs::{
    Access, Check, Edit, Folder, Item, Kind, Operation, Prior, SET_GID_BIT, SET_ID_BITS,
};
use crate::result::StateReturn;

const MOST_DETAILS: usize = 20;

/// The edits that a state has decided on so far, and what stands in their way.
///
/// Methods that take an `entry` want a resolved path: see [`Facts::entry_path`].
pub(crate) struct Draft<'f> {
    pub(crate) facts: &'f Facts,
    edits: Vec<Edit>,
    obstacles: Vec<String>,
    warnings: Vec<String>,
    /// For a dry run: the old and new values of modes and owners.
    details: Vec<String>,
    made: HashMap<PathBuf, Folder>,
    removed: HashSet<PathBuf>,
    /// The paths that have an edit, so that the facts no longer say what the next will find.
    edited: HashSet<PathBuf>,
}

impl<'f> Draft<'f> {
    pub(crate) fn new(facts: &'f Facts) -> Self {
        Self {
            facts,
            edits: Vec::new(),
            obstacles: Vec::new(),
            warnings: Vec::new(),
            details: Vec::new(),
            made: HashMap::new(),
            removed: HashSet::new(),
            edited: HashSet::new(),
        }
    }

    /// Adds an edit, with the preconditions that the facts give for it.
    pub(crate) fn push(&mut self, entry: &Path, operation: Operation) {
        let mut checks = match &operation {
            Operation::Write { .. } => self.checks(entry, true),
            Operation::Remove => self.checks(entry, self.facts.has_content(entry)),
            _ => self.checks(entry, false),
        };
        if let Operation::MoveFrom { source } = &operation {
            checks.extend(self.checks(source, false));
        }
        // These replace what is in their way by themselves, and only if they succeed.
        if matches!(operation, Operation::Write { .. } | Operation::MoveFrom { .. })
            && self.removed.contains(entry)
            && let Some(last) = self.edits.iter().rposition(|edit| edit.path == entry)
            && matches!(self.edits[last].operation, Operation::Remove)
        {
            let removal = self.edits.remove(last);
            checks.extend(removal.checks);
            self.edits.push(Edit { operation, checks, ..removal });
            return;
        }
        self.push_checked(entry, operation, checks);
    }

    pub(crate) fn push_checked(&mut self, entry: &Path, operation: Operation, checks: Vec<Check>) {
        let prior = match self.is_removed(entry) {
            true => Some(Prior::default()),
            false => self.facts.prior(entry),
        };
        self.edited.insert(entry.to_owned());
        self.edits.push(Edit { path: entry.to_owned(), operation, checks, prior });
    }

    /// Says which items the last write adds, changes or removes.
    pub(crate) fn set_items(&mut self, items: Vec<Item>) {
        let write = self.edits.iter_mut().rfind(|edit| {
            matches!(
                edit.operation,
                Operation::Write { .. } | Operation::Overwrite { .. } | Operation::Append { .. }
            )
        });
        write
            .and_then(|edit| edit.prior.as_mut())
            .into_iter()
            .for_each(|prior| prior.items.clone_from(&items));
    }

    /// That `entry` and its folder are of the same kind still; with `is_full`, unchanged.
    pub(crate) fn checks(&self, entry: &Path, is_full: bool) -> Vec<Check> {
        let is_untouched = |path: &&Path| !self.edited.contains(*path) && !self.is_removed(path);
        let parent = entry.parent().filter(is_untouched);
        let mut checks = Vec::from_iter(parent.and_then(|path| self.facts.kind_check(path)));
        match is_untouched(&entry) {
            true if is_full => checks.extend(self.facts.full_checks(entry)),
            true => checks.extend(self.facts.kind_check(entry)),
            false => {}
        }
        checks
    }

    /// Makes a real run fail for `reason`, while a dry run still shows the change as pending.
    pub(crate) fn block(&mut self, reason: String) {
        self.obstacles.push(reason);
    }

    pub(super) fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }

    /// `outcome` with what there is to say about these edits.
    pub(crate) fn annotate(&self, mut outcome: StateReturn) -> StateReturn {
        outcome.warnings.extend(self.warnings.iter().cloned());
        if outcome.result.is_none() {
            outcome
                .comment
                .extend(self.details.iter().take(MOST_DETAILS).map(|line| format!("\n{line}")));
            let more = self.details.len().checked_sub(MOST_DETAILS).filter(|more| *more > 0);
            outcome.comment.extend(more.map(|more| format!("\nand {more} more")));
        }
        outcome
    }

    /// Has a dry run say how the owner and mode of `entry` would change.
    pub(super) fn detail(
        &mut self,
        entry: &Path,
        old: Access,
        new: &Permissions,
    ) -> Result<(), PlanError> {
        if !self.facts.host().is_dry_run() {
            return Ok(());
        }
        let (facts, Ownership { user, group }, mut parts) =
            (self.facts, &new.ownership, Vec::new());
        if let Some(user) = user.as_ref().filter(|_| new.uid != Some(old.uid)) {
            let name =
                facts.user(&old.uid.to_string())?.map_or(old.uid.to_string(), |it| it.name.clone());
            parts.push(format!("owner {name} -> {user}"));
        }
        if let Some(group) = group.as_ref().filter(|_| new.gid != Some(old.gid)) {
            let name = facts
                .group(&old.gid.to_string())?
                .map_or(old.gid.to_string(), |it| it.name.clone());
            parts.push(format!("group {name} -> {group}"));
        }
        parts.extend(
            new.mode
                .filter(|mode| *mode != old.mode)
                .map(|mode| format!("mode {:04o} -> {mode:04o}", old.mode)),
        );
        self.details.extend(
            (!parts.is_empty()).then(|| format!("{}: {}", entry.display(), parts.join(", "))),
        );
        Ok(())
    }

    /// Whether its edits only bring things into being.
    pub(crate) fn only_creates(&self) -> bool {
        let is_new =
            |edit: &Edit| edit.prior.as_ref().is_some_and(|prior| prior.snapshot.is_none());
        self.has_edits() && self.edits.iter().all(is_new)
    }

    /// For a dry run, the lines of the new file that it writes, if others may read those.
    pub(super) fn new_lines(&self) -> Option<String> {
        let write = self.edits.iter().rev().find_map(|edit| match &edit.operation {
            Operation::Write { content, access, .. } => Some((content.bytes()?, access.mode)),
            _ => None,
        });
        let (bytes, mode) = write.filter(|_| self.facts.host().is_dry_run())?;
        let is_shown = !is_private(mode) && bytes.len() as u64 <= LARGEST_DIFFED;
        is_shown
            .then(|| unified_diff(self.facts.host(), b"", bytes, false))
            .filter(|it| it.contains("\n@@ "))
    }

    pub(crate) fn has_edits(&self) -> bool {
        !self.edits.is_empty()
    }

    pub(crate) fn is_blocked(&self) -> bool {
        !self.obstacles.is_empty()
    }

    /// Looks `ownership` up. A missing user or group blocks the change.
    pub(crate) fn permissions(
        &mut self,
        ownership: &Ownership,
        mode: Option<u32>,
    ) -> Result<Permissions, PlanError> {
        let (uid, gid) = (ownership.uid(self.facts)?, ownership.gid(self.facts)?);
        if let (Some(NO_ID), Some(user)) = (uid, &ownership.user)
            && !self.facts.is_expected(&Expected::User(user.clone()))
        {
            self.block(format!("there is no user `{user}`"));
        }
        if let (Some(NO_ID), Some(group)) = (gid, &ownership.group)
            && !self.facts.is_expected(&Expected::Group(group.clone()))
        {
            self.block(format!("there is no group `{group}`"));
        }
        Ok(Permissions { ownership: ownership.clone(), uid, gid, mode })
    }

    /// Sees to the folder that `entry` goes in: makes what is missing of it with `makedirs`, and
    /// without that blocks the change.
    pub(crate) fn parent(
        &mut self,
        entry: &Path,
        makedirs: Option<&Permissions>,
    ) -> Result<Folder, PlanError> {
        let path = entry.parent().unwrap_or(entry);
        if let Some(folder) = self.made.get(path) {
            return Ok(*folder);
        }
        let identity = self.facts.host().identity();
        let stat = self.facts.likely_stat(path)?.filter(|_| !self.is_removed(path));
        match (stat, makedirs) {
            (Some(stat), _) if stat.kind == Kind::Folder => {
                let is_setgid = stat.mode & SET_GID_BIT != 0;
                return Ok(Folder { is_setgid, new_gid: stat.group_of_new(identity) });
            }
            (None, Some(permissions)) => return self.make_folder(path, permissions, true),
            (None, None) if self.facts.is_expected(&Expected::Path(path.to_owned())) => {}
            (None, None) => self.block(format!(
                "there is no folder {}; `makedirs: True` would make it",
                path.display()
            )),
            (Some(_), _) => self.block(format!("{} is not a folder", path.display())),
        }
        Ok(Folder { is_setgid: false, new_gid: identity.gid })
    }

    /// With `makedirs`, missing parents get the same permissions.
    pub(crate) fn make_folder(
        &mut self,
        entry: &Path,
        permissions: &Permissions,
        makedirs: bool,
    ) -> Result<Folder, PlanError> {
        if let Some(folder) = self.made.get(entry) {
            return Ok(*folder);
        }
        let parent = self.parent(entry, makedirs.then_some(permissions))?;
        self.push(entry, Operation::MakeFolder { mode: permissions.mode });
        self.own_new(entry, permissions, parent);
        // The mkdir of uutils neither sets these bits nor clears an inherited one.
        if let Some(mode) = permissions.mode.filter(|mode| mode & 0o6000 != 0 || parent.is_setgid) {
            self.push(entry, Operation::Mode { mode });
        }

        let own_gid = self.facts.host().identity().gid;
        let is_setgid = permissions.mode.map_or(parent.is_setgid, |mode| mode & SET_GID_BIT != 0);
        let new_gid = if is_setgid { permissions.gid.unwrap_or(parent.new_gid) } else { own_gid };
        let folder = Folder { is_setgid, new_gid };
        self.made.insert(entry.to_owned(), folder);
        Ok(folder)
    }

    /// Makes a link in `parent`, or points the link that is there elsewhere.
    pub(crate) fn link(
        &mut self,
        entry: &Path,
        target: &Path,
        permissions: &Permissions,
        parent: Folder,
    ) {
        self.push(entry, Operation::Link { target: target.to_owned() });
        self.own_new(entry, permissions, parent);
    }

    fn own_new(&mut self, entry: &Path, permissions: &Permissions, parent: Folder) {
        let creator = self.facts.host().identity().uid;
        let uid = permissions.uid.filter(|uid| *uid != creator);
        let gid = permissions.gid.filter(|gid| *gid != parent.new_gid);
        if uid.or(gid).is_some() {
            self.push(entry, Operation::Own { uid, gid });
        }
    }

    pub(crate) fn remove(&mut self, entry: &Path) {
        self.push(entry, Operation::Remove);
        self.removed.insert(entry.to_owned());
    }

    pub(crate) fn rename(&mut self, source: &Path, entry: &Path) {
        self.push(entry, Operation::MoveFrom { source: source.to_owned() });
        self.removed.insert(source.to_owned());
    }

    pub(crate) fn is_removed(&self, entry: &Path) -> bool {
        !self.removed.is_empty() && entry.ancestors().any(|path| self.removed.contains(path))
    }

    /// Corrects the owner and mode of what is at `entry`, and gives the changes.
    pub(crate) fn correct(
        &mut self,
        entry: &Path,
        permissions: &Permissions,
    ) -> Result<Map, PlanError> {
        if permissions.uid.or(permissions.gid).or(permissions.mode).is_none() {
            return Ok(Map::new());
        }
        let Some(stat) = self.facts.entry(entry)? else {
            return Ok(Map::new());
        };
        let mut changes = permissions.differences(&stat);
        if stat.kind != Kind::Link {
            self.detail(entry, stat.into(), permissions)?;
        }
        let (uid, gid) = (permissions.uid, permissions.gid);
        let changes_owner = changes.contains_key("user") || changes.contains_key("group");
        if changes_owner {
            if let Some(old) = self.facts.capabilities(entry, &stat)? {
                changes.extend(ended_capabilities(old));
            }
            self.push(entry, Operation::Own { uid, gid });
        }
        let mode = permissions.mode.unwrap_or(stat.mode);
        if stat.kind == Kind::Link {
            changes.shift_remove("mode");
        } else if mode != stat.mode || changes_owner && mode & SET_ID_BITS != 0 {
            // A new owner clears the set-id bits.
            self.push(entry, Operation::Mode { mode });
        }
        Ok(changes)
    }

    /// Sorts each run of corrections by what it sets, so that one process serves many paths.
    pub(crate) fn group_corrections(&mut self) {
        // Owners go first, for the sake of set-id bits.
        let key = |edit: &Edit| match edit.operation {
            Operation::Own { uid, gid } => Some((None, uid, gid)),
            Operation::Mode { mode } => Some((Some(mode), None, None)),
            _ => None,
        };
        for run in self.edits.chunk_by_mut(|one, next| key(one).and(key(next)).is_some()) {
            run.sort_by_key(key);
        }
    }

    /// The edits, or what blocks them.
    pub(crate) fn into_edits(mut self) -> Result<Vec<Edit>, String> {
        self.obstacles.dedup();
        if self.is_blocked() { Err(self.obstacles.join("; ")) } else { Ok(self.edits) }
    }
}

/// The kernel takes a program's capabilities away when its content or its owner changes.
pub(super) fn ended_capabilities(old: String) -> Map {
    map! { "capabilities" => map! { "old" => old, "new" => Value::Null } }
}

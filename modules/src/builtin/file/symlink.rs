use std::path::{Path, PathBuf};

use push_value::{Map, map};

use super::{path_name, writes};
use crate::args::Arguments;
use crate::edit::{Draft, Ownership, Permissions};
use crate::facts::{Aspect, Facts, Needs, PlanError};
use crate::fs::Kind;
use crate::plan::{Claim, OutputPath, Plan, State};

pub(super) struct Symlink {
    name: String,
    link: Link,
    inherits_ownership: bool,
}

/// What a link should be, and what may be done to make room for it.
#[derive(Default)]
pub(super) struct Link {
    pub(super) target: PathBuf,
    pub(super) ownership: Ownership,
    pub(super) makedirs: bool,
    pub(super) dir_mode: Option<u32>,
    pub(super) force: bool,
    pub(super) backupname: Option<String>,
}

impl Symlink {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.ignored(&["disallow_copy_and_unlink", "follow_symlinks"]);
        let atomic = arguments.is_set("atomic", "Like `force`.");
        let link = Link {
            target: arguments.required("target", "What the link points to.").into(),
            ownership: Ownership::parse(arguments),
            makedirs: arguments.is_set("makedirs", "Make missing parent folders."),
            dir_mode: arguments.mode("mode", "The mode of folders that `makedirs` makes."),
            force: arguments
                .is_set("force", "Replace a file or folder in the way, or an earlier backup.")
                || atomic,
            backupname: arguments
                .text("backupname", "Where to move a file or folder that is in the way."),
        };
        let inherits_ownership =
            arguments.is_set("inherit_user_and_group", "Keep an existing link's owner and group.");
        Self { name: path_name(arguments), link, inherits_ownership }
    }
}

impl State for Symlink {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.file(Aspect::Entry, &self.name);
        self.link.needs(facts, needs);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let path = facts.absolute(&self.name)?;
        let mut draft = Draft::new(facts);
        let changes = self.link.draft(&mut draft, &path, self.inherits_ownership)?;
        Ok(Plan::update(
            draft,
            &format!("Link {} -> {}", self.name, self.link.target.display()),
            changes,
        ))
    }

    fn claims(&self) -> Vec<Claim> {
        let target = Path::new(&self.name).with_file_name("").join(&self.link.target);
        let backup = self.link.backupname.iter().map(|name| writes(name));
        backup.chain([writes(&self.name), Claim::Reads(target)]).collect()
    }

    fn outputs(&self, facts: &Facts, _: &Path) -> Result<Vec<OutputPath>, PlanError> {
        let path = facts.absolute(&self.name)?;
        let backup = self.link.backupname.iter().map(|name| path.with_file_name("").join(name));
        Ok(backup.map(OutputPath::Tree).chain([OutputPath::Entry(path.clone())]).collect())
    }
}

impl Link {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        self.ownership.needs(facts, needs);
        needs.note(self.ownership.user.as_ref().map(|user| facts.user(user)).transpose());
    }

    pub(super) fn draft(
        &self,
        draft: &mut Draft,
        path: &Path,
        inherits_ownership: bool,
    ) -> Result<Map, PlanError> {
        let facts = draft.facts;
        let entry = facts.entry_path(path)?;
        let permissions = self.permissions(draft, &entry, inherits_ownership)?;
        match facts.entry_kind(&entry)?.filter(|_| !draft.is_removed(&entry)) {
            Some(Kind::Link)
                if facts
                    .link_target(&entry)?
                    .is_some_and(|old| is_same_target(old, &self.target)) =>
            {
                let is_right = draft.correct(&entry, &permissions)?.is_empty();
                let Ownership { user, group } = &permissions.ownership;
                let owner = format!(
                    "{}:{}",
                    user.as_deref().unwrap_or_default(),
                    group.as_deref().unwrap_or_default()
                );
                return Ok(if is_right {
                    Map::new()
                } else {
                    map! { "ownership" => owner }
                });
            }
            None | Some(Kind::Link) => {}
            Some(_) => self.make_room(draft, &entry)?,
        }
        let parent = draft
            .parent(&entry, self.makedirs.then(|| permissions.with_mode(self.dir_mode)).as_ref())?;
        draft.link(&entry, &self.target, &permissions, parent);
        Ok(map! { "new" => path.display().to_string() })
    }

    /// As in Salt, a link is the login user's unless told otherwise, and has its owner's own group.
    fn permissions(
        &self,
        draft: &mut Draft,
        entry: &Path,
        inherits: bool,
    ) -> Result<Permissions, PlanError> {
        let facts = draft.facts;
        let identity = facts.host().identity();
        let old =
            if inherits { facts.entry(entry)?.filter(|old| old.kind == Kind::Link) } else { None };
        let user = self.ownership.user.clone().or(old.map(|old| old.uid.to_string()));
        let group = self.ownership.group.clone().or(old.map(|old| old.gid.to_string()));
        let group = match (group, &user) {
            (Some(group), _) => group,
            (None, None) => identity.gid.to_string(),
            (None, Some(user)) => facts.user(user)?.map_or(0, |user| user.gid).to_string(),
        };
        let ownership = Ownership {
            user: Some(user.unwrap_or_else(|| identity.user.clone())),
            group: Some(group),
        };
        let mut trial = Draft::new(facts);
        let permissions = trial.permissions(&ownership, None)?;
        // Unlike other file states, this one fails a dry run too for an owner that nobody creates.
        trial.into_edits().map_err(PlanError::Failed)?;
        Ok(permissions)
    }

    fn make_room(&self, draft: &mut Draft, entry: &Path) -> Result<(), PlanError> {
        if self.backupname.is_none() && !self.force {
            return Err(PlanError::failed(format!(
                "{} exists and is not a link; set `force` or `backupname`",
                entry.display()
            )));
        }
        let (facts, target) = (draft.facts, entry.with_file_name(&self.target));
        let backup = self.backupname.as_ref().map(|name| entry.with_file_name(name));
        for replaced in backup.as_deref().into_iter().chain([entry]) {
            if facts.leads_through(&target, &facts.entry_path(replaced)?)? {
                return Err(PlanError::failed(format!(
                    "the link's target {} would be lost with {}",
                    self.target.display(),
                    replaced.display()
                )));
            }
        }
        match &self.backupname {
            Some(name) => super::directory::back_up(draft, entry, name, self.force)?,
            None => draft.remove(entry),
        }
        Ok(())
    }
}

/// Paths compare by their components, so only a leading `./` is left to disregard.
fn is_same_target(one: &Path, other: &Path) -> bool {
    one.strip_prefix(".").unwrap_or(one) == other.strip_prefix(".").unwrap_or(other)
}

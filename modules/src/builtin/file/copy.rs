use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use push_transport::{Library, Script};
use push_value::{Map, map};

use super::placement::searchable;
use super::rename::ensure_independent;
use super::{path_name, reads, writes};
use crate::args::Arguments;
use crate::edit::{Draft, Ownership, Permissions, WriteOptions, apply_edits};
use crate::facts::{Aspect, Expected, Facts, Needs, PlanError};
use crate::fs::{Content, Edit, Kind, Operation, Stat, temporary_name};
use crate::host::Host;
use crate::plan::{Claim, Plan, State};
use crate::result::StateReturn;

static COPY: Library = Library::new("copy", include_str!("copy.sh"));

pub(super) struct Copy {
    name: String,
    source: String,
    ownership: Ownership,
    mode: Option<u32>,
    dir_mode: Option<u32>,
    force: bool,
    makedirs: bool,
    preserve: bool,
    subdir: bool,
}

impl Copy {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        Self {
            name: path_name(arguments),
            source: arguments.required("source", "The file or folder on the host to copy."),
            ownership: Ownership::parse(arguments),
            mode: arguments.mode("mode", "The copy's mode. By default that of the source."),
            dir_mode: arguments.mode(
                "dir_mode",
                "The mode of folders that are made. By default it follows the copy's.",
            ),
            force: arguments.is_set("force", "Replace what is at `name`, if it differs."),
            makedirs: arguments.is_set("makedirs", "Make missing parent folders."),
            preserve: arguments
                .is_set("preserve", "Give the copy the owner and mode of the source."),
            subdir: arguments.is_set("subdir", "If `name` is a folder, copy into it."),
        }
    }

    /// By default the copy is the login's; with only a `user`, it is in that user's group.
    fn permissions(
        &self,
        draft: &mut Draft,
        from: &Path,
        source: Stat,
    ) -> Result<Permissions, PlanError> {
        if self.preserve {
            return Ok(source.into());
        }
        let identity = draft.facts.host().identity();
        let owner =
            self.ownership.user.as_ref().map(|user| draft.facts.user(user)).transpose()?.flatten();
        let own_gid = owner.map_or(identity.gid, |owner| owner.gid);
        let mode = match (self.mode, source.kind) {
            (Some(mode), _) => mode,
            (None, Kind::File) => draft.facts.mode_without_acl(from, source.mode)?,
            (None, _) => source.mode,
        };
        let given = draft.permissions(&self.ownership, Some(mode))?;
        Ok(Permissions {
            uid: given.uid.or(Some(identity.uid)),
            gid: given.gid.or(Some(own_gid)),
            ..given
        })
    }

    fn predicted(&self) -> StateReturn {
        StateReturn::pending(
            format!("{} would be copied to {}", self.source, self.name),
            Map::new(),
        )
    }

    /// The group that the copy is put in, if the state names it or a user.
    fn group_name(&self, facts: &Facts) -> Result<Option<String>, PlanError> {
        let Ownership { user: Some(user), group: None } = &self.ownership else {
            return Ok(self.ownership.group.clone());
        };
        let Some(user) = facts.user(user)? else { return Ok(None) };
        Ok(facts.group(&user.gid.to_string())?.map(|group| group.name.clone()))
    }

    fn done(&self, facts: &Facts, to: &Path) -> Result<StateReturn, PlanError> {
        let (source, to) = (&self.source, to.display().to_string());
        let mut changes = map! { &to => source };
        let given = [
            ("user", self.ownership.user.clone()),
            ("group", self.group_name(facts)?),
            ("mode", self.mode.map(|mode| format!("{mode:04o}"))),
        ];
        changes.extend(
            given
                .into_iter()
                .filter(|_| !self.preserve)
                .filter_map(|(key, value)| Some((key.into(), value?.into()))),
        );
        Ok(StateReturn::changed(format!("{source} was copied to {to}"), changes))
    }

    fn is_a_copy(&self) -> Plan<'_> {
        Plan::unchanged(format!("{} is a copy of {}", self.name, self.source))
    }

    fn copy_folder(
        &self,
        mut draft: Draft,
        from: &Path,
        to: &Path,
        options: &WriteOptions,
    ) -> Result<Plan<'_>, PlanError> {
        let (facts, permissions) = (draft.facts, &options.permissions);
        let has_permissions =
            |stat: Stat| stat.kind == Kind::Folder && permissions.differences(&stat).is_empty();
        if facts.entry(to)?.is_some_and(has_permissions) && are_alike(facts, from, to)? {
            return Ok(self.is_a_copy());
        }
        draft.parent(to, options.makedirs.as_ref())?;
        let temporary = to.with_file_name(temporary_name());
        let parents = match draft.into_edits() {
            Ok(edits) => edits,
            Err(reason) => return Ok(Plan::blocked(self.predicted(), reason)),
        };
        let commit = Edit {
            path: to.to_owned(),
            operation: Operation::MoveFrom { source: temporary.clone() },
            checks: Vec::from_iter(facts.kind_check(to)),
            prior: None,
        };
        let owner = permissions.uid.zip(permissions.gid).filter(|_| !self.preserve);
        let script = Script::call(&COPY, "copy_folder")
            .args([from, &temporary].map(|path| path.as_os_str().as_bytes()))
            .arg(owner.map(|(uid, gid)| format!("{uid}:{gid}")).unwrap_or_default())
            .arg(format!("{:05o}", permissions.mode.unwrap_or_default()));
        let done = self.done(facts, to)?;
        let task = move |host: Host| async move {
            apply_edits(&host, &parents).await?;
            host.run_tool(script).await?;
            let result = apply_edits(&host, &[commit]).await;
            if result.is_err() {
                apply_edits(&host, &[Edit::unchecked(temporary, Operation::Remove)]).await?;
            }
            result.map(|()| done)
        };
        Ok(Plan::opaque(self.predicted(), task).creating([Expected::Path(to.to_owned())]))
    }
}

/// Whether two folders hold the same names, content and links.
fn are_alike(facts: &Facts, one: &Path, other: &Path) -> Result<bool, PlanError> {
    let (entries, others) = PlanError::both(facts.descendants(one), facts.descendants(other))?;
    let mut are_alike = entries == others;
    let entries = if are_alike { entries } else { Vec::new() };
    PlanError::for_each(entries, |(name, kind)| {
        let (one, other) = (one.join(&name), other.join(&name));
        are_alike &= match kind {
            Kind::File => PlanError::both(facts.digest(&one), facts.digest(&other))
                .map(|(one, other)| one == other)?,
            _ => facts.link_target(&one)? == facts.link_target(&other)?,
        };
        Ok(())
    })?;
    Ok(are_alike)
}

impl State for Copy {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        let aspect = if self.force { Aspect::Digest } else { Aspect::Stat };
        needs.file(aspect, &self.source);
        needs.file(aspect, &self.name);
        self.ownership.needs(facts, needs);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let (source, mut path) = (facts.absolute(&self.source)?, facts.absolute(&self.name)?);
        if self.subdir && facts.is_folder(&path)? {
            path.extend(source.file_name());
        }
        let (from, to) = (facts.real_path(&source)?, facts.entry_path(&path)?);
        let (stat, replaced) = (facts.stat(&from)?, facts.entry_kind(&to)?);
        if stat.is_none() && !facts.is_expected(&Expected::Path(from.clone())) {
            return Err(PlanError::failed(format!("there is no {} to copy", self.source)));
        }
        if replaced.is_some() && !self.force {
            return Ok(Plan::unchanged(format!("{} exists, and is left alone", path.display())));
        }
        let Some(stat) = stat else {
            let plan = Plan::blocked(self.predicted(), format!("there is no {}", self.source));
            return Ok(plan.creating([Expected::Path(to)]));
        };
        if from.starts_with(&to) || to.starts_with(&from) {
            return Err(PlanError::failed(format!(
                "cannot copy {} to {}: one is inside the other",
                self.source, self.name
            )));
        }
        if replaced.is_some() {
            ensure_independent(facts, &from, &to)?;
        }
        let mut draft = Draft::new(facts);
        let permissions = self.permissions(&mut draft, &from, stat)?;
        let dir_mode = self.dir_mode.or(permissions.mode.map(searchable));
        let options = WriteOptions {
            makedirs: self.makedirs.then(|| permissions.with_mode(dir_mode)),
            permissions,
            hide_diff: true,
            // Without its ACL, the source's mode would give the mask to the group.
            attributes_of: self.preserve.then(|| from.clone()),
            ..WriteOptions::default()
        };
        match stat.kind {
            Kind::Folder => return self.copy_folder(draft, &from, &to, &options),
            Kind::File => {}
            _ => {
                return Err(PlanError::failed(format!(
                    "{} is neither a file nor a folder",
                    self.source
                )));
            }
        }
        if replaced.is_some_and(|kind| kind != Kind::File) {
            draft.remove(&to);
        }
        let content = Content::OnHost { path: from, size: stat.size };
        if draft.write(&to, content, &options)?.is_empty() {
            return Ok(self.is_a_copy());
        }
        Ok(Plan::edit(draft, self.predicted(), self.done(facts, &path)?))
    }

    fn claims(&self) -> Vec<Claim> {
        vec![writes(&self.name), reads(&self.source)]
    }
}

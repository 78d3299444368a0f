//! Comparing a target with an archive's members, and moving them in.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use push_transport::Script;
use push_value::{Map, Value, map};

use super::Extracted;
use super::manifest::{Layout, Manifest};
use super::unpacker::{ARCHIVE, bytes, tree};
use crate::edit::{Draft, Ownership, WriteOptions, apply_edits, edit_with};
use crate::facts::{Facts, PlanError, observe};
use crate::fs::{Edit, Kind, temporary_name};
use crate::host::Host;
use crate::result::{Error, StateReturn};

impl Extracted {
    /// What a run would come to, without a look at the archive itself.
    pub(super) fn record_prediction(
        &self,
        facts: &Facts,
        target: &Path,
        manifest: &Manifest,
    ) -> Result<StateReturn, PlanError> {
        Ok(if self.obstacles(facts, target, manifest)?.is_some() {
            self.predicted()
        } else if !self.chown(facts, target, manifest)?.is_empty() {
            StateReturn::pending(
                format!("The files in {} would change owner", self.name),
                map! { "updated ownership" => true },
            )
        } else {
            self.unchanged()
        })
    }

    /// What must be removed before the archive is unpacked; `None` if it need not be.
    fn obstacles(
        &self,
        facts: &Facts,
        target: &Path,
        manifest: &Manifest,
    ) -> Result<Option<Vec<PathBuf>>, PlanError> {
        if self.enforce_toplevel && manifest.layout == Layout::Loose {
            return Err(PlanError::failed(
                "the archive is not all in one folder; `enforce_toplevel: False` would allow that",
            ));
        }
        let (mut is_incomplete, mut mismatched) = (false, Vec::<PathBuf>::new());
        PlanError::for_each(&manifest.members, |(member, kind)| {
            let path = target.join(member);
            if !mismatched.last().is_some_and(|parent| path.starts_with(parent)) {
                match facts.entry_kind(&path)? {
                    None => is_incomplete = true,
                    Some(found) if found != *kind => mismatched.push(path),
                    Some(_) => {}
                }
            }
            Ok(())
        })?;
        if !mismatched.is_empty() && !self.force && !self.clean && !self.clean_parent {
            let paths = mismatched.iter().map(|path| path.display()).join(", ");
            return Err(PlanError::failed(format!(
                "the archive has another kind of thing at {paths}; `force: True` would remove what is there"
            )));
        }
        let is_outdated = self.follows_hash
            && self
                .earlier_manifest(facts)?
                .is_some_and(|earlier| earlier.fingerprint != manifest.fingerprint);
        if !is_incomplete && mismatched.is_empty() && !is_outdated && !self.overwrite {
            return Ok(None);
        }
        let mut removed: Vec<_> = if self.clean_parent {
            let inside = facts
                .descendants(target)?
                .into_iter()
                .filter(|(path, _)| path.iter().nth(1).is_none());
            inside.map(|(path, _)| target.join(path)).collect()
        } else if self.clean {
            manifest.top().map(|(path, _)| target.join(path)).collect()
        } else {
            mismatched
        };
        removed.retain(|path| !matches!(facts.entry_kind(path), Ok(None)));
        Ok(Some(removed))
    }

    /// The edits that give the members their owner. They keep the set-id bits.
    fn chown(
        &self,
        facts: &Facts,
        target: &Path,
        manifest: &Manifest,
    ) -> Result<Vec<Edit>, PlanError> {
        let mut draft = Draft::new(facts);
        let permissions = draft.permissions(&self.ownership, None)?;
        if permissions.uid.or(permissions.gid).is_none() {
            return Ok(Vec::new());
        }
        let paths: Vec<PathBuf> = match &self.owned_path {
            Some(path) => {
                let top = facts.real_path(path.as_ref())?;
                let below = facts.descendants(&top)?.into_iter().map(|(path, _)| top.join(path));
                below.chain([top.clone()]).collect()
            }
            None => {
                let top = (manifest.layout == Layout::Dotted).then(|| target.to_owned());
                manifest.owned().map(|path| target.join(path)).chain(top).collect()
            }
        };
        PlanError::for_each(paths, |path| {
            draft.correct(&facts.entry_path(&path)?, &permissions).map(drop)
        })?;
        draft.group_corrections();
        draft.into_edits().map_err(PlanError::Failed)
    }

    /// The implied folders that are there already, and not from an earlier unpacking.
    fn foreign_folders(
        &self,
        facts: &Facts,
        target: &Path,
        manifest: &Manifest,
    ) -> Result<HashSet<PathBuf>, PlanError> {
        let earlier = self.earlier_manifest(facts)?;
        let own: HashSet<&Path> = earlier.iter().flat_map(Manifest::owned).collect();
        let mut foreign = HashSet::new();
        PlanError::for_each(&manifest.implied, |path| {
            let is_there = facts.entry_kind(&target.join(path))? == Some(Kind::Folder);
            foreign.extend((is_there && !own.contains(path.as_path())).then(|| path.clone()));
            Ok(())
        })?;
        Ok(foreign)
    }
}

#[derive(Clone)]
pub(super) struct Installation<'s> {
    pub(super) state: &'s Extracted,
    pub(super) target: PathBuf,
    pub(super) fingerprint: String,
}

impl Installation<'_> {
    pub(super) async fn dry_run(self, host: Host) -> Result<StateReturn, Error> {
        let stage = host.scratch_path().await?;
        let manifest = self.inspect(&host, &stage).await;
        discard(&host, &stage).await?;
        let manifest = manifest?;
        observe(&host, |facts| self.state.record_prediction(facts, &self.target, &manifest)).await
    }

    /// `known` is the archive's manifest, if the host has it.
    pub(super) async fn run(
        self,
        host: Host,
        known: Option<Manifest>,
    ) -> Result<StateReturn, Error> {
        let (state, target) = (self.state, &self.target);
        let complete = match known {
            Some(known) => observe(&host, |facts| state.obstacles(facts, target, &known))
                .await?
                .is_none()
                .then_some(known),
            None => None,
        };
        let (manifest, mut changes) = match complete {
            Some(manifest) => (manifest, Map::new()),
            None => {
                let stage = observe(&host, |facts| self.stage(facts)).await?;
                let installed = self.install(&host, &stage).await;
                discard(&host, &stage).await?;
                installed?
            }
        };
        let chown = |facts: &Facts| {
            let edits = state.chown(facts, target, &manifest)?;
            let is_needed = !edits.is_empty();
            Ok((edits, is_needed))
        };
        if edit_with(&host, chown).await? {
            changes.set("updated ownership", true);
        }
        apply_edits(&host, &observe(&host, |facts| self.record(facts, &manifest)).await?).await?;
        Ok(match changes.contains_key("extracted_files") {
            true => StateReturn::changed(
                format!("The archive was unpacked into {}", state.name),
                changes,
            ),
            false => state.unchanged().with_changes(changes),
        })
    }

    /// A new path from which a rename reaches the target.
    fn stage(&self, facts: &Facts) -> Result<PathBuf, PlanError> {
        let mut folder = self.target.as_path();
        while let (false, Some(parent)) = (facts.is_folder(folder)?, folder.parent()) {
            folder = parent;
        }
        Ok(folder.join(temporary_name()))
    }

    /// Unpacks into `stage`, and gives the manifest for this target.
    async fn inspect(&self, host: &Host, stage: &Path) -> Result<Manifest, Error> {
        let Self { state, target, fingerprint } = self;
        let manifest = state.unpacker.unpack(host, stage, fingerprint.clone()).await?;
        let implied =
            observe(host, |facts| state.foreign_folders(facts, target, &manifest)).await?;
        Ok(Manifest { implied, ..manifest })
    }

    async fn install(&self, host: &Host, stage: &Path) -> Result<(Manifest, Map), Error> {
        let manifest = self.inspect(host, stage).await?;
        let Some((edits, mut changes)) =
            observe(host, |facts| self.make_room(facts, &manifest, stage)).await?
        else {
            return Ok((manifest, Map::new()));
        };
        apply_edits(host, &edits).await?;
        host.run_tool(
            Script::call(&ARCHIVE, "merge").args([bytes(&tree(stage)), bytes(&self.target)]),
        )
        .await?;
        let names = manifest
            .members
            .iter()
            .take(self.state.most_names)
            .map(|(path, _)| path.display().to_string());
        changes.set("extracted_files", names.collect::<Value>());
        Ok((manifest, changes))
    }

    /// The edits that make the target ready, and their changes; `None` if it has all it should.
    fn make_room(
        &self,
        facts: &Facts,
        manifest: &Manifest,
        stage: &Path,
    ) -> Result<Option<(Vec<Edit>, Map)>, PlanError> {
        let Some(mut removed) = self.state.obstacles(facts, &self.target, manifest)? else {
            return Ok(None);
        };
        removed.retain(|path| path != stage);
        let (mut draft, mut changes) = (Draft::new(facts), Map::new());
        removed.iter().for_each(|path| draft.remove(path));
        if !removed.is_empty() {
            changes.set(
                "removed",
                removed.iter().map(|path| path.display().to_string()).collect::<Value>(),
            );
        }
        if facts.kind(&self.target)? != Some(Kind::Folder) {
            let owner = Ownership { group: None, ..self.state.ownership.clone() };
            let permissions = draft.permissions(&owner, None)?;
            draft.make_folder(&self.target, &permissions, true)?;
            changes.set(
                "directories_created",
                Value::from_iter([format!("{}/", self.target.display())]),
            );
        }
        Ok(Some((draft.into_edits().map_err(PlanError::Failed)?, changes)))
    }

    fn record(&self, facts: &Facts, manifest: &Manifest) -> Result<Vec<Edit>, PlanError> {
        let mut draft = Draft::new(facts);
        let path = facts.real_path(&self.state.manifest_path(facts))?;
        draft.write(&path, manifest.to_bytes().into(), &WriteOptions::for_cache())?;
        draft.into_edits().map_err(PlanError::Failed)
    }
}

async fn discard(host: &Host, stage: &Path) -> Result<(), Error> {
    host.run_tool(Script::call(&ARCHIVE, "discard").arg(bytes(stage))).await.map(drop)
}

//! Files of the tree that a program on the host must read for a moment, such as a key.

use std::path::{Path, PathBuf};

use super::Sources;
use crate::edit::{Draft, Ownership, WriteOptions, apply_edits};
use crate::facts::{Facts, PlanError, observe};
use crate::fs::{Edit, Operation, temporary_name};
use crate::host::Host;
use crate::result::Error;

const FOLDER: &str = "/tmp";

pub(crate) struct TempUpload {
    /// Where each file is on the host.
    pub(crate) paths: Vec<PathBuf>,
    copies: Vec<PathBuf>,
}

impl TempUpload {
    /// Copies the `salt://` ones of `names`, for `user` alone to read. The others stand for themselves.
    pub(crate) async fn new(
        host: &Host,
        names: &[String],
        saltenv: &str,
        user: Option<&String>,
    ) -> Result<Self, Error> {
        let stem = temporary_name();
        let owner = Ownership { user: user.cloned(), group: None };
        let draft = |facts: &Facts| {
            let (mut draft, mut paths) = (Draft::new(facts), Vec::new());
            for (index, name) in names.iter().enumerate() {
                if !name.starts_with("salt://") {
                    paths.push(if name.starts_with('~') {
                        facts.absolute(name)?
                    } else {
                        name.into()
                    });
                    continue;
                }
                let content = Sources::single(name, saltenv.to_owned())
                    .first(facts)?
                    .content(facts, name, None)?;
                let options = WriteOptions {
                    permissions: draft.permissions(&owner, Some(0o600))?,
                    ..WriteOptions::default()
                };
                let path = facts.real_path(Path::new(FOLDER))?.join(format!("{stem}-{index}"));
                draft.write(&path, content, &options)?;
                paths.push(path);
            }
            Ok((paths, draft.into_edits().map_err(PlanError::Failed)?))
        };
        let (paths, edits) = observe(host, draft).await?;
        if !edits.is_empty() {
            apply_edits(host, &edits).await?;
        }
        Ok(Self { paths, copies: edits.into_iter().map(|edit| edit.path).collect() })
    }

    pub(crate) async fn end(self, host: &Host) -> Result<(), Error> {
        let removals: Vec<_> =
            self.copies.into_iter().map(|path| Edit::unchecked(path, Operation::Remove)).collect();
        if removals.is_empty() { Ok(()) } else { apply_edits(host, &removals).await }
    }
}

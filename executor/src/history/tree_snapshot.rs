//! The files of a state tree that a saved plan needs.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use push_compiler::{Chunk, PathKind, Roots, Tree};
use push_value::Value;
use serde::{Deserialize, Serialize};

use crate::model::Error;

const MOST_BYTES: u64 = 256 << 20;

/// By environment, and by path from the root.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct TreeSnapshot(BTreeMap<String, BTreeMap<String, Node>>);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Node {
    Folder,
    Link(PathBuf),
    File {
        mode: u32,
        #[serde(with = "push_value::exact")]
        content: Vec<u8>,
    },
}

impl TreeSnapshot {
    /// All that has been read from `tree`, and what the `chunks` name.
    pub(crate) fn of<'c>(
        tree: &Tree,
        chunks: impl Iterator<Item = &'c Chunk>,
    ) -> Result<Self, Error> {
        // A state that its guard has skipped has looked at nothing.
        for chunk in chunks {
            let saltenv =
                chunk.arguments.get("saltenv").and_then(Value::as_str).unwrap_or(&chunk.saltenv);
            chunk
                .arguments
                .values()
                .chain([&chunk.name])
                .for_each(|value| look_up(tree, saltenv, value));
        }
        let (mut snapshot, mut size) = (Self::default(), 0);
        for ((saltenv, path), (kind, real)) in tree.used_files() {
            let failure = |error| Error::file(&real, error);
            let node = match kind {
                PathKind::Folder => Node::Folder,
                PathKind::Symlink(target) => Node::Link(target),
                PathKind::File => {
                    let metadata = real.metadata().map_err(failure)?;
                    size += metadata.len();
                    if size > MOST_BYTES {
                        return Err(Error::file(
                            &real,
                            "a plan holds up to 256 MiB of the tree's files",
                        ));
                    }
                    Node::File {
                        mode: metadata.permissions().mode() & 0o7777,
                        content: fs::read(&real).map_err(failure)?,
                    }
                }
            };
            snapshot.0.entry(saltenv).or_default().insert(path, node);
        }
        Ok(snapshot)
    }

    /// Writes it into an empty, private folder.
    pub(crate) fn unpack(self, folder: &Path) -> io::Result<Roots> {
        let mut roots = Vec::new();
        for (index, (saltenv, nodes)) in self.0.into_iter().enumerate() {
            let root = folder.join(index.to_string());
            let is_link =
                |path: &Path| matches!(nodes.get(&*path.to_string_lossy()), Some(Node::Link(_)));
            for (path, node) in nodes.iter().map(|(path, node)| (Path::new(path), node)) {
                let is_plain = path.components().all(|part| matches!(part, Component::Normal(_)));
                // What lies behind a link is also there under its own path.
                if is_plain && !path.ancestors().skip(1).any(is_link) {
                    node.create(&root.join(path))?;
                }
            }
            roots.push((saltenv, vec![root]));
        }
        Ok(roots.into_iter().collect())
    }
}

impl Node {
    fn create(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        match self {
            Self::Folder => fs::create_dir_all(path),
            Self::Link(target) => symlink(target, path),
            Self::File { mode, content } => {
                fs::write(path, content)?;
                fs::set_permissions(path, Permissions::from_mode(*mode))
            }
        }
    }
}

fn look_up(tree: &Tree, saltenv: &str, value: &Value) {
    match value {
        Value::List(items) => items.iter().for_each(|item| look_up(tree, saltenv, item)),
        Value::Map(map) => map
            .iter()
            .flat_map(|(key, value)| [key, value])
            .for_each(|it| look_up(tree, saltenv, it)),
        _ => {
            let url = value.as_str().and_then(|url| push_compiler::split_salt_url(url, saltenv));
            if let Some((saltenv, path)) = url
                && tree.find(saltenv, path).is_none()
            {
                drop(tree.list(saltenv, path));
            }
        }
    }
}

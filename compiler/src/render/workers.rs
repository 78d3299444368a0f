//! What Python workers are told, and may ask for.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use push_value::{Map, Value, map};
use sha2::{Digest, Sha256};

use super::host::{Call, Host};
use super::renderer::Renderer;
use super::tree::Tree;
use crate::diagnostic::HostError;
use crate::files::{FileError, PathKind, TreeKind};

const HOST_MODULES: [&str; 8] = [
    "_grains",
    "_modules",
    "_renderers",
    "_returners",
    "_sdb",
    "_serializers",
    "_states",
    "_utils",
];
const CONTROLLER_MODULES: [&str; 3] = ["_pillar", "_runners", "_tops"];
const PIECE_BYTES: u64 = 4 << 20;

impl Renderer {
    /// Has the worker on the controller do `op`, for this host.
    pub fn ask_salt(
        &self,
        host: &Arc<dyn Host>,
        op: &str,
        mut request: Map,
    ) -> Result<Value, HostError> {
        let (tree, mut opts) = (self.tree(), self.opts().clone());
        opts.set("id", self.id());
        for (key, kind) in [("file_roots", TreeKind::State), ("pillar_roots", TreeKind::Pillar)] {
            opts.set(key, tree.files(kind).roots.to_map());
        }
        // push has made its git remotes part of the roots.
        opts.set("fileserver_backend", vec![Value::from("roots")]);
        let view =
            map! { "opts" => opts, "grains" => host.grains()?, "pillar" => self.pillar().clone() };
        request.extend(map! { "op" => op, "view" => view });
        let answer = |question: &str, details: &Map| match question {
            "modules" => tree.modules(&[&HOST_MODULES[..], &CONTROLLER_MODULES].concat()),
            _ => {
                let (function, call) = Call::from_details(details);
                self.call(host, &function, call)
                    .map(|(value, _)| value)
                    .map_err(|it| it.to_string())
            }
        };
        tree.salt().request(request, &answer).map_err(|error| HostError::Failed(error.to_string()))
    }
}

impl Call {
    /// The function that a worker names, and its arguments.
    pub fn from_details(details: &Map) -> (String, Self) {
        let args = details.get("args").and_then(Value::as_list).unwrap_or_default().to_vec();
        let kwargs = details.get("kwargs").and_then(Value::as_map).cloned().unwrap_or_default();
        (details.get("function").map(Value::to_string).unwrap_or_default(), Self { args, kwargs })
    }

    pub fn into_details(self, function: &str) -> Map {
        map! { "function" => function, "args" => self.args, "kwargs" => self.kwargs }
    }
}

impl Tree {
    /// Answers a host's question about the file roots, as Salt's file server would.
    pub fn serve(&self, question: &str, details: &Map) -> Result<Value, String> {
        let text = |key| details.get(key).and_then(Value::as_str).unwrap_or_default();
        let (saltenv, path, private) = (text("saltenv"), text("path"), self.private_paths());
        let file = || self.find(saltenv, path).filter(|real| is_served(path, real, &private));
        let unreadable = |error: io::Error| format!("cannot read salt://{path}: {error}");
        match question {
            "modules" => self.modules(&HOST_MODULES),
            "environments" => Ok(self.files(TreeKind::State).environments().collect()),
            "listing" => self.served_listing(saltenv, path, &private),
            "file" => file().map_or(Ok(Value::Null), |real| describe(&real).map_err(unreadable)),
            "content" => {
                let offset = details.get("offset").and_then(Value::as_int).unwrap_or(0);
                let real = file().ok_or(io::ErrorKind::NotFound.into());
                real.and_then(|real| piece(&real, offset as u64)).map_err(unreadable)
            }
            _ => Err(format!("a host may not ask for '{question}'")),
        }
    }

    fn served_listing(
        &self,
        saltenv: &str,
        folder: &str,
        private: &[PathBuf],
    ) -> Result<Value, String> {
        let listing = match self.list(saltenv, folder) {
            Err(FileError::NotFound { .. }) => Arc::default(),
            listing => listing.map_err(|error| error.to_string())?,
        };
        let entries = listing.iter().filter_map(|entry| {
            let path = Path::new(folder).join(&entry.path).display().to_string();
            let link =
                if let PathKind::Symlink(target) = &entry.kind { target.to_str() } else { None };
            is_served(&path, &entry.real, private).then(
                || map! { "path" => path, "is_folder" => entry.real.is_dir(), "link" => link },
            )
        });
        Ok(entries.collect())
    }

    /// The content of each file in `folders`, by path. `base` hides the other environments.
    fn modules(&self, folders: &[&str]) -> Result<Value, String> {
        let mut modules = Map::new();
        let environments = ["base"].into_iter().chain(self.files(TreeKind::State).environments());
        for (saltenv, folder) in
            environments.unique().collect_vec().into_iter().cartesian_product(folders)
        {
            for entry in self.list(saltenv, folder).unwrap_or_default().iter() {
                let path = format!("{folder}/{}", entry.path);
                if entry.real.is_file()
                    && !path.contains("__pycache__")
                    && !modules.contains_key(&*path)
                {
                    let content = std::fs::read(&entry.real);
                    let content =
                        content.map_err(|error| format!("cannot read {path}: {error}"))?;
                    modules.set(path, Value::Bytes(content));
                }
            }
        }
        Ok(modules.into())
    }
}

/// A root is often a checkout, with the pillar, the roster and git's own files in it.
fn is_served(path: &str, real: &Path, private: &[PathBuf]) -> bool {
    let is_hidden =
        path.starts_with('.') || path.split('/').any(|name| ["..", ".git"].contains(&name));
    let real = real.canonicalize().unwrap_or_else(|_| real.to_owned());
    !is_hidden && !private.iter().any(|private| real.starts_with(private))
}

fn describe(real: &Path) -> io::Result<Value> {
    let (mut file, mut digest, mut buffer) = (File::open(real)?, Sha256::new(), vec![0; 1 << 16]);
    while let count @ 1.. = file.read(&mut buffer)? {
        digest.update(&buffer[..count]);
    }
    let (metadata, digest) = (file.metadata()?, hex::encode(digest.finalize()));
    Ok(map! { "sha256" => digest, "size" => metadata.len(), "mode" => metadata.mode() }.into())
}

fn piece(real: &Path, offset: u64) -> io::Result<Value> {
    let (mut file, mut piece) = (File::open(real)?, Vec::new());
    file.seek(SeekFrom::Start(offset))?;
    file.take(PIECE_BYTES).read_to_end(&mut piece)?;
    Ok(Value::Bytes(piece))
}

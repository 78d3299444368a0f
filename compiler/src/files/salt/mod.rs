//! Salt on the controller, which a tree needs only for its Python.

mod catalog;
mod message;
mod worker;

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::OnceLock;

use parking_lot::ReentrantMutex;
use push_value::{Map, Value, map};

pub use catalog::{Catalog, ModuleKind};
pub use message::WorkerMessage;
pub use worker::WORKER_CLIENT;
use worker::Worker;

/// What to do about [`SaltError::NotInstalled`].
pub const INSTALL_SALT: &str =
    "run `push python install`, or name a Python that has Salt in PUSH_PYTHON";

#[derive(Clone, Debug, thiserror::Error)]
pub enum SaltError {
    #[error("this needs Python: {INSTALL_SALT}")]
    NotInstalled,
    #[error("{0}")]
    Failed(String),
}

/// One job's use of an interpreter that has Salt. Its worker starts at first need.
#[derive(Default)]
pub struct Salt {
    /// The interpreter, and the folder for what is made from it once.
    installation: Option<(PathBuf, PathBuf)>,
    /// A request may be made while another waits for the answer to its question.
    worker: ReentrantMutex<RefCell<Option<Worker>>>,
    catalog: OnceLock<Result<Catalog, SaltError>>,
    bundle: OnceLock<Result<Bundle, SaltError>>,
}

/// Salt and the worker's package, as a zip file for hosts.
#[derive(Clone)]
pub struct Bundle {
    pub path: PathBuf,
    /// Of the files that it holds.
    pub digest: String,
}

impl Salt {
    /// `PUSH_PYTHON`, or else what `push python install` has put in `folder`.
    pub fn find(folder: Option<PathBuf>) -> Self {
        let Some(folder) = folder else { return Self::default() };
        let named = std::env::var_os("PUSH_PYTHON").filter(|it| !it.is_empty()).map(PathBuf::from);
        let own = || Some(folder.join("venv/bin/python")).filter(|it| it.exists());
        let installation = named.or_else(own).map(|python| (python, folder.join("cache")));
        Self { installation, ..Self::default() }
    }

    pub fn is_installed(&self) -> bool {
        self.installation.is_some()
    }

    pub fn catalog(&self) -> Result<&Catalog, SaltError> {
        let read = || self.cached("catalog").map(|(_, content)| Catalog::new(content));
        self.catalog.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    pub fn bundle(&self) -> Result<Bundle, SaltError> {
        let build = || {
            let (path, digest) = self.cached("bundle")?;
            Ok(Bundle { path, digest: digest.to_string() })
        };
        self.bundle.get_or_init(build).clone()
    }

    fn cached(&self, op: &str) -> Result<(PathBuf, Value), SaltError> {
        let record = self.request(map! { "op" => op }, &|question, _| Err(question.to_owned()))?;
        let Value::Map(mut record) = record else { return Err(SaltError::Failed(op.into())) };
        let mut take = |key| record.swap_remove(key).unwrap_or_default();
        Ok((take("path").to_string().into(), take("content")))
    }

    /// Blocks until the worker has a result. `answer` serves what it asks meanwhile.
    pub(crate) fn request(
        &self,
        request: Map,
        answer: &dyn Fn(&str, &Map) -> Result<Value, String>,
    ) -> Result<Value, SaltError> {
        let (python, cache) = self.installation.as_ref().ok_or(SaltError::NotInstalled)?;
        let (slot, mut message) = (self.worker.lock(), request);
        loop {
            // One that fails is dropped, so that the next request starts another.
            let worker = slot.take().map_or_else(|| Worker::start(python, cache), Ok);
            let mut worker = worker.map_err(|error| {
                SaltError::Failed(format!("cannot start {}: {error}", python.display()))
            })?;
            let reply = worker.exchange(&message).map_err(SaltError::Failed)?;
            slot.replace(Some(worker));
            match reply {
                WorkerMessage::Value(value) => return Ok(value),
                WorkerMessage::Error(text) => return Err(SaltError::Failed(text)),
                WorkerMessage::Question(name, details) => {
                    message = WorkerMessage::answering(answer(&name, &details));
                }
            }
        }
    }
}

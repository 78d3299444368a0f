//! What a file should hold, wherever those bytes are now.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde::{Deserialize, Serialize, Serializer};
use sha2::{Digest as _, Sha256};

/// A SHA-256 digest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Digest([u8; 32]);

impl Digest {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    pub(crate) fn from_hex(text: &[u8]) -> Option<Self> {
        hex::FromHex::from_hex(text).ok().map(Self)
    }

    pub(crate) fn to_hex(self) -> String {
        hex::encode(self.0)
    }

    fn of_file(path: &Path) -> io::Result<Self> {
        let (mut file, mut context) = (File::open(path)?, Sha256::new());
        let mut buffer = vec![0; 1 << 18];
        loop {
            match file.read(&mut buffer)? {
                0 => return Ok(Self(context.finalize().into())),
                count => context.update(&buffer[..count]),
            }
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Content {
    Bytes(Bytes),
    /// A file on the controller.
    Local(Arc<LocalFile>),
    /// Another file on the same host.
    OnHost {
        path: PathBuf,
        size: u64,
    },
}

impl Content {
    pub(crate) fn size(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Local(file) => file.size,
            Self::OnHost { size, .. } => *size,
        }
    }

    /// The bytes, if the controller has them in memory.
    pub(crate) fn bytes(&self) -> Option<&Bytes> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            Self::Local(file) => file.bytes.as_ref(),
            Self::OnHost { .. } => None,
        }
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::Bytes(text.into())
    }
}

impl From<Vec<u8>> for Content {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(bytes.into())
    }
}

/// A file on the controller, read and digested once for the whole fleet.
#[derive(Debug, Deserialize)]
#[serde(try_from = "FileReference")]
pub(crate) struct LocalFile {
    pub(crate) path: PathBuf,
    pub(crate) size: u64,
    pub(crate) mode: u32,
    bytes: Option<Bytes>,
    digest: OnceLock<Result<Digest, String>>,
}

impl LocalFile {
    /// Keeps the file in memory if `has_room` says so of its size; otherwise it will be streamed.
    pub(crate) fn open(path: &Path, has_room: impl FnOnce(u64) -> bool) -> io::Result<Self> {
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        let bytes = has_room(metadata.len()).then(|| std::fs::read(path)).transpose()?;
        Ok(Self {
            path: path.to_owned(),
            size: bytes.as_ref().map_or(metadata.len(), |bytes| bytes.len() as u64),
            mode: metadata.mode() & 0o7777,
            digest: bytes.as_ref().map(|bytes| Ok(Digest::of(bytes)).into()).unwrap_or_default(),
            bytes: bytes.map(Bytes::from),
        })
    }

    pub(crate) fn known_digest(&self) -> Option<&Result<Digest, String>> {
        self.digest.get()
    }

    /// Reads the whole file, unless that has been done.
    pub(crate) fn compute_digest(&self) -> &Result<Digest, String> {
        self.digest.get_or_init(|| {
            Digest::of_file(&self.path)
                .map_err(|error| format!("cannot read {}: {error}", self.path.display()))
        })
    }
}

/// A [`LocalFile`] as it is serialised: by its digest, not its bytes.
#[derive(Serialize, Deserialize)]
struct FileReference {
    path: PathBuf,
    digest: Digest,
}

impl Serialize for LocalFile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let digest = self.compute_digest().clone().map_err(serde::ser::Error::custom)?;
        FileReference { path: self.path.clone(), digest }.serialize(serializer)
    }
}

impl TryFrom<FileReference> for LocalFile {
    type Error = String;

    fn try_from(FileReference { path, digest }: FileReference) -> Result<Self, String> {
        let name = path.display();
        let file =
            Self::open(&path, |_| false).map_err(|error| format!("cannot read {name}: {error}"))?;
        let is_same = file.compute_digest().clone()? == digest;
        is_same
            .then_some(file)
            .ok_or_else(|| format!("{name} has changed since it was planned with"))
    }
}

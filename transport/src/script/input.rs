use std::path::{Path, PathBuf};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::error::Error;

/// What a [`Script`](super::Script) reads on its stdin.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Input {
    Bytes(Bytes),
    /// A file on the controller, read as it is sent.
    File(PathBuf),
    /// One after the other.
    Parts(Vec<Input>),
}

/// A part of an input whose size is known.
#[derive(Clone)]
pub(crate) enum Piece {
    Bytes(Bytes),
    File { path: PathBuf, size: u64 },
}

impl Input {
    pub(crate) fn pieces(&self) -> Result<Vec<Piece>, Error> {
        Ok(match self {
            Self::Bytes(bytes) => vec![Piece::Bytes(bytes.clone())],
            Self::File(path) => {
                let size = path.metadata().map_err(|error| unreadable(path, error))?.len();
                vec![Piece::File { path: path.clone(), size }]
            }
            Self::Parts(parts) => {
                parts.iter().map(Self::pieces).collect::<Result<Vec<_>, _>>()?.concat()
            }
        })
    }

    /// All of it, in memory.
    pub(crate) fn read(&self) -> Result<Vec<u8>, Error> {
        match self {
            Self::Bytes(bytes) => Ok(bytes.to_vec()),
            Self::File(path) => std::fs::read(path).map_err(|error| unreadable(path, error)),
            Self::Parts(parts) => {
                Ok(parts.iter().map(Self::read).collect::<Result<Vec<_>, _>>()?.concat())
            }
        }
    }
}

impl Piece {
    pub(crate) fn size(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::File { size, .. } => *size,
        }
    }
}

pub(crate) fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Request(format!("cannot read {}: {cause}", path.display()))
}

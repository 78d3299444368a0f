//! A retry or a reaction needs its secrets, and the store must not have them. So a request or an
//! event that holds any is encrypted, with a key that stays on the controllers.

use std::fs::DirBuilder;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::model::Error;

const VARIABLE: &str = "PUSH_STORE_KEY";
const FILE: &str = "store.key";
const SHORTEST_KEY: usize = 16;
/// No JSON begins with this.
const PREFIX: &str = "sealed-1:";

/// Encrypts with this controller's key. A text's `owner` is a job's id or an event's tag, and the
/// text decrypts only for the same one.
#[doc(hidden)]
#[derive(Clone)]
pub struct Cipher {
    pub(super) state_dir: Option<PathBuf>,
}

impl Cipher {
    pub fn encrypt(&self, owner: &str, text: String) -> Result<String, Error> {
        let encrypt = || {
            let (nonce, mut body) = (rand::random::<[u8; NONCE_LEN]>(), text.into_bytes());
            let once = Nonce::assume_unique_for_key(nonce);
            let done = self.key(true)?.seal_in_place_append_tag(once, Aad::from(owner), &mut body);
            done.map_err(|_| io::Error::other("it is too large"))?;
            Ok(format!("{PREFIX}{}", BASE64_STANDARD.encode([&nonce[..], &body].concat())))
        };
        encrypt().map_err(|error: io::Error| {
            Error::argument(format!("cannot encrypt the secrets of {owner}: {error}"))
        })
    }

    /// Text that is not encrypted stays as it is.
    pub fn decrypt(&self, owner: &str, stored: String) -> Result<String, Error> {
        let Some(encrypted) = stored.strip_prefix(PREFIX) else { return Ok(stored) };
        let decrypt = || {
            let mut bytes = BASE64_STANDARD.decode(encrypted).ok()?;
            let (nonce, body) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
            let once = Nonce::assume_unique_for_key(*nonce);
            let text = self.key(false).ok()?.open_in_place(once, Aad::from(owner), body).ok()?;
            String::from_utf8(text.to_vec()).ok()
        };
        decrypt().ok_or_else(|| {
            Error::argument(format!(
                "{owner} was given secrets, and this controller lacks the key to them: it needs \
                 the same {VARIABLE}, or the same {FILE} in its state folder"
            ))
        })
    }

    pub(crate) fn is_encrypted(stored: &str) -> bool {
        stored.starts_with(PREFIX)
    }

    fn key(&self, may_create: bool) -> io::Result<LessSafeKey> {
        let material = match (given_key(), &self.state_dir) {
            (Some(given), _) => given,
            (None, Some(folder)) => match fs::read(folder.join(FILE)) {
                Err(error) if error.kind() == ErrorKind::NotFound && may_create => create(folder)?,
                read => read?,
            },
            (None, None) => Vec::new(),
        };
        let short =
            || io::Error::other(format!("{VARIABLE} needs {SHORTEST_KEY} random characters"));
        let key = UnboundKey::new(&CHACHA20_POLY1305, &Sha256::digest(&material)).ok();
        key.filter(|_| material.len() >= SHORTEST_KEY).map(LessSafeKey::new).ok_or_else(short)
    }
}

fn given_key() -> Option<Vec<u8>> {
    std::env::var_os(VARIABLE).filter(|key| !key.is_empty()).map(|key| key.into_encoded_bytes())
}

/// Of several processes that do this at once, all end up with the first one's key.
fn create(folder: &Path) -> io::Result<Vec<u8>> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(&rand::random::<[u8; 32]>())?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(folder.join(FILE)) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error),
        _ => fs::read(folder.join(FILE)),
    }
}

//! A retry needs a job's secrets, and the store must not have them. So a request that holds any is
//! encrypted, with a key that stays on the controller.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use push_store::Location;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::digest::{SHA256, digest};
use ring::rand::{SecureRandom, SystemRandom};
use tempfile::NamedTempFile;

use super::Jobs;
use crate::{Error, JobId};

const VARIABLE: &str = "PUSH_STORE_KEY";
const FILE: &str = "store.key";
const SHORTEST_KEY: usize = 16;
/// No JSON begins with this.
const MARK: &str = "sealed-1:";

impl Jobs {
    /// Without a key in common, controllers that share a store could not take each other's jobs
    /// over. A resumable job then stays as it is.
    pub(super) fn seal(
        &self,
        id: &JobId,
        json: String,
        is_resumable: bool,
    ) -> Result<String, Error> {
        let is_shared = matches!(self.store().config().location, Location::Postgres(_));
        if is_shared && is_resumable && given_key().is_none() {
            return Ok(json);
        }
        let seal = || {
            let (nonce, mut body) = (random::<NONCE_LEN>()?, json.into_bytes());
            let (once, about) = (Nonce::assume_unique_for_key(nonce), Aad::from(id.as_str()));
            let sealed = self.key(true)?.seal_in_place_append_tag(once, about, &mut body);
            sealed.map_err(|_| io::Error::other("it is too large"))?;
            Ok(format!("{MARK}{}", BASE64_STANDARD.encode([&nonce[..], &body].concat())))
        };
        seal().map_err(|error: io::Error| {
            Error::argument(format!("cannot encrypt the secrets of the job {id}: {error}"))
        })
    }

    pub(super) fn unseal(&self, id: &JobId, stored: String) -> Result<String, Error> {
        let Some(sealed) = stored.strip_prefix(MARK) else {
            return Ok(stored);
        };
        let open = || {
            let mut bytes = BASE64_STANDARD.decode(sealed).ok()?;
            let (nonce, body) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
            let (once, about) = (Nonce::assume_unique_for_key(*nonce), Aad::from(id.as_str()));
            let json = self.key(false).ok()?.open_in_place(once, about, body).ok()?;
            String::from_utf8(json.to_vec()).ok()
        };
        open().ok_or_else(|| {
            Error::argument(format!(
                "the job {id} was given secrets, and this controller lacks the key to them: it needs \
                 the same {VARIABLE}, or the same {FILE} in its state folder"
            ))
        })
    }

    fn key(&self, may_create: bool) -> io::Result<LessSafeKey> {
        let material = match (given_key(), &self.0.state_dir) {
            (Some(given), _) => given,
            (None, Some(folder)) => match fs::read(folder.join(FILE)) {
                Err(error) if error.kind() == ErrorKind::NotFound && may_create => create(folder)?,
                read => read?,
            },
            (None, None) => Vec::new(),
        };
        let short =
            || io::Error::other(format!("{VARIABLE} needs {SHORTEST_KEY} random characters"));
        let key = UnboundKey::new(&CHACHA20_POLY1305, digest(&SHA256, &material).as_ref()).ok();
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
    file.write_all(&random::<32>()?)?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(folder.join(FILE)) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error),
        _ => fs::read(folder.join(FILE)),
    }
}

fn random<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    let filled = SystemRandom::new().fill(&mut bytes);
    filled.map(|()| bytes).map_err(|_| io::Error::other("the system has no random numbers"))
}

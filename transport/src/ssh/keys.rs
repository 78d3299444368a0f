//! Private key files, each read and decrypted once for the whole fleet.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use russh::keys::{
    Certificate, PrivateKey, PublicKey, decode_secret_key, load_openssh_certificate,
    load_public_key,
};
use tokio::sync::OnceCell;

use crate::config::{EnvCredentials, Prompter, Question, Secret, credentials};

const PASSPHRASE_TRIES: usize = 3;

pub(super) struct Keys {
    files: Mutex<HashMap<PathAndPassphrase, Arc<KeyFile>>>,
    env_key: Option<Secret>,
}

type PathAndPassphrase = (PathBuf, Option<Secret>);

pub(super) struct KeyFile {
    pub(super) path: PathBuf,
    /// Known even of most encrypted keys, and of one that only an agent holds.
    pub(super) public: Option<PublicKey>,
    pub(super) content: Content,
    passphrase: Option<Secret>,
    decrypted: OnceCell<Result<Arc<PrivateKey>, String>>,
}

pub(super) enum Content {
    Missing,
    Plain(Arc<PrivateKey>),
    Encrypted(Arc<str>),
    Unusable(String),
}

/// Stands for the key from the environment, which is never written to a file.
pub(super) fn env_key_path() -> PathBuf {
    format!("${}", credentials::KEY).into()
}

impl Keys {
    pub(super) fn with(environment: &EnvCredentials) -> Self {
        Self { files: Mutex::default(), env_key: environment.key.clone() }
    }

    /// Forgets all but the keys that took a passphrase, which might have to be asked for again.
    pub(super) fn refresh(&self) {
        self.files.lock().retain(|_, file| matches!(file.decrypted.get(), Some(Ok(_))));
    }

    pub(super) fn get(&self, path: &Path, passphrase: Option<&Secret>) -> Arc<KeyFile> {
        let mut files = self.files.lock();
        let file = files.entry((path.to_owned(), passphrase.cloned()));
        let read = || match self.env_key.as_ref().filter(|_| path == env_key_path()) {
            // Some services keep a variable to one line, and their users write `\n` for the breaks.
            Some(key) => Ok(key.reveal().trim().replace("\\n", "\n") + "\n"),
            None => std::fs::read_to_string(path),
        };
        file.or_insert_with(|| Arc::new(KeyFile::new(path, read(), passphrase.cloned()))).clone()
    }
}

impl KeyFile {
    fn new(path: &Path, text: io::Result<String>, passphrase: Option<Secret>) -> Self {
        let text = text.map(|text| text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
        let content = match &text {
            Err(error) if error.kind() == ErrorKind::NotFound => Content::Missing,
            Err(error) => Content::Unusable(error.to_string()),
            Ok(text) => match decode_secret_key(text, None) {
                Ok(key) if key.algorithm().as_str().starts_with("sk-") => {
                    Content::Unusable("a security key works only through ssh-agent".into())
                }
                Ok(key) => Content::Plain(Arc::new(key)),
                Err(russh::keys::Error::KeyIsEncrypted) => Content::Encrypted(text.as_str().into()),
                Err(_) if text.contains("ENCRYPTED") => Content::Encrypted(text.as_str().into()),
                Err(error) => Content::Unusable(format!("not a private key: {error}")),
            },
        };
        let public = match (&content, text.unwrap_or_default()) {
            (Content::Plain(key), _) => Some(key.public_key().clone()),
            (_, text) => PrivateKey::from_openssh(&text)
                .map(|key| key.public_key().clone())
                .or_else(|_| PublicKey::from_openssh(text.trim()))
                .ok()
                .or_else(|| load_public_key(beside(path, ".pub")).ok()),
        };
        Self { path: path.to_owned(), public, content, passphrase, decrypted: OnceCell::new() }
    }

    /// Whether using it means asking the operator.
    pub(super) fn is_locked(&self) -> bool {
        matches!(self.content, Content::Encrypted(_)) && self.passphrase.is_none()
    }

    /// The certificates for `key`: the one beside this file, and any of `others`. They are read
    /// at each login, because they are often renewed while a process lives.
    pub(super) fn certificates(&self, key: &PublicKey, others: &[PathBuf]) -> Vec<Certificate> {
        let own = beside(&self.path, "-cert.pub");
        let all = others
            .iter()
            .chain((!others.contains(&own)).then_some(&own))
            .flat_map(load_openssh_certificate);
        all.filter(|certificate| certificate.public_key() == key.key_data()).collect()
    }

    pub(super) async fn private(
        &self,
        prompter: Option<&Prompter>,
    ) -> Result<Arc<PrivateKey>, String> {
        match &self.content {
            Content::Missing => Err("no such file".into()),
            Content::Unusable(why) => Err(why.clone()),
            Content::Plain(key) => Ok(key.clone()),
            Content::Encrypted(text) => {
                self.decrypted.get_or_init(|| self.unlock(text, prompter)).await.clone()
            }
        }
    }

    async fn unlock(
        &self,
        text: &Arc<str>,
        prompter: Option<&Prompter>,
    ) -> Result<Arc<PrivateKey>, String> {
        if let Some(passphrase) = &self.passphrase {
            return decrypt(text, passphrase.clone()).await;
        }
        let mut result = Err("it is encrypted, and no passphrase was given".to_owned());
        for _ in 0..PASSPHRASE_TRIES {
            let (Some(prompter), Err(_)) = (prompter, &result) else {
                break;
            };
            let question = Question::hidden(&format!("Passphrase for {}: ", self.path.display()));
            match prompter.ask(question).await {
                Some(passphrase) if !passphrase.reveal().is_empty() => {
                    result = decrypt(text, passphrase).await
                }
                _ => break,
            }
        }
        result
    }
}

async fn decrypt(text: &Arc<str>, passphrase: Secret) -> Result<Arc<PrivateKey>, String> {
    let text = text.clone();
    let key = tokio::task::spawn_blocking(move || {
        decode_secret_key(&text, Some(passphrase.reveal())).ok()
    })
    .await;
    key.ok().flatten().map(Arc::new).ok_or_else(|| "the passphrase is wrong".to_owned())
}

pub(super) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

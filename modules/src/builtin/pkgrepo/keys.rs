//! The keys that repositories are signed with.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use itertools::Itertools;
use push_transport::{Library, Script};

use super::entry::SourceEntry;
use crate::args::Arguments;
use crate::builtin::pkg::read_url;
use crate::host::Host;
use crate::result::Error;

static KEYS: Library = Library::new("repository-keys", include_str!("keys.sh"));

pub(super) enum Key {
    Url { url: String, saltenv: String },
    Text(String),
    Served { server: String, ids: Vec<String> },
}

pub(super) fn parse_ids(arguments: &mut Arguments, about: &'static str) -> Vec<String> {
    let ids: Vec<String> = arguments
        .list("keyid", about)
        .iter()
        .map(|id| id.replace(' ', ""))
        .filter(|id| !id.is_empty())
        .collect();
    let is_id = |id: &String| {
        id.len() >= 8 && id.trim_start_matches("0x").chars().all(|c| c.is_ascii_hexdigit())
    };
    if !ids.iter().all(is_id) {
        arguments.reject("keyid", "`keyid` must be eight or more hexadecimal digits, in quotes");
    }
    ids
}

impl Key {
    pub(super) fn parse(arguments: &mut Arguments) -> Option<Self> {
        let url = arguments.text(
            "key_url",
            "Where the repository's key is: a URL, `salt://` or a path (apt, apk).",
        );
        let text = arguments.text("key_text", "The key itself, armoured (apt).");
        let ids = parse_ids(arguments, "The keys to fetch from `keyserver`, with gpg (apt).");
        let server = arguments.text("keyserver", "Where `keyid` is looked up (apt).");
        let insecure = arguments
            .flag("allow_insecure_key", "Whether `key_url` may be plain HTTP. On by default.");
        if insecure == Some(false) && url.as_ref().is_some_and(|url| url.starts_with("http:")) {
            arguments.reject("key_url", "`key_url` is plain HTTP, and `allow_insecure_key` is off");
        }
        // Formulas give a key both ways, and Salt then asks the server.
        match (server, ids.is_empty()) {
            (Some(server), false) => return Some(Self::Served { server, ids }),
            (None, false) if url.is_none() && text.is_none() => {
                arguments.reject("keyid", "`keyid` needs a `keyserver`")
            }
            _ => {}
        }
        let url = url
            .filter(|url| !url.is_empty())
            .map(|url| Self::Url { url, saltenv: arguments.saltenv() });
        url.or(text.map(Self::Text))
    }

    /// The key as the file at `path` must hold it: apt reads armour only from a `.asc` file.
    pub(super) async fn fetch(&self, host: &Host, path: &Path) -> Result<Vec<u8>, Error> {
        let key = match self {
            Self::Url { url, saltenv } => read_url(host, url, saltenv).await?.to_vec(),
            Self::Text(text) => text.clone().into_bytes(),
            Self::Served { server, ids } => host
                .run_tool(Script::call(&KEYS, "keys_receive").arg(server).args(ids))
                .await?
                .into_bytes(),
        };
        let text = String::from_utf8_lossy(&key);
        let is_binary = key.first().is_some_and(|tag| matches!(tag, 0x98..=0x9a | 0xc6));
        match without_armour(&text) {
            _ if is_binary || text.starts_with("-----BEGIN PUBLIC KEY") => Ok(key),
            Some(_) if path.extension() == Some("asc".as_ref()) => Ok(key),
            Some(binary) => Ok(binary),
            None => Err(Error::Failed(format!(
                "what was fetched for {} is not a public key",
                path.display()
            ))),
        }
    }

    /// Where apk looks for it: under the name that the signature gives.
    pub(super) fn apk_path(&self) -> Option<PathBuf> {
        let Self::Url { url, .. } = self else {
            return None;
        };
        Some(Path::new("/etc/apk/keys").join(Path::new(url).file_name()?))
    }
}

/// The keyring that the entry names, if it does.
pub(super) fn keyring(entry: &SourceEntry) -> Option<PathBuf> {
    let first = entry.options.get("signed-by")?.split(',').next()?;
    first.starts_with('/').then(|| first.into())
}

/// A file that apt trusts for all repositories, as it did what `apt-key add` took.
pub(super) fn general_keyring(entry: &SourceEntry) -> PathBuf {
    let place = entry.uri.rsplit(['@', ':']).next().unwrap_or_default();
    let name =
        place.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).join("-");
    format!("/etc/apt/trusted.gpg.d/{name:.200}.gpg").into()
}

pub(super) async fn invalidate(host: &Host, id: &str) -> Result<(), Error> {
    host.run_tool(Script::call(&KEYS, "keys_forget").arg(id)).await.map(drop)
}

/// The packets of every block of OpenPGP armour in `text`.
fn without_armour(text: &str) -> Option<Vec<u8>> {
    let mut packets = Vec::new();
    for block in text.split("-----BEGIN PGP PUBLIC KEY BLOCK-----").skip(1) {
        let lines = block.lines().map(str::trim).filter(|line| !line.contains(':'));
        let ends_packets =
            |line: &&str| line.starts_with('-') || (line.starts_with('=') && line.len() == 5);
        let digits: String = lines.take_while(|line| !ends_packets(line)).collect();
        packets.extend(BASE64_STANDARD.decode(digits).ok()?);
    }
    Some(packets).filter(|packets| !packets.is_empty())
}

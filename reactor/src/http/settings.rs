//! `push_http` in `master`.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use push_executor::{Map, Value};
use push_store::NewEvent;
use serde::Deserialize;

use super::Error;
use super::token::Token;

pub(super) struct Settings {
    pub(super) address: SocketAddr,
    pub(super) token: Token,
    /// The files of the certificate chain and of its key.
    pub(super) tls: Option<(PathBuf, PathBuf)>,
    pub(super) max_body: usize,
    /// Events a second.
    pub(super) max_rate: Option<NonZeroU32>,
    pub(super) max_connections: usize,
    pub(super) timeout: Duration,
}

impl Settings {
    /// `None` if the endpoint is off. Paths are from `folder`.
    pub(super) fn read(master: &Map, folder: &Path) -> Result<Option<Self>, Error> {
        let given = match master.get("push_http") {
            None | Some(Value::Null | Value::Bool(false)) => return Ok(None),
            Some(Value::Map(given)) => given,
            Some(_) => return Err(Error::setting("must be a mapping, with a token or token_file")),
        };
        let json =
            serde_json::to_value(given).map_err(|error| Error::setting(error.to_string()))?;
        let given: Fields = serde_path_to_error::deserialize(json)
            .map_err(|error| Error::setting(error.to_string()))?;
        let token = match (given.token, given.token_file.map(|file| folder.join(file))) {
            (Some(Value::Str(token)), None) => Token::new(&token)?,
            (Some(_), None) => return Err(Error::setting("token must be text: put it in quotes")),
            (None, Some(file)) => {
                Token::new(&std::fs::read_to_string(&file).map_err(Error::file(&file))?)?
            }
            _ => return Err(Error::setting("needs either token or token_file")),
        };
        let tls = match (given.tls_cert, given.tls_key) {
            (Some(certificate), Some(key)) => Some((folder.join(certificate), folder.join(key))),
            (None, None) => None,
            _ => return Err(Error::setting("needs both tls_cert and tls_key, or neither")),
        };
        let max_body = given.max_body.map_or(65_536, NonZeroU32::get) as usize;
        if max_body > NewEvent::MAX_DATA_BYTES {
            return Err(Error::setting(format!(
                "max_body cannot be over {}",
                NewEvent::MAX_DATA_BYTES
            )));
        }
        let host = given.host.unwrap_or(Ipv4Addr::LOCALHOST.into());
        Ok(Some(Self {
            address: (host, given.port.unwrap_or(8000)).into(),
            token,
            tls,
            max_body,
            max_rate: NonZeroU32::new(given.max_rate.unwrap_or(10_000)),
            max_connections: given.max_connections.map_or(512, NonZeroU32::get) as usize,
            timeout: Duration::from_secs(given.timeout.map_or(10, NonZeroU32::get).into()),
        }))
    }
}

/// The settings as they are written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    host: Option<IpAddr>,
    port: Option<u16>,
    /// Of any type, since an error about its type would quote it.
    token: Option<Value>,
    token_file: Option<PathBuf>,
    tls_cert: Option<PathBuf>,
    tls_key: Option<PathBuf>,
    max_body: Option<NonZeroU32>,
    max_rate: Option<u32>,
    max_connections: Option<NonZeroU32>,
    timeout: Option<NonZeroU32>,
}

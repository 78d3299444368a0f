//! `push_http` in `master`.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use push_executor::{Map, Value};
use push_store::NewEvent;

use super::Error;
use super::token::Token;

const KEYS: [&str; 10] = [
    "host",
    "port",
    "token",
    "token_file",
    "tls_cert",
    "tls_key",
    "max_body",
    "max_rate",
    "max_connections",
    "timeout",
];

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
            Some(Value::Map(given)) => Given(given),
            Some(_) => return Err(Error::setting("must be a mapping, with a token or token_file")),
        };
        if let Some(key) = given.0.keys().find(|key| !KEYS.contains(&&*key.to_string())) {
            return Err(Error::setting(format!("has no '{key}'; it takes {}", KEYS.join(", "))));
        }
        let path = |key| Ok::<_, Error>(given.text(key)?.map(|path| folder.join(path)));
        let token = match (given.text("token")?, path("token_file")?) {
            (Some(token), None) => Token::new(token)?,
            (None, Some(file)) => {
                Token::new(&std::fs::read_to_string(&file).map_err(Error::file(&file))?)?
            }
            _ => return Err(Error::setting("needs either token or token_file")),
        };
        let tls = match (path("tls_cert")?, path("tls_key")?) {
            (Some(certificate), Some(key)) => Some((certificate, key)),
            (None, None) => None,
            _ => return Err(Error::setting("needs both tls_cert and tls_key, or neither")),
        };
        let host = given.text("host")?.map_or(Ok(IpAddr::from(Ipv4Addr::LOCALHOST)), str::parse);
        let host =
            host.map_err(|_| Error::setting("host must be an IP address, such as 0.0.0.0"))?;
        let largest_body = NewEvent::MAX_DATA_BYTES as u32;
        Ok(Some(Self {
            address: (host, given.number("port", 0, u16::MAX, 8000)?).into(),
            token,
            tls,
            max_body: given.number("max_body", 1, largest_body, 65_536)? as usize,
            max_rate: NonZeroU32::new(given.number("max_rate", 0, 1_000_000, 10_000)?),
            max_connections: given.number("max_connections", 1, 1_000_000u32, 512)? as usize,
            timeout: Duration::from_secs(given.number("timeout", 1, 86_400u32, 10)?.into()),
        }))
    }
}

struct Given<'a>(&'a Map);

impl Given<'_> {
    fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key).filter(|value| !value.is_null())
    }

    fn text(&self, key: &str) -> Result<Option<&str>, Error> {
        let not_text = || Error::setting(format!("{key} must be text: put it in quotes"));
        self.get(key).map(|value| value.as_str().ok_or_else(not_text)).transpose()
    }

    fn number<T>(&self, key: &str, least: T, most: T, default: T) -> Result<T, Error>
    where
        T: TryFrom<i128> + PartialOrd + Copy + std::fmt::Display,
    {
        let Some(value) = self.get(key) else { return Ok(default) };
        let number = value.as_int().and_then(|number| T::try_from(number).ok());
        number.filter(|number| (least..=most).contains(number)).ok_or_else(|| {
            Error::setting(format!(
                "{key} must be a whole number from {least} to {most}, not '{value}'"
            ))
        })
    }
}

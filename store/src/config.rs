//! Where a store is, and its limits.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use url::Url;

use crate::error::Error;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    pub location: Location,
    /// For a connection, for another process's lock, and for one transaction.
    pub timeout: Duration,
    /// On PostgreSQL, a controller that has been silent for this long is dead.
    pub lease: Duration,
    pub events: EventRetention,
}

impl Config {
    pub fn new(location: Location) -> Self {
        Self {
            location,
            timeout: Duration::from_secs(30),
            lease: Duration::from_secs(15),
            events: EventRetention::default(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// SQLite, in a folder that is the store's alone.
    Folder(PathBuf),
    Postgres(PostgresUrl),
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(folder) => folder.display().fmt(out),
            Self::Postgres(url) => url.fmt(out),
        }
    }
}

/// It prints without its password.
#[derive(Clone, PartialEq, Eq)]
pub struct PostgresUrl(pub(crate) Url);

/// The driver would pass over any other in silence, such as a misspelt `sslmode`.
const PARAMETERS: [&str; 12] = [
    "application_name",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "user",
];

impl PostgresUrl {
    /// With the password.
    pub fn expose(&self) -> &str {
        self.0.as_str()
    }
}

impl FromStr for PostgresUrl {
    type Err = Error;

    /// No complaint quotes the text: in a mistyped URL, any part may be the password.
    fn from_str(text: &str) -> Result<Self, Error> {
        let refuse = |problem: &str| Err(Error::Url(problem.to_owned()));
        if !["postgres://", "postgresql://"].iter().any(|scheme| text.starts_with(scheme)) {
            return refuse("expected postgres://USER@HOST/DATABASE");
        }
        let url = Url::parse(text).map_err(|error| Error::Url(error.to_string()))?;
        if url.fragment().is_some() || url.path().contains('@') {
            return refuse("write a '#' in a password as %23, and a '/' as %2F");
        }
        if url.query_pairs().any(|(name, _)| !PARAMETERS.contains(&&*name)) {
            return refuse(&format!("its parameters may be {}", PARAMETERS.join(", ")));
        }
        Ok(Self(url))
    }
}

impl fmt::Display for PostgresUrl {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut url = self.0.clone();
        // This fails only for a URL with no host, which has no password there.
        let _ = url.set_password(None);
        url.set_query(None);
        for (name, value) in self.0.query_pairs().filter(|(name, _)| name != "password") {
            url.query_pairs_mut().append_pair(&name, &value);
        }
        url.fmt(out)
    }
}

impl fmt::Debug for PostgresUrl {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_never_printed() {
        for text in [
            "postgres://me:hunter2@db/push",
            "postgresql://db/push?password=hunter2&sslmode=require",
            "postgres://me:hunter2/x@db/push",
            "postgres://me:1/hunter2@db/push",
            "postgres://me:1#hunter2@db/push",
            "postgres://me:1?hunter2@db/push",
            "mysql://me:hunter2@db/push",
        ] {
            let shown = match text.parse::<PostgresUrl>() {
                Ok(url) => format!("{url} {url:?}"),
                Err(error) => error.to_string(),
            };
            assert!(!shown.contains("hunter2"), "{shown}");
        }
    }

    #[test]
    fn a_misspelt_parameter_is_refused() {
        assert!("postgres://db/push?sslmode=require".parse::<PostgresUrl>().is_ok());
        assert!("postgres://db/push?ssl_mode=require".parse::<PostgresUrl>().is_err());
    }
}

/// An event goes once it is past any of these, unless a reaction to it is unfinished or has failed.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct EventRetention {
    /// Also how long a key merges repeats, and how long an absent reactor's rules hold.
    pub age: Duration,
    pub count: u64,
    pub bytes: u64,
}

impl Default for EventRetention {
    fn default() -> Self {
        Self { age: Duration::from_secs(7 * 86_400), count: 100_000, bytes: 256 << 20 }
    }
}

impl EventRetention {
    pub(crate) fn milliseconds(&self) -> i64 {
        self.age.as_millis().try_into().unwrap_or(i64::MAX)
    }
}

//! Which store the settings mean, and opening it when it is first needed.

use std::time::Duration;

use push_store::{Config, Location, Store};
use push_value::{Map, Value};
use tokio::sync::OnceCell;

use super::{Cipher, Jobs};
use crate::model::{Error, Settings};

const DEFAULT_KEEP: Duration = Duration::from_secs(7 * 24 * 3600);

pub(crate) struct LazyStore {
    /// `None` for a user with no home and no URL.
    config: Option<Config>,
    /// Milliseconds. `None` is for ever.
    pub(crate) keep: Option<i64>,
    opened: OnceCell<Jobs>,
    pub(crate) cipher: Cipher,
}

impl LazyStore {
    /// Takes the URL out of `master`, whose other settings templates can read.
    pub(crate) fn new(settings: &Settings, master: &mut Map) -> Result<Self, Error> {
        let in_master = master.shift_remove("push_store").filter(Value::is_truthy);
        let url = settings.store.clone().or_else(|| variable("PUSH_STORE"));
        let state_dir = settings.state_dir().and_then(|folder| std::path::absolute(folder).ok());
        let location =
            match url.or(in_master.map(|url| url.to_string())).filter(|url| !url.is_empty()) {
                Some(url) => Some(Location::Postgres(url.parse().map_err(Error::argument)?)),
                None => state_dir.as_ref().map(|folder| Location::Folder(folder.join("store"))),
            };
        let seconds = |name, key| seconds(name, key, master);
        let limit = |name, key| match seconds(name, key)? {
            Some(Duration::ZERO) => Err(Error::argument(format!("{name} ({key}) cannot be 0"))),
            limit => Ok(limit),
        };
        let mut config = location.map(Config::new);
        if let Some(Config { timeout, lease, events, .. }) = &mut config {
            *timeout = limit("PUSH_STORE_TIMEOUT", "push_store_timeout")?.unwrap_or(*timeout);
            *lease = limit("PUSH_STORE_LEASE", "push_store_lease")?.unwrap_or(*lease);
            let age = limit("PUSH_KEEP_EVENTS_SECONDS", "keep_events_seconds")?;
            events.age = age.unwrap_or(events.age);
            events.count = amount("keep_events_count", master)?.unwrap_or(events.count);
            events.bytes = amount("keep_events_bytes", master)?.unwrap_or(events.bytes);
        }
        let keep = settings.keep_jobs.or(seconds("PUSH_KEEP_JOBS_SECONDS", "keep_jobs_seconds")?);
        let keep = keep.unwrap_or(DEFAULT_KEEP);
        let keep =
            (!keep.is_zero() && keep.as_secs() <= 1_000_000_000).then_some(keep.as_millis() as i64);
        Ok(Self { config, keep, opened: OnceCell::new(), cipher: Cipher { state_dir } })
    }

    pub(crate) async fn jobs(&self) -> Result<&Jobs, Error> {
        self.opened
            .get_or_try_init(|| async {
                let config = self.config.clone().ok_or(Error::NoStore)?;
                let location = config.location.clone();
                let store = Store::open(config).await.map_err(Error::store(&location))?;
                Ok(Jobs::new(store, self.cipher.clone()))
            })
            .await
    }
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty());
    value.map(|value| value.to_string_lossy().into_owned())
}

fn seconds(name: &str, key: &str, master: &Map) -> Result<Option<Duration>, Error> {
    let in_master = || master.get(key).filter(|it| !it.is_null()).map(|it| (key, it.to_string()));
    let Some((source, text)) = variable(name).map(|text| (name, text)).or_else(in_master) else {
        return Ok(None);
    };
    match text.parse() {
        Ok(number) if (0.0..=1e9).contains(&number) => Ok(Some(Duration::from_secs_f64(number))),
        _ => Err(Error::argument(format!("{source} takes seconds, up to 1e9, not '{text}'"))),
    }
}

fn amount(key: &str, master: &Map) -> Result<Option<u64>, Error> {
    let read = |value: &Value| match value.as_int().map(u64::try_from) {
        Some(Ok(amount @ 1..)) => Ok(amount),
        _ => Err(Error::argument(format!("{key} takes a whole number above 0, not '{value}'"))),
    };
    master.get(key).filter(|value| !value.is_null()).map(read).transpose()
}

//! The JSON in the store. Every later release must read it: `tests/stores/` has samples.

use std::borrow::Cow;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use push_compiler::{Call, Selection};
use push_modules::Provenance;
use push_store::LogKind;
use push_value::{Map, Value};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

use crate::model::{Error, HostReport, Job, JobId, Outcome, Settings, StateResult, Task};

/// What a listing needs.
#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    pub(crate) job: Job,
    pub(crate) hosts: usize,
    pub(crate) started_by: String,
    #[serde(default)]
    pub(crate) provenance: Provenance,
    /// Redacted.
    #[serde(default, with = "push_value::exact")]
    pub(crate) pillar: Map,
    /// These two find its hosts again, for an undo.
    #[serde(default)]
    pub(crate) folder: PathBuf,
    #[serde(default)]
    pub(crate) settings: StoredSettings,
}

impl Header {
    /// For a job that nobody has run.
    pub(crate) fn bare(job: Job, hosts: usize, started_by: String) -> Self {
        let (provenance, pillar, folder, settings) = Default::default();
        Self { job, hosts, started_by, provenance, pillar, folder, settings }
    }
}

/// What a retry or a resumption needs.
#[derive(Serialize, Deserialize)]
pub(crate) struct Request {
    pub(crate) job: Job,
    pub(crate) folder: PathBuf,
    pub(crate) settings: StoredSettings,
}

/// One entry of a job's log.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum LogRecord {
    /// The first. In roster order.
    Hosts(Vec<Arc<str>>),
    Warning(String),
    NotTargeted(Arc<str>),
    /// Of a host that has not finished.
    States {
        host: Arc<str>,
        states: Vec<Arc<StateResult>>,
    },
    Finished(HostReport),
    Checkpoint {
        key: String,
        json: String,
    },
}

impl LogRecord {
    /// Roughly the memory that it holds, in bytes.
    pub(crate) fn weight(&self) -> usize {
        match self {
            Self::Finished(report) => match &report.outcome {
                Outcome::Ran(output) => output.stdout.len() + output.stderr.len(),
                Outcome::Applied(states) | Outcome::Unfinished { states, .. } => states.len() * 512,
                Outcome::Returned { value: Value::Str(text), .. } => text.len(),
                _ => 0,
            },
            Self::Checkpoint { json, .. } => json.len(),
            _ => 0,
        }
    }

    pub(crate) fn kind(&self) -> LogKind {
        match self {
            Self::States { .. } => LogKind::Progress,
            Self::Checkpoint { .. } => LogKind::Checkpoint,
            _ => LogKind::Result,
        }
    }
}

/// Names each setting that is stored, so that a new one with a password in it is not.
macro_rules! stored_settings {
    ($($(#[$how:meta])? $name:ident: $type:ty,)+) => {
        #[derive(Clone, Default, Serialize, Deserialize)]
        #[serde(default)]
        pub(crate) struct StoredSettings {
            $($(#[$how])? $name: $type,)+
        }

        impl StoredSettings {
            pub(crate) fn of(settings: &Settings) -> Self {
                Self { $($name: settings.$name.clone(),)+ }.without_passwords()
            }

            pub(crate) fn into_settings(self) -> Settings {
                Settings { $($name: self.$name,)+ ..Settings::default() }
            }
        }
    };
}

stored_settings! {
    roster: Option<PathBuf>,
    hosts: Vec<String>,
    #[serde(with = "push_value::exact")]
    entries: Map,
    #[serde(deserialize_with = "optional_map")]
    salt_ssh: Option<Map>,
    local: bool,
    config_dir: Option<PathBuf>,
    roots: Vec<PathBuf>,
    pillar_roots: Vec<PathBuf>,
    sls_files: Vec<PathBuf>,
    max_hosts: Option<NonZeroUsize>,
    max_logins: Option<NonZeroUsize>,
    per_host: Option<NonZeroUsize>,
    connect_timeout: Option<Duration>,
    idle_timeout: Option<Duration>,
    max_output: Option<usize>,
    release_logins: bool,
    sudo: bool,
    ssh_config: Option<PathBuf>,
    ssh_options: Vec<String>,
    secret_keys: Vec<String>,
    keep_jobs: Option<Duration>,
}

impl StoredSettings {
    fn without_passwords(mut self) -> Self {
        fn strip(settings: &mut Map) {
            settings.retain(|key, _| !key.as_str().is_some_and(|key| key.ends_with("passwd")));
            for value in settings.values_mut() {
                if let Value::Map(inner) = value {
                    strip(inner);
                }
            }
        }
        self.salt_ssh.iter_mut().chain([&mut self.entries]).for_each(strip);
        self
    }
}

fn optional_map<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Map>, D::Error> {
    Ok(Value::deserialize(json)?.as_map().cloned())
}

type Redact<'a> = &'a dyn Fn(&str) -> Cow<str>;

/// The job without the data that it was given.
pub(crate) fn outline(job: &Job, redact: Redact) -> Job {
    let mut job = Job { pillar: Map::new(), only: None, secrets: Vec::new(), ..job.clone() };
    match &mut job.task {
        Task::Call { call, .. } => *call = Call::default(),
        Task::Apply(selection) | Task::Show(selection) | Task::Orchestrate(selection) => {
            strip(selection, redact)
        }
        Task::Run(command) => *command = redact(command).into_owned(),
        _ => {}
    }
    job
}

fn strip(selection: &mut Selection, redact: Redact) {
    match selection {
        Selection::Single { name, arguments, .. } => {
            *name = redact(name).into_owned();
            arguments.clear();
        }
        Selection::High(data) => data.clear(),
        Selection::Excluding { selection, .. } => strip(selection, redact),
        _ => {}
    }
}

pub(crate) fn encode(id: &JobId, value: &impl Serialize) -> Result<String, Error> {
    serde_json::to_string(value).map_err(|error| Error::record(id, error))
}

pub(crate) fn decode<T: DeserializeOwned>(id: &JobId, json: &str) -> Result<T, Error> {
    let mut reader = serde_json::Deserializer::from_str(json);
    // Whatever was not too deep to write must not be too deep to read.
    reader.disable_recursion_limit();
    T::deserialize(&mut reader).map_err(|error| Error::record(id, error))
}

//! The reactor's settings in `master`.

use serde::Deserialize;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use push_compiler::{Diagnostic, MasterConfig, expand_glob, yaml};
use push_store::QueueRules;
use push_value::{Map, Value, fnmatch};

use crate::model::Error;

/// What `master` says of the reactor, with the defaults filled in.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ReactorConfig {
    /// `reactor_worker_threads`: reactions that run at once.
    pub worker_threads: u32,
    /// `reactor_worker_hwm`: reactions that may be queued; 0 for no bound.
    pub worker_hwm: u32,
    /// `reactor_max_depth`: the longest chain of reactions that cause each other.
    pub max_depth: u32,
    /// `reactor_stats_interval`: between stats events.
    pub stats_interval: Option<Duration>,
    /// Every setting of `master` but the store's URL.
    pub opts: Map,
    rules: Vec<Rule>,
    folder: PathBuf,
}

#[derive(Clone, Debug, PartialEq)]
struct Rule {
    tags: String,
    files: Vec<String>,
}

#[derive(Deserialize)]
struct Limits {
    reactor_worker_threads: Option<NonZeroU32>,
    reactor_worker_hwm: Option<u32>,
    reactor_max_depth: Option<NonZeroU32>,
    reactor_stats_interval: Option<u32>,
}

impl ReactorConfig {
    /// Reads `master` and `master.d` in the folder. With no folder, gives the defaults and no rules.
    pub fn load(config_dir: Option<&Path>) -> Result<Self, Error> {
        if let Some(folder) = config_dir {
            folder.read_dir().map_err(|error| Error::file(folder, error))?;
        }
        let mut master = config_dir.map(MasterConfig::load).transpose()?.unwrap_or_default();
        master.opts.shift_remove("push_store");
        let folder = config_dir.unwrap_or(Path::new(".")).to_owned();
        let refusal = |key: &str, problem: String| {
            let problem = Diagnostic::new(master.place_of(key), format!("'{key}' {problem}"));
            Error::Unreadable(problem.into())
        };
        let json = serde_json::to_value(&master.opts).map_err(Error::argument)?;
        let limits: Limits = serde_path_to_error::deserialize(json).map_err(|error| {
            refusal(&error.path().to_string(), format!("has an {}", error.inner()))
        })?;
        let stats_seconds = limits.reactor_stats_interval.unwrap_or(60);
        Ok(Self {
            worker_threads: limits.reactor_worker_threads.map_or(1_000, NonZeroU32::get),
            worker_hwm: limits.reactor_worker_hwm.unwrap_or(QueueRules::DEFAULT_LIMIT),
            max_depth: limits.reactor_max_depth.map_or(10, NonZeroU32::get),
            stats_interval: (stats_seconds > 0).then(|| Duration::from_secs(stats_seconds.into())),
            rules: rules(master.opts.get("reactor").unwrap_or(&Value::Null), &folder)
                .map_err(|problem| refusal("reactor", problem))?,
            opts: master.opts,
            folder,
        })
    }

    /// Which events the store is to queue, and how many.
    pub fn queue_rules(&self) -> Arc<QueueRules> {
        let tags = self.rules.iter().map(|rule| rule.tags.clone()).unique().collect();
        Arc::new(QueueRules::new(tags, self.worker_hwm))
    }

    /// Whether a rule matches the tag, even one that lists no file.
    pub fn has_rule_for(&self, tag: &str) -> bool {
        self.rules.iter().any(|rule| fnmatch(&rule.tags, tag))
    }

    /// The reaction files for a tag, each once. A glob that matches no file stands for itself.
    pub fn files_for(&self, tag: &str) -> Vec<String> {
        let rules = self.rules.iter().filter(|rule| fnmatch(&rule.tags, tag));
        let expand = |file: &String| match file.starts_with("salt://") {
            true => vec![file.clone()],
            false => {
                let paths = expand_glob(MasterConfig::locate(file, &self.folder));
                paths.iter().map(|path| path.to_string_lossy().into_owned()).collect()
            }
        };
        rules.flat_map(|rule| &rule.files).flat_map(expand).unique().collect()
    }
}

fn rules(setting: &Value, folder: &Path) -> Result<Vec<Rule>, String> {
    let Value::Str(file) = setting else {
        return listed_rules(setting);
    };
    let path = MasterConfig::locate(file, folder);
    let message = |problem: String| format!("names {}: {problem}", path.display());
    let text = std::fs::read_to_string(&path).map_err(|error| message(error.to_string()))?;
    let listed = yaml::load(text.trim_start_matches('\u{feff}'));
    listed_rules(&listed.map_err(|error| message(error.to_string()))?).map_err(message)
}

fn listed_rules(list: &Value) -> Result<Vec<Rule>, String> {
    let mut rules = Vec::new();
    for item in items(list) {
        let Some(mapping) = item.as_map() else {
            return Err(format!(
                "must map tags to files, as in \"- 'web/*': [a.sls]\", not hold '{item}'"
            ));
        };
        for (tags, files) in mapping {
            let file = |file: &Value| {
                let message = || format!("must have files under '{tags}', not {}", file.kind());
                file.as_str().map(String::from).ok_or_else(message)
            };
            let files = items(files).iter().map(file).try_collect()?;
            rules.push(Rule { tags: tags.to_string(), files });
        }
    }
    Ok(rules)
}

/// One item may stand for a list of it.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::List(items) => items,
        item => std::slice::from_ref(item),
    }
}

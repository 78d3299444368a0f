//! What to do, and where.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use push_compiler::{Call, Selection};
use push_value::Map;
use serde::{Deserialize, Serialize};

use super::{JobId, Rollout, Shard};

/// A task for some hosts. Start it with [`Fleet::start`](crate::Fleet::start).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default = "Job::blank")]
#[non_exhaustive]
pub struct Job {
    /// What to do on each host.
    pub task: Task,
    /// A glob, a list or a compound expression.
    pub target: String,
    /// Reads `target` as Salt's matcher of this name (`tgt_type`) does, not as the command line does.
    pub target_type: Option<String>,
    /// Only this part of the hosts that the target may mean.
    pub shard: Option<Shard>,
    /// Only these hosts. One that the target does not mean is reported as not started.
    pub only: Option<Vec<String>>,
    /// A dry run. Only states can have one.
    pub test: bool,
    /// Merged over every host's pillar.
    #[serde(with = "push_value::exact")]
    pub pillar: Map,
    /// The environment of the file roots. By default `base`.
    pub saltenv: Option<String>,
    /// The one environment of the pillar roots to use. By default, all.
    pub pillarenv: Option<String>,
    /// Run a host's states as soon as their requisites allow, not in Salt's order.
    pub parallel: bool,
    /// Let states share round trips. The results are the same without; it is only slower.
    pub batching: bool,
    /// Waves, and the failure budget.
    pub rollout: Rollout,
    /// The limit for one host, from dialling it to its result.
    pub timeout: Option<Duration>,
    /// How long to wait for another run's lock on a host.
    pub lock_wait: Duration,
    /// Count a change, or one that a dry run foresees, against the job.
    pub fail_on_change: bool,
    /// After the states of a [`Task::Apply`], remove what push created and no state names any more.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub prune: bool,
    /// Save the dry run of a [`Task::Apply`] in this file, for [`Task::ApplyPlan`].
    #[serde(skip)]
    pub plan_file: Option<PathBuf>,
    /// Tell the lines of a [`Task::Run`] as the command prints them.
    #[serde(skip)]
    pub follow_output: bool,
    /// Save all that a [`Task::Run`] prints, unredacted, as `HOST.out` and `HOST.err` in this folder.
    /// A host whose output cannot be saved whole ends as [`Status::Unknown`](crate::Status::Unknown).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_dir: Option<PathBuf>,
    /// By default a new one. With one, [`Fleet::submit`](crate::Fleet::submit) is safe to repeat.
    pub id: Option<JobId>,
    /// If its controller dies, another can take it over and go on where it was. On by default
    /// for orchestrations.
    pub resumable: bool,
    /// How many reactions led to it. The events that it fires carry this, and so do its commands,
    /// as `PUSH_REACTION_DEPTH`. By default, that variable of this process.
    pub depth: u32,
    /// The caller's own notes, which the store keeps with the job.
    pub labels: BTreeMap<String, String>,
    /// For a retry, the jobs whose commands may still be on its hosts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) earlier_tries: Vec<JobId>,
    /// Texts to redact besides those that push finds itself. A reaction has its event's here.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<String>,
}

/// In a selection, an SLS is given by name (`nginx.config`) or by path (`nginx/config.sls`).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant tells of its fields")]
pub enum Task {
    /// Only find out which hosts the target means.
    List,
    /// Compile states, and run none.
    Show(Selection),
    /// Compile states, and run them.
    Apply(Selection),
    /// States that run on this machine, among them steps for the hosts. Its one host is `controller`.
    Orchestrate(Selection),
    /// A shell command.
    Run(String),
    /// An execution function.
    Call { function: String, call: Call },
    /// A file or folder of this machine, or a `salt://` URL. Both paths may use Jinja.
    Copy { source: String, destination: String },
    /// Files and folders of each host, copied to `folder/HOST/` on this machine under their whole paths.
    Fetch { paths: Vec<String>, folder: PathBuf },
    /// The plan that was saved in this file.
    ApplyPlan(PathBuf),
    /// Puts back what `job` has changed. [`Jobs::to_undo`](crate::Jobs::to_undo) fills in its
    /// `hosts`, each with whether it has reported a change. Without them, any host may have a log of it.
    Undo { job: JobId, hosts: Option<BTreeMap<String, bool>> },
    /// The newest `count` runs that have changed a resource, or anything, from the hosts' own logs.
    History { resource: Option<String>, count: usize },
}

impl Task {
    /// Whether it only looks, and so is kept out of the job store.
    #[doc(hidden)]
    pub fn is_query(&self) -> bool {
        matches!(self, Self::List | Self::Show(_) | Self::History { .. })
    }

    /// Whether it runs states, and so has a dry run.
    #[doc(hidden)]
    pub fn runs_states(&self) -> bool {
        matches!(
            self,
            Self::Apply(_) | Self::Orchestrate(_) | Self::ApplyPlan(_) | Self::Undo { .. }
        )
    }
}

impl Job {
    /// For [`Job::lock_wait`].
    pub const DEFAULT_LOCK_WAIT: Duration = Duration::from_secs(600);

    /// The task for every host, with the default limits.
    pub fn new(task: Task) -> Self {
        Self {
            resumable: matches!(task, Task::Orchestrate(_)),
            task,
            target: "*".into(),
            target_type: None,
            shard: None,
            only: None,
            test: false,
            pillar: Map::new(),
            secrets: Vec::new(),
            saltenv: None,
            pillarenv: None,
            parallel: false,
            batching: true,
            rollout: Rollout::default(),
            timeout: None,
            lock_wait: Self::DEFAULT_LOCK_WAIT,
            fail_on_change: false,
            prune: false,
            plan_file: None,
            follow_output: false,
            output_dir: None,
            id: None,
            depth: inherited_depth(),
            labels: BTreeMap::new(),
            earlier_tries: Vec::new(),
        }
    }

    /// Gives what a job that an older release stored has no value for.
    fn blank() -> Self {
        Self::new(Task::List)
    }

    /// Whether it calls a function that does not exist, or with arguments that are refused.
    pub(crate) fn is_invalid_call(&self, registry: &push_modules::Registry) -> bool {
        matches!(&self.task, Task::Call { function, call } if !registry.is_valid_call(function, call.clone()))
    }

    /// The SLS files that the job names by path, for [`Settings::sls_files`](crate::Settings).
    pub fn sls_files(&self) -> Vec<PathBuf> {
        let words = match &self.task {
            Task::Show(selection) | Task::Apply(selection) | Task::Orchestrate(selection) => {
                sls_words(selection)
            }
            _ => &[],
        };
        words.iter().filter(|word| word.ends_with(".sls")).map(PathBuf::from).collect()
    }

    /// The job's id, as Salt's events name it.
    pub(crate) fn jid(&self) -> String {
        self.id.as_ref().map(ToString::to_string).unwrap_or_default()
    }
}

fn sls_words(selection: &Selection) -> &[String] {
    match selection {
        Selection::Sls(sls) | Selection::Id { sls, .. } => sls,
        Selection::Excluding { selection, .. } => sls_words(selection),
        _ => &[],
    }
}

/// Of a job that is a reaction, or retries one. It holds the reaction's id.
#[doc(hidden)]
pub const REACTION_LABEL: &str = "reaction";

/// The label of a retry that holds the id of the job that it retries.
pub(crate) const RETRY_OF: &str = "retry_of";

/// Tells a reaction's commands how many reactions led to them, for the events that they send.
pub(crate) const DEPTH_VARIABLE: &str = "PUSH_REACTION_DEPTH";

/// How many reactions led to this process.
#[doc(hidden)]
pub fn inherited_depth() -> u32 {
    std::env::var(DEPTH_VARIABLE).ok().and_then(|depth| depth.parse().ok()).unwrap_or(0)
}

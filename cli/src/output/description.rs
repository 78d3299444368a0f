//! As much of a job as its results need.

use std::path::PathBuf;

use push_executor::{Fleet, Job, Outcome, Place, Selection, Task, Value};

#[derive(Clone, Default)]
pub(crate) struct JobDescription {
    pub(crate) kind: Kind,
    /// Such as `push apply site.sls`. It has no argument that could be a secret.
    pub(crate) title: String,
    /// Also true of a call to `state.apply` and its like.
    pub(crate) runs_states: bool,
    /// A dry run.
    pub(crate) test: bool,
    pub(crate) fail_on_change: bool,
    pub(crate) skip_unreachable: bool,
    /// Its id in the job store, if it is recorded.
    pub(crate) id: Option<String>,
    /// Knows where the files are that the results name. A replay has none.
    pub(crate) fleet: Option<Fleet>,
    pub(crate) saltenv: Option<String>,
}

/// The command whose results these are.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    Hosts,
    Show,
    Check,
    #[default]
    Apply,
    Orchestrate,
    Run,
    Call,
    Copy,
    Fetch,
    Undo,
    History,
}

impl JobDescription {
    pub(crate) fn of(job: &Job) -> Self {
        let (kind, what) = match &job.task {
            Task::List => (Kind::Hosts, None),
            Task::Show(selection) => (Kind::Show, names(selection)),
            Task::Apply(selection) => (Kind::Apply, names(selection)),
            Task::Orchestrate(selection) => (Kind::Orchestrate, names(selection)),
            Task::Run(_) => (Kind::Run, None),
            Task::Call { function, .. } => (Kind::Call, Some(function.clone())),
            Task::Copy { .. } => (Kind::Copy, None),
            Task::Fetch { .. } => (Kind::Fetch, None),
            Task::Undo { job, .. } => (Kind::Undo, Some(job.to_string())),
            Task::History { .. } => (Kind::History, None),
            _ => (Kind::Apply, None),
        };
        let what = what.map(|what| format!(" {what}")).unwrap_or_default();
        let is_call = job.labels.get("command").is_some_and(|command| command == "call");
        Self {
            kind: if is_call { Kind::Call } else { kind },
            title: format!("push {}{what}", kind.keyword()),
            runs_states: job.task.runs_states(),
            test: job.test,
            fail_on_change: job.fail_on_change,
            skip_unreachable: job.rollout.skip_unreachable,
            saltenv: job.saltenv.clone(),
            ..Self::default()
        }
    }

    /// `call state.apply` has the task of `apply` and the JSON of `call`, also when it is replayed.
    pub(crate) fn mark_as_call(job: &mut Job) {
        if !matches!(job.task, Task::Call { .. }) {
            job.labels.insert("command".into(), "call".into());
        }
    }

    /// A host's value in the formats for programs.
    pub(crate) fn value_of(&self, outcome: &Outcome) -> Value {
        if self.kind == Kind::Call { outcome.to_return() } else { outcome.to_value() }
    }

    /// The file of a place, which names it from its root.
    pub(super) fn locate(&self, place: &Place) -> PathBuf {
        let found = self.fleet.as_ref().and_then(|it| it.locate(place, self.saltenv.as_deref()));
        found.unwrap_or_else(|| PathBuf::from(&*place.file))
    }
}

impl Kind {
    pub(crate) fn keyword(self) -> &'static str {
        match self {
            Self::Hosts => "hosts",
            Self::Show => "show",
            Self::Check => "check",
            Self::Apply => "apply",
            Self::Orchestrate => "orchestrate",
            Self::Run => "run",
            Self::Call => "call",
            Self::Copy => "cp",
            Self::Fetch => "fetch",
            Self::Undo => "undo",
            Self::History => "history",
        }
    }
}

fn names(selection: &Selection) -> Option<String> {
    match selection {
        Selection::Sls(sls) | Selection::Id { sls, .. } => Some(sls.join(" ")),
        Selection::Excluding { selection, .. } => names(selection),
        _ => None,
    }
}

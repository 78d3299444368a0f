use futures::FutureExt;
use futures::future::BoxFuture;
use push_value::Map;

use crate::error::Error;
use crate::facts::{Expected, Facts};
use crate::fs::Edit;
use crate::host::Host;

/// What a state reports.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// `None` for a change that was only foreseen.
    pub result: Option<bool>,
    pub changes: Map,
    pub comment: String,
    pub warnings: Vec<String>,
}

impl Outcome {
    pub fn unchanged(comment: impl Into<String>) -> Self {
        Self::changed(comment, Map::new())
    }

    pub fn changed(comment: impl Into<String>, changes: Map) -> Self {
        Self { result: Some(true), changes, comment: comment.into(), warnings: Vec::new() }
    }

    pub fn pending(comment: impl Into<String>, changes: Map) -> Self {
        Self { result: None, ..Self::changed(comment, changes) }
    }

    pub fn failed(comment: impl Into<String>) -> Self {
        Self { result: Some(false), ..Self::unchanged(comment) }
    }

    #[must_use]
    pub fn with_changes(self, changes: Map) -> Self {
        Self { changes, ..self }
    }
}

pub enum Plan<'s> {
    /// Nothing is to be done on the host.
    Settled(Outcome),
    Change(Box<Change<'s>>),
}

/// A dry run reports a change; a real run carries out that same change.
pub struct Change<'s> {
    forecast: Outcome,
    rehearsal: Option<Task<'s>>,
    creates: Vec<Expected>,
    pub work: Work<'s>,
}

pub enum Work<'s> {
    /// Their effect is known, and so is the outcome if they succeed.
    Edits(Vec<Edit>, Outcome),
    /// It may change anything, and only running it tells the outcome.
    Task(Task<'s>),
    /// It cannot be done as the host stands, which fails a real run but not a dry one.
    Blocked(Outcome),
}

type Task<'s> = Box<dyn FnOnce(Host) -> BoxFuture<'s, Result<Outcome, Error>> + Send + 's>;

fn boxed<'s, F>(task: impl FnOnce(Host) -> F + Send + 's) -> Task<'s>
where
    F: Future<Output = Result<Outcome, Error>> + Send + 's,
{
    Box::new(|host| task(host).boxed())
}

impl<'s> Plan<'s> {
    pub(crate) fn unchanged(comment: impl Into<String>) -> Self {
        Self::Settled(Outcome::unchanged(comment))
    }

    pub(crate) fn edits(edits: Vec<Edit>, forecast: Outcome, done: Outcome) -> Self {
        Self::change(forecast, Work::Edits(edits, done))
    }

    /// An [`Error::Failed`] from the task fails the state with that text.
    pub(crate) fn task<F>(forecast: Outcome, task: impl FnOnce(Host) -> F + Send + 's) -> Self
    where
        F: Future<Output = Result<Outcome, Error>> + Send + 's,
    {
        Self::change(forecast, Work::Task(boxed(task)))
    }

    pub(crate) fn blocked(mut forecast: Outcome, reason: String) -> Self {
        forecast.comment = format!("{}, but as the host stands {reason}", forecast.comment);
        Self::change(forecast, Work::Blocked(Outcome::failed(reason)))
    }

    /// Gives the failure of a blocked change these `changes`.
    pub(crate) fn failing_with(mut self, changes: Map) -> Self {
        if let Self::Change(change) = &mut self
            && let Work::Blocked(failure) = &mut change.work
        {
            failure.changes = changes;
        }
        self
    }

    /// Lets later states of a dry run count on what this change would create.
    pub(crate) fn creating(mut self, things: impl IntoIterator<Item = Expected>) -> Self {
        if let Self::Change(change) = &mut self {
            change.creates.extend(things);
        }
        self
    }

    /// Has a dry run report what `task` finds. That is the user's own code for looking, not acting.
    pub(crate) fn rehearsed_by<F>(mut self, task: impl FnOnce(Host) -> F + Send + 's) -> Self
    where
        F: Future<Output = Result<Outcome, Error>> + Send + 's,
    {
        if let Self::Change(change) = &mut self {
            change.rehearsal = Some(boxed(task));
        }
        self
    }

    /// Carries it out, as a real run does.
    pub(crate) async fn apply(self, host: &Host) -> Result<Outcome, Error> {
        match self {
            Self::Settled(outcome) => Ok(outcome),
            Self::Change(change) => change.apply(host).await,
        }
    }

    fn change(forecast: Outcome, work: Work<'s>) -> Self {
        Self::Change(Box::new(Change { forecast, rehearsal: None, creates: Vec::new(), work }))
    }
}

impl Change<'_> {
    /// The outcome in a dry run, unless it takes a command to find out.
    pub fn forecast(&self) -> Option<&Outcome> {
        self.rehearsal.is_none().then_some(&self.forecast)
    }

    /// Tells `facts` what this change would create, when it is only reported.
    pub fn foresee(&self, facts: &mut Facts) {
        facts.expect(self.creates.iter().cloned());
        if let Work::Edits(edits, _) = &self.work {
            let created = edits.iter().filter(|edit| edit.creates());
            facts.expect(created.map(|edit| Expected::Path(edit.path.clone())));
        }
    }

    /// The outcome in a dry run.
    pub async fn preview(self, host: &Host) -> Result<Outcome, Error> {
        match self.rehearsal {
            Some(rehearsal) => rehearsal(host.clone()).await,
            None => Ok(self.forecast),
        }
    }

    pub async fn apply(self, host: &Host) -> Result<Outcome, Error> {
        match self.work {
            Work::Edits(edits, done) => {
                host.edit_reporting(&edits, &done.changes).await.map(|()| done)
            }
            Work::Task(task) => task(host.clone()).await,
            Work::Blocked(failure) => Ok(failure),
        }
    }
}

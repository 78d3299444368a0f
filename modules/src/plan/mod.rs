//! States, their guards, and what they decide to do.

mod batched;
mod change;
mod controls;
mod declaration;
mod guards;
mod op;
mod replan;
mod state;

use futures::FutureExt;
use futures::future::BoxFuture;
use itertools::Itertools;
use push_transport::Script;
use push_value::Map;

pub use batched::{BatchedCommand, Part};
pub use change::Change;
pub(crate) use change::ResourceId;
pub use controls::{Controls, Retry};
pub use declaration::Declaration;
pub(crate) use declaration::{Definition, Refusal};
pub use guards::{GuardDecision, Guards, Test};
pub(crate) use op::Op;
pub(crate) use replan::converge;
pub use replan::replan;
pub(crate) use state::OutputPath;
pub use state::{Claim, State, Watch};

use crate::edit::Draft;
use crate::facts::{Expected, Facts};
use crate::host::Host;
use crate::host::record::Entry;
use crate::result::{Error, StateReturn};

/// What a state has decided, given the facts.
pub enum Plan<'s> {
    /// Nothing is to be done on the host.
    Settled(StateReturn),
    /// It cannot be done as the host stands, which fails a real run but not a dry one.
    Blocked {
        predicted: Box<StateReturn>,
        failure: Box<StateReturn>,
    },
    Change(Box<Change>),
    Opaque(Box<Opaque<'s>>),
}

/// Work whose steps depend on what its earlier steps find, so that it cannot be written as ops.
pub struct Opaque<'s> {
    predicted: StateReturn,
    run: Body<'s>,
    dry_run: Option<Body<'s>>,
    creates: Vec<Expected>,
}

type Body<'s> = Box<dyn FnOnce(Host) -> BoxFuture<'s, Result<StateReturn, Error>> + Send + 's>;

impl<'s> Plan<'s> {
    pub(crate) fn unchanged(comment: impl Into<String>) -> Self {
        Self::Settled(StateReturn::unchanged(comment))
    }

    pub(crate) fn blocked(mut predicted: StateReturn, reason: String) -> Self {
        predicted.comment = format!("{}, but as the host stands {reason}", predicted.comment);
        Self::Blocked { predicted: predicted.into(), failure: StateReturn::failed(reason).into() }
    }

    /// A change of one op, which reports the result.
    pub(crate) fn op(resource: ResourceId, predicted: StateReturn, op: Op) -> Self {
        Change::new(resource, predicted).with_ops([op]).into()
    }

    /// Makes the draft's edits. A dry run reports `predicted`, and a real one `done`.
    pub(crate) fn edit(draft: Draft, predicted: StateReturn, done: StateReturn) -> Self {
        Self::run_then_edit(draft, Vec::new(), predicted, done)
    }

    /// Like [`Self::edit`], but the edits are made only once `tools` have succeeded.
    pub(crate) fn run_then_edit(
        draft: Draft,
        tools: Vec<Script>,
        predicted: StateReturn,
        done: StateReturn,
    ) -> Self {
        let (predicted, done) = (draft.annotate(predicted), draft.annotate(done));
        match draft.into_edits() {
            Ok(edits) => {
                let paths = edits.iter().map(|edit| &edit.path).dedup().cloned().collect();
                let ops = tools.into_iter().map(Op::tool).chain(edits.into_iter().map(Op::File));
                Change::new(ResourceId::Paths(paths), predicted)
                    .with_ops(ops)
                    .reporting(done)
                    .into()
            }
            Err(reason) => Self::blocked(predicted, reason),
        }
    }

    /// The usual plan of a state that manages one thing, such as `File /etc/motd`.
    pub(crate) fn update(draft: Draft, subject: &str, changes: Map) -> Self {
        if changes.is_empty() && !draft.has_edits() {
            return Self::unchanged(format!("{subject} is as it should be"));
        }
        let verb = if draft.only_creates() { "created" } else { "updated" };
        let predicted = StateReturn::pending(format!("{subject} would be {verb}"), changes.clone());
        Self::edit(draft, predicted, StateReturn::changed(format!("{subject} was {verb}"), changes))
    }

    /// An [`Error::Failed`] from `run` fails the state with that text.
    pub(crate) fn opaque<F>(predicted: StateReturn, run: impl FnOnce(Host) -> F + Send + 's) -> Self
    where
        F: Future<Output = Result<StateReturn, Error>> + Send + 's,
    {
        let run: Body = Box::new(|host| run(host).boxed());
        Self::Opaque(Box::new(Opaque { predicted, run, dry_run: None, creates: Vec::new() }))
    }

    /// Has a dry run of opaque work report what `look` finds. It must change nothing.
    pub(crate) fn with_dry_run<F>(mut self, look: impl FnOnce(Host) -> F + Send + 's) -> Self
    where
        F: Future<Output = Result<StateReturn, Error>> + Send + 's,
    {
        if let Self::Opaque(opaque) = &mut self {
            opaque.dry_run = Some(Box::new(|host| look(host).boxed()));
        }
        self
    }

    /// Names what edits are made to, where their paths do not.
    pub(crate) fn on(mut self, resource: ResourceId) -> Self {
        if let Self::Change(change) = &mut self {
            change.set_resource(resource);
        }
        self
    }

    /// Gives the failure of a blocked plan these `changes`.
    pub(crate) fn failing_with(mut self, changes: Map) -> Self {
        if let Self::Blocked { failure, .. } = &mut self {
            failure.changes = changes;
        }
        self
    }

    /// Lets later states of a dry run count on what this plan would create.
    pub(crate) fn creating(mut self, things: impl IntoIterator<Item = Expected>) -> Self {
        match &mut self {
            Self::Change(change) => change.creates.extend(things),
            Self::Opaque(opaque) => opaque.creates.extend(things),
            Self::Settled(_) | Self::Blocked { .. } => {}
        }
        self
    }

    /// Whether carrying it out may change the host in ways that facts cannot follow.
    pub fn invalidates_facts(&self) -> bool {
        match self {
            Self::Change(change) => !change.only_edits(),
            Self::Opaque(_) => true,
            Self::Settled(_) | Self::Blocked { .. } => false,
        }
    }

    pub fn can_join_batch(&self, host: &Host) -> bool {
        matches!(self, Self::Change(change) if change.commands(host).is_some())
    }

    /// What a dry run reports, unless it takes a command to find out.
    pub fn predicted(&self) -> Option<&StateReturn> {
        match self {
            Self::Settled(result) => Some(result),
            Self::Blocked { predicted, .. } => Some(predicted),
            Self::Change(change) => Some(&change.predicted),
            Self::Opaque(opaque) => opaque.dry_run.is_none().then_some(&opaque.predicted),
        }
    }

    /// Tells `facts` what this plan would create, when it is only reported.
    pub fn record_prediction(&self, facts: &mut Facts) {
        match self {
            Self::Change(change) => facts.expect(change.created()),
            Self::Opaque(opaque) => facts.expect(opaque.creates.iter().cloned()),
            Self::Settled(_) | Self::Blocked { .. } => {}
        }
    }

    pub async fn dry_run(mut self, host: &Host) -> Result<StateReturn, Error> {
        if let Self::Opaque(opaque) = &mut self
            && let Some(look) = opaque.dry_run.take()
        {
            return look(host.clone()).await;
        }
        Ok(self.predicted().cloned().unwrap_or_default())
    }

    pub async fn apply(self, host: &Host) -> Result<StateReturn, Error> {
        match self {
            Self::Settled(result) => Ok(result),
            Self::Blocked { failure, .. } => Ok(*failure),
            Self::Change(change) => change.apply(host).await,
            Self::Opaque(opaque) => {
                let outcome = (opaque.run)(host.clone()).await;
                // The package manager records what it does, whichever state asks.
                let records_itself = host.turn().is_some_and(|turn| turn.chunk().state == "pkg");
                if !records_itself && !outcome.as_ref().is_ok_and(|it| it.changes.is_empty()) {
                    host.record([Entry::NoInverse]);
                }
                outcome
            }
        }
    }
}

impl From<Change> for Plan<'_> {
    fn from(change: Change) -> Self {
        Self::Change(Box::new(change))
    }
}

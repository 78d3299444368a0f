//! A host as modules see it, and the parts of a job that it can reach.

mod action;
mod calls;
mod capture;
mod controller;
pub(crate) mod download;
pub(crate) mod environment;
mod extensions;
pub(crate) mod grains;
mod hints;
pub(crate) mod network;
mod python;
pub(crate) mod record;
pub(crate) mod rendering;
mod salt_call;
pub(crate) mod shared;
pub(crate) mod tool;

use std::fmt::Display;
use std::sync::Arc;

use futures::future::join;
use parking_lot::Mutex;
use push_compiler::Renderer;
use push_transport::{Command, Identity, Output, Reply, ResumeScope, Script, Session};
use push_value::{Map, Value};

use crate::result::Error;
pub use action::Action;
pub(crate) use action::{Returned, ask};
pub use calls::{CallError, Resolver};
pub use capture::Capture;
pub use controller::{Controller, EventReader, MineQuery, ReturnLog, Step, StepKind, StepTargets};
use download::Scratch;
use environment::Environment;
use extensions::Extensions;
use grains::Grains;
pub use hints::{CallHints, CallRow};
use hints::{Hints, row_after};
use record::{Recorder, Turn};
pub use salt_call::uses_salt_call;
use shared::Shared;
use tool::script_error;

/// One host as modules see it: its session, its grains and its view of the tree. Cheap to clone.
#[derive(Clone)]
pub struct Host {
    session: Session,
    identity: Arc<Identity>,
    renderer: Renderer,
    grains: Arc<Grains>,
    environment: Arc<Environment>,
    shared: Arc<Shared>,
    resolver: Arc<dyn Resolver>,
    controller: Option<Arc<dyn Controller>>,
    extensions: Arc<Extensions>,
    scratch: Arc<Scratch>,
    hints: Arc<Mutex<Hints>>,
    /// The level at which files' content is compressed on its way to the host.
    pub(crate) gzip: Option<u32>,
    /// Whether a program on the host has asked for the function that is being called.
    is_caller: bool,
    /// Only in a run whose changes go into the host's history.
    recorder: Option<Arc<Recorder>>,
    /// The state on whose behalf it acts.
    turn: Option<Turn>,
    /// Only while a plan is saved or applied.
    capture: Option<Arc<Mutex<Capture>>>,
}

impl Host {
    /// Reads the grains that cost little, and with them what the `hints` say that templates ask
    /// first. `static_grains` win over what the host says.
    pub async fn open(
        session: Session,
        renderer: Renderer,
        resolver: Arc<dyn Resolver>,
        static_grains: Map,
        shared: Arc<Shared>,
        controller: Option<Arc<dyn Controller>>,
        hints: CallHints,
    ) -> Result<Self, Error> {
        let unread = Self {
            grains: Arc::new(Grains::unread(&session, &renderer)),
            identity: Arc::default(),
            session,
            renderer,
            environment: Arc::default(),
            shared,
            resolver,
            controller,
            extensions: Arc::default(),
            scratch: Arc::default(),
            hints: Arc::default(),
            gzip: None,
            is_caller: false,
            recorder: None,
            turn: None,
            capture: None,
        };
        let grains = Grains::read(&unread.session, &unread.renderer, static_grains);
        let (grains, mut answers) = join(grains, unread.ask_ahead(row_after(&hints, 0))).await;
        if unread.grains.were_missed() {
            answers.clear();
        }
        Ok(Self {
            grains: Arc::new(grains?),
            identity: Arc::new(unread.session.identity().await?.clone()),
            hints: Arc::new(Mutex::new(Hints::new(hints, answers))),
            extensions: Arc::default(),
            ..unread
        })
    }

    #[must_use]
    pub fn with_pillar(self, pillar: Map) -> Self {
        Self { renderer: self.renderer.with_pillar(pillar), ..self }
    }

    /// The same host for a dry run, of which a later real run will know nothing.
    #[must_use]
    pub fn for_dry_run(&self) -> Self {
        let (environment, extensions, hints) = Default::default();
        let renderer = self.renderer.for_dry_run();
        Self { renderer, environment, extensions, hints, recorder: None, ..self.clone() }
    }

    /// The same host, whose commands now belong to `scope`.
    #[must_use]
    pub fn within(&self, scope: &ResumeScope) -> Self {
        Self { session: self.session.within(scope), ..self.clone() }
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    pub fn renderer(&self) -> &Renderer {
        &self.renderer
    }

    pub(crate) fn identity(&self) -> &Identity {
        self.grains.note_use();
        &self.identity
    }

    pub(crate) fn grains(&self) -> &Grains {
        &self.grains
    }

    pub(crate) fn resolver(&self) -> &dyn Resolver {
        &*self.resolver
    }

    /// `None` for a host that is not one of a job's own, such as one that answers for the mine.
    pub(crate) fn controller(&self) -> Option<&dyn Controller> {
        self.controller.as_deref()
    }

    /// What the states of this host's run share.
    pub(crate) fn per_run<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.extensions.get()
    }

    pub(crate) fn is_dry_run(&self) -> bool {
        self.renderer.opts().get("test").is_some_and(Value::is_truthy)
    }

    pub(crate) fn environment(&self) -> &Environment {
        &self.environment
    }

    /// A setting such as `postgres.host`, from where Salt's `config.option` looks for it.
    pub(crate) fn option(&self, name: &str) -> Option<Value> {
        let configured = self.renderer.opts().get(name).cloned();
        let found = configured
            .or_else(|| self.grains.get(name))
            .or_else(|| self.renderer.pillar().get(name).cloned());
        found.filter(|value| !value.is_null())
    }

    pub(crate) fn scratch(&self) -> &Scratch {
        &self.scratch
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.shared
    }

    /// The grains that have been read, and of `earlier` ones the costly that nobody has asked for.
    pub fn grains_seen(&self, mut earlier: Map) -> Map {
        earlier.retain(|name, _| name.as_str().is_some_and(|name| !self.grains.is_known(name)));
        earlier.extend(self.grains.read_so_far());
        earlier
    }

    /// Reads the grains again, after a state that may have changed them.
    pub async fn reload_grains(&self) -> Result<(), Error> {
        self.forget_first_answers();
        let included_trees = self.grains.includes_trees();
        self.grains.reload().await?;
        if included_trees { self.load_tree_grains().await } else { Ok(()) }
    }

    /// Logs why push does something. The message is redacted first, so no subscriber sees a secret.
    pub fn log(&self, message: impl Display) {
        if tracing::enabled!(target: "push", tracing::Level::DEBUG) {
            tracing::debug!(target: "push", "{}: {}", self.renderer.id(), self.redact(&message.to_string()));
        }
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        let observer = self.renderer.tree().secret_observer();
        observer.map_or_else(|| text.to_owned(), |observer| observer.redact(text))
    }

    /// Runs a detached command, at most once.
    pub(crate) async fn run(&self, command: &Command) -> Result<Output, Error> {
        self.forget_first_answers();
        Ok(self.session.run(&self.launchable(command)).await?)
    }

    /// The command in this run's environment, with no secret in its shell's arguments.
    pub(crate) fn launchable(&self, command: &Command) -> Command {
        let observer = self.renderer().tree().secret_observer();
        let is_secret = |text: &[u8]| observer.is_some_and(|observer| observer.holds_secret(text));
        self.environment.around(command).hiding_text_if(is_secret)
    }

    /// Runs quick `scripts` in order, stopping at the first that fails. Gives what they printed.
    pub(crate) async fn perform(&self, scripts: &[Script]) -> Result<String, Error> {
        let replies = self.session.perform(scripts).await?;
        match replies.iter().find(|reply| !reply.succeeded()) {
            Some(reply) => Err(script_error(reply)),
            None => Ok(replies.iter().map(Reply::text).collect()),
        }
    }
}

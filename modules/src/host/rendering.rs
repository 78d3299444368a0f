//! Where templates run. Most need nothing from the network and stay on the CPU pool. One that asks
//! the host something is started again on a thread of its own, where its waiting holds nobody up.

use std::sync::{Arc, LazyLock, OnceLock};
use std::thread;

use futures::FutureExt;
use futures::future::join;
use indexmap::IndexMap;
use parking_lot::Mutex;
use push_compiler::{Call, HostError, Renderer};
use push_value::{Map, Value};
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::grains::Grains;
use super::hints::{Answers, CallFinder, question};
use super::{Action, Host};
use crate::result::Error;

/// Macros and imports nest deeply; only the pages in use take memory.
const STACK_SIZE: usize = 32 << 20;

type Asker = Arc<dyn push_compiler::Host>;

static POOL: LazyLock<Result<ThreadPool, ThreadPoolBuildError>> =
    LazyLock::new(|| ThreadPoolBuilder::new().stack_size(STACK_SIZE).build());

/// Runs `work` on the pool that has one thread for each core.
pub(crate) async fn compute<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    let (sender, receiver) = oneshot::channel();
    POOL.as_ref().map_err(Error::failed)?.spawn(move || drop(sender.send(work())));
    receiver.await.map_err(Error::failed)
}

/// Renders with no host at hand. Gives `None` if `work` asks for one.
pub async fn render_without_host<T: Send + 'static>(
    renderer: Renderer,
    work: impl FnOnce(&Renderer, &Asker) -> Result<T, push_compiler::Error> + Send + 'static,
) -> Result<Option<T>, Error> {
    match compute(move || work(&renderer, &(Arc::new(Absent) as Asker))).await? {
        Ok(result) => Ok(Some(result)),
        Err(push_compiler::Error::Host(_)) => Ok(None),
        Err(push_compiler::Error::Refused(diagnostics)) => Err(Error::Refused(diagnostics)),
    }
}

impl Host {
    /// Renders or compiles something for this host. `work` may be started twice, but reaches the
    /// host only the second time.
    pub async fn render<T, W>(&self, work: W) -> Result<T, Error>
    where
        T: Send + 'static,
        W: Fn(&Renderer, &Asker) -> Result<T, push_compiler::Error> + Send + Sync + 'static,
    {
        self.render_with(work, |_, _| ()).await
    }

    /// Like [`Self::render`], for a host's states. Without hints, it first finds some.
    pub async fn render_states<T, W>(&self, work: W) -> Result<T, Error>
    where
        T: Send + 'static,
        W: Fn(&Renderer, &Asker) -> Result<T, push_compiler::Error> + Send + Sync + 'static,
    {
        let states = self.render_with(work, |host, work| {
            if host.hints.lock().are_missing() {
                let finder = Arc::new(CallFinder::new(host));
                drop(work(&host.renderer().speculative(), &(finder.clone() as Asker)));
                host.hints.lock().replace(finder.take_rows());
            }
        });
        let states = states.await;
        self.hints.lock().note_change();
        states
    }

    /// `before_online` runs on the CPU pool, if `work` turns out to need the host.
    async fn render_with<T, W>(&self, work: W, before_online: fn(&Self, &W)) -> Result<T, Error>
    where
        T: Send + 'static,
        W: Fn(&Renderer, &Asker) -> Result<T, push_compiler::Error> + Send + Sync + 'static,
    {
        let host = self.clone();
        let attempt = move || {
            let result = host.render_offline(&work);
            if result.is_none() {
                before_online(&host, &work);
            }
            (result, work)
        };
        match compute(attempt).await? {
            (Some(result), _) => result,
            (None, work) => self.render_online(work).await,
        }
    }

    /// Gives `None` if `work` asks for something that only the host can tell.
    pub(crate) fn render_offline<T>(
        &self,
        work: impl FnOnce(&Renderer, &Asker) -> Result<T, push_compiler::Error>,
    ) -> Option<Result<T, Error>> {
        let bridge = Bridge::new(self, None);
        match bridge.perform(work) {
            Err(push_compiler::Error::Host(HostError::WouldWait)) => None,
            result => Some(result.map_err(|error| bridge.explain(error))),
        }
    }

    pub(crate) async fn render_online<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Renderer, &Asker) -> Result<T, push_compiler::Error> + Send + 'static,
    ) -> Result<T, Error> {
        let bridge = Bridge::new(self, Some(Handle::current()));
        let (sender, receiver) = oneshot::channel();
        let render = move || {
            let result = bridge.perform(work);
            drop(sender.send(result.map_err(|error| bridge.explain(error))));
        };
        thread::Builder::new().stack_size(STACK_SIZE).spawn(render).map_err(Error::failed)?;
        receiver.await.map_err(Error::failed)?
    }
}

/// Answers the compiler's blocking questions from an asynchronous [`Host`].
struct Bridge {
    host: Host,
    /// Without it, whatever needs the network is answered with [`HostError::WouldWait`].
    runtime: Option<Handle>,
    /// The compiler carries only text, so the typed error waits here.
    lost: OnceLock<push_transport::Error>,
    /// From a question that has no way to fail. What was rendered after it is void.
    unanswered: OnceLock<HostError>,
    row: Mutex<Row>,
}

/// What the host has said since the last call that may have changed it.
#[derive(Default)]
struct Row {
    answers: Answers,
    /// Those of the calls that a template has made.
    made: IndexMap<String, (String, Call)>,
}

impl Bridge {
    fn new(host: &Host, runtime: Option<Handle>) -> Arc<Self> {
        Arc::new(Self {
            host: host.clone(),
            runtime,
            lost: OnceLock::new(),
            unanswered: OnceLock::new(),
            row: Mutex::default(),
        })
    }

    fn perform<T>(
        self: &Arc<Self>,
        work: impl FnOnce(&Renderer, &Asker) -> Result<T, push_compiler::Error>,
    ) -> Result<T, push_compiler::Error> {
        let result = work(self.host.renderer(), &(self.clone() as Asker));
        self.end_row();
        self.unanswered.get().map_or(result, |error| Err(error.clone().into()))
    }

    fn end_row(&self) {
        let made = std::mem::take(&mut *self.row.lock()).made;
        self.host.hints.lock().add_row(made.into_values().collect());
    }

    fn note_change(&self) {
        self.end_row();
        self.host.hints.lock().note_change();
    }

    fn known_answer(&self, question: &str) -> Option<Value> {
        let known = self.row.lock().answers.get(question).cloned();
        known.or_else(|| self.host.hints.lock().first_answer(question))
    }

    /// Makes a call that only reads, and in the same round trip those that followed it last time.
    async fn read(&self, own: &(String, Call)) -> Result<Value, Error> {
        let mut row = self.host.hints.lock().take_row(own);
        row.retain(|(function, call)| self.known_answer(&question(function, call)).is_none());
        let action = self.host.prepare(&own.0, own.1.clone())?;
        let (returned, answers) = join(action.run(&self.host), self.host.ask_ahead(&row)).await;
        self.row.lock().answers.extend(answers);
        Ok(returned?.value)
    }

    /// Makes a call that may change the host, and behind it those that followed it last time.
    async fn change(&self, action: Action) -> Result<Value, Error> {
        self.note_change();
        let row = self.host.hints.lock().next_row();
        if row.is_empty() {
            return Ok(action.run(&self.host).await?.value);
        }
        let (returned, answers) = action.run_before(&self.host, self.host.ask_ahead(&row)).await?;
        self.row.lock().answers = answers.unwrap_or_default();
        Ok(returned.value)
    }

    /// `answer` is polled offline only if `is_local` says that it will not touch the network.
    fn wait<T>(
        &self,
        is_local: bool,
        answer: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, HostError> {
        let result = match &self.runtime {
            Some(runtime) => runtime.block_on(answer),
            None if is_local => answer.now_or_never().ok_or(HostError::WouldWait)?,
            None => return Err(HostError::WouldWait),
        };
        result.map_err(|error| match error {
            Error::Transport(error) => HostError::Lost(self.lost.get_or_init(|| error).to_string()),
            other => HostError::Failed(other.to_string()),
        })
    }

    fn usable_grains(&self) -> Result<&Grains, HostError> {
        let (host, tree) = (&self.host, self.host.renderer().tree());
        if tree.python().grains_provider().is_some() && !host.grains().includes_trees() {
            self.wait(false, host.load_tree_grains())?;
        }
        Ok(self.host.grains())
    }

    fn explain(&self, error: push_compiler::Error) -> Error {
        match (self.lost.get(), error) {
            (Some(lost), _) => Error::Transport(lost.clone()),
            (None, push_compiler::Error::Refused(diagnostics)) => Error::Refused(diagnostics),
            (None, push_compiler::Error::Host(error)) => Error::failed(error),
        }
    }
}

impl push_compiler::Host for Bridge {
    fn grain(&self, name: &str) -> Result<Option<Value>, HostError> {
        let grains = self.usable_grains()?;
        let value = self.wait(self.host.knows_grain(name), self.host.grain(name));
        let value = value.inspect_err(|_| grains.want(Some(name)))?;
        self.host.observe_grain(name, value.as_ref());
        Ok(value)
    }

    fn grains(&self) -> Result<Map, HostError> {
        let grains = self.usable_grains()?;
        let all = self.wait(grains.are_all_known(), grains.fetch_all());
        let all = all.inspect_err(|_| grains.want(None))?;
        for (name, value) in &all {
            self.host.observe_grain(name.as_str().unwrap_or_default(), Some(value));
        }
        Ok(all)
    }

    fn call(&self, function: &str, call: Call) -> Result<Value, HostError> {
        if self.host.resolver().is_repeatable(function) {
            let (question, own) = (question(function, &call), (function.to_owned(), call));
            let answer = self.wait(false, async {
                match self.known_answer(&question) {
                    Some(answer) => Ok(answer),
                    None => self.read(&own).await,
                }
            })?;
            self.host.observe_call(&own, &answer);
            let mut row = self.row.lock();
            row.answers.insert(question.clone(), answer.clone());
            row.made.insert(question, own);
            return Ok(answer);
        }
        let action = (self.host.prepare(function, call))
            .map_err(|error| HostError::Failed(error.to_string()))?;
        match action.is_local() {
            true => Ok(self.wait(true, action.run(&self.host))?.value),
            false => self.wait(false, self.change(action)),
        }
    }

    fn has_function(&self, function: &str) -> bool {
        let remember = |error| drop(self.unanswered.set(error));
        self.host.has_loaded(function)
            || self.wait(false, self.host.can_load(function)).map_err(remember).unwrap_or(false)
    }

    fn render_in_python(&self, request: &Map) -> Option<Result<Value, HostError>> {
        Some(self.wait(false, async {
            self.note_change();
            self.host.render_in_worker(request.clone()).await
        }))
    }
}

struct Absent;

impl push_compiler::Host for Absent {
    fn grain(&self, _: &str) -> Result<Option<Value>, HostError> {
        Err(HostError::WouldWait)
    }

    fn grains(&self) -> Result<Map, HostError> {
        Err(HostError::WouldWait)
    }

    fn call(&self, _: &str, _: Call) -> Result<Value, HostError> {
        Err(HostError::WouldWait)
    }
}

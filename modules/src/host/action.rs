//! What an execution function does on a host.

use std::any::Any;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, join};
use push_transport::{Command, Output, Reply, Script};
use push_value::Value;

use super::Host;
use crate::result::Error;

/// A call whose arguments have been read.
pub struct Action {
    work: Work,
    is_local: bool,
    /// What gives the same answer from facts that have been read. Only that layer knows its type.
    pub(crate) view: Option<Arc<dyn Any + Send + Sync>>,
}

enum Work {
    Run(Box<dyn FnOnce(Host) -> BoxFuture<'static, Result<Returned, Error>> + Send>),
    Ask(Script, ReadReply),
    Command(Box<Command>, ReadOutput),
}

type ReadReply = Box<dyn FnOnce(Reply) -> Result<Returned, Error> + Send>;
type ReadOutput = Box<dyn FnOnce(&Host, Output) -> Result<Returned, Error> + Send>;

impl Action {
    /// `work` gives anything that makes a [`Value`], or a [`Returned`] if it has a return code.
    pub(crate) fn new<T, F>(work: impl FnOnce(Host) -> F + Send + 'static) -> Self
    where
        T: Into<Returned>,
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        let work = Work::Run(Box::new(|host| work(host).map(|result| result.map(T::into)).boxed()));
        Self { work, is_local: false, view: None }
    }

    /// For a function that one quick, harmless script answers.
    pub(crate) fn asking<T: Into<Returned>>(
        script: Script,
        read: impl FnOnce(Reply) -> Result<T, Error> + Send + 'static,
    ) -> Self {
        let work = Work::Ask(script, Box::new(|reply| read(reply).map(T::into)));
        Self { work, is_local: false, view: None }
    }

    /// For a function that runs one command of the user's, and does nothing else.
    pub(crate) fn running(
        command: Command,
        read: impl FnOnce(&Host, Output) -> Result<Returned, Error> + Send + 'static,
    ) -> Self {
        Self { work: Work::Command(command.into(), Box::new(read)), is_local: false, view: None }
    }

    /// Whether facts or one script answer it.
    pub(super) fn only_asks(&self) -> bool {
        self.view.is_some() || matches!(self.work, Work::Ask(..))
    }

    /// What [`Self::asking`] was given.
    pub(crate) fn into_question(self) -> Option<(Script, ReadReply)> {
        if let Work::Ask(script, read) = self.work { Some((script, read)) } else { None }
    }

    /// For a function that neither waits nor changes anything.
    pub(crate) fn local<T: Into<Returned>>(
        work: impl FnOnce(&Host) -> Result<T, Error> + Send + 'static,
    ) -> Self {
        Self { is_local: true, ..Self::new(|host| async move { work(&host) }) }
    }

    pub(crate) fn is_local(&self) -> bool {
        self.is_local
    }

    pub(crate) async fn run(self, host: &Host) -> Result<Returned, Error> {
        match self.work {
            Work::Run(work) => work(host.clone()).await,
            Work::Ask(script, read) => read(ask(host, script).await?),
            Work::Command(command, read) => read(host, host.run_users(*command).await?),
        }
    }

    /// Like [`Self::run`]. If it is a command that succeeds within a moment, this also gives what
    /// `reads` have found behind it, in the same round trip.
    pub(super) async fn run_before<T>(
        self,
        host: &Host,
        reads: impl Future<Output = T>,
    ) -> Result<(Returned, Option<T>), Error> {
        let is_resumable = host.session().scope().is_some();
        match self.work {
            Work::Command(command, read) if !is_resumable && host.can_stage(&command) => {
                let staged = host.session().stage(host.launchable(&command)).await?;
                let (has_succeeded, found) = join(staged.start(), reads).await;
                Ok((read(host, staged.finish().await?)?, has_succeeded.then_some(found)))
            }
            work => Ok((Self { work, ..self }.run(host).await?, None)),
        }
    }
}

/// A function's value, and the return code that Salt keeps beside it.
pub(crate) struct Returned {
    pub(crate) value: Value,
    pub(crate) retcode: i32,
}

impl Returned {
    pub(super) fn from_worker(answer: Value) -> Self {
        let field = |key| answer.as_map()?.get(key);
        let retcode = field("retcode").and_then(Value::as_int).and_then(|it| it.try_into().ok());
        Self { value: field("value").cloned().unwrap_or_default(), retcode: retcode.unwrap_or(1) }
    }
}

impl<T: Into<Value>> From<T> for Returned {
    fn from(value: T) -> Self {
        Self { value: value.into(), retcode: 0 }
    }
}

pub(crate) async fn ask(host: &Host, script: Script) -> Result<Reply, Error> {
    let reply = host.session().ask(&[script]).await?.pop();
    reply.ok_or_else(|| Error::failed("the host's answer is incomplete"))
}

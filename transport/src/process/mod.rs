//! Running a [`Command`] at most once, and getting its result whatever happens to the link.

mod capture;
mod follow;
pub(crate) mod record;
mod save;

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures::TryFutureExt;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use crate::error::Error;
use crate::link::Backoff;
use crate::login::{Attempts, Login};
use crate::script::{Command, End, Input, LAUNCH, Output, Reply, Script, printf_format};
use crate::shell::{Kind, Progress, Request, STOP, Shell, only};
use capture::{Capture, contents};
pub use follow::{Listener, Stream};
use record::PROCESS;

/// How long a command's children get to let go of its output before they count as daemons.
/// A host that was slow to start the command gets as much longer, up to a point.
const GRACE: Duration = Duration::from_millis(100);
const MOST_GRACE: Duration = Duration::from_secs(1);
const KILLED: i32 = 128 + 9;

/// What becomes of a process's output and status.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keep {
    /// On the host's disk, where a later connection can find them.
    Record,
    /// There is no room, so they are only sent.
    Relay,
    Discard,
}

pub(crate) struct DetachedProcess<'a> {
    pub(crate) id: String,
    pub(crate) progress: watch::Receiver<Progress>,
    /// Another controller may have started it, so it must not start without a record.
    pub(crate) may_have_run: bool,
    login: &'a Login,
    command: &'a Command,
    keep: Keep,
    /// The most that the host's record holds of each stream.
    record_limit: usize,
    /// The most that the [`Output`] holds of each stream.
    output_limit: usize,
    /// The shell that started it, and that its frames come through.
    origin: Option<Arc<Shell>>,
}

impl<'a> DetachedProcess<'a> {
    pub(crate) fn new(login: &'a Login, command: &'a Command, id: String) -> Self {
        Self::watched(login, command, login.processes.add(&id), id, None)
    }

    /// One that is known only by its record, and so cannot be started.
    pub(crate) fn recorded(login: &'a Login, id: String) -> Self {
        static UNKNOWN: LazyLock<Command> = LazyLock::new(Command::default);
        Self::new(login, &UNKNOWN, id)
    }

    /// One whose `progress` is followed already, as `origin` may have been asked to start it.
    pub(crate) fn watched(
        login: &'a Login,
        command: &'a Command,
        progress: watch::Receiver<Progress>,
        id: String,
        origin: Option<Arc<Shell>>,
    ) -> Self {
        let keep = if command.background { Keep::Discard } else { Keep::Record };
        let max_output = login.settings().max_output;
        Self {
            record_limit: max_output,
            output_limit: match command.output_files {
                Some(_) => max_output.min(save::KEPT_BYTES),
                None => max_output,
            },
            progress,
            id,
            login,
            command,
            keep,
            origin,
            may_have_run: false,
        }
    }

    /// `holder` is the lock that the process keeps taken, should its controller die.
    pub(crate) async fn run(&mut self, holder: &str) -> Result<Output, Error> {
        if let Some(error) = &self.command.error {
            return Ok(Output::empty(End::NotStarted(error.clone())));
        }
        if self.command.output_files.is_some() {
            self.record_limit = self.record_limit.max(self.free_space().await? / 2);
        }
        let boot = self.login.identified().await?.1.boot().to_owned();
        let started = Instant::now();
        let began = self.progress.borrow().began;
        if began.is_none()
            && let Some(refusal) = self.start(holder, &boot).await?
        {
            return Ok(Output::empty(End::NotStarted(refusal)));
        }
        let grace = (GRACE + started.elapsed()).min(MOST_GRACE);
        let mut output = Output::empty(End::Backgrounded);
        if self.command.background {
            self.wait_until(|progress| progress.pid.is_some()).await?;
        } else {
            let status = self.await_exit().await?;
            let ended = self.progress.borrow().ended;
            output.duration =
                began.zip(ended).map_or(started.elapsed(), |(began, ended)| ended - began);
            let late = self.command.timeout.is_some_and(|limit| output.duration >= limit);
            output.end = match status {
                KILLED if late => End::TimedOut,
                status => End::Exited(status),
            };
            let streams;
            (streams, output.save_error) = match &self.command.output_files {
                Some(files) => self.save(files, grace).await?,
                None => (self.collect(grace).await?, None),
            };
            let limit = self.output_limit;
            output.truncated =
                streams.iter().any(|stream| !stream.whole || stream.bytes.len() > limit);
            [output.stdout, output.stderr] = streams.map(|stream| stream.bytes);
            output.stdout.truncate(limit);
            output.stderr.truncate(limit);
        }
        output.pid = self.progress.borrow().pid;
        Ok(output)
    }

    /// Gives its exit status.
    pub(crate) async fn await_exit(&mut self) -> Result<i32, Error> {
        self.wait_until(|progress| progress.status.is_some()).await?;
        Ok(self.progress.borrow().status.unwrap_or(KILLED))
    }

    /// Asks the host how far it has come, and tells whether its runner still lives.
    pub(crate) fn poll(&self) -> impl Future<Output = Result<bool, Error>> + use<'a> {
        self.login.probe(self.report()).map_ok(|reply| reply.succeeded())
    }

    fn report(&self) -> Script {
        record::report(&self.id, &self.progress.borrow())
    }

    /// Returns why the host refused to start it, if it did.
    ///
    /// The host starts a recorded process only if it finds no record of it, so the request can be
    /// repeated. Not so across a reboot, which a fresh record may not survive.
    async fn start(&mut self, holder: &str, boot: &str) -> Result<Option<String>, Error> {
        let mut attempts = Attempts::default();
        loop {
            let (shell, identity) = self.login.identified().await?;
            if identity.boot() != boot {
                return Err(Error::Lost(
                    "the host rebooted as the command was being started".into(),
                ));
            }
            let request = Request::new(
                Kind::Ask,
                &[self.start_script("push_start", identity.umask, holder)?],
            )?;
            let _waiting = self.login.count(&request);
            let reply = match shell.send(request).await {
                Ok(replies) => only(replies)?,
                Err(error) if self.keep == Keep::Record => {
                    attempts.allow_retry(error)?;
                    continue;
                }
                Err(error) => return Err(error),
            };
            match reply.status {
                0 => self.origin = Some(shell),
                3 => {}
                4 if self.may_have_run => {
                    return Err(may_have_run("the host has no room for records"));
                }
                4 if self.keep == Keep::Record => {
                    self.keep = Keep::Relay;
                    continue;
                }
                125 => return Ok(Some(reply.text().trim_end().to_owned())),
                status => {
                    return Err(Error::Lost(format!(
                        "starting the command failed with status {status}"
                    )));
                }
            }
            return Ok(None);
        }
    }

    pub(crate) fn start_script(
        &self,
        function: &'static str,
        umask: u32,
        holder: &str,
    ) -> Result<Script, Error> {
        let keep = match self.keep {
            Keep::Record => "record",
            Keep::Relay => "relay",
            Keep::Discard => "discard",
        };
        let input = self.command.stdin.as_ref().map(Input::read).transpose()?.unwrap_or_default();
        let script = Script::call(&PROCESS, function)
            .needing(&LAUNCH)
            .args([&self.id, keep, &self.blocks(), &format!("{umask:03o}"), holder])
            .arg(printf_format(&input));
        Ok(self.command.words_after(script))
    }

    /// The size at which a drain stops, with room for the marks.
    fn blocks(&self) -> String {
        let limit = match self.keep {
            Keep::Record => self.record_limit,
            Keep::Relay | Keep::Discard => self.login.settings().max_output,
        };
        (limit.min(1 << 40) / 512 + 2).to_string()
    }

    /// The shell that the process's frames arrive through, while it lives.
    fn attached(&self) -> Option<Arc<Shell>> {
        self.origin.clone().filter(|shell| shell.end().is_none())
    }

    /// Progress arrives unasked while the process is attached. Polling is how we learn of it
    /// otherwise, of a runner that was killed, and of a shell that no longer answers.
    async fn wait_until(&mut self, reached: fn(&Progress) -> bool) -> Result<(), Error> {
        let heartbeat = (self.login.settings().idle_timeout / 4).min(Duration::from_secs(5));
        let mut backoff = Backoff::up_to(heartbeat.min(Duration::from_secs(1)));
        let mut missed = 0;
        loop {
            let attached = self.attached();
            let pause = async {
                match attached {
                    Some(shell) if missed == 0 => drop(timeout(heartbeat, shell.ended()).await),
                    _ => sleep(backoff.next()).await,
                }
            };
            tokio::select! {
                Ok(()) = async { self.progress.wait_for(reached).await.map(drop) } => return Ok(()),
                () = pause => {}
            }
            self.require_record()?;
            let poll = self.poll();
            let alive = tokio::select! {
                Ok(()) = async { self.progress.wait_for(reached).await.map(drop) } => return Ok(()),
                alive = poll => alive?,
            };
            // A runner that has just been forked is not in the record yet.
            missed = if alive { 0 } else { missed + 1 };
            if missed == 3 && !reached(&self.progress.borrow()) {
                return Err(Error::Lost("the command left no exit status: it was killed with its runner, or the host rebooted".into()));
            }
        }
    }

    fn require_record(&self) -> Result<(), Error> {
        match self.origin.as_ref().and_then(|shell| shell.end()) {
            Some(Error::Lost(cause)) if self.keep != Keep::Record => {
                Err(Error::Lost(format!("{cause}, and the host has no record of the command")))
            }
            _ => Ok(()),
        }
    }

    /// Fetches stdout and stderr of a command that has exited.
    async fn collect(&mut self, grace: Duration) -> Result<[Capture; 2], Error> {
        let mut backoff = Backoff::up_to(Duration::from_secs(1));
        let mut pause = grace;
        let began = Instant::now();
        loop {
            let _ = timeout(pause, self.progress.wait_for(Progress::is_drained)).await;
            let (drained, cut) = {
                let progress = self.progress.borrow();
                (progress.is_drained(), progress.streams.each_ref().map(|stream| stream.cut))
            };
            let streams = self.streams().await?.map(|bytes| Capture::new(bytes, &self.id, drained));
            let settled = streams.iter().zip(cut).all(|(stream, cut)| stream.whole || cut);
            if drained || settled || began.elapsed() > self.login.settings().idle_timeout {
                if !drained && self.keep == Keep::Record {
                    self.release_drains();
                }
                return Ok(streams);
            }
            pause = backoff.next();
        }
    }

    /// Has the host throw away what a daemon goes on writing to the command's pipes.
    fn release_drains(&self) {
        self.login
            .send_and_forget(Script::call(&PROCESS, "push_release").needing(&STOP).arg(&self.id));
    }

    async fn streams(&self) -> Result<[Vec<u8>; 2], Error> {
        self.require_record()?;
        let scripts = {
            let progress = self.progress.borrow();
            let sent = progress.streams.each_ref().map(|stream| stream.sent.clone());
            if self.keep == Keep::Relay {
                return Ok(sent);
            }
            if progress.streams.iter().all(|stream| stream.is_whole_file) {
                return Ok(sent.map(contents));
            }
            let collect =
                |stream: &str| Script::call(&PROCESS, "push_collect").arg(&self.id).arg(stream);
            [collect("1"), collect("2"), record::report(&self.id, &progress)]
        };
        match <[Reply; 3]>::try_from(self.login.ask(&scripts).await?) {
            Ok([stdout, stderr, _]) if stdout.succeeded() && stderr.succeeded() => {
                Ok([stdout.output, stderr.output].map(contents))
            }
            _ => Err(output_removed()),
        }
    }
}

fn output_removed() -> Error {
    Error::Lost("the command ended, but its output was removed from the host".into())
}

pub(crate) fn may_have_run(uncertainty: &str) -> Error {
    Error::Lost(format!("an earlier controller may have started the command, and {uncertainty}"))
}

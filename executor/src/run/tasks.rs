//! What each task does on a host that has been logged in to.

use std::path::Path;

use push_compiler::{Call, SecretObserver, Selection, compile, compile_pillar};
use push_modules::{Capture, Host, uses_salt_call};
use push_transport::{Command, End, Listener, Output, ResumeScope, Session, Stream};
use push_value::Value;

use super::host_run::{EarlyExit, HostRun};
use super::output_files::{OutputFiles, file_name};
use super::{StubHost, is_targeted, pillar_secrets};
use crate::model::{CommandOutput, Event, Outcome, Stage, Status, Task};

/// What a shell gives for a command that it cannot start.
const NOT_STARTED: i32 = 127;

impl HostRun<'_> {
    pub(crate) async fn perform(
        &self,
        session: &Session,
        task: &Task,
    ) -> Result<Outcome, EarlyExit> {
        match task {
            Task::List => {
                self.unless_stopped(self.confirm_target(session)).await.map(|()| Outcome::Listed)
            }
            Task::Show(selection) => self.unless_stopped(self.show(session, selection)).await,
            Task::Apply(selection) | Task::Orchestrate(selection) => {
                self.apply(session, selection).await
            }
            Task::ApplyPlan(_) => Box::pin(self.apply_plan(session)).await,
            Task::Undo { job, hosts } => {
                let was_changed = hosts.as_ref().and_then(|hosts| hosts.get(&*self.host.id));
                Box::pin(self.undo(session, job, was_changed == Some(&true))).await
            }
            Task::History { resource, count } => {
                let host = self.unless_stopped(self.open(session)).await?;
                returned(
                    push_modules::history(&host, resource.as_deref(), *count)
                        .await
                        .map(|it| (it, 0)),
                )
            }
            Task::Run(command) => self.run_command(session, command).await,
            Task::Call { function, call } => self.call(session, function, call).await,
            Task::Copy { source, destination } => self.copy(session, source, destination).await,
            Task::Fetch { paths, folder } => {
                self.unless_stopped(self.fetch(session, paths, folder)).await
            }
        }
    }

    async fn show(&self, session: &Session, selection: &Selection) -> Result<Outcome, EarlyExit> {
        let host = self.open_with_pillar(session).await?;
        let selection = selection.clone();
        let chunks = host.render(move |renderer, host| {
            Ok(compile(renderer, host, &selection)?
                .chunks()
                .iter()
                .map(|chunk| chunk.to_low())
                .collect())
        });
        Ok(Outcome::Compiled(chunks.await?))
    }

    pub(super) async fn open_to_change(&self, session: &Session) -> Result<Host, EarlyExit> {
        self.add_pillar(self.open_locked(session).await?).await
    }

    /// The host, whose changes now go into its history. Those of the controller do not.
    pub(super) async fn recording(&self, host: Host, command: &str) -> Host {
        let is_dry_run =
            self.context.job.task.runs_states() && self.context.is_dry_run(&self.host.entry);
        if is_dry_run || self.is_controller() {
            return host;
        }
        host.recording(
            &self.context.job.jid(),
            command,
            self.context.checkout().await.provenance.clone(),
        )
    }

    pub(super) async fn open_locked(&self, session: &Session) -> Result<Host, EarlyExit> {
        // `test: True` in the configuration makes a dry run only of states.
        let is_dry_run =
            self.context.job.task.runs_states() && self.context.is_dry_run(&self.host.entry);
        if is_dry_run || self.is_controller() || self.context.step.skips_locks {
            return self.open(session).await;
        }
        // A host that may not be meant is not locked. For the others, both share a round trip.
        let (waited, host) = if self.host.is_targeted {
            self.enter(Stage::Compiling);
            tokio::try_join!(biased; self.lock(session), self.read_host(session))?
        } else {
            let host = self.open(session).await?;
            host.forget_first_answers();
            (self.lock(session).await?, host)
        };
        if waited {
            // The other run may have changed them.
            host.reload_grains().await?;
        }
        Ok(host)
    }

    /// Tells whether it had to wait.
    async fn lock(&self, session: &Session) -> Result<bool, EarlyExit> {
        let mut waited = false;
        let queued = |holder: &str| {
            waited = true;
            self.enter(Stage::Queued { holder: holder.to_owned() });
        };
        let lock = session.lock(&self.context.holder, self.context.job.lock_wait, queued);
        let _ = self.lock.set(lock.await?);
        Ok(waited)
    }

    async fn run_command(&self, session: &Session, command: &str) -> Result<Outcome, EarlyExit> {
        self.unless_stopped(self.confirm_target(session)).await?;
        self.unless_stopped(self.learn_pillar_secrets(session)).await?;
        let host = match uses_salt_call(command) {
            true => Some(Box::pin(self.unless_stopped(self.open_with_pillar(session))).await?),
            false => None,
        };
        self.enter(Stage::Working(command.to_owned()));
        let session = &self.begin(session).await?.map_or(session.clone(), |it| session.within(&it));
        let tell = |stream, lines: &[u8]| {
            let (host, lines) = (self.host.id.clone(), lines.to_vec());
            self.context.sink.emit(Event::Output { host, stream, lines });
        };
        let listener = self.context.job.follow_output.then_some::<Listener>(&tell);
        let run = |command| async move {
            match &self.context.job.output_dir {
                Some(folder) => self.run_saved(session, command, listener, folder).await,
                None => Ok(session.run_followed(&command, listener).await?),
            }
        };
        let command =
            Command::shell(command).hiding_text_if(|text| self.context.secrets.holds_secret(text));
        let output = match host {
            Some(host) => Box::pin(host.with_salt_call(command, run)).await?,
            None => run(command).await?,
        };
        let (retcode, stderr) = match output.end {
            End::Exited(status) => (status, output.stderr),
            End::NotStarted(reason) => {
                listener.inspect(|tell| tell(Stream::Stderr, reason.as_bytes()));
                (NOT_STARTED, reason.into_bytes())
            }
            End::TimedOut | End::Backgrounded => {
                return Err(EarlyExit::Unfinished(
                    Status::Unknown,
                    "the command gave no exit status".into(),
                ));
            }
        };
        Ok(Outcome::Ran(CommandOutput {
            retcode,
            stdout: output.stdout,
            stderr,
            truncated: output.truncated,
        }))
    }

    async fn run_saved(
        &self,
        session: &Session,
        command: Command,
        listener: Option<Listener<'_>>,
        folder: &Path,
    ) -> Result<Output, EarlyExit> {
        let (files, folder) = (OutputFiles::create(folder, &self.host.id), folder.display());
        let files = files.map_err(|error| {
            EarlyExit::Unfinished(
                Status::NotStarted,
                format!("cannot save output in {folder}: {error}"),
            )
        })?;
        let command = command.saving_output(files.temporary_paths());
        let mut output = session.run_followed(&command, listener).await?;
        if let End::NotStarted(reason) = output.end {
            return Err(EarlyExit::Unfinished(Status::NotStarted, reason));
        }
        let cause =
            output.save_error.take().or_else(|| files.persist().err().map(|it| it.to_string()));
        let Some(cause) = cause else { return Ok(output) };
        let end = match output.end {
            End::Exited(status) => format!("exited with status {status}"),
            _ => "did not run to its end".into(),
        };
        Err(EarlyExit::Unfinished(
            Status::Unknown,
            format!("the command {end}, but its output is not saved in {folder}: {cause}"),
        ))
    }

    async fn call(
        &self,
        session: &Session,
        function: &str,
        call: &Call,
    ) -> Result<Outcome, EarlyExit> {
        let host = if self.context.registry.needs_lock(function) {
            let host = self.unless_stopped(self.open_to_change(session)).await?;
            self.recording(host, &format!("call {function}")).await
        } else {
            self.unless_stopped(self.open_with_pillar(session)).await?
        };
        self.enter(Stage::Working(function.to_owned()));
        let host = self.begin(session).await?.map_or(host.clone(), |it| host.within(&it));
        let result = host.call_for_operator(function, call.clone()).await;
        host.record_call(function);
        host.close_record();
        returned(result)
    }

    async fn copy(
        &self,
        session: &Session,
        source: &str,
        destination: &str,
    ) -> Result<Outcome, EarlyExit> {
        let host = self.unless_stopped(self.open_to_change(session)).await?;
        self.enter(Stage::Working(format!("the copy of {source}")));
        let host = self.recording(host, "cp").await;
        let result = push_modules::copy(&host, source, destination).await;
        host.close_record();
        returned(result.map(|value| (value, 0)))
    }

    async fn fetch(
        &self,
        session: &Session,
        paths: &[String],
        folder: &Path,
    ) -> Result<Outcome, EarlyExit> {
        let (host, folder) = (self.open(session).await?, folder.join(file_name(&self.host.id)));
        let report = |done: u64, total: u64| {
            self.enter(Stage::Working(format!(
                "the fetch, at {} of {} MiB",
                done >> 20,
                total >> 20
            )))
        };
        returned(push_modules::fetch(&host, paths, &folder, &report).await.map(|value| (value, 0)))
    }

    /// The scope for a task that is one piece of work, if the job can be resumed.
    async fn begin(&self, session: &Session) -> Result<Option<ResumeScope>, EarlyExit> {
        let Some(journal) = &self.journal else { return Ok(None) };
        Ok(Some(journal.begin(session, "task", 1).await?))
    }

    /// A command needs no pillar, but may print its secrets.
    async fn learn_pillar_secrets(&self, session: &Session) -> Result<(), EarlyExit> {
        let entry = &self.host.entry;
        let mut grains = entry.grains.clone();
        grains.set("id", &entry.id);
        if pillar_secrets::learn_offline(self.context, entry, StubHost::new(grains, true)).await {
            match self.open(session).await {
                Ok(host) => pillar_secrets::learn_with_grains(self.context, &host).await,
                // A tree that cannot be used must not keep a command from running.
                Err(EarlyExit::Refused(_)) => {}
                Err(exit) => return Err(exit),
            }
        }
        self.context.pillars.add(&self.host.id);
        Ok(())
    }

    async fn confirm_target(&self, session: &Session) -> Result<(), EarlyExit> {
        if !self.host.is_targeted {
            self.open(session).await?;
        }
        Ok(())
    }

    async fn open_with_pillar(&self, session: &Session) -> Result<Host, EarlyExit> {
        self.add_pillar(self.open(session).await?).await
    }

    async fn open(&self, session: &Session) -> Result<Host, EarlyExit> {
        self.enter(Stage::Compiling);
        self.read_host(session).await
    }

    /// Reads the host's grains, and turns back if the target does not mean it after all.
    async fn read_host(&self, session: &Session) -> Result<Host, EarlyExit> {
        if let Some(host) = self.opened.get() {
            return Ok(host.clone());
        }
        let (context, entry) = (self.context, &self.host.entry);
        let hints = context.fleet.grains_cache.as_ref().filter(|_| !self.is_controller());
        let host = Host::open(
            session.clone(),
            context.renderer(entry),
            context.registry.clone(),
            entry.grains.clone(),
            context.shared.clone(),
            Some(self.controller.clone()),
            hints.map(|cache| cache.load_hints(entry, &context.job.task)).unwrap_or_default(),
        )
        .await?;
        let host =
            if context.job.plan_file.is_some() { host.capturing(Capture::default()) } else { host };
        self.opened.get_or_init(|| host.clone());
        if self.host.is_targeted || is_targeted(&host, &context.target, &context.job.pillar).await?
        {
            Ok(host)
        } else {
            Err(EarlyExit::NotTargeted)
        }
    }

    pub(super) async fn add_pillar(&self, host: Host) -> Result<Host, EarlyExit> {
        self.enter(Stage::Compiling);
        let overrides = self.context.job.pillar.clone();
        let pillar =
            host.render(move |renderer, host| compile_pillar(renderer, host, &overrides)).await?;
        self.context.pillars.add(&self.host.id);
        Ok(host.with_pillar(pillar))
    }
}

fn returned(result: Result<(Value, i32), push_modules::Error>) -> Result<Outcome, EarlyExit> {
    let (value, retcode) = match result {
        Err(push_modules::Error::Failed(message)) => (message.into(), 1),
        result => result?,
    };
    Ok(Outcome::Returned { value, retcode })
}

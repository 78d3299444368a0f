//! Commands that start from within a request of several scripts.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use super::Session;
use crate::error::Error;
use crate::process::DetachedProcess;
use crate::script::{Command, Output, Reply, Script};
use crate::shell::{Kind, Progress, Request, Shell, only};

/// The status of a script that left its command for a later request.
const DEFERRED: i32 = 2;

/// A command with its record chosen, so that it runs at most once whoever starts it: its script in
/// [`Session::perform`], or [`Self::finish`]. Until it is finished or discarded,
/// [`Session::abort`] ends it.
pub struct StagedCommand {
    session: Session,
    command: Command,
    id: String,
    progress: watch::Receiver<Progress>,
    shell: Arc<Shell>,
    script: Script,
}

impl Session {
    /// Not for a session with a resume scope. See also [`Command::can_be_staged`].
    pub async fn stage(&self, command: Command) -> Result<StagedCommand, Error> {
        let (state, id) = (&self.state, self.record_for(&command)?);
        let (shell, identity) = state.login.identified().await?;
        let command = state.with_environment(&command).unwrap_or(command);
        let process = DetachedProcess::new(&state.login, &command, id);
        state.note_running(&process);
        let holder = state.holder.lock().clone();
        let script = process.start_script("push_run_briefly", identity.umask, &holder)?;
        let DetachedProcess { id, progress, .. } = process;
        Ok(StagedCommand { session: self.clone(), command, id, progress, shell, script })
    }
}

impl StagedCommand {
    /// It succeeds if the command exits with 0 within a moment. A slower one goes on running.
    pub fn script(&self) -> Script {
        self.script.clone()
    }

    /// Sends its script by itself, at once. Tells whether the command had succeeded before any
    /// later request was served.
    pub fn start(&self) -> impl Future<Output = bool> + use<> {
        let request = Request::new(Kind::Ask, &[self.script()]);
        let sent = request.map(|it| (self.session.state.login.count(&it), self.shell.send(it)));
        async move {
            let Ok((_waiting, replies)) = sent else { return false };
            replies.await.and_then(only).is_ok_and(|reply| reply.succeeded())
        }
    }

    /// Whether this reply to its script says that the request had no time left for it.
    pub fn was_deferred(reply: &Reply) -> bool {
        reply.status == DEFERRED
    }

    /// For how long it is known to have run.
    pub fn time_so_far(&self) -> Duration {
        let Progress { began, ended, .. } = *self.progress.borrow();
        began.map(|began| ended.map_or(began.elapsed(), |ended| ended - began)).unwrap_or_default()
    }

    /// Starts it unless its script has, and gives its output.
    pub async fn finish(self) -> Result<Output, Error> {
        let Self { session: Session { state, .. }, command, id, progress, shell, .. } = self;
        let mut process =
            DetachedProcess::watched(&state.login, &command, progress, id, Some(shell));
        let holder = state.holder.lock().clone();
        let output = Box::pin(process.run(&holder)).await?;
        state.forget(process.id);
        Ok(output)
    }

    /// For one that is known not to have started.
    pub fn discard(self) {
        self.session.state.note_ended(&self.id);
    }
}

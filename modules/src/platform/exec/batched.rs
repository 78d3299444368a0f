//! A state's command that can share a request with other states.

use std::time::Duration;

use push_transport::{Command, StagedCommand};

use super::{Exec, Program};
use crate::host::Host;
use crate::platform::packages::PackageLock;
use crate::result::{Error, StateReturn};

/// If it exits with 0, its state has succeeded, with changes.
pub struct BatchedCommand {
    exec: Exec,
    command: Command,
}

impl BatchedCommand {
    pub(crate) fn of(exec: &Exec, host: &Host) -> Option<Self> {
        let Program::Shell(text) = &exec.program else { return None };
        let command = exec.spec.complete(exec.spec.options.shell_command(text));
        let is_plain =
            !exec.is_stateful && command.can_be_staged() && !host.needs_salt_call(&command);
        is_plain.then(|| Self { exec: exec.clone(), command })
    }

    pub async fn stage(&self, host: &Host) -> Result<StagedCommand, push_transport::Error> {
        host.session().stage(host.launchable(&self.command)).await
    }

    /// Gives its state's result, and how long it ran.
    pub async fn finish(
        &self,
        host: &Host,
        staged: StagedCommand,
    ) -> Result<(StateReturn, Duration), Error> {
        host.per_run::<PackageLock>().mark_index_stale();
        let output = staged.finish().await?;
        let duration = output.duration;
        Ok((self.exec.report(self.exec.spec.judge(output)?), duration))
    }
}

use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::ResumeScope;
use super::Session;
use crate::error::{Error, Failure};
use crate::script::{Command, End, Output, Script};
use crate::shell::{Kind, Request, only};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

impl Session {
    /// Runs a command that reboots the host, and waits until the host is back with a new boot id.
    ///
    /// Returns the command's output if it failed, and `None` once the host is back.
    pub async fn reboot(
        &self,
        command: &Command,
        max_wait: Duration,
    ) -> Result<Option<Output>, Error> {
        if self.scope().is_some_and(ResumeScope::has_seen_reboot) {
            return Ok(None);
        }
        let (shell, before) = self.state.login.identified().await?;
        let reboot = async {
            let output = tokio::select! {
                biased;
                _ = shell.ended() => None,
                output = self.run(command) => Some(output),
            };
            match output {
                Some(Ok(output)) if !may_have_worked(&output.end) => Ok(Some(output)),
                Some(Err(error)) if error.failure() != Failure::Unknown => Err(error),
                _ => self.await_boot_after(before.boot()).await.map(|()| None),
            }
        };
        timeout(max_wait, Box::pin(reboot)).await.map_err(|_| {
            Error::Lost(format!(
                "the host did not come back with a new boot id within {max_wait:?}"
            ))
        })?
    }

    async fn await_boot_after(&self, old: &str) -> Result<(), Error> {
        let login = &self.state.login;
        let probe = Request::new(
            Kind::Probe,
            &[Script::program("cat").arg("/proc/sys/kernel/random/boot_id")],
        )?;
        loop {
            let shell = login.current();
            match shell.send(probe.clone()).await.and_then(only) {
                Ok(_) if shell.identity().is_some_and(|identity| identity.boot() != old) => {
                    return Ok(());
                }
                // Only the userland was restarted, under a shell that survived it.
                Ok(reply) if reply.succeeded() && reply.text().trim() != old => shell.close(),
                Ok(_) => sleep(POLL_INTERVAL).await,
                Err(_) => login.reconnect_after_reboot().await?,
            }
        }
    }
}

/// A shutdown may well end the command that asked for it, with SIGHUP, SIGKILL or SIGTERM.
fn may_have_worked(end: &End) -> bool {
    matches!(end, End::Exited(0 | 129 | 137 | 143) | End::Backgrounded)
}

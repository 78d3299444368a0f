//! A login's claim to the host's lock, which has to outlast any one shell.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::error::Error;
use crate::link::Backoff;
use crate::script::{Library, Script};
use crate::shell::{Kind, Request, STOP, Shell, only};

static LOCK: Library = Library::new("push-lock", include_str!("lock.sh"));

/// The status of `push_lock` when somebody else has the lock.
pub(crate) const TAKEN: i32 = 1;

#[derive(Clone)]
pub(crate) struct LockClaim {
    pub(crate) token: String,
    pub(crate) holder: String,
    /// How long the claim holds without being renewed.
    pub(crate) lease: Duration,
}

impl LockClaim {
    pub(crate) fn script(&self, function: &'static str) -> Script {
        Script::call(&LOCK, function).needing(&STOP).args([
            &self.token,
            &self.lease.as_secs().to_string(),
            &self.holder,
        ])
    }

    /// Takes the lock again in a new shell. A run that is only trying for it is gone in a moment.
    pub(crate) async fn take_over(&self, shell: &Shell) -> Result<(), Error> {
        let request = Request::new(Kind::Probe, &[self.script("push_lock")])?;
        let mut backoff = Backoff::up_to(Duration::from_millis(200));
        let (began, max_wait) = (Instant::now(), Duration::from_secs(1));
        loop {
            let reply = only(shell.send(request.clone()).await?)?;
            if reply.status != TAKEN {
                return Ok(());
            }
            if began.elapsed() > max_wait {
                return Err(Error::Busy {
                    holder: reply.text().trim().to_owned(),
                    waited: max_wait,
                });
            }
            sleep(backoff.next()).await;
        }
    }
}

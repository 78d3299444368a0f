//! One run at a time changes a host, whichever controller and user it comes from.

use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout};

use super::Session;
use crate::config::Notice;
use crate::error::Error;
use crate::link::Backoff;
use crate::login::{LockClaim, TAKEN};
use crate::shell::token;

/// A host's lock. Dropping it lets go, without waiting for the host.
///
/// If the controller dies, the lock lasts as long as the commands that were started under it.
#[must_use = "the lock is released when this is dropped"]
pub struct Lock {
    session: Session,
    claim: LockClaim,
    renewal: Option<AbortHandle>,
    _permit: OwnedSemaphorePermit,
}

impl Lock {
    pub(super) async fn take(
        session: Session,
        holder: &str,
        max_wait: Duration,
        mut waiting: impl FnMut(&str),
    ) -> Result<Self, Error> {
        let login = session.state.login.clone();
        let lease = login
            .settings()
            .idle_timeout
            .clamp(Duration::from_secs(2), Duration::from_secs(86_400));
        let claim =
            LockClaim { token: token(), holder: holder.replace(char::is_control, " "), lease };
        let began = Instant::now();
        let permit = match login.lock_queue.clone().try_acquire_owned() {
            Ok(permit) => permit,
            Err(_) => {
                let holder = login.claims.lock().first().map(|claim| claim.holder.clone());
                let holder = holder.unwrap_or_else(|| "another run".into());
                waiting(&holder);
                let permit = timeout(max_wait, login.lock_queue.clone().acquire_owned()).await;
                permit.ok().and_then(Result::ok).ok_or(Error::Busy { holder, waited: max_wait })?
            }
        };
        // From here on, being cancelled lets go of whatever was taken.
        let mut lock = Self { session, claim, renewal: None, _permit: permit };
        let mut backoff = Backoff::up_to(Duration::from_secs(1));
        let mut last_holder = None;
        loop {
            let reply = login.probe(lock.claim.script("push_lock")).await?;
            let output = reply.text().trim().to_owned();
            match reply.status {
                0 => break,
                TAKEN if began.elapsed() >= max_wait => {
                    return Err(Error::Busy { holder: output, waited: max_wait });
                }
                TAKEN if last_holder.as_ref() == Some(&output) => {}
                TAKEN => {
                    waiting(&output);
                    last_holder = Some(output);
                }
                // A full disk must not keep out the run that has come to clean it.
                _ => {
                    let host = login.destination.endpoint.id.clone();
                    login.context.prompter.notice(Notice::LockNotWritten { host, cause: output });
                    return Ok(lock);
                }
            }
            sleep(backoff.next().min(max_wait.saturating_sub(began.elapsed()))).await;
        }
        lock.hold();
        Ok(lock)
    }

    fn hold(&mut self) {
        let (state, claim) = (&self.session.state, self.claim.clone());
        *state.holder.lock() = format!("{} {}", claim.token, claim.holder);
        state.login.claims.lock().push(claim.clone());
        let login = state.login.clone();
        let renewal = tokio::spawn(async move {
            loop {
                sleep(claim.lease / 4).await;
                login.send_and_forget(claim.script("push_renew"));
            }
        });
        self.renewal = Some(renewal.abort_handle());
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let state = &self.session.state;
        if let Some(renewal) = &self.renewal {
            renewal.abort();
            state.holder.lock().clear();
            state.login.claims.lock().retain(|claim| claim.token != self.claim.token);
        }
        state.login.send_and_forget(self.claim.script("push_give_up_lock"));
    }
}

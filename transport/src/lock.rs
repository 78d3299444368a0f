//! One run at a time changes a host, whichever controller and user it comes from.

use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout};

use crate::job::only;
use crate::login::STOP;
use crate::shell::{Kind, Request, Shell};
use crate::turn::Backoff;
use crate::{Error, Library, Notice, Script, Session, locked, token};

static LOCK: Library = Library::new("push-lock", include_str!("sh/lock.sh"));

/// The status of `push_lock` when somebody else has the lock.
const TAKEN: i32 = 1;

/// A host's lock. Dropping it lets go, without waiting for the host.
///
/// If the controller dies, the lock lasts as long as the commands that were started under it.
#[must_use = "the lock is released when this is dropped"]
pub struct Lock {
    session: Session,
    claim: Claim,
    renewal: Option<AbortHandle>,
    _turn: OwnedSemaphorePermit,
}

#[derive(Clone)]
pub(crate) struct Claim {
    token: String,
    holder: String,
    /// How long the host believes in the claim without hearing from us.
    lease: Duration,
}

impl Lock {
    pub(crate) async fn take(
        session: Session,
        holder: &str,
        patience: Duration,
        mut waiting: impl FnMut(&str),
    ) -> Result<Self, Error> {
        let login = session.0.login.clone();
        let lease = login
            .settings()
            .idle_timeout
            .clamp(Duration::from_secs(2), Duration::from_secs(86_400));
        let claim = Claim { token: token(), holder: holder.replace(char::is_control, " "), lease };
        let request = Request::new(Kind::Probe, &[claim.script("push_lock")])?;
        let began = Instant::now();
        let turn = match login.lock_queue.clone().try_acquire_owned() {
            Ok(turn) => turn,
            Err(_) => {
                let holder = locked(&login.claims).first().map(|claim| claim.holder.clone());
                let holder = holder.unwrap_or_else(|| "another run".into());
                waiting(&holder);
                let turn = timeout(patience, login.lock_queue.clone().acquire_owned()).await;
                turn.ok().and_then(Result::ok).ok_or(Error::Busy { holder, waited: patience })?
            }
        };
        // From here on, being cancelled lets go of whatever was taken.
        let mut lock = Self { session, claim, renewal: None, _turn: turn };
        let mut backoff = Backoff::up_to(Duration::from_secs(1));
        let mut last_holder = String::new();
        loop {
            let reply = only(login.repeat(request.clone()).await?)?;
            let said = reply.text().trim().to_owned();
            match reply.status {
                0 => break,
                TAKEN if began.elapsed() >= patience => {
                    return Err(Error::Busy { holder: said, waited: patience });
                }
                TAKEN if said == last_holder => {}
                TAKEN => {
                    waiting(&said);
                    last_holder = said;
                }
                // A full disk must not keep out the run that has come to clean it.
                _ => {
                    let host = login.destination.endpoint.id.clone();
                    login.context.desk.notice(Notice::LockNotWritten { host, cause: said });
                    return Ok(lock);
                }
            }
            sleep(backoff.next().min(patience.saturating_sub(began.elapsed()))).await;
        }
        lock.hold();
        Ok(lock)
    }

    fn hold(&mut self) {
        let (lease, claim) = (&self.session.0, self.claim.clone());
        *locked(&lease.holder) = format!("{} {}", claim.token, claim.holder);
        locked(&lease.login.claims).push(claim.clone());
        let login = lease.login.clone();
        let renewal = tokio::spawn(async move {
            loop {
                sleep(claim.lease / 4).await;
                login.tell(claim.script("push_renew"));
            }
        });
        self.renewal = Some(renewal.abort_handle());
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let lease = &self.session.0;
        if let Some(renewal) = &self.renewal {
            renewal.abort();
            locked(&lease.holder).clear();
            locked(&lease.login.claims).retain(|claim| claim.token != self.claim.token);
        }
        lease.login.tell(self.claim.script("push_unlock"));
    }
}

impl Claim {
    fn script(&self, function: &'static str) -> Script {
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
        let began = Instant::now();
        let patience = Duration::from_secs(1);
        loop {
            let reply = only(shell.send(request.clone()).await?)?;
            if reply.status != TAKEN {
                return Ok(());
            }
            if began.elapsed() > patience {
                return Err(Error::Busy {
                    holder: reply.text().trim().to_owned(),
                    waited: patience,
                });
            }
            sleep(backoff.next()).await;
        }
    }
}

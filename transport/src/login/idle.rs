//! Logins that no session uses, kept for the next one unless another host needs their place.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::timeout;

use super::{Login, LoginContext};
use crate::script::Script;
use crate::shell::{Kind, Request};

/// A pool and its sessions share it. The last of them to go closes the bastions.
pub(crate) struct IdleLogins {
    pub(crate) context: Arc<LoginContext>,
    /// The oldest first.
    pub(crate) logins: Mutex<VecDeque<Arc<Login>>>,
    /// Has a receiver for each host that waits for a place. Meanwhile no login is kept.
    pub(crate) demand: watch::Sender<()>,
    /// Has a receiver for each host that is removing its records.
    pub(crate) cleanups: watch::Sender<()>,
}

impl IdleLogins {
    pub(crate) fn new(context: Arc<LoginContext>) -> Self {
        let (logins, demand, cleanups) = Default::default();
        Self { context, logins, demand, cleanups }
    }

    /// Takes a login back from a session that has ended, after a last script if there is one.
    pub(crate) fn take_back(self: &Arc<Self>, login: Arc<Login>, cleanup: Option<Script>) {
        let request = cleanup.and_then(|script| Request::new(Kind::Ask, &[script]).ok());
        let (Some(request), Ok(runtime)) = (request, tokio::runtime::Handle::try_current()) else {
            return self.keep(login);
        };
        let cleaned = timeout(login.settings().idle_timeout, login.current().send(request));
        let (idle, in_progress) = (self.clone(), self.cleanups.subscribe());
        runtime.spawn(async move {
            let _ = cleaned.await;
            idle.keep(login);
            drop(in_progress);
        });
    }

    fn keep(&self, login: Arc<Login>) {
        let mut logins = self.logins.lock();
        if self.context.settings.keep_logins
            && self.demand.is_closed()
            && !logins.iter().any(|kept| Arc::ptr_eq(kept, &login))
            && !login.permits.is_single_use
            && login.is_open()
        {
            logins.push_back(login);
        }
    }
}

impl Drop for IdleLogins {
    fn drop(&mut self) {
        self.context.ssh.close();
    }
}

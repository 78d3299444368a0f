//! One login per endpoint, and no more logins than there is room for.

use std::collections::HashMap;
use std::sync::{Arc, Once, Weak};
use std::time::Duration;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use parking_lot::Mutex;
use tokio::sync::{OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};

use crate::config::{Endpoint, Notice, Prompter, Route, Settings};
use crate::error::Error;
use crate::link::{HandshakeLimiter, HandshakePermit, semaphore};
use crate::login::{Destination, IdleLogins, Login, LoginContext, Permits};
use crate::session::Session;
use crate::ssh;

/// File descriptors left for everything but hosts.
const RESERVED: u64 = 40;
/// A socket, and the agent's socket or a file that is being sent.
const PER_SOCKET: u32 = 2;
/// The same for a host that is reached through the pipes of a child process.
const PER_CHILD: u32 = 5;
/// How many logins [`Pool::overflow_session`] may add to a full pool. Their descriptors are reserved.
const OVERFLOW: usize = 4;
const LOOK_FOR_ROOM_EVERY: Duration = Duration::from_millis(50);

/// Logs in to hosts, and keeps each login for whoever needs the host next. Clones share it.
#[derive(Clone)]
pub struct Pool(Arc<PoolState>);

struct PoolState {
    context: Arc<LoginContext>,
    hosts: Arc<Semaphore>,
    descriptors: Arc<Semaphore>,
    descriptor_limit: u64,
    overflow: Arc<Semaphore>,
    /// Dedicated logins get half of the descriptors at most, as they wait for other logins.
    dedicated: Arc<Semaphore>,
    shortage_notice: Once,
    logins: Mutex<HashMap<Endpoint, Arc<LoginCell>>>,
    idle: Arc<IdleLogins>,
}

/// An endpoint's login, if it has one. It is locked while the host is being logged in to.
type LoginCell = tokio::sync::Mutex<Weak<Login>>;
type LockedCell = OwnedMutexGuard<Weak<Login>>;

/// A host that has left the pool's queue.
pub struct Admitted {
    idle: Arc<IdleLogins>,
    next: Next,
}

enum Next {
    Reuse(Arc<Login>),
    LogIn(Box<(Destination, Permits, HandshakePermit, Option<LockedCell>)>),
}

impl Pool {
    /// Raises the process's soft limit on open files, as far as is allowed and of use.
    pub fn new(settings: Settings) -> Self {
        let descriptor_limit = raise_descriptor_limit();
        let prompter = Arc::new(Prompter::new(settings.operator.clone()));
        let context = Arc::new(LoginContext {
            handshakes: HandshakeLimiter::new(settings.max_logins),
            ssh: Arc::new(ssh::Client::new(&settings, prompter.clone())),
            prompter,
            settings,
        });
        Self(Arc::new(PoolState {
            hosts: semaphore(context.settings.max_hosts.unwrap_or(usize::MAX)),
            descriptors: semaphore(
                descriptor_limit.saturating_sub(RESERVED).max(PER_CHILD.into()) as usize
            ),
            descriptor_limit,
            overflow: semaphore(OVERFLOW),
            dedicated: semaphore(most_dedicated(descriptor_limit)),
            shortage_notice: Once::new(),
            logins: Mutex::default(),
            idle: Arc::new(IdleLogins::new(context.clone())),
            context,
        }))
    }

    /// The host keeps its place among `max_hosts` until the session's last clone is dropped.
    pub async fn session(&self, endpoint: &Endpoint) -> Result<Session, Error> {
        self.admit(endpoint).await?.session().await
    }

    /// Like [`Pool::session`], for short work that other sessions are waiting for. They may hold
    /// every place, so when the pool is full this makes one of a few logins beyond its limits.
    pub async fn overflow_session(&self, endpoint: &Endpoint) -> Result<Session, Error> {
        let permits = tokio::select! {
            biased;
            admitted = self.admit(endpoint) => return admitted?.session().await,
            permits = self.0.overflow_permits() => permits,
        };
        let destination = self.0.destination(endpoint).await?;
        self.0.admit_new(destination, permits, None).await.session().await
    }

    /// A login of its own to this machine, for work that goes on to use other hosts. It takes no
    /// place among `max_hosts`.
    pub async fn admit_dedicated(&self, endpoint: &Endpoint) -> Result<Admitted, Error> {
        let pool = &self.0;
        let destination = pool.destination(endpoint).await?;
        if pool.dedicated.available_permits() == 0 {
            pool.report_shortage(most_dedicated(pool.descriptor_limit));
        }
        let dedicated = pool.dedicated.clone().acquire_owned().await.ok();
        let _demand = pool.idle.demand.subscribe();
        let descriptors = pool.acquire(&pool.descriptors, PER_CHILD).await;
        let permits = Permits { _host: dedicated, _descriptors: descriptors, is_single_use: true };
        Ok(pool.admit_new(destination, permits, None).await)
    }

    /// The first half of [`Pool::session`]: waits for the host's turn, and does not touch the host.
    pub async fn admit(&self, endpoint: &Endpoint) -> Result<Admitted, Error> {
        let pool = &self.0;
        let cell = pool.logins.lock().entry(endpoint.clone()).or_default().clone();
        let cell = cell.lock_owned().await;
        if let Some(login) = cell.upgrade() {
            pool.idle.logins.lock().retain(|idle| !Arc::ptr_eq(idle, &login));
            if login.is_open() {
                return Ok(Admitted { idle: pool.idle.clone(), next: Next::Reuse(login) });
            }
        }
        let destination = pool.destination(endpoint).await?;
        let socket = destination.server.as_ref().is_some_and(|server| !server.needs_child());
        let permits = pool.permits(if socket { PER_SOCKET } else { PER_CHILD }).await;
        Ok(pool.admit_new(destination, permits, Some(cell)).await)
    }

    /// Has later logins read the SSH configuration and keys afresh, and ask bastions that refused.
    pub fn refresh(&self) {
        self.0.context.ssh.refresh();
    }

    /// What a host that is not being admitted waits for.
    pub fn shortage(&self) -> String {
        let PoolState { context, hosts, descriptors, dedicated, descriptor_limit, .. } = &*self.0;
        if let Some(limit) = context.settings.max_hosts.filter(|_| hosts.available_permits() == 0) {
            format!("a place among the logins (--max-hosts {limit})")
        } else if descriptors.available_permits() < PER_CHILD as usize
            || dedicated.available_permits() == 0
        {
            format!("file descriptors (ulimit -n {descriptor_limit})")
        } else if context.handshakes.are_all_taken() {
            format!("its turn to log in (--max-logins {})", context.settings.max_logins)
        } else {
            "a login that is being made".into()
        }
    }

    /// Waits until the hosts of dropped sessions have removed their records, and disconnects from them.
    /// A process that exits without this leaves the records for a later run to remove.
    pub async fn close(&self) {
        self.0.idle.cleanups.closed().await;
        self.0.idle.logins.lock().clear();
    }
}

impl Admitted {
    /// For another session on this one's login.
    pub fn sharing(session: &Session) -> Self {
        Self { idle: session.state.idle.clone(), next: Next::Reuse(session.state.login.clone()) }
    }

    pub async fn session(self) -> Result<Session, Error> {
        let login = match self.next {
            Next::Reuse(login) => login,
            Next::LogIn(parts) => {
                let (destination, permits, handshake, cell) = *parts;
                let login = Login::open(self.idle.context.clone(), destination, permits, handshake);
                let login = Arc::new(Box::pin(login).await?);
                if let Some(mut cell) = cell {
                    *cell = Arc::downgrade(&login);
                }
                login
            }
        };
        Ok(Session::new(login, self.idle))
    }
}

impl PoolState {
    async fn destination(&self, endpoint: &Endpoint) -> Result<Destination, Error> {
        let server = match &endpoint.route {
            Route::Local => None,
            Route::Ssh(ssh) => Some(self.context.ssh.resolve(ssh, endpoint.connect_timeout).await?),
        };
        Ok(Destination { endpoint: endpoint.clone(), server })
    }

    /// Waits for a turn to log in. With a `cell`, other sessions will share the login.
    async fn admit_new(
        &self,
        to: Destination,
        permits: Permits,
        cell: Option<LockedCell>,
    ) -> Admitted {
        let handshake = self.context.handshakes.take().await;
        Admitted {
            idle: self.idle.clone(),
            next: Next::LogIn(Box::new((to, permits, handshake, cell))),
        }
    }

    /// Comes only once the pool is full.
    async fn overflow_permits(&self) -> Permits {
        loop {
            tokio::time::sleep(LOOK_FOR_ROOM_EVERY).await;
            if self.hosts.available_permits() == 0
                || self.descriptors.available_permits() < PER_CHILD as usize
            {
                return Permits {
                    _host: self.overflow.clone().acquire_owned().await.ok(),
                    _descriptors: None,
                    is_single_use: true,
                };
            }
        }
    }

    async fn permits(&self, descriptors: u32) -> Permits {
        let _demand = self.idle.demand.subscribe();
        let host = self.acquire(&self.hosts, 1).await;
        if self.descriptors.available_permits() < descriptors as usize
            && self.idle.logins.lock().is_empty()
        {
            let usable = self.descriptor_limit.saturating_sub(RESERVED);
            self.report_shortage((usable / u64::from(descriptors)).max(1) as usize);
        }
        Permits {
            _host: host,
            _descriptors: self.acquire(&self.descriptors, descriptors).await,
            is_single_use: false,
        }
    }

    fn report_shortage(&self, at_once: usize) {
        let notice = Notice::FewerHosts { at_once, descriptors: self.descriptor_limit };
        self.shortage_notice.call_once(|| self.context.prompter.notice(notice));
    }

    /// Drops idle logins, for as long as that is what it takes.
    async fn acquire(&self, permits: &Arc<Semaphore>, count: u32) -> Option<OwnedSemaphorePermit> {
        loop {
            if let Ok(permit) = permits.clone().try_acquire_many_owned(count) {
                return Some(permit);
            }
            if self.idle.logins.lock().pop_front().is_none() {
                break;
            }
        }
        permits.clone().acquire_many_owned(count).await.ok()
    }
}

fn most_dedicated(descriptor_limit: u64) -> usize {
    (descriptor_limit.saturating_sub(RESERVED) / u64::from(2 * PER_CHILD)).max(1) as usize
}

fn raise_descriptor_limit() -> u64 {
    const USUAL: u64 = 1024;
    const ENOUGH: u64 = 1 << 16;
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE).unwrap_or((USUAL, USUAL));
    let wanted = hard.min(ENOUGH);
    if wanted > soft && setrlimit(Resource::RLIMIT_NOFILE, wanted, hard).is_ok() {
        wanted
    } else {
        soft
    }
}

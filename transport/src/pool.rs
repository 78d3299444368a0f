//! One login per endpoint, and no more logins than there is room for.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, Once, Weak};
use std::time::Duration;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::sync::{OwnedMutexGuard, OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::timeout;

use crate::login::{Context, Destination, Login};
use crate::operator::Desk;
use crate::shell::{Kind, Request};
use crate::turn::{Turn, Turns, semaphore};
use crate::{Endpoint, Error, Notice, Route, Script, Session, Settings, locked, ssh};

/// File descriptors left for everything but hosts.
const RESERVED: u64 = 40;
/// A socket, and the agent's socket or a file that is being sent.
const PER_SOCKET: u32 = 2;
/// The same for a host that is reached through the pipes of a child process.
const PER_CHILD: u32 = 5;
/// How many logins [`Pool::overflow_session`] may add to a full pool. Their descriptors are reserved.
const ASIDE: usize = 4;
const LOOK_FOR_ROOM_EVERY: Duration = Duration::from_millis(50);

/// Logs in to hosts, and keeps each login for whoever needs the host next. Clones share it.
#[derive(Clone)]
pub struct Pool(Arc<Lender>);

pub(crate) struct Lender {
    context: Arc<Context>,
    hosts: Arc<Semaphore>,
    descriptors: Arc<Semaphore>,
    descriptor_limit: u64,
    aside: Arc<Semaphore>,
    /// Logins apart get half of the descriptors at most, as they wait for other logins.
    apart: Arc<Semaphore>,
    shortage_told: Once,
    /// An entry is locked while its host is being logged in to.
    entries: Mutex<HashMap<Endpoint, Arc<Entry>>>,
    spare: Mutex<Spare>,
    /// Has a receiver for each host that is being tidied.
    tidying: watch::Sender<()>,
}

type Entry = tokio::sync::Mutex<Weak<Login>>;

#[derive(Default)]
struct Spare {
    /// Logins that nobody uses, oldest first.
    logins: VecDeque<Arc<Login>>,
    /// How many hosts wait for a place.
    wanted: usize,
}

/// A host's share of the pool's limits.
pub(crate) struct Place {
    _host: Option<OwnedSemaphorePermit>,
    _descriptors: Option<OwnedSemaphorePermit>,
    /// Whether the login is for one session only.
    is_aside: bool,
}

/// A host that has left the pool's queue.
pub struct Admitted {
    lender: Arc<Lender>,
    next: Next,
}

enum Next {
    Reuse(Arc<Login>),
    LogIn(Box<(Destination, Place, Turn, OwnedMutexGuard<Weak<Login>>)>),
}

impl Pool {
    /// Raises the process's soft limit on open files, as far as is allowed and of use.
    pub fn new(settings: Settings) -> Self {
        let descriptor_limit = raise_descriptor_limit();
        let desk = Arc::new(Desk::new(settings.operator.clone()));
        Self(Arc::new(Lender {
            hosts: semaphore(settings.max_hosts.unwrap_or(usize::MAX)),
            descriptors: semaphore(
                descriptor_limit.saturating_sub(RESERVED).max(PER_CHILD.into()) as usize
            ),
            descriptor_limit,
            aside: semaphore(ASIDE),
            apart: semaphore(most_apart(descriptor_limit)),
            shortage_told: Once::new(),
            entries: Mutex::default(),
            spare: Mutex::default(),
            tidying: watch::Sender::new(()),
            context: Arc::new(Context {
                turns: Turns::new(settings.max_logins),
                ssh: Arc::new(ssh::Client::new(&settings, desk.clone())),
                desk,
                settings,
            }),
        }))
    }

    /// The host keeps its place among `max_hosts` until the session's last clone is dropped.
    pub async fn session(&self, endpoint: &Endpoint) -> Result<Session, Error> {
        self.admit(endpoint).await?.session().await
    }

    /// Like [`Pool::session`], for a short errand that other sessions are waiting for. They may
    /// hold every place, so when the pool is full this makes one of a few logins beside it.
    pub async fn overflow_session(&self, endpoint: &Endpoint) -> Result<Session, Error> {
        let lender = &self.0;
        let admitted = tokio::select! {
            biased;
            admitted = self.admit(endpoint) => Ok(admitted?),
            place = lender.place_aside() => Err(place),
        };
        let place = match admitted {
            Ok(admitted) => return admitted.session().await,
            Err(place) => place,
        };
        let destination = lender.destination(endpoint).await?;
        let turn = lender.context.turns.take().await;
        let login = Box::pin(Login::open(lender.context.clone(), destination, place, turn)).await?;
        Ok(Session::new(Arc::new(login), lender.clone()))
    }

    /// A login of its own to this machine, for work that goes on to use other hosts. It takes no
    /// place among `max_hosts`.
    pub async fn admit_dedicated(&self, endpoint: &Endpoint) -> Result<Admitted, Error> {
        let lender = self.0.clone();
        let destination = lender.destination(endpoint).await?;
        if lender.apart.available_permits() == 0 {
            lender.tell_shortage(most_apart(lender.descriptor_limit));
        }
        let apart = lender.apart.clone().acquire_owned().await.ok();
        let _wanted = Wanted::new(&self.0);
        let descriptors = lender.acquire(&lender.descriptors, PER_CHILD).await;
        let place = Place { _host: apart, _descriptors: descriptors, is_aside: true };
        let turn = lender.context.turns.take().await;
        let unlisted = Arc::<Entry>::default().lock_owned().await;
        Ok(Admitted { lender, next: Next::LogIn(Box::new((destination, place, turn, unlisted))) })
    }

    /// The first half of [`Pool::session`]: waits for the host's turn, and does not touch the host.
    pub async fn admit(&self, endpoint: &Endpoint) -> Result<Admitted, Error> {
        let lender = self.0.clone();
        let entry = locked(&lender.entries).entry(endpoint.clone()).or_default().clone();
        let entry = entry.lock_owned().await;
        if let Some(login) = entry.upgrade() {
            locked(&lender.spare).logins.retain(|spare| !Arc::ptr_eq(spare, &login));
            if login.is_open() {
                return Ok(Admitted { lender, next: Next::Reuse(login) });
            }
        }
        let destination = lender.destination(endpoint).await?;
        let socket = destination.server.as_ref().is_some_and(|server| !server.needs_child());
        let place = lender.place(if socket { PER_SOCKET } else { PER_CHILD }).await;
        let turn = lender.context.turns.take().await;
        Ok(Admitted { lender, next: Next::LogIn(Box::new((destination, place, turn, entry))) })
    }

    /// Has later logins read the SSH configuration and keys afresh, and ask bastions that refused.
    pub fn refresh(&self) {
        self.0.context.ssh.refresh();
    }

    /// What a host that is not being admitted waits for.
    pub fn shortage(&self) -> String {
        let Lender { context, hosts, descriptors, apart, descriptor_limit, .. } = &*self.0;
        if let Some(limit) = context.settings.max_hosts.filter(|_| hosts.available_permits() == 0) {
            format!("a place among the logins (--max-hosts {limit})")
        } else if descriptors.available_permits() < PER_CHILD as usize
            || apart.available_permits() == 0
        {
            format!("file descriptors (ulimit -n {descriptor_limit})")
        } else if context.turns.are_all_taken() {
            format!("its turn to log in (--max-logins {})", context.settings.max_logins)
        } else {
            "a login that is being made".into()
        }
    }

    /// Waits until the hosts of dropped sessions have removed their records, and hangs up on them.
    /// A process that exits without this leaves the records for a later run to remove.
    pub async fn close(&self) {
        self.0.tidying.closed().await;
        locked(&self.0.spare).logins.clear();
    }
}

impl Admitted {
    /// For another session on this one's login.
    pub fn sharing(session: &Session) -> Self {
        Self { lender: session.0.lender.clone(), next: Next::Reuse(session.0.login.clone()) }
    }

    pub async fn session(self) -> Result<Session, Error> {
        let login = match self.next {
            Next::Reuse(login) => login,
            Next::LogIn(parts) => {
                let (destination, place, turn, mut entry) = *parts;
                let login =
                    Box::pin(Login::open(self.lender.context.clone(), destination, place, turn));
                let login = Arc::new(login.await?);
                *entry = Arc::downgrade(&login);
                login
            }
        };
        Ok(Session::new(login, self.lender))
    }
}

impl Lender {
    async fn destination(&self, endpoint: &Endpoint) -> Result<Destination, Error> {
        let server = match &endpoint.route {
            Route::Local => None,
            Route::Ssh(ssh) => Some(self.context.ssh.resolve(ssh, endpoint.connect_timeout).await?),
        };
        Ok(Destination { endpoint: endpoint.clone(), server })
    }

    /// Comes only once the pool is full.
    async fn place_aside(&self) -> Place {
        loop {
            tokio::time::sleep(LOOK_FOR_ROOM_EVERY).await;
            if self.hosts.available_permits() == 0
                || self.descriptors.available_permits() < PER_CHILD as usize
            {
                return Place {
                    _host: self.aside.clone().acquire_owned().await.ok(),
                    _descriptors: None,
                    is_aside: true,
                };
            }
        }
    }

    async fn place(&self, descriptors: u32) -> Place {
        let _wanted = Wanted::new(self);
        let host = self.acquire(&self.hosts, 1).await;
        if self.descriptors.available_permits() < descriptors as usize
            && locked(&self.spare).logins.is_empty()
        {
            let usable = self.descriptor_limit.saturating_sub(RESERVED);
            self.tell_shortage((usable / u64::from(descriptors)).max(1) as usize);
        }
        Place {
            _host: host,
            _descriptors: self.acquire(&self.descriptors, descriptors).await,
            is_aside: false,
        }
    }

    fn tell_shortage(&self, at_once: usize) {
        let notice = Notice::FewerHosts { at_once, descriptors: self.descriptor_limit };
        self.shortage_told.call_once(|| self.context.desk.notice(notice));
    }

    /// Drops spare logins, for as long as that is what it takes.
    async fn acquire(&self, places: &Arc<Semaphore>, count: u32) -> Option<OwnedSemaphorePermit> {
        loop {
            if let Ok(permit) = places.clone().try_acquire_many_owned(count) {
                return Some(permit);
            }
            if locked(&self.spare).logins.pop_front().is_none() {
                break;
            }
        }
        places.clone().acquire_many_owned(count).await.ok()
    }

    /// Takes a login back from a session that has ended, after a last script if there is one.
    pub(crate) fn take_back(self: &Arc<Self>, login: Arc<Login>, tidy: Option<Script>) {
        let request = tidy.and_then(|script| Request::new(Kind::Ask, &[script]).ok());
        let (Some(request), Ok(runtime)) = (request, tokio::runtime::Handle::try_current()) else {
            return self.keep(login);
        };
        let tidied = timeout(login.settings().idle_timeout, login.current().send(request));
        let (lender, tidying) = (self.clone(), self.tidying.subscribe());
        runtime.spawn(async move {
            let _ = tidied.await;
            lender.keep(login);
            drop(tidying);
        });
    }

    fn keep(&self, login: Arc<Login>) {
        let mut spare = locked(&self.spare);
        let kept = spare.logins.iter().any(|spare| Arc::ptr_eq(spare, &login));
        if self.context.settings.keep_logins
            && spare.wanted == 0
            && !kept
            && !login.place.is_aside
            && login.is_open()
        {
            spare.logins.push_back(login);
        }
    }
}

impl Drop for Lender {
    fn drop(&mut self) {
        self.context.ssh.close();
    }
}

/// While one exists, logins that fall out of use are closed.
struct Wanted<'a>(&'a Lender);

impl<'a> Wanted<'a> {
    fn new(lender: &'a Lender) -> Self {
        locked(&lender.spare).wanted += 1;
        Self(lender)
    }
}

impl Drop for Wanted<'_> {
    fn drop(&mut self) {
        locked(&self.0.spare).wanted -= 1;
    }
}

fn most_apart(descriptor_limit: u64) -> usize {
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

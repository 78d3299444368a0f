//! The limit on handshakes in progress, the connect timeout, and pauses between tries.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout};

use crate::error::Error;

/// A host that has not answered its dial by then releases its permit for the next.
const SLOW_DIAL: Duration = Duration::from_millis(250);

pub(crate) struct HandshakeLimiter {
    permits: Arc<Semaphore>,
    /// Lets one new host at a time wait for a permit, so that one that was released is soon had again.
    queue: Mutex<()>,
}

/// The right to shake hands with a server.
pub(crate) struct HandshakePermit {
    permits: Arc<Semaphore>,
    held: Option<OwnedSemaphorePermit>,
}

impl HandshakeLimiter {
    pub(crate) fn new(count: usize) -> Self {
        Self { permits: semaphore(count), queue: Mutex::default() }
    }

    pub(crate) fn are_all_taken(&self) -> bool {
        self.permits.available_permits() == 0
    }

    pub(crate) async fn take(&self) -> HandshakePermit {
        let _first_in_line = self.queue.lock().await;
        let mut permit = HandshakePermit { permits: self.permits.clone(), held: None };
        permit.reacquire().await;
        permit
    }
}

impl HandshakePermit {
    /// For a login that others are waiting for, who may hold every permit.
    pub(crate) fn unlimited() -> Self {
        Self { permits: semaphore(1), held: None }
    }

    /// Waits for an answer, releasing the permit meanwhile if it takes long.
    pub(crate) async fn dial<T>(&mut self, dial: impl Future<Output = T>) -> T {
        tokio::pin!(dial);
        if let Ok(answer) = timeout(SLOW_DIAL, &mut dial).await {
            return answer;
        }
        self.release();
        dial.await
    }

    pub(crate) fn release(&mut self) {
        self.held = None;
    }

    pub(crate) async fn reacquire(&mut self) {
        if self.held.is_none() {
            self.held = self.permits.clone().acquire_owned().await.ok();
        }
    }
}

pub(crate) fn semaphore(count: usize) -> Arc<Semaphore> {
    Arc::new(Semaphore::new(count.clamp(1, Semaphore::MAX_PERMITS)))
}

/// What is left of the connect timeout. It runs only while the host is being waited for.
pub(crate) struct ConnectTimer {
    limit: Duration,
    left: Duration,
    address: String,
}

impl ConnectTimer {
    pub(crate) fn new(limit: Duration, address: String) -> Self {
        Self { limit, left: limit, address }
    }

    pub(crate) fn address(&self) -> &str {
        &self.address
    }

    pub(crate) fn is_up(&self) -> bool {
        self.left.is_zero()
    }

    pub(crate) fn restart(&mut self) {
        self.left = self.limit;
    }

    pub(crate) async fn run<T>(&mut self, step: impl Future<Output = T>) -> Result<T, Error> {
        let started = Instant::now();
        let result = timeout(self.left, step).await;
        self.left = self.left.saturating_sub(started.elapsed());
        result.map_err(|_| {
            Error::Unreachable(format!(
                "{} did not answer within {:?} (--connect-timeout)",
                self.address, self.limit
            ))
        })
    }
}

/// Pauses that double up to a limit, each cut by up to half so that a fleet does not move in step.
pub(crate) struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    pub(crate) fn up_to(longest: Duration) -> Self {
        Self { next: Duration::from_millis(50), longest }
    }

    pub(crate) fn next(&mut self) -> Duration {
        let pause = self.next.min(self.longest);
        self.next = pause * 2;
        pause.mul_f64(rand::random_range(0.5..=1.0))
    }
}

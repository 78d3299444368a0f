//! Taking turns at handshakes, and the clock of one login.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout};

use crate::Error;

/// A host that has not answered its dial by then makes way for the next.
const SLOW_DIAL: Duration = Duration::from_millis(250);

pub(crate) struct Turns {
    places: Arc<Semaphore>,
    /// Lets one newcomer at a time wait for a place, so that those who made way get one soon.
    door: Mutex<()>,
}

/// The right to shake hands with a server.
pub(crate) struct Turn {
    places: Arc<Semaphore>,
    place: Option<OwnedSemaphorePermit>,
}

impl Turns {
    pub(crate) fn new(count: usize) -> Self {
        Self { places: semaphore(count), door: Mutex::default() }
    }

    pub(crate) fn are_all_taken(&self) -> bool {
        self.places.available_permits() == 0
    }

    pub(crate) async fn take(&self) -> Turn {
        let _first_in_line = self.door.lock().await;
        let mut turn = Turn { places: self.places.clone(), place: None };
        turn.resume().await;
        turn
    }
}

impl Turn {
    /// For a login that others are waiting for, who may hold every place.
    pub(crate) fn unlimited() -> Self {
        Self { places: semaphore(1), place: None }
    }

    /// Waits for an answer, giving up the place meanwhile if it takes long.
    pub(crate) async fn dial<T>(&mut self, dial: impl Future<Output = T>) -> T {
        tokio::pin!(dial);
        if let Ok(answer) = timeout(SLOW_DIAL, &mut dial).await {
            return answer;
        }
        self.make_way();
        dial.await
    }

    pub(crate) fn make_way(&mut self) {
        self.place = None;
    }

    pub(crate) async fn resume(&mut self) {
        if self.place.is_none() {
            self.place = self.places.clone().acquire_owned().await.ok();
        }
    }
}

pub(crate) fn semaphore(count: usize) -> Arc<Semaphore> {
    Arc::new(Semaphore::new(count.clamp(1, Semaphore::MAX_PERMITS)))
}

/// What is left of the connect timeout. It runs only while the host is being waited for.
pub(crate) struct Clock {
    limit: Duration,
    left: Duration,
    address: String,
}

impl Clock {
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

//! Showing a job's events as they come.

use std::pin::pin;
use std::time::Duration;

use push_executor::{Run, Summary};
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};

use crate::output::Presenter;

const TICK: Duration = Duration::from_millis(100);

/// Shows a job to its end. The presenter must have been started.
pub(crate) async fn watch(mut run: Run, presenter: &mut Presenter<'_>) -> Summary {
    let (started, mut ticker) = (Instant::now(), Ticker::new());
    while let Some(event) = ticker.during(run.next(), presenter).await {
        presenter.event(&event);
    }
    let summary = run.finish().await.summary;
    presenter.finish(&summary, started.elapsed());
    summary
}

/// Keeps the progress display moving.
pub(crate) struct Ticker(Interval);

impl Ticker {
    pub(crate) fn new() -> Self {
        let mut ticks = interval_at(Instant::now() + TICK, TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self(ticks)
    }

    pub(crate) async fn during<T>(
        &mut self,
        wait: impl Future<Output = T>,
        presenter: &mut Presenter<'_>,
    ) -> T {
        let mut wait = pin!(wait);
        loop {
            tokio::select! {
                done = &mut wait => return done,
                _ = self.0.tick() => presenter.tick(),
            }
        }
    }
}

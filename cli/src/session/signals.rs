//! SIGINT and SIGTERM.

use std::io;

use push_executor::{Exit, Run};
use tokio::signal::unix::{Signal, SignalKind, signal};

/// Catches both from the moment that it is made.
pub(crate) struct Signals([Signal; 2]);

impl Signals {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    pub(crate) async fn next(&mut self) -> SignalKind {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => SignalKind::interrupt(),
            _ = terminate.recv() => SignalKind::terminate(),
        }
    }
}

/// From now on Ctrl-C stops the job, and a second one or SIGTERM aborts it.
pub(crate) fn brake_on_signals(run: Run) -> io::Result<Run> {
    let (brake, mut signals) = (run.brake(), Signals::new()?);
    tokio::spawn(async move {
        if signals.next().await == SignalKind::interrupt() {
            brake.stop();
            signals.next().await;
        }
        brake.abort();
        // One more is the way out when even the results cannot be written.
        signals.next().await;
        std::process::exit(Exit::Interrupted as i32);
    });
    Ok(run)
}

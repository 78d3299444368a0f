use tokio_util::sync::CancellationToken;

/// Ends a running job early. Every host still gets its report.
#[derive(Clone, Debug)]
pub struct Brake {
    pub(crate) stopped: CancellationToken,
    pub(crate) aborted: CancellationToken,
}

impl Brake {
    pub(crate) fn new() -> Self {
        let aborted = CancellationToken::new();
        Self { stopped: aborted.child_token(), aborted }
    }

    /// One that is pulled along with this one, and also by itself.
    pub(crate) fn child(&self) -> Self {
        Self { stopped: self.stopped.child_token(), aborted: self.aborted.child_token() }
    }

    /// Starts no further host or state, and lets what is running finish.
    pub fn stop(&self) {
        self.stopped.cancel();
    }

    /// Also ends the commands that are running on the hosts.
    pub fn abort(&self) {
        self.aborted.cancel();
        self.stopped.cancel();
    }
}

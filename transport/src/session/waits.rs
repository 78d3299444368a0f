//! What a session's work is held up by, for whoever wants to show that.

use tokio::sync::watch;

use super::Session;

/// Lasts for as long as the wait.
#[must_use = "the wait is over when this is dropped"]
pub struct WaitGuard {
    waits: watch::Sender<Vec<String>>,
    cause: String,
}

impl Session {
    /// The causes of the waits under way, each worded to follow "waits for".
    pub fn waits(&self) -> watch::Receiver<Vec<String>> {
        self.state.waits.subscribe()
    }

    pub fn begin_wait(&self, cause: String) -> WaitGuard {
        self.state.waits.send_modify(|waits| waits.push(cause.clone()));
        WaitGuard { waits: self.state.waits.clone(), cause }
    }
}

impl Drop for WaitGuard {
    fn drop(&mut self) {
        self.waits.send_modify(|waits| {
            if let Some(position) = waits.iter().position(|cause| *cause == self.cause) {
                waits.remove(position);
            }
        });
    }
}

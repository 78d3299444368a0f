//! What a session's work is held up by, for whoever wants to show that.

use tokio::sync::watch;

use crate::Session;

/// Lasts for as long as the wait.
#[must_use = "the wait is over when this is dropped"]
pub struct Hold {
    holds: watch::Sender<Vec<String>>,
    cause: String,
}

impl Session {
    /// The causes of the waits under way, each worded to follow "waits for".
    pub fn holds(&self) -> watch::Receiver<Vec<String>> {
        self.0.holds.subscribe()
    }

    pub fn hold(&self, cause: String) -> Hold {
        self.0.holds.send_modify(|holds| holds.push(cause.clone()));
        Hold { holds: self.0.holds.clone(), cause }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.holds.send_modify(|holds| {
            if let Some(position) = holds.iter().position(|cause| *cause == self.cause) {
                holds.remove(position);
            }
        });
    }
}

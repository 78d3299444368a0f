//! What a reactor has to say while it runs.

use parking_lot::Mutex;
use std::fmt::Display;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    Info,
    Warning,
    Error,
}

/// Hears a reactor's messages.
pub trait Log: Send + Sync {
    /// Must not block. Parts of `message` come from events and hosts, and may hold any character.
    fn write(&self, level: Level, message: &str);
}

/// A fault that may last. It is logged when it begins, changes and ends, not at every try.
pub(crate) struct FailureLog {
    recovery: &'static str,
    cause: Mutex<Option<String>>,
}

impl FailureLog {
    pub(crate) fn new(recovery: &'static str) -> Self {
        Self { recovery, cause: Mutex::default() }
    }

    pub(crate) fn cause(&self) -> Option<String> {
        self.cause.lock().clone()
    }

    pub(crate) fn note<T>(&self, log: &dyn Log, result: Result<T, impl Display>) -> Option<T> {
        let cause = result.as_ref().err().map(ToString::to_string);
        let mut known = self.cause.lock();
        match &cause {
            _ if cause == *known => {}
            Some(cause) => {
                log.write(Level::Error, &format!("{cause}; reactions wait until that is over"))
            }
            None => log.write(Level::Info, self.recovery),
        }
        *known = cause;
        result.ok()
    }
}

//! Where a job's events go: redacted to its record, to the event stream, and to its caller.

use std::collections::HashSet;

use parking_lot::Mutex;

use crate::bus::Outbox;
use crate::history::Recording;
use crate::model::event_queue::{EventReceiver, EventSender};
use crate::model::{Event, event_queue};
use crate::secrets::Secrets;

pub(crate) struct EventSink {
    pub(crate) recording: Recording,
    pub(crate) outbox: Outbox,
    secrets: Secrets,
    /// The caller gets the events as they are. The store never does.
    shows_secrets: bool,
    events: EventSender,
    warnings: Mutex<HashSet<String>>,
}

impl EventSink {
    pub(super) fn new(
        recording: Recording,
        outbox: Outbox,
        secrets: Secrets,
        shows_secrets: bool,
    ) -> (Self, EventReceiver) {
        let (events, receiver) = event_queue::channel();
        (
            Self { recording, outbox, secrets, shows_secrets, events, warnings: Mutex::default() },
            receiver,
        )
    }

    pub(crate) fn emit(&self, event: Event) {
        let plain = self.shows_secrets.then(|| event.clone());
        let redacted = self.secrets.event(event);
        self.recording.note(&redacted);
        self.outbox.note(&redacted);
        self.events.send(plain.unwrap_or(redacted));
    }

    /// Each warning is given once.
    pub(crate) fn warn(&self, warning: impl ToString) {
        let warning = warning.to_string();
        if self.warnings.lock().insert(warning.clone()) {
            self.emit(Event::Warning(warning));
        }
    }

    /// Tells the caller that the job is over.
    pub(crate) fn close(&self) {
        self.events.close();
    }
}

//! The queue from a job to whoever listens. A job never waits for its listener, so past a limit
//! the events wait in a nameless temporary file and not in memory.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use push_value::{Map, Value};
use serde::Deserialize;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::{Event, Outcome, StateResult};

const MEMORY_BYTES: usize = 32 << 20;

pub(crate) fn channel() -> (EventSender, EventReceiver) {
    let ((sender, receiver), backlog) = (unbounded_channel(), SharedBacklog::default());
    (
        EventSender { slots: sender, backlog: backlog.clone() },
        EventReceiver { slots: receiver, backlog, has_lost_events: false },
    )
}

pub(crate) struct EventSender {
    slots: UnboundedSender<Slot>,
    backlog: SharedBacklog,
}

pub(crate) struct EventReceiver {
    slots: UnboundedReceiver<Slot>,
    backlog: SharedBacklog,
    has_lost_events: bool,
}

enum Slot {
    Memory { event: Box<Event>, size: usize },
    File { offset: u64, length: usize },
    End,
}

type SharedBacklog = Arc<Mutex<Backlog>>;

#[derive(Default)]
struct Backlog {
    bytes_in_memory: usize,
    file: Option<File>,
    file_length: u64,
    events_in_file: usize,
}

impl EventSender {
    pub(crate) fn send(&self, event: Event) {
        // With nobody listening, the job goes on.
        if self.slots.is_closed() {
            return;
        }
        let (size, mut backlog) = (size_of_event(&event), lock(&self.backlog));
        let is_full = backlog.bytes_in_memory > MEMORY_BYTES;
        // If the disk is full too, using more memory is better than losing a result.
        let slot = is_full.then(|| backlog.write(&event).ok()).flatten().unwrap_or_else(|| {
            backlog.bytes_in_memory += size;
            Slot::Memory { event: Box::new(event), size }
        });
        let _ = self.slots.send(slot);
    }

    /// A template that outlives its job may keep the sender alive, so the end is sent explicitly.
    pub(crate) fn close(&self) {
        let _ = self.slots.send(Slot::End);
    }
}

impl EventReceiver {
    /// `None` once the sender has closed the queue. Cancel safe.
    pub(crate) async fn recv(&mut self) -> Option<Event> {
        let slot = self.slots.recv().await?;
        self.take(slot)
    }

    pub(crate) fn try_recv(&mut self) -> Option<Event> {
        let slot = self.slots.try_recv().ok()?;
        self.take(slot)
    }

    pub(crate) fn has_lost_events(&self) -> bool {
        self.has_lost_events
    }

    fn take(&mut self, slot: Slot) -> Option<Event> {
        Some(match slot {
            Slot::End => {
                self.slots.close();
                while self.slots.try_recv().is_ok() {}
                return None;
            }
            Slot::Memory { event, size } => {
                lock(&self.backlog).bytes_in_memory -= size;
                *event
            }
            Slot::File { offset, length } => {
                let json = lock(&self.backlog).read(offset, length);
                json.and_then(|json| decode(&json)).unwrap_or_else(|error| {
                    self.has_lost_events = true;
                    Event::Warning(format!("a result was lost in a file in TMPDIR: {error}"))
                })
            }
        })
    }
}

impl Backlog {
    fn write(&mut self, event: &Event) -> io::Result<Slot> {
        let json = serde_json::to_vec(event)?;
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        let (offset, length) = (self.file_length, json.len());
        self.file.insert(file).write_all_at(&json, offset)?;
        self.file_length += length as u64;
        self.events_in_file += 1;
        Ok(Slot::File { offset, length })
    }

    fn read(&mut self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut json = vec![0; length];
        let read =
            self.file.as_ref().ok_or(io::ErrorKind::NotFound)?.read_exact_at(&mut json, offset);
        self.events_in_file -= 1;
        if self.events_in_file == 0 {
            (self.file, self.file_length) = (None, 0);
        }
        read.map(|()| json)
    }
}

fn lock(backlog: &SharedBacklog) -> MutexGuard<'_, Backlog> {
    backlog.lock()
}

fn decode(json: &[u8]) -> io::Result<Event> {
    let mut reader = serde_json::Deserializer::from_slice(json);
    reader.disable_recursion_limit();
    Ok(Event::deserialize(&mut reader)?)
}

/// Roughly the memory that it holds, in bytes.
fn size_of_event(event: &Event) -> usize {
    size_of::<Event>()
        + match event {
            Event::Output { lines, .. } => lines.len(),
            Event::StateFinished { result, .. } => size_of_state(result),
            Event::Step { event, .. } => size_of_event(event),
            Event::Finished(report) => match &report.outcome {
                Outcome::Ran(output) => output.stdout.len() + output.stderr.len(),
                Outcome::Returned { value, .. } => size_of_value(value),
                Outcome::Compiled(chunks) => chunks.iter().map(size_of_map).sum(),
                Outcome::Applied(states) | Outcome::Unfinished { states, .. } => {
                    states.iter().map(|state| size_of_state(state)).sum()
                }
                Outcome::Listed | Outcome::Refused(_) => 0,
            },
            _ => 0,
        }
}

fn size_of_state(state: &StateResult) -> usize {
    size_of::<StateResult>() + state.tag.len() + state.comment.len() + size_of_map(&state.changes)
}

fn size_of_map(map: &Map) -> usize {
    map.iter().map(|(key, value)| size_of_value(key) + size_of_value(value)).sum()
}

fn size_of_value(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::Str(text) => text.len(),
            Value::Bytes(bytes) => bytes.len(),
            Value::List(items) => items.iter().map(size_of_value).sum(),
            Value::Map(map) => size_of_map(map),
            _ => 0,
        }
}

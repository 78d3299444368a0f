//! Events that arrive while others are being written share the next statements, and their fsync.

use std::collections::VecDeque;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::oneshot;

use super::append::{Batch, append};
use super::{NewEvent, PublishError, Receipt};
use crate::database::writer::Durability;
use crate::error::Error;
use crate::store::Store;

const EVENTS_PER_BATCH: usize = 500;
const BYTES_PER_BATCH: usize = 8 << 20;

type Reply = oneshot::Sender<Result<Receipt, PublishError>>;

#[derive(Default)]
pub(super) struct Outbox(Mutex<Waiting>);

#[derive(Default)]
struct Waiting {
    events: VecDeque<(NewEvent, Reply)>,
    is_being_emptied: bool,
}

impl Outbox {
    /// Tells whether the caller has to start emptying it.
    fn add(&self, event: NewEvent, reply: Reply) -> bool {
        let mut waiting = self.lock();
        waiting.events.push_back((event, reply));
        !std::mem::replace(&mut waiting.is_being_emptied, true)
    }

    fn take(&self) -> Option<(Vec<NewEvent>, Vec<Reply>)> {
        let mut waiting = self.lock();
        let mut bytes = 0;
        let fitting = waiting.events.iter().take(EVENTS_PER_BATCH).take_while(|(event, _)| {
            bytes += event.data.len();
            bytes <= BYTES_PER_BATCH
        });
        let count = fitting.count();
        waiting.is_being_emptied = count > 0;
        (count > 0).then(|| waiting.events.drain(..count).unzip())
    }

    fn lock(&self) -> MutexGuard<'_, Waiting> {
        self.0.lock()
    }
}

impl Store {
    /// Adds an event to the stream, and to the queue if a rule matches it. The answer comes once
    /// it is committed. Events keep the order of these calls, whenever their answers are awaited.
    pub fn publish(
        &self,
        event: NewEvent,
    ) -> impl Future<Output = Result<Receipt, PublishError>> + Send + use<> {
        let (reply, answer) = oneshot::channel();
        if let Err(error) = event.check() {
            let _ = reply.send(Err(error));
        } else if self.0.stream.outbox.add(event, reply) {
            tokio::spawn(self.clone().empty_outbox());
        }
        async { answer.await.unwrap_or(Err(Error::Closed.into())) }
    }

    async fn empty_outbox(self) {
        while let Some((events, replies)) = self.0.stream.outbox.take() {
            let durability = events.iter().map(|event| event.durability).max();
            let batch = Batch { events, retention: self.config().events };
            let written = self.write_and_ring(
                durability.unwrap_or(Durability::PowerCut),
                batch,
                |batch, database| Box::pin(append(batch, database)),
            );
            let receipts =
                written.await.unwrap_or_else(|error| vec![Err(error.into()); replies.len()]);
            for (reply, receipt) in replies.into_iter().zip(receipts) {
                let _ = reply.send(receipt);
            }
        }
    }
}

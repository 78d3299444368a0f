//! The one connection that writes. Changes that queue up during a commit share the next one.

use futures::future::BoxFuture;
use sqlx::{AnyConnection, Connection, Executor};
use tokio::sync::{mpsc, oneshot};

use super::{connect, within};
use crate::config::{Config, Location};
use crate::error::Error;

/// Bounds how long other processes wait for their turn.
const CHANGES_PER_COMMIT: usize = 512;
const ATTEMPTS: usize = 3;

/// What a change has survived once it is acknowledged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Durability {
    /// The death of the process. A power cut may undo it, but leaves the store whole.
    Kill,
    /// A power cut too, at the price of an fsync. That also covers all earlier changes.
    PowerCut,
}

pub(crate) struct Writer(mpsc::UnboundedSender<Box<dyn Change>>);

impl Writer {
    pub(crate) fn start(connection: AnyConnection, config: Config) -> Self {
        let (sender, queue) = mpsc::unbounded_channel();
        tokio::spawn(Session { connection: Some(connection), config }.serve(queue));
        Self(sender)
    }

    pub(crate) fn queue<D: Send + Sync + 'static, T: Send + 'static>(
        &self,
        durability: Durability,
        data: D,
        change: Apply<D, T>,
    ) -> impl Future<Output = Result<T, Error>> + Send + use<D, T> {
        let (reply, answer) = oneshot::channel();
        // If this fails, `reply` is dropped, which answers too.
        let _ = self.0.send(Box::new(Queued { durability, data, change, output: None, reply }));
        async { answer.await.unwrap_or(Err(Error::Closed)) }
    }
}

type Apply<D, T> = for<'a> fn(&'a D, &'a mut AnyConnection) -> BoxFuture<'a, Result<T, Error>>;

trait Change: Send {
    fn durability(&self) -> Durability;
    fn apply<'a>(&'a mut self, to: &'a mut AnyConnection) -> BoxFuture<'a, Result<(), Error>>;
    fn answer(self: Box<Self>, committed: Result<(), Error>);
}

struct Queued<D, T> {
    durability: Durability,
    data: D,
    change: Apply<D, T>,
    output: Option<T>,
    reply: oneshot::Sender<Result<T, Error>>,
}

impl<D: Send + Sync, T: Send> Change for Queued<D, T> {
    fn durability(&self) -> Durability {
        self.durability
    }

    fn apply<'a>(&'a mut self, to: &'a mut AnyConnection) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            self.output = Some((self.change)(&self.data, to).await?);
            Ok(())
        })
    }

    fn answer(self: Box<Self>, committed: Result<(), Error>) {
        let Self { reply, output, .. } = *self;
        let _ = reply.send(committed.and(output.ok_or(Error::Closed)));
    }
}

/// How far a failed transaction came.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Beginning,
    Changing,
    /// It may have been committed, so it must not be repeated.
    Committing,
}

struct Session {
    connection: Option<AnyConnection>,
    config: Config,
}

impl Session {
    async fn serve(mut self, mut queue: mpsc::UnboundedReceiver<Box<dyn Change>>) {
        let mut group = Vec::new();
        while queue.recv_many(&mut group, CHANGES_PER_COMMIT).await > 0 {
            let (committed, phase) = self.persist(&mut group).await;
            let is_one_to_blame = phase == Phase::Changing
                && group.len() > 1
                && !matches!(committed, Err(Error::TimedOut(_)));
            for mut change in group.drain(..) {
                let committed = match is_one_to_blame {
                    true => self.persist(std::slice::from_mut(&mut change)).await.0,
                    false => committed.clone(),
                };
                change.answer(committed);
            }
        }
    }

    async fn persist(&mut self, group: &mut [Box<dyn Change>]) -> (Result<(), Error>, Phase) {
        let mut attempts = 1..ATTEMPTS;
        loop {
            let mut phase = Phase::Beginning;
            let committed = within(self.config.timeout, self.transact(group, &mut phase)).await;
            let is_transient = committed.as_ref().is_err_and(Error::is_transient);
            if !is_transient || phase == Phase::Committing || attempts.next().is_none() {
                return (committed, phase);
            }
        }
    }

    /// Any failure drops the connection, which rolls back and leaves nothing in doubt.
    async fn transact(
        &mut self,
        group: &mut [Box<dyn Change>],
        phase: &mut Phase,
    ) -> Result<(), Error> {
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => connect(&self.config).await?,
        };
        let durability = group.iter().map(|change| change.durability()).max();
        let begin = match (&self.config.location, durability) {
            (Location::Folder(_), Some(Durability::PowerCut)) => {
                connection.execute("PRAGMA synchronous = FULL").await?;
                "BEGIN IMMEDIATE"
            }
            (Location::Folder(_), _) => {
                connection.execute("PRAGMA synchronous = NORMAL").await?;
                "BEGIN IMMEDIATE"
            }
            (Location::Postgres(_), Some(Durability::PowerCut)) => "BEGIN",
            (Location::Postgres(_), _) => "BEGIN; SET LOCAL synchronous_commit = off",
        };
        let mut transaction = connection.begin_with(begin).await?;
        *phase = Phase::Changing;
        for change in group {
            change.apply(&mut transaction).await?;
        }
        *phase = Phase::Committing;
        transaction.commit().await?;
        self.connection = Some(connection);
        Ok(())
    }
}

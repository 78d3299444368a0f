//! Waking the processes that wait for events, so that none has to poll.
//!
//! PostgreSQL has LISTEN and NOTIFY. Beside SQLite, each listener keeps a named pipe in the store's
//! folder, and a writer puts a byte in every pipe after its commit.

use std::fs::{DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use futures::future::BoxFuture;
use nix::libc::{ENXIO, O_NONBLOCK};
use nix::sys::stat::Mode;
use sqlx::postgres::PgListener;
use sqlx::{AnyConnection, Executor};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::config::{Location, PostgresUrl};
use crate::database::within;
use crate::database::writer::Durability;
use crate::error::Error;
use crate::store::Store;

const LISTENERS: &str = "listeners";
const RECONNECT_AFTER: Duration = Duration::from_millis(500);

/// Rings when an event or a queued reaction may have been added.
pub struct Notifier(watch::Receiver<()>);

impl Notifier {
    pub(super) fn is_notified(&self) -> bool {
        self.0.has_changed().unwrap_or(false)
    }

    /// Returns at once if it has rung since the last call. Cancel safe.
    pub async fn notified(&mut self) {
        if self.0.changed().await.is_err() {
            std::future::pending().await
        }
    }
}

/// A process has one, however many bells.
pub(super) struct Listener {
    notified: watch::Sender<()>,
    task: JoinHandle<()>,
    pipe: Option<PathBuf>,
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.task.abort();
        if let Some(pipe) = &self.pipe {
            let _ = fs::remove_file(pipe);
        }
    }
}

type Change<D, T> = for<'a> fn(&'a D, &'a mut AnyConnection) -> BoxFuture<'a, Result<T, Error>>;

impl Store {
    pub async fn notifier(&self) -> Result<Notifier, Error> {
        let listener = self.0.stream.listener.get_or_try_init(|| async {
            let notified = watch::Sender::new(());
            let (task, pipe) = match &self.config().location {
                Location::Folder(folder) => {
                    let folder = folder.join(LISTENERS);
                    let (path, pipe) = make_pipe(&folder).map_err(Error::file(&folder))?;
                    (tokio::spawn(listen_to_pipe(pipe, notified.clone())), Some(path))
                }
                Location::Postgres(url) => {
                    let listen =
                        listen_to_server(url.clone(), self.config().timeout, notified.clone());
                    (tokio::spawn(listen), None)
                }
            };
            Ok::<_, Error>(Listener { notified, task, pipe })
        });
        Ok(Notifier(listener.await?.notified.subscribe()))
    }

    /// Like [`Store::write`], for a change that listeners should hear of.
    pub(crate) async fn write_and_ring<D: Send + Sync + 'static, T: Send + 'static>(
        &self,
        durability: Durability,
        data: D,
        change: Change<D, T>,
    ) -> Result<T, Error> {
        let Location::Folder(folder) = &self.config().location else {
            let written = self.write(durability, (data, change), |(data, change), database| {
                Box::pin(async move {
                    database.execute("NOTIFY push_events").await?;
                    change(data, database).await
                })
            });
            return written.await;
        };
        let output = self.write(durability, data, change).await?;
        ring_pipes(&folder.join(LISTENERS));
        Ok(output)
    }
}

fn make_pipe(folder: &Path) -> io::Result<(PathBuf, pipe::Receiver)> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    // Writers remove a pipe that nobody reads, so it is hidden from them until it is open.
    let path = folder.join(format!("{:016x}", rand::random::<u64>()));
    let hidden = path.with_extension("new");
    nix::unistd::mkfifo(&hidden, Mode::S_IRUSR | Mode::S_IWUSR)?;
    // Open for writing too, it never reads as ended.
    let pipe = File::options().read(true).write(true).open(&hidden)?;
    fs::rename(hidden, &path)?;
    Ok((path, pipe::Receiver::from_file(pipe)?))
}

async fn listen_to_pipe(mut pipe: pipe::Receiver, notified: watch::Sender<()>) {
    while let Ok(1..) = pipe.read(&mut [0; 4096]).await {
        notified.send_replace(());
    }
}

/// Failures cost only time: listeners also look by the clock, and a full pipe has been rung already.
fn ring_pipes(folder: &Path) {
    let pipes = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    for path in pipes.filter(|path| path.extension().is_none()) {
        let _ = match File::options().write(true).custom_flags(O_NONBLOCK).open(&path) {
            Err(error) if error.raw_os_error() == Some(ENXIO) => fs::remove_file(path),
            pipe => pipe.and_then(|mut pipe| pipe.write_all(&[0])),
        };
    }
}

async fn listen_to_server(url: PostgresUrl, patience: Duration, notified: watch::Sender<()>) {
    loop {
        let _ = hear_session(&url, patience, &notified).await;
        sleep(RECONNECT_AFTER).await;
    }
}

async fn hear_session(
    url: &PostgresUrl,
    patience: Duration,
    notified: &watch::Sender<()>,
) -> Result<(), Error> {
    let mut session = within(patience, PgListener::connect(url.expose())).await?;
    session.eager_reconnect(false);
    within(patience, session.listen("push_events")).await?;
    // For what was added before the server had heard of this session.
    notified.send_replace(());
    loop {
        match timeout(patience, session.try_recv()).await {
            Ok(Ok(Some(_))) => notified.send_replace(()),
            Ok(ended) => return Ok(ended.map(drop)?),
            // A link that has gone dead is as silent as an idle one.
            Err(_) => _ = within(patience, session.execute("SELECT 1")).await?,
        }
    }
}

//! Writes that go on where they were when the link dropped.
//!
//! Before each script that writes, the shell notes in a journal how far it has got. The next
//! shell reads that, so no script is run again once a later one has changed the host.

use std::pin::pin;

use futures::{Stream, TryStreamExt};
use tokio_util::sync::CancellationToken;

use super::SessionState;
use super::steps::Steps;
use crate::error::Error;
use crate::login::Attempts;
use crate::process::{DetachedProcess, record};
use crate::script::{Condition, Reply, Script};
use crate::shell::{Kind, NO_JOURNAL, Request};

/// How far a request had got.
struct Journal {
    /// The replies, less their output, of the scripts before the last one that began to write.
    replies: Vec<Reply>,
    /// That script is a guard, and has been started.
    is_at_guard: bool,
}

/// How a request ended.
#[derive(PartialEq, Eq)]
enum Ending {
    /// It began no script that writes, and so has no journal to remove.
    Read,
    Wrote,
    /// The next script was not run, because the journal could not be written.
    NoRoom,
}

impl SessionState {
    /// Gives how many of the scripts `stop` has left to be run.
    pub(super) async fn perform(
        &self,
        mut steps: Steps<'_>,
        mut stop: Option<&CancellationToken>,
    ) -> Result<usize, Error> {
        let boot = self.login.identified().await?.1.boot().to_owned();
        let mut attempts = Attempts::default();
        let mut has_room = true;
        loop {
            let (start, rest) = (steps.position(), steps.rest());
            let (count, writes) = (rest.len(), rest.iter().any(|script| !script.read_only));
            let journal = (writes && has_room).then(|| record::new_stem(""));
            let guard = (journal.clone())
                .filter(|_| rest.iter().any(|script| script.is_guard))
                .map(|id| DetachedProcess::recorded(&self.login, id))
                .inspect(|guard| self.note_running(guard));
            let request =
                Request::with_journal(Kind::Perform, rest, journal.as_deref(), start > 0)?;
            let _waiting = self.login.count(&request);
            let shell = self.login.identified().await?.0;
            let close_on_stop = async {
                // A shell reads nothing while it works on a request, but ends when it cannot answer.
                if let Some(stop) = stop.filter(|_| journal.is_some()) {
                    stop.cancelled().await;
                    shell.close();
                }
                std::future::pending().await
            };
            let result = tokio::select! {
                biased;
                result = receive(&mut steps, shell.replies_to(request), journal.is_some()) => result,
                never = close_on_stop => never,
            };
            match (result, journal) {
                (Ok(ending), journal) => {
                    match journal {
                        Some(id) if ending == Ending::Read => self.note_ended(&id),
                        Some(id) => self.forget(id),
                        None => {}
                    }
                    if ending != Ending::NoRoom {
                        return Ok(steps.finish());
                    }
                    has_room = false;
                }
                (Err(error), None) if writes => return Err(error),
                (Err(error), None) => {
                    attempts.allow_retry(error)?;
                    steps.rewind(start);
                }
                (Err(error), Some(id)) => {
                    attempts.allow_retry(error)?;
                    match self.read_journal(&id, &boot, count).await? {
                        None => steps.rewind(start),
                        Some(Journal { replies, is_at_guard }) => {
                            let is_next = steps.resume(start, replies);
                            if let Some(mut guard) = guard.filter(|_| is_next && is_at_guard) {
                                steps.answer_guard(Box::pin(guard.await_exit()).await?);
                            }
                        }
                    }
                    self.forget(id);
                    if steps.position() > start {
                        attempts = Attempts::default();
                    }
                    if stop.take_if(|stop| stop.is_cancelled()).is_some() {
                        steps.stop();
                    }
                }
            }
        }
    }

    /// `None` if no script began to write.
    async fn read_journal(
        &self,
        id: &str,
        boot: &str,
        scripts: usize,
    ) -> Result<Option<Journal>, Error> {
        let journal = self.login.probe(record::read_journal(id)).await?;
        if self.login.identified().await?.1.boot() != boot {
            return Err(Error::Lost("the host rebooted while it was being changed".into()));
        }
        let parse = |line| {
            parse(line, scripts)
                .ok_or_else(|| Error::Protocol("has a journal that makes no sense".into()))
        };
        Some(journal.text().trim()).filter(|line| !line.is_empty()).map(parse).transpose()
    }
}

async fn receive(
    steps: &mut Steps<'_>,
    replies: impl Stream<Item = Result<Reply, Error>>,
    has_journal: bool,
) -> Result<Ending, Error> {
    let (mut replies, mut ending, mut follows_success) = (pin!(replies), Ending::Read, false);
    while let Some(reply) = replies.try_next().await? {
        if has_journal && reply.status == NO_JOURNAL {
            ending = Ending::NoRoom;
            continue;
        }
        let writes = |script: &Script| {
            let is_skipped = script.condition == Some(Condition::LastFailed) && follows_success;
            !script.read_only && !is_skipped
        };
        if steps.rest().first().is_some_and(writes) {
            ending = Ending::Wrote;
        }
        follows_success = reply.succeeded();
        steps.add(reply);
    }
    Ok(ending)
}

/// `COUNT INDEX=STATUS... [guard]`, with the statuses that were not 0.
fn parse(line: &str, scripts: usize) -> Option<Journal> {
    let before_guard = line.strip_suffix(" guard");
    let mut words = before_guard.unwrap_or(line).split_whitespace();
    let count = words.next()?.parse().ok().filter(|&count| count < scripts)?;
    let mut replies = vec![Reply { status: 0, output: Vec::new() }; count];
    for failure in words {
        let (index, status) = failure.split_once('=')?;
        replies.get_mut(index.parse::<usize>().ok()?)?.status = status.parse().ok()?;
    }
    Some(Journal { replies, is_at_guard: before_guard.is_some() })
}

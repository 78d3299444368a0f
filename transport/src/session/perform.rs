//! Writes that go on where they were when the link dropped.
//!
//! Before each script that writes, the shell notes in a journal how far it has got. The next
//! shell reads that, so no script is run again once a later one has changed the host.

use std::borrow::Cow;

use tokio_util::sync::CancellationToken;

use super::SessionState;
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

impl SessionState {
    /// Gives the replies, and how many of the scripts `stop` has left to be run.
    pub(super) async fn perform(
        &self,
        scripts: &[Script],
        mut stop: Option<&CancellationToken>,
    ) -> Result<(Vec<Reply>, usize), Error> {
        let boot = self.login.identified().await?.1.boot().to_owned();
        let (mut scripts, mut replies) = (Cow::Borrowed(scripts), Vec::new());
        let mut attempts = Attempts::default();
        let mut has_room = true;
        loop {
            let rest = scripts.get(replies.len()..).unwrap_or_default();
            let writes = rest.iter().any(|script| !script.read_only);
            let journal = (writes && has_room).then(|| record::new_stem(""));
            let guard = (journal.clone())
                .filter(|_| rest.iter().any(|script| script.is_guard))
                .map(|id| DetachedProcess::recorded(&self.login, id))
                .inspect(|guard| self.note_running(guard));
            let request = Request::with_journal(
                Kind::Perform,
                rest,
                journal.as_deref(),
                !replies.is_empty(),
            )?;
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
                result = shell.send(request) => result,
                never = close_on_stop => never,
            };
            match (result, journal) {
                (Ok(more), journal) => {
                    match journal {
                        Some(id) if has_written(rest, &more) => self.forget(id),
                        Some(id) => self.note_ended(&id),
                        None => {}
                    }
                    replies.extend(more);
                    if replies.pop_if(|last| has_room && last.status == NO_JOURNAL).is_none() {
                        return Ok((replies, scripts.len()));
                    }
                    has_room = false;
                }
                (Err(error), None) if writes => return Err(error),
                (Err(error), None) => attempts.allow_retry(error)?,
                (Err(error), Some(id)) => {
                    attempts.allow_retry(error)?;
                    let journal = self.read_journal(&id, &boot, rest.len()).await?;
                    let has_begun = journal.is_some() || !replies.is_empty();
                    if let Some(Journal { replies: done, is_at_guard }) = journal {
                        if !done.is_empty() {
                            attempts = Attempts::default();
                        }
                        replies.extend(done);
                        if let Some(mut guard) = guard.filter(|_| is_at_guard) {
                            let status = Box::pin(guard.await_exit()).await?;
                            let script = &mut scripts.to_mut()[replies.len()];
                            *script = script.answered(status);
                        }
                    }
                    self.forget(id);
                    if stop.take_if(|stop| stop.is_cancelled()).is_some() {
                        let next = replies.len() + usize::from(has_begun);
                        let step = scripts.iter().skip(next).position(|script| script.begins_step);
                        step.into_iter().for_each(|step| scripts.to_mut().truncate(next + step));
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

/// Whether the shell has begun a script that writes, and so has a journal to remove.
fn has_written(scripts: &[Script], replies: &[Reply]) -> bool {
    let follows_success = |index: usize| index > 0 && replies[index - 1].succeeded();
    scripts.iter().take(replies.len()).enumerate().any(|(index, script)| {
        let is_skipped = script.condition == Some(Condition::LastFailed) && follows_success(index);
        !script.read_only && !is_skipped
    })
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

//! Writes that go on where they were when the link dropped.
//!
//! Before each script that writes, the shell notes in a journal how far it has got. The next
//! shell reads that, so no script is run again once a later one has changed the host.

use super::SessionState;
use crate::error::Error;
use crate::login::Attempts;
use crate::process::record;
use crate::script::{Reply, Script};
use crate::shell::{Kind, NO_JOURNAL, Request};

impl SessionState {
    pub(super) async fn perform(&self, scripts: &[Script]) -> Result<Vec<Reply>, Error> {
        let boot = self.login.identified().await?.1.boot().to_owned();
        let mut replies = Vec::new();
        let mut attempts = Attempts::default();
        let mut has_room = true;
        loop {
            let rest = scripts.get(replies.len()..).unwrap_or_default();
            let writes = rest.iter().any(|script| !script.read_only);
            let journal = (writes && has_room).then(|| record::new_stem(""));
            let request = Request::with_journal(
                Kind::Perform,
                rest,
                journal.as_deref(),
                !replies.is_empty(),
            )?;
            self.login.count(&request);
            let result = self.login.identified().await?.0.send(request).await;
            match (result, journal) {
                (Ok(more), journal) => {
                    replies.extend(more);
                    journal.into_iter().for_each(|id| self.forget(id));
                    if replies.pop_if(|last| has_room && last.status == NO_JOURNAL).is_none() {
                        return Ok(replies);
                    }
                    has_room = false;
                }
                (Err(error), None) if writes => return Err(error),
                (Err(error), None) => attempts.allow_retry(error)?,
                (Err(error), Some(id)) => {
                    attempts.allow_retry(error)?;
                    let done = self.read_journal(&id, &boot, rest.len()).await?;
                    self.forget(id);
                    if !done.is_empty() {
                        attempts = Attempts::default();
                    }
                    replies.extend(done);
                }
            }
        }
    }

    /// The replies, less their output, of the scripts before the last one that began to write.
    async fn read_journal(
        &self,
        id: &str,
        boot: &str,
        scripts: usize,
    ) -> Result<Vec<Reply>, Error> {
        let journal = self.login.probe(record::read_journal(id)).await?;
        if self.login.identified().await?.1.boot() != boot {
            return Err(Error::Lost("the host rebooted while it was being changed".into()));
        }
        parse(&journal.text(), scripts)
            .ok_or_else(|| Error::Protocol("has a journal that makes no sense".into()))
    }
}

/// `COUNT INDEX=STATUS...`, with the statuses that were not 0. Empty if nothing began to write.
fn parse(line: &str, scripts: usize) -> Option<Vec<Reply>> {
    let mut words = line.split_whitespace();
    let count = words.next().unwrap_or("0").parse().ok().filter(|&count| count < scripts)?;
    let mut replies = vec![Reply { status: 0, output: Vec::new() }; count];
    for failure in words {
        let (index, status) = failure.split_once('=')?;
        replies.get_mut(index.parse::<usize>().ok()?)?.status = status.parse().ok()?;
    }
    Some(replies)
}

//! The scripts that make some edits, and what their replies mean.

use std::ops::Range;
use std::path::PathBuf;

use push_transport::{Reply, Script};
use push_value::Map;

use crate::fs::{Check, Edit, STALE, bytes};
use crate::host::Host;
use crate::host::record::{Entry, Turn};
use crate::host::tool::script_error;
use crate::result::Error;

/// How to make one edit, or several alike. Their preconditions are tested between `stage` and
/// `commit`, so that the time of an upload is not a time in which a change can be missed.
pub(super) struct Step {
    pub(super) edits: usize,
    /// They touch only the `temporaries`.
    pub(super) stage: Vec<Script>,
    pub(super) commit: Script,
    pub(super) temporaries: Vec<PathBuf>,
    /// What the host's history says of it.
    pub(super) entries: Vec<(Option<Turn>, Entry)>,
}

impl Step {
    pub(super) fn single(commit: Script) -> Self {
        Self { edits: 1, stage: Vec::new(), commit, temporaries: Vec::new(), entries: Vec::new() }
    }
}

#[derive(Default)]
pub struct EditRequest {
    pub scripts: Vec<Script>,
    steps: Vec<Span>,
}

/// Where a step is among the scripts. Its commit follows its checks.
struct Span {
    edits: Range<usize>,
    checks: Range<usize>,
    temporaries: Vec<PathBuf>,
    entries: Vec<(Option<Turn>, Entry)>,
}

/// Why not all the edits of a request were made.
pub struct EditFailure {
    error: Error,
    /// So many of them were made.
    made: usize,
    /// So many may have been, those included.
    pub reached: usize,
}

impl EditRequest {
    pub(super) fn push(&mut self, step: Step, edits: &[Edit]) {
        let first_edit = self.steps.last().map_or(0, |last| last.edits.end);
        self.scripts.extend(step.stage);
        let first_check = self.scripts.len();
        self.scripts.extend(Check::scripts(edits.iter().flat_map(|edit| &edit.checks)));
        self.steps.push(Span {
            edits: first_edit..first_edit + edits.len(),
            checks: first_check..self.scripts.len(),
            temporaries: step.temporaries,
            entries: step.entries,
        });
        self.scripts.push(step.commit);
    }

    /// Reads the replies. After a failure it has the host remove what was staged.
    pub async fn conclude(
        &self,
        host: &Host,
        replies: &[Reply],
    ) -> Result<Option<EditFailure>, push_transport::Error> {
        let stopped_at = replies.iter().take_while(|reply| reply.succeeded()).count();
        if let Some(recorder) = host.recorder() {
            for step in self.steps.iter().take_while(|step| step.checks.end < stopped_at) {
                let (mut entries, fingerprint) =
                    (step.entries.clone(), replies[step.checks.end].text());
                entries.iter_mut().for_each(|(_, entry)| entry.set_fingerprint(&fingerprint));
                recorder.confirm(entries);
            }
        }
        let Some(Span { edits, checks, temporaries, .. }) =
            self.steps.iter().find(|step| stopped_at <= step.checks.end)
        else {
            return Ok(None);
        };
        let mut error = (replies.get(stopped_at))
            .map_or_else(|| Error::failed("the host did not confirm the change"), script_error);
        if !temporaries.is_empty() {
            let remove = Script::program("rm").args(["-rf", "--"]);
            let mut scripts =
                vec![remove.args(temporaries.iter().map(|path| bytes(path))).tolerated()];
            if stopped_at < checks.start {
                // Staging also fails if the file or its folder has gone since it was read.
                scripts.extend_from_slice(&self.scripts[checks.clone()]);
            }
            let replies = host.session().perform(&scripts).await?;
            error = replies.iter().find(|reply| reply.status == STALE).map_or(error, script_error);
        }
        let reached = if stopped_at == checks.end { edits.end } else { edits.start };
        Ok(Some(EditFailure { error, made: edits.start, reached }))
    }
}

impl EditFailure {
    /// The error of the state that planned `edits`, and would have reported `changes`.
    pub fn into_error(self, edits: &[Edit], changes: &Map) -> Error {
        let is_partial = edits.iter().take(self.made).any(|edit| !edit.is_preparation());
        match self.error {
            Error::Stale(stale) if is_partial => Error::Stale(stale.after(changes)),
            Error::Failed(reason) if is_partial => Error::Failed(format!(
                "{reason}\nSome of this state's changes were made before that."
            )),
            error => error,
        }
    }
}

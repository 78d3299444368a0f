//! How far a list of scripts has got, over all the requests that it takes.

use std::borrow::Cow;

use crate::script::{Reply, Script};

/// The replies of a step are reported once it is whole, and then it never runs again. Within a
/// step, only the host's journal says where to go on: a check must be repeated with its write.
pub(super) struct Steps<'s> {
    scripts: Cow<'s, [Script]>,
    report: &'s mut (dyn FnMut(Vec<Reply>) + Send),
    reported: usize,
    unreported: Vec<Reply>,
    /// The last script that a journal has shown to have begun.
    begun: Option<usize>,
}

impl<'s> Steps<'s> {
    pub(super) fn new(
        scripts: &'s [Script],
        report: &'s mut (dyn FnMut(Vec<Reply>) + Send),
    ) -> Self {
        Self { scripts: scripts.into(), report, reported: 0, unreported: Vec::new(), begun: None }
    }

    /// The index of the first script without a reply.
    pub(super) fn position(&self) -> usize {
        self.reported + self.unreported.len()
    }

    pub(super) fn rest(&self) -> &[Script] {
        self.scripts.get(self.position()..).unwrap_or_default()
    }

    pub(super) fn add(&mut self, reply: Reply) {
        let ends_step = matches!(self.rest(), [script, next, ..]
            if next.begins_step && (reply.succeeded() || script.tolerated));
        self.unreported.push(reply);
        if ends_step {
            self.reported = self.position();
            (self.report)(std::mem::take(&mut self.unreported));
        }
    }

    /// Takes back the replies from this script on, unless they have been reported.
    pub(super) fn rewind(&mut self, index: usize) {
        self.unreported.truncate(index.saturating_sub(self.reported));
    }

    /// Goes on from a journal, which has `replies` for the scripts from `start` up to one that had
    /// begun. Tells whether that one is now next.
    pub(super) fn resume(&mut self, start: usize, replies: Vec<Reply>) -> bool {
        let begun = start + replies.len();
        self.rewind(begun);
        replies.into_iter().skip(self.position() - start).for_each(|reply| self.add(reply));
        self.begun = Some(begun);
        self.position() == begun
    }

    /// The next script is a guard, which has exited with `status`.
    pub(super) fn answer_guard(&mut self, status: i32) {
        let next = self.position();
        if let Some(script) = self.scripts.to_mut().get_mut(next) {
            *script = script.answered(status);
        }
    }

    /// Leaves out the steps that have not begun.
    pub(super) fn stop(&mut self) {
        let next = self.position() + usize::from(self.begun == Some(self.position()));
        if let Some(step) = self.scripts.iter().skip(next).position(|script| script.begins_step) {
            self.scripts.to_mut().truncate(next + step);
        }
    }

    /// Reports the last replies, and gives how many scripts were not left out.
    pub(super) fn finish(self) -> usize {
        (self.report)(self.unreported);
        self.scripts.len()
    }
}

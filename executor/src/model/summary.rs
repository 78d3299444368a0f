//! How a job went as a whole.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Job, Status, Verdict};

/// The exit status of the `push` binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    /// Every targeted host succeeded.
    Success = 0,
    /// Bad usage, no host matched, or the tree was refused.
    Refused = 1,
    /// A state or command failed or timed out.
    Failed = 2,
    /// A host was unreachable or stayed busy, or its outcome is unknown.
    NoAnswer = 3,
    /// Something changed, or would, and the job was to fail on that.
    Changed = 4,
    /// The brake was pulled.
    Interrupted = 130,
}

/// Every targeted host under its verdict.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub(crate) hosts: BTreeMap<Verdict, Vec<Arc<str>>>,
    pub(crate) interrupted: bool,
    /// The job did not run to its end, whatever its hosts say.
    pub(crate) is_partial: bool,
    /// The job has missed its purpose, whatever its hosts say: its plan is not saved, or there was
    /// nothing to undo.
    pub(crate) is_void: bool,
    pub(crate) is_recorded: bool,
    /// Whatever the verdicts are, a retry would find nothing to do or be refused.
    pub(crate) is_final: bool,
    pub(crate) skip_unreachable: bool,
    pub(crate) fail_on_change: bool,
}

impl Exit {
    /// One that a later release has added reads as a failure.
    pub(crate) fn from_status(status: i64) -> Self {
        let others =
            [Self::Success, Self::Refused, Self::NoAnswer, Self::Changed, Self::Interrupted];
        others.into_iter().find(|exit| *exit as i64 == status).unwrap_or(Self::Failed)
    }
}

impl Summary {
    /// With no hosts yet.
    pub(crate) fn of(job: &Job) -> Self {
        let (skip_unreachable, fail_on_change) = (job.rollout.skip_unreachable, job.fail_on_change);
        Self { skip_unreachable, fail_on_change, ..Self::default() }
    }

    /// The verdicts that occurred, the best first, each with its hosts in roster order.
    pub fn groups(&self) -> impl Iterator<Item = (Verdict, &[Arc<str>])> {
        self.hosts.iter().map(|(verdict, hosts)| (*verdict, hosts.as_slice()))
    }

    /// Whether the job is over and the store has it, so that it can be retried by its id.
    pub fn is_recorded(&self) -> bool {
        self.is_recorded
    }

    /// Whether the job can be retried, and may then end differently without a change to the tree.
    pub fn is_worth_retrying(&self) -> bool {
        let may_pass =
            |verdict: &Verdict| matches!(verdict, Verdict::Failed | Verdict::Unfinished(_));
        self.is_recorded && !self.is_final && self.hosts.keys().any(may_pass)
    }

    /// An interruption wins; then the lowest status that some host calls for.
    pub fn exit(&self) -> Exit {
        let verdicts = || self.hosts.keys().copied();
        if self.interrupted {
            Exit::Interrupted
        } else if self.hosts.is_empty() {
            Exit::Refused
        } else if verdicts().all(|verdict| verdict == Verdict::Unfinished(Status::Unreachable)) {
            Exit::NoAnswer
        } else {
            let complaints = verdicts().filter_map(|verdict| self.failure_message(verdict));
            complaints
                .chain(self.is_partial.then_some(Exit::NoAnswer))
                .min()
                .unwrap_or(if self.is_void { Exit::Refused } else { Exit::Success })
        }
    }

    /// Whether a host with this verdict uses up some of the failure budget.
    pub(crate) fn is_failure(&self, verdict: Verdict) -> bool {
        self.failure_message(verdict).is_some_and(|exit| exit != Exit::Changed)
    }

    fn failure_message(&self, verdict: Verdict) -> Option<Exit> {
        match verdict {
            Verdict::Succeeded => None,
            Verdict::Changed => self.fail_on_change.then_some(Exit::Changed),
            Verdict::Refused => Some(Exit::Refused),
            Verdict::Failed | Verdict::Unfinished(Status::TimedOut) => Some(Exit::Failed),
            Verdict::Unfinished(Status::Unreachable) if self.skip_unreachable => None,
            Verdict::Unfinished(_) => Some(Exit::NoAnswer),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::{Changed, Failed, Refused, Succeeded, Unfinished};
    use super::*;

    const DOWN: Verdict = Unfinished(Status::Unreachable);

    fn exit(verdicts: &[Verdict], rules: &Summary) -> u8 {
        let hosts = verdicts.iter().map(|verdict| (*verdict, vec!["host".into()])).collect();
        Summary { hosts, ..*rules }.exit() as u8
    }

    #[test]
    fn the_lowest_complaint_wins() {
        let plain = Summary::default();
        assert_eq!(exit(&[Succeeded, Changed], &plain), 0);
        assert_eq!(exit(&[], &plain), 1);
        assert_eq!(exit(&[DOWN, Failed, Refused], &plain), 1);
        assert_eq!(exit(&[DOWN, Unfinished(Status::TimedOut)], &plain), 2);
        assert_eq!(exit(&[Succeeded, Unfinished(Status::NotStarted)], &plain), 3);

        let strict = Summary { fail_on_change: true, ..Summary::default() };
        assert_eq!(exit(&[Succeeded, Changed], &strict), 4);
        assert_eq!(exit(&[Changed, DOWN], &strict), 3);
        assert_eq!(exit(&[Succeeded], &Summary { is_partial: true, ..Summary::default() }), 3);
        assert_eq!(exit(&[Refused], &Summary { interrupted: true, ..plain }), 130);
    }

    #[test]
    fn only_hosts_that_were_never_reached_can_be_skipped_and_not_all_of_them() {
        let lenient = Summary { skip_unreachable: true, ..Summary::default() };
        assert_eq!(exit(&[Succeeded, DOWN], &lenient), 0);
        assert_eq!(exit(&[DOWN], &lenient), 3);
        assert_eq!(exit(&[Succeeded, Unfinished(Status::Unknown)], &lenient), 3);
        assert_eq!(exit(&[Succeeded, Unfinished(Status::Busy)], &lenient), 3);
    }
}

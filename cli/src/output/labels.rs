//! The words and colours for verdicts.

use console::Style;
use push_executor::{Status, Verdict};

use super::JobDescription;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Labels {
    States,
    DryRun,
    #[default]
    Plain,
}

impl Labels {
    pub(crate) fn for_job(job: &JobDescription) -> Self {
        match job.runs_states {
            true if job.test => Self::DryRun,
            true => Self::States,
            false => Self::Plain,
        }
    }

    pub(crate) fn of(self, verdict: Verdict) -> &'static str {
        match (verdict, self) {
            (Verdict::Succeeded | Verdict::Changed, Self::Plain) => "succeeded",
            (Verdict::Succeeded, _) => "unchanged",
            (Verdict::Changed, Self::DryRun) => "would change",
            (Verdict::Unfinished(Status::TimedOut), _) => "timed out",
            (Verdict::Unfinished(Status::NotStarted), _) => "not started",
            _ => keyword(verdict),
        }
    }

    /// One verdict for all that have the same label.
    pub(crate) fn level(self, verdict: Verdict) -> Verdict {
        match (verdict, self) {
            (Verdict::Changed, Self::Plain) => Verdict::Succeeded,
            _ => verdict,
        }
    }
}

/// The spelling for programs.
pub(crate) fn keyword(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Succeeded => "succeeded",
        Verdict::Changed => "changed",
        Verdict::Failed => "failed",
        Verdict::Refused => "refused",
        Verdict::Unfinished(status) => status.keyword(),
    }
}

pub(crate) fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Succeeded => Style::new().green(),
        Verdict::Changed => Style::new().cyan(),
        Verdict::Unfinished(Status::NotStarted) => Style::new().yellow(),
        _ => Style::new().red(),
    }
}

/// Sorts from the best to what most needs reading: a failure explains the hosts that never started.
pub(crate) fn severity(verdict: Verdict) -> (u8, Verdict) {
    let rank = match verdict {
        Verdict::Succeeded | Verdict::Changed => 0,
        Verdict::Unfinished(Status::NotStarted) => 1,
        Verdict::Unfinished(_) => 2,
        Verdict::Refused | Verdict::Failed => 3,
    };
    (rank, verdict)
}

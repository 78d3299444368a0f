//! Why a reaction's job failed, in a line. `push jobs show` has the rest.

use itertools::Itertools;
use push_executor::{HostReport, Outcome, Verdict};

const ITEMS_SHOWN: usize = 3;
const CHARACTERS_SHOWN: usize = 300;

/// `None` if it went well on this host.
pub(crate) fn failure_message(report: &HostReport) -> Option<String> {
    let failure_message = match &report.outcome {
        outcome if outcome.verdict() <= Verdict::Changed => return None,
        Outcome::Applied(states) => {
            let failed = states.iter().find(|state| state.result == Some(false))?;
            format!("'{}' failed: {}", failed.id, failed.comment)
        }
        Outcome::Returned { value, retcode, .. } => format!("retcode {retcode}: {value}"),
        Outcome::Refused(problems) => problems.iter().join("; "),
        Outcome::Unfinished { status, error, .. } => format!("{}: {error}", status.keyword()),
        other => other.to_value().to_string(),
    };
    Some(format!("{}: {}", report.host, brief(&failure_message)))
}

/// `a; b; c; and 12 more`.
pub(crate) fn some_of(mut items: impl Iterator<Item = String>) -> String {
    let shown = items.by_ref().take(ITEMS_SHOWN).join("; ");
    match items.count() {
        0 => shown,
        more => format!("{shown}; and {more} more"),
    }
}

/// The start of a text, on one line.
pub(crate) fn brief(text: &str) -> String {
    let end = text.char_indices().nth(CHARACTERS_SHOWN).map_or(text.len(), |(end, _)| end);
    let dots = if end < text.len() { "..." } else { "" };
    text[..end].split_whitespace().join(" ") + dots
}

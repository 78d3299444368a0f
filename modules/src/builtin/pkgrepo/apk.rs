//! Repositories under apk, where each is one line.

use std::path::Path;

use push_value::map;

use super::revision::{Revision, read_text};
use crate::facts::{Facts, PlanError};

pub(super) const REPOSITORIES: &str = "/etc/apk/repositories";

/// `enabled` is `None` for a repository that is to go; a disabled one is commented out.
pub(super) fn revise(
    facts: &Facts,
    name: &str,
    enabled: Option<bool>,
) -> Result<Revision, PlanError> {
    if !name.contains('/') || name.contains(char::is_control) {
        return Err(PlanError::failed(format!(
            "under apk a repository's name is its address, which {name:?} is not"
        )));
    }
    let bare = |line: &str| {
        line.trim_start_matches(['#', ' ']).trim_end().trim_end_matches('/').to_owned()
    };
    let text = read_text(facts, Path::new(REPOSITORIES))?;
    let (mut lines, mut states, mut place) = (Vec::new(), Vec::new(), None);
    for line in text.lines() {
        if bare(line) == bare(name) {
            place.get_or_insert(lines.len());
            states.push(!line.trim_start().starts_with('#'));
        } else {
            lines.push(format!("{line}\n"));
        }
    }
    if states.into_iter().max() == enabled {
        return Ok(Revision::default());
    }
    if let Some(enabled) = enabled {
        lines.insert(
            place.unwrap_or(lines.len()),
            format!("{}{name}\n", if enabled { "" } else { "#" }),
        );
    }
    let mut revision = Revision::with_changes(map! { "repo" => name });
    revision.write(Path::new(REPOSITORIES), lines.concat());
    Ok(revision)
}

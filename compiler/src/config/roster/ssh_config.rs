//! The hosts that an OpenSSH configuration names. How to reach them is the transport's business.

use std::path::{Path, PathBuf};

use push_inventory::{Inventory, RosterEntry};

use crate::diagnostic::{Diagnostic, Place};
use crate::files::read_text;

pub(super) fn recognises(text: &str) -> bool {
    let has_sections = text.lines().any(|line| line.starts_with('['));
    !has_sections && text.lines().any(|line| directive(line).is_some())
}

pub(super) fn read(path: &Path) -> Result<Inventory, Diagnostic> {
    let mut entries = Vec::new();
    collect(path, &mut Vec::new(), &mut entries)?;
    Ok(Inventory::from_iter(entries).with_ssh_config(path))
}

fn collect(
    path: &Path,
    seen: &mut Vec<PathBuf>,
    entries: &mut Vec<RosterEntry>,
) -> Result<(), Diagnostic> {
    seen.push(path.canonicalize().unwrap_or(path.into()));
    let fail = |line, message| Diagnostic::new(Place::new(path.to_string_lossy(), line), message);
    let text = read_text(path).map_err(|error| fail(0, error.to_string()))?;
    for (line, number) in text.lines().zip(1..) {
        let Some((directive, words)) = directive(line) else {
            continue;
        };
        let words = shlex::split(words).ok_or(fail(number, "a quote is never closed".into()))?;
        match directive {
            Directive::Host => {
                let is_name = |word: &&String| !word.contains(['*', '?', '!']);
                entries.extend(words.iter().filter(is_name).map(|name| RosterEntry::new(name)));
            }
            Directive::Include => {
                for file in words.iter().flat_map(|pattern| included_files(pattern)) {
                    if !seen.contains(&file) {
                        collect(&file, seen, entries)?;
                    }
                }
            }
        }
    }
    Ok(())
}

enum Directive {
    Host,
    Include,
}

fn directive(line: &str) -> Option<(Directive, &str)> {
    let separators = [' ', '\t', '='];
    let (keyword, words) = line.trim().split_once(separators)?;
    let directive = match keyword {
        _ if keyword.eq_ignore_ascii_case("Host") => Directive::Host,
        _ if keyword.eq_ignore_ascii_case("Include") => Directive::Include,
        _ => return None,
    };
    Some((directive, words.trim_start_matches(separators)))
}

/// As for `ssh -F`, a relative path starts at `~/.ssh`.
fn included_files(pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let home = std::env::home_dir().unwrap_or_default();
    let pattern = match pattern.strip_prefix("~/") {
        Some(rest) => home.join(rest),
        None => home.join(".ssh").join(pattern),
    };
    let files = glob::glob(&pattern.to_string_lossy()).into_iter().flatten();
    files.filter_map(|file| file.ok()?.canonicalize().ok())
}

//! Reads a file of hosts, in whichever form it has.

mod ansible;
mod salt;
mod script;
mod ssh_config;

use std::path::Path;

use itertools::Itertools;
use push_inventory::{Inventory, Problem, ProblemKind, ROSTER_KEYS};

use super::master::MasterConfig;
use crate::diagnostic::{Diagnostic, Error, Place};
use crate::files::read_text;
use crate::formats::yaml;
use crate::render::pipeline::{Document, Lines, with_unix_newlines};

type Hosts = (Inventory, Vec<(Place, Problem)>);

/// Reads a Salt roster, an Ansible inventory, an SSH configuration, or what a program prints.
/// Also returns what deserves a warning.
pub fn load_inventory(
    path: &Path,
    config: &MasterConfig,
) -> Result<(Inventory, Vec<Diagnostic>), Error> {
    let (inventory, problems) = read(path, config)?;
    let is_refused = problems.iter().any(|(_, problem)| problem.is_fatal());
    // A setting that many hosts share is reported for the first.
    let distinct = problems.into_iter().unique_by(|(place, problem)| {
        let host = problem.key.is_none().then(|| problem.id.clone());
        (place.clone(), problem.key.clone(), host)
    });
    let problems = distinct.map(explain).collect();
    match is_refused {
        true => Err(Error::Refused(problems)),
        false => Ok((inventory.with_nodegroups(config.nodegroups.clone()), problems)),
    }
}

fn read(path: &Path, config: &MasterConfig) -> Result<Hosts, Error> {
    if script::is_program(path) {
        return script::read(path, config);
    }
    let name = path.to_string_lossy();
    let unreadable = |error| Diagnostic::new(Place::new(&*name, 0), format!("{error}"));
    let text = read_text(path).map_err(unreadable)?;
    let text = with_unix_newlines(&text);
    if !is_yaml_or_jinja(&text) {
        return match ssh_config::recognises(&text) {
            true => Ok((ssh_config::read(path)?, Vec::new())),
            false => ansible::read_ini(path, &text, config),
        };
    }
    // Ansible's YAML may hold `{{ }}` of its own, so it must not go through Jinja.
    if (text.contains("hosts") || text.contains("children"))
        && let Ok(root) = yaml::parse_as_ansible(&text)
        && ansible::has_groups(&root)
    {
        let lines = Lines::of_file(&name);
        return ansible::read_data(path, Document { root, lines }, config);
    }
    salt::read(salt::render(path, &text, config)?, config)
}

/// Judges by the first line that is no comment.
fn is_yaml_or_jinja(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim);
    let first = lines.find(|line| !(line.is_empty() || line.starts_with('#')));
    first.is_none_or(|line| {
        let head = line.split(['=', ';']).next().unwrap_or_default();
        let is_key = head.split_whitespace().any(|word| word.ends_with(':'));
        is_key || line.starts_with(['{', '-', '%'])
    })
}

fn explain((place, problem): (Place, Problem)) -> Diagnostic {
    let diagnostic = Diagnostic::new(place, problem.to_string());
    match (&problem.kind, &problem.key) {
        (ProblemKind::UnknownKey, Some(key)) => diagnostic.with_suggestion(key, ROSTER_KEYS),
        _ => diagnostic,
    }
}

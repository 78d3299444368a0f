//! Unit names, and what `systemctl` says of units.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::{Boot, Init, Service};
use crate::{Facts, Stop};

const UNIT_TYPES: [&str; 11] = [
    "service",
    "socket",
    "device",
    "mount",
    "automount",
    "swap",
    "target",
    "path",
    "timer",
    "slice",
    "scope",
];
const LONGEST_UNIT_NAME: usize = 255;

/// Escaped as systemd would, and wildcards too, so that a name never means many units.
pub(crate) fn unit_name(name: &str) -> String {
    let escape = |byte: u8| match byte {
        b':' | b'_' | b'.' | b'\\' | b'-' | b'@' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    let mut unit: String = name.bytes().map(escape).collect();
    if !(unit.rsplit_once('.')).is_some_and(|(_, kind)| UNIT_TYPES.contains(&kind)) {
        unit.push_str(".service");
    }
    unit
}

/// Where the link that masks a unit is.
pub(crate) fn mask_path(name: &str, runtime: bool) -> PathBuf {
    let root = if runtime { "run" } else { "etc" };
    format!("/{root}/systemd/system/{}", unit_name(name)).into()
}

pub(crate) fn is_masked(facts: &Facts, name: &str, runtime: bool) -> Result<bool, Stop> {
    Ok(facts.link_target(&mask_path(name, runtime))? == Some(Path::new("/dev/null")))
}

/// The unit to ask about. `systemctl show` gives up on all units if one is a template or has a
/// name that no unit can have, so these get a stand-in.
pub(super) fn probe(name: &str) -> String {
    let unit = unit_name(name);
    let unit = match unit.rsplit_once("@.") {
        Some((template, kind)) if !template.contains('@') => format!("{template}@push.{kind}"),
        _ => unit,
    };
    let stem = unit.rsplit_once('.').map_or("", |(stem, _)| stem);
    if stem.is_empty() || stem.starts_with('@') || unit.len() > LONGEST_UNIT_NAME {
        return "push-no-such-unit.service".to_owned();
    }
    unit
}

/// Reads the output of `service_survey_units`.
pub(super) fn read<'n>(names: impl Iterator<Item = &'n str>, survey: &str) -> Vec<Service> {
    let mut lines = survey.lines();
    let mut section = || -> Vec<&str> { lines.by_ref().take_while(|line| *line != "--").collect() };
    let (marks, shown, listed) = (section(), section(), section());
    let files: HashMap<&str, &str> = (listed.iter())
        .filter_map(|line| {
            let mut words = line.split_whitespace();
            words.next().zip(words.next())
        })
        .collect();
    let units = shown.split(|line| line.is_empty());
    (names.zip(marks).zip(units))
        .map(|((name, marks), properties)| service(name, marks, properties, &files))
        .collect()
}

fn service(name: &str, marks: &str, properties: &[&str], files: &HashMap<&str, &str>) -> Service {
    let property = |key: &str| {
        let values = properties.iter().filter_map(|line| line.split_once('='));
        values.into_iter().find(|(name, _)| *name == key).map_or("", |(_, value)| value)
    };
    let file = files.get(property("Id")).copied();
    let is_loaded = property("LoadState") != "not-found";
    let has_script = marks.contains("script");
    let running = matches!(property("ActiveState"), "active" | "reloading" | "refreshing");
    let is_on_disk = file.is_some() || has_script;
    let boot = match file {
        Some("enabled" | "enabled-runtime") => Boot::Enabled,
        Some("generated") | None if has_script => Boot::of(marks.contains("enabled")),
        Some("static" | "indirect" | "generated" | "transient") => Boot::Static,
        Some(_) => Boot::Disabled,
        None => Boot::of(marks.contains("wanted")),
    };
    // An alias cannot be enabled or disabled under its own name.
    let unit = unit_name(name);
    let is_alias = probe(name) == unit && is_loaded;
    Service {
        init: Init::Systemd,
        id: if is_alias { property("Id").to_owned() } else { unit },
        exists: is_loaded || is_on_disk || running,
        running,
        boot,
        stale: property("NeedDaemonReload") == "yes" || (!is_loaded && is_on_disk),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_means_one_unit() {
        assert_eq!(unit_name("nginx"), "nginx.service");
        assert_eq!(unit_name("php8.2-fpm"), "php8.2-fpm.service");
        assert_eq!(unit_name("logrotate.timer"), "logrotate.timer");
        assert_eq!(unit_name("a *"), r"a\x20\x2a.service");
        assert_eq!(probe("getty@"), "getty@push.service");
        assert_eq!(probe(&"a".repeat(300)), probe(""));
    }
}

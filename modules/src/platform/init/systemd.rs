//! Unit names, and what `systemctl` says of units.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::{Boot, Init, Service, Status};
use crate::facts::{Facts, PlanError};
use crate::fs::{Edit, Operation};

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

pub(crate) fn is_masked(facts: &Facts, name: &str, runtime: bool) -> Result<bool, PlanError> {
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

/// Reads the output of `service_query_units`.
pub(super) fn read<'n>(names: impl Iterator<Item = &'n str>, listing: &str) -> Vec<Service> {
    let mut lines = listing.lines();
    let mut section = || -> Vec<&str> { lines.by_ref().take_while(|line| *line != "--").collect() };
    let (marks, shown, listed) = (section(), section(), section());
    let files: HashMap<&str, &str> =
        listed.iter().filter_map(|line| line.split_once(' ')).collect();
    let units = shown.split(|line| line.is_empty());
    (names.zip(marks).zip(units))
        .map(|((name, marks), properties)| service(name, marks, properties, &files))
        .collect()
}

/// What systemd is likely to say of a service that it lacks, if `edit` writes its unit.
pub(super) fn after_edit(name: &str, absent: Service, edit: &Edit) -> Service {
    let is_unit = edit.path.ends_with(Path::new("systemd/system").join(&absent.id));
    let (Operation::Write { content, .. }, true) = (&edit.operation, is_unit) else {
        return absent;
    };
    let has_switch =
        content.bytes().is_some_and(|it| String::from_utf8_lossy(it).contains("[Install]"));
    let shown = absent.listing.trim_end().replace("LoadState=not-found", "LoadState=loaded");
    let listing =
        format!("{shown}\n{} {}", absent.id, if has_switch { "disabled" } else { "static" });
    read([name].into_iter(), listing.strip_prefix("systemd\n").unwrap_or_default())
        .pop()
        .unwrap_or(absent)
}

fn service(name: &str, marks: &str, properties: &[&str], files: &HashMap<&str, &str>) -> Service {
    let property = |key: &str| {
        let values = properties.iter().filter_map(|line| line.split_once('='));
        values.into_iter().find(|(name, _)| *name == key).map_or("", |(_, value)| value)
    };
    let unit = unit_name(name);
    let is_stand_in = probe(name) != unit;
    let file_name = if is_stand_in { unit.as_str() } else { property("Id") };
    let file = files.get(file_name).copied();
    let listed = file.map(|states| format!("{file_name} {states}\n")).unwrap_or_default();
    let listing = format!("systemd\n{marks}\n--\n{}\n--\n{listed}", properties.join("\n"));
    let is_loaded = property("LoadState") != "not-found";
    let is_on_disk = file.is_some() || marks.contains("script");
    let is_wanted = !property("WantedBy").is_empty() || !property("RequiredBy").is_empty();
    let status = status(property("ActiveState"), property("SubState"), property("Job"));
    Service {
        init: Init::Systemd,
        // An alias cannot be enabled or disabled under its own name.
        id: if is_loaded && !is_stand_in { property("Id").to_owned() } else { unit },
        exists: is_loaded || is_on_disk || status != Status::Stopped,
        status,
        boot: boot(file, marks, is_wanted),
        stale: property("NeedDaemonReload") == "yes" || (!is_loaded && is_on_disk),
        listing,
    }
}

/// The values are those of `ActiveState` in org.freedesktop.systemd1(5).
fn status(active_state: &str, sub_state: &str, job: &str) -> Status {
    match active_state {
        "active" | "reloading" | "refreshing" => Status::Running,
        "activating" if sub_state.starts_with("auto-restart") => Status::AwaitingRestart,
        "activating" => Status::Starting,
        "inactive" | "failed" if matches!(job, "" | "0") => Status::Stopped,
        // Its job waits for other units.
        "inactive" | "failed" => Status::Starting,
        _ => Status::Busy,
    }
}

/// `file` is a value of `is-enabled` in systemctl(1). After `indirect` come those of the units
/// that are enabled in its place.
fn boot(file: Option<&str>, marks: &str, is_wanted: bool) -> Boot {
    let mut states = file.unwrap_or_default().split(' ');
    match states.next().unwrap_or_default() {
        "" | "generated" if marks.contains("script") => Boot::of(marks.contains("enabled")),
        // An instance of a template has no file.
        "" if marks.contains("wanted") => Boot::Enabled,
        "" if marks.contains("runtime") => Boot::Partial,
        "enabled" => Boot::Enabled,
        "" | "disabled" | "linked" | "linked-runtime" | "masked" | "masked-runtime"
        | "transient" => Boot::Disabled,
        "static" => Boot::Static,
        "generated" => Boot::of(is_wanted),
        "indirect" => {
            let others = states.map(|state| boot(Some(state), "", false));
            let switches = others.filter(|boot| *boot != Boot::Static);
            let agreed = switches.reduce(|one, next| if one == next { one } else { Boot::Partial });
            agreed.unwrap_or(Boot::Disabled)
        }
        // `enabled-runtime`, `alias`, `bad`, and whatever a later systemd adds.
        _ => Boot::Partial,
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

    #[test]
    fn only_a_static_unit_satisfies_both_enabled_and_disabled() {
        for (files, expected) in [
            ("enabled,indirect enabled static", Boot::Enabled),
            ("disabled,linked,linked-runtime,masked,masked-runtime,transient", Boot::Disabled),
            ("generated,indirect,indirect static,indirect disabled masked", Boot::Disabled),
            ("enabled-runtime,alias,bad,indirect alias,indirect enabled disabled", Boot::Partial),
            ("static", Boot::Static),
        ] {
            for file in files.split(',') {
                assert_eq!(boot(Some(file), "", false), expected, "{file}");
            }
        }
    }

    #[test]
    fn only_a_unit_at_rest_is_running_or_stopped() {
        for (active_state, sub_state, job, expected) in [
            ("active", "exited", "", Status::Running),
            ("reloading", "reload", "7", Status::Running),
            ("refreshing", "mounting", "", Status::Running),
            ("inactive", "dead", "", Status::Stopped),
            ("failed", "failed", "", Status::Stopped),
            ("inactive", "dead", "7", Status::Starting),
            ("activating", "start-pre", "7", Status::Starting),
            ("activating", "auto-restart", "", Status::AwaitingRestart),
            ("activating", "auto-restart-queued", "7", Status::AwaitingRestart),
            ("deactivating", "stop-sigterm", "7", Status::Busy),
            ("maintenance", "cleaning", "", Status::Busy),
        ] {
            assert_eq!(status(active_state, sub_state, job), expected, "{active_state}");
        }
    }
}

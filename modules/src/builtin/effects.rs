//! Which functions only read the host.

use push_value::fnmatch;

/// They only read the host. A function that is not listed is taken to change it.
#[rustfmt::skip]
const READING: &[&str] = &[
    "alternatives.check_*", "alternatives.display", "alternatives.show_*",
    "cp.get_file_str",
    "dig.*", "disk.usage", "dnsutil.*",
    "environ.get", "environ.has_value", "environ.item*", "event.*",
    "file.access", "file.check_hash", "file.contains*", "file.*_exists", "file.get_*",
    "file.group_to_gid", "file.is_link", "file.list_backups", "file.read*", "file.search", "file.stats", "file.user_to_uid",
    "group.getent", "group.info",
    "http.query",
    "mine.*", "minion.list",
    "network.get_*", "network.hw*", "network.in*", "network.ip*", "network.ping", "network.subnets",
    "pkg.*version", "pkg.list_*", "pkg.upgrade_available", "pkg.version_cmp",
    "postgres.*_exists",
    "saltutil.*",
    "service.available", "service.disabled", "service.enabled", "service.get_*", "service.masked",
    "service.missing", "service.status",
    "ssh.recv_known_host_entries", "status.*", "sys.*", "sysctl.get",
    "test.*",
    "user.info", "user.list_*", "user.primary_group",
];

/// The operator's own commands. As with `push run`, they are how one looks into a run that hangs.
const COMMANDS: &str = "cmd.*";

/// Whether a call of this function must not overlap a state run, or another such call.
pub(crate) fn needs_lock(function: &str) -> bool {
    let mut exempt = READING.iter().chain([&COMMANDS]);
    !exempt.any(|pattern| fnmatch(pattern, function))
}

/// Whether a function reads only what stays as it is, unlike the network or the load.
pub(crate) fn is_repeatable(function: &str) -> bool {
    let is_steady = ["alternatives.", "file.", "group.", "pkg.", "service.", "user."]
        .iter()
        .any(|it| function.starts_with(it));
    is_steady && !needs_lock(function)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::builtin::functions;

    #[test]
    fn every_pattern_names_a_function() {
        for pattern in READING {
            assert!(functions().any(|function| fnmatch(pattern, function.name())), "{pattern}");
        }
    }

    #[test]
    fn a_name_like_that_of_a_query_does_not_exempt_a_change() {
        for name in ["cp.get_file", "grains.list_present", "service.enable", "pkg.upgrade"] {
            assert!(needs_lock(name), "{name}");
        }
    }
}

use std::time::Duration;

use super::backend::Backend;
use crate::args::Arguments;
use serde::{Deserialize, Serialize};

/// Settings for the manager. As in Salt, each manager takes those that mean something to it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Options {
    pub(crate) from_repository: Option<String>,
    pub(crate) skip_verify: bool,
    pub(crate) recommends: Option<bool>,
    pub(crate) only_upgrade: bool,
    pub(crate) force: bool,
    pub(crate) new_configuration: bool,
    pub(crate) dist_upgrade: bool,
    pub(crate) update_holds: bool,
    pub(crate) import_keys: bool,
    pub(crate) enabled_repositories: Vec<String>,
    pub(crate) disabled_repositories: Vec<String>,
    pub(crate) without_excludes: Vec<String>,
    pub(crate) settings: Vec<String>,
    /// Lists younger than this are not refreshed.
    pub(crate) lists_last: Duration,
    pub(crate) environment: Vec<(String, String)>,
}

impl Options {
    /// The environment for the manager.
    pub(super) fn variables(&self, backend: &dyn Backend) -> impl Iterator<Item = (&str, &str)> {
        let given = self.environment.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        given
            .chain(backend.environment().iter().copied())
            .chain([("LC_ALL", "C"), ("LANGUAGE", "C")])
    }

    pub(crate) fn parse(arguments: &mut Arguments) -> Self {
        arguments.unsupported(&[
            "downloadonly",
            "download_only",
            "debconf",
            "pkg_verify",
            "resolve_capabilities",
            "root",
            "advisory_ids",
            "novendorchange",
            "ignore_repo_failure",
            "sysupgrade",
            "minimal",
        ]);
        arguments.ignored(&["batch", "refresh_modules", "watch_flags"]);
        let from_repository =
            arguments.text("fromrepo", "The repository to use; under apt, the release.");
        let repository = arguments.text("repo", "Another name for `fromrepo`.");
        let recommends = arguments.flag(
            "install_recommends",
            "Whether recommended packages come along (apt, dnf, zypper).",
        );
        let no_recommends =
            arguments.is_set("no_recommends", "The same as `install_recommends: False`.");
        let environment = arguments.map("env", "Variables for the package manager's environment.");
        Self {
            from_repository: from_repository.or(repository).filter(|name| !name.is_empty()),
            recommends: no_recommends.then_some(false).or(recommends),
            skip_verify: arguments.is_set("skip_verify", "Accept packages that are not signed."),
            only_upgrade: arguments
                .is_set("only_upgrade", "Install nothing that is not there already (apt)."),
            force: arguments.is_set("force_yes", "Pass `--force-yes` (apt)."),
            new_configuration: arguments
                .is_set("force_conf_new", "Replace edited configuration files (apt)."),
            dist_upgrade: arguments
                .is_set("dist_upgrade", "Let an upgrade add and remove packages (apt, zypper)."),
            update_holds: arguments.is_set(
                "update_holds",
                "Change held packages too, and hold them again. Under apt, always.",
            ),
            import_keys: arguments
                .is_set("gpgautoimport", "Trust a repository's new keys when refreshing (zypper)."),
            enabled_repositories: arguments
                .list("enablerepo", "Repositories to use though they are disabled (dnf, yum)."),
            disabled_repositories: arguments
                .list("disablerepo", "Repositories to leave out (dnf, yum)."),
            without_excludes: arguments.list(
                "disableexcludes",
                "`all`, `main` or a repository, whose excludes are ignored (dnf, yum).",
            ),
            settings: arguments.list("setopt", "Settings, each as `name=value` (dnf, yum)."),
            lists_last: arguments
                .seconds(
                    "cache_valid_time",
                    "Do not refresh lists that are younger than this (apt).",
                )
                .unwrap_or_default(),
            environment: environment
                .iter()
                .map(|(name, value)| (name.to_string(), value.to_string()))
                .collect(),
        }
    }
}

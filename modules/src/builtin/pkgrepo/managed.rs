use std::path::{Path, PathBuf};

use push_transport::Script;
use push_value::{Map, map};

use super::apt::AptSource;
use super::keys::{Key, general_keyring, keyring};
use super::revision::Revision;
use super::section::Section;
use super::{apk, refresh};
use crate::args::Arguments;
use crate::edit::edit_with;
use crate::facts::{Expected, Facts, Needs, PlanError, observe};
use crate::host::Host;
use crate::plan::{Controls, OutputPath, Plan, State};
use crate::platform::packages::{Manager, Options, package_manager};
use crate::result::{Error, StateReturn};

pub(super) struct Managed {
    name: String,
    enabled: bool,
    comments: Vec<String>,
    apt: AptSource,
    key: Option<Key>,
    /// Whether a keyring that the entry names is written even if it is there.
    replaces_keyring: bool,
    refresh: bool,
    import_keys: bool,
    /// For the managers that keep a repository as a section.
    settings: Map,
}

/// A change, and where the key goes with it.
struct Work {
    revision: Revision,
    key_path: Option<PathBuf>,
}

impl Managed {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.unsupported(&["copr", "basedir", "root"]);
        arguments.ignored(&["strict_config"]);
        let enabled = arguments.flag("enabled", "Whether the repository is used. On by default.");
        let disabled = arguments.flag("disabled", "The opposite of `enabled`.");
        if enabled.is_some() && disabled.is_some() {
            arguments.reject("disabled", "`enabled` and `disabled` exclude each other");
        }
        let enabled = enabled.or(disabled.map(|disabled| !disabled)).unwrap_or(true);
        let title = arguments.text("humanname", "The repository's title (dnf, yum, zypper).");
        let refresh = arguments.flag("refresh", "Under apt, whether a change refreshes the lists at once, as by default; under zypper, `autorefresh`.");
        let refresh_db = arguments.flag("refresh_db", "An older name for `refresh` (apt).");
        arguments.value("baseurl", "The repository's address (dnf, yum, zypper, pacman). Any other argument is likewise a setting in its section.");
        let mut state = Self {
            name: arguments.name(),
            enabled,
            comments: arguments.list("comments", "Comments to keep with the repository."),
            apt: AptSource::parse(arguments),
            key: Key::parse(arguments),
            replaces_keyring: arguments
                .flag("aptkey", "If off, the key replaces an existing `signed-by` file (apt).")
                == Some(false),
            refresh: refresh_db.or(refresh).unwrap_or(true),
            import_keys: arguments.is_set(
                "gpgautoimport",
                "Refresh at once, and trust the repository's key (zypper).",
            ),
            settings: title.map(|title| ("name", title)).into_iter().collect(),
        };
        let known = ["baseurl", "refresh"]
            .into_iter()
            .filter_map(|key| Some((key.into(), arguments.peek(key)?.clone())));
        state.settings.extend(known);
        if !state.name.starts_with("deb") {
            state.settings.extend(Controls::own_arguments(arguments));
        }
        state.settings.set("enabled", enabled);
        if state.settings.keys().any(|key| {
            !key.to_string().chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
        }) {
            arguments.reject("name", "the name of a repository's setting must be one word");
        }
        state
    }

    fn work(&self, facts: &Facts) -> Result<Work, PlanError> {
        let manager = package_manager(facts)?.manager();
        let section = Section { manager, name: &self.name };
        let (revision, key_path) = match manager {
            "apt" => return self.work_for_apt(facts),
            "apk" => (
                apk::revise(facts, &self.name, Some(self.enabled))?,
                self.key.as_ref().and_then(Key::apk_path),
            ),
            "pacman" if !self.enabled => (section.remove(facts)?, None),
            _ => (section.manage(facts, &self.settings, &self.comments)?, None),
        };
        let key_path = key_path.filter(|_| !revision.is_empty());
        Ok(Work { revision, key_path })
    }

    fn work_for_apt(&self, facts: &Facts) -> Result<Work, PlanError> {
        let entry = self.apt.wanted(facts, self.enabled, &self.comments)?;
        let keyring = keyring(&entry).filter(|_| self.key.is_some());
        let has_keyring = keyring.as_ref().map(|path| facts.is_file(path)).transpose();
        let (mut revision, has_keyring) =
            PlanError::both(self.apt.manage(facts, entry.clone()), has_keyring)?;
        let key_path = match has_keyring {
            Some(false) => keyring,
            _ if revision.is_empty() || self.key.is_none() => None,
            Some(true) => keyring.filter(|_| self.replaces_keyring),
            None => Some(general_keyring(&entry)),
        };
        if let Some(path) = key_path.as_ref().filter(|_| revision.is_empty()) {
            revision.changes = map! { "key" => &*path.to_string_lossy() };
        }
        Ok(Work { revision, key_path })
    }

    async fn apply(&self, host: Host) -> Result<StateReturn, Error> {
        let options = Options { import_keys: self.import_keys, ..Options::default() };
        let mut manager = Manager::take(&host, &options).await?;
        let Work { revision, key_path } = observe(&host, |facts| self.work(facts)).await?;
        let mut keyring = None;
        if let Some((key, path)) = self.key.as_ref().zip(key_path) {
            keyring = Some((path.clone(), key.fetch(&host, &path).await?));
        }
        // The files are read again, as fetching the key may have taken long.
        let edits = |facts: &Facts| {
            let mut revision = self.work(facts)?.revision;
            revision.key.clone_from(&keyring);
            Ok((revision.edits(facts)?, ()))
        };
        let is_apt = manager.before.manager() == "apt";
        match &self.apt.ppa {
            // Only Launchpad knows the key of a new archive, and this tool asks it.
            Some(ppa) if is_apt && self.key.is_none() && self.enabled => {
                let add = Script::program("add-apt-repository").args([
                    "--yes",
                    "--no-update",
                    &format!("ppa:{ppa}"),
                ]);
                host.run_tool(add).await?;
            }
            _ => edit_with(&host, edits).await?,
        }
        let done = format!("Repository {} was set up", self.name);
        if (is_apt && self.refresh) || self.import_keys {
            refresh(&mut manager, &done).await?;
        }
        Ok(StateReturn::changed(done, revision.changes))
    }
}

impl State for Managed {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.note(self.work(facts));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let Work { revision, key_path } = self.work(facts)?;
        if revision.is_empty() && key_path.is_none() {
            return Ok(Plan::unchanged(format!("Repository {} is set up", self.name)));
        }
        let predicted = StateReturn::pending(
            format!("Repository {} would be set up", self.name),
            revision.changes,
        );
        Ok(Plan::opaque(predicted, |host| self.apply(host)).creating([Expected::Repository]))
    }

    fn outputs(&self, facts: &Facts, _: &Path) -> Result<Vec<OutputPath>, PlanError> {
        let paths = match package_manager(facts)?.manager() {
            "apt" => {
                let entry = self.apt.wanted(facts, self.enabled, &self.comments)?;
                let key =
                    self.key.iter().map(|_| keyring(&entry).unwrap_or(general_keyring(&entry)));
                self.apt.files(facts, &entry)?.into_iter().chain(key).collect()
            }
            "apk" => self
                .key
                .iter()
                .filter_map(Key::apk_path)
                .chain([apk::REPOSITORIES.into()])
                .collect(),
            manager => vec![Section { manager, name: &self.name }.file(facts)?],
        };
        Ok(paths.into_iter().map(OutputPath::Tree).collect())
    }
}

//! A Salt master's configuration folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use push_inventory::Nodegroups;
use push_value::{Map, Value};

use crate::source::Document;
use crate::{Diagnostic, Error, Place, Roots};

/// Settings that change what a tree means, and that push cannot follow.
const UNSUPPORTED: [(&str, &str); 8] = [
    ("ext_pillar", "write that data to a pillar file first"),
    ("gitfs_remotes", "clone them, and list the clones in file_roots"),
    ("master_tops", "use a top file"),
    ("decrypt_pillar", "start those files with '#!yaml|gpg'"),
    ("disabled_requisites", "remove those requisites"),
    ("state_runs_disabled", "use 'exclude'"),
    ("file_ignore_glob", "move those files out of the roots"),
    ("file_ignore_regex", "move those files out of the roots"),
];

/// What push takes from `master` and `master.d/*.conf`.
#[derive(Clone, Debug, Default)]
pub struct MasterConfig {
    pub file_roots: Option<Roots>,
    pub pillar_roots: Option<Roots>,
    pub roster_file: Option<PathBuf>,
    /// Every setting. Renderers need them in their `opts`.
    pub opts: Map,
    pub(crate) roster_defaults: Map,
    pub nodegroups: Nodegroups,
    places: HashMap<String, Place>,
}

impl MasterConfig {
    /// Reads whichever of the files the folder has. Relative paths in them start at the working
    /// directory as in Salt, or at the folder if only there do they exist.
    pub fn load(folder: &Path) -> Result<Self, Error> {
        let extra = folder.join("master.d").read_dir().into_iter().flatten();
        let extra = extra.flatten().map(|entry| entry.path());
        let extra = extra.filter(|path| path.extension().is_some_and(|it| it == "conf"));
        let main = Some(folder.join("master")).filter(|path| path.exists());

        let mut config = Self::default();
        let keys = folder.join("gpgkeys");
        if keys.is_dir() {
            config.opts.set("gpg_keydir", &*keys.to_string_lossy());
        }
        let mut problems = Vec::new();
        for path in main.into_iter().chain(extra.sorted()) {
            for (key, value, place) in read_settings(&path)? {
                // As in Salt, a later file adds to a mapping and replaces anything else.
                let layer = Map::from_iter([(key.as_str(), value)]);
                crate::pillar::merge(&mut config.opts, layer, false);
                if let Err(message) = config.adopt(&key, folder) {
                    problems.push(Diagnostic::new(place.clone(), format!("'{key}' {message}")));
                }
                config.places.insert(key, place);
            }
        }
        match problems.is_empty() {
            true => Ok(config),
            false => Err(Error::Refused(problems)),
        }
    }

    /// Where a setting was last given.
    pub fn place_of(&self, key: &str) -> Place {
        self.places.get(key).cloned().unwrap_or_else(|| Place::new("master", 0))
    }

    /// What a path or a glob in the `master` file of `folder` means.
    pub fn locate(text: &str, folder: &Path) -> PathBuf {
        let exists = |path: &Path| expand_glob(path.into()).iter().any(|it| it.exists());
        let beside = folder.join(text);
        match !exists(text.as_ref()) && exists(&beside) {
            true => beside,
            false => text.into(),
        }
    }

    fn adopt(&mut self, key: &str, folder: &Path) -> Result<(), String> {
        let Some(value) = self.opts.get(key).filter(|value| value.is_truthy()) else {
            return Ok(());
        };
        let mapping = || value.as_map().ok_or("must be a mapping");
        match key {
            "file_roots" => self.file_roots = Some(roots(mapping()?, folder)?),
            "pillar_roots" => self.pillar_roots = Some(roots(mapping()?, folder)?),
            "roster_file" => self.roster_file = Some(path(value, folder)?),
            "roster_defaults" => self.roster_defaults.extend(mapping()?.clone()),
            "nodegroups" | "ssh_list_nodegroups" => {
                let groups = Nodegroups::from_map(mapping()?);
                self.nodegroups.extend(groups.map_err(|it| format!("is wrong: {it}"))?);
            }
            "ssh_user"
            | "ssh_port"
            | "ssh_passwd"
            | "ssh_priv"
            | "ssh_priv_passwd"
            | "ssh_sudo"
            | "ssh_sudo_user"
            | "ssh_timeout"
            | "ssh_identities_only"
            | "ssh_options"
            | "ssh_grains"
            | "ssh_minion_opts" => {
                let name = if key == "ssh_options" { key } else { &key["ssh_".len()..] };
                self.roster_defaults.entry(name.into()).or_insert(value.clone());
            }
            "pillar_source_merging_strategy" => {
                one_of(value, &["smart", "recurse", "overwrite", "none"])?;
            }
            "top_file_merging_strategy" => one_of(value, &["merge", "merge_all", "same"])?,
            _ => {
                if let Some((_, instead)) = UNSUPPORTED.iter().find(|(name, _)| *name == key) {
                    return Err(format!("is not supported: {instead}"));
                }
            }
        }
        Ok(())
    }
}

fn read_settings(path: &Path) -> Result<Vec<(String, Value, Place)>, Diagnostic> {
    let Document { root, lines } = Document::from_yaml_file(path)?;
    let settings = lines.root(root)?.into_iter().map(|(key, value)| {
        let place = lines.place(&key);
        (key.into_value().to_string(), value.into_value(), place)
    });
    Ok(settings.collect())
}

fn roots(environments: &Map, folder: &Path) -> Result<Roots, String> {
    let read = |(saltenv, folders): (&Value, &Value)| {
        let folders = folders.as_list().unwrap_or(std::slice::from_ref(folders));
        let folders = folders.iter().map(|root| path(root, folder).map(expand_glob));
        Ok((saltenv.to_string(), folders.flatten_ok().try_collect::<_, _, String>()?))
    };
    environments.iter().map(read).collect()
}

/// For paths such as `/srv/formulas/*`. One that matches nothing stands for itself.
pub fn expand_glob(root: PathBuf) -> Vec<PathBuf> {
    let matches = glob::glob(&root.to_string_lossy()).into_iter().flatten();
    let matches = matches.flatten().collect_vec();
    if matches.is_empty() { vec![root] } else { matches }
}

fn path(value: &Value, folder: &Path) -> Result<PathBuf, String> {
    let text = value.as_str().ok_or(format!("must hold paths, not {}", value.kind()))?;
    Ok(MasterConfig::locate(text, folder))
}

fn one_of(value: &Value, choices: &[&str]) -> Result<(), String> {
    match value.as_str() {
        Some(choice) if choices.contains(&choice) => Ok(()),
        _ => Err(format!("must be one of {}", choices.join(", "))),
    }
}

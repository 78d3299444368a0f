//! A Salt master's configuration folder.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use push_inventory::Nodegroups;
use push_value::{Map, Value};

use crate::diagnostic::{Diagnostic, Error, Place};
use crate::files::{IgnoredFiles, Roots};
use crate::render::pipeline::Document;

/// What push takes from `master` and `master.d/*.conf`.
#[derive(Clone, Debug, Default)]
pub struct MasterConfig {
    pub file_roots: Option<Roots>,
    pub pillar_roots: Option<Roots>,
    pub roster_file: Option<PathBuf>,
    /// Every setting. Renderers need them in their `opts`.
    pub opts: Map,
    pub roster_defaults: Map,
    pub nodegroups: Nodegroups,
    pub ignored: IgnoredFiles,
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
                problems.extend(config.set(&key, value, place, folder).err());
            }
        }
        match problems.is_empty() {
            true => Ok(config),
            false => Err(Error::Refused(problems)),
        }
    }

    /// Whether a setting is there, and neither false nor empty.
    pub fn is_on(&self, key: &str) -> bool {
        self.opts.get(key).is_some_and(Value::is_truthy)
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

    /// As salt-ssh would have it: with `settings` laid over the files', and with its defaults.
    pub fn for_salt_ssh(mut self, settings: &Map) -> Result<Self, Error> {
        for (key, value) in settings {
            self.set(&key.to_string(), value.clone(), Place::command_line(), Path::new(""))?;
        }
        self.file_roots.get_or_insert_with(|| Roots::base(["/srv/salt"]));
        self.pillar_roots.get_or_insert_with(|| Roots::base(["/srv/pillar"]));
        let setting = |key| self.opts.get(key).and_then(Value::as_str);
        let keys = setting("pki_dir").unwrap_or("/etc/salt/pki/master");
        let root =
            setting("root_dir").filter(|root| !keys.starts_with(root) && keys.starts_with('/'));
        let key = format!("{}{keys}/ssh/salt-ssh.rsa", root.unwrap_or_default());
        if File::open(&key).is_ok() || settings.get("ssh_key_deploy").is_some_and(Value::is_truthy)
        {
            self.roster_defaults.entry("priv".into()).or_insert(key.into());
        }
        Ok(self)
    }

    /// As in Salt, a later setting adds to a mapping and replaces anything else.
    fn set(
        &mut self,
        key: &str,
        value: Value,
        place: Place,
        folder: &Path,
    ) -> Result<(), Diagnostic> {
        crate::sls::pillar::merge(&mut self.opts, Map::from_iter([(key, value)]), false);
        self.places.insert(key.to_owned(), place.clone());
        self.adopt(key, folder).map_err(|why| Diagnostic::new(place, format!("'{key}' {why}")))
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
                let explicit = self.opts.get("roster_defaults").and_then(Value::as_map);
                if explicit.is_none_or(|defaults| !defaults.contains_key(name)) {
                    self.roster_defaults.set(name, value.clone());
                }
            }
            "master_tops" => drop(mapping()?),
            "ext_pillar"
                if value.as_list().is_none_or(|all| all.iter().any(|it| it.as_map().is_none())) =>
            {
                return Err(
                    "must be a list of mappings, as in \"- cmd_yaml: cat /etc/data.yaml\"".into()
                );
            }
            "pillar_source_merging_strategy" => {
                one_of(value, &["smart", "recurse", "overwrite", "none"])?;
            }
            "top_file_merging_strategy" => one_of(value, &["merge", "merge_all", "same"])?,
            "file_ignore_glob" | "file_ignore_regex" => {
                self.ignored = IgnoredFiles::of(&self.opts)?
            }
            "state_runs_disabled" => return Err("is not supported: use 'exclude'".into()),
            _ => {}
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

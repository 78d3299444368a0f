//! A Saltfile: defaults for salt-ssh's options, and settings to lay over the `master` file.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use push_executor::{Map, Value, load_yaml};

use super::Flags;

#[derive(Default)]
pub(super) struct Saltfile {
    /// To go before those of the command line, which override them.
    pub(super) options: Vec<OsString>,
    pub(super) settings: Map,
}

impl Saltfile {
    pub(super) fn find(flags: &Flags) -> Result<Self, String> {
        let named = flags.saltfile.clone().or_else(|| super::path_from("SALT_SALTFILE"));
        let usual =
            [Some(PathBuf::from("Saltfile")), env::home_dir().map(|it| it.join(".salt/Saltfile"))];
        match named.or_else(|| usual.into_iter().flatten().find(|path| path.is_file())) {
            Some(path) => {
                Self::read(&path, flags).map_err(|why| format!("{}: {why}", path.display()))
            }
            None => Ok(Self::default()),
        }
    }

    fn read(path: &Path, flags: &Flags) -> Result<Self, crate::ui::terminal::Failure> {
        let text = std::fs::read_to_string(path)?;
        let mut programs = mapping(load_yaml(text.trim_start_matches('\u{feff}'))?)?;
        let mut saltfile = Self::default();
        let command = Flags::command();
        for (key, value) in mapping(programs.swap_remove("salt-ssh").unwrap_or_default())? {
            let is_overridden =
                key.as_str() == Some("ssh_options") && !flags.login.ssh_options.is_empty();
            let option =
                command.get_arguments().find(|it| Some(it.get_id().as_str()) == key.as_str());
            match option.and_then(|it| Some((it.get_long()?, it.get_action().takes_values()))) {
                _ if value.is_null() || is_overridden => {}
                Some((name, true)) => {
                    let values = value.as_list().unwrap_or(std::slice::from_ref(&value));
                    saltfile
                        .options
                        .extend(values.iter().map(|it| format!("--{name}={it}").into()));
                }
                Some((name, false)) => {
                    saltfile.options.extend(value.is_truthy().then(|| format!("--{name}").into()));
                }
                None => saltfile.settings.set(key, value),
            }
        }
        Ok(saltfile)
    }
}

fn mapping(value: Value) -> Result<Map, String> {
    match value {
        Value::Map(map) => Ok(map),
        Value::Null => Ok(Map::new()),
        other => Err(format!("expected a mapping under 'salt-ssh', found {}", other.kind())),
    }
}

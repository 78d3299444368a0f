//! Salt's flat roster.

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;
use std::time::Duration;

use push_value::{Map, Value, map};

use crate::host_names::{is_name, parse_port};
use crate::inventory::Inventory;
use crate::roster_entry::{RosterEntry, Transport};

/// The keys that have an effect.
pub const ROSTER_KEYS: &[&str] = &[
    "doas",
    "grains",
    "host",
    "identities_only",
    "mine_functions",
    "minion_opts",
    "passwd",
    "port",
    "priv",
    "priv_passwd",
    "ssh_options",
    "state_dir",
    "sudo",
    "sudo_passwd",
    "sudo_user",
    "timeout",
    "transport",
    "tty",
    "user",
];

/// Something wrong with one entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub id: String,
    pub key: Option<String>,
    pub kind: ProblemKind,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProblemKind {
    #[error("must be {0}")]
    Expected(&'static str),
    #[error("is not supported: {0}")]
    Unsupported(&'static str),
    #[error("has no effect: {0}")]
    Unused(&'static str),
    #[error("is not a roster key")]
    UnknownKey,
    #[error("has no settings and is left out, as in Salt: give it a `host`")]
    Empty,
}

impl Problem {
    /// Whether the roster is unusable. Other problems deserve a warning.
    pub fn is_fatal(&self) -> bool {
        matches!(self.kind, ProblemKind::Expected(_) | ProblemKind::Unsupported(_))
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(key) = &self.key {
            write!(f, "'{key}' of ")?;
        }
        write!(f, "host '{}' {}", self.id, self.kind)
    }
}

/// Reads entries by id, each filled in from `defaults`. One with a fatal problem is left out.
pub fn parse_roster(roster: &Map, defaults: &Map) -> (Inventory, Vec<Problem>) {
    let mut problems = Vec::new();
    let read = |(id, body): (&Value, &Value)| {
        let (entry, found) = read_entry(&id.to_string(), body, defaults);
        let usable = !found.iter().any(Problem::is_fatal);
        problems.extend(found);
        entry.filter(|_| usable)
    };
    let mut inventory: Inventory = roster.iter().filter_map(read).collect();
    inventory.is_salt_roster = true;
    (inventory, problems)
}

pub(crate) fn read_entry(
    id: &str,
    body: &Value,
    defaults: &Map,
) -> (Option<RosterEntry>, Vec<Problem>) {
    let problem = |key, kind| Problem { id: id.to_owned(), key, kind };
    let left_out = |kind| (None, vec![problem(None, kind)]);
    let mut settings = defaults.clone();
    settings.extend(match body {
        _ if id.is_empty() || id.contains(char::is_control) => {
            return left_out(ProblemKind::Expected("named with printable text"));
        }
        Value::Str(host) => map! { "host" => host },
        Value::Map(settings) => settings.clone(),
        Value::Null => return left_out(ProblemKind::Empty),
        _ => return left_out(ProblemKind::Expected("an address or a mapping")),
    });
    let mut entry = RosterEntry::new(id);
    let mut problems = Vec::new();
    for (key, value) in settings.into_iter().filter(|(_, value)| !value.is_null()) {
        let key = key.to_string();
        if let Err(kind) = set(&mut entry, &key, value) {
            problems.push(problem(Some(key), kind));
        }
    }
    if entry.transport == Transport::Ssh && !is_name(&entry.host) {
        let kind = ProblemKind::Expected("a name or an address");
        problems.push(problem(Some("host".into()), kind));
    }
    (Some(entry), problems)
}

fn set(entry: &mut RosterEntry, key: &str, value: Value) -> Result<(), ProblemKind> {
    match key {
        "host" => entry.host = text(value)?,
        "user" => entry.user = Some(user(value)?),
        "port" => entry.port = Some(port(&value)?),
        "priv" => entry.key = key_file(&text(value)?),
        "priv_passwd" => entry.key_passphrase = Some(text(value)?.into()),
        "passwd" => entry.password = Some(text(value)?.into()),
        "identities_only" => entry.identities_only = flag(&value)?,
        "ssh_options" => entry.ssh_options = texts(value)?,
        "timeout" => entry.timeout = Some(seconds(&value)?),
        "sudo" => entry.sudo = flag(&value)?,
        "doas" => entry.doas = flag(&value)?,
        "sudo_user" => entry.sudo_user = Some(user(value)?),
        "sudo_passwd" => entry.sudo_password = Some(text(value)?.into()),
        "tty" => entry.tty = flag(&value)?,
        "transport" => entry.transport = transport(&value)?,
        "state_dir" => entry.state_dir = Some(absolute_path(value)?),
        "mine_functions" => entry.mine_functions = mapping(value)?,
        "grains" => entry.grains.extend(mapping(value)?),
        "minion_opts" => {
            entry.options = mapping(value)?;
            let grains = entry.options.shift_remove("grains").map(mapping);
            for (name, value) in grains.transpose()?.unwrap_or_default() {
                entry.grains.entry(name).or_insert(value);
            }
        }
        _ => return check_other_key(key, &value),
    }
    Ok(())
}

/// A key that push has no field for is ignored, warned of or refused.
fn check_other_key(key: &str, value: &Value) -> Result<(), ProblemKind> {
    Err(ProblemKind::Unsupported(match key {
        // These tune the Python bundle that salt-ssh uploads.
        "thin_dir" | "disable_wipe" | "relenv" | "ssh_python_env" => return Ok(()),
        "keepalive" | "keepalive_interval" | "keepalive_count_max" => {
            return Err(ProblemKind::Unused("--idle-timeout watches the link"));
        }
        "winrm" if !value.is_truthy() => return Ok(()),
        "winrm" => "push reaches hosts by SSH alone",
        "cmd_umask" => "give the states that need it a `umask` or a `mode`",
        "set_path" => "push needs no Python; give commands that need it a `prepend_path`",
        "remote_port_forwards" => "open the tunnel with `ssh -R`",
        "ssh_pre_flight" | "ssh_pre_flight_args" | "ssh_pre_hook" => {
            "push needs nothing installed first; make the script a `cmd.script` with `order: first`"
        }
        _ => return Err(ProblemKind::UnknownKey),
    }))
}

fn text(value: Value) -> Result<String, ProblemKind> {
    match value {
        Value::Str(text) => Ok(text),
        Value::Int(number) => Ok(number.to_string()),
        _ => Err(ProblemKind::Expected("text; it may need quotes")),
    }
}

fn texts(value: Value) -> Result<Vec<String>, ProblemKind> {
    match value {
        Value::List(items) => items.into_iter().map(text).collect(),
        single => Ok(vec![text(single)?]),
    }
}

fn user(value: Value) -> Result<String, ProblemKind> {
    let name = Some(text(value)?).filter(|name| is_name(name));
    name.ok_or(ProblemKind::Expected("a user name"))
}

fn port(value: &Value) -> Result<u16, ProblemKind> {
    parse_port(&value.to_string()).ok_or(ProblemKind::Expected("a number from 1 to 65535"))
}

fn flag(value: &Value) -> Result<bool, ProblemKind> {
    match value.to_string().to_lowercase().as_str() {
        "true" | "yes" | "1" => Ok(true),
        "false" | "no" | "0" => Ok(false),
        _ => Err(ProblemKind::Expected("True or False")),
    }
}

fn seconds(value: &Value) -> Result<Duration, ProblemKind> {
    let number = value.to_string().parse().ok();
    number
        .filter(|number| (0.001..=f64::from(u32::MAX)).contains(number))
        .map(Duration::from_secs_f64)
        .ok_or(ProblemKind::Expected("a positive number of seconds"))
}

fn mapping(value: Value) -> Result<Map, ProblemKind> {
    match value {
        Value::Map(map) => Ok(map),
        Value::Null => Ok(Map::new()),
        _ => Err(ProblemKind::Expected("a mapping")),
    }
}

fn transport(value: &Value) -> Result<Transport, ProblemKind> {
    match value.as_str() {
        Some("ssh") => Ok(Transport::Ssh),
        Some("local") => Ok(Transport::Local),
        _ => Err(ProblemKind::Expected("`ssh` or `local`")),
    }
}

fn absolute_path(value: Value) -> Result<String, ProblemKind> {
    let path = Some(text(value)?).filter(|path| path.starts_with('/'));
    path.ok_or(ProblemKind::Expected("an absolute path"))
}

fn key_file(path: &str) -> Option<PathBuf> {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        // Salt's way to say "use the agent".
        _ if path == "agent-forwarding" => None,
        (Some(rest), Some(home)) => Some(home.join(rest)),
        _ => Some(path.into()),
    }
}

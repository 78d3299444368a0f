//! From a host's Ansible variables to its roster settings.

use std::collections::HashMap;

use push_value::{Map, Value, map};

use super::Variables;
use crate::roster_entry::RosterEntry;
use crate::sources::salt::{Problem, ProblemKind, read_entry};

pub(super) fn to_entry<P>(
    id: &str,
    groups: &[&str],
    variables: &Variables<P>,
    defaults: &Map,
) -> (Option<RosterEntry>, Vec<Problem>) {
    let (mut settings, mut others) = (Map::new(), Map::new());
    let mut sources = HashMap::new();
    let mut problems = Vec::new();
    for (name, (value, _)) in variables {
        if !name.to_lowercase().starts_with("ansible_") {
            others.set(name, value.clone());
            continue;
        }
        match translate(name.trim_start_matches("ansible_"), value) {
            Ok(None) => {}
            Ok(Some((key, value))) => {
                sources.insert(key, name);
                match (settings.entry(key.into()).or_default(), value) {
                    (Value::List(options), Value::List(more)) => options.extend(more),
                    (old, new) => *old = new,
                }
            }
            Err(kind) => {
                problems.push(Problem { id: id.to_owned(), key: Some(name.clone()), kind })
            }
        }
    }

    let (mut entry, found) = read_entry(id, &settings.into(), defaults);
    problems.extend(found.into_iter().map(|problem| {
        let source = problem.key.as_deref().and_then(|key| sources.get(key));
        let key = source.map(|name| name.to_string()).or(problem.key);
        Problem { key, ..problem }
    }));
    if let Some(entry) = &mut entry {
        entry.grains.extend(map! { "groups" => groups.to_vec(), "vars" => others });
        // `ansible_become_user` alone asks for nothing.
        entry.sudo_user.take_if(|_| !entry.sudo);
        entry.doas &= entry.sudo;
    }
    let is_usable = !problems.iter().any(Problem::is_fatal);
    (entry.filter(|_| is_usable), problems)
}

/// The roster key and its value, or nothing for a variable that push has no need of.
fn translate(name: &str, value: &Value) -> Result<Option<(&'static str, Value)>, ProblemKind> {
    let text = value.to_string();
    let (key, value) = match (name, text.as_str()) {
        ("host" | "ssh_host", _) => ("host", value.clone()),
        ("port" | "ssh_port", _) => ("port", value.clone()),
        ("user" | "ssh_user", _) => ("user", value.clone()),
        ("password" | "ssh_pass" | "ssh_password", _) => ("passwd", value.clone()),
        ("private_key_file" | "ssh_private_key_file", _) => ("priv", value.clone()),
        ("timeout" | "ssh_timeout", _) => ("timeout", value.clone()),
        ("become", _) => ("sudo", value.clone()),
        ("become_user", _) => ("sudo_user", value.clone()),
        ("become_password" | "become_pass" | "sudo_pass", _) => ("sudo_passwd", value.clone()),
        ("ssh_args" | "ssh_common_args" | "ssh_extra_args", _) => {
            ("ssh_options", ssh_options(&text)?)
        }
        ("connection", "ssh" | "smart" | "paramiko" | "paramiko_ssh") => {
            ("transport", "ssh".into())
        }
        ("connection", "local") => ("transport", "local".into()),
        ("connection", _) => return Err(ProblemKind::Expected("`ssh` or `local`")),
        ("become_method", "sudo" | "doas" | "community.general.doas") => {
            ("doas", (text != "sudo").into())
        }
        ("become_method", _) => return Err(ProblemKind::Expected("`sudo` or `doas`")),
        ("python_interpreter" | "pipelining" | "ssh_pipelining" | "remote_tmp", _) => {
            return Ok(None);
        }
        ("group_priority" | "shell_type", _) => return Ok(None),
        _ => return Err(ProblemKind::Unused("push has no such setting")),
    };
    if text.contains("{{") {
        return Err(ProblemKind::Expected("a plain value, not a template"));
    }
    Ok(Some((key, value)))
}

/// Arguments of `ssh`, as the options that `-o` takes.
fn ssh_options(arguments: &str) -> Result<Value, ProblemKind> {
    let wrong = || ProblemKind::Expected("made of ssh's -o, -J, -i, -l and -p");
    let mut words = shlex::split(arguments).ok_or_else(wrong)?.into_iter();
    let mut options = Vec::new();
    while let Some(word) = words.next() {
        let (flag, attached) = word.split_at_checked(2).ok_or_else(wrong)?;
        let prefix = match flag {
            // Compression and quiet change neither the route nor the login.
            "-C" | "-q" if attached.is_empty() => continue,
            "-o" => "",
            "-J" => "ProxyJump=",
            "-i" => "IdentityFile=",
            "-l" => "User=",
            "-p" => "Port=",
            _ => return Err(wrong()),
        };
        let attached = Some(attached.to_owned()).filter(|text| !text.is_empty());
        let value = attached.or_else(|| words.next()).ok_or_else(wrong)?;
        options.push(format!("{prefix}{value}"));
    }
    Ok(options.into())
}

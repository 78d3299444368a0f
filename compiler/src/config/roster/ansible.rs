//! Ansible's inventories: INI, YAML and a script's JSON, with `group_vars/` and `host_vars/`.

use std::path::{Path, PathBuf};

use push_inventory::{Ansible, Scope};
use push_value::Value;
use walkdir::WalkDir;

use super::Hosts;
use crate::config::master::MasterConfig;
use crate::diagnostic::{Diagnostic, Error, Place};
use crate::formats::yaml::{self, Content, Node};
use crate::render::pipeline::{Document, Lines};

const GROUP_KEYS: [&str; 3] = ["hosts", "children", "vars"];

pub(super) fn has_groups(root: &Node) -> bool {
    let is_group = |(name, body): &(Node, Node)| match &body.content {
        Content::Map(parts) => {
            let is_group_key = |key: &str| GROUP_KEYS.contains(&key);
            name.as_str() == Some("_meta")
                || parts.iter().any(|(key, value)| {
                    key.as_str().is_some_and(is_group_key) && value.as_scalar().is_none()
                })
        }
        Content::List(_) => true,
        Content::Scalar(_) => false,
    };
    let is_host = |(_, body): &(Node, Node)| match &body.content {
        Content::Map(parts) => parts.iter().any(|(key, _)| key.as_str() == Some("host")),
        _ => body.as_str().is_some(),
    };
    matches!(&root.content, Content::Map(all) if all.iter().any(is_group) && !all.iter().any(is_host))
}

pub(super) fn read_ini(path: &Path, text: &str, config: &MasterConfig) -> Result<Hosts, Error> {
    let mut ansible = Ansible::default();
    let lines = Lines::of_file(&path.to_string_lossy());
    let problems = ansible.read_ini(text, |line| lines.place_of(line));
    if problems.is_empty() {
        return finish(ansible, path, config);
    }
    let explain = |(place, why)| Diagnostic::new(place, why).with_help("read as Ansible's INI");
    Err(Error::Refused(problems.into_iter().map(explain).collect()))
}

pub(super) fn read_data(
    path: &Path,
    data: Document,
    config: &MasterConfig,
) -> Result<Hosts, Error> {
    finish(gather(data)?, path, config)
}

pub(super) fn gather(Document { root, lines }: Document) -> Result<Ansible<Place>, Diagnostic> {
    let mut reader = Reader { ansible: Ansible::default(), lines: &lines };
    for (name, body) in reader.members(root, "an inventory")? {
        match name_of(name).as_str() {
            "_meta" => reader.meta(body)?,
            name => reader.group(name, None, body)?,
        }
    }
    Ok(reader.ansible)
}

/// Adds the variables from the folders beside the inventory.
pub(super) fn finish(
    mut ansible: Ansible<Place>,
    path: &Path,
    config: &MasterConfig,
) -> Result<Hosts, Error> {
    for scope in ansible.scopes() {
        for file in variable_files(path, &scope) {
            let Document { root, lines } = Document::from_file(&file, yaml::parse_as_ansible)
                .map_err(|problem| {
                    problem.with_help("push cannot open Ansible's vault, if that is what this is")
                })?;
            for (name, value) in lines.root(root)? {
                let place = lines.place(&name);
                ansible.set_from_folder(&scope, &name_of(name), value.into_value(), &place);
            }
        }
    }
    Ok(ansible.finish(&config.roster_defaults))
}

fn variable_files(inventory: &Path, scope: &Scope) -> Vec<PathBuf> {
    const ENDINGS: [&str; 4] = ["", ".yml", ".yaml", ".json"];
    let (folder, name) = match scope {
        Scope::Group(name) => (inventory.with_file_name("group_vars"), name),
        Scope::Host(name) => (inventory.with_file_name("host_vars"), name),
    };
    if name.contains('/') || name.starts_with('.') || !folder.is_dir() {
        return Vec::new();
    }
    let counts = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let ending = name.rfind('.').map_or("", |dot| &name[dot..]);
        entry.depth() == 0 || (ENDINGS.contains(&ending) && !name.ends_with('~'))
    };
    let tops = ENDINGS.map(|ending| folder.join(format!("{name}{ending}")));
    let walks = tops.iter().find(|top| top.exists()).into_iter().map(WalkDir::new);
    let entries = walks.flat_map(|walk| walk.sort_by_file_name().into_iter().filter_entry(counts));
    let paths = entries.flatten().map(walkdir::DirEntry::into_path);
    paths.filter(|path| path.is_file()).collect()
}

struct Reader<'a> {
    ansible: Ansible<Place>,
    lines: &'a Lines,
}

impl Reader<'_> {
    fn group(&mut self, name: &str, parent: Option<&str>, body: Node) -> Result<(), Diagnostic> {
        self.ansible.add_group(name, parent);
        if matches!(body.content, Content::List(_)) {
            return self.hosts(name, body);
        }
        for (key, value) in self.members(body, "a group")? {
            match key.as_str() {
                Some("hosts") => self.hosts(name, value)?,
                Some("vars") => self.variables(&Scope::Group(name.into()), value)?,
                Some("children") => {
                    for (child, body) in self.members(value, "'children'")? {
                        self.group(&name_of(child), Some(name), body)?;
                    }
                }
                other => {
                    let message = "a group has only 'hosts', 'children' and 'vars'";
                    let problem = Diagnostic::new(self.lines.place(&key), message);
                    return Err(problem.with_suggestion(other.unwrap_or_default(), GROUP_KEYS));
                }
            }
        }
        Ok(())
    }

    fn hosts(&mut self, group: &str, hosts: Node) -> Result<(), Diagnostic> {
        for (pattern, variables) in self.members(hosts, "'hosts'")? {
            let place = self.lines.place(&pattern);
            let added = self.ansible.add_hosts(group, &name_of(pattern), &place);
            for host in added.map_err(|why| Diagnostic::new(place, why))? {
                self.variables(&host, variables.clone())?;
            }
        }
        Ok(())
    }

    fn meta(&mut self, meta: Node) -> Result<(), Diagnostic> {
        let parts = self.members(meta, "'_meta'")?.into_iter();
        for (_, hosts) in parts.filter(|(key, _)| key.as_str() == Some("hostvars")) {
            for (host, variables) in self.members(hosts, "'hostvars'")? {
                self.variables(&Scope::Host(name_of(host)), variables)?;
            }
        }
        Ok(())
    }

    fn variables(&mut self, scope: &Scope, variables: Node) -> Result<(), Diagnostic> {
        for (name, value) in self.lines.root(variables)? {
            let place = self.lines.place(&name);
            self.ansible.set(scope, &name_of(name), value.into_value(), &place);
        }
        Ok(())
    }

    /// Files write members as the keys of a mapping, and scripts as a list.
    fn members(&self, node: Node, what: &str) -> Result<Vec<(Node, Node)>, Diagnostic> {
        let alone = |name| (name, Node::from_value(Value::Null, None));
        match node.content {
            Content::Scalar(Value::Null) => Ok(Vec::new()),
            Content::Scalar(Value::Str(_)) => Ok(vec![alone(node)]),
            Content::List(names) => Ok(names.into_iter().map(alone).collect()),
            _ => self.lines.map(node, what),
        }
    }
}

fn name_of(node: Node) -> String {
    node.into_value().to_string()
}

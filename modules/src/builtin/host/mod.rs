//! States for `/etc/hosts`. Only the lines that change are written anew.

mod table;

use std::path::PathBuf;

use itertools::Itertools;
use push_value::{Map, Value, map};

use self::table::{HostsLine, Table};
use super::define;
use crate::args::{Arguments, Function};
use crate::edit::{Draft, WriteOptions, edit_with};
use crate::facts::{Aspect, Facts, Needs, PlanError};
use crate::host::Action;
use crate::plan::{Claim, Definition, Plan, State};
use crate::result::StateReturn;

pub(crate) const STATES: &[Definition] = &[
    define!("host.absent", "Takes a name off addresses in `/etc/hosts`.", Hosts::absent),
    define!(
        "host.only",
        "Gives an address in `/etc/hosts` these names and no others.",
        Hosts::only
    ),
    define!("host.present", "Keeps a name on addresses in `/etc/hosts`.", Hosts::present),
];

pub(crate) const FUNCTIONS: &[Function] = &[Function::new(
    "hosts.set_host(ip, alias, comment)",
    "Gives an address in `/etc/hosts` these names and no others.",
    set_host,
)];

const HOSTS: &str = "/etc/hosts";

enum Hosts {
    Present { name: String, addresses: Vec<String>, comment: Option<String>, clean: bool },
    Absent { name: String, addresses: Vec<String> },
    Only(HostsLine),
}

impl Hosts {
    fn present(arguments: &mut Arguments) -> Self {
        let (name, addresses) = (arguments.name(), addresses(arguments));
        let comment = arguments.text("comment", "A comment for the address's line.");
        let comment = comment.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
        for address in &addresses {
            HostsLine {
                address: address.clone(),
                names: words(&[&name]),
                comment: comment.clone(),
            }
            .check(arguments);
        }
        let clean = arguments.is_set("clean", "Take the name off other addresses.");
        Self::Present { name, addresses, comment, clean }
    }

    fn absent(arguments: &mut Arguments) -> Self {
        Self::Absent { name: arguments.name(), addresses: addresses(arguments) }
    }

    fn only(arguments: &mut Arguments) -> Self {
        if arguments.peek("hostnames").is_none() {
            arguments.reject("hostnames", "`hostnames` is required");
        }
        let names =
            words(&arguments.list("hostnames", "The address's names; with none, its line goes."));
        Self::Only(HostsLine { address: arguments.name(), names, comment: None }.check(arguments))
    }

    /// Edits `table`, and gives the changes.
    fn edit(&self, table: &mut Table, warnings: &mut Vec<String>) -> Map {
        match self {
            Self::Present { name, addresses, comment, clean } => {
                let (mut added, mut commented, mut removed) = (Map::new(), Map::new(), Map::new());
                for word in name.split_whitespace() {
                    for address in addresses.iter().filter(|address| table.add(address, word)) {
                        added.set(address, vec![name]);
                    }
                    for other in
                        table.addresses_of(word).iter().filter(|other| !addresses.contains(other))
                    {
                        if *clean && table.remove(other, word) {
                            removed.set(other, vec![name]);
                        } else {
                            warnings.push(format!(
                                "{word} is a name of {other} too; `clean: True` would take it off"
                            ));
                        }
                    }
                }
                for (address, comment) in addresses.iter().cartesian_product(comment) {
                    if table.remark(address, comment) {
                        commented.set(address, vec![comment]);
                    }
                }
                let parts = [("added", added), ("comment_added", commented), ("removed", removed)];
                parts.into_iter().filter(|(_, part)| !part.is_empty()).collect()
            }
            Self::Absent { name, addresses } => {
                let removals = addresses.iter().filter(|address| table.remove(address, name));
                removals.map(|_| ("host", name)).collect()
            }
            Self::Only(entry) => {
                let (old, new) = (table.names_of(&entry.address).join(" "), entry.names.join(" "));
                if old == new && entry.comment.is_none() {
                    return Map::new();
                }
                table.replace(entry);
                map! { &entry.address => map! { "old" => old, "new" => new } }
            }
        }
    }

    fn draft<'f>(
        &self,
        facts: &'f Facts,
        warnings: &mut Vec<String>,
    ) -> Result<(Draft<'f>, Map), PlanError> {
        let path = path(facts)?;
        let old = facts.text(&path)?.unwrap_or_default();
        let mut table = Table(old.as_str().lines().map(str::to_owned).collect());
        let (changes, mut draft) = (self.edit(&mut table, warnings), Draft::new(facts));
        if !changes.is_empty() {
            draft.rewrite(&path, old.encode_lines(&table.0), &WriteOptions::default())?;
        }
        Ok((draft, changes))
    }
}

impl State for Hosts {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.file(Aspect::Content, path(facts).unwrap_or_default());
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let mut warnings = Vec::new();
        let (draft, changes) = self.draft(facts, &mut warnings)?;
        let warned = |outcome| StateReturn { warnings: warnings.clone(), ..outcome };
        let (Self::Present { name, .. }
        | Self::Absent { name, .. }
        | Self::Only(HostsLine { address: name, .. })) = self;
        let subject = format!("{name} in {}", path(facts)?.display());
        if changes.is_empty() {
            return Ok(Plan::Settled(warned(StateReturn::unchanged(format!(
                "{subject} is as it should be"
            )))));
        }
        let foreseen =
            if matches!(self, Self::Present { .. }) { changes.clone() } else { Map::new() };
        Ok(Plan::edit(
            draft,
            warned(StateReturn::pending(format!("{subject} would be updated"), foreseen)),
            warned(StateReturn::changed(format!("{subject} was updated"), changes)),
        ))
    }

    fn claims(&self) -> Vec<Claim> {
        vec![Claim::Writes(HOSTS.into())]
    }
}

fn set_host(arguments: &mut Arguments) -> Action {
    let entry = HostsLine {
        address: arguments.required("ip", "The address."),
        names: words(&[arguments.required("alias", "Its names, with spaces between.")]),
        comment: arguments.text("comment", "A comment for its line."),
    };
    let hosts = Hosts::Only(entry.check(arguments));
    Action::new(|host| async move {
        let edits = |facts: &Facts| {
            Ok((
                hosts.draft(facts, &mut Vec::new())?.0.into_edits().map_err(PlanError::Failed)?,
                true,
            ))
        };
        edit_with(&host, edits).await
    })
}

fn path(facts: &Facts) -> Result<PathBuf, PlanError> {
    facts.absolute(
        facts.host().option("hosts.file").as_ref().and_then(Value::as_str).unwrap_or(HOSTS),
    )
}

fn addresses(arguments: &mut Arguments) -> Vec<String> {
    if arguments.peek("ip").is_none() {
        arguments.reject("ip", "`ip` is required");
    }
    arguments.list("ip", "An address, or a list of them.")
}

fn words(texts: &[impl AsRef<str>]) -> Vec<String> {
    texts.iter().flat_map(|text| text.as_ref().split_whitespace()).map(str::to_owned).collect()
}

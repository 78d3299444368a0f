//! One table of one address family, and the file that its rules are saved in.

use std::path::PathBuf;

use push_transport::{Reply, Script};
use push_value::Value;

use crate::args::Arguments;
use crate::edit::{Draft, Permissions, WriteOptions, edit_with};
use crate::facts::{Facts, PlanError};
use crate::host::Host;
use crate::result::Error;

/// Seconds to wait for another program that is changing the rules.
const TIMEOUT: &str = "10";

pub(super) struct Table {
    name: String,
    is_ipv6: bool,
}

impl Table {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let family =
            |value: &Value| ["ipv4", "ipv6"].iter().position(|name| value.as_str() == Some(name));
        Self {
            name: arguments
                .text("table", "The table. By default `filter`.")
                .unwrap_or_else(|| "filter".to_owned()),
            is_ipv6: arguments.typed(
                "family",
                "`ipv4`, the default, or `ipv6`.",
                "ipv4 or ipv6",
                family,
            ) == Some(1),
        }
    }

    fn program(&self) -> &'static str {
        if self.is_ipv6 { "ip6tables" } else { "iptables" }
    }

    pub(super) fn command(&self, flag: &str) -> Script {
        Script::program(self.program()).args(["-w", TIMEOUT, "-t", &self.name, flag])
    }

    /// Where the host's own service loads rules from at boot.
    fn usual_file(&self, facts: &Facts) -> Result<PathBuf, PlanError> {
        let family = facts.host().grains().get("os_family").unwrap_or_default().to_string();
        let (program, six) = (self.program(), if self.is_ipv6 { "6" } else { "" });
        Ok(PathBuf::from(match family.as_str() {
            "Debian" => format!("/etc/iptables/rules.v{}", if self.is_ipv6 { 6 } else { 4 }),
            "RedHat" => format!("/etc/sysconfig/{program}"),
            "Arch" | "Void" => format!("/etc/iptables/{program}.rules"),
            "Gentoo" => format!("/var/lib/{program}/rules-save"),
            "Alpine" => format!("/etc/iptables/rules{six}-save"),
            _ => {
                return Err(PlanError::failed(
                    "this host has no usual file for rules; give `save` a path",
                ));
            }
        }))
    }

    /// The edit that makes the file hold the rules in force, unless it does. `file` may be `True`.
    pub(super) fn saving<'f>(
        &self,
        facts: &'f Facts,
        file: &Value,
    ) -> Result<Option<Draft<'f>>, PlanError> {
        let path =
            file.as_str().map_or_else(|| self.usual_file(facts), |path| facts.absolute(path))?;
        let (reply, old) = PlanError::both(
            facts.get(&Script::program(&format!("{}-save", self.program()))),
            facts.text(&path),
        )?;
        let current = succeeded(reply)?;
        if old.is_some_and(|old| essence(old.as_str()).eq(essence(&current))) {
            return Ok(None);
        }
        let mut draft = Draft::new(facts);
        let options =
            WriteOptions { makedirs: Some(Permissions::default()), ..WriteOptions::default() };
        draft.rewrite(&path, current.into_bytes(), &options)?;
        Ok(Some(draft))
    }

    pub(super) async fn save(&self, host: &Host, file: &Value) -> Result<(), Error> {
        let edits = |facts: &Facts| {
            self.saving(facts, file)?
                .map_or(Ok(Vec::new()), Draft::into_edits)
                .map_err(PlanError::Failed)
        };
        edit_with(host, |facts| Ok((edits(facts)?, ()))).await
    }
}

fn succeeded(reply: &Reply) -> Result<String, PlanError> {
    match reply.succeeded() {
        true => Ok(reply.text().into_owned()),
        false => Err(PlanError::failed(reply.text().trim())),
    }
}

/// Without the comments and the counters, which differ from one moment to the next.
fn essence(rules: &str) -> impl Iterator<Item = &str> {
    let lines = rules.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| {
        line.rsplit_once(" [").filter(|_| line.starts_with(':')).map_or(line, |(chain, _)| chain)
    })
}

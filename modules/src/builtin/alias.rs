//! States for the mail aliases in `/etc/aliases`.

use std::path::PathBuf;

use itertools::Itertools;
use push_transport::{Command, End, Script};
use push_value::{Map, Value, map};

use super::define;
use crate::args::Arguments;
use crate::edit::{Draft, WriteOptions, apply_edits};
use crate::facts::{Aspect, Facts, Needs, PlanError};
use crate::fs::{Edit, join_lines};
use crate::host::Host;
use crate::host::tool::{NOT_FOUND, stdout_of};
use crate::plan::{Claim, Definition, Plan, State};
use crate::result::{Error, StateReturn};

pub(crate) const STATES: &[Definition] = &[
    define!("alias.absent", "Removes a mail alias.", Alias::absent),
    define!("alias.present", "Keeps a mail alias pointing to its target.", Alias::present),
];

const ALIASES: &str = "/etc/aliases";

struct Alias {
    name: String,
    target: Option<String>,
}

impl Alias {
    fn absent(arguments: &mut Arguments) -> Self {
        Self { name: arguments.name(), target: None }
    }

    fn present(arguments: &mut Arguments) -> Self {
        let name = arguments.name();
        let target = arguments
            .list("target", "Where the mail goes: one address or a list.")
            .join(", ")
            .trim()
            .to_owned();
        let line = format!("{name}: {target}");
        if target.is_empty() {
            arguments.reject("target", "`target` is required");
        } else if line.contains('\n') || split(&line) != Some((&name, target.clone(), "")) {
            arguments.reject("name", format!("{line:?} would not be read back as this alias"));
        }
        Self { name, target: Some(target) }
    }

    /// The file's new text, unless it is right as it is.
    fn edit(&self, text: &str) -> Option<String> {
        let mut entries = entries(text);
        let is_own = |entry: &String| split(entry).is_some_and(|(name, ..)| name == self.name);
        let first = entries.iter().position(is_own);
        let own = entries.extract_if(.., |entry| is_own(entry)).collect_vec();
        let current = own.last().and_then(|entry| split(entry));
        if current.as_ref().map(|(_, target, _)| target) == self.target.as_ref() {
            return None;
        }
        if let Some(target) = &self.target {
            let comment = current.map_or("", |(.., comment)| comment);
            entries.insert(
                first.unwrap_or(entries.len()),
                format!("{}: {target}{comment}", self.name),
            );
        }
        Some(join_lines(&entries, text))
    }

    async fn save(&self, host: Host, edits: Vec<Edit>, verb: &str) -> Result<StateReturn, Error> {
        apply_edits(&host, &edits).await?;
        let mut outcome = StateReturn::changed(
            format!("Alias {} was {verb}", self.name),
            map! { "alias" => &self.name },
        );
        let output = host.run(&Command::script(Script::program("newaliases"))).await?;
        if output.end != End::Exited(NOT_FOUND) {
            let failure = Error::reason(stdout_of(output))?;
            outcome.warnings.extend(failure.map(|reason| format!("newaliases failed: {reason}")));
        }
        Ok(outcome)
    }
}

impl State for Alias {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.file(Aspect::Content, path(facts).unwrap_or_default());
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let path = path(facts)?;
        let old = facts.text(&path)?.unwrap_or_default();
        let Some(text) = self.edit(old.as_str()) else {
            return Ok(Plan::unchanged(format!("Alias {} is as it should be", self.name)));
        };
        let mut draft = Draft::new(facts);
        draft.rewrite(
            &path,
            old.encode(&text),
            &WriteOptions { umask: Some(0o022), ..WriteOptions::default() },
        )?;
        let verb = if self.target.is_some() { "set" } else { "removed" };
        let predicted =
            StateReturn::pending(format!("Alias {} would be {verb}", self.name), Map::new());
        Ok(match draft.into_edits() {
            Ok(edits) => Plan::opaque(predicted, move |host| self.save(host, edits, verb)),
            Err(reason) => Plan::blocked(predicted, reason),
        })
    }

    fn claims(&self) -> Vec<Claim> {
        vec![Claim::Writes(ALIASES.into())]
    }
}

fn path(facts: &Facts) -> Result<PathBuf, PlanError> {
    facts.absolute(
        facts.host().option("aliases.file").as_ref().and_then(Value::as_str).unwrap_or(ALIASES),
    )
}

/// The lines, each with the indented ones that continue it.
fn entries(text: &str) -> Vec<String> {
    let continues = |line: &str| {
        line.starts_with([' ', '\t'])
            && !line.trim().is_empty()
            && !line.trim_start().starts_with('#')
    };
    let join = |entry: String, line: String| match continues(&line) && split(&entry).is_some() {
        true => Ok(format!("{entry}\n{line}")),
        false => Err((entry, line)),
    };
    text.lines().map(str::to_owned).coalesce(join).collect()
}

/// An entry's name, its target on one line, and its comment with the space before it.
fn split(entry: &str) -> Option<(&str, String, &str)> {
    let (name, rest) = entry.split_once(':').filter(|(name, _)| !name.contains('#'))?;
    let is_comment = |at: &usize| rest[..*at].ends_with([' ', '\t']) && !rest[*at..].contains('\n');
    let end = rest.match_indices('#').map(|(at, _)| at).find(is_comment).unwrap_or(rest.len());
    let (target, comment) = rest.split_at(rest[..end].trim_end().len());
    Some((name.trim(), target.trim().lines().map(str::trim).join(" "), comment.trim_end()))
}

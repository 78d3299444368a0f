use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use push_transport::Script;
use push_value::Map;

use super::{runs_systemd, with_line};
use crate::args::Arguments;
use crate::edit::{Draft, Permissions, WriteOptions, edit_with};
use crate::facts::{Aspect, Facts, Needs, PlanError, observe};
use crate::host::Host;
use crate::plan::{OutputPath, Plan, State};
use crate::result::{Error, StateReturn};

/// Salt's own files, so that either can take over from the other.
const WITH_SYSTEMD: &str = "/etc/modules-load.d/salt_managed.conf";
const WITHOUT_SYSTEMD: &str = "/etc/modules";

pub(super) struct Modules {
    names: Vec<String>,
    are_wanted: bool,
    persists: bool,
    leaves_comment: bool,
}

impl Modules {
    pub(super) fn present(arguments: &mut Arguments) -> Self {
        let mut names = arguments.list("mods", "Several modules, in place of `name`.");
        names.extend(arguments.peek("mods").is_none().then(|| arguments.name()));
        let is_plain = |name: &str| {
            name.starts_with(char::is_alphanumeric)
                && !name.contains(|letter: char| letter.is_whitespace() || letter == '/')
        };
        if let Some(name) = names.iter().find(|name| !is_plain(name)) {
            arguments.reject("name", format!("{name:?} is not the name of a module"));
        }
        let persists =
            arguments.is_set("persist", "See to the list of modules to load at boot, too.");
        Self { names, are_wanted: true, persists, leaves_comment: false }
    }

    pub(super) fn absent(arguments: &mut Arguments) -> Self {
        let leaves_comment = arguments
            .flag("comment", "Comment the module's line out, not remove it. On by default.")
            != Some(false);
        Self { are_wanted: false, leaves_comment, ..Self::present(arguments) }
    }

    /// Those that are loaded and should not be, or the reverse.
    fn wrong(&self, facts: &Facts) -> Result<Vec<&String>, PlanError> {
        let mut there = loaded(facts)?;
        if self.are_wanted && !self.names.iter().all(|name| there.contains(&canonical(name))) {
            let built_in = facts.text(&built_in_list(facts))?.unwrap_or_default();
            let stems =
                built_in.as_str().lines().filter_map(|file| Path::new(file).file_stem()?.to_str());
            there.extend(stems.map(canonical));
        }
        Ok(self
            .names
            .iter()
            .filter(|name| there.contains(&canonical(name)) != self.are_wanted)
            .collect())
    }

    /// The edit of the list for boot, and the modules that it is for.
    fn listing<'f>(&self, facts: &'f Facts) -> Result<(Draft<'f>, Vec<&String>), PlanError> {
        let (mut draft, mut edited) = (Draft::new(facts), Vec::new());
        if !self.persists {
            return Ok((draft, edited));
        }
        let path = Path::new(if runs_systemd(facts)? { WITH_SYSTEMD } else { WITHOUT_SYSTEMD });
        let old = facts.text(path)?.unwrap_or_default();
        let mut text = old.as_str().to_owned();
        for name in &self.names {
            let is_own =
                |line: &str| line.split_whitespace().next().map(canonical) == Some(canonical(name));
            if text.lines().any(is_own) == self.are_wanted {
                continue;
            }
            edited.push(name);
            text = if self.are_wanted {
                with_line(&text, name, |line| {
                    line.strip_prefix('#').is_some_and(|rest| rest.trim() == name)
                })
            } else {
                let kept = text.lines().filter(|line| self.leaves_comment || !is_own(line));
                kept.flat_map(|line| [if is_own(line) { "#" } else { "" }, line, "\n"]).collect()
            };
        }
        if !edited.is_empty() {
            let options =
                WriteOptions { makedirs: Some(Permissions::default()), ..WriteOptions::default() };
            draft.rewrite(path, old.encode(&text), &options)?;
        }
        Ok((draft, edited))
    }

    async fn converge(
        &self,
        host: Host,
        wrong: Vec<&String>,
        before: BTreeSet<String>,
    ) -> Result<StateReturn, Error> {
        let (program, verb) =
            if self.are_wanted { ("modprobe", "loaded") } else { ("rmmod", "removed") };
        let mut failures = Vec::new();
        for name in wrong {
            failures
                .extend(Error::reason(host.run_tool(Script::program(program).arg(name)).await)?);
        }
        let after = observe(&host, loaded).await?;
        let mut changes: Map =
            before.symmetric_difference(&after).map(|name| (name, verb)).collect();
        if !failures.is_empty() {
            return Ok(StateReturn::failed(failures.join("\n")).with_changes(changes));
        }
        let view = |facts: &Facts| {
            let (draft, edited) = self.listing(facts)?;
            Ok((draft.into_edits().map_err(PlanError::Failed)?, edited))
        };
        let edited = edit_with(&host, view).await?;
        edited.into_iter().for_each(|name| changes.set(canonical(name), verb));
        Ok(StateReturn::changed(
            format!("Kernel modules {verb}: {}", self.names.join(", ")),
            changes,
        ))
    }
}

impl State for Modules {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.note(loaded(facts));
        if self.persists {
            needs.note(runs_systemd(facts));
            needs.file(Aspect::Content, WITH_SYSTEMD);
            needs.file(Aspect::Content, WITHOUT_SYSTEMD);
        }
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let (wrong, (_, edited)) = PlanError::both(self.wrong(facts), self.listing(facts))?;
        let names = self.names.join(", ");
        if wrong.is_empty() && edited.is_empty() {
            return Ok(Plan::unchanged(format!("Kernel modules are as they should be: {names}")));
        }
        let verb = if self.are_wanted { "loaded" } else { "removed" };
        let (predicted, before) = (
            StateReturn::pending(format!("Kernel modules would be {verb}: {names}"), Map::new()),
            loaded(facts)?,
        );
        Ok(Plan::opaque(predicted, |host| self.converge(host, wrong, before)))
    }

    fn outputs(&self, _: &Facts, _: &Path) -> Result<Vec<OutputPath>, PlanError> {
        let lists = [WITH_SYSTEMD, WITHOUT_SYSTEMD].into_iter().filter(|_| self.persists);
        Ok(lists.map(|list| OutputPath::Tree(list.into())).collect())
    }
}

fn loaded(facts: &Facts) -> Result<BTreeSet<String>, PlanError> {
    let reply = facts.get(&Script::program("lsmod"))?;
    if !reply.succeeded() {
        return Err(PlanError::failed(format!(
            "cannot list the kernel's modules: {}",
            reply.text().trim()
        )));
    }
    let text = reply.text();
    Ok(text
        .lines()
        .skip(1)
        .filter_map(|line| line.split_whitespace().next())
        .map(canonical)
        .collect())
}

fn built_in_list(facts: &Facts) -> PathBuf {
    let release = facts.host().grains().get("kernelrelease").unwrap_or_default();
    format!("/lib/modules/{release}/modules.builtin").into()
}

/// The kernel knows no dash in a module's name.
fn canonical(name: &str) -> String {
    name.replace('-', "_")
}

//! The states that change things back, unless somebody else has changed them since.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use push_value::{Map, map};

use super::drift::{container, content, kept_copy, without_item};
use super::reversal::Reversal;
use crate::builtin::cron::Crontab;
use crate::edit::{Draft, Permissions, WriteOptions};
use crate::facts::{Facts, PlanError};
use crate::fs::{Content, Item, Kind, Operation, Snapshot};
use crate::host::record::{Entry, PathEntry};
use crate::plan::{Op, Plan, ResourceId, State, Watch};
use crate::platform::init::ServiceNamed;
use crate::platform::packages::{Options, PackageOp, PackageSpec, Remove, Version};
use crate::result::StateReturn;

pub(super) struct Restore {
    pub(super) subject: String,
    /// One, or the packages that go together.
    pub(super) reversals: Vec<Reversal>,
    /// An earlier state restores what this one is to look at, so a dry run cannot look.
    pub(super) follows_other: bool,
    /// The users that the same run changes.
    pub(super) users: Arc<HashSet<String>>,
    /// The built-in state that does the work, where there is one.
    pub(super) delegate: Option<Box<dyn State>>,
}

impl State for Restore {
    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        if self.follows_other && facts.host().is_dry_run() {
            return Ok(Plan::Settled(self.outcomes().0));
        }
        let mut due = Vec::new();
        PlanError::for_each(&self.reversals, |reversal| {
            match PlanError::both(reversal.is_restored(facts), reversal.drift(facts, &self.users))?
            {
                (true, _) => {}
                (false, None) => due.push(&reversal.entry),
                (false, Some(drift)) => return Err(conflict(&reversal.entry.subject(), &drift)),
            }
            Ok(())
        })?;
        match (&self.delegate, due.first()) {
            (_, None) => Ok(Plan::unchanged(format!("{} is as it was before", self.subject))),
            (Some(delegate), _) => delegate.plan(facts),
            (None, Some(Entry::Package { .. })) => Ok(package_removal(&due)),
            (None, Some(entry)) => self.plan_for(facts, entry),
        }
    }
}

pub(super) fn conflict(subject: &str, drift: &str) -> PlanError {
    PlanError::Failed(format!(
        "Conflict: {subject} has changed since, and is left as it is: {drift}"
    ))
}

impl Restore {
    /// What a dry run reports, and a real one.
    fn outcomes(&self) -> (StateReturn, StateReturn) {
        let is_removal = self.reversals.iter().all(|it| it.entry.is_creation());
        let (subject, verb) = (&self.subject, if is_removal { "removed" } else { "restored" });
        let mut changes = map! { verb => subject };
        if let [Reversal { entry: Entry::Path(entry), .. }] = &self.reversals[..] {
            changes.extend(differences(entry));
        }
        (
            StateReturn::pending(format!("{subject} would be {verb}"), changes.clone()),
            StateReturn::changed(format!("{subject} was {verb}"), changes),
        )
    }

    fn plan_for(&self, facts: &Facts, entry: &Entry) -> Result<Plan<'_>, PlanError> {
        let ((predicted, done), mut draft) = (self.outcomes(), Draft::new(facts));
        let install = |user: &str, table, what, verb, item| {
            Crontab { user: user.to_owned() }.install(
                facts,
                table,
                what,
                verb,
                done.changes.clone(),
                item,
            )
        };
        match entry {
            Entry::Path(entry) => restore_path(&mut draft, entry)?,
            Entry::Move { from, to } => {
                draft.parent(from, None)?;
                draft.rename(to, from);
            }
            Entry::Crontab { user, before, .. } => {
                return install(user, before.clone(), "The crontab", "restored", None);
            }
            Entry::Item { file, item } => {
                let rest = without_item(&container(facts, file.as_deref(), item)?, item);
                let rest = rest.ok_or_else(|| conflict(&self.subject, "its line differs"))?;
                let removed = Item { is_new: false, text: None, ..item.clone() };
                let Some(file) = file else {
                    return install(
                        &item.user,
                        rest,
                        "An entry of the crontab",
                        "removed",
                        Some(removed),
                    );
                };
                draft.rewrite(
                    file,
                    rest,
                    &WriteOptions { hide_diff: true, ..WriteOptions::default() },
                )?;
                draft.set_items(vec![removed]);
            }
            _ => return Err(PlanError::failed(format!("{} has no inverse", self.subject))),
        }
        Ok(Plan::edit(draft, predicted, done))
    }
}

/// The old content is not shown, as it may hold secrets that the pillar no longer has.
fn differences(entry: &PathEntry) -> Map {
    let (Some(wanted), Some(after)) = (entry.wanted(), &entry.after) else { return Map::new() };
    let mut changes = Map::new();
    let sides = [
        ("user", after.uid, wanted.uid),
        ("group", after.gid, wanted.gid),
        ("mode", after.mode, wanted.mode),
    ];
    for (key, old, new) in sides {
        let spell =
            |number| if key == "mode" { format!("{number:04o}") } else { format!("{number}") };
        if let Some((old, new)) = old.zip(new).filter(|(old, new)| old != new) {
            changes.set(key, map! { "old" => spell(old), "new" => spell(new) });
        }
    }
    changes
}

fn restore_path(draft: &mut Draft, entry: &PathEntry) -> Result<(), PlanError> {
    let (facts, path, wanted) = (draft.facts, &*entry.path, entry.wanted());
    let now = facts.entry_kind(path)?;
    let is_checked_whole = entry.after.as_ref().is_some_and(|after| after.content.is_some());
    if now == Some(Kind::Folder) && !is_checked_whole && (wanted.is_none() || entry.kept.is_some())
    {
        draft.push(path, Operation::RemoveFolder);
    } else if wanted.is_none() {
        draft.push_checked(path, Operation::Remove, draft.checks(path, true));
    }
    let Some(wanted @ Snapshot { uid, gid, mode, .. }) = wanted else { return Ok(()) };
    let permissions = Permissions { uid, gid, mode, ..Permissions::default() };
    if entry.kept.is_none() {
        return draft.correct(path, &permissions).map(drop);
    }
    let copy = kept_copy(facts, entry)?;
    let found = copy.as_ref().map(|copy| facts.entry(copy)).transpose()?.flatten();
    let Some((source, stat)) = copy.zip(found) else { return Err(not_kept(path)) };
    if (now, stat.kind) == (Some(Kind::File), Kind::File) {
        let options = WriteOptions {
            permissions,
            in_place: entry.in_place,
            hide_diff: true,
            ..WriteOptions::default()
        };
        return draft
            .write(path, Content::OnHost { path: source, size: stat.size }, &options)
            .map(drop);
    }
    draft.parent(path, None)?;
    let content =
        (stat.kind != Kind::Special).then(|| content(facts, &source, None)).transpose()?;
    let (snapshot, checks) = (Snapshot::of(&stat, content), draft.checks(path, true));
    draft.push_checked(path, Operation::CopyFrom { source, snapshot }, checks);
    if wanted.difference(&stat).is_some() {
        draft.push(path, Operation::Own { uid, gid });
        mode.into_iter().for_each(|mode| draft.push(path, Operation::Mode { mode }));
    }
    Ok(())
}

pub(super) fn not_kept(path: &Path) -> PlanError {
    let cause = "it was too large, the disk was short of room, or it is more than 30 days old";
    PlanError::Failed(format!("The old content of {} was not kept: {cause}", path.display()))
}

fn package_removal<'s>(entries: &[&Entry]) -> Plan<'s> {
    let names = entries.iter().filter_map(|entry| match entry {
        Entry::Package { name, .. } => Some(name.clone()),
        _ => None,
    });
    let names = names.collect_vec();
    let changes =
        names.iter().map(|name| (name, map! { "old" => "", "new" => "removed" })).collect();
    let predicted =
        StateReturn::pending(format!("Would be removed: {}", names.join(", ")), changes);
    let specs = names
        .iter()
        .map(|name| PackageSpec { name: name.clone(), version: Version::Any })
        .collect();
    let remove = Remove { specs, options: Options::default(), purge: false, is_alone: true };
    Plan::op(ResourceId::Packages(names), predicted, Op::Package(PackageOp::Remove(remove).into()))
}

/// A `service.running` that only reacts, and only while there is such a service. The job found it
/// running, so one that has died of the change is started.
pub(super) struct Restart {
    pub(super) name: ServiceNamed,
    pub(super) delegate: Box<dyn State>,
}

impl State for Restart {
    fn plan(&self, _: &Facts) -> Result<Plan<'_>, PlanError> {
        Ok(Plan::unchanged(format!("Service {} needs no restart", self.name.0)))
    }

    fn react(&self, facts: &Facts, watch: &Watch) -> Option<Result<Plan<'_>, PlanError>> {
        match facts.get(&self.name) {
            Ok(service) if service.exists => self.delegate.react(facts, watch),
            found => Some(found.and_then(|_| self.plan(facts))),
        }
    }

    fn reaction_includes_plan(&self) -> bool {
        true
    }
}

/// A state whose result is known beforehand.
pub(super) struct Known(pub(super) StateReturn);

impl State for Known {
    fn plan(&self, _: &Facts) -> Result<Plan<'_>, PlanError> {
        Ok(Plan::Settled(self.0.clone()))
    }
}

//! The states that put back what a job has changed on a host.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use push_compiler::{Chunk, Link, Requisite};

use super::drift::kept_copy;
use super::log::{self, Log};
use super::program::{Builder, Program};
use super::restore::{Restart, conflict, not_kept};
use super::reversal::Reversal;
use crate::facts::{Facts, PlanError, observe};
use crate::host::Host;
use crate::host::record::{Entry, Origin, Reaction};
use crate::platform::init::ServiceNamed;
use crate::result::{Error, StateReturn};

/// A job has a log for each of its steps on a host, and for each time it was resumed.
const MOST_LOGS: usize = 1000;

/// `None` if the host has no log of `job`.
pub async fn undo(host: &Host, job: &str) -> Result<Option<Program>, Error> {
    let mut logs = log::read(host, job, MOST_LOGS, "").await?;
    // Two entries of a roster may be one machine.
    let is_own = |log: &Log| log.header.as_ref().is_none_or(|it| it.host == host.renderer().id());
    if logs.iter().any(is_own) {
        logs.retain(is_own);
    }
    if logs.is_empty() {
        return Ok(None);
    }
    let is_whole = logs.iter().all(|log| log.is_whole);
    let mut reversals = Reversal::net(logs.into_iter().flat_map(|log| log.changes));
    reversals.retain(|it| !it.is_void() && !matches!(it.entry, Entry::Item { .. }));
    reversals.reverse();
    let obstacles = observe(host, |facts| obstacles(facts, &reversals)).await?;

    let mut builder = Builder::new(&format!("undo of {job}"), &reversals);
    if !is_whole {
        let reason = "The job's log is incomplete, so it may have made further changes, which are not undone";
        builder.leave_out("the rest of the job", reason.into());
    }
    let mut due = Vec::new();
    for (reversal, obstacle) in reversals.into_iter().zip(obstacles) {
        match obstacle {
            Some(reason) => builder.leave_out(&reversal.entry.subject(), reason),
            None => due.push(reversal),
        }
    }
    let (irreversible, due): (Vec<_>, Vec<_>) =
        due.into_iter().partition(|it| matches!(it.entry, Entry::NoInverse));
    let reactions = reactions(&due);
    list_what_is_left(&mut builder, &irreversible, &reactions);
    restore_and_restart(&mut builder, due, reactions);
    Ok(Some(builder.finish()))
}

impl Program {
    /// For a host without a log of `job`. That is a failure if the job is known to have changed it.
    pub fn without_log(job: &str, was_changed: bool) -> Self {
        let mut builder = Builder::new(&format!("undo of {job}"), &[]);
        match was_changed {
            true => builder
                .leave_out(job, format!("There is no log of job {job} here, so nothing is undone")),
            false => builder.report(
                job,
                "undo.none",
                StateReturn::unchanged("The job has no changes on record here"),
            ),
        }
        builder.finish()
    }
}

/// For each reversal, why it cannot be made, where that does not depend on the others.
fn obstacles(facts: &Facts, reversals: &[Reversal]) -> Result<Vec<Option<String>>, PlanError> {
    let leaving = reversals.iter().filter_map(|reversal| match &reversal.entry {
        Entry::Move { to, .. } => Some(to.clone()),
        entry => reversal.path().filter(|_| entry.is_creation()).cloned(),
    });
    let (leaving, mut obstacles): (HashSet<PathBuf>, _) = (leaving.collect(), Vec::new());
    PlanError::for_each(reversals, |reversal| {
        let obstacle = match (&reversal.entry, reversal.foreign_child(facts, &leaving)?) {
            (entry, Some(child)) => {
                Some(conflict(&entry.subject(), &format!("it holds {}", child.display())))
            }
            (Entry::Path(entry), _)
                if entry.kept.is_some() && kept_copy(facts, entry)?.is_none() =>
            {
                (!reversal.is_restored(facts)?).then(|| not_kept(&entry.path))
            }
            _ => None,
        };
        obstacles.push(if let Some(PlanError::Failed(reason)) = obstacle {
            Some(reason)
        } else {
            None
        });
        Ok(())
    })?;
    Ok(obstacles)
}

/// By their place in the job's order. A service that the job started is stopped instead.
fn reactions(due: &[Reversal]) -> BTreeMap<(usize, String), Reaction> {
    let is_stopped = |reaction: &Reaction| {
        reaction.function == "service.running"
            && due.iter().any(|it| matches!(&it.entry, Entry::Service { name, inverse, .. } if *name == reaction.name && inverse == "service.dead"))
    };
    let origins = due.iter().flat_map(|reversal| &reversal.origins).unique_by(|it| Arc::as_ptr(it));
    let mut all: BTreeMap<_, _> = origins
        .flat_map(|origin| &origin.reactions)
        .map(|it| ((it.position, it.id.clone()), it.clone()))
        .collect();
    all.retain(|_, reaction| !is_stopped(reaction));
    all
}

fn list_what_is_left(
    builder: &mut Builder,
    irreversible: &[Reversal],
    reactions: &BTreeMap<(usize, String), Reaction>,
) {
    let is_reaction = |it: &Origin| {
        reactions.values().any(|own| (&own.id, &own.function) == (&it.id, &it.function))
    };
    let origins = irreversible.iter().rev().flat_map(|reversal| &reversal.origins);
    for origin in origins.filter(|it| !is_reaction(it)).unique_by(|it| (&it.id, &it.function)) {
        match origin.id.as_str() {
            "" => builder.leave_out("the call", "What the function has done has no inverse".into()),
            id => builder
                .leave_out(id, format!("What {} '{id}' has done has no inverse", origin.function)),
        }
    }
    for Reaction { id, function, .. } in reactions.values().filter(|it| !it.is_runnable()) {
        let cause = "it holds a secret, or needs the tree";
        builder.leave_out(
            id,
            format!("{function} '{id}' reacts to what is undone, but is not run: {cause}"),
        );
    }
}

fn restore_and_restart(
    builder: &mut Builder,
    due: Vec<Reversal>,
    reactions: BTreeMap<(usize, String), Reaction>,
) {
    let mut sources = BTreeMap::<_, Vec<usize>>::new();
    for group in groups(due) {
        let triggered = group.iter().flat_map(|it| &it.origins).flat_map(|it| &it.reactions);
        let triggered = triggered.map(|it| (it.position, it.id.clone())).unique().collect_vec();
        let id = group.iter().map(|it| it.entry.subject()).join(", ").replace(", package ", ", ");
        let Some(index) = builder.restore(&id, group) else { continue };
        triggered.into_iter().for_each(|key| sources.entry(key).or_default().push(index));
    }
    for (key, reaction) in reactions.into_iter().filter(|(_, it)| it.is_runnable()) {
        let Reaction { id, sls, function, name, arguments, .. } = reaction;
        // It has the tag of the tree's own state, so that a later run takes over a trigger that it leaves.
        let mut chunk = Chunk::new(&id, &function, &name, arguments, builder.place.clone());
        chunk.sls = sls;
        let mut declaration = builder.declare(&chunk);
        if function == "service.running" {
            declaration.state =
                Box::new(Restart { name: ServiceNamed(name), delegate: declaration.state });
        }
        let kind =
            if function == "cmd.run" { Requisite::OnChangesAny } else { Requisite::WatchAny };
        let links = sources
            .remove(&key)
            .unwrap_or_default()
            .into_iter()
            .map(|target| Link { kind, target });
        builder.push(chunk, links.collect(), declaration);
    }
}

/// The packages of one state may depend on each other. Old versions come back before new packages go.
fn groups(due: Vec<Reversal>) -> Vec<Vec<Reversal>> {
    let go_together = |one: &Reversal, next: &Reversal| {
        [one, next].iter().all(|it| matches!(it.entry, Entry::Package { .. }))
            && one.origins.first().map(Arc::as_ptr) == next.origins.first().map(Arc::as_ptr)
    };
    let split = |row: &[Reversal]| {
        let (new, old): (Vec<_>, Vec<_>) =
            row.iter().rev().cloned().partition(|it| it.entry.is_creation());
        [old, new]
    };
    due.chunk_by(go_together).flat_map(split).filter(|group| !group.is_empty()).collect()
}

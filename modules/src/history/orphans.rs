//! What push has created, and no state names any more.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use push_compiler::{Graph, Selection, compile, compile_top};

use super::claims::Claims;
use super::drift::ANY_VERSION;
use super::ownership::{Owned, OwnerScope, Ownership};
use super::program::{Builder, Program, users_among};
use super::reversal::Reversal;
use crate::facts::{Facts, PlanError, observe};
use crate::host::Host;
use crate::host::record::{AccountEntry, AccountKind, Entry};
use crate::host::rendering::compute;
use crate::result::Error;

/// Between the packages that one state removes.
const SEPARATOR: &str = "; ";

/// What a look at the host has shown of an orphan.
enum Standing {
    Removable,
    /// It is there no more.
    Gone,
    /// A state names it, by way of a link.
    Named,
    /// Why it must stay.
    Spared(String),
}

impl Ownership {
    /// The states that would remove the orphans, in reverse order of need. With `prunes`, those
    /// that must stay are forgotten. With `only`, it has no state but for those ids.
    pub async fn orphans(
        &mut self,
        host: &Host,
        graph: &Graph,
        scope: &OwnerScope,
        prunes: bool,
        only: Option<&[String]>,
    ) -> Result<Program, Error> {
        let claims = Claims::of(graph.chunks().iter().filter(|_| !self.things.is_empty()));
        let (mut keys, mut notices) = (self.judge(host, graph, &claims, scope), Vec::new());
        keys.retain(|key| only.is_none_or(|only| only.contains(&self.things[key].label())));
        if !keys.is_empty() && !scope.is_highstate && only.is_none() {
            // Its state may have moved to a file that this run lacks.
            let highstate = highstate(host).await?;
            let claims = Claims::of(highstate.iter().flat_map(Graph::chunks));
            keys.retain(|key| {
                claims.claimants(&self.things[key].entry, &self.things[key].name).is_empty()
            });
            if highstate.is_none() && !std::mem::take(&mut keys).is_empty() {
                notices.push("some of what push created may be left behind; only a run of the whole highstate can tell".into());
            }
        }
        keys.reverse();
        keys.sort_by_key(|key| rank(&self.things[key].entry));
        let reversals = keys.iter().map(|key| self.things[key].reversal()).collect_vec();
        let standings = observe(host, |facts| standings(facts, &claims, &reversals)).await?;
        let mut removable = Vec::new();
        for ((key, reversal), standing) in keys.iter().zip(reversals).zip(standings) {
            let label = self.things[key].label();
            match standing {
                Standing::Removable => removable.push((label, reversal)),
                Standing::Named => {}
                Standing::Gone => drop(self.things.shift_remove(key)),
                Standing::Spared(reason) => {
                    notices
                        .push(format!("{label} has left the tree, but is never pruned: {reason}"));
                    prunes.then(|| self.things.shift_remove(key));
                }
            }
        }
        let (labels, reversals): (Vec<_>, Vec<_>) = removable.into_iter().unzip();
        let mut builder = Builder::new("left the tree", &reversals);
        builder.notices = notices;
        let is_package = |it: &(String, Reversal)| matches!(it.1.entry, Entry::Package { .. });
        let all = labels.into_iter().zip(reversals).collect_vec();
        for group in all.chunk_by(|one, next| is_package(one) && is_package(next)) {
            builder.restore(
                &group.iter().map(|it| &it.0).join(SEPARATOR),
                group.iter().map(|it| it.1.clone()).collect(),
            );
        }
        Ok(builder.finish())
    }
}

impl Program {
    /// The orphans that it removes, one by one.
    pub fn labels(&self) -> Vec<String> {
        let ids = self.graph.chunks().iter().filter(|it| it.function != "present").map(|it| &it.id);
        let split = |id: &'_ String| match id.starts_with("package ") {
            true => id.split(SEPARATOR).map(str::to_owned).collect(),
            false => vec![id.clone()],
        };
        ids.flat_map(split).collect()
    }
}

impl Owned {
    fn reversal(&self) -> Reversal {
        let mut entry = self.entry.clone();
        if let Entry::Package { after, .. } = &mut entry {
            // An upgrade from outside push does not make a package somebody else's.
            ANY_VERSION.clone_into(after);
        }
        Reversal::of(entry)
    }

    /// Such as `user deploy, of 'deploy' in users`.
    fn label(&self) -> String {
        let (subject, sls) = (self.entry.subject(), self.owners.first().map_or("", |it| &it.sls));
        match self.state == subject || subject.ends_with(&format!(" {}", self.state)) {
            true => format!("{subject}, of {sls}"),
            false => format!("{subject}, of '{}' in {sls}", self.state),
        }
    }
}

/// `None` if it cannot be compiled without running something on the host.
async fn highstate(host: &Host) -> Result<Option<Graph>, Error> {
    let host = host.clone();
    compute(move || {
        let graph = host.render_offline(|renderer, asker| {
            let saltenv =
                renderer.opts().get("saltenv").and_then(|it| it.as_str()).unwrap_or("base");
            if renderer.tree().find(saltenv, "top.sls").is_none()
                || compile_top(renderer, asker)?.is_empty()
            {
                return Ok(Graph::default());
            }
            compile(renderer, asker, &Selection::Top)
        });
        graph?.ok()
    })
    .await
}

/// Keys and jobs go first, then paths from the deepest up, and last what those may belong to.
fn rank(entry: &Entry) -> (u8, Reverse<usize>) {
    match entry {
        Entry::Path(entry) => (1, Reverse(entry.path.iter().count())),
        Entry::Package { .. } => (2, Reverse(0)),
        Entry::Account(AccountEntry { kind: AccountKind::User, .. }) => (3, Reverse(0)),
        Entry::Account(_) => (4, Reverse(0)),
        _ => (0, Reverse(0)),
    }
}

fn standings(
    facts: &Facts,
    claims: &Claims,
    reversals: &[Reversal],
) -> Result<Vec<Standing>, PlanError> {
    let (users, mut leaving, mut standings) = (users_among(reversals), HashSet::new(), Vec::new());
    PlanError::for_each(reversals, |reversal| {
        let standing = match standing(facts, claims, reversal, &users, &leaving) {
            Err(PlanError::Failed(reason)) => Standing::Spared(reason),
            standing => standing?,
        };
        leaving
            .extend(reversal.path().filter(|_| matches!(standing, Standing::Removable)).cloned());
        standings.push(standing);
        Ok(())
    })?;
    Ok(standings)
}

fn standing(
    facts: &Facts,
    claims: &Claims,
    reversal: &Reversal,
    users: &HashSet<String>,
    leaving: &HashSet<PathBuf>,
) -> Result<Standing, PlanError> {
    let ((is_gone, drift), child) = PlanError::both(
        PlanError::both(reversal.is_restored(facts), reversal.drift(facts, users)),
        reversal.foreign_child(facts, leaving),
    )?;
    if let Some(path) = reversal.path().filter(|_| !is_gone) {
        let mut is_named = false;
        let compared = PlanError::for_each(claims.spellings(path), |other| {
            is_named |= facts.entry_path(other)? == *path;
            Ok(())
        });
        let ((), is_home) = PlanError::both(compared, is_home(facts, path))?;
        if is_named {
            return Ok(Standing::Named);
        } else if is_home {
            return Ok(Standing::Spared("it is a user's home".into()));
        }
    }
    Ok(match (drift, child) {
        _ if is_gone => Standing::Gone,
        (Some(drift), _) => Standing::Spared(format!("it has changed since push left it: {drift}")),
        (_, Some(child)) => Standing::Spared(format!("it holds {}", child.display())),
        _ => Standing::Removable,
    })
}

fn is_home(facts: &Facts, path: &Path) -> Result<bool, PlanError> {
    let passwd = facts.text("/etc/passwd".as_ref())?.unwrap_or_default();
    Ok(passwd
        .as_str()
        .lines()
        .any(|line| line.split(':').nth(5).is_some_and(|home| Path::new(home) == path)))
}

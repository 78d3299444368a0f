//! What a state's requisites make of it, once their targets have results.

use itertools::Itertools;
use push_compiler::Requisite::*;
use push_compiler::{Chunk, Link, Requisite};
use push_modules::Outcome;

/// As much of an outcome as other states depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Standing {
    pub(super) result: Option<bool>,
    pub(super) changed: bool,
    /// False if its own requisites kept it from running.
    pub(super) ran: bool,
}

impl Standing {
    pub(super) fn of(outcome: &Outcome, ran: bool) -> Self {
        Self { result: outcome.result, changed: !outcome.changes.is_empty(), ran }
    }

    pub(super) fn failed(self) -> bool {
        self.result == Some(false)
    }

    fn passed(self) -> bool {
        self.result == Some(true)
    }

    fn made_changes(self) -> bool {
        self.changed && !self.failed()
    }
}

pub(super) enum Trigger {
    /// With a watch if the state should also react.
    Run(Option<push_modules::Watch>),
    NotRun(Outcome),
}

/// `standing` gives a link's target: for `prereq`, as its dry run found it.
pub(super) fn decide(
    links: &[Link],
    chunks: &[Chunk],
    standing: impl Fn(&Link) -> Option<Standing>,
) -> Trigger {
    let of = |kinds: &'static [Requisite]| {
        let links = links.iter().filter(|link| kinds.contains(&link.kind));
        links.filter_map(|link| Some((&chunks[link.target], standing(link)?)))
    };
    let any = |kinds, test: fn(Standing) -> bool| of(kinds).any(|(_, standing)| test(standing));
    let not_run = |reason: &str| Trigger::NotRun(Outcome::unchanged(format!("Not run: {reason}")));

    let none_good = |kind| any(kind, Standing::failed) && !any(kind, |it| it.ran && !it.failed());
    if any(&[Require, Watch, Prereq, Prerequired], Standing::failed)
        || none_good(&[RequireAny])
        || none_good(&[WatchAny])
    {
        let failed = of(&[Require, RequireAny, Watch, WatchAny, Prereq, Prerequired])
            .filter(|(_, it)| it.failed());
        let names =
            failed.map(|(chunk, _)| format!("{}.{}", chunk.sls, chunk.id)).unique().join(", ");
        return Trigger::NotRun(Outcome::failed(format!("One or more requisite failed: {names}")));
    }
    if any(&[Prereq], Standing::passed) {
        let is_needed = any(&[Prereq], |it| it.result.is_none());
        return if is_needed {
            Trigger::Run(None)
        } else {
            not_run("nothing that it prepares for will change")
        };
    }

    // In a dry run, a pending state may yet fail, so it sets `onfail` off.
    let none_failed = |kind| any(kind, Standing::passed) && !any(kind, |it| it.ran && !it.passed());
    let onfail_is_quiet =
        none_failed(&[OnFail]) || none_failed(&[OnFailAny]) || any(&[OnFailAll], Standing::passed);
    let onchanges_fired = any(&[OnChanges, OnChangesAny], Standing::made_changes);
    let changed = of(&[Watch, WatchAny]).filter(|(_, standing)| standing.made_changes());
    let changed: Vec<_> =
        changed.map(|(chunk, _)| format!("{}: {}", chunk.state, chunk.id)).collect();

    if onfail_is_quiet && (!onchanges_fired || changed.is_empty()) {
        not_run("its onfail requisites did not fail")
    } else if !onchanges_fired && any(&[OnChanges, OnChangesAny], |_| true) {
        not_run("none of its onchanges requisites changed")
    } else {
        Trigger::Run((!changed.is_empty()).then_some(push_modules::Watch { changed }))
    }
}

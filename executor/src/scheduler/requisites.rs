//! What a state's requisites make of it, once their targets have results.

use itertools::Itertools;
use push_compiler::Requisite::*;
use push_compiler::{Chunk, Link, Requisite};
use push_modules::StateReturn;

/// As much of an outcome as other states depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RequisiteStatus {
    pub(super) result: Option<bool>,
    pub(super) changed: bool,
    /// False if its own requisites kept it from running.
    pub(super) ran: bool,
}

impl RequisiteStatus {
    pub(super) fn of(outcome: &StateReturn, ran: bool) -> Self {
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

pub(super) enum Decision {
    /// With a watch if the state should also react.
    Run(Option<push_modules::Watch>),
    NotRun(StateReturn),
}

/// `standing` gives a link's target: for `prereq`, as its dry run found it.
pub(super) fn decide(
    links: &[Link],
    chunks: &[Chunk],
    status: impl Fn(&Link) -> Option<RequisiteStatus>,
) -> Decision {
    let of = |kinds: &'static [Requisite]| {
        let links = links.iter().filter(|link| kinds.contains(&link.kind));
        links.filter_map(|link| Some((&chunks[link.target], status(link)?)))
    };
    let any = |kinds, test: fn(RequisiteStatus) -> bool| of(kinds).any(|(_, status)| test(status));
    let not_run =
        |reason: &str| Decision::NotRun(StateReturn::unchanged(format!("Not run: {reason}")));

    let none_good =
        |kind| any(kind, RequisiteStatus::failed) && !any(kind, |it| it.ran && !it.failed());
    if any(&[Require, Watch, Prereq, Prerequired], RequisiteStatus::failed)
        || none_good(&[RequireAny])
        || none_good(&[WatchAny])
    {
        let failed = of(&[Require, RequireAny, Watch, WatchAny, Prereq, Prerequired])
            .filter(|(_, it)| it.failed());
        let names =
            failed.map(|(chunk, _)| format!("{}.{}", chunk.sls, chunk.id)).unique().join(", ");
        return Decision::NotRun(StateReturn::failed(format!(
            "One or more requisite failed: {names}"
        )));
    }
    if any(&[Prereq], RequisiteStatus::passed) {
        let is_needed = any(&[Prereq], |it| it.result.is_none());
        return if is_needed {
            Decision::Run(None)
        } else {
            not_run("nothing that it prepares for will change")
        };
    }

    // In a dry run, a pending state may yet fail, so it sets `onfail` off.
    let none_failed =
        |kind| any(kind, RequisiteStatus::passed) && !any(kind, |it| it.ran && !it.passed());
    let onfail_is_quiet = none_failed(&[OnFail])
        || none_failed(&[OnFailAny])
        || any(&[OnFailAll], RequisiteStatus::passed);
    let onchanges_fired = any(&[OnChanges, OnChangesAny], RequisiteStatus::made_changes);
    let changed = of(&[Watch, WatchAny]).filter(|(_, status)| status.made_changes());
    let changed: Vec<_> =
        changed.map(|(chunk, _)| format!("{}: {}", chunk.state, chunk.id)).collect();

    if onfail_is_quiet && (!onchanges_fired || changed.is_empty()) {
        not_run("its onfail requisites did not fail")
    } else if !onchanges_fired && any(&[OnChanges, OnChangesAny], |_| true) {
        not_run("none of its onchanges requisites changed")
    } else {
        Decision::Run((!changed.is_empty()).then_some(push_modules::Watch { changed }))
    }
}

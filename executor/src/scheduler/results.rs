//! The results so far, and their reporting.

use std::time::{Duration, Instant, SystemTime};

use push_compiler::{Chunk, Link, Requisite};
use push_modules::{Controls, StateReturn};
use push_value::{Map, map};

use super::checkpoints::Checkpoints;
use super::requisites::{Decision, RequisiteStatus};
use super::{ParsedGraph, Progress, Report, requisites};
use crate::model::StateResult;

const HIDDEN: &str = "(hidden by no_log)";

#[derive(Clone, Copy)]
pub(super) struct Timing {
    pub(super) started: SystemTime,
    pub(super) duration: Duration,
}

pub(super) struct Stopwatch(SystemTime, Instant);

impl Stopwatch {
    pub(super) fn start() -> Self {
        Self(SystemTime::now(), Instant::now())
    }

    pub(super) fn read(&self) -> Timing {
        Timing { started: self.0, duration: self.1.elapsed() }
    }
}

pub(super) struct Results<'r> {
    parsed: &'r ParsedGraph,
    report: Report<'r>,
    pub(super) checkpoints: Checkpoints<'r>,
    /// By chunk. Those of a batch that has not been sent are assumed.
    pub(super) statuses: Vec<Option<RequisiteStatus>>,
    /// By chunk, from the dry runs for `prereq`.
    pub(super) predicted: Vec<Option<RequisiteStatus>>,
    run_numbers: std::ops::RangeFrom<usize>,
}

impl<'r> Results<'r> {
    pub(super) fn new(
        parsed: &'r ParsedGraph,
        checkpoints: Checkpoints<'r>,
        first_run_number: usize,
        report: Report<'r>,
    ) -> Self {
        let none = vec![None; parsed.declarations.len()];
        Self {
            parsed,
            report,
            checkpoints,
            statuses: none.clone(),
            predicted: none,
            run_numbers: first_run_number..,
        }
    }

    /// `changed_earlier` tells whether a change of that chunk in an earlier run still counts.
    pub(super) fn decide(
        &self,
        links: &[Link],
        changed_earlier: impl Fn(usize, RequisiteStatus) -> bool,
    ) -> Decision {
        requisites::decide(links, self.parsed.graph.chunks(), |link| match link.kind {
            Requisite::Prereq => self.predicted[link.target],
            _ => self.statuses[link.target].map(|now| RequisiteStatus {
                changed: now.changed || changed_earlier(link.target, now),
                ..now
            }),
        })
    }

    /// The state's result under an earlier controller, if that is to stand.
    pub(super) fn load(&self, chunk: usize) -> Option<(StateReturn, bool, Timing)> {
        let checkpoint = self.checkpoints.state(chunk)?;
        checkpoint.load().filter(|_| !self.parsed.declarations[chunk].state.prepares_the_run())
    }

    pub(super) fn has_changed(&self, chunk: usize) -> bool {
        self.statuses[chunk].is_some_and(|status| status.changed)
    }

    pub(super) fn next_run_number(&mut self) -> usize {
        self.run_numbers.next().unwrap_or(usize::MAX)
    }

    pub(super) fn announce(&self, chunk: &Chunk) {
        (self.report)(Progress::Started(chunk));
    }

    pub(super) fn publish(
        &self,
        chunk: &Chunk,
        controls: &Controls,
        outcome: StateReturn,
        timing: Timing,
        run_number: usize,
    ) {
        let result = result(chunk, as_shown(controls, outcome), timing, run_number);
        if let Some(suffix) = &controls.fire_event {
            (self.report)(Progress::Fired(suffix, &result));
        }
        self.publish_result(result);
    }

    pub(super) fn publish_result(&self, result: StateResult) {
        (self.report)(Progress::Finished(Box::new(result)));
    }
}

pub(super) fn as_shown(controls: &Controls, mut outcome: StateReturn) -> StateReturn {
    if controls.no_log {
        HIDDEN.clone_into(&mut outcome.comment);
        outcome.changes = if outcome.changes.is_empty() {
            Map::new()
        } else {
            map! { "changes" => HIDDEN }
        };
    }
    outcome
}

fn result(chunk: &Chunk, outcome: StateReturn, timing: Timing, run_number: usize) -> StateResult {
    StateResult {
        tag: chunk.tag(),
        id: chunk.id.clone(),
        sls: chunk.sls.clone(),
        function: format!("{}.{}", chunk.state, chunk.function),
        name: chunk.name.clone(),
        place: chunk.place.clone(),
        result: outcome.result,
        changes: outcome.changes,
        comment: outcome.comment,
        warnings: outcome.warnings,
        started: timing.started,
        duration: timing.duration,
        run_number,
    }
}

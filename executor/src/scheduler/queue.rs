//! Which step comes next.

use std::collections::{BTreeSet, HashMap};

use push_compiler::{Link, Requisite};

use super::{ParsedGraph, conflicts};

pub(super) struct Step<'p> {
    pub(super) chunk: usize,
    /// A dry run of the chunk, for the states that have it as a `prereq`.
    pub(super) looks_ahead: bool,
    /// Whether later steps may start while this one runs.
    pub(super) is_concurrent: bool,
    pub(super) links: &'p [Link],
    waits_for: Vec<usize>,
}

impl Step<'_> {
    /// Whether only a failure can keep it from running.
    pub(super) fn is_unconditional(&self) -> bool {
        use Requisite::{Require, RequireAny, Watch, WatchAny};
        !self.looks_ahead
            && self
                .links
                .iter()
                .all(|link| matches!(link.kind, Require | RequireAny | Watch | WatchAny))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Unstarted,
    /// Running beside the others.
    Concurrent,
    Done,
}

pub(super) enum Next {
    Step(usize),
    /// Nothing can start until a step that runs aside has finished.
    Wait,
    End,
}

pub(super) struct ReadyQueue<'p> {
    pub(super) steps: Vec<Step<'p>>,
    stages: Vec<Stage>,
    due: BTreeSet<usize>,
    /// Steps that have been passed over, under the step that they wait for.
    parked: HashMap<usize, Vec<usize>>,
    concurrent: usize,
}

impl<'p> ReadyQueue<'p> {
    pub(super) fn new(parsed: &'p ParsedGraph, all_concurrent: bool) -> Self {
        let graph = &parsed.graph;
        let mut look_aheads = graph.look_aheads().iter().peekable();
        let mut steps = Vec::new();
        for (chunk, declaration) in parsed.declarations.iter().enumerate() {
            let step = |chunk, looks_ahead, is_concurrent, links| Step {
                chunk,
                looks_ahead,
                is_concurrent,
                links,
                waits_for: Vec::new(),
            };
            while let Some(ahead) = look_aheads.next_if(|ahead| ahead.before <= chunk) {
                steps.push(step(ahead.chunk, true, all_concurrent, &ahead.links));
            }
            steps.push(step(
                chunk,
                false,
                all_concurrent || declaration.controls.parallel,
                graph.requisites(chunk),
            ));
        }

        let index: HashMap<_, _> = steps
            .iter()
            .enumerate()
            .map(|(at, step)| ((step.chunk, step.looks_ahead), at))
            .collect();
        let conflicts =
            if all_concurrent { conflicts::edges(&parsed.declarations) } else { Vec::new() };
        for (at, step) in steps.iter_mut().enumerate() {
            let links = step.links.iter().filter(|link| link.kind != Requisite::Listen);
            let targets = (links.map(|link| (link.target, link.kind == Requisite::Prereq)))
                .chain(conflicts.get(step.chunk).into_iter().flatten().map(|chunk| (*chunk, false)))
                .chain([(step.chunk, true)]);
            step.waits_for = targets
                .filter_map(|target| index.get(&target).copied())
                .filter(|other| *other < at)
                .collect();
        }
        Self {
            stages: vec![Stage::Unstarted; steps.len()],
            due: (0..steps.len()).collect(),
            parked: HashMap::new(),
            concurrent: 0,
            steps,
        }
    }

    /// As in Salt, an ordinary step holds up all later ones while it waits for one that runs aside,
    /// but is passed over if that one has not even started.
    pub(super) fn next(&mut self) -> Next {
        while let Some(&at) = self.due.first() {
            let step = &self.steps[at];
            let in_stage =
                |stage| step.waits_for.iter().rfind(|other| self.stages[**other] == stage);
            match (in_stage(Stage::Unstarted), in_stage(Stage::Concurrent)) {
                (None, None) => return Next::Step(at),
                (None, Some(_)) if !step.is_concurrent => return Next::Wait,
                (Some(&other), _) | (None, Some(&other)) => {
                    self.due.remove(&at);
                    self.parked.entry(other).or_default().push(at);
                }
            }
        }
        if self.concurrent > 0 { Next::Wait } else { Next::End }
    }

    /// The steps that are due, in order.
    pub(super) fn upcoming(&self) -> impl Iterator<Item = &Step<'p>> {
        self.due.iter().map(|at| &self.steps[*at])
    }

    pub(super) fn has_concurrent_steps(&self) -> bool {
        self.concurrent > 0
    }

    pub(super) fn start_concurrent(&mut self, at: usize) {
        self.due.remove(&at);
        self.stages[at] = Stage::Concurrent;
        self.concurrent += 1;
    }

    pub(super) fn finish(&mut self, at: usize) {
        self.due.remove(&at);
        self.concurrent -= usize::from(self.stages[at] == Stage::Concurrent);
        self.stages[at] = Stage::Done;
        self.due.extend(self.parked.remove(&at).into_iter().flatten());
    }

    /// Takes back a step that was finished on an assumption.
    pub(super) fn reopen(&mut self, at: usize) {
        self.stages[at] = Stage::Unstarted;
        self.due.insert(at);
    }
}

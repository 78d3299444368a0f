//! The loop that takes a host through its agenda.

use std::collections::HashMap;

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt};
use push_modules::{Declaration, Facts, Host, Needs, Outcome, Stale, TriggerKind, Watch};
use push_transport::Error;

use super::agenda::{Agenda, Next, Step};
use super::batch::{Batch, Entry, Fate};
use super::ledger::{Ledger, Stopwatch, Timing};
use super::memory::Memory;
use super::pending_triggers::PendingTriggers;
use super::reach::{self, Reach};
use super::requisites::{Standing, Trigger};
use super::sketch::{Sketch, Sketcher, Unforeseen};
use super::turn::{Mode, Turn};
use super::{Ending, Options, Program, Progress, Report, listeners};

/// A turn that was taken beside the others.
struct Landing {
    step: usize,
    run_number: usize,
    outcome: Result<Outcome, Error>,
    timing: Timing,
    has_acted: bool,
}

struct Runner<'r> {
    host: &'r Host,
    program: &'r Program,
    options: &'r Options<'r>,
    report: Report<'r>,
    agenda: Agenda<'r>,
    ledger: Ledger<'r>,
    facts: Facts,
    batch: Batch,
    may_merge: bool,
    /// By step: what its guards' tests have said in batches that they stopped.
    verdicts: HashMap<usize, Vec<bool>>,
    /// By step: the precondition that stopped it in a batch.
    stale: HashMap<usize, Stale>,
    reach: Reach,
    triggers: PendingTriggers<'r>,
    /// A `failhard` state has failed.
    is_halted: bool,
    launches: UnboundedSender<BoxFuture<'r, Landing>>,
    landings: UnboundedReceiver<Landing>,
}

pub(super) async fn run(
    host: &Host,
    program: &Program,
    options: &Options<'_>,
    report: Report<'_>,
) -> Result<Ending, Error> {
    let (launches, launched) = unbounded();
    let (landed, landings) = unbounded();
    let runner = Runner {
        host,
        program,
        options,
        report,
        agenda: Agenda::new(program, options.parallel),
        ledger: Ledger::new(program, Memory::new(options.journal, program), report),
        facts: Facts::new(host),
        batch: Batch::default(),
        may_merge: true,
        verdicts: HashMap::new(),
        stale: HashMap::new(),
        reach: Reach::default(),
        triggers: PendingTriggers::new(host, program, options, report),
        is_halted: false,
        launches,
        landings,
    };
    let aside = launched.buffer_unordered(options.at_once.max(1)).map(Ok).forward(landed).boxed();
    let (ending, ()) = tokio::try_join!(runner.run(), aside.map(|_| Ok(())))?;
    Ok(ending)
}

impl<'r> Runner<'r> {
    async fn run(mut self) -> Result<Ending, Error> {
        let needs = self.with_coming(Needs::default());
        tokio::try_join!(self.triggers.load(), reach::read(&mut self.facts, needs))?;

        let mut ending = Ending::Complete;
        while !self.is_halted {
            while let Some(Some(landing)) = self.landings.next().now_or_never() {
                self.land(landing)?;
            }
            self.triggers.send().await?;
            match self.agenda.next() {
                Next::End if self.batch.is_empty() => break,
                _ if self.options.stop.is_cancelled() => {
                    ending = Ending::Stopped;
                    break;
                }
                Next::Step(step) if !self.is_halted => self.advance(step).await?,
                Next::Wait if self.batch.is_empty() => self.await_landing().await?,
                _ => drop(self.flush().await?),
            }
        }
        self.abandon_batch();
        while self.agenda.has_steps_aside() {
            self.await_landing().await?;
        }
        if ending == Ending::Complete {
            let Self { program, options, facts, ledger, triggers, .. } = &mut self;
            ending = listeners::run(program, options, facts, ledger, triggers).await?;
        }
        self.triggers.finish(&self.ledger.standings).await?;
        Ok(ending)
    }

    /// Takes `step`, unless what it had to wait for has changed the agenda.
    async fn advance(&mut self, step: usize) -> Result<(), Error> {
        let Step { chunk, looks_ahead, links, .. } = self.agenda.steps[step];
        if self.ledger.standings[chunk].is_some() {
            // Its requisites settled it when it was looked ahead at.
            self.agenda.finish(step);
            return Ok(());
        }
        if !looks_ahead && let Some((outcome, ran, timing)) = self.ledger.recall(chunk) {
            if self.flush().await? {
                let run_number = self.ledger.next_run_number();
                self.record(step, outcome, ran, timing, run_number);
                self.agenda.finish(step);
            }
            return Ok(());
        }
        let stopwatch = Stopwatch::start();
        let changed_earlier = |source, now| self.triggers.has_changed_earlier(chunk, source, now);
        match self.ledger.trigger(links, changed_earlier) {
            trigger if looks_ahead => self.look_ahead(step, trigger).await,
            Trigger::NotRun(outcome) => {
                self.assume(step, Sketch::settled(outcome), false, stopwatch.read()).await
            }
            Trigger::Run(None) if self.triggers.is_due_without_watch(chunk) => {
                self.run_state(step, Some(Watch::default())).await
            }
            Trigger::Run(watch) => self.run_state(step, watch).await,
        }
    }

    async fn run_state(&mut self, step: usize, watch: Option<Watch>) -> Result<(), Error> {
        let declaration = self.declaration(step);
        let sketcher =
            Sketcher { declaration, watch: watch.as_ref(), is_dry_run: self.options.test };
        let page = self.ledger.memory.state(self.agenda.steps[step].chunk);
        let has_begun = self.stale.contains_key(&step) || page.is_some_and(|page| page.has_begun());
        // In a batch, one slow guard would hold up all the others.
        let may_block = self.options.parallel && declaration.controls.guards.has_tests();
        let can_batch = self.options.batching && !has_begun && !may_block;
        let mut stopwatch = Stopwatch::start();
        loop {
            let known = self.verdicts.get(&step).map_or(&[][..], Vec::as_slice);
            let unforeseen = match can_batch.then(|| sketcher.sketch(&mut self.facts, known)) {
                Some(Ok(sketch)) => return self.assume(step, sketch, true, stopwatch.read()).await,
                Some(Err(unforeseen)) => unforeseen,
                None => Unforeseen::Alone,
            };
            if !self.batch.is_empty() {
                if !self.flush().await? {
                    return Ok(());
                }
                stopwatch = Stopwatch::start();
            }
            let has_read = match unforeseen {
                Unforeseen::Needs(needs) => {
                    let needs = self.with_coming(needs);
                    reach::read(&mut self.facts, needs).await?
                }
                Unforeseen::Alone => false,
            };
            if !has_read {
                return self.take_alone(step, watch.clone()).await;
            }
        }
    }

    /// Adds a step to the batch, and carries on as if it had gone as sketched.
    async fn assume(
        &mut self,
        step: usize,
        sketch: Sketch,
        ran: bool,
        timing: Timing,
    ) -> Result<(), Error> {
        let standing = sketch.outcome.as_ref().map(|outcome| Standing::of(outcome, ran));
        let chunk = self.agenda.steps[step].chunk;
        let notes = if sketch.edits.is_empty() { Vec::new() } else { self.triggers.add(chunk) };
        self.ledger.standings[chunk] = standing;
        self.agenda.finish(step);
        let can_merge = self.may_merge && self.facts.only_adds_files(&sketch.edits);
        self.facts.assume(&sketch.edits);
        self.batch.push(Entry { step, ran, timing, sketch, notes, can_merge });
        if standing.is_none_or(|standing| self.halts(step, standing))
            || self.batch.is_due(self.reach.states())
        {
            self.flush().await?;
        }
        Ok(())
    }

    /// Sends the batch, and tells whether the run may go on from where it had got to.
    async fn flush(&mut self) -> Result<bool, Error> {
        if let Some(step) = self.batch.first_with_work() {
            self.ledger.announce(self.program.chunk(self.agenda.steps[step].chunk));
        }
        let settlement = std::mem::take(&mut self.batch).send(self.host).await?;
        self.may_merge &= !settlement.merge_failed;
        for (entry, fate) in settlement.fates {
            match fate {
                Fate::Finished(outcome) => {
                    let run_number = self.ledger.next_run_number();
                    self.record(entry.step, outcome, entry.ran, entry.timing, run_number);
                }
                Fate::Reopened(verdicts) => {
                    self.reopen(entry.step);
                    self.verdicts.entry(entry.step).or_default().extend(verdicts);
                }
                Fate::Stale(stale) => {
                    self.reopen(entry.step);
                    self.stale.insert(entry.step, stale);
                }
            }
        }
        if settlement.outdates_facts {
            self.facts.forget();
        }
        if settlement.was_surprised {
            self.reach.note_setback();
        }
        Ok(!settlement.was_surprised && !self.is_halted && !self.options.stop.is_cancelled())
    }

    fn abandon_batch(&mut self) {
        for step in std::mem::take(&mut self.batch).steps() {
            self.reopen(step);
        }
    }

    fn reopen(&mut self, step: usize) {
        self.ledger.standings[self.agenda.steps[step].chunk] = None;
        self.agenda.reopen(step);
    }

    /// `needs`, and with them what the coming states will need.
    fn with_coming(&self, mut needs: Needs) -> Needs {
        if self.options.batching {
            needs.extend(self.reach.needs(
                self.program,
                &self.agenda,
                &self.facts,
                self.options.test,
            ));
        }
        needs
    }

    async fn take_alone(&mut self, step: usize, watch: Option<Watch>) -> Result<(), Error> {
        let Step { chunk, is_free, .. } = self.agenda.steps[step];
        let (notes, page) = (self.triggers.add(chunk), self.ledger.memory.state(chunk));
        let (declaration, chunk, report) =
            (self.declaration(step), self.program.chunk(chunk), self.report);
        let mode = if self.options.test { Mode::DryRun } else { Mode::Real };
        let verdicts = self.verdicts.remove(&step).unwrap_or_default();
        let stale = self.stale.remove(&step);
        let run_number = self.ledger.next_run_number();
        let take = async move |facts: &mut Facts| {
            report(Progress::Started(chunk));
            let stopwatch = Stopwatch::start();
            let mut turn =
                Turn::new(declaration, facts, mode).knowing(verdicts, stale).noting(notes).on(page);
            let outcome = turn.take(watch.as_ref()).await;
            Landing {
                step,
                run_number,
                outcome,
                timing: stopwatch.read(),
                has_acted: turn.has_acted,
            }
        };
        if is_free {
            let mut facts = self.facts.fresh();
            self.agenda.set_aside(step);
            drop(self.launches.unbounded_send(async move { take(&mut facts).await }.boxed()));
            return Ok(());
        }
        if !self.options.batching {
            self.facts = self.facts.fresh();
        }
        let landing = take(&mut self.facts).await;
        self.land(landing)
    }

    async fn look_ahead(&mut self, step: usize, trigger: Trigger) -> Result<(), Error> {
        if !self.flush().await? {
            return Ok(());
        }
        let chunk = self.agenda.steps[step].chunk;
        if let Trigger::NotRun(outcome) = trigger {
            self.ledger.foreseen[chunk] = Some(Standing::of(&outcome, false));
            let run_number = self.ledger.next_run_number();
            self.record(step, outcome, false, Stopwatch::start().read(), run_number);
        } else {
            let declaration = self.declaration(step);
            let outcome =
                Turn::new(declaration, &mut self.facts, Mode::LookAhead).take(None).await?;
            self.ledger.foreseen[chunk] = Some(Standing::of(&outcome, true));
        }
        self.agenda.finish(step);
        Ok(())
    }

    async fn await_landing(&mut self) -> Result<(), Error> {
        match self.landings.next().await {
            Some(landing) => self.land(landing),
            None => Ok(()),
        }
    }

    fn land(&mut self, landing: Landing) -> Result<(), Error> {
        self.record(landing.step, landing.outcome?, true, landing.timing, landing.run_number);
        self.agenda.finish(landing.step);
        if landing.has_acted {
            self.facts.forget();
            self.reach.note_setback();
        }
        Ok(())
    }

    fn record(
        &mut self,
        step: usize,
        mut outcome: Outcome,
        ran: bool,
        timing: Timing,
        run_number: usize,
    ) {
        let (chunk, standing) = (self.agenda.steps[step].chunk, Standing::of(&outcome, ran));
        self.ledger.standings[chunk] = Some(standing);
        self.is_halted |= self.halts(step, standing);
        self.reach.note_state();
        if let Some(page) = self.ledger.memory.state(chunk) {
            page.keep(&self.declaration(step).controls, &outcome, ran, timing);
        }
        let key = (chunk, TriggerKind::React);
        self.triggers.conclude(key, &mut outcome, ran, &self.ledger.standings);
        self.ledger.publish(
            self.program.chunk(chunk),
            &self.declaration(step).controls,
            outcome,
            timing,
            run_number,
        );
    }

    fn halts(&self, step: usize, standing: Standing) -> bool {
        standing.failed() && self.declaration(step).controls.failhard && !self.options.test
    }

    fn declaration(&self, step: usize) -> &'r Declaration {
        &self.program.declarations[self.agenda.steps[step].chunk]
    }
}

//! `listen`: reactions that wait until every state has had its turn.

use std::collections::HashSet;

use push_compiler::{Listener, Place};
use push_modules::{Facts, Watch};
use push_transport::Error;
use push_value::Map;

use super::debts::{Debt, Debts};
use super::ledger::{Ledger, Stopwatch};
use super::memory::Page;
use super::turn::{Mode, Turn};
use super::{Ending, Options, Program};
use crate::StateResult;

pub(super) async fn run(
    program: &Program,
    options: &Options<'_>,
    facts: &mut Facts,
    ledger: &mut Ledger<'_>,
    debts: &mut Debts<'_>,
) -> Result<Ending, Error> {
    let mode = if options.test { Mode::DryRun } else { Mode::Real };
    let mut reacted = HashSet::new();
    for listener in program.graph.listeners() {
        let Listener::Found { chunk, source } = *listener else {
            continue;
        };
        let is_due = ledger.has_changed(source) || debts.is_inherited(Debt::Listener(chunk));
        if !is_due || !reacted.insert(chunk) {
            continue;
        }
        if options.stop.is_cancelled() {
            return Ok(Ending::Stopped);
        }
        let declaration = &program.declarations[chunk];
        let mut reaction = program.chunk(chunk).clone();
        reaction.id.insert_str(0, "listener_");
        "mod_watch".clone_into(&mut reaction.function);

        ledger.announce(&reaction);
        let stopwatch = Stopwatch::start();
        let page = ledger.memory.listener(chunk);
        let (outcome, timing) = match page.as_ref().and_then(Page::recall) {
            Some((outcome, _, timing)) => (outcome, timing),
            None => {
                let mut turn = Turn::new(declaration, facts, mode).on(page.clone());
                (turn.react(&Watch::default()).await?, stopwatch.read())
            }
        };
        page.inspect(|page| page.keep(&declaration.controls, &outcome, true, timing));
        let halts = declaration.controls.failhard && outcome.result == Some(false) && !options.test;
        let run_number = ledger.next_run_number();
        ledger.publish(&reaction, &declaration.controls, outcome, timing, run_number);
        debts.discharge(Debt::Listener(chunk), true);
        debts.settle(facts.host().session()).await?;
        if halts {
            break;
        }
    }
    // These were noted before a change that did not come about.
    for listener in program.graph.listeners() {
        if let Listener::Found { chunk, .. } = *listener {
            debts.discharge(Debt::Listener(chunk), false);
        }
    }
    debts.settle(facts.host().session()).await?;
    report_missing(program, ledger);
    Ok(Ending::Complete)
}

fn report_missing(program: &Program, ledger: &mut Ledger) {
    let mut reported = HashSet::new();
    for listener in program.graph.listeners() {
        if let Listener::Missing { module, name, place, sources } = listener
            && sources
                .as_ref()
                .is_none_or(|sources| sources.iter().any(|source| ledger.has_changed(*source)))
            && reported.insert((module, name))
        {
            let result = missing(module, name, place, ledger.next_run_number());
            ledger.publish_result(result);
        }
    }
}

/// Keyed and named as Salt does it.
fn missing(module: &str, name: &str, place: &Place, run_number: usize) -> StateResult {
    let timing = Stopwatch::start().read();
    StateResult {
        tag: format!("Listen_Error_|-listen_{name}_|-listen_{module}_|-Listen_Error"),
        id: format!("listen_{name}"),
        sls: String::new(),
        function: "listen".to_owned(),
        name: format!("listen_{module}:{name}").into(),
        place: place.clone(),
        result: Some(false),
        changes: Map::new(),
        comment: format!("there is no state `{module}: {name}`"),
        warnings: Vec::new(),
        started: timing.started,
        duration: timing.duration,
        run_number,
    }
}

//! `listen`: reactions that wait until every state has had its turn.

use std::collections::HashSet;

use itertools::Itertools;
use push_compiler::{Listener, Place};
use push_modules::{Facts, TriggerKind, Watch};
use push_transport::Error;
use push_value::Map;

use super::ledger::{Ledger, Stopwatch};
use super::memory::Page;
use super::pending_triggers::PendingTriggers;
use super::turn::{Mode, Turn};
use super::{Ending, Options, Program};
use crate::StateResult;

pub(super) async fn run(
    program: &Program,
    options: &Options<'_>,
    facts: &mut Facts,
    ledger: &mut Ledger<'_>,
    triggers: &mut PendingTriggers<'_>,
) -> Result<Ending, Error> {
    let mode = if options.test { Mode::DryRun } else { Mode::Real };
    let inherited = triggers.inherited_listeners();
    let due = program.graph.listeners().iter().filter_map(|listener| match *listener {
        Listener::Found { chunk, source } => {
            (ledger.has_changed(source) || inherited.contains(&chunk)).then_some(chunk)
        }
        Listener::Missing { .. } => None,
    });
    for chunk in due.chain(inherited.iter().copied()).unique().collect_vec() {
        if options.stop.is_cancelled() {
            return Ok(Ending::Stopped);
        }
        let declaration = &program.declarations[chunk];
        let mut reaction = program.chunk(chunk).clone();
        reaction.id.insert_str(0, "listener_");
        "mod_watch".clone_into(&mut reaction.function);

        triggers.send().await?;
        ledger.announce(&reaction);
        let stopwatch = Stopwatch::start();
        let page = ledger.memory.listener(chunk);
        let (mut outcome, timing) = match page.as_ref().and_then(Page::recall) {
            Some((outcome, _, timing)) => (outcome, timing),
            None => {
                let mut turn = Turn::new(declaration, facts, mode).on(page.clone());
                (turn.react(&Watch::default()).await?, stopwatch.read())
            }
        };
        page.inspect(|page| page.keep(&declaration.controls, &outcome, true, timing));
        let halts = declaration.controls.failhard && outcome.result == Some(false) && !options.test;
        let run_number = ledger.next_run_number();
        triggers.conclude((chunk, TriggerKind::Listen), &mut outcome, true, &ledger.standings);
        ledger.publish(&reaction, &declaration.controls, outcome, timing, run_number);
        if halts {
            break;
        }
    }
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

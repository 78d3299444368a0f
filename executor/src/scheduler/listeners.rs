//! `listen`: reactions that wait until every state has had its turn.

use std::collections::HashSet;

use itertools::Itertools;
use push_compiler::{Listener, Place};
use push_modules::{Facts, TriggerKind};
use push_transport::Error;
use push_value::Map;

use super::checkpoints::StateCheckpoint;
use super::evaluate::Evaluator;
use super::execution::StateExecution;
use super::pending_triggers::PendingTriggers;
use super::results::{Results, Stopwatch};
use super::{Ending, Options, ParsedGraph};
use crate::model::StateResult;

pub(super) async fn run(
    parsed: &ParsedGraph,
    options: &Options<'_>,
    facts: &mut Facts,
    results: &mut Results<'_>,
    triggers: &mut PendingTriggers<'_>,
) -> Result<Ending, Error> {
    let inherited = triggers.inherited_listeners();
    let due = parsed.graph.listeners().iter().filter_map(|listener| match *listener {
        Listener::Found { chunk, source } => {
            (results.has_changed(source) || inherited.contains(&chunk)).then_some(chunk)
        }
        Listener::Missing { .. } => None,
    });
    for chunk in due.chain(inherited.iter().copied()).unique().collect_vec() {
        if options.stop.is_cancelled() {
            return Ok(Ending::Stopped);
        }
        let declaration = &parsed.declarations[chunk];
        let mut reaction = parsed.chunk(chunk).clone();
        reaction.id.insert_str(0, "listener_");
        "mod_watch".clone_into(&mut reaction.function);

        triggers.send().await?;
        results.announce(&reaction);
        let stopwatch = Stopwatch::start();
        let checkpoint = results.checkpoints.listener(chunk);
        let (mut outcome, timing) = match checkpoint.as_ref().and_then(StateCheckpoint::load) {
            Some((outcome, _, timing)) => (outcome, timing),
            None => {
                let evaluator = Evaluator::listener(declaration, options.mode());
                let mut execution = StateExecution::new(&reaction.id, evaluator);
                execution.turn = facts.host().begin_turn(&parsed.graph, chunk);
                execution.checkpoint.clone_from(&checkpoint);
                (execution.run(facts).await?, stopwatch.read())
            }
        };
        checkpoint
            .inspect(|checkpoint| checkpoint.save(&declaration.controls, &outcome, true, timing));
        let halts = outcome.result == Some(false) && options.fails_hard(&declaration.controls);
        let run_number = results.next_run_number();
        triggers.conclude((chunk, TriggerKind::Listen), &mut outcome, true, &results.statuses);
        results.publish(&reaction, &declaration.controls, outcome, timing, run_number);
        if halts {
            break;
        }
    }
    report_missing(parsed, results);
    Ok(Ending::Complete)
}

fn report_missing(parsed: &ParsedGraph, results: &mut Results) {
    let mut reported = HashSet::new();
    for listener in parsed.graph.listeners() {
        if let Listener::Missing { module, name, place, sources } = listener
            && sources
                .as_ref()
                .is_none_or(|sources| sources.iter().any(|source| results.has_changed(*source)))
            && reported.insert((module, name))
        {
            let result = missing(module, name, place, results.next_run_number());
            results.publish_result(result);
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

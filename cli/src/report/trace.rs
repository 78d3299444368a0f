//! `-v` and `-vv`: each host's way through the job, on stderr. It tells only what the executor's
//! events do, which are redacted.

use std::time::Instant;

use console::Style;
use push_executor::{Event, HostReport};

use super::view::{State, unwrapped};
use super::{ReportContext, Reporter, Wording};
use crate::page::{count, headline};
use crate::progress::describe;

pub(super) struct Trace {
    has_states: bool,
    started: Instant,
}

impl Trace {
    pub(super) fn new(verbosity: u8) -> Self {
        Self { has_states: verbosity > 1, started: Instant::now() }
    }
}

impl Reporter for Trace {
    fn event(&mut self, event: &Event, context: &ReportContext) {
        let (steps, event) = unwrapped(event);
        let wording = Wording::for_subject(&context.job);
        let (host, news) = match event {
            Event::Stage { host, stage, .. } => {
                let what = describe(stage).unwrap_or_else(|| "its wave".into());
                (host, format!("waiting on {what}"))
            }
            Event::StateStarted { host, id, function, .. } if self.has_states => {
                (host, format!("waiting on {function} {}", headline(id)))
            }
            Event::StateFinished { host, result, .. } if self.has_states => {
                let (state, seconds) = (State::of(result), result.duration.as_secs_f64());
                let word = wording.of(state.verdict);
                (host, format!("{word}: {} ({}) in {seconds:.3} s", state.label(), result.place))
            }
            Event::Held { host, by: Some(cause), .. } => (host, format!("waiting for {cause}")),
            Event::NotTargeted { host, .. } => (host, "not meant by the target".into()),
            Event::Finished(HostReport { host, outcome, round_trips, duration, .. }) => {
                let (word, trips) =
                    (wording.of(outcome.verdict()), count(round_trips, "round trip"));
                (host, format!("{word} after {trips} in {:.3} s", duration.as_secs_f64()))
            }
            _ => return,
        };
        let steps: String = steps.iter().map(|id| headline(id) + ": ").collect();
        let line = format!("[{:8.3}] {steps}{host}: {news}", self.started.elapsed().as_secs_f64());
        context.terminal.aside().add(0, &Style::new().dim(), line);
    }
}

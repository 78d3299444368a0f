//! `-v` and `-vv`: each host's way through the job, on stderr. It tells only what the executor's
//! events do, which are redacted.

use std::time::Instant;

use console::Style;
use push_executor::{Event, HostReport};

use crate::output::progress::describe;
use crate::output::view::{State, split_steps};
use crate::output::{Labels, ReportContext, Reporter};
use crate::ui::page::{count, headline};

pub(crate) struct Trace {
    has_states: bool,
    started: Instant,
}

impl Trace {
    pub(crate) fn new(verbosity: u8) -> Self {
        Self { has_states: verbosity > 1, started: Instant::now() }
    }
}

impl Reporter for Trace {
    fn event(&mut self, event: &Event, context: &ReportContext) {
        let (steps, event) = split_steps(event);
        let labels = Labels::for_job(&context.job);
        let (host, message) = match event {
            Event::Stage { host, stage, .. } => {
                let what = describe(stage).unwrap_or_else(|| "its wave".into());
                (host, format!("waiting on {what}"))
            }
            Event::StateStarted { host, id, function, .. } if self.has_states => {
                (host, format!("waiting on {function} {}", headline(id)))
            }
            Event::StateFinished { host, result, .. } if self.has_states => {
                let (state, seconds) = (State::of(result), result.duration.as_secs_f64());
                let word = labels.of(state.verdict);
                (host, format!("{word}: {} ({}) in {seconds:.3} s", state.label(), result.place))
            }
            Event::Held { host, by: Some(cause), .. } => (host, format!("waiting for {cause}")),
            Event::NotTargeted { host, .. } => (host, "not meant by the target".into()),
            Event::Finished(HostReport { host, outcome, round_trips, duration, .. }) => {
                let (word, trips) =
                    (labels.of(outcome.verdict()), count(round_trips, "round trip"));
                (host, format!("{word} after {trips} in {:.3} s", duration.as_secs_f64()))
            }
            _ => return,
        };
        let steps: String = steps.iter().map(|id| headline(id) + ": ").collect();
        let line =
            format!("[{:8.3}] {steps}{host}: {message}", self.started.elapsed().as_secs_f64());
        context.terminal.stderr().add(0, &Style::new().dim(), line);
    }
}

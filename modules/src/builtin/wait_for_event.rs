//! `salt.wait_for_event`

use std::time::{Duration, Instant};

use push_value::{Map, Value, map};

use super::define;
use crate::args::{Arguments, items};
use crate::facts::{Facts, PlanError};
use crate::host::{EventReader, Host};
use crate::plan::{Claim, Definition, Plan, State};
use crate::result::{Error, StateReturn};

pub(crate) const STATES: &[Definition] = &[define!(
    "salt.wait_for_event",
    "In an orchestration: waits for events whose tags match the glob `name`.",
    WaitForEvent::parse
)];

const USUAL_TIMEOUT: Duration = Duration::from_secs(300);

struct WaitForEvent {
    tags: String,
    senders: Senders,
    timeout: Duration,
}

/// Who has been heard from, and who has not.
#[derive(Clone)]
struct Senders {
    key: String,
    missing: Vec<Value>,
    seen: Vec<Value>,
}

impl WaitForEvent {
    fn parse(arguments: &mut Arguments) -> Self {
        let ids = arguments.value("id_list", "The ids to hear from, each in some event's data.");
        if ids.is_none() {
            arguments.reject("id_list", "`id_list` is required");
        }
        let key =
            arguments.text("event_id", "The key of the data that has the id. By default `id`.");
        let timeout = arguments.seconds("timeout", "Seconds after which it fails. By default 300.");
        if arguments.text("node", "Only `master`.").is_some_and(|node| node != "master") {
            arguments.refuse("node", "push has only the controller's events");
        }
        let missing = ids.map(items).unwrap_or_default().to_vec();
        Self {
            tags: arguments.name(),
            senders: Senders { key: key.unwrap_or("id".into()), missing, seen: Vec::new() },
            timeout: timeout.unwrap_or(USUAL_TIMEOUT),
        }
    }

    async fn wait(&self, host: Host) -> Result<StateReturn, Error> {
        let controller = host.controller().ok_or_else(|| Error::failed("this is not a job"))?;
        let (start, mut senders) = (Instant::now(), self.senders.clone());
        let heard = controller.wait_for_events(&host, &self.tags, self.timeout, &mut senders).await;
        let seconds = start.elapsed().as_secs_f64();
        let mut outcome = match heard {
            Err(reason) => StateReturn::failed(reason),
            Ok(()) if senders.has_enough() => {
                StateReturn::unchanged(format!("All events seen in {seconds:.3} seconds."))
            }
            Ok(()) => StateReturn::failed("Timeout value reached."),
        };
        if !senders.has_enough() {
            outcome.warnings.push(format!("not heard from: {}", Value::List(senders.missing)));
        }
        if !senders.seen.is_empty() {
            outcome.changes = map! { "minions_seen" => senders.seen };
        }
        Ok(outcome)
    }
}

impl EventReader for Senders {
    fn read(&mut self, data: &Value) {
        let id = member(data, &self.key).or_else(|| member(member(data, "data")?, &self.key));
        let mut heard = id.map(items).unwrap_or_default().to_vec();
        // As in Salt, an id that is listed twice takes two events.
        let is_heard = |id: &mut Value| {
            heard.iter().position(|it| it == id).map(|at| heard.swap_remove(at)).is_some()
        };
        self.seen.extend(self.missing.extract_if(.., is_heard));
    }

    fn has_enough(&self) -> bool {
        self.missing.is_empty()
    }
}

fn member<'v>(value: &'v Value, key: &str) -> Option<&'v Value> {
    value.as_map()?.get(key).filter(|value| !value.is_null())
}

impl State for WaitForEvent {
    fn plan(&self, _: &Facts) -> Result<Plan<'_>, PlanError> {
        let comment = format!("Orchestration would wait for event '{}'", self.tags);
        Ok(Plan::opaque(StateReturn::pending(comment, Map::new()), |host| self.wait(host)))
    }

    /// Like a step.
    fn claims(&self) -> Vec<Claim> {
        vec![Claim::Reads("/".into())]
    }
}

//! States that send events.

pub(crate) mod functions;

use push_value::{Map, map};

use super::cmd::Wait;
use super::define;
use crate::args::Arguments;
use crate::facts::{Facts, PlanError};
use crate::plan::{Controls, Definition, Plan, State, Watch};
use crate::result::StateReturn;
use functions::Message;

pub(crate) const STATES: &[Definition] = &[
    define!(
        "event.send",
        "Sends an event whose tag is `name`, on every run. Further arguments join its data.",
        Sending::parse
    ),
    define!("event.wait", "Like `event.send`, when a watched state changes.", |a| Wait(
        Sending::parse(a)
    )),
    define!("event.fire_master", "Another name for `event.send`.", Sending::parse),
];

struct Sending {
    message: Message,
    shows_change: bool,
}

impl Sending {
    fn parse(arguments: &mut Arguments) -> Self {
        let mut message = Message::parse(arguments.name(), arguments);
        let shows_change = arguments.flag("show_changed", "Report it as a change. On by default.");
        message.keywords = Controls::own_arguments(arguments);
        Self { message, shows_change: shows_change.unwrap_or(true) }
    }

    fn changes(&self) -> Map {
        match self.shows_change {
            true => map! { "tag" => &self.message.tag, "data" => self.message.data.clone() },
            false => Map::new(),
        }
    }
}

impl State for Sending {
    fn plan(&self, _: &Facts) -> Result<Plan<'_>, PlanError> {
        let predicted = StateReturn::pending("The event would be sent", self.changes());
        Ok(Plan::opaque(predicted, move |host| async move {
            self.message.send(&host).await?;
            Ok(StateReturn::changed("Event fired", self.changes()))
        }))
    }

    fn react(&self, facts: &Facts, _: &Watch) -> Option<Result<Plan<'_>, PlanError>> {
        Some(self.plan(facts))
    }
}

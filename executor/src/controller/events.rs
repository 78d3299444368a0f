//! The events that a tree asks for, with `event.send` and `fire_event`.

use std::collections::HashMap;

use parking_lot::Mutex;
use push_modules::Host;
use push_store::NewEvent;
use push_value::{Map, Value, map};
use sha2::{Digest, Sha256};

use crate::bus::{fit_for_tag, protect, stamped, to_json};
use crate::model::Task;
use crate::run::JobContext;

#[derive(Default)]
pub(super) struct EventWriter {
    /// How often each event has been sent, since a tree may mean to send the same one twice.
    repeats: Mutex<HashMap<String, u32>>,
}

impl EventWriter {
    pub(super) async fn send(
        &self,
        context: &JobContext,
        host: &Host,
        tag: &str,
        data: Map,
        mut beside: Map,
    ) -> Result<(), String> {
        if is_silent(context, host) {
            return Ok(());
        }
        let id = host.renderer().id();
        beside.set("data", data);
        let json = serde_json::to_string(&envelope(context, id, tag, beside));
        let json = json.map_err(|error| error.to_string())?;
        let scope = host.session().scope().map_or("", |scope| scope.id());
        context.sink.outbox.send(self.event(context, [id, scope], tag.into(), json)?).await
    }

    /// A resumed job comes by here again for its finished states, so none is lost with a controller.
    pub(super) fn fire(
        &self,
        context: &JobContext,
        host: &Host,
        suffix: &str,
        state: &str,
        result: Value,
    ) {
        if is_silent(context, host) {
            return;
        }
        let id = host.renderer().id();
        // Redacted before it is cut, or the start of a secret could stay.
        let suffix = context.secrets.text(suffix);
        let tag = fit_for_tag(&format!("salt/state_result/{}/{id}/{suffix}", context.job.jid()));
        let ret = map! { "ret" => result };
        // Salt's master fires its own results bare, and wraps those of a minion.
        let (mut data, bulk) = match context.job.task {
            Task::Orchestrate(_) => (envelope(context, id, &tag, ret), "ret"),
            _ => (envelope(context, id, &tag, map! { "data" => ret }), "data"),
        };
        let json = to_json(&mut data, bulk);
        match self.event(context, [id, state], tag, json) {
            Ok(event) => context.sink.outbox.post(event),
            Err(reason) => context.sink.warn(reason),
        }
    }

    /// `occasion` is the same when a resumed job comes to the same event.
    fn event(
        &self,
        context: &JobContext,
        occasion: [&str; 2],
        tag: String,
        json: String,
    ) -> Result<NewEvent, String> {
        let key = context.job.resumable.then(|| {
            let name = format!("{} {} {occasion:?} {tag}", context.job.jid(), context.step.name);
            let name = hex::encode(&Sha256::digest(name)[..16]);
            let mut repeats = self.repeats.lock();
            format!("{name}.{}", repeats.entry(name.clone()).and_modify(|n| *n += 1).or_default())
        });
        let mut event = NewEvent::new(tag, json);
        event.key = key;
        let fleet = &context.fleet;
        protect(event, &fleet.secret_keys, Some(&context.secrets), &fleet.store.cipher)
            .map_err(|error| error.to_string())
    }
}

fn is_silent(context: &JobContext, host: &Host) -> bool {
    context.job.task.is_query() || host.renderer().opts().get("test").is_some_and(Value::is_truthy)
}

/// `rest` cannot speak for another host.
fn envelope(context: &JobContext, host: &str, tag: &str, rest: Map) -> Map {
    let mut data =
        map! { "id" => host, "tag" => tag, "jid" => context.job.jid(), "cmd" => "_minion_event" };
    for (key, value) in rest {
        data.entry(key).or_insert(value);
    }
    stamped(data)
}

//! The events that a tree asks for, with `event.send` and `fire_event`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use push_modules::{EventReader, Host};
use push_store::NewEvent;
use push_value::{Map, Value, map};
use sha2::{Digest, Sha256};

use super::encryption::protect;
use super::{Listening, stamped};
use crate::context::Context;
use crate::{StateResult, Task};

const ENDED: &str = "the job has ended";

/// The stream as the hosts of one job, or of one step, see it.
pub(crate) struct Bus {
    context: Weak<Context>,
    /// How often each event has been sent, since a tree may mean to send the same one twice.
    repeats: Mutex<HashMap<String, u32>>,
    pub(super) listening: Listening,
}

impl Bus {
    pub(crate) fn install(context: &Arc<Context>) {
        let bus = context.bus.get_or_init(|| {
            let (repeats, listening) = (Mutex::default(), Listening::new(context));
            Arc::new(Self { context: Arc::downgrade(context), repeats, listening })
        });
        context.shared.set_bus(bus.clone());
    }

    /// A resumed job comes by here again for its finished states, so none is lost with a controller.
    pub(crate) fn fire(context: &Context, host: &Host, suffix: &str, result: &StateResult) {
        let Some(bus) = context.bus.get().filter(|_| !is_silent(context, host)) else { return };
        let id = host.renderer().id();
        // Redacted before it is cut, or the start of a secret could stay.
        let suffix = context.secrets.text(suffix);
        let tag = fit_for_tag(&format!("salt/state_result/{}/{id}/{suffix}", context.jid()));
        let ret = map! { "ret" => result.to_value() };
        // Salt's master fires its own results bare, and wraps those of a minion.
        let (mut data, bulk) = match context.job.task {
            Task::Orchestrate(_) => (envelope(context, id, &tag, ret), "ret"),
            _ => (envelope(context, id, &tag, map! { "data" => ret }), "data"),
        };
        let json = to_json(&mut data, bulk);
        match bus.event(context, [id, &result.id], tag, json) {
            Ok(event) => context.outbox.post(event),
            Err(reason) => context.warn(reason),
        }
    }

    /// `occasion` is the same when a resumed job comes to the same event.
    fn event(
        &self,
        context: &Context,
        occasion: [&str; 2],
        tag: String,
        json: String,
    ) -> Result<NewEvent, String> {
        let key = context.job.resumable.then(|| {
            let name = format!("{} {} {occasion:?} {tag}", context.jid(), context.part.name);
            let name = hex::encode(&Sha256::digest(name)[..16]);
            let mut repeats = self.repeats.lock().unwrap_or_else(PoisonError::into_inner);
            format!("{name}.{}", repeats.entry(name.clone()).and_modify(|n| *n += 1).or_default())
        });
        let mut event = NewEvent::new(tag, json);
        event.key = key;
        let fleet = &context.fleet;
        protect(event, &fleet.secret_keys, Some(&context.secrets), &fleet.store.cipher)
            .map_err(|error| error.to_string())
    }
}

impl push_modules::Bus for Bus {
    fn send<'a>(
        &'a self,
        host: &'a Host,
        tag: &'a str,
        data: Map,
        mut beside: Map,
    ) -> BoxFuture<'a, Result<(), String>> {
        async move {
            let context = self.context.upgrade().ok_or(ENDED)?;
            if is_silent(&context, host) {
                return Ok(());
            }
            let id = host.renderer().id();
            beside.set("data", data);
            let data = envelope(&context, id, tag, beside);
            let json = serde_json::to_string(&data).map_err(|error| error.to_string())?;
            let scope = host.session().scope().map_or("", |scope| scope.id());
            context.outbox.send(self.event(&context, [id, scope], tag.into(), json)?).await
        }
        .boxed()
    }

    fn listen<'a>(
        &'a self,
        host: &'a Host,
        tags: &'a str,
        timeout: Duration,
        reader: &'a mut dyn EventReader,
    ) -> BoxFuture<'a, Result<(), String>> {
        async move {
            let context = self.context.upgrade().ok_or(ENDED)?;
            self.listening.wait(&context, host, tags, timeout, reader).await
        }
        .boxed()
    }
}

fn is_silent(context: &Context, host: &Host) -> bool {
    matches!(context.job.task, Task::List | Task::Show(_))
        || host.renderer().opts().get("test").is_some_and(Value::is_truthy)
}

/// `rest` cannot speak for another host.
fn envelope(context: &Context, host: &str, tag: &str, rest: Map) -> Map {
    let mut data =
        map! { "id" => host, "tag" => tag, "jid" => context.jid(), "cmd" => "_minion_event" };
    for (key, value) in rest {
        data.entry(key).or_insert(value);
    }
    stamped(data)
}

/// A state's name may be a whole script.
pub(super) fn fit_for_tag(text: &str) -> String {
    let text = text.replace(char::is_control, " ");
    text[..text.floor_char_boundary(NewEvent::MAX_TAG_BYTES)].to_owned()
}

/// Leaves out the member `bulk`, if the event would be too large with it.
pub(super) fn to_json(data: &mut Map, bulk: &str) -> String {
    let json = serde_json::to_string(data).unwrap_or_default();
    if json.len() <= NewEvent::MAX_DATA_BYTES {
        return json;
    }
    data.shift_remove(bulk);
    data.set("truncated", true);
    serde_json::to_string(data).unwrap_or_default()
}

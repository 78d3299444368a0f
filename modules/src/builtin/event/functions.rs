//! `event.*`. The stream is on the controller, and keeping it is the executor's part.

use push_value::{Map, Value};

use crate::args::{Arguments, Function};
use crate::facts::observe;
use crate::host::{Action, Host};
use crate::result::Error;

pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new(
        "event.send(tag, data, preload, with_env, with_grains, with_pillar, with_env_opts)",
        "Sends an event in the host's name. Further keywords join its data. A dry run sends none.",
        |arguments| {
            let tag = arguments.required("tag", "Such as `app/deployed`.");
            let mut message = Message::parse(tag, arguments);
            message.keywords = arguments.rest();
            message.into_action()
        },
    ),
    Function::new(
        "event.fire_master(data, tag, preload)",
        "Like `event.send`, with the data first.",
        |arguments| {
            let tag = arguments.required("tag", "Such as `app/deployed`.");
            Message::plain(tag, arguments).into_action()
        },
    ),
];

#[derive(Default)]
pub(crate) struct Message {
    pub(crate) tag: String,
    pub(crate) data: Option<Map>,
    pub(crate) keywords: Map,
    preload: Map,
    environment: Option<Part>,
    grains: Option<Part>,
    pillar: Option<Part>,
    with_environments: bool,
}

/// How much of a mapping goes into an event.
enum Part {
    All,
    Keys(Vec<Value>),
}

impl Message {
    fn plain(tag: String, arguments: &mut Arguments) -> Self {
        let data = arguments.map("data", "A mapping. A reaction finds it as `data.data`.");
        Self {
            tag,
            data: arguments.peek("data").map(|_| data),
            preload: arguments.map("preload", "Keys to put beside `data` and `id` in the event."),
            ..Self::default()
        }
    }

    pub(crate) fn parse(tag: String, arguments: &mut Arguments) -> Self {
        let plain = Self::plain(tag, arguments);
        let mut part = |name, about| match arguments.value(name, about)? {
            value if !value.is_truthy() => None,
            Value::List(keys) => Some(Part::Keys(keys.clone())),
            _ => Some(Part::All),
        };
        Self {
            environment: part("with_env", "`True` or a list: the login's variables, as `environ`."),
            grains: part("with_grains", "`True` or a list: the host's grains, as `grains`."),
            pillar: part("with_pillar", "`True` or a list: the host's pillar, as `pillar`."),
            with_environments: arguments.is_set("with_env_opts", "Add `saltenv` and `pillarenv`."),
            ..plain
        }
    }

    fn into_action(self) -> Action {
        Action::new(|host| async move { self.send(&host).await.map(|()| true) })
    }

    pub(crate) async fn send(&self, host: &Host) -> Result<(), Error> {
        let controller = host.controller();
        let controller =
            controller.ok_or_else(|| Error::failed("only a job's own hosts can send events"))?;
        let data = self.gather(host).await?;
        controller
            .send_event(host, &self.tag, data, self.preload.clone())
            .await
            .map_err(Error::Failed)
    }

    async fn gather(&self, host: &Host) -> Result<Map, Error> {
        let mut data = Map::new();
        if let Some(part) = &self.environment {
            data.set("environ", part.of(observe(host, |facts| facts.environment()).await?));
        }
        if let Some(part) = &self.grains {
            data.set("grains", part.of(host.grains().fetch_all().await?));
        }
        if let Some(part) = &self.pillar {
            data.set("pillar", part.of(host.renderer().pillar().clone()));
        }
        if self.with_environments {
            for name in ["saltenv", "pillarenv"] {
                data.set(name, host.renderer().opts().get(name).cloned());
            }
        }
        data.extend(self.keywords.clone());
        data.extend(self.data.clone().unwrap_or_default());
        Ok(data)
    }
}

impl Part {
    fn of(&self, mut whole: Map) -> Map {
        if let Self::Keys(keys) = self {
            whole.retain(|key, _| keys.contains(key));
        }
        whole
    }
}

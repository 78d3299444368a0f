//! Changes to services, as data. Each is checked afterwards, as a manager's exit status proves little.

use std::time::Duration;

use push_value::map;
use serde::{Deserialize, Serialize};

use super::{
    Control, Init, Service, ServiceNamed, Signature, Status, Verb, is_masked, reload_units,
    unit_name,
};
use crate::facts::observe;
use crate::host::Host;
use crate::result::{Error, StateReturn};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ServiceOp {
    /// Has systemd read its units again.
    ReloadUnits,
    Order(Box<Order>),
    Boot {
        name: ServiceNamed,
        service: Service,
        enable: bool,
        control: Control,
    },
    Mask {
        name: String,
        masked: bool,
        runtime: bool,
    },
}

/// A start, stop, restart or reload.
#[derive(Serialize, Deserialize)]
pub(crate) struct Order {
    pub(crate) name: ServiceNamed,
    /// As it was when the order was planned.
    pub(crate) service: Service,
    pub(crate) verb: Verb,
    pub(crate) control: Control,
    pub(crate) signature: Signature,
    /// How long to wait before the check.
    pub(crate) delay: Duration,
    pub(crate) stops_first: bool,
    /// Salt reports whether a reaction worked, and otherwise whether the service now runs.
    pub(crate) is_reaction: bool,
}

impl ServiceOp {
    pub(crate) async fn apply(&self, host: &Host) -> Result<StateReturn, Error> {
        match self {
            Self::ReloadUnits => reload_units(host).await?,
            Self::Order(order) => return order.apply(host).await,
            Self::Boot { name, service, enable, control } => {
                let verb = if *enable { Verb::Enable } else { Verb::Disable };
                control.order(host, service, verb).await?;
                let boot = observe(host, |facts| Ok(facts.get(name)?.boot)).await?;
                let (name, word, done) = (&name.0, verb.word(), verb.participle());
                if boot.differs_from(*enable) {
                    let reason =
                        format!("the order to {word} {name} was taken, but it is still not {done}");
                    return Err(Error::Failed(reason));
                }
                return Ok(StateReturn::changed(
                    format!("Service {name} was {done}"),
                    map! { name => true },
                ));
            }
            Self::Mask { name, masked, runtime } => {
                Control::mask(host, &unit_name(name), *masked, *runtime).await?;
                if observe(host, |facts| is_masked(facts, name, *runtime)).await? != *masked {
                    let done = if *masked { "masked" } else { "unmasked" };
                    let reason =
                        format!("systemctl took the order, but {name} is still not {done}");
                    return Err(Error::Failed(reason));
                }
            }
        }
        Ok(StateReturn::unchanged(""))
    }
}

impl Order {
    async fn apply(&self, host: &Host) -> Result<StateReturn, Error> {
        let name = &self.name.0;
        match self.give(host).await {
            Ok(comment) => {
                let shown = self.is_reaction || self.verb != Verb::Stop;
                Ok(StateReturn::changed(comment, map! { name => shown }))
            }
            // Salt gives up here under systemd, and goes on to `enable` elsewhere.
            Err(Error::Failed(reason)) if self.service.init != Init::Systemd => {
                let changes = self.is_reaction.then(|| map! { name => false });
                Ok(StateReturn::failed(reason).with_changes(changes.unwrap_or_default()))
            }
            Err(error) => Err(error),
        }
    }

    async fn give(&self, host: &Host) -> Result<String, Error> {
        let Self { service, control, verb, .. } = self;
        let (name, word) = (&self.name.0, verb.word());
        if self.stops_first {
            control.order(host, service, Verb::Stop).await?;
        }
        control.order(host, service, *verb).await?;
        tokio::time::sleep(self.delay).await;
        if control.no_block && service.init == Init::Systemd {
            return Ok(format!("Service {name} was told to {word}"));
        }
        // As in Salt, a script's restart or reload is judged by its own status: not all have `status`.
        if service.init == Init::Systemd || matches!(verb, Verb::Start | Verb::Stop) {
            let status =
                observe(host, |facts| self.signature.service(facts, &self.name)).await?.status;
            if status != Status::of(*verb != Verb::Stop) {
                let found = status.description();
                return Err(Error::Failed(format!(
                    "the order to {word} {name} was taken, but it {found}"
                )));
            }
        }
        Ok(format!("Service {name} was {}", verb.participle()))
    }
}

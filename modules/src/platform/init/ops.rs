//! Changes to services, as data. Each is checked afterwards, as a manager's exit status proves little.

use std::time::Duration;

use push_transport::{End, Library, Output, Script};
use push_value::map;
use serde::{Deserialize, Serialize};

use super::control::{RELOAD_UNITS, judge};
use super::{
    Control, Init, Service, ServiceNamed, Signature, Status, Verb, is_masked, reload_units,
    unit_name,
};
use crate::facts::{Facts, observe};
use crate::host::record::Entry;
use crate::host::{Host, ask};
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

/// The status of `service_order` if systemd took the order, and a quick look did not confirm it.
const UNCONFIRMED: i32 = 99;

static ORDERS: Library = Library::new("service-orders", include_str!("orders.sh"));

impl ServiceOp {
    /// For systemd, and a unit at rest.
    pub(crate) fn script(&self) -> Option<Script> {
        let (service, control, verb) = match self {
            Self::ReloadUnits => return Some(Script::call(&ORDERS, "service_reload_units")),
            Self::Order(order) if order.delay.is_zero() => {
                (&order.service, order.control, order.verb)
            }
            Self::Boot { service, enable: true, control, .. } => (service, *control, Verb::Enable),
            _ => return None,
        };
        let is_plain = service.init == Init::Systemd
            && matches!(service.status, Status::Running | Status::Stopped)
            && control == Control::default();
        is_plain.then(|| Script::call(&ORDERS, "service_order").args([verb.word(), &service.id]))
    }

    pub(crate) async fn conclude(&self, host: &Host, output: Output) -> Result<StateReturn, Error> {
        let is_confirmed = output.end == End::Exited(0);
        let taken = |purpose: &str| match output.end {
            End::Exited(UNCONFIRMED) => Ok(()),
            _ => judge(purpose, output),
        };
        match self {
            Self::Order(order) => {
                let taken = taken(&order.service.purpose(order.verb));
                let checked = async {
                    if taken.map(|()| is_confirmed)? { Ok(()) } else { order.check(host).await }
                };
                order.report(host, checked.await).await
            }
            Self::Boot { name, service, enable, .. } => {
                taken(&service.purpose(Verb::Enable))?;
                report_boot(host, name, *enable, is_confirmed).await
            }
            _ => taken(RELOAD_UNITS).map(|()| StateReturn::unchanged("")),
        }
    }

    pub(crate) async fn apply(&self, host: &Host) -> Result<StateReturn, Error> {
        match self {
            Self::ReloadUnits => reload_units(host).await?,
            Self::Order(order) => return order.report(host, order.give(host).await).await,
            Self::Boot { name, service, enable, control } => {
                control.order(host, service, Verb::at_boot(*enable)).await?;
                return report_boot(host, name, *enable, false).await;
            }
            Self::Mask { name, masked, runtime } => {
                Control::mask(host, &unit_name(name), *masked, *runtime).await?;
                if observe(host, |facts| is_masked(facts, name, *runtime)).await? != *masked {
                    let done = if *masked { "masked" } else { "unmasked" };
                    let reason =
                        format!("systemctl took the order, but {name} is still not {done}");
                    return Err(Error::Failed(reason));
                }
                record(host, name, if *masked { "unmasked" } else { "masked" }, *runtime);
            }
        }
        Ok(StateReturn::unchanged(""))
    }
}

async fn report_boot(
    host: &Host,
    name: &ServiceNamed,
    enable: bool,
    is_confirmed: bool,
) -> Result<StateReturn, Error> {
    let differs = |facts: &Facts| Ok(facts.get(name)?.boot.differs_from(enable));
    let (name, verb) = (&name.0, Verb::at_boot(enable));
    let (word, done) = (verb.word(), verb.participle());
    if !is_confirmed && observe(host, differs).await? {
        let reason = format!("the order to {word} {name} was taken, but it is still not {done}");
        return Err(Error::Failed(reason));
    }
    record(host, name, if enable { "disabled" } else { "enabled" }, false);
    Ok(StateReturn::changed(format!("Service {name} was {done}"), map! { name => true }))
}

/// `inverse` is a state function of the module `service`.
fn record(host: &Host, name: &str, inverse: &str, runtime: bool) {
    host.record([Entry::Service {
        name: name.to_owned(),
        inverse: format!("service.{inverse}"),
        runtime,
    }]);
}

impl Order {
    async fn give(&self, host: &Host) -> Result<(), Error> {
        let Self { service, control, verb, .. } = self;
        if self.stops_first {
            control.order(host, service, Verb::Stop).await?;
        }
        control.order(host, service, *verb).await?;
        tokio::time::sleep(self.delay).await;
        // As in Salt, a script's restart or reload is judged by its own status: not all have `status`.
        let is_checked = match service.init {
            Init::Systemd => !control.no_block,
            _ => matches!(verb, Verb::Start | Verb::Stop),
        };
        if is_checked { self.check(host).await } else { Ok(()) }
    }

    async fn check(&self, host: &Host) -> Result<(), Error> {
        let status = observe(host, |facts| self.signature.service(facts, &self.name)).await?.status;
        if status == Status::of(self.verb != Verb::Stop) {
            return Ok(());
        }
        let (name, word, found) = (&self.name.0, self.verb.word(), status.description());
        Err(Error::Failed(format!("the order to {word} {name} was taken, but it {found}")))
    }

    async fn report(&self, host: &Host, result: Result<(), Error>) -> Result<StateReturn, Error> {
        let (name, is_unit) = (&self.name.0, self.service.init == Init::Systemd);
        // Also an order that seems to have failed may have taken effect.
        match (self.service.status, self.verb) {
            (Status::Stopped, Verb::Start | Verb::Restart) => record(host, name, "dead", false),
            (Status::Running, Verb::Stop) => record(host, name, "running", false),
            _ => {}
        }
        let Some(reason) = Error::reason(result)? else {
            let comment = match self.control.no_block && is_unit {
                true => format!("Service {name} was told to {}", self.verb.word()),
                false => format!("Service {name} was {}", self.verb.participle()),
            };
            let shown = self.is_reaction || self.verb != Verb::Stop;
            return Ok(StateReturn::changed(comment, map! { name => shown }));
        };
        // Salt gives up here under systemd, and goes on to `enable` elsewhere.
        if is_unit {
            let journal = Script::call(&ORDERS, "service_journal").arg(&self.service.id);
            return Err(Error::Failed(match ask(host, journal).await?.text().trim() {
                "" => reason,
                lines => format!("{reason}\nThe last lines of its journal:\n{lines}"),
            }));
        }
        let changes = self.is_reaction.then(|| map! { name => false });
        Ok(StateReturn::failed(reason).with_changes(changes.unwrap_or_default()))
    }
}

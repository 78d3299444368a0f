//! States for services.

mod activity;
mod boot;
pub(crate) mod functions;
mod mask;

use self::activity::Activity;
use self::boot::AtBoot;
use self::mask::Mask;
use super::define;
use crate::plan::{Change, Definition, Op, Plan, ResourceId};
use crate::platform::init::{Service, ServiceNamed, ServiceOp};
use crate::result::StateReturn;

pub(crate) const STATES: &[Definition] = &[
    define!("service.dead", "Keeps a service stopped.", |a| { Activity::parse(a, false) }),
    define!("service.disabled", "Keeps a service from starting at boot.", |a| AtBoot::parse(
        a, false
    )),
    define!("service.enabled", "Has a service start at boot.", |a| { AtBoot::parse(a, true) }),
    define!("service.masked", "Keeps a systemd unit from being started at all.", |a| Mask::parse(
        a, true
    )),
    define!(
        "service.running",
        "Keeps a service running, and restarts it when a watched state changes.",
        |a| Activity::parse(a, true)
    ),
    define!("service.unmasked", "Lets a masked systemd unit be started again.", |a| Mask::parse(
        a, false
    )),
];

/// The plan for a service that is as it should be. systemd still has to hear of a changed unit.
fn leave<'s>(name: &ServiceNamed, service: &Service, comment: String) -> Plan<'s> {
    if !service.stale {
        return Plan::unchanged(comment);
    }
    let predicted =
        StateReturn::unchanged(format!("{comment}; systemd would read its changed unit"));
    let done = StateReturn::unchanged(format!("{comment}; systemd has read its changed unit"));
    change(name, service, predicted, []).reporting(done).into()
}

/// Has systemd read a changed unit before `ops`.
fn change(
    name: &ServiceNamed,
    service: &Service,
    predicted: StateReturn,
    ops: impl IntoIterator<Item = ServiceOp>,
) -> Change {
    let ops = service.stale.then_some(ServiceOp::ReloadUnits).into_iter().chain(ops);
    Change::new(ResourceId::Service(name.0.clone()), predicted).with_ops(ops.map(Op::Service))
}

use push_value::Map;

use super::{change, leave};
use crate::args::Arguments;
use crate::facts::{Facts, Needs, PlanError};
use crate::plan::{Plan, State, Watch};
use crate::platform::init::{Boot, Control, Service, ServiceNamed, ServiceOp, Verb};
use crate::result::StateReturn;

/// Whether a service starts at boot.
pub(super) struct AtBoot {
    pub(super) name: ServiceNamed,
    pub(super) enable: bool,
    pub(super) control: Control,
}

impl AtBoot {
    pub(super) fn parse(arguments: &mut Arguments, enable: bool) -> Self {
        Self { name: ServiceNamed(arguments.name()), enable, control: Control::parse(arguments) }
    }

    /// `None` if the service is as it should be.
    pub(super) fn op(&self, service: &Service) -> Option<ServiceOp> {
        let Self { enable, control, .. } = *self;
        let op = || ServiceOp::Boot {
            name: self.name.clone(),
            service: service.clone(),
            enable,
            control,
        };
        service.boot.differs_from(enable).then(op)
    }

    pub(super) fn plan_for(&self, service: &Service) -> Plan<'_> {
        let (name, done) = (&self.name.0, Verb::at_boot(self.enable).participle());
        let predicted = StateReturn::pending(format!("Service {name} would be {done}"), Map::new());
        match service.boot {
            _ if !service.exists && self.enable => Plan::blocked(predicted, service.absence()),
            _ if !service.exists => {
                Plan::unchanged(format!("Nothing to disable: {}", service.absence()))
            }
            Boot::Static => leave(
                &self.name,
                service,
                format!("Service {name} is static: other units decide whether it starts"),
            ),
            _ => match self.op(service) {
                Some(op) => change(&self.name, service, predicted, [op]).into(),
                None => leave(&self.name, service, format!("Service {name} is {done}")),
            },
        }
    }
}

impl State for AtBoot {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.fact(self.name.clone());
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        Ok(self.plan_for(facts.get(&self.name)?))
    }

    fn react(&self, _: &Facts, _: &Watch) -> Option<Result<Plan<'_>, PlanError>> {
        Some(Err(cannot_react()))
    }

    fn refuses_to_react(&self) -> bool {
        true
    }
}

/// Salt fails these states too, which is better than leaving a service stale in silence.
pub(super) fn cannot_react() -> PlanError {
    PlanError::failed(
        "a watched state changed, but only service.running and service.dead act on that",
    )
}

use push_value::{Map, map};

use super::leave;
use crate::args::Arguments;
use crate::error::Error;
use crate::facts::{Facts, Needs, Stop, observe};
use crate::host::Host;
use crate::plan::{Outcome, Plan, State, Watch};
use crate::platform::init::{Boot, Control, Service, ServiceNamed, Verb};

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

    pub(super) fn verb(&self) -> Verb {
        if self.enable { Verb::Enable } else { Verb::Disable }
    }

    pub(super) fn is_due(&self, service: &Service) -> bool {
        match service.boot {
            Boot::Enabled => !self.enable,
            Boot::Disabled => self.enable,
            Boot::Partial => true,
            Boot::Static => false,
        }
    }

    pub(super) async fn switch(&self, host: &Host, service: &mut Service) -> Result<(), Error> {
        self.control.order(host, service, self.verb()).await?;
        let after = observe(host, |facts| facts.get(&self.name).cloned()).await?;
        if self.is_due(&after) {
            let (name, verb) = (&self.name.0, self.verb());
            return Err(Error::Failed(format!(
                "the order to {} {name} was taken, but it is still not {}",
                verb.word(),
                verb.participle()
            )));
        }
        Ok(())
    }

    pub(super) fn plan_for(&self, service: &Service) -> Plan<'_> {
        let (name, done) = (&self.name.0, self.verb().participle());
        let forecast = Outcome::pending(format!("Service {name} would be {done}"), Map::new());
        match service.boot {
            _ if !service.exists && self.enable => Plan::blocked(forecast, service.absence()),
            _ if !service.exists => {
                Plan::unchanged(format!("Nothing to disable: {}", service.absence()))
            }
            Boot::Static => leave(
                service,
                format!("Service {name} is static: other units decide whether it starts"),
            ),
            _ if !self.is_due(service) => leave(service, format!("Service {name} is {done}")),
            _ => {
                let mut service = service.clone();
                Plan::task(forecast, move |host| async move {
                    self.switch(&host, &mut service).await?;
                    Ok(Outcome::changed(
                        format!("Service {name} was {done}"),
                        map! { name => true },
                    ))
                })
            }
        }
    }
}

impl State for AtBoot {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.fact(self.name.clone());
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, Stop> {
        Ok(self.plan_for(facts.get(&self.name)?))
    }

    fn react(&self, _: &Facts, _: &Watch) -> Option<Result<Plan<'_>, Stop>> {
        Some(Err(cannot_react()))
    }

    fn refuses_to_react(&self) -> bool {
        true
    }
}

/// Salt fails these states too, which is better than leaving a service stale in silence.
pub(super) fn cannot_react() -> Stop {
    Stop::failed("a watched state changed, but only service.running and service.dead act on that")
}

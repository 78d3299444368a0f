use std::time::Duration;

use push_value::{Map, Value};

use super::boot::AtBoot;
use super::{change, leave};
use crate::args::Arguments;
use crate::facts::{Facts, Needs, PlanError};
use crate::plan::{Plan, State, Watch};
use crate::platform::init::{
    Control, Init, Order, Service, ServiceNamed, ServiceOp, Signature, Status, Verb,
};
use crate::result::StateReturn;

/// Whether a service runs.
pub(super) struct Activity {
    name: ServiceNamed,
    running: bool,
    boot: Option<AtBoot>,
    signature: Signature,
    init_delay: Duration,
    control: Control,
    /// What a watched change does to the service while it runs.
    reaction: Verb,
    full_restart: bool,
}

impl Activity {
    pub(super) fn parse(arguments: &mut Arguments, running: bool) -> Self {
        let name = ServiceNamed(arguments.name());
        let control = Control::parse(arguments);
        arguments.ignored(&["timeout"]);
        if arguments.peek("enabled").is_some() {
            arguments.reject("enabled", "`enabled` is not an argument; `enable` is");
        }
        let enable = arguments
            .value("enable", "Whether the service starts at boot. By default left as it is.");
        let reload =
            arguments.is_set("reload", "On a watched change, reload instead of restarting.");
        let force = arguments.is_set("force", "With `reload`, use `force-reload`.");
        Self {
            boot: enable.map(|enable| AtBoot {
                name: name.clone(),
                enable: is_true(enable),
                control,
            }),
            signature: Signature::parse(arguments),
            init_delay: arguments
                .seconds("init_delay", "How long to wait after starting, stopping or restarting.")
                .unwrap_or_default(),
            full_restart: arguments.is_set(
                "full_restart",
                "On a watched change, stop and start instead of restarting.",
            ),
            reaction: match (running, reload, force) {
                (false, ..) => Verb::Stop,
                (true, true, true) => Verb::ForceReload,
                (true, true, false) => Verb::Reload,
                (true, false, _) => Verb::Restart,
            },
            name,
            running,
            control,
        }
    }

    fn service(&self, facts: &Facts) -> Result<Service, PlanError> {
        self.signature.service(facts, &self.name)
    }

    fn predicted(&self, verb: Verb) -> StateReturn {
        let comment = format!("Service {} would be {}", self.name.0, verb.participle());
        StateReturn::pending(comment, Map::new())
    }

    /// The plan to give the order, and then to do what `enable` asks for.
    fn order(&self, service: &Service, verb: Verb, is_reaction: bool) -> Plan<'_> {
        let stops_first =
            verb == Verb::Restart && self.full_restart && service.init != Init::Systemd;
        let order = ServiceOp::Order(Box::new(Order {
            name: self.name.clone(),
            service: service.clone(),
            verb: if stops_first { Verb::Start } else { verb },
            control: self.control,
            signature: self.signature.clone(),
            delay: self.init_delay,
            stops_first,
            is_reaction,
        }));
        let boot = self.boot.as_ref().and_then(|boot| boot.op(service));
        change(&self.name, service, self.predicted(verb), [order].into_iter().chain(boot)).into()
    }
}

impl State for Activity {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.fact(self.name.clone());
        self.signature.needs(needs);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let (name, service) = (&self.name.0, self.service(facts)?);
        let verb = if self.running { Verb::Start } else { Verb::Stop };
        let boot = self.boot.as_ref().filter(|boot| service.boot.differs_from(boot.enable));
        Ok(match boot {
            _ if !service.exists && self.running => {
                Plan::blocked(self.predicted(verb), service.absence())
            }
            _ if !service.exists => {
                // An earlier state of the run may yet bring it, so Salt's dry run calls this pending.
                let comment = format!("Nothing to stop: {}", service.absence());
                let predicted =
                    format!("Service {name} would be stopped, if it were there by then");
                let predicted = StateReturn::pending(predicted, Map::new());
                change(&self.name, &service, predicted, [])
                    .reporting(StateReturn::unchanged(comment))
                    .into()
            }
            _ if service.status != Status::of(self.running) => self.order(&service, verb, false),
            Some(boot) => boot.plan_for(&service),
            None if self.running => {
                leave(&self.name, &service, format!("Service {name} is running"))
            }
            None => leave(&self.name, &service, format!("Service {name} is stopped")),
        })
    }

    fn react(&self, facts: &Facts, _: &Watch) -> Option<Result<Plan<'_>, PlanError>> {
        Some(self.service(facts).map(|service| {
            let verb = match (service.status, self.running) {
                (Status::Stopped, false) => {
                    return Plan::unchanged(format!("Service {} is stopped", self.name.0));
                }
                (Status::Running | Status::Starting, _) | (_, false) => self.reaction,
                (Status::Stopped | Status::AwaitingRestart | Status::Busy, true) => Verb::Start,
            };
            if !service.exists {
                return Plan::blocked(self.predicted(verb), service.absence());
            }
            self.order(&service, verb, true)
        }))
    }

    fn reaction_includes_plan(&self) -> bool {
        self.running
    }
}

/// Salt reads text such as `'False'`, which templates often leave, for what it says.
fn is_true(value: &Value) -> bool {
    match value.as_str() {
        Some(text) => {
            text.eq_ignore_ascii_case("true")
                || text.parse::<f64>().is_ok_and(|number| number > 0.0)
        }
        None => value.is_truthy(),
    }
}

use std::time::Duration;

use push_value::{Map, Value, map};

use super::boot::AtBoot;
use super::leave;
use crate::args::Arguments;
use crate::error::Error;
use crate::facts::{Facts, Needs, Stop, observe};
use crate::host::Host;
use crate::plan::{Outcome, Plan, State, Watch};
use crate::platform::init::{Control, Init, Service, ServiceNamed, Signature, Status, Verb};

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
        arguments.moot(&["timeout"]);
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

    fn service(&self, facts: &Facts) -> Result<Service, Stop> {
        self.signature.service(facts, &self.name)
    }

    fn forecast(&self, verb: Verb) -> Outcome {
        let comment = format!("Service {} would be {}", self.name.0, verb.participle());
        Outcome::pending(comment, Map::new())
    }

    /// Gives the order, and sees that the service ends up as it should.
    async fn drive(&self, host: &Host, service: &mut Service, verb: Verb) -> Result<String, Error> {
        let name = &self.name.0;
        self.control.order(host, service, verb).await?;
        tokio::time::sleep(self.init_delay).await;
        if self.control.no_block && service.init == Init::Systemd {
            return Ok(format!("Service {name} was told to {}", verb.word()));
        }
        // As in Salt, a script's restart or reload is judged by its own status: not all have `status`.
        if service.init == Init::Systemd || matches!(verb, Verb::Start | Verb::Stop) {
            let status = observe(host, |facts| self.service(facts)).await?.status;
            if status != Status::of(self.running) {
                let (verb, found) = (verb.word(), status.description());
                let reason = format!("the order to {verb} {name} was taken, but it {found}");
                return Err(Error::Failed(reason));
            }
        }
        Ok(format!("Service {name} was {}", verb.participle()))
    }

    async fn converge(
        &self,
        host: Host,
        mut service: Service,
        verb: Verb,
    ) -> Result<Outcome, Error> {
        let name = &self.name.0;
        let outcome = match self.drive(&host, &mut service, verb).await {
            Ok(comment) => Outcome::changed(comment, map! { name => self.running }),
            // Salt gives up here under systemd, and goes on to `enable` elsewhere.
            Err(Error::Failed(reason)) if service.init != Init::Systemd => Outcome::failed(reason),
            Err(error) => return Err(error),
        };
        self.switch_boot(&host, &mut service, outcome).await
    }

    /// Does what `enable` asks for, and adds that to `outcome`.
    async fn switch_boot(
        &self,
        host: &Host,
        service: &mut Service,
        mut outcome: Outcome,
    ) -> Result<Outcome, Error> {
        let name = &self.name.0;
        if let Some(boot) = self.boot.as_ref().filter(|boot| boot.is_due(service)) {
            match boot.switch(host, service).await {
                Ok(()) => {
                    outcome.comment +=
                        &format!("\nService {name} was {}", boot.verb().participle());
                    outcome.changes.set(name, true);
                }
                Err(Error::Failed(reason)) => {
                    outcome.comment += &format!("\n{reason}");
                    outcome.result = Some(false);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(outcome)
    }

    async fn respond(
        &self,
        host: Host,
        mut service: Service,
        verb: Verb,
    ) -> Result<Outcome, Error> {
        let done = async {
            if verb == Verb::Restart && self.full_restart && service.init != Init::Systemd {
                self.control.order(&host, &mut service, Verb::Stop).await?;
                return self.drive(&host, &mut service, Verb::Start).await;
            }
            self.drive(&host, &mut service, verb).await
        };
        let outcome = match done.await {
            Ok(comment) => Outcome::changed(comment, map! { &self.name.0 => true }),
            Err(Error::Failed(reason)) if service.init != Init::Systemd => {
                Outcome::failed(reason).with_changes(map! { &self.name.0 => false })
            }
            Err(error) => return Err(error),
        };
        self.switch_boot(&host, &mut service, outcome).await
    }
}

impl State for Activity {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.fact(self.name.clone());
        self.signature.needs(needs);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, Stop> {
        let (name, service) = (&self.name.0, self.service(facts)?);
        let verb = if self.running { Verb::Start } else { Verb::Stop };
        let boot = self.boot.as_ref().filter(|boot| boot.is_due(&service));
        Ok(match boot {
            _ if !service.exists && self.running => {
                Plan::blocked(self.forecast(verb), service.absence())
            }
            _ if !service.exists => {
                // An earlier state of the run may yet bring it, so Salt's dry run calls this pending.
                let comment = format!("Nothing to stop: {}", service.absence());
                let forecast = format!("Service {name} would be stopped, if it were there by then");
                Plan::task(Outcome::pending(forecast, Map::new()), |_| async {
                    Ok(Outcome::unchanged(comment))
                })
            }
            _ if service.status != Status::of(self.running) => {
                Plan::task(self.forecast(verb), move |host| self.converge(host, service, verb))
            }
            Some(boot) => boot.plan_for(&service),
            None if self.running => leave(&service, format!("Service {name} is running")),
            None => leave(&service, format!("Service {name} is stopped")),
        })
    }

    fn react(&self, facts: &Facts, _: &Watch) -> Option<Result<Plan<'_>, Stop>> {
        Some(self.service(facts).map(|service| {
            let verb = match (service.status, self.running) {
                (Status::Stopped, false) => {
                    return Plan::unchanged(format!("Service {} is stopped", self.name.0));
                }
                (Status::Running | Status::Starting, _) | (_, false) => self.reaction,
                (Status::Stopped | Status::AwaitingRestart | Status::Busy, true) => Verb::Start,
            };
            if !service.exists {
                return Plan::blocked(self.forecast(verb), service.absence());
            }
            Plan::task(self.forecast(verb), move |host| self.respond(host, service, verb))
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

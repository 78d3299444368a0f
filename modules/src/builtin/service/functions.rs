//! `service.*`

use itertools::Itertools;
use push_transport::Script;
use push_value::{Map, Value, fnmatch};

use crate::args::{Arguments, Function};
use crate::facts::{Facts, PlanError, observe, observing};
use crate::host::Action;
use crate::platform::init::{
    Boot, Control, SERVICES, Service, ServiceNamed, Signature, Verb, is_masked, reload_units,
    unit_name,
};
use crate::result::Error;

#[rustfmt::skip]
pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new("service.available(name)", "Whether the service exists.", |a| look(a, |service| service.exists)),
    Function::new("service.disable(name)", "Keeps a service from starting at boot.", |a| order(a, Verb::Disable)),
    Function::new("service.disabled(name)", "Whether the service stays stopped at boot.", |a| look(a, |service| !service.is_enabled())),
    Function::new("service.enable(name)", "Has a service start at boot.", |a| order(a, Verb::Enable)),
    Function::new("service.enabled(name)", "Whether the service starts at boot.", |a| look(a, Service::is_enabled)),
    Function::new("service.force_reload(name)", "Reloads a service, or else restarts it.", |a| order(a, Verb::ForceReload)),
    Function::new("service.get_all()", "The names of all services.", |_| observing(names)),
    Function::new("service.get_disabled()", "The services that stay stopped at boot.", |_| list(|service| !service.is_enabled())),
    Function::new("service.get_enabled()", "The services that start at boot.", |_| list(|service| service.boot == Boot::Enabled)),
    Function::new("service.get_running()", "The services that run.", |_| list(Service::is_running)),
    Function::new("service.mask(name, runtime)", "Masks a systemd unit.", |a| mask(a, true)),
    Function::new("service.masked(name, runtime)", "Whether a systemd unit is masked.", masked),
    Function::new("service.missing(name)", "Whether there is no such service.", |a| look(a, |service| !service.exists)),
    Function::new("service.reload(name)", "Has a service read its configuration again.", |a| order(a, Verb::Reload)),
    Function::new("service.restart(name)", "Restarts a service.", |a| order(a, Verb::Restart)),
    Function::new("service.start(name)", "Starts a service.", |a| order(a, Verb::Start)),
    Function::new("service.status(name, sig)", "Whether the service runs; for a glob, a mapping of the services that match.", status),
    Function::new("service.stop(name)", "Stops a service.", |a| order(a, Verb::Stop)),
    Function::new("service.systemctl_reload()", "Has systemd read its units again.", systemctl_reload),
    Function::new("service.unmask(name, runtime)", "Unmasks a systemd unit.", |a| mask(a, false)),
];

fn name(arguments: &mut Arguments) -> ServiceNamed {
    ServiceNamed(arguments.required("name", "The service."))
}

fn runtime(arguments: &mut Arguments) -> bool {
    arguments.is_set("runtime", "Mean the mask that lasts only until reboot.")
}

fn look(arguments: &mut Arguments, view: fn(&Service) -> bool) -> Action {
    let name = name(arguments);
    observing(move |facts| facts.get(&name).map(view))
}

fn order(arguments: &mut Arguments, verb: Verb) -> Action {
    let (name, control) = (name(arguments), Control::parse(arguments));
    Action::new(move |host| async move {
        let service = observe(&host, |facts| facts.get(&name).cloned()).await?;
        if !service.exists {
            return Err(Error::Failed(service.absence()));
        }
        if service.stale {
            reload_units(&host).await?;
        }
        control.order(&host, &service, verb).await.map(|()| true)
    })
}

fn status(arguments: &mut Arguments) -> Action {
    let (name, signature) = (name(arguments), Signature::parse(arguments));
    observing(move |facts| {
        if !name.0.contains(['*', '?', '[']) {
            return Ok(Value::from(signature.service(facts, &name)?.is_running()));
        }
        let services = matching(facts, &name.0)?.into_iter();
        Ok(services.map(|(name, service)| (name, service.is_running())).collect::<Map>().into())
    })
}

fn list(is_listed: fn(&Service) -> bool) -> Action {
    observing(move |facts| {
        let services = matching(facts, "*")?.into_iter();
        Ok(services
            .filter(|(_, service)| is_listed(service))
            .map(|(name, _)| name)
            .collect::<Value>())
    })
}

fn matching<'f>(facts: &'f Facts, glob: &str) -> Result<Vec<(String, &'f Service)>, PlanError> {
    let mut services = Vec::new();
    PlanError::for_each(names(facts)?.into_iter().filter(|name| fnmatch(glob, name)), |name| {
        services.push((name.clone(), facts.get(&ServiceNamed(name))?));
        Ok(())
    })?;
    Ok(services)
}

fn names(facts: &Facts) -> Result<Vec<String>, PlanError> {
    let reply = facts.get(&Script::call(&SERVICES, "service_names"))?;
    let text = reply.text();
    if !reply.succeeded() {
        return Err(PlanError::failed(format!("cannot list the services: {}", text.trim())));
    }
    let units = text.lines().filter_map(|line| line.split(' ').next());
    let names = units.map(|unit| unit.strip_suffix(".service").unwrap_or(unit).to_owned());
    Ok(names.sorted().dedup().collect())
}

fn mask(arguments: &mut Arguments, masked: bool) -> Action {
    let (unit, runtime) = (unit_name(&name(arguments).0), runtime(arguments));
    Action::new(move |host| async move {
        Control::mask(&host, &unit, masked, runtime).await.map(|()| true)
    })
}

fn masked(arguments: &mut Arguments) -> Action {
    let (name, runtime) = (name(arguments), runtime(arguments));
    observing(move |facts| is_masked(facts, &name.0, runtime))
}

fn systemctl_reload(_: &mut Arguments) -> Action {
    Action::new(|host| async move { reload_units(&host).await.map(|()| true) })
}

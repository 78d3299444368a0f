//! The arguments that any state takes.

use std::time::Duration;

use push_transport::{Command, End};
use push_value::{Map, Value};

use super::{Guards, StateReturn};
use crate::args::{Arguments, Parameter, parameters_read_by, seconds};
use crate::host::Host;
use crate::result::Error;

#[derive(Default)]
pub struct Controls {
    pub guards: Guards,
    pub retry: Option<Retry>,
    /// `None` leaves it to the settings.
    pub failhard: Option<bool>,
    pub parallel: bool,
    pub reload_grains: bool,
    /// Keeps the comment and the changes out of the result.
    pub no_log: bool,
    /// The end of the tag under which its result is sent as an event.
    pub fire_event: Option<String>,
    checks: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Retry {
    pub attempts: u32,
    /// The result that ends the attempts.
    pub until: bool,
    pub interval: Duration,
    splay: Duration,
}

impl Controls {
    /// The arguments that any state takes.
    pub(crate) fn parameters() -> Vec<Parameter> {
        parameters_read_by(|arguments| drop(Self::parse(arguments)))
    }

    /// The arguments that nothing has read, without those that any state takes.
    pub(crate) fn own_arguments(arguments: &mut Arguments) -> Map {
        // A `timeout` is for guards only where the state has no use for it.
        let common = Self::parameters();
        let is_common = |key: &str| key != "timeout" && common.iter().any(|it| it.name == key);
        let mut rest = arguments.rest();
        rest.retain(|key, _| !key.as_str().is_some_and(is_common));
        rest
    }

    /// Comes after the function's own arguments, since a function may take one of these over.
    pub(crate) fn parse(arguments: &mut Arguments) -> Self {
        let checks = if arguments.has_read("check_cmd") {
            Vec::new()
        } else {
            arguments
                .list("check_cmd", "Commands run after the state, which then decide its result.")
        };
        let unread: Vec<_> =
            ["runas", "umask"].into_iter().filter(|name| !arguments.has_read(name)).collect();
        arguments.unsupported(&unread);
        arguments.unsupported(&["provider", "runas_password", "onfail_stop"]);
        // It is about the order of states, which Salt has no say in here.
        arguments.is_refusal_final |= arguments.peek("onfail_stop").is_some_and(Value::is_truthy);
        arguments.ignored(&["aggregate", "reload_modules", "reload_pillar"]);
        arguments.text("saltenv", "The environment in which `salt://` sources are looked up.");
        Self {
            guards: Guards::parse(arguments),
            retry: arguments
                .value("retry", "`True`, or `attempts` (2), `interval` (30 s), `splay` (0 s) and `until` (`True`).")
                .filter(|retry| **retry != Value::Bool(false))
                .map(|retry| Retry::parse(retry.as_map().unwrap_or(&Map::new()))),
            failhard: arguments.flag("failhard", "If this state fails, start no more on this host."),
            parallel: arguments.is_set("parallel", "Let later states start while this one runs."),
            reload_grains: arguments.is_set("reload_grains", "Read the grains again after this state."),
            no_log: arguments.is_set("no_log", "Keep the comment and the changes out of the result."),
            fire_event: arguments
                .value("fire_event", "Send the result as an event, whose tag ends in this text or, with `True`, in `name`.")
                .filter(|suffix| suffix.is_truthy())
                .map(|suffix| suffix.as_str().map_or_else(|| arguments.name(), Into::into)),
            checks,
        }
    }

    /// Whether the state's result is final as soon as its plan has been carried out.
    pub fn are_plain(&self) -> bool {
        self.checks.is_empty() && self.retry.is_none() && !self.reload_grains
    }

    pub fn has_checks(&self) -> bool {
        !self.checks.is_empty()
    }

    /// Lets `check_cmd` overrule the result. As in Salt, it runs in a dry run too.
    pub async fn check(&self, host: &Host, outcome: &mut StateReturn) -> Result<(), Error> {
        for check in &self.checks {
            let passed = host.run(&Command::shell(check)).await?.end == End::Exited(0);
            outcome.result = Some(passed);
            if !passed {
                outcome.comment = format!("check_cmd failed: {check}");
                break;
            }
            "check_cmd passed".clone_into(&mut outcome.comment);
        }
        Ok(())
    }
}

impl Retry {
    /// As in Salt, a setting of the wrong type has its default.
    fn parse(settings: &Map) -> Self {
        let attempts = settings.get("attempts").and_then(Value::as_int);
        Self {
            attempts: attempts.and_then(|attempts| attempts.try_into().ok()).unwrap_or(2),
            until: settings.get("until").and_then(Value::as_bool).unwrap_or(true),
            interval: settings.get("interval").and_then(seconds).unwrap_or(Duration::from_secs(30)),
            splay: settings.get("splay").and_then(seconds).unwrap_or_default(),
        }
    }

    pub fn pause(&self) -> Duration {
        self.interval.saturating_add(self.splay.mul_f64(rand::random()))
    }
}

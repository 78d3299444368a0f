//! Telling whether a service runs by looking for its process.

use fancy_regex::Regex;
use push_transport::{Reply, Script};
use serde::{Deserialize, Serialize};

use super::{Init, SERVICES, Service, ServiceNamed, Status};
use crate::args::Arguments;
use crate::facts::{Fact, Facts, Needs, PlanError};

/// The argument `sig`, which may be left out.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Signature(Option<String>);

impl Signature {
    pub(crate) fn parse(arguments: &mut Arguments) -> Self {
        let about = "Without systemd, the service runs if a process's command line matches this.";
        let pattern = arguments
            .typed("sig", about, "a regular expression", |sig| Regex::new(&sig.to_string()).ok());
        Self(pattern.map(|pattern| pattern.as_str().to_owned()).filter(|text| !text.is_empty()))
    }

    pub(crate) fn needs(&self, needs: &mut Needs) {
        if self.0.is_some() {
            needs.fact(Processes);
        }
    }

    pub(crate) fn service(&self, facts: &Facts, name: &ServiceNamed) -> Result<Service, PlanError> {
        let mut service = facts.get(name)?.clone();
        if let Some(pattern) = self.0.as_ref().filter(|_| service.init != Init::Systemd) {
            let pattern = Regex::new(pattern).map_err(PlanError::failed)?;
            let matches = |line: &String| pattern.is_match(line).unwrap_or(false);
            service.status = Status::of(facts.get(&Processes)?.iter().any(matches));
        }
        let condition = || format!("{:?}, {:?}", service.status, service.boot).to_lowercase();
        facts.host().observe(|| (format!("service {}", name.0), condition()));
        Ok(service)
    }
}

/// The command line of every process.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Processes;

impl Fact for Processes {
    type Value = Vec<String>;

    fn scripts(_: &[Self]) -> Vec<Script> {
        vec![Script::call(&SERVICES, "service_processes")]
    }

    fn read(_: &[Self], replies: &[Reply]) -> Result<Vec<Vec<String>>, String> {
        let text: String = replies.iter().map(Reply::text).collect();
        let lines = text.lines().filter(|line| !line.starts_with("==> /proc/"));
        Ok(vec![lines.map(|line| line.trim_end_matches('\0').replace('\0', " ")).collect()])
    }
}

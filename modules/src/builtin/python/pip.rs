//! Which pip is run, and how.

use std::collections::BTreeMap;

use push_transport::{Command, Library, Script};
use push_value::Map;

use super::requirement::normalized;
use crate::args::Arguments;
use crate::facts::{Expected, Facts, Needs, PlanError};
use crate::host::Host;
use crate::host::tool::stdout_of;
use crate::plan::Plan;
use crate::result::{Error, StateReturn};

pub(super) static PYTHON: Library = Library::new("python", include_str!("python.sh"));

/// Normalized names, each with its version.
pub(super) type Packages = BTreeMap<String, String>;

pub(super) struct Pip {
    /// A virtualenv, a python or a pip. Empty for the system's `python3`.
    environment: String,
    pub(super) user: Option<String>,
    cwd: Option<String>,
    variables: Map,
    /// Options that may hold a password, as pip's own variables.
    secrets: Vec<(&'static str, String)>,
}

impl Pip {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let environment = arguments
            .text("bin_env", "A virtualenv, a python or a pip. By default the system's `python3`.");
        let pip = arguments.text("pip_bin", "Another spelling of `bin_env`.");
        Self::parse_for(arguments, environment.or(pip).unwrap_or_default())
    }

    pub(super) fn parse_for(arguments: &mut Arguments, environment: String) -> Self {
        arguments.ignored(&["use_vt"]);
        let user = arguments.text("user", "The user to run as.");
        let runas = arguments.text("runas", "Another spelling of `user`.");
        let mut secret = |variable, name, about| {
            let value = arguments.value(name, about).filter(|value| value.is_truthy())?;
            Some((variable, value.to_string()))
        };
        let secrets = [
            secret("PIP_INDEX_URL", "index_url", "The package index."),
            secret("PIP_EXTRA_INDEX_URL", "extra_index_url", "One more index."),
            secret("PIP_PROXY", "proxy", "The proxy to reach them through."),
        ];
        Self {
            environment,
            user: user.or(runas).filter(|user| !user.is_empty()),
            cwd: arguments.text("cwd", "The folder to run in."),
            variables: arguments.map("env_vars", "Environment variables for pip."),
            secrets: secrets.into_iter().flatten().collect(),
        }
    }

    fn script(&self, words: &[&str]) -> Script {
        Script::call(&PYTHON, "run_pip").arg(&self.environment).args(words)
    }

    pub(super) async fn run_script(&self, host: &Host, script: Script) -> Result<String, Error> {
        // In the C locale, packages whose files are not ASCII fail to build.
        let mut command = Command::script(script).env("LC_ALL", "C.UTF-8");
        command = self.cwd.iter().fold(command, Command::cwd);
        command = self.user.iter().fold(command, Command::run_as);
        command =
            self.secrets.iter().fold(command, |command, (name, value)| command.env(name, value));
        command = self.variables.iter().fold(command, |command, (name, value)| {
            command.env(name.to_string(), value.to_string())
        });
        stdout_of(host.run(&command).await?)
    }

    pub(super) async fn run(&self, host: &Host, words: &[&str]) -> Result<String, Error> {
        self.run_script(host, self.script(words)).await
    }

    /// `filter` is an option of `pip list`.
    pub(super) async fn list(&self, host: &Host, filter: Option<&str>) -> Result<Packages, Error> {
        let words: Vec<_> = LIST.into_iter().chain(filter).collect();
        parse_list(&self.run(host, &words).await?)
            .ok_or_else(|| Error::failed("pip's list of packages cannot be read"))
    }

    /// Whether the login may ask pip itself, along with the other facts. It must not run what
    /// another user can write to.
    fn is_plain(&self) -> bool {
        self.user.is_none() && self.variables.is_empty()
    }

    pub(super) fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.note(self.installed(facts));
        needs.note(self.user.as_ref().map(|user| facts.user(user)).transpose());
    }

    /// `None` if it takes a command of its own to find out, or to say what is wrong.
    pub(super) fn installed(&self, facts: &Facts) -> Result<Option<Packages>, PlanError> {
        if !self.is_plain() {
            return Ok(None);
        }
        let reply = facts.get(&self.script(&LIST))?;
        Ok(parse_list(&reply.text()).filter(|_| reply.succeeded()))
    }

    /// The plan if the user or the environment is missing, and an earlier state would make it.
    pub(super) fn obstacle<'s>(
        &self,
        facts: &Facts,
        predicted: &StateReturn,
    ) -> Result<Option<Plan<'s>>, PlanError> {
        let mut missing = Vec::new();
        if let Some(user) = &self.user
            && facts.user(user)?.is_none()
        {
            missing.push((Expected::User(user.clone()), format!("there is no user `{user}`")));
        }
        if self.environment.starts_with('/') {
            let path = facts.real_path(self.environment.as_ref())?;
            if facts.kind(&path)?.is_none() {
                missing.push((Expected::Path(path), format!("there is no {}", self.environment)));
            }
        }
        if let Some((_, reason)) = missing.iter().find(|(thing, _)| !facts.is_expected(thing)) {
            return Err(PlanError::failed(reason));
        }
        Ok(missing.pop().map(|(_, reason)| Plan::blocked(predicted.clone(), reason)))
    }
}

const LIST: [&str; 2] = ["list", "--format=json"];

/// Warnings may stand around the one line of JSON.
fn parse_list(output: &str) -> Option<Packages> {
    let rows: Vec<serde_json::Value> =
        output.lines().find_map(|line| serde_json::from_str(line).ok())?;
    let package = |row: &serde_json::Value| {
        Some((normalized(row["name"].as_str()?), row["version"].as_str()?.to_owned()))
    };
    rows.iter().map(package).collect()
}

/// The packages of `these` that `others` lack at that version, each as `name==version`.
pub(super) fn pins<'p>(
    these: &'p Packages,
    others: &'p Packages,
) -> impl Iterator<Item = String> + 'p {
    let differing = these.iter().filter(|(name, version)| others.get(*name) != Some(version));
    differing.map(|(name, version)| format!("{name}=={version}"))
}

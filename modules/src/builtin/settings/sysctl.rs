use std::path::{Path, PathBuf};

use itertools::Itertools;
use push_transport::{Input, Reply, Script};
use push_value::{Map, Value, map};

use super::{runs_systemd, with_line};
use crate::args::{Arguments, Function};
use crate::edit::{Draft, Permissions, WriteOptions};
use crate::facts::{Aspect, Fact, Facts, Needs, PlanError, observing};
use crate::plan::{Claim, Plan, ResourceId, State};
use crate::result::StateReturn;

pub(crate) const FUNCTIONS: &[Function] =
    &[Function::new("sysctl.get(name)", "A kernel parameter's value.", |arguments| {
        let name = arguments.required("name", "The parameter, such as `vm.swappiness`.");
        let parameter = Parameter::parse(&name, arguments);
        observing(move |facts| {
            let value = facts.get(&parameter)?.clone();
            value.ok_or_else(|| {
                PlanError::failed(format!("cannot read the kernel parameter {name}"))
            })
        })
    })];

/// Salt's own files, so that either can take over from the other.
const WITH_SYSTEMD: &str = "/etc/sysctl.d/99-salt.conf";
const WITHOUT_SYSTEMD: &str = "/etc/sysctl.conf";
const HEADING: &str = "#\n# Kernel sysctl configuration\n#\n";

pub(super) struct Present {
    name: String,
    parameter: Parameter,
    value: Value,
    config: Option<String>,
}

impl Present {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let name = arguments.name();
        if arguments.required("value", "The value.").trim().contains('\n') {
            arguments.reject("value", "`value` must be one line");
        }
        Self {
            parameter: Parameter::parse(&name, arguments),
            value: arguments.peek("value").cloned().unwrap_or_default(),
            config: arguments.text("config", "The file to keep it in. By default `/etc/sysctl.d/99-salt.conf`, or without systemd `/etc/sysctl.conf`."),
            name,
        }
    }

    fn config(&self, facts: &Facts) -> Result<PathBuf, PlanError> {
        match &self.config {
            Some(config) => facts.absolute(config),
            None => Ok(if runs_systemd(facts)? { WITH_SYSTEMD } else { WITHOUT_SYSTEMD }.into()),
        }
    }

    fn value_in<'l>(&self, line: &'l str) -> Option<&'l str> {
        line.split_once('=').filter(|(name, _)| name.trim() == self.name).map(|(_, value)| value)
    }
}

impl State for Present {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.fact(self.parameter.clone());
        needs.note(self.config(facts));
        for config in self
            .config
            .as_deref()
            .map_or(vec![WITH_SYSTEMD, WITHOUT_SYSTEMD], |config| vec![config])
        {
            needs.file(Aspect::Content, config);
        }
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let (name, value, config) =
            (&self.name, self.value.to_string().trim().to_owned(), self.config(facts)?);
        let is_value = |other: &str| other.split_whitespace().eq(value.split_whitespace());
        let (current, old) = PlanError::both(facts.get(&self.parameter), facts.text(&config))?;
        let text = old.as_ref().map_or(HEADING, |old| old.as_str());
        let is_kept = text.lines().rev().find_map(|line| self.value_in(line)).is_some_and(is_value);
        let is_set = current.as_deref().is_some_and(is_value);
        if is_kept && is_set {
            return Ok(Plan::unchanged(format!("{name} is {value}")));
        }
        let mut draft = Draft::new(facts);
        if !is_kept {
            let text =
                with_line(text, &format!("{name} = {value}"), |line| self.value_in(line).is_some());
            let options =
                WriteOptions { makedirs: Some(Permissions::default()), ..WriteOptions::default() };
            draft.rewrite(&config, old.unwrap_or_default().encode(&text), &options)?;
        }
        // The kernel goes first, so that a value that it refuses is not kept for the next boot.
        let setting = Script::program("tee")
            .arg(&self.parameter.0)
            .input(Input::Bytes(format!("{value}\n").into()));
        Ok(Plan::run_then_edit(
            draft,
            (!is_set).then_some(setting).into_iter().collect(),
            StateReturn::pending(format!("{name} would be set to {value}"), Map::new()),
            StateReturn::changed(
                format!("{name} was set to {value}"),
                map! { name => self.value.clone() },
            ),
        )
        .on(ResourceId::Setting(name.clone())))
    }

    fn claims(&self) -> Vec<Claim> {
        let configs = self
            .config
            .as_deref()
            .map_or(vec![WITH_SYSTEMD, WITHOUT_SYSTEMD], |config| vec![config]);
        configs
            .into_iter()
            .chain([self.parameter.0.as_str()])
            .map(|path| Claim::Writes(path.into()))
            .collect()
    }
}

/// A parameter's file. Its value is `None` if it cannot be read.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Parameter(String);

impl Parameter {
    /// Dots and slashes change places, unless the name is written as a path.
    fn parse(name: &str, arguments: &mut Arguments) -> Self {
        let path = match name.chars().find(|letter| "./".contains(*letter)) {
            Some('/') => name.to_owned(),
            _ => name.split('.').map(|part| part.replace('/', ".")).join("/"),
        };
        if path.split('/').any(|part| ["", ".", ".."].contains(&part)) || name.contains(['=', '\n'])
        {
            arguments.reject("name", format!("{name:?} is not the name of a kernel parameter"));
        }
        Self(format!("/proc/sys/{path}"))
    }
}

impl Fact for Parameter {
    type Value = Option<String>;

    fn scripts(batch: &[Self]) -> Vec<Script> {
        vec![
            Script::program("grep")
                .args(["-sH", ""])
                .args(batch.iter().map(|parameter| &parameter.0)),
        ]
    }

    fn read(batch: &[Self], replies: &[Reply]) -> Result<Vec<Self::Value>, String> {
        let text: String = replies.iter().map(Reply::text).collect();
        let value = |Self(path): &Self| {
            let lines = text
                .lines()
                .filter_map(|line| line.strip_prefix(path)?.strip_prefix(':'))
                .collect_vec();
            (!lines.is_empty()).then(|| lines.join("\n"))
        };
        Ok(batch.iter().map(value).collect())
    }

    fn depends_on(path: &Path) -> bool {
        path.starts_with("/proc")
    }
}

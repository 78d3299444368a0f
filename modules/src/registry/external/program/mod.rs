//! Users' own states: programs in the tree's `_states/`. `docs/custom-states.md` has the contract.

use bytes::Bytes;
use push_compiler::{Chunk, Tree};
use push_transport::Command;
use push_value::{Map, Value, map};

use crate::args::Arguments;
use crate::builtin::cmd::interpreter;
use crate::facts::{Facts, PlanError};
use crate::host::Host;
use crate::host::tool::stdout_of;
use crate::plan::{Controls, Plan, State};
use crate::platform::exec::ExecOptions;
use crate::result::{Error, StateReturn};

const LAUNCHER: &str = include_str!("custom.sh");
const FOLDER: &str = "_states";
/// A longer argument is only in the JSON, since the kernel limits the environment.
const LONGEST_VARIABLE: usize = 16 << 10;

/// The program for all the functions of one module.
pub(crate) struct Program {
    path: String,
    content: Bytes,
}

impl Program {
    /// `_states/MODULE`, with any extension but Salt's own `.py`. An error says why the file that is there will not do.
    pub(crate) fn find(tree: &Tree, chunk: &Chunk) -> Option<Result<Self, String>> {
        let listing = tree.list(&chunk.saltenv, FOLDER).ok()?;
        let is_program =
            |path: &str| path.split('.').next() == Some(&chunk.state) && !path.ends_with(".py");
        let entry = listing.iter().find(|entry| is_program(&entry.path) && entry.real.is_file())?;
        let path = format!("{FOLDER}/{}", entry.path);
        let content = match tree.read(&chunk.saltenv, &path) {
            Ok(script) => Ok(script.replace("\r\n", "\n").into_bytes()),
            Err(_) => std::fs::read(&entry.real),
        };
        Some(match content {
            Ok(content) if content.starts_with(b"#!") || content.starts_with(b"\x7fELF") => {
                Ok(Self { path, content: content.into() })
            }
            Ok(_) => Err(format!("{path} must start with a line such as #!/bin/sh")),
            Err(error) => Err(format!("cannot read {path}: {error}")),
        })
    }

    pub(crate) fn parse(self, function: &str, arguments: &mut Arguments) -> Box<dyn State> {
        let mut options = ExecOptions::default();
        options.runas = arguments.text("runas", "The user to run as.");
        let common = Controls::parameters();
        let mut values = map! { "name" => arguments.name() };
        values.extend(arguments.take(|key| {
            !key.starts_with("__") && common.iter().all(|parameter| parameter.name != key)
        }));
        Box::new(Custom { program: self, function: function.to_owned(), values, options })
    }
}

struct Custom {
    program: Program,
    function: String,
    values: Map,
    options: ExecOptions,
}

impl Custom {
    fn command(&self, phase: &str) -> Result<Command, Error> {
        let json = serde_json::to_vec(&Value::from(self.values.clone())).map_err(Error::failed)?;
        let mut command = Command::program("sh")
            .args(["-c", LAUNCHER, &self.program.path, &self.function, phase])
            .args(interpreter(&self.program.content, "sh"))
            .stdin([&json[..], b"\n", &self.program.content].concat());
        for (key, value) in &self.values {
            let text = match value {
                Value::Str(text) => text.clone(),
                Value::Null => continue,
                other => serde_json::to_string(other).map_err(Error::failed)?,
            };
            let name = format!("PUSH_ARG_{key}");
            if text.len() <= LONGEST_VARIABLE && Command::is_variable(&name) {
                command = command.env(name, text);
            }
        }
        Ok(self.options.apply(command))
    }

    /// The changes that the program prints.
    async fn run(&self, host: &Host, phase: &str) -> Result<Map, Error> {
        let context = |error| {
            Error::Failed(format!("{} {} {phase}: {error}", self.program.path, self.function))
        };
        let printed = stdout_of(host.run(&self.command(phase)?).await?).map_err(context)?;
        Ok(match (printed.trim(), serde_json::from_str(&printed)) {
            ("", _) => Map::new(),
            (_, Ok(Value::Map(changes))) => changes,
            (text, _) => map! { "summary" => text },
        })
    }

    async fn check(&self, host: Host) -> Result<StateReturn, Error> {
        Ok(match self.run(&host, "check").await? {
            changes if changes.is_empty() => {
                StateReturn::unchanged(format!("{} found nothing to do", self.program.path))
            }
            changes => {
                StateReturn::pending(format!("{} would make changes", self.program.path), changes)
            }
        })
    }

    async fn apply(&self, host: Host) -> Result<StateReturn, Error> {
        let found = self.check(host.clone()).await?;
        if found.changes.is_empty() {
            return Ok(found);
        }
        let made = self.run(&host, "apply").await?;
        let changes = if made.is_empty() { found.changes } else { made };
        Ok(StateReturn::changed(format!("{} made changes", self.program.path), changes))
    }
}

impl State for Custom {
    fn plan(&self, _: &Facts) -> Result<Plan<'_>, PlanError> {
        let predicted =
            StateReturn::pending(format!("{} would run", self.program.path), Map::new());
        Ok(Plan::opaque(predicted, |host| self.apply(host)).with_dry_run(|host| self.check(host)))
    }
}

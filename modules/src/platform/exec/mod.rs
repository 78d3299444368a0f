//! Running users' commands.

mod check;
mod spec;
mod stateful;

use std::path::PathBuf;

use push_transport::{Command, Output, ResumeScope};
use serde::{Deserialize, Serialize};

pub(crate) use check::ContentCheck;
pub(crate) use spec::{CommandSpec, Completion, ExecOptions, comma_list};

use crate::edit::apply_edits;
use crate::fs::{Edit, Operation};
use crate::host::Host;
use crate::result::{Error, StateReturn};

const RUN_ONCE: &str = include_str!("run-once.sh");

/// The op that runs a state's command.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Exec {
    /// What its result calls it.
    pub(crate) name: String,
    pub(crate) program: Program,
    pub(crate) spec: CommandSpec,
    pub(crate) is_stateful: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Program {
    Shell(String),
    /// A temporary file, which is removed afterwards.
    Script {
        interpreter: Vec<String>,
        path: PathBuf,
        args: Vec<String>,
    },
}

impl Exec {
    pub(crate) async fn apply(&self, host: &Host) -> Result<StateReturn, Error> {
        Ok(self.report(self.run(host).await?))
    }

    /// Its command, if an exit status of 0 tells that its state has succeeded, with changes.
    pub(crate) fn plain_command(&self, host: &Host) -> Option<Command> {
        let Program::Shell(text) = &self.program else { return None };
        let command = self.spec.complete(self.spec.options.shell_command(text));
        (!self.is_stateful && host.can_stage(&command)).then_some(command)
    }

    pub(crate) fn conclude(&self, output: Output) -> Result<StateReturn, Error> {
        Ok(self.report(self.spec.judge(output)?))
    }

    fn report(&self, completion: Completion) -> StateReturn {
        let result = Some(completion.succeeded());
        let report = match self.is_stateful.then(|| stateful::interpret(&completion)) {
            Some(Ok(report)) => report,
            Some(Err(reason)) => {
                return StateReturn::failed(reason).with_changes(completion.into_map());
            }
            None => StateReturn::changed(
                format!("Command \"{}\" run", self.name),
                completion.into_map(),
            ),
        };
        StateReturn { result, ..report }
    }

    async fn run(&self, host: &Host) -> Result<Completion, Error> {
        let options = &self.spec.options;
        let (interpreter, path, args) = match &self.program {
            Program::Shell(text) => return self.spec.run(host, options.shell_command(text)).await,
            Program::Script { interpreter, path, args } => (interpreter, path, args),
        };
        let script = path.to_string_lossy();
        let command = Command::program("sh").args(["-c", RUN_ONCE, &script]);
        let command = command.args(interpreter).arg(&*script).args(args);
        let completion = self.spec.run(host, options.apply(command)).await;
        // The result may be that of an earlier controller's copy.
        let has_removed_itself = completion.as_ref().is_ok_and(Completion::succeeded)
            && options.timeout.is_none()
            && !host.session().scope().is_some_and(ResumeScope::is_resumed);
        if !has_removed_itself {
            apply_edits(host, &[Edit::unchecked(path.clone(), Operation::Remove)]).await?;
        }
        completion
    }
}

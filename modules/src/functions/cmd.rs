//! `cmd.*`

use super::{Action, Function, Returned};
use crate::invocation::Invocation;
use crate::state::Arguments;

pub(super) const FUNCTIONS: &[Function] = &[Function::new(
    "cmd.run(cmd, cwd, stdin, runas, group, shell)",
    "Runs a command and gives its output.",
    run,
)];

fn run(arguments: &mut Arguments) -> Action {
    let text = arguments.required("cmd", "The command.");
    let invocation = Invocation::parse(arguments);
    Action::new(|host| async move {
        let command = invocation.setting.shell_command(&text);
        let completion = invocation.run(&host, command).await?;
        Ok(Returned {
            value: completion.stdout.into(),
            retcode: completion.retcode.unwrap_or(0),
        })
    })
}

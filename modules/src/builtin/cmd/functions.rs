//! `cmd.*`

use push_transport::{Command, Library, Script};
use push_value::{Value, map};

use super::RunScript;
use crate::args::{Arguments, Function};
use crate::builtin::file::wants_jinja;
use crate::builtin::shell::{output, rendered};
use crate::host::{Action, Host, Returned};
use crate::platform::exec::{CommandSpec, Completion};
use crate::result::Error;

static WHICH: Library = Library::new("which", include_str!("which.sh"));

pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new("cmd.has_exec(cmd)", "Whether a program is on the host's `PATH`.", |arguments| {
        let name = arguments.required("cmd", "The program.");
        Action::asking(which([name]), |reply| Ok(reply.succeeded()))
    }),
    Function::new(
        "cmd.retcode(cmd, cwd, stdin, runas, group, shell, python_shell, env)",
        "Runs a command, and gives its exit status.",
        |arguments| Run::parse(arguments).giving(|done| done.retcode.into()),
    ),
    Function::new(
        "cmd.run(cmd, cwd, stdin, runas, group, shell, python_shell, env)",
        "Runs a command, and gives its output and error output together.",
        |arguments| Run::parse(arguments).giving_all_output(arguments),
    ),
    Function::new(
        "cmd.run_all(cmd, cwd, stdin, runas, group, shell, python_shell, env)",
        "Runs a command, and gives `pid`, `retcode`, `stdout` and `stderr`.",
        |arguments| {
            Run::parse(arguments).merging(arguments, false).giving(|done| done.into_map().into())
        },
    ),
    Function::new(
        "cmd.run_bg(cmd, cwd, runas, group, shell, python_shell, env)",
        "Starts a command, and gives its `pid` without waiting.",
        |arguments| {
            let mut run = Run::parse(arguments);
            run.spec.background = true;
            run.giving(|done| map! { "pid" => done.pid }.into())
        },
    ),
    Function::new(
        "cmd.run_stderr(cmd, cwd, stdin, runas, group, shell, python_shell, env)",
        "Runs a command, and gives its error output.",
        |arguments| Run::parse(arguments).giving(|done| done.stderr.into()),
    ),
    Function::new(
        "cmd.run_stdout(cmd, cwd, stdin, runas, group, shell, python_shell, env)",
        "Runs a command, and gives its output.",
        |arguments| Run::parse(arguments).giving(|done| done.stdout.into()),
    ),
    Function::new(
        "cmd.script(source, args, cwd, stdin, runas, group, shell)",
        "Sends a script to the host and runs it, and gives what `cmd.run_all` would.",
        script,
    ),
    Function::new(
        "cmd.shell(cmd, cwd, stdin, runas, group, shell, env)",
        "Like `cmd.run`, but a shell reads the command unless `python_shell` is off.",
        |arguments| {
            let mut run = Run::parse(arguments);
            run.uses_shell |= arguments.peek("python_shell").is_none();
            run.giving_all_output(arguments)
        },
    ),
    Function::new("cmd.which(cmd)", "The path of a program, or nothing.", |arguments| {
        first_on_path(vec![arguments.required("cmd", "The program.")])
    }),
    Function::new(
        "cmd.which_bin(cmds)",
        "The path of the first of some programs that the host has.",
        |arguments| first_on_path(arguments.list("cmds", "The programs.")),
    ),
];

/// Succeeds, and prints its path, if one of the programs is there.
pub(super) fn which(names: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Script {
    Script::call(&WHICH, "which_program").args(names)
}

fn first_on_path(names: Vec<String>) -> Action {
    Action::asking(which(names), |reply| Ok(output(&reply).ok()))
}

struct Run {
    line: Line,
    uses_shell: bool,
    is_template: bool,
    merges_output: bool,
    ignores_retcode: bool,
    raises: bool,
    spec: CommandSpec,
}

enum Line {
    Text(String),
    Words(Vec<String>),
}

impl Run {
    fn parse(arguments: &mut Arguments) -> Self {
        let about = "The command: a text, or a list of words.";
        let shell = "Have a shell read the command; otherwise it is only split into words. On by default only in `push call` and for `cmd.shell`.";
        Self {
            line: match arguments.peek("cmd") {
                Some(Value::List(_)) => Line::Words(arguments.list("cmd", about)),
                _ => Line::Text(arguments.required("cmd", about)),
            },
            uses_shell: arguments.is_set("python_shell", shell),
            is_template: wants_jinja(arguments),
            merges_output: false,
            ignores_retcode: arguments
                .is_set("ignore_retcode", "Do not count the command's failure as the call's."),
            raises: false,
            spec: CommandSpec::parse(arguments),
        }
    }

    fn merging(self, arguments: &mut Arguments, by_default: bool) -> Self {
        let merges = arguments.flag("redirect_stderr", "Mix the error output into the output.");
        Self { merges_output: merges.unwrap_or(by_default), ..self }
    }

    fn giving_all_output(self, arguments: &mut Arguments) -> Action {
        let raises = arguments.is_set("raise_err", "Make it an error if the command fails.");
        Self { raises, ..self.merging(arguments, true) }.giving(|done| done.stdout.into())
    }

    fn giving(mut self, pick: fn(Completion) -> Value) -> Action {
        match self.command() {
            Ok(command) if !self.is_template => self.running(command, pick),
            _ => Action::new(move |host| async move {
                if self.is_template {
                    self.render(&host).await?;
                }
                let command = self.command()?;
                self.running(command, pick).run(&host).await
            }),
        }
    }

    fn running(self, command: Command, pick: fn(Completion) -> Value) -> Action {
        self.spec.into_action(command, move |done| {
            let retcode = done.retcode.filter(|_| !self.ignores_retcode).unwrap_or(0);
            if self.raises && retcode != 0 {
                let message = format!("the command failed with status {retcode}\n{}", done.stdout);
                return Err(Error::failed(message.trim_end()));
            }
            match (done.truncated, pick(done)) {
                (true, Value::Str(_)) => Err(Error::failed(
                    "the command's output was cut short; cmd.run_all gives what there is, and --max-output sets the limit",
                )),
                (_, value) => Ok(Returned { value, retcode }),
            }
        })
    }

    async fn render(&mut self, host: &Host) -> Result<(), Error> {
        let texts = match &mut self.line {
            Line::Text(text) => std::slice::from_mut(text),
            Line::Words(words) => words,
        };
        for text in texts.iter_mut().chain(&mut self.spec.options.cwd) {
            *text = rendered(host, text).await?;
        }
        Ok(())
    }

    fn command(&self) -> Result<Command, Error> {
        let options = &self.spec.options;
        let program = |words: &[String]| match words {
            [name, rest @ ..] => Ok(options.apply(Command::program(name).args(rest))),
            [] => Err(Error::failed("the command is empty")),
        };
        let command = match &self.line {
            Line::Words(words) => program(words)?,
            Line::Text(text) if self.uses_shell => options.shell_command(text),
            Line::Text(text) => program(&split(text)?)?,
        };
        Ok(if self.merges_output { command.merging_output() } else { command })
    }
}

/// As a shell would, except that `#` starts no comment.
fn split(text: &str) -> Result<Vec<String>, Error> {
    if text.contains('\0') {
        return Err(Error::failed("the command holds a NUL character"));
    }
    let words = shlex::split(&text.replace('#', "\0"));
    let words = words.ok_or_else(|| Error::failed("the command has a quote that is not closed"))?;
    Ok(words.iter().map(|word| word.replace('\0', "#")).collect())
}

fn script(arguments: &mut Arguments) -> Action {
    arguments.required("source", "The script's URL.");
    let script = RunScript::parse(arguments);
    Action::new(|host| async move {
        let changes = script.run(host, "").await?.changes;
        let retcode = changes.get("retcode").and_then(Value::as_int);
        Ok(Returned { retcode: retcode.map_or(0, |code| code as i32), value: changes.into() })
    })
}

//! How a user's command is started and judged, for states, guards and functions alike.

use std::time::Duration;

use push_transport::{Command, End, Output};
use push_value::{Map, Value, map};
use serde::{Deserialize, Serialize};

use crate::args::Arguments;
use crate::host::{Action, Host, Returned};
use crate::platform::packages::PackageLock;
use crate::result::Error;

/// Salt sets these to `C` for every command, and trees parse output that depends on it.
const LOCALE_VARIABLES: [&str; 13] = [
    "LC_CTYPE",
    "LC_NUMERIC",
    "LC_TIME",
    "LC_COLLATE",
    "LC_MONETARY",
    "LC_MESSAGES",
    "LC_PAPER",
    "LC_NAME",
    "LC_ADDRESS",
    "LC_TELEPHONE",
    "LC_MEASUREMENT",
    "LC_IDENTIFICATION",
    "LANGUAGE",
];

/// The surroundings of a command, which a state's guards share.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ExecOptions {
    pub(crate) cwd: Option<String>,
    pub(crate) runas: Option<String>,
    pub(crate) shell: Option<String>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) success_retcodes: Vec<i32>,
    #[serde(with = "push_value::exact")]
    env: Map,
    prepend_path: Option<String>,
    umask: Option<u32>,
    keeps_locale: bool,
}

impl ExecOptions {
    pub(crate) const ARGUMENTS: [&str; 8] =
        ["cwd", "runas", "shell", "timeout", "success_retcodes", "env", "prepend_path", "umask"];

    pub(crate) fn parse(arguments: &mut Arguments) -> Self {
        let given = |text: Option<String>| text.filter(|text| !text.is_empty());
        let retcodes = comma_list(
            arguments,
            "success_retcodes",
            "Exit statuses that count as success, besides 0.",
        );
        let success_retcodes: Result<_, _> =
            retcodes.iter().map(|code| code.trim().parse()).collect();
        if success_retcodes.is_err() {
            arguments.reject("success_retcodes", "`success_retcodes` must be a list of numbers");
        }
        Self {
            cwd: given(arguments.text("cwd", "The folder to run in. By default the user's home.")),
            runas: given(arguments.text("runas", "The user to run as.")),
            shell: given(
                arguments.text("shell", "The shell to use. By default the login user's own."),
            ),
            timeout: arguments
                .seconds("timeout", "Seconds after which the command is ended, and fails.")
                .filter(|t| !t.is_zero()),
            success_retcodes: success_retcodes.unwrap_or_default(),
            env: arguments.map("env", "Environment variables, as a mapping or a list of mappings."),
            prepend_path: given(arguments.text("prepend_path", "A folder to put first in `PATH`.")),
            umask: arguments.mode("umask", "The command's umask."),
            keeps_locale: arguments
                .flag("reset_system_locale", "Set the `LC_*` variables to `C`. On by default.")
                == Some(false),
        }
    }

    pub(crate) fn shell_command(&self, text: &str) -> Command {
        self.apply(self.shell.iter().fold(Command::shell(text), Command::with_shell))
    }

    pub(crate) fn apply(&self, mut command: Command) -> Command {
        if !self.keeps_locale {
            command =
                LOCALE_VARIABLES.into_iter().fold(command, |command, name| command.env(name, "C"));
        }
        command = self.env.iter().fold(command, |command, (name, value)| {
            command.env(name.to_string(), value.to_string())
        });
        command = self.cwd.iter().fold(command, Command::cwd);
        command = self.runas.iter().fold(command, Command::run_as);
        command = self.prepend_path.iter().fold(command, Command::prepend_path);
        command = self.umask.into_iter().fold(command, Command::umask);
        self.timeout.into_iter().fold(command, Command::timeout)
    }
}

/// The options of a command, and what to do with the command's input and output.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct CommandSpec {
    pub(crate) options: ExecOptions,
    pub(crate) background: bool,
    group: Option<String>,
    stdin: Option<String>,
    hide_output: bool,
    keeps_whitespace: bool,
    ignore_timeout: bool,
    success_stdout: Vec<String>,
    success_stderr: Vec<String>,
}

/// How a command ended, as Salt reports it.
#[derive(Clone, Debug)]
pub(crate) struct Completion {
    pub(crate) pid: Option<u32>,
    /// 0 for whatever counts as success; `None` for a command left in the background.
    pub(crate) retcode: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    pub(crate) truncated: bool,
}

impl CommandSpec {
    pub(crate) fn parse(arguments: &mut Arguments) -> Self {
        arguments.ignored(&[
            "output_loglevel",
            "ignore_retcode",
            "use_vt",
            "python_shell",
            "password",
        ]);
        arguments.unsupported(&[
            "root",
            "clean_env",
            "redirect_stderr",
            "output_encoding",
            "encoded_cmd",
        ]);
        let raw =
            arguments.is_set("stdin_raw_newlines", "Leave `\\n` in `stdin` as two characters.");
        let stdin = arguments.text("stdin", "The command's input, in which `\\n` is a newline.");
        Self {
            options: ExecOptions::parse(arguments),
            background: arguments.is_set("bg", "Start the command and do not wait for it."),
            group: arguments.text("group", "The group to run as."),
            stdin: stdin.map(|text| if raw { text } else { text.replace("\\n", "\n") }),
            hide_output: arguments.is_set("hide_output", "Leave the output out of the result."),
            keeps_whitespace: arguments
                .flag("rstrip", "Trim the end of the output. On by default.")
                == Some(false),
            ignore_timeout: arguments
                .is_set("ignore_timeout", "Count running out of time as success."),
            success_stdout: comma_list(
                arguments,
                "success_stdout",
                "Texts in the output that count as success.",
            ),
            success_stderr: comma_list(
                arguments,
                "success_stderr",
                "Texts in the error output that count as success.",
            ),
        }
    }

    /// Runs a command that [`Self::options`] has prepared. One that cannot start is an error.
    pub(crate) async fn run(&self, host: &Host, command: Command) -> Result<Completion, Error> {
        host.per_run::<PackageLock>().mark_index_stale();
        self.judge(host.run_users(self.complete(command)).await?)
    }

    /// Like [`Self::run`], as all that a function does.
    pub(crate) fn into_action(
        self,
        command: Command,
        read: impl FnOnce(Completion) -> Result<Returned, Error> + Send + 'static,
    ) -> Action {
        Action::running(self.complete(command), move |host, output| {
            host.per_run::<PackageLock>().mark_index_stale();
            read(self.judge(output)?)
        })
    }

    pub(super) fn complete(&self, mut command: Command) -> Command {
        command = self.group.iter().fold(command, Command::run_as_group);
        command = self.stdin.iter().cloned().fold(command, Command::stdin);
        if self.background { command.background() } else { command }.keyed_by_index()
    }

    pub(super) fn judge(&self, output: Output) -> Result<Completion, Error> {
        let text = |bytes: &[u8]| {
            let text = String::from_utf8_lossy(bytes);
            if self.keeps_whitespace { &text } else { text.trim_end() }.to_owned()
        };
        let (mut stdout, mut stderr) = (text(&output.stdout), text(&output.stderr));
        let mentions = |text: &str, marks: &[String]| marks.iter().any(|mark| text.contains(mark));
        let retcode = match output.end {
            End::NotStarted(reason) => return Err(Error::Failed(reason)),
            End::Backgrounded => None,
            End::TimedOut => {
                let limit = self.options.timeout.unwrap_or(output.duration).as_secs_f64();
                stdout =
                    format!("{stdout}\nTimed out after {limit} seconds").trim_start().to_owned();
                Some(i32::from(!self.ignore_timeout))
            }
            End::Exited(status) => {
                let is_success = self.options.success_retcodes.contains(&status)
                    || mentions(&stdout, &self.success_stdout)
                    || mentions(&stderr, &self.success_stderr);
                Some(if is_success { 0 } else { status })
            }
        };
        if self.hide_output {
            (stdout, stderr) = Default::default();
        }
        Ok(Completion { pid: output.pid, retcode, stdout, stderr, truncated: output.truncated })
    }
}

impl Completion {
    pub(crate) fn succeeded(&self) -> bool {
        self.retcode.is_none_or(|retcode| retcode == 0)
    }

    pub(crate) fn into_map(self) -> Map {
        let mut map = map! { "pid" => self.pid, "retcode" => self.retcode, "stdout" => self.stdout, "stderr" => self.stderr };
        if self.truncated {
            map.set("truncated", true);
        }
        map
    }
}

/// A list, which Salt also takes as one text with commas.
pub(crate) fn comma_list(
    arguments: &mut Arguments,
    name: &'static str,
    about: &'static str,
) -> Vec<String> {
    let list = arguments.list(name, about);
    match arguments.peek(name) {
        Some(value) if !value.is_truthy() => Vec::new(),
        Some(Value::Str(text)) => text.split(',').map(|item| item.trim().to_owned()).collect(),
        _ => list,
    }
}

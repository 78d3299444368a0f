//! The commands. Each has its arguments and its `run`.

mod apply;
mod call;
mod check;
mod cp;
mod doc;
mod event;
mod fetch;
mod graph;
mod history;
mod hosts;
mod init;
mod jobs;
mod man;
mod orchestrate;
mod plan;
mod python;
mod reactor;
mod run;
pub(crate) mod salt_ssh;
mod show;

use std::ffi::OsString;
use std::sync::Arc;

use clap::{CommandFactory, Parser};
use push_executor::Exit;

use crate::ui::terminal::{Failure, Terminal};

const AFTER_HELP: &str = "Examples:
  push init && push apply
  push run -H 'deploy@web[1-3]' '*' uptime
  push apply site.sls -t 'web*' --test
  push apply --help

Exit status:
  0    Every targeted host succeeded
  1    Bad usage, no host matched, or the tree was refused
  2    A state or command failed or timed out
  3    A host was unreachable or stayed busy, or its outcome is unknown
  4    With --fail-on-change: something changed, or would
  130  Interrupted";

/// Applies Salt state trees to a fleet over SSH. The hosts need only sshd and sh.
#[derive(Parser)]
#[command(
    name = "push",
    version,
    after_help = AFTER_HELP
)]
pub(crate) enum Command {
    /// Apply states
    Apply(apply::Apply),
    /// Save a dry run, to be reviewed and applied later
    Plan(plan::Plan),
    /// Print each host's compiled states, and run none
    Show(show::Show),
    /// Run steps across hosts, from an SLS with salt.state and salt.function
    Orchestrate(orchestrate::Orchestrate),
    /// Run a shell command
    Run(run::Run),
    /// Call an execution function, as salt-ssh does
    Call(call::Call),
    /// Copy a file or a folder, sending only what differs
    Cp(cp::Cp),
    /// Copy files and folders from hosts to this machine
    Fetch(fetch::Fetch),
    /// Ask hosts who has changed what, and when
    History(history::History),
    /// List the hosts that a target means
    Hosts(hosts::Hosts),
    /// Compile and validate states, without connecting
    Check(check::Check),
    /// Draw one host's states and requisites, without connecting
    Graph(graph::Graph),
    /// Look at, wait for, kill, retry or undo past and running jobs
    #[command(
        subcommand,
        after_help = "Examples:
  push jobs list
  push jobs retry 20261225-164100-k3x9q2ab7f"
    )]
    Jobs(Box<jobs::Command>),
    /// Run jobs in answer to events, and look after their queue
    #[command(
        subcommand,
        after_help = "Examples:
  push reactor run -c /etc/salt
  push reactor status -c /etc/salt"
    )]
    Reactor(Box<reactor::Command>),
    /// Describe states and execution functions
    Doc(doc::Doc),
    /// Take salt-ssh's command line, and answer as it does
    SaltSsh(Box<salt_ssh::Flags>),
    /// Send events, and follow them
    #[command(subcommand)]
    Event(event::Command),
    /// Install Salt, for trees that have Python or use what is not built in
    #[command(subcommand, after_help = "Examples:\n  push python install")]
    Python(python::Command),
    /// Write a starter tree, which applies without root; nothing is overwritten
    Init(init::Init),
    /// Print a shell's completion script
    Completions(man::Completions),
    /// Print the man page, or write them all
    Man(man::Man),
}

impl Command {
    pub(crate) fn from_arguments(mut arguments: Vec<OsString>) -> Result<Self, clap::Error> {
        // Each command has its own options, so clap needs to meet the command before them.
        let push = Self::command();
        let (mut parent, mut rest) = (&push, arguments.get_mut(1..).unwrap_or_default());
        while let Some((position, command)) = find_command(parent, rest) {
            rest[..=position].rotate_right(1);
            (parent, rest) = (command, &mut rest[1..]);
        }
        Self::try_parse_from(arguments)
    }

    pub(crate) fn run(self, terminal: &Arc<Terminal>) -> Result<Exit, Failure> {
        match self {
            Self::Apply(command) => command.run(terminal),
            Self::Plan(command) => command.run(terminal),
            Self::History(command) => command.run(terminal),
            Self::Show(command) => command.run(terminal),
            Self::Orchestrate(command) => command.run(terminal),
            Self::Run(command) => command.run(terminal),
            Self::Call(command) => command.run(terminal),
            Self::Cp(command) => command.run(terminal),
            Self::Fetch(command) => command.run(terminal),
            Self::Hosts(command) => command.run(terminal),
            Self::Check(command) => command.run(terminal),
            Self::Graph(command) => command.run(terminal),
            Self::Jobs(command) => command.run(terminal),
            Self::Reactor(command) => command.run(terminal),
            Self::Doc(command) => command.run(terminal),
            Self::Event(command) => command.run(terminal),
            Self::Python(command) => command.run(terminal),
            Self::Init(command) => command.run(terminal),
            Self::Completions(command) => command.run(Self::command(), terminal),
            Self::Man(command) => command.run(Self::command(), terminal),
            Self::SaltSsh(_) => Err("salt-ssh's options go after `salt-ssh`".into()),
        }
    }
}

/// The first word that is neither an option nor an option's value, with its index, if it is a command.
fn find_command<'a>(
    parent: &'a clap::Command,
    arguments: &[OsString],
) -> Option<(usize, &'a clap::Command)> {
    let takes_value = |word: &str| {
        let commands = parent.get_subcommands().flat_map(|it| it.get_subcommands().chain([it]));
        let options = commands.flat_map(|command| command.get_arguments());
        options.filter(|option| option.get_action().takes_values()).any(|option| {
            match word.strip_prefix("--") {
                Some(long) => option.get_long() == Some(long),
                None => option
                    .get_short()
                    .is_some_and(|short| word.trim_start_matches(['-', 'v']) == short.to_string()),
            }
        })
    };
    let mut words = arguments.iter().enumerate();
    loop {
        let (position, word) = words.next()?;
        let word = word.to_string_lossy();
        if !word.starts_with('-') {
            return parent.find_subcommand(&*word).map(|command| (position, command));
        } else if takes_value(&word) {
            words.next();
        }
    }
}

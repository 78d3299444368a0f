//! The commands, and the job that each one stands for.

use std::ffi::OsString;

use clap::{Args, CommandFactory, Parser, Subcommand};
use push_executor::{Error, Job, Task};

use crate::offline;
use crate::options::{Common, Rolling, StateRun, Targeted};
use crate::report::{CommandLines, Output, Subject};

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
pub(crate) enum Invocation {
    #[command(flatten)]
    Online(Box<Command>),
    #[command(flatten)]
    Offline(Box<offline::Command>),
    /// Look at, wait for, kill or retry past and running jobs
    #[command(
        subcommand,
        after_help = "Examples:
  push jobs list
  push jobs retry 20261225-164100-k3x9q2ab7f"
    )]
    Jobs(Box<crate::jobs::Command>),
    /// Run jobs in answer to events, and look after their queue
    #[command(
        subcommand,
        after_help = "Examples:
  push reactor run -c /etc/salt
  push reactor status -c /etc/salt"
    )]
    Reactor(Box<crate::reactor::Command>),
    #[command(flatten)]
    Doc(crate::doc::Command),
    /// Take salt-ssh's command line, and answer as it does
    SaltSsh(Box<crate::salt_ssh::Flags>),
    /// Send events, and follow them
    #[command(subcommand)]
    Event(crate::event::Command),
    /// Write a starter tree, which applies without root; nothing is overwritten
    Init(crate::init::Init),
    /// Print a shell's completion script
    Completions(crate::manual::Completions),
    /// Print the man page, or write them all
    Man(crate::manual::Man),
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Apply states
    #[command(after_help = "Examples:
  push apply site.sls -t 'web*' --test
  push apply nginx.config --pillar '{port: 8080}'
  push apply --batch 1,25% --max-fail 0")]
    Apply {
        #[command(flatten)]
        states: Selection,
        #[command(flatten)]
        state_run: StateRun,
        #[command(flatten)]
        rolling: Rolling,
        #[command(flatten)]
        common: Common,
    },
    /// Print each host's compiled states, and run none
    #[command(after_help = "Examples:
  push show site.sls -t web1
  push show --out json")]
    Show {
        #[command(flatten)]
        states: Selection,
        /// Compile as for a dry run: templates see opts.test as true
        #[arg(long)]
        test: bool,
        #[command(flatten)]
        common: Common,
    },
    /// Run steps across hosts, from an SLS with salt.state and salt.function
    #[command(after_help = "Examples:
  push orchestrate deploy.sls --pillar '{version: 2}'
  push orchestrate orch.deploy -c /etc/salt --test")]
    Orchestrate {
        /// A path (deploy.sls) or a name (orch.deploy), or one of Salt's keywords, such as test=True
        #[arg(value_name = "SLS", required = true)]
        words: Vec<String>,
        #[command(flatten)]
        state_run: StateRun,
        #[command(flatten)]
        common: Common,
    },
    /// Run a shell command
    #[command(after_help = "Examples:
  push run 'web*' 'df -h /'
  push run -H 'deploy@web[1-3]' '*' 'systemctl reload nginx' --sudo --batch 1")]
    Run {
        /// A glob, a list or a compound expression
        target: String,
        /// The command, quoted as one argument
        command: String,
        #[command(flatten)]
        lines: CommandLines,
        #[command(flatten)]
        rolling: Rolling,
        #[command(flatten)]
        common: Common,
    },
    /// Call an execution function, as salt-ssh does
    #[command(after_help = "Examples:
  push call '*' grains.get os_family
  push call 'web*' state.single pkg.installed name=nginx test=True")]
    Call {
        /// A glob, a list or a compound expression
        target: String,
        /// Such as test.ping or state.apply
        function: String,
        /// Each is read as YAML; KEY=VALUE is a keyword argument
        #[arg(value_name = "ARGUMENT", allow_negative_numbers = true)]
        words: Vec<String>,
        #[command(flatten)]
        state_run: StateRun,
        #[command(flatten)]
        rolling: Rolling,
        #[command(flatten)]
        common: Common,
    },
    /// Copy a file or a folder, sending only what differs
    #[command(after_help = "Examples:
  push cp 'web*' public /srv/www
  push cp '*' 'certs/{{ grains.id }}.pem' /etc/ssl/host.pem")]
    Cp {
        /// A glob, a list or a compound expression
        target: String,
        /// A path on this machine, or a salt:// URL; it may use Jinja
        source: String,
        /// The path of the copy, or with a last slash the folder to put it in; it may use Jinja
        #[arg(value_name = "DEST")]
        destination: String,
        #[command(flatten)]
        rolling: Rolling,
        #[command(flatten)]
        common: Common,
    },
    /// List the hosts that a target means
    #[command(after_help = "Examples:
  push hosts
  push hosts 'web* and G@os_family:Debian'")]
    Hosts {
        /// A glob, a list or a compound expression [default: every host]
        #[arg(value_name = "TARGET", conflicts_with = "target")]
        expression: Option<String>,
        #[command(flatten)]
        targeted: Targeted,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(Args)]
pub(crate) struct Selection {
    /// A path (site.sls) or a name (nginx.config), or one of Salt's keywords, such as test=True [default: top.sls]
    #[arg(value_name = "SLS")]
    words: Vec<String>,
    #[command(flatten)]
    targeted: Targeted,
}

impl Selection {
    pub(crate) fn to_show(&self) -> Result<Job, Error> {
        let mut job = Job::show(&self.words)?;
        job.target = self.targeted.target.clone().unwrap_or(job.target);
        Ok(job)
    }
}

impl Invocation {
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
}

impl Command {
    pub(crate) fn common(&self) -> &Common {
        match self {
            Self::Apply { common, .. }
            | Self::Show { common, .. }
            | Self::Orchestrate { common, .. }
            | Self::Run { common, .. }
            | Self::Call { common, .. }
            | Self::Cp { common, .. }
            | Self::Hosts { common, .. } => common,
        }
    }

    pub(crate) fn output(&self) -> Output {
        let mut output = self.common().output.clone();
        match self {
            Self::Run { lines, .. } => output.command = lines.clone(),
            Self::Apply { state_run, .. }
            | Self::Orchestrate { state_run, .. }
            | Self::Call { state_run, .. } => output.confirm = state_run.confirm,
            _ => {}
        }
        output
    }

    pub(crate) fn job(&self) -> Result<Job, Error> {
        let (mut job, target) = match self {
            Self::Apply { states, .. } => {
                (Job::apply(&states.words)?, states.targeted.target.as_ref())
            }
            Self::Show { states, test, .. } => {
                let mut job = Job::show(&states.words)?;
                job.test |= test;
                (job, states.targeted.target.as_ref())
            }
            Self::Orchestrate { words, .. } => (Job::orchestrate(words)?, None),
            Self::Run { target, command, .. } => {
                (Job::new(Task::Run(command.clone())), Some(target))
            }
            Self::Call { target, function, words, .. } => {
                (Job::call(function, words)?, Some(target))
            }
            Self::Cp { target, source, destination, .. } => {
                let (source, destination) = (source.clone(), destination.clone());
                (Job::new(Task::Copy { source, destination }), Some(target))
            }
            Self::Hosts { expression, targeted, .. } => {
                (Job::new(Task::List), expression.as_ref().or(targeted.target.as_ref()))
            }
        };
        if let Some(target) = target {
            job.target.clone_from(target);
        }
        if let Self::Apply { state_run, .. }
        | Self::Orchestrate { state_run, .. }
        | Self::Call { state_run, .. } = self
        {
            state_run.adjust(&mut job);
        }
        if let Self::Apply { rolling, .. }
        | Self::Run { rolling, .. }
        | Self::Call { rolling, .. }
        | Self::Cp { rolling, .. } = self
        {
            rolling.adjust(&mut job);
        }
        let lines = self.output().command;
        (job.follow_output, job.output_dir) = (lines.stream, lines.out_dir);
        if matches!(self, Self::Call { .. }) {
            Subject::mark_as_call(&mut job);
        }
        self.common().adjust(&mut job)?;
        Ok(job)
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

//! salt-ssh's options. Each field has the name under which a Saltfile sets it.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{Args, Parser};

use super::printer::Format;
use super::unsupported::{Ignored, Unsupported};
use crate::output::salt::highstate::StateOutput;

pub(super) const LOG_LEVELS: [&str; 10] = [
    "all", "garbage", "trace", "debug", "profile", "info", "warning", "error", "critical", "quiet",
];
const AFTER_HELP: &str = "Examples:
  push salt-ssh 'web*' state.apply nginx test=True
  push salt-ssh -L web1,db1 -r uptime --out json --static

A link to push that is named salt-ssh does the same. Options that only tune Salt's Python bundle,
such as -t, -w, -W, --refresh and --extra-filerefs, are accepted and do nothing.";

#[derive(Parser)]
#[command(
    name = "salt-ssh",
    about = "Take salt-ssh's command line, and answer as it does",
    version = concat!("(push) ", env!("CARGO_PKG_VERSION")),
    args_override_self = true,
    infer_long_args = true,
    after_help = AFTER_HELP
)]
pub(crate) struct Flags {
    /// A glob, unless an option says otherwise; or [USER@]HOST for a host that the roster lacks
    #[arg(required_unless_present_any = ["list_hosts", "versions_report"])]
    pub(super) target: Option<String>,
    /// A function and its arguments; with -r, a shell command
    #[arg(
        value_name = "FUNCTION",
        allow_negative_numbers = true,
        required_unless_present_any = ["list_hosts", "versions_report"]
    )]
    pub(super) words: Vec<String>,
    /// Run a shell command instead of a function
    #[arg(short = 'r', long = "raw", alias = "raw-shell")]
    pub(super) raw_shell: bool,
    /// Defaults for these options [default: $SALT_SALTFILE, ./Saltfile or ~/.salt/Saltfile]
    #[arg(long, value_name = "FILE")]
    pub(super) saltfile: Option<PathBuf>,
    /// The folder with master and roster [default: $SALT_CONFIG_DIR or /etc/salt]
    #[arg(short, long, value_name = "DIR")]
    pub(super) config_dir: Option<PathBuf>,
    /// The kind of roster, which push also tells by itself
    #[arg(long, value_name = "KIND", value_parser = ["flat", "ansible", "sshconfig"])]
    pub(super) roster: Option<String>,
    /// The roster [default: in the config folder]
    #[arg(long, value_name = "FILE")]
    pub(super) roster_file: Option<PathBuf>,
    /// Hosts in flight [default: 25]
    #[arg(long = "max-procs", value_name = "N")]
    pub(super) ssh_max_procs: Option<NonZeroUsize>,
    /// Keyword arguments that are not to be read as YAML
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub(super) no_parse: Vec<String>,
    /// List the roster's hosts
    #[arg(short = 'H', long = "hosts")]
    pub(super) list_hosts: bool,
    #[arg(long, hide = true)]
    pub(super) versions_report: bool,
    #[command(flatten)]
    pub(super) matcher: Matcher,
    #[command(flatten)]
    pub(super) login: Login,
    #[command(flatten)]
    pub(super) output: Output,
    #[command(flatten)]
    ignored: Ignored,
    #[command(flatten)]
    pub(super) unsupported: Unsupported,
}

#[derive(Args)]
#[group(multiple = false)]
#[command(next_help_heading = "What the target is")]
pub(super) struct Matcher {
    /// A regular expression
    #[arg(short = 'E', long)]
    pcre: bool,
    /// A list, with commas or spaces
    #[arg(short = 'L', long)]
    list: bool,
    /// A grain and a glob, such as os:Deb*
    #[arg(short = 'G', long)]
    grain: bool,
    /// A grain and a regular expression
    #[arg(short = 'P', long)]
    grain_pcre: bool,
    /// A nodegroup
    #[arg(short = 'N', long)]
    nodegroup: bool,
    /// A compound expression
    #[arg(short = 'C', long)]
    compound: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Logging in, where the roster says nothing")]
pub(super) struct Login {
    /// Who logs in [default: root]
    #[arg(long = "user", value_name = "NAME")]
    pub(super) ssh_user: Option<String>,
    /// The private key [default: salt-ssh's own, else those of ssh]
    #[arg(long = "priv", value_name = "FILE")]
    pub(super) ssh_priv: Option<String>,
    /// Its passphrase; PUSH_SSH_PASSPHRASE keeps it out of the list of processes
    #[arg(long = "priv-passwd", value_name = "TEXT", allow_hyphen_values = true)]
    pub(super) ssh_priv_passwd: Option<String>,
    /// The password; PUSH_SSH_PASSWORD keeps it out of the list of processes
    #[arg(long = "passwd", value_name = "TEXT", allow_hyphen_values = true)]
    pub(super) ssh_passwd: Option<String>,
    /// Ask for the password on the terminal
    #[arg(long = "askpass")]
    pub(super) ssh_askpass: bool,
    /// After a login by password, authorize the key, which is made if it is missing
    #[arg(long = "key-deploy")]
    pub(super) ssh_key_deploy: bool,
    /// Use sudo
    #[arg(long = "sudo")]
    pub(super) ssh_sudo: bool,
    /// Offer no key of the agent's but those that are named
    #[arg(long = "identities-only")]
    pub(super) ssh_identities_only: bool,
    /// As StrictHostKeyChecking=no
    #[arg(short, long)]
    pub(super) ignore_host_keys: bool,
    /// Neither check nor record host keys
    #[arg(long)]
    pub(super) no_host_keys: bool,
    /// A setting as for ssh -o; may be repeated
    #[arg(long = "ssh-option", value_name = "KEY=VALUE")]
    pub(super) ssh_options: Vec<String>,
    /// Give a host up after this long without a sign of life, times --keepalive-count-max
    #[arg(long = "keepalive-interval", value_name = "SECONDS")]
    pub(super) ssh_keepalive_interval: Option<u16>,
    /// See --keepalive-interval
    #[arg(long = "keepalive-count-max", value_name = "N")]
    pub(super) ssh_keepalive_count_max: Option<u16>,
    /// Never give a silent host up
    #[arg(long)]
    pub(super) disable_keepalive: bool,
}

#[derive(Args, Clone)]
#[group(skip)]
#[command(next_help_heading = "Output")]
pub(super) struct Output {
    /// The form of the results [default: highstate for states, else nested]
    #[arg(long = "out", alias = "output", value_name = "FORMAT")]
    pub(super) output: Option<Format>,
    /// Print all hosts as one document, at the end
    #[arg(id = "static", short, long)]
    pub(super) is_static: bool,
    /// Spaces for each level of JSON; below 0, one line
    #[arg(long = "out-indent", alias = "output-indent", value_name = "N")]
    #[arg(allow_negative_numbers = true)]
    pub(super) output_indent: Option<i8>,
    /// Write the results to this file
    #[arg(long = "out-file", alias = "output-file", value_name = "FILE")]
    pub(super) output_file: Option<PathBuf>,
    /// Add to that file
    #[arg(long = "out-file-append", alias = "output-file-append")]
    pub(super) output_file_append: bool,
    /// No colours
    #[arg(long, alias = "no-colour")]
    pub(super) no_color: bool,
    /// Colours even in a pipe
    #[arg(long, alias = "force-colour")]
    pub(super) force_color: bool,
    /// Which states get one line only [default: full]
    #[arg(long, alias = "state_output", value_name = "MODE")]
    pub(super) state_output: Option<StateOutput>,
    /// Whether to show states that changed nothing [default: True]
    #[arg(long, alias = "state_verbose", value_name = "BOOL", value_parser = BoolishValueParser::new())]
    pub(super) state_verbose: Option<bool>,
    /// Print the job's id first
    #[arg(short, long)]
    pub(super) verbose: bool,
    /// From info down, trace the job on stderr
    #[arg(short, long, value_name = "LEVEL", value_parser = LOG_LEVELS)]
    pub(super) log_level: Option<String>,
    /// Print secrets as they are [also: PUSH_SHOW_SECRETS=1]
    #[arg(long)]
    pub(super) show_secrets: bool,
}

impl Matcher {
    pub(super) fn name(&self) -> &'static str {
        let matchers = [
            (self.pcre, "pcre"),
            (self.list, "list"),
            (self.grain, "grain"),
            (self.grain_pcre, "grain_pcre"),
            (self.nodegroup, "nodegroup"),
            (self.compound, "compound"),
        ];
        matchers.into_iter().find(|(is_set, _)| *is_set).map_or("glob", |(_, name)| name)
    }
}

impl Output {
    pub(super) fn wants_trace(&self) -> bool {
        let mut verbose = LOG_LEVELS.into_iter().take_while(|level| *level != "warning");
        verbose.any(|level| self.log_level.as_deref() == Some(level))
    }
}

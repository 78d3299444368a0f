//! The options that say what becomes of the results.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{ArgAction, Args, ValueEnum};

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Output")]
pub(crate) struct Output {
    /// The form of the results
    #[arg(long, value_name = "FORMAT", default_value = "highstate")]
    pub(crate) out: Format,
    /// Show unchanged states, and trace each host on stderr; twice, each state too
    #[arg(short, long, action = ArgAction::Count)]
    pub(crate) verbose: u8,
    /// Print each host by itself as it finishes, not hosts with the same outcome together
    #[arg(long)]
    pub(crate) no_fold: bool,
    /// Also write a page with a matrix of hosts and states, diffs and a timeline
    #[arg(long, value_name = "FILE.html", value_parser = PathBufValueParser::new().try_map(page))]
    pub(crate) report: Option<PathBuf>,
    /// Set by the commands that have these options.
    #[arg(skip)]
    pub(crate) confirm: bool,
    #[arg(skip)]
    pub(crate) command: CommandLines,
}

/// What becomes of the lines that a shell command prints.
#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Output")]
pub(crate) struct CommandLines {
    /// Print lines as the command prints them, each after its host's id
    #[arg(long)]
    pub(crate) stream: bool,
    /// Save all of each host's stdout as DIR/HOST.out, and any stderr as DIR/HOST.err, unredacted
    #[arg(long, value_name = "DIR")]
    pub(crate) out_dir: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// For people
    #[default]
    Highstate,
    /// A line for each host, change and failure
    Terse,
    /// One object, keyed by host
    Json,
    /// One object a line for each event, as it happens
    Jsonl,
    /// The same data as json
    Yaml,
    /// XML for a CI server's test report
    Junit,
    /// The text of highstate, for a pull request
    Markdown,
}

impl Format {
    pub(crate) fn is_for_people(self) -> bool {
        matches!(self, Self::Highstate | Self::Terse)
    }

    /// The one that a command line asks for, even if the rest of it makes no sense.
    pub(crate) fn asked_for(arguments: &[OsString]) -> Self {
        let named = arguments.windows(2).filter_map(|pair| match pair[0] == "--out" {
            true => pair[1].to_str(),
            false => pair[1].to_str()?.strip_prefix("--out="),
        });
        named.filter_map(|name| Self::from_str(name, false).ok()).next_back().unwrap_or_default()
    }
}

/// So that `--report site.sls`, with the report's name forgotten, destroys nothing.
fn page(path: PathBuf) -> Result<PathBuf, &'static str> {
    let ending = path.extension().map(|it| it.to_ascii_lowercase());
    let is_page = ending.is_some_and(|ending| ending == "html" || ending == "htm");
    if is_page { Ok(path) } else { Err("expected a name that ends in .html") }
}

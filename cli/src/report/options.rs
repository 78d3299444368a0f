//! The options that say what becomes of the results.

use clap::{ArgAction, Args, ValueEnum};

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Output")]
pub(crate) struct Output {
    /// The form of the results
    #[arg(long, value_name = "FORMAT", default_value = "highstate")]
    pub(crate) out: Format,
    /// Also show unchanged states, and each host's round trips
    #[arg(short, long, action = ArgAction::Count)]
    pub(crate) verbose: u8,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// For people
    #[default]
    Highstate,
    /// One object, keyed by host
    Json,
}

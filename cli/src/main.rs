//! The `push` binary.

use clap::Parser;

/// Applies Salt state trees to a fleet over SSH.
#[derive(Parser)]
#[command(name = "push", version, arg_required_else_help = true)]
struct Arguments {}

fn main() {
    Arguments::parse();
}

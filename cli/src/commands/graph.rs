//! `push graph`, which connects to nothing.

use clap::{Args, ValueEnum};
use push_executor::Exit;

use super::check::{Tree, exit_of, print_caveats, snippet};
use crate::ui::page::count;
use crate::ui::terminal::{Failure, Terminal};

#[derive(Args)]
#[command(after_help = "Examples:
  push graph site.sls -t web1 | dot -Tsvg >site.svg
  push graph site.sls --out mermaid")]
pub(crate) struct Graph {
    /// The language of the drawing
    #[arg(long, alias = "format", value_name = "FORMAT", default_value = "dot")]
    out: Drawing,
    #[command(flatten)]
    tree: Tree,
}

#[derive(Clone, Copy, ValueEnum)]
enum Drawing {
    Dot,
    Mermaid,
}

impl Graph {
    pub(super) fn run(self, terminal: &Terminal) -> Result<Exit, Failure> {
        let (fleet, job, grains) = self.tree.open()?;
        let (findings, graph) = fleet.graph(job, &grains)?;
        print_caveats(&findings, terminal);
        match (graph, self.out) {
            (Some(graph), Drawing::Dot) => terminal.result(&graph.to_dot()),
            (Some(graph), Drawing::Mermaid) => terminal.result(&graph.to_mermaid()),
            (None, _) => terminal.notice(snippet::all(&findings, false)),
        }
        for (host, states) in findings.hosts.iter().filter(|_| findings.problems.is_empty()) {
            terminal.notice(format_args!("drew {} of {host}", count(states, "state")));
        }
        Ok(exit_of(&findings))
    }
}

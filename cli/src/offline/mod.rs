//! `push check` and `push graph`, which connect to nothing.

mod snippet;

use std::path::Path;

use clap::{Args, ValueEnum};
use push_executor::{Exit, Findings, Fleet, Job, Map, Value};

use crate::Failure;
use crate::arguments::Selection;
use crate::escape::IS_GITHUB_ACTIONS;
use crate::options::Sources;
use crate::page::{count, some_of};
use crate::report::{self, Format, Output, Presenter, Subject};
use crate::terminal::Terminal;

const HOSTS_SHOWN: usize = 3;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Compile and validate states, without connecting
    #[command(after_help = "Examples:
  push check
  push check site.sls --grains '{os_family: Debian}'")]
    Check {
        /// The form of the results
        #[arg(long, value_name = "FORMAT", default_value = "highstate")]
        out: Format,
        #[command(flatten)]
        tree: Tree,
    },
    /// Draw one host's states and requisites, without connecting
    #[command(after_help = "Examples:
  push graph site.sls -t web1 | dot -Tsvg >site.svg
  push graph site.sls --out mermaid")]
    Graph {
        /// The language of the drawing
        #[arg(long, alias = "format", value_name = "FORMAT", default_value = "dot")]
        out: Drawing,
        #[command(flatten)]
        tree: Tree,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Drawing {
    Dot,
    Mermaid,
}

#[derive(Args)]
pub(crate) struct Tree {
    #[command(flatten)]
    states: Selection,
    /// Grains for every host, as a mapping or a file; may be repeated [default: as last seen]
    #[arg(long, value_name = "YAML|FILE")]
    grains: Vec<String>,
    /// Compile as for a dry run: templates see opts.test as true
    #[arg(long)]
    test: bool,
    #[command(flatten)]
    sources: Sources,
}

impl Command {
    pub(crate) fn perform(&self, terminal: &Terminal) -> Result<Exit, Failure> {
        let findings = match self {
            Self::Check { out, tree } => check(tree, *out, terminal)?,
            Self::Graph { out, tree } => graph(tree, *out, terminal)?,
        };
        Ok(match findings.problems.is_empty() {
            true => Exit::Success,
            false => Exit::Refused,
        })
    }
}

fn check(tree: &Tree, format: Format, terminal: &Terminal) -> Result<Findings, Failure> {
    let checked = tree.open().and_then(|(fleet, job, grains)| {
        let (fleet, subject) = (fleet.clone(), Subject { fleet: Some(fleet), ..Subject::of(&job) });
        Ok((fleet.check(job, &grains)?, Subject { title: "push check".into(), ..subject }))
    });
    let (findings, subject) = checked.inspect_err(|error| {
        Presenter::new(&Output { out: format, ..Output::default() }, terminal).never_started(error);
    })?;
    warn_of_caveats(&findings, terminal);
    let problems = match findings.problems.len() {
        0 => "no problems".to_owned(),
        number => count(number, "problem"),
    };
    let states = count(findings.hosts.values().sum::<usize>(), "state");
    let verdict = format!("{problems} in {states} on {}", count(findings.hosts.len(), "host"));
    match format {
        Format::Highstate => terminal.result(&snippet::all(&findings, console::colors_enabled())),
        format => report::findings::print(&findings, format, terminal),
    }
    if format.is_for_people() {
        terminal.page().plain(0, &verdict);
    }
    if *IS_GITHUB_ACTIONS {
        report::github::publish_findings(subject, &findings, &verdict, terminal);
    }
    Ok(findings)
}

fn graph(tree: &Tree, format: Drawing, terminal: &Terminal) -> Result<Findings, Failure> {
    let (fleet, job, grains) = tree.open()?;
    let (findings, graph) = fleet.graph(job, &grains)?;
    warn_of_caveats(&findings, terminal);
    match (graph, format) {
        (Some(graph), Drawing::Dot) => terminal.result(&graph.to_dot()),
        (Some(graph), Drawing::Mermaid) => terminal.result(&graph.to_mermaid()),
        (None, _) => terminal.notice(snippet::all(&findings, false)),
    }
    for (host, states) in findings.hosts.iter().filter(|_| findings.problems.is_empty()) {
        terminal.notice(format_args!("drew {} of {host}", count(states, "state")));
    }
    Ok(findings)
}

fn warn_of_caveats(findings: &Findings, terminal: &Terminal) {
    for (caveat, hosts) in &findings.caveats {
        match hosts.is_empty() {
            true => terminal.warning(caveat),
            false => terminal.warning(format_args!("{}: {caveat}", some_of(hosts, HOSTS_SHOWN))),
        }
    }
}

impl Tree {
    fn open(&self) -> Result<(Fleet, Job, Map), Failure> {
        let mut job = self.states.to_show()?;
        job.test |= self.test;
        self.sources.adjust(&mut job)?;
        let settings = self.sources.settings(&job);
        let fleet = Fleet::open(&settings);
        let mut grains = Map::new();
        for given in &self.grains {
            grains.extend(read_grains(given).map_err(|why| format!("--grains {given}: {why}"))?);
        }
        Ok((fleet?, job, grains))
    }
}

fn read_grains(given: &str) -> Result<Map, Failure> {
    let text = match Path::new(given).exists() {
        true => std::fs::read_to_string(given)?,
        false => given.to_owned(),
    };
    match push_executor::load_yaml(&text)? {
        Value::Map(grains) => Ok(grains),
        _ => Err("neither a mapping, such as '{os: Debian}', nor a file that holds one".into()),
    }
}

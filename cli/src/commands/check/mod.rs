//! `push check`, which connects to nothing, and what `push graph` shares with it.

pub(crate) mod snippet;

use std::path::Path;

use clap::Args;
use push_executor::{Exit, Findings, Fleet, Job, Map, Value};

use crate::options::{Selection, Sources};
use crate::output;
use crate::output::{Format, JobDescription, Output, Presenter};
use crate::ui::escape::IS_GITHUB_ACTIONS;
use crate::ui::page::{count, some_of};
use crate::ui::terminal::{Failure, Terminal};

const HOSTS_SHOWN: usize = 3;

#[derive(Args)]
#[command(after_help = "Examples:
  push check
  push check site.sls --grains '{os_family: Debian}'")]
pub(crate) struct Check {
    /// The form of the results
    #[arg(long, value_name = "FORMAT", default_value = "highstate")]
    out: Format,
    /// Also list what the tree takes from Python
    #[arg(long, conflicts_with = "out")]
    providers: bool,
    #[command(flatten)]
    tree: Tree,
}

#[derive(Args)]
pub(super) struct Tree {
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

impl Check {
    pub(super) fn run(self, terminal: &Terminal) -> Result<Exit, Failure> {
        let Self { out: format, providers, tree } = self;
        let checked = tree.open().and_then(|(fleet, job, grains)| {
            let (fleet, description) =
                (fleet.clone(), JobDescription { fleet: Some(fleet), ..JobDescription::of(&job) });
            Ok((
                fleet.check(job, &grains)?,
                JobDescription { title: "push check".into(), ..description },
            ))
        });
        let (findings, description) = checked.inspect_err(|error| {
            Presenter::new(&Output { out: format, ..Output::default() }, terminal)
                .never_started(error);
        })?;
        print_caveats(&findings, terminal);
        let problems = match findings.problems.len() {
            0 => "no problems".to_owned(),
            number => count(number, "problem"),
        };
        let states = count(findings.hosts.values().sum::<usize>(), "state");
        let verdict = format!("{problems} in {states} on {}", count(findings.hosts.len(), "host"));
        match format {
            Format::Highstate => {
                terminal.result(&snippet::all(&findings, console::colors_enabled()))
            }
            format => output::findings::print(&findings, format, terminal),
        }
        if providers {
            print_providers(&findings, terminal);
        }
        if format.is_for_people() {
            terminal.stdout().plain(0, &verdict);
        }
        if *IS_GITHUB_ACTIONS {
            output::github::publish_findings(description, &findings, &verdict, terminal);
        }
        Ok(exit_of(&findings))
    }
}

fn print_providers(findings: &Findings, terminal: &Terminal) {
    let mut page = terminal.stdout();
    let Some(width) = findings.python.iter().map(|(name, _)| name.len()).max() else {
        return page.plain(0, "Nothing needs Python.");
    };
    page.plain(0, "From Python:");
    for (name, provider) in &findings.python {
        page.plain(1, format_args!("{name:width$}  {provider}"));
    }
}

pub(super) fn exit_of(findings: &Findings) -> Exit {
    if findings.problems.is_empty() { Exit::Success } else { Exit::Refused }
}

pub(super) fn print_caveats(findings: &Findings, terminal: &Terminal) {
    for (caveat, hosts) in &findings.caveats {
        match hosts.is_empty() {
            true => terminal.warning(caveat),
            false => terminal.warning(format_args!("{}: {caveat}", some_of(hosts, HOSTS_SHOWN))),
        }
    }
}

impl Tree {
    pub(super) fn open(&self) -> Result<(Fleet, Job, Map), Failure> {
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

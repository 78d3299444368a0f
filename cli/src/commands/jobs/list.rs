//! `push jobs list`.

use std::fmt::Write;
use std::num::NonZeroUsize;
use std::time::SystemTime;

use clap::{Args, ValueEnum};
use console::{Style, truncate_str};
use push_executor::{Exit, Job, JobInfo, JobStatus, Jobs, Map, Selection, Task, map};

use crate::options::StoreAccess;
use crate::output::yaml;
use crate::ui::escape;
use crate::ui::terminal::{Failure, Terminal};

#[derive(Args)]
pub(crate) struct List {
    /// Only the newest N [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// The form of the list
    #[arg(long, value_name = "FORMAT", default_value = "table")]
    out: Format,
    #[command(flatten)]
    store: StoreAccess,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// For people, the newest last
    Table,
    /// An array, the newest first
    Json,
    /// The same data as json
    Yaml,
}

impl List {
    pub(super) async fn run(self, terminal: &Terminal) -> Result<Exit, Failure> {
        let limit = self.limit.map_or(usize::MAX, usize::from);
        let listed = async { Jobs::open(&self.store.settings()).await?.list(limit).await }.await;
        let jobs = listed.as_deref().unwrap_or_default();
        match self.out {
            Format::Table => table(jobs, terminal),
            Format::Yaml => {
                let jobs = jobs.iter().map(members).collect();
                yaml::document(&mut terminal.stdout(), jobs, terminal);
            }
            Format::Json => array(jobs, terminal)?,
        }
        listed?;
        Ok(Exit::Success)
    }
}

/// A job a line.
fn array(jobs: &[JobInfo], terminal: &Terminal) -> Result<(), Failure> {
    let mut page = terminal.stdout();
    page.write_char('[')?;
    for (index, info) in jobs.iter().enumerate() {
        page.write_str(if index == 0 { "\n  " } else { ",\n  " })?;
        page.write_str(&escape::data(&serde_json::to_string(&members(info))?))?;
    }
    Ok(page.write_str(if jobs.is_empty() { "]\n" } else { "\n]\n" })?)
}

fn members(info: &JobInfo) -> Map {
    let (job, (command, what)) = (&info.job, describe(&info.job));
    let exit = match info.status {
        JobStatus::Ended(exit) => Some(exit as i32),
        _ => None,
    };
    let time = |time| jiff::Timestamp::try_from(time).ok().map(|time| format!("{time:.3}"));
    map! {
        "id" => info.id.as_str(),
        "status" => info.status.keyword(),
        "exit" => exit,
        "command" => command,
        "what" => what,
        "target" => &job.target,
        "hosts" => info.hosts,
        "test" => job.test,
        "resumable" => job.resumable,
        "started" => time(info.started),
        "ended" => info.ended.and_then(time),
        "started_by" => &info.started_by,
        "labels" => Map::from_iter(&job.labels),
    }
}

fn table(jobs: &[JobInfo], terminal: &Terminal) {
    let Some(width) = jobs.iter().map(|info| info.id.as_str().len()).max() else { return };
    let row = |[id, status, started, took, hosts, job]: [&str; 6]| {
        format!("{id:width$}  {status:11}  {started:16}  {took:>8}  {hosts:>5}  {job}")
    };
    let mut page = terminal.stdout();
    page.add(0, &Style::new().bold(), row(["ID", "STATUS", "STARTED", "TOOK", "HOSTS", "JOB"]));
    for info in jobs.iter().rev() {
        let started =
            jiff::Zoned::try_from(info.started).map(|time| time.strftime("%F %R").to_string());
        let (style, end) = match info.status {
            JobStatus::Running => (Style::new().cyan(), Some(SystemTime::now())),
            JobStatus::Ended(Exit::Success) => (Style::new(), info.ended),
            _ => (Style::new().red(), info.ended),
        };
        let took = end.and_then(|end| end.duration_since(info.started).ok());
        let took = took.map(|took| format!("{:.1} s", took.as_secs_f64()));
        let (status, hosts) = (info.status.keyword(), info.hosts.to_string());
        let (started, took) = (started.unwrap_or_default(), took.unwrap_or_default());
        page.add(
            0,
            &style,
            row([info.id.as_str(), status, &started, &took, &hosts, &title(&info.job)]),
        );
    }
}

fn title(job: &Job) -> String {
    let short = |text: &str| truncate_str(&text.replace('\n', " "), 60, "...").into_owned();
    let (command, what) = describe(job);
    let test = if job.test { " --test" } else { "" };
    let target =
        if job.target == "*" { String::new() } else { format!(" on {}", short(&job.target)) };
    format!("{command} {}{test}{target}", short(&what))
}

/// The command that stands for the job, and its main argument.
fn describe(job: &Job) -> (&'static str, String) {
    match &job.task {
        Task::Apply(selection) => ("apply", states(selection)),
        Task::Show(selection) => ("show", states(selection)),
        Task::Orchestrate(selection) => ("orchestrate", states(selection)),
        Task::Run(command) => ("run", command.clone()),
        Task::Call { function, .. } => ("call", function.clone()),
        Task::Copy { source, destination } => ("cp", format!("{source} {destination}")),
        Task::Fetch { paths, .. } => ("fetch", paths.join(" ")),
        _ => ("hosts", String::new()),
    }
}

fn states(selection: &Selection) -> String {
    match selection {
        Selection::Top => "top.sls".into(),
        Selection::TopFile(file) => file.clone(),
        Selection::Sls(names) | Selection::Id { sls: names, .. } => names.join(" "),
        Selection::Single { function, name, .. } => format!("{function} {name}"),
        Selection::Excluding { selection, .. } => states(selection),
        _ => String::new(),
    }
}

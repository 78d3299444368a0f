//! `push jobs list`.

use std::fmt::Write;
use std::num::NonZeroUsize;
use std::time::SystemTime;

use clap::{Args, ValueEnum};
use console::{Style, truncate_str};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, Zoned};
use push_executor::{Error, Exit, Job, JobInfo, JobStatus, Jobs, Map, Selection, Task, map};

use crate::options::StoreAccess;
use crate::output::yaml;
use crate::ui::escape;
use crate::ui::terminal::{Failure, Terminal};

#[derive(Args)]
pub(crate) struct List {
    /// Only the newest N [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Only jobs that had this host
    #[arg(long, value_name = "ID")]
    host: Option<String>,
    /// Only jobs that this user ran
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Only jobs with this status; may be repeated
    #[arg(long, value_parser = ["running", "dead", "succeeded", "drift", "failed", "interrupted"])]
    status: Vec<String>,
    /// Only jobs that started since then: a date, a time, or an age such as 2h or 3d
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<SystemTime>,
    /// Only jobs that started before then
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    until: Option<SystemTime>,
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
        let listed = self.jobs().await;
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

    async fn jobs(&self) -> Result<Vec<JobInfo>, Error> {
        let (jobs, limit) =
            (Jobs::open(&self.store.settings()).await?, self.limit.map_or(usize::MAX, usize::from));
        let is_filtered = self.host.is_some()
            || self.user.is_some()
            || !self.status.is_empty()
            || self.until.is_some();
        let mut listed = Vec::new();
        for info in jobs.list(if is_filtered { usize::MAX } else { limit }).await? {
            if listed.len() < limit && self.admits(&info) {
                match &self.host {
                    Some(host) if !jobs.hosts_of(&info.id).await?.contains(host) => {}
                    _ => listed.push(info),
                }
            }
        }
        Ok(listed)
    }

    fn admits(&self, info: &JobInfo) -> bool {
        self.user.as_ref().is_none_or(|name| name == user(info))
            && (self.status.is_empty() || self.status.iter().any(|it| it == info.status.keyword()))
            && self.since.is_none_or(|since| info.started >= since)
            && self.until.is_none_or(|until| info.started < until)
    }
}

/// A date or a time without a zone is local.
fn moment(text: &str) -> Result<SystemTime, &'static str> {
    let local = || text.parse::<DateTime>()?.to_zoned(TimeZone::system());
    let age = || Zoned::now().checked_sub(text.parse::<Span>()?.abs());
    let time =
        text.parse::<Timestamp>().or_else(|_| local().or_else(|_| age()).map(Timestamp::from));
    time.map(SystemTime::from).map_err(|_| "expected a date such as 2026-12-24, a time such as 2026-12-24T18:00, or an age such as 2h")
}

/// A job of a release that recorded no user has one in the name of its process.
fn user(info: &JobInfo) -> &str {
    let of_process = || info.started_by.split_once('@').map_or("", |(user, _)| user);
    if info.provenance.user.is_empty() { of_process() } else { &info.provenance.user }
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
    let time = |time| Timestamp::try_from(time).ok().map(|time| format!("{time:.3}"));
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
        "user" => user(info),
        "commit" => info.provenance.commit.as_ref(),
        "dirty" => info.provenance.dirty,
        "ci" => info.provenance.ci.as_ref(),
        "pillar" => info.pillar.clone(),
        "labels" => Map::from_iter(&job.labels),
    }
}

fn table(jobs: &[JobInfo], terminal: &Terminal) {
    let Some(width) = jobs.iter().map(|info| info.id.as_str().len()).max() else { return };
    let user_width = jobs.iter().map(|info| user(info).len()).fold("USER".len(), usize::max);
    let row = |[id, status, started, took, hosts, user, job]: [&str; 7]| {
        format!(
            "{id:width$}  {status:11}  {started:16}  {took:>8}  {hosts:>5}  {user:user_width$}  {job}"
        )
    };
    let mut page = terminal.stdout();
    page.add(
        0,
        &Style::new().bold(),
        row(["ID", "STATUS", "STARTED", "TOOK", "HOSTS", "USER", "JOB"]),
    );
    for info in jobs.iter().rev() {
        let started = Zoned::try_from(info.started).map(|time| time.strftime("%F %R").to_string());
        let (style, end) = match info.status {
            JobStatus::Running => (Style::new().cyan(), Some(SystemTime::now())),
            JobStatus::Ended(Exit::Success) => (Style::new(), info.ended),
            JobStatus::Ended(Exit::Changed) => (Style::new().yellow(), info.ended),
            _ => (Style::new().red(), info.ended),
        };
        let took = end.and_then(|end| end.duration_since(info.started).ok());
        let took = took.map(|took| format!("{:.1} s", took.as_secs_f64()));
        let (status, hosts) = (info.status.keyword(), info.hosts.to_string());
        let (started, took) = (started.unwrap_or_default(), took.unwrap_or_default());
        page.add(
            0,
            &style,
            row([info.id.as_str(), status, &started, &took, &hosts, user(info), &title(&info.job)]),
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
        Task::ApplyPlan(file) => ("apply", format!("--plan {}", file.display())),
        Task::Undo { job, .. } => ("undo", job.to_string()),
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

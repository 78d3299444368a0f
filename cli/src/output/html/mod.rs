//! `--report`: one page that needs nothing else. It has no script, and its policy allows none.

mod matrix;
mod timeline;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexSet;
use push_executor::{Event, HostReport, Summary, Verdict, private_files};

use self::matrix::Matrix;
use self::timeline::Timeline;
use super::text::summary;
use super::view::View;
use super::{JobDescription, Labels, ReportContext, Reporter};
use crate::ui::escape::markup;
use crate::ui::host_ranges::folded;
use crate::ui::page::{Medium, Page};
use crate::ui::terminal::Failure;

const HEAD: &str = concat!(
    "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n",
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n",
    "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n",
    "<style>\n",
    include_str!("style.css"),
    "</style>\n",
);

pub(super) struct Html {
    path: PathBuf,
    file: File,
    /// The hosts of steps come after those of the job.
    hosts: IndexSet<Arc<str>>,
    warnings: Vec<String>,
    matrix: Matrix,
    timeline: Timeline,
}

impl Html {
    /// Empties the file at once, so that an earlier report never passes for this job's.
    pub(super) fn create(path: &Path) -> Result<Self, Failure> {
        let file = private_files::create(path)
            .map_err(|it| format!("--report {}: {it}", path.display()))?;
        Ok(Self {
            path: path.to_owned(),
            file,
            hosts: IndexSet::new(),
            warnings: Vec::new(),
            matrix: Matrix::new(Labels::Plain),
            timeline: Timeline::default(),
        })
    }

    fn write(file: &mut File, title: &str, body: impl FnOnce(&mut Page)) -> std::io::Result<()> {
        let mut result = Ok(());
        let mut page = Page::on(Medium::Html, |text| {
            if result.is_ok() {
                result = file.write_all(text.as_bytes());
            }
        });
        page.raw(format_args!("{HEAD}<title>{0}</title>\n<h1>{0}</h1>\n", markup(title)));
        body(&mut page);
        drop(page);
        result
    }
}

impl Reporter for Html {
    fn start(&mut self, context: &ReportContext) {
        self.hosts = context.hosts.clone();
        self.matrix = Matrix::new(Labels::for_job(&context.job));
    }

    fn event(&mut self, event: &Event, _: &ReportContext) {
        if let Event::Warning(warning) = event {
            self.warnings.push(warning.clone());
        }
    }

    fn host(&mut self, report: &HostReport, _: &ReportContext) {
        self.timeline.add_host(report);
        View::of(&report.outcome).walk(&report.host, &mut |steps, host, view| {
            let host = Arc::<str>::from(host);
            let ranked = (self.hosts.insert_full(host.clone()).0, host);
            self.matrix.add(steps, &ranked, view);
            self.timeline.add_states(steps, &ranked.1, &view.states);
        });
    }

    fn finish(&mut self, summary: &Summary, elapsed: Duration, context: &ReportContext) {
        let Self { file, warnings, matrix, timeline, .. } = self;
        let written = Self::write(file, &context.job.title, |page| {
            overview(page, &context.job, summary, elapsed, timeline);
            for warning in warnings {
                page.raw(format_args!("<p class=yellow>warning: {}</p>\n", markup(warning)));
            }
            matrix.print(page);
            timeline.print(page);
            matrix.print_details(page);
        });
        self.matrix.spool.report_errors(context.terminal);
        match written {
            Ok(()) => context.terminal.notice(format_args!("wrote {}", self.path.display())),
            Err(error) => context.terminal.write_failed(self.path.display(), error),
        }
    }

    fn never_started(&mut self, error: &str, context: &ReportContext) {
        let body = |page: &mut Page| page.raw(format_args!("<pre>{}</pre>\n", markup(error)));
        if let Err(error) = Self::write(&mut self.file, "push did not start", body) {
            context.terminal.write_failed(self.path.display(), error);
        }
    }
}

fn overview(
    page: &mut Page,
    job: &JobDescription,
    summary: &Summary,
    elapsed: Duration,
    timeline: &Timeline,
) {
    let began = timeline.began().and_then(|time| jiff::Zoned::try_from(time).ok());
    let began = began.map(|time| format!("{} · ", time.strftime("%F %T %Z"))).unwrap_or_default();
    let id = job.id.as_ref().map(|id| format!("job {id} · ")).unwrap_or_default();
    let (headline, exit) = (summary::headline(job, summary, elapsed), summary.exit() as u8);
    page.raw(format_args!("<p class=lead>{headline}</p>\n"));
    page.raw(format_args!("<p class=dim>{}exit status {exit}</p>\n<dl>", markup(&(began + &id))));
    for (verdict, hosts) in summary.groups() {
        let (class, word) = (class(verdict), Labels::for_job(job).of(verdict));
        let hosts = folded(hosts);
        page.raw(format_args!("<dt class={class}>{word}<dd>{}\n", markup(&hosts)));
    }
    page.raw("</dl>\n");
    if let Some(command) = summary::retry(job, summary) {
        page.raw(format_args!("<p>To retry: <code>{}</code></p>\n", markup(&command)));
    }
    page.raw("<nav><a href=#matrix>Matrix</a> <a href=#timeline>Timeline</a> <a href=#details>Details</a></nav>\n");
}

fn class(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Succeeded => "ok",
        Verdict::Changed => "changed",
        Verdict::Failed | Verdict::Refused => "failed",
        Verdict::Unfinished(_) => "absent",
    }
}

/// `0.25 s`, `3 ms`.
fn time(duration: Duration) -> String {
    match duration.as_secs_f64() {
        seconds if seconds < 0.1 => format!("{:.0} ms", seconds * 1000.0),
        seconds => format!("{seconds:.2} s"),
    }
}

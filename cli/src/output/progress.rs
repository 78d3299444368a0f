//! What is under way: a live panel on a terminal, and plain notices elsewhere.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use console::{Alignment, Style, measure_text_width, pad_str};
use itertools::Itertools;
use push_executor::{Event, Stage, Verdict};

use super::waiting::{HostStep, Waiting};
use super::{JobDescription, Kind, Labels, View, error_message, severity, split_steps, style};
use crate::ui::host_ranges::abbreviated;
use crate::ui::page::{count, headline, printable};
use crate::ui::panel::PanelSize;
use crate::ui::terminal::Terminal;

const BAR_CELLS: usize = 16;
const NARROW: usize = 72;
const MAX_NAMES_WIDTH: usize = 200;

pub(crate) struct Progress {
    labels: Labels,
    is_orchestration: bool,
    started: Instant,
    hosts: usize,
    finished: BTreeMap<Verdict, Vec<Arc<str>>>,
    /// For each way to fail, its first host's error.
    causes: BTreeMap<Verdict, String>,
    /// How many of an orchestration's own states have each verdict.
    steps: BTreeMap<Verdict, usize>,
    states: usize,
    waiting: Waiting,
}

impl Progress {
    pub(crate) fn new(job: &JobDescription, hosts: usize) -> Self {
        let (started, waiting) = (Instant::now(), Waiting::default());
        Self {
            labels: Labels::for_job(job),
            is_orchestration: job.kind == Kind::Orchestrate,
            steps: BTreeMap::new(),
            started,
            hosts,
            finished: BTreeMap::new(),
            causes: BTreeMap::new(),
            states: 0,
            waiting,
        }
    }

    pub(crate) fn note(&mut self, event: &Event, terminal: &Terminal) {
        let (steps, event) = split_steps(event);
        let step: String = steps.iter().map(|id| headline(id) + ": ").collect();
        let key = |host: &Arc<str>| HostStep { host: host.clone(), step: step.clone() };
        let now = Instant::now();
        match event {
            Event::Warning(warning) => terminal.warning(warning),
            Event::Stopping if steps.is_empty() => terminal.notice(
                "interrupted: starting nothing new. Press Ctrl-C again to end what is running.",
            ),
            Event::Wave { number, of, hosts, .. } => {
                let hosts = abbreviated(hosts, MAX_NAMES_WIDTH);
                terminal.notice(format_args!("{step}wave {number} of {of}: {hosts}"));
            }
            Event::Stage { host, stage, .. } => {
                if let Stage::Queued { holder, .. } = stage {
                    terminal.notice(format_args!(
                        "{host} is busy: waiting for the lock held by {holder}"
                    ));
                }
                match describe(stage) {
                    Some(what) => self.waiting.enter(key(host), step.clone() + &what, now),
                    None => self.waiting.forget(&key(host)),
                }
            }
            Event::Held { host, by, .. } => {
                self.waiting.hold(key(host), by.as_ref().map(|by| step.clone() + by), now);
            }
            Event::StateStarted { host, tag, id, function, .. } => {
                let what = format!("{step}{function} {}", headline(id));
                self.waiting.begin(&key(host), tag, what, now);
            }
            Event::StateFinished { host, result, .. } => {
                match self.is_orchestration && steps.is_empty() {
                    true => *self.steps.entry(result.verdict()).or_default() += 1,
                    false => self.states += 1,
                }
                self.waiting.end(&key(host), &result.tag, now);
            }
            Event::NotTargeted { host, .. } => {
                self.hosts = self.hosts.saturating_sub(steps.is_empty().into());
                self.waiting.forget(&key(host));
            }
            Event::Finished(report) => {
                if steps.is_empty() {
                    let verdict = self.labels.level(report.outcome.verdict());
                    self.finished.entry(verdict).or_default().push(report.host.clone());
                    if verdict >= Verdict::Failed {
                        self.causes
                            .entry(verdict)
                            .or_insert_with(|| error_message(&View::of(&report.outcome)));
                    }
                }
                self.waiting.forget(&key(&report.host));
            }
            _ => {}
        }
    }

    pub(crate) fn tick(&mut self, terminal: &Terminal) {
        let now = Instant::now();
        if let Some(size) = PanelSize::measure() {
            return terminal.panel().draw(&self.panel(now, size), size);
        }
        let notices = self.waiting.notices(now);
        if !notices.is_empty() && !self.finished.is_empty() {
            terminal.notice(format_args!("{} of {} done", self.done(), count(self.hosts, "host")));
            self.failures(MAX_NAMES_WIDTH).for_each(|(_, line)| terminal.stderr().plain(1, line));
        }
        notices.iter().for_each(|notice| terminal.notice(notice));
    }

    fn panel(&self, now: Instant, size: PanelSize) -> Vec<String> {
        let groups = self.waiting.groups(now, Duration::ZERO);
        let failures = self.failures(size.columns / 4).take((size.lines - 1) / 3);
        let failures = failures.map(|(verdict, line)| paint(style(verdict), &format!("  {line}")));
        let mut lines = vec![self.counts(now, size)];
        lines.extend(failures);

        let spare = size.lines - lines.len();
        let shown = if groups.len() > spare && spare > 1 { spare - 1 } else { spare };
        let name_width = (size.columns * 2 / 5).max(8);
        let names = groups.iter().take(shown).map(|it| one_line(&fitted(&it.hosts, name_width)));
        let names = names.collect_vec();
        let width = names.iter().map(|it| measure_text_width(it)).max().unwrap_or_default();
        lines.extend(groups.iter().zip(&names).map(|(group, hosts)| {
            let hosts = pad_str(hosts, width.min(name_width), Alignment::Left, Some("..."));
            format!("{:>4} s  {hosts}  {}", group.longest.as_secs(), one_line(group.what))
        }));
        let others = groups.iter().skip(shown).flat_map(|it| &it.hosts).unique().count();
        lines.extend((others > 0).then(|| format!("        and {}", count(others, "other host"))));
        lines
    }

    /// What matters most comes first, because a narrow screen cuts the rest off.
    fn counts(&self, now: Instant, size: PanelSize) -> String {
        let (done, counts) = match self.is_orchestration {
            true => (
                format!("{} done", count(self.steps.values().sum::<usize>(), "step")),
                self.steps.clone(),
            ),
            false => {
                let counts = self.finished.iter().map(|(verdict, hosts)| (*verdict, hosts.len()));
                (
                    format!("{}{}/{} hosts", self.bar(size), self.done(), self.hosts),
                    counts.collect(),
                )
            }
        };
        let verdicts = counts.into_iter().sorted_by_key(|(verdict, _)| Reverse(severity(*verdict)));
        let verdicts = verdicts
            .map(|(verdict, n)| paint(style(verdict), &format!("{n} {}", self.labels.of(verdict))));
        let states = (self.states > 0).then(|| format!("{} done", count(self.states, "state")));
        let details: String = verdicts.chain(states).map(|it| format!(", {it}")).collect();
        format!("{done}, {} s{details}", (now - self.started).as_secs())
    }

    fn bar(&self, size: PanelSize) -> String {
        let filled = (self.done() * BAR_CELLS).checked_div(self.hosts).unwrap_or_default();
        if size.columns < NARROW {
            String::new()
        } else {
            format!("[{:BAR_CELLS$}] ", "=".repeat(filled))
        }
    }

    fn done(&self) -> usize {
        self.finished.values().map(Vec::len).sum()
    }

    fn failures(&self, size: usize) -> impl Iterator<Item = (Verdict, String)> {
        self.causes.iter().filter_map(move |(verdict, cause)| {
            let (word, hosts) = (self.labels.of(*verdict), self.finished.get(verdict)?);
            let first = if hosts.len() > 1 { format!("; {}", hosts[0]) } else { String::new() };
            Some((*verdict, format!("{word}: {}{first}: {cause}", abbreviated(hosts, size))))
        })
    }
}

/// All of the hosts if they fit, and else the first, which is the slowest, and a count.
fn fitted(hosts: &[&str], size: usize) -> String {
    match (abbreviated(&hosts.iter().sorted().collect_vec(), size), hosts) {
        (names, [first, rest @ ..]) if names.len() > size && !rest.is_empty() => {
            format!("{first} +{}", rest.len())
        }
        (names, _) => names,
    }
}

fn paint(style: Style, text: &str) -> String {
    style.for_stderr().apply_to(one_line(text)).to_string()
}

fn one_line(text: &str) -> String {
    printable(text).replace('\t', " ")
}

pub(crate) fn describe(stage: &Stage) -> Option<String> {
    Some(match stage {
        Stage::Connecting => "the login".into(),
        Stage::Queued { holder, .. } => format!("the lock held by {holder}"),
        Stage::Compiling => "grains, pillar and templates".into(),
        Stage::Working(what) => headline(what),
        _ => return None,
    })
}

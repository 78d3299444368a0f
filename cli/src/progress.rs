//! What is under way: a live panel on a terminal, and plain notices elsewhere.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use console::{Alignment, Style, measure_text_width, pad_str};
use itertools::Itertools;
use push_executor::{Event, Stage, Verdict};

use crate::names::briefly;
use crate::page::{count, headline, printable};
use crate::panel::Room;
use crate::report::{Kind, Subject, View, Wording, complaint, style, unwrapped, urgency};
use crate::terminal::Terminal;
use crate::waiting::{Waiting, Who};

const BAR_CELLS: usize = 16;
const NARROW: usize = 72;
const ROOM_FOR_NAMES: usize = 200;

pub(crate) struct Progress {
    wording: Wording,
    is_orchestration: bool,
    started: Instant,
    hosts: usize,
    finished: BTreeMap<Verdict, Vec<Arc<str>>>,
    /// For each way to fail, what its first host had to say.
    causes: BTreeMap<Verdict, String>,
    /// How many of an orchestration's own states have each verdict.
    steps: BTreeMap<Verdict, usize>,
    states: usize,
    waiting: Waiting,
}

impl Progress {
    pub(crate) fn new(subject: &Subject, hosts: usize) -> Self {
        let (started, waiting) = (Instant::now(), Waiting::default());
        Self {
            wording: Wording::for_subject(subject),
            is_orchestration: subject.kind == Kind::Orchestrate,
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
        let (steps, event) = unwrapped(event);
        let step: String = steps.iter().map(|id| headline(id) + ": ").collect();
        let who = |host: &Arc<str>| Who { host: host.clone(), step: step.clone() };
        let now = Instant::now();
        match event {
            Event::Warning(warning) => terminal.warning(warning),
            Event::Stopping if steps.is_empty() => terminal.notice(
                "interrupted: starting nothing new. Press Ctrl-C again to end what is running.",
            ),
            Event::Wave { number, of, hosts, .. } => {
                let hosts = briefly(hosts, ROOM_FOR_NAMES);
                terminal.notice(format_args!("{step}wave {number} of {of}: {hosts}"));
            }
            Event::Stage { host, stage, .. } => {
                if let Stage::Queued { holder, .. } = stage {
                    terminal.notice(format_args!(
                        "{host} is busy: waiting for the lock held by {holder}"
                    ));
                }
                match describe(stage) {
                    Some(what) => self.waiting.enter(who(host), step.clone() + &what, now),
                    None => self.waiting.forget(&who(host)),
                }
            }
            Event::Held { host, by, .. } => {
                self.waiting.hold(who(host), by.as_ref().map(|by| step.clone() + by), now);
            }
            Event::StateStarted { host, tag, id, function, .. } => {
                let what = format!("{step}{function} {}", headline(id));
                self.waiting.begin(&who(host), tag, what, now);
            }
            Event::StateFinished { host, result, .. } => {
                match self.is_orchestration && steps.is_empty() {
                    true => *self.steps.entry(result.verdict()).or_default() += 1,
                    false => self.states += 1,
                }
                self.waiting.end(&who(host), &result.tag, now);
            }
            Event::NotTargeted { host, .. } => {
                self.hosts = self.hosts.saturating_sub(steps.is_empty().into());
                self.waiting.forget(&who(host));
            }
            Event::Finished(report) => {
                if steps.is_empty() {
                    let verdict = self.wording.level(report.outcome.verdict());
                    self.finished.entry(verdict).or_default().push(report.host.clone());
                    if verdict >= Verdict::Failed {
                        self.causes
                            .entry(verdict)
                            .or_insert_with(|| complaint(&View::of(&report.outcome)));
                    }
                }
                self.waiting.forget(&who(&report.host));
            }
            _ => {}
        }
    }

    pub(crate) fn tick(&mut self, terminal: &Terminal) {
        let now = Instant::now();
        if let Some(room) = Room::measure() {
            return terminal.panel().draw(&self.panel(now, room), room);
        }
        let notices = self.waiting.notices(now);
        if !notices.is_empty() && !self.finished.is_empty() {
            terminal.notice(format_args!("{} of {} done", self.done(), count(self.hosts, "host")));
            self.trouble(ROOM_FOR_NAMES).for_each(|(_, line)| terminal.aside().plain(1, line));
        }
        notices.iter().for_each(|notice| terminal.notice(notice));
    }

    fn panel(&self, now: Instant, room: Room) -> Vec<String> {
        let holdups = self.waiting.holdups(now, Duration::ZERO);
        let trouble = self.trouble(room.columns / 4).take((room.lines - 1) / 3);
        let trouble = trouble.map(|(verdict, line)| paint(style(verdict), &format!("  {line}")));
        let mut lines = vec![self.counts(now, room)];
        lines.extend(trouble);

        let spare = room.lines - lines.len();
        let shown = if holdups.len() > spare && spare > 1 { spare - 1 } else { spare };
        let name_room = (room.columns * 2 / 5).max(8);
        let names = holdups.iter().take(shown).map(|it| one_line(&fitted(&it.hosts, name_room)));
        let names = names.collect_vec();
        let width = names.iter().map(|it| measure_text_width(it)).max().unwrap_or_default();
        lines.extend(holdups.iter().zip(&names).map(|(holdup, hosts)| {
            let hosts = pad_str(hosts, width.min(name_room), Alignment::Left, Some("..."));
            format!("{:>4} s  {hosts}  {}", holdup.longest.as_secs(), one_line(holdup.what))
        }));
        let others = holdups.iter().skip(shown).flat_map(|it| &it.hosts).unique().count();
        lines.extend((others > 0).then(|| format!("        and {}", count(others, "other host"))));
        lines
    }

    /// What matters most comes first, because a narrow screen cuts the rest off.
    fn counts(&self, now: Instant, room: Room) -> String {
        let (done, counts) = match self.is_orchestration {
            true => (
                format!("{} done", count(self.steps.values().sum::<usize>(), "step")),
                self.steps.clone(),
            ),
            false => {
                let counts = self.finished.iter().map(|(verdict, hosts)| (*verdict, hosts.len()));
                (
                    format!("{}{}/{} hosts", self.bar(room), self.done(), self.hosts),
                    counts.collect(),
                )
            }
        };
        let verdicts = counts.into_iter().sorted_by_key(|(verdict, _)| Reverse(urgency(*verdict)));
        let verdicts = verdicts.map(|(verdict, n)| {
            paint(style(verdict), &format!("{n} {}", self.wording.of(verdict)))
        });
        let states = (self.states > 0).then(|| format!("{} done", count(self.states, "state")));
        let details: String = verdicts.chain(states).map(|it| format!(", {it}")).collect();
        format!("{done}, {} s{details}", (now - self.started).as_secs())
    }

    fn bar(&self, room: Room) -> String {
        let filled = (self.done() * BAR_CELLS).checked_div(self.hosts).unwrap_or_default();
        if room.columns < NARROW {
            String::new()
        } else {
            format!("[{:BAR_CELLS$}] ", "=".repeat(filled))
        }
    }

    fn done(&self) -> usize {
        self.finished.values().map(Vec::len).sum()
    }

    fn trouble(&self, room: usize) -> impl Iterator<Item = (Verdict, String)> {
        self.causes.iter().filter_map(move |(verdict, cause)| {
            let (word, hosts) = (self.wording.of(*verdict), self.finished.get(verdict)?);
            let first = if hosts.len() > 1 { format!("; {}", hosts[0]) } else { String::new() };
            Some((*verdict, format!("{word}: {}{first}: {cause}", briefly(hosts, room))))
        })
    }
}

/// All of the hosts if they fit, and else the first, which is the slowest, and a count.
fn fitted(hosts: &[&str], room: usize) -> String {
    match (briefly(&hosts.iter().sorted().collect_vec(), room), hosts) {
        (names, [first, rest @ ..]) if names.len() > room && !rest.is_empty() => {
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

//! What is under way: a live line on a terminal, and plain notices everywhere.

use std::time::Instant;

use indicatif::{ProgressDrawTarget, ProgressStyle};
use push_executor::{Event, Stage, Verdict};

use crate::page::{count, headline, printable, some_of};
use crate::terminal::Terminal;
use crate::waiting::Waiting;

pub(crate) struct Progress {
    hosts: usize,
    finished: usize,
    failed: usize,
    states: usize,
    waiting: Waiting,
    has_ticked: bool,
}

impl Progress {
    pub(crate) fn new(hosts: usize) -> Self {
        Self {
            hosts,
            finished: 0,
            failed: 0,
            states: 0,
            waiting: Waiting::default(),
            has_ticked: false,
        }
    }

    pub(crate) fn note(&mut self, event: &Event, terminal: &Terminal) {
        match event {
            Event::Warning(warning) => terminal.warning(warning),
            Event::Stopping => terminal.notice(
                "interrupted: starting nothing new. Press Ctrl-C again to end what is running.",
            ),
            Event::Wave { number, of, hosts } => {
                terminal.notice(format_args!("wave {number} of {of}: {}", some_of(hosts, 8)))
            }
            Event::Stage { host, stage } => {
                if let Stage::Queued { holder } = stage {
                    terminal.notice(format_args!(
                        "{host} is busy: waiting for the lock held by {holder}"
                    ));
                }
                match describe(stage) {
                    Some(what) => self.waiting.enter(host, what, Instant::now()),
                    None => self.waiting.forget(host),
                }
            }
            Event::StateStarted { host, tag, id, function } => {
                let what = format!("{function} {}", headline(id));
                self.waiting.begin(host, tag, what, Instant::now());
            }
            Event::StateFinished { host, result } => {
                self.states += 1;
                self.waiting.end(host, &result.tag, Instant::now());
            }
            Event::NotTargeted { host } => {
                self.hosts -= 1;
                self.waiting.forget(host);
            }
            Event::Finished(report) => {
                self.finished += 1;
                self.failed += usize::from(report.outcome.verdict() >= Verdict::Failed);
                self.waiting.forget(&report.host);
            }
            _ => {}
        }
    }

    pub(crate) fn tick(&mut self, terminal: &Terminal) {
        let now = Instant::now();
        for notice in self.waiting.notices(now) {
            terminal.notice(notice);
        }
        let bar = &terminal.bar;
        if !std::mem::replace(&mut self.has_ticked, true) {
            let template = "{spinner} [{bar:16}] {pos}/{len} hosts, {elapsed}{wide_msg}";
            let style = ProgressStyle::with_template(template).unwrap_or_else(|_| bar.style());
            bar.set_style(style.progress_chars("=> "));
            // This stays hidden unless stderr is a terminal.
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        if !bar.is_hidden() {
            bar.update(|bar| {
                bar.set_len(self.hosts as u64);
                bar.set_pos(self.finished as u64);
            });
            bar.set_message(printable(&self.details(now)));
        }
    }

    fn details(&self, now: Instant) -> String {
        let details = [
            (self.failed > 0).then(|| format!(", {} failed", self.failed)),
            (self.states > 0).then(|| format!(", {} done", count(self.states, "state"))),
            self.waiting.longest(now).map(|wait| format!(" | {wait}")),
        ];
        details.into_iter().flatten().collect()
    }
}

fn describe(stage: &Stage) -> Option<String> {
    Some(match stage {
        Stage::Pending => return None,
        Stage::Connecting => "the login".into(),
        Stage::Queued { holder } => format!("the lock held by {holder}"),
        Stage::Compiling => "grains, pillar and templates".into(),
        Stage::Working(what) => headline(what),
    })
}

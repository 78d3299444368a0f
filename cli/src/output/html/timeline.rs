//! Where the time went: the slowest states, and a lane for each host with the slowest on top.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use indexmap::IndexMap;
use itertools::Itertools;
use push_executor::{HostReport, Verdict};

use super::{class, time};
use crate::output::view::State;
use crate::ui::escape::markup;
use crate::ui::page::{Page, headline};

const SLOWEST_STATES: usize = 10;
/// A lane has room for about this many bars. Shorter ones would not be a pixel wide.
const BARS_IN_A_LANE: usize = 40;
const THINNEST_BAR: f64 = 0.1;

#[derive(Default)]
pub(super) struct Timeline {
    lanes: IndexMap<Arc<str>, Lane>,
    states: IndexMap<String, Cost>,
}

#[derive(Default)]
struct Lane {
    /// From the host's turn in the queue to its result.
    run: Option<Span>,
    /// With the number of the state.
    bars: Vec<(Span, usize, Verdict)>,
}

#[derive(Clone, Copy)]
struct Span {
    start: SystemTime,
    length: Duration,
}

#[derive(Default)]
struct Cost {
    total: Duration,
    runs: u32,
    slowest: (Duration, Arc<str>),
}

impl Timeline {
    pub(super) fn add_host(&mut self, report: &HostReport) {
        let run = Span { start: report.started, length: report.duration };
        self.lanes.entry(report.host.clone()).or_default().run =
            Some(run).filter(|run| !run.length.is_zero());
    }

    pub(super) fn add_states(&mut self, steps: &[&str], host: &Arc<str>, states: &[State]) {
        if states.is_empty() {
            return;
        }
        let within: String = steps.iter().map(|id| headline(id) + " › ").collect();
        let bars = &mut self.lanes.entry(host.clone()).or_default().bars;
        for state in states {
            let entry = self.states.entry(within.clone() + &state.label());
            let span = Span { start: state.started, length: state.duration };
            bars.push((span, entry.index(), state.verdict));
            let cost = entry.or_default();
            cost.total = cost.total.saturating_add(state.duration);
            cost.runs += 1;
            cost.slowest = cost.slowest.clone().max((state.duration, host.clone()));
        }
        bars.sort_by_key(|(span, _, verdict)| (*verdict != Verdict::Failed, Reverse(span.length)));
        bars.truncate(BARS_IN_A_LANE);
        bars.shrink_to_fit();
    }

    pub(super) fn began(&self) -> Option<SystemTime> {
        self.lanes.values().flat_map(Lane::spans).map(|span| span.start).min()
    }

    pub(super) fn print(&self, page: &mut Page) {
        page.raw("<section id=timeline><h2>Timeline</h2>\n");
        self.print_slowest(page);
        let began = self.began().unwrap_or(SystemTime::UNIX_EPOCH);
        let offset = |span: Span| span.start.duration_since(began).unwrap_or_default();
        let spans = self.lanes.values().flat_map(Lane::spans);
        let whole =
            spans.map(|span| offset(span).saturating_add(span.length)).max().unwrap_or_default();
        let percent = |part: Duration| 100.0 * part.as_secs_f64() / whole.as_secs_f64().max(1e-6);
        let bar = |page: &mut Page, span: Span, class: &str, what: &str| {
            let (left, width) = (percent(offset(span)), percent(span.length));
            let (what, time) = (markup(what), time(span.length));
            page.raw(format_args!(
                "<i class={class} style=left:{left:.2}%;width:{width:.2}% title=\"{what}: {time}\"></i>"
            ));
        };

        page.raw("<p class=dim>The slowest hosts first. Grey is time outside of states, such as the login and rendering. Point at a bar for its name.</p>\n");
        page.raw("<div class=\"scroll lanes\"><div class=axis><b></b><span>");
        (0..=4).for_each(|quarter| {
            page.raw(format_args!("<small>{}</small>", time(whole / 4 * quarter)))
        });
        page.raw("</span><small></small></div>\n");
        for (host, lane) in self.lanes.iter().sorted_by_key(|(_, lane)| Reverse(lane.length())) {
            page.raw(format_args!("<div><b>{}</b><span>", markup(host)));
            lane.run.into_iter().for_each(|run| bar(page, run, "run", host));
            // The failures come last, so that they lie on top.
            for (span, number, verdict) in lane.bars.iter().rev() {
                let shows = percent(span.length) >= THINNEST_BAR || *verdict == Verdict::Failed;
                if let Some((label, _)) = self.states.get_index(*number).filter(|_| shows) {
                    bar(page, *span, class(*verdict), label);
                }
            }
            page.raw(format_args!("</span><small>{}</small></div>\n", time(lane.length())));
        }
        page.raw("</div></section>\n");
    }

    fn print_slowest(&self, page: &mut Page) {
        if self.states.is_empty() {
            return;
        }
        page.raw("<table class=slowest><tr><th>Slowest states<th>At most<th>On<th>Mean\n");
        let states = self.states.iter().sorted_by_key(|(_, cost)| Reverse(cost.slowest.0));
        for (label, Cost { total, runs, slowest: (most, host) }) in states.take(SLOWEST_STATES) {
            let (label, most, host, mean) =
                (markup(label), time(*most), markup(host), time(*total / *runs));
            page.raw(format_args!("<tr><td>{label}<td>{most}<td>{host}<td>{mean}\n"));
        }
        page.raw("</table>\n");
    }
}

impl Lane {
    fn spans(&self) -> impl Iterator<Item = Span> {
        self.bars.iter().map(|(span, ..)| *span).chain(self.run)
    }

    fn length(&self) -> Duration {
        let states =
            || self.spans().map(|span| span.length).fold(Duration::ZERO, Duration::saturating_add);
        self.run.map_or_else(states, |run| run.length)
    }
}

//! The report's table of states and hosts, and the details that its cells lead to. Hosts with the
//! same verdict in every state share a column, which keeps hundreds of them on one screen.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;
use push_executor::Verdict;

use super::class;
use crate::output::text::formatter::{Formatter, state_detail};
use crate::output::text::variants::{RankedHost, Variants, names};
use crate::output::view::{Body, View};
use crate::output::{Labels, severity};
use crate::ui::escape::markup;
use crate::ui::host_ranges::abbreviated;
use crate::ui::page::{Medium, Page, count, headline};
use crate::ui::spool::Spool;

const MAX_NAMES_WIDTH: usize = 28;
/// With more columns than this, their names stand upright.
const WIDE: usize = 8;
/// With more texts than this for one cell, they are shown only when asked for.
const OPEN_VARIANTS: usize = 3;

pub(super) struct Matrix {
    formatter: Formatter,
    pub(super) spool: Spool,
    rows: IndexMap<Row, BTreeMap<Verdict, Variants>>,
    /// For each host, its verdicts by the number of the row.
    cells: BTreeMap<RankedHost, Vec<Option<Verdict>>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Row {
    label: String,
    origin: String,
    /// Tells apart the states that one id declares with `names`.
    repeat: usize,
    /// Its word for a host that succeeded.
    success: &'static str,
}

impl Matrix {
    pub(super) fn new(labels: Labels) -> Self {
        let (formatter, spool) = (Formatter { labels, verbose: false }, Spool::new(Medium::Html));
        Self { formatter, spool, rows: IndexMap::new(), cells: BTreeMap::new() }
    }

    pub(super) fn add(&mut self, steps: &[&str], host: &RankedHost, view: &View) {
        let within: String = steps.iter().map(|id| headline(id) + " › ").collect();
        let mut seen = IndexMap::<_, usize>::new();
        for state in &view.states {
            let (label, origin) = (within.clone() + &state.label(), state.origin());
            let earlier = seen.entry((label.clone(), origin.clone())).or_default();
            let row = Row {
                label,
                origin,
                repeat: *earlier,
                success: self.formatter.labels.of(Verdict::Succeeded),
            };
            *earlier += 1;
            let has_detail = self.formatter.mentions(state);
            self.set(
                row,
                host,
                state.verdict,
                has_detail.then_some(|page: &mut Page| state_detail(page, state)),
            );
        }
        if !matches!(view.body, Body::Applied) || view.states.is_empty() {
            let (formatter, label) = (self.formatter, within + "the host's result");
            let success = if steps.is_empty() { "succeeded" } else { "returned" };
            let detail = |page: &mut Page| {
                page.plain(0, formatter.heading(view));
                formatter.body(page, view);
            };
            self.set(
                Row { label, origin: String::new(), repeat: 0, success },
                host,
                view.verdict,
                Some(detail),
            );
        }
    }

    fn set(
        &mut self,
        row: Row,
        host: &RankedHost,
        verdict: Verdict,
        detail: Option<impl FnOnce(&mut Page)>,
    ) {
        let row = self.rows.entry(row);
        let (number, details) = (row.index(), row.or_default());
        if let Some(detail) = detail {
            details.entry(verdict).or_default().add(self.spool.keep(detail), host);
        }
        let cells = self.cells.entry(host.clone()).or_default();
        cells.resize(cells.len().max(number + 1), None);
        cells[number] = Some(verdict);
    }

    pub(super) fn print(&self, page: &mut Page) {
        let mut columns = IndexMap::<_, Vec<&str>>::new();
        for ((_, host), cells) in &self.cells {
            columns.entry(cells).or_default().push(host);
        }
        columns.sort_by_cached_key(|cells, _| {
            Reverse(cells.iter().flatten().map(|it| severity(*it)).max())
        });

        page.raw("<section id=matrix><h2>Matrix</h2>\n<input type=checkbox id=quiet> ");
        page.raw("<label for=quiet>Hide states that changed nothing</label>\n");
        let shape = if columns.len() > WIDE { "wide" } else { "narrow" };
        page.raw(format_args!("<div class=scroll><table class={shape}>\n<thead><tr><th>State"));
        for hosts in columns.values() {
            let (all, some) = (abbreviated(hosts, usize::MAX), abbreviated(hosts, MAX_NAMES_WIDTH));
            let (all, some, size) = (markup(&all), markup(&some), count(hosts.len(), "host"));
            page.raw(format_args!("<th title=\"{all}\"><span>{some} <small>{size}</small></span>"));
        }
        page.raw("\n<tbody>");
        let rows = self.rows.iter().enumerate().map(|(number, (row, details))| {
            (details.keys().all(|verdict| *verdict == Verdict::Succeeded), number, row, details)
        });
        for (is_quiet, number, row, details) in rows.sorted_by_key(|(is_quiet, ..)| *is_quiet) {
            let (label, origin) = (markup(&row.label), markup(&row.origin));
            let quiet = if is_quiet { " class=quiet" } else { "" };
            page.raw(format_args!("<tr{quiet}><th>{label} <small>{origin}</small>"));
            for cells in columns.keys() {
                let Some(verdict) = cells.get(number).copied().flatten() else {
                    page.raw("<td>");
                    continue;
                };
                let word = row.word(verdict, self.formatter.labels);
                let sign = if columns.len() > WIDE { sign(verdict) } else { word };
                page.raw(format_args!("<td class={} title=\"{word}\">", class(verdict)));
                match details.contains_key(&verdict) {
                    true => {
                        page.raw(format_args!("<a href=#{}>{sign}</a>", anchor(number, verdict)))
                    }
                    false => page.raw(sign),
                }
            }
            page.raw("\n");
        }
        page.raw("</table></div></section>\n");
    }

    /// Failures come first here, since a page is read from its top.
    pub(super) fn print_details(&mut self, page: &mut Page) {
        page.raw("<section id=details><h2>Details</h2>\n");
        let cells = self.rows.iter().enumerate().flat_map(|(number, (row, details))| {
            details.iter().map(move |(verdict, variants)| (number, row, *verdict, variants))
        });
        let cells = cells.sorted_by_key(|(_, _, verdict, _)| Reverse(severity(*verdict)));
        if cells.len() == 0 {
            page.raw("<p>Nothing changed, and nothing failed.</p>\n");
        }
        for (number, row, verdict, variants) in cells {
            let (id, class, word) =
                (anchor(number, verdict), class(verdict), row.word(verdict, self.formatter.labels));
            let (label, origin) = (markup(&row.label), markup(&row.origin));
            page.raw(format_args!(
                "<h3 id={id}><b class={class}>{word}</b> {label} <small>{origin}</small></h3>\n"
            ));
            let variants = variants.grouped(&mut self.spool);
            let is_long = variants.len() > OPEN_VARIANTS;
            for (index, (text, hosts)) in variants.iter().enumerate() {
                if is_long && index == 1 {
                    let others = count(variants.len() - 1, "other version");
                    page.raw(format_args!("<details><summary>{others}</summary>\n"));
                }
                page.raw(format_args!("<h4>{}</h4>\n", markup(&names(hosts))));
                if self.spool.length(*text) > 0 {
                    page.raw("<pre>");
                    self.spool.copy(*text, page, 0);
                    page.raw("</pre>\n");
                }
            }
            page.raw(if is_long { "</details>\n" } else { "" });
        }
        page.raw("</section>\n");
    }
}

impl Row {
    fn word(&self, verdict: Verdict, labels: Labels) -> &'static str {
        if verdict == Verdict::Succeeded { self.success } else { labels.of(verdict) }
    }
}

fn anchor(row: usize, verdict: Verdict) -> String {
    format!("{}-{row}", crate::output::labels::keyword(verdict))
}

/// So that colour is not all that tells cells apart.
fn sign(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Succeeded => "·",
        Verdict::Changed => "~",
        Verdict::Failed | Verdict::Refused => "×",
        Verdict::Unfinished(_) => "?",
    }
}

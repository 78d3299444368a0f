//! `--out markdown`. All that comes from hosts stands in a code block, where it stays text.

use std::time::Duration;

use push_executor::{HostReport, Summary};

use super::folding::Folding;
use super::formatter::Formatter;
use super::summary;
use crate::output::view::View;
use crate::output::{ReportContext, Reporter};
use crate::ui::page::{Medium, Page};
use crate::ui::spool::Spool;

pub(crate) struct Markdown {
    verbose: bool,
    folding: Option<Folding>,
}

impl Markdown {
    pub(crate) fn new(verbose: bool) -> Self {
        Self { verbose, folding: None }
    }
}

impl Reporter for Markdown {
    fn host(&mut self, report: &HostReport, context: &ReportContext) {
        let new =
            || Folding::new(Formatter::new(&context.job, self.verbose), Spool::new(Medium::Plain));
        let (position, view) = (context.position(&report.host), View::of(&report.outcome));
        self.folding.get_or_insert_with(new).add(position, report.host.clone(), &view);
    }

    fn finish(&mut self, summary: &Summary, elapsed: Duration, context: &ReportContext) {
        let mut text = format!("$ {}\n", context.job.title);
        if let Some(folding) = &mut self.folding {
            folding.print(&mut Page::on(Medium::Plain, |piece| text += piece), |_| true);
            folding.spool.report_errors(context.terminal);
        }
        let mut page = context.terminal.stdout();
        page.plain(0, format_args!("### {}", summary::headline(&context.job, summary, elapsed)));
        page.gap();
        code_block(&mut page, &text);
        drop(page);
        summary::print_failures(summary, context);
    }
}

/// Its fence is longer than any row of backticks in `text`.
pub(crate) fn code_block(page: &mut Page, text: &str) {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest + 1));
    page.plain(0, format_args!("{fence}text\n{text}{fence}"));
}

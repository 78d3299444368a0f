//! `--out json`: one object, keyed by host, in roster order as far as memory allows.

pub(crate) mod object;

use std::time::Duration;

use push_executor::{HostReport, Summary};

use super::text::summary;
use super::{ReportContext, Reporter};
use object::Object;

#[derive(Default)]
pub(super) struct Json {
    object: Object,
}

impl Reporter for Json {
    fn host(&mut self, HostReport { host, outcome, .. }: &HostReport, context: &ReportContext) {
        self.object.add(
            context.position(host),
            host,
            &context.job.value_of(outcome),
            context.terminal,
        );
    }

    fn finish(&mut self, summary: &Summary, _: Duration, context: &ReportContext) {
        std::mem::take(&mut self.object).close(context.terminal);
        summary::print_failures(summary, context);
    }

    fn never_started(&mut self, _: &str, context: &ReportContext) {
        Object::default().close(context.terminal);
    }
}

//! `push plan`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::{ArgGroup, Args};
use push_executor::{Event, Exit, Job, SavedPlan};

use crate::options::{Common, Selection};
use crate::output::{JobDescription, Presenter};
use crate::session;
use crate::ui::terminal::{Failure, Terminal};

/// Options and groups of them that only a dry run has a use for.
const FOR_HOSTS: [&str; 10] = [
    "words",
    "Targeted",
    "Sources",
    "Login",
    "Limits",
    "StoreOptions",
    "skip_unreachable",
    "in_background",
    "prune",
    "parallel",
];

#[derive(Args)]
#[command(
    group = ArgGroup::new("file").required(true),
    after_help = "Examples:
  push plan site.sls -t 'web*' --save change.plan
  push plan --show change.plan --out markdown
  push apply --plan change.plan --batch 1,25%"
)]
pub(crate) struct Plan {
    #[command(flatten)]
    states: Selection,
    /// Make a dry run, and keep it in this file
    #[arg(long, value_name = "FILE", group = "file")]
    save: Option<PathBuf>,
    /// Print a saved plan; that needs no key and no host
    #[arg(long, value_name = "FILE", group = "file", conflicts_with_all = FOR_HOSTS)]
    show: Option<PathBuf>,
    /// Also remove what push created and no state names any more
    #[arg(long)]
    prune: bool,
    /// Run each state as soon as its requisites allow, not in Salt's order
    #[arg(long)]
    parallel: bool,
    /// Exit with status 4 if something would change
    #[arg(long)]
    fail_on_change: bool,
    #[command(flatten)]
    common: Common,
}

impl Plan {
    pub(super) fn run(self, terminal: &Arc<Terminal>) -> Result<Exit, Failure> {
        if let Some(file) = &self.show {
            let mut presenter = Presenter::new(&self.common.output, terminal);
            return self
                .show(file, &mut presenter, terminal)
                .inspect_err(|error| presenter.never_started(error));
        }
        session::run(&self.common, terminal, || {
            let mut job = Job::apply(&self.states.words)?;
            self.states.targeted.adjust(&mut job);
            (job.test, job.plan_file) = (true, self.save);
            (job.prune, job.parallel, job.fail_on_change) =
                (self.prune, self.parallel, self.fail_on_change);
            Ok(job)
        })
    }

    fn show(
        &self,
        file: &Path,
        presenter: &mut Presenter,
        terminal: &Terminal,
    ) -> Result<Exit, Failure> {
        let mut plan = SavedPlan::read(file)?;
        plan.job.fail_on_change = self.fail_on_change;
        let (description, summary) = (JobDescription::of(&plan.job), plan.summary());
        presenter.prepare(&description)?;
        let (saved, by) = (jiff::Timestamp::try_from(plan.saved)?, &plan.provenance);
        let commit =
            by.commit.as_ref().map(|commit| format!(" from commit {commit}")).unwrap_or_default();
        let dirty = if by.dirty { " (dirty)" } else { "" };
        terminal.notice(format_args!(
            "plan {}, saved by {} at {saved:.0}{commit}{dirty}",
            plan.id, by.user
        ));
        presenter.start(
            description,
            &plan.reports.iter().map(|report| report.host.clone()).collect::<Vec<_>>(),
        );
        let took =
            plan.reports.iter().map(|report| report.duration).max().unwrap_or(Duration::ZERO);
        plan.reports.into_iter().for_each(|report| presenter.event(&Event::Finished(report)));
        presenter.finish(&summary, took);
        Ok(summary.exit())
    }
}

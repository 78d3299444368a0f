//! `--out-dir`: the job saves each host's output itself. This checks the folder and counts the hosts.

use std::path::{Path, PathBuf};
use std::time::Duration;

use push_executor::{HostReport, Outcome, Summary, private_files};

use super::{ReportContext, Reporter};
use crate::ui::page::count;
use crate::ui::terminal::Failure;

pub(super) struct OutDir {
    folder: PathBuf,
    hosts: usize,
}

impl OutDir {
    pub(super) fn in_folder(folder: &Path) -> Result<Self, Failure> {
        let writable =
            private_files::create_folder(folder).and_then(|()| tempfile::tempfile_in(folder));
        writable.map_err(|error| format!("--out-dir {}: {error}", folder.display()))?;
        Ok(Self { folder: folder.to_owned(), hosts: 0 })
    }
}

impl Reporter for OutDir {
    fn host(&mut self, report: &HostReport, _: &ReportContext) {
        self.hosts += usize::from(matches!(report.outcome, Outcome::Ran(_)));
    }

    fn finish(&mut self, _: &Summary, _: Duration, context: &ReportContext) {
        let (hosts, folder) = (count(self.hosts, "host"), self.folder.display());
        context.terminal.notice(format_args!("wrote the output of {hosts} to {folder}"));
    }
}

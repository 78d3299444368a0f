use super::{Event, HostReport, Summary};

/// All that came of a job.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// In the order they finished.
    pub hosts: Vec<HostReport>,
    /// Each once.
    pub warnings: Vec<String>,
    /// Of all the hosts, also those that are not in `hosts`.
    pub summary: Summary,
}

impl Report {
    pub(crate) fn note(&mut self, event: Event) {
        match event {
            Event::Finished(report) => self.hosts.push(report),
            Event::Warning(warning) => self.warnings.push(warning),
            _ => {}
        }
    }
}

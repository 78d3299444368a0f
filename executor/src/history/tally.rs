//! How far a job has come, going by its log alone.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::stored::LogRecord;
use crate::model::{HostReport, Job, Outcome, StateResult, Status, Summary, Verdict};

#[derive(Default)]
pub(crate) struct Tally {
    /// In roster order.
    hosts: IndexMap<Arc<str>, Option<Verdict>>,
    not_targeted: HashSet<Arc<str>>,
    /// By their numbers, since a resumed job tells its finished states again.
    states: HashMap<Arc<str>, BTreeMap<usize, Arc<StateResult>>>,
}

impl Tally {
    pub(crate) fn note(&mut self, entry: &LogRecord) {
        match entry {
            LogRecord::Hosts(hosts) => {
                self.hosts.extend(hosts.iter().map(|host| (host.clone(), None)))
            }
            LogRecord::NotTargeted(host) => drop(self.not_targeted.insert(host.clone())),
            LogRecord::States { host, states } => {
                let numbered = states.iter().map(|state| (state.run_number, state.clone()));
                self.states.entry(host.clone()).or_default().extend(numbered);
            }
            LogRecord::Finished(report) => {
                self.hosts.insert(report.host.clone(), Some(report.outcome.verdict()));
                self.states.remove(&report.host);
            }
            LogRecord::Warning(_) | LogRecord::Checkpoint { .. } => {}
        }
    }

    pub(crate) fn hosts(&self) -> impl Iterator<Item = (&Arc<str>, Option<Verdict>)> {
        let targeted = self.hosts.iter().filter(|(host, _)| !self.not_targeted.contains(*host));
        targeted.map(|(host, verdict)| (host, *verdict))
    }

    pub(crate) fn has_finished(&self, host: &str) -> bool {
        self.hosts.get(host).is_some_and(Option::is_some)
    }

    /// Reports for the hosts that have none.
    pub(crate) fn give_up(&mut self, status: Status, reason: &str) -> Vec<HostReport> {
        let unfinished = self
            .hosts
            .iter_mut()
            .filter(|(host, verdict)| verdict.is_none() && !self.not_targeted.contains(*host));
        let reports = unfinished.map(|(host, verdict)| {
            *verdict = Some(Verdict::Unfinished(status));
            let states = Vec::from_iter(self.states.remove(host).unwrap_or_default().into_values());
            let outcome = Outcome::Unfinished { status, error: reason.to_owned(), states };
            HostReport::without_run(host.clone(), outcome)
        });
        reports.collect()
    }

    pub(crate) fn summary(&self, job: &Job) -> Summary {
        let mut summary = Summary::of(job);
        for (host, verdict) in self.hosts() {
            let verdict = verdict.unwrap_or(Verdict::Unfinished(Status::Unknown));
            summary.hosts.entry(verdict).or_default().push(host.clone());
        }
        summary
    }
}

//! The events that tell of a job's start and end, under Salt's tags.

use std::sync::Arc;

use push_store::{Durability, NewEvent};
use push_value::{Map, Value, map};

use super::{fit_for_tag, stamped, to_json};
use crate::model::{Exit, HostReport, Job, Outcome, Task, Verdict};

pub(super) struct JobEvents<'a> {
    job: &'a Job,
    jid: String,
    /// What an orchestration's only host came to.
    outcome: Option<Outcome>,
}

impl<'a> JobEvents<'a> {
    pub(super) fn new(job: &'a Job) -> Self {
        Self { job, jid: job.jid(), outcome: None }
    }

    pub(super) fn start(&self, hosts: &[Arc<str>]) -> NewEvent {
        let minions: Value = hosts.iter().map(|host| &**host).collect();
        self.event("new", map! { "tgt" => &self.job.target }, ("minions", Some(minions)))
    }

    pub(super) fn host(&mut self, report: HostReport) -> Option<NewEvent> {
        let HostReport { host, outcome, .. } = report;
        if self.is_orchestration() {
            self.outcome = Some(outcome);
            return None;
        }
        let success = outcome.verdict() <= Verdict::Changed;
        let (retcode, value) = match outcome {
            Outcome::Ran(mut output) => {
                // That much is left out anyway, and the rest need not be encoded to find that.
                output.stdout.truncate(NewEvent::MAX_DATA_BYTES);
                (output.retcode, Value::Bytes(output.stdout))
            }
            Outcome::Returned { value, retcode } => (retcode, value),
            _ if success => (0, outcome.to_value()),
            Outcome::Applied(_) => (Exit::Failed as i32, outcome.to_value()),
            _ => (1, outcome.to_value()),
        };
        let data = map! { "id" => &*host, "success" => success, "retcode" => retcode };
        Some(self.event(&format!("ret/{host}"), data, ("return", Some(value))))
    }

    pub(super) fn end(&self, exit: Exit) -> NewEvent {
        let data = map! { "success" => exit == Exit::Success, "retcode" => exit as i32 };
        let value = self.outcome.as_ref().map(|outcome| {
            let results = map! { "controller" => outcome.to_value() };
            map! { "data" => results, "outputter" => "highstate", "retcode" => exit as i32 }.into()
        });
        self.event(if self.is_orchestration() { "ret" } else { "end" }, data, ("return", value))
    }

    /// `bulk` is the member that may be too large for an event.
    fn event(&self, suffix: &str, rest: Map, (name, bulk): (&str, Option<Value>)) -> NewEvent {
        let mut data = stamped(map! { "jid" => &self.jid, "fun" => self.function() });
        data.extend(rest);
        data.extend(bulk.map(|bulk| (name.into(), bulk)));
        let kind = if self.is_orchestration() { "run" } else { "job" };
        let tag = fit_for_tag(&format!("salt/{kind}/{}/{suffix}", self.jid));
        let mut event = NewEvent::new(tag, to_json(&mut data, name));
        event.key = self.job.resumable.then(|| self.jid.clone());
        event.durability = Durability::Kill;
        event
    }

    fn is_orchestration(&self) -> bool {
        matches!(self.job.task, Task::Orchestrate(_))
    }

    /// What Salt would have been asked to call.
    fn function(&self) -> &str {
        match &self.job.task {
            Task::List => "test.ping",
            Task::Show(_) => "state.show_lowstate",
            Task::Apply(_) | Task::ApplyPlan(_) => "state.apply",
            Task::Undo { .. } => "state.undo",
            Task::History { .. } => "state.history",
            Task::Orchestrate(_) => "runner.state.orchestrate",
            Task::Run(_) => "cmd.run",
            Task::Call { function, .. } => function,
            Task::Copy { .. } => "cp.get_file",
            Task::Fetch { .. } => "cp.push",
        }
    }
}

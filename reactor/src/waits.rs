//! What each running reaction waits for, worked out from its job's events.

use parking_lot::{Mutex, MutexGuard};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;
use push_executor::{Event, Stage};
use tokio::sync::Notify;

use crate::verdict::{brief, some_of};

/// The waits of all running reactions, and which of them the store has yet to hear of.
#[derive(Default)]
pub(crate) struct Waits {
    entries: Mutex<WaitsByReaction>,
    changed: Notify,
}

#[derive(Default)]
struct WaitsByReaction {
    waits: HashMap<i64, Wait>,
    unsaved: HashSet<i64>,
}

enum Wait {
    Said(String),
    Job(Hosts),
}

/// By the orchestration steps that lead to a host, and its id.
#[derive(Default)]
struct Hosts(BTreeMap<(Vec<Arc<str>>, Arc<str>), Host>);

#[derive(Default)]
struct Host {
    stage: Option<Stage>,
    /// By tag: the id and the function.
    states: BTreeMap<String, (String, String)>,
    held: Option<String>,
}

impl Waits {
    pub(crate) fn log(&self, reaction: i64, what: String) {
        self.change(reaction, |wait| *wait = Wait::Said(what));
    }

    pub(crate) fn note(&self, reaction: i64, event: &Event) {
        self.change(reaction, |wait| {
            if let Wait::Said(_) = wait {
                *wait = Wait::Job(Hosts::default());
            }
            if let Wait::Job(hosts) = wait {
                hosts.note(Vec::new(), event);
            }
        });
    }

    pub(crate) fn remove(&self, reaction: i64) {
        self.entries().waits.remove(&reaction);
    }

    pub(crate) async fn changed(&self) {
        self.changed.notified().await;
    }

    pub(crate) fn take_unsaved(&self) -> Vec<(i64, String)> {
        let WaitsByReaction { waits, unsaved } = &mut *self.entries();
        let describe = |id| match waits.get(&id)? {
            Wait::Said(what) => Some((id, what.clone())),
            Wait::Job(hosts) => Some((id, hosts.describe()?)),
        };
        unsaved.drain().filter_map(describe).collect()
    }

    pub(crate) fn save_again(&self, reactions: impl IntoIterator<Item = i64>) {
        self.entries().unsaved.extend(reactions);
        self.changed.notify_one();
    }

    fn change(&self, reaction: i64, change: impl FnOnce(&mut Wait)) {
        change(self.entries().waits.entry(reaction).or_insert(Wait::Said(String::new())));
        self.save_again([reaction]);
    }

    fn entries(&self) -> MutexGuard<'_, WaitsByReaction> {
        self.entries.lock()
    }
}

impl Hosts {
    fn note(&mut self, mut steps: Vec<Arc<str>>, event: &Event) {
        match event {
            Event::Step { id, event, .. } => {
                steps.push(id.clone());
                self.note(steps, event);
            }
            Event::Stage { host, stage, .. } => self.host(steps, host).stage = Some(stage.clone()),
            Event::Held { host, by, .. } => self.host(steps, host).held = by.clone(),
            Event::StateStarted { host, tag, id, function, .. } => {
                self.host(steps, host).states.insert(tag.clone(), (id.clone(), function.clone()));
            }
            Event::StateFinished { host, result, .. } => {
                self.host(steps, host).states.remove(&result.tag);
            }
            Event::NotTargeted { host, .. } => drop(self.0.remove(&(steps, host.clone()))),
            Event::Finished(report) => drop(self.0.remove(&(steps, report.host.clone()))),
            _ => {}
        }
    }

    fn host(&mut self, steps: Vec<Arc<str>>, id: &Arc<str>) -> &mut Host {
        self.0.entry((steps, id.clone())).or_default()
    }

    /// Limits come first, since they are what somebody can do something about.
    fn describe(&self) -> Option<String> {
        let steps_at_work: HashSet<&str> =
            self.0.keys().flat_map(|(steps, _)| steps).map(|step| &**step).collect();
        let hosts = self.0.iter().sorted_by_key(|(_, host)| host.limit().is_none());
        let waits = hosts.filter_map(|((steps, id), host)| {
            let what = host.limit().or_else(|| host.work(&steps_at_work))?;
            let steps = steps.iter().map(|step| format!("step '{}', ", brief(step))).join("");
            Some(format!("{steps}{id}: {what}"))
        });
        Some(some_of(waits)).filter(|text| !text.is_empty())
    }
}

impl Host {
    fn limit(&self) -> Option<String> {
        match &self.stage {
            Some(Stage::Queued { holder, .. }) => {
                Some(format!("the host's lock, held by {}", brief(holder)))
            }
            _ => self.held.clone(),
        }
    }

    /// `None` for a controller that only waits for its steps' hosts, which speak for themselves.
    fn work(&self, steps_at_work: &HashSet<&str>) -> Option<String> {
        if !self.states.is_empty() {
            let mut states = self.states.values();
            let (id, function) = states.find(|(id, function)| {
                !(function.starts_with("salt.") && steps_at_work.contains(id.as_str()))
            })?;
            return Some(format!("{function} '{}'", brief(id)));
        }
        Some(match self.stage.as_ref()? {
            Stage::Pending => "its wave".into(),
            Stage::Connecting => "logging in".into(),
            Stage::Working(what) => brief(what),
            _ => "rendering".into(),
        })
    }
}

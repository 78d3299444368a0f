//! Keeps a trigger on the host from before the change that fires it until its reaction succeeds.
//!
//! A note is written ahead of each change, in case the run is cut short. Once the results are in,
//! the note is removed, or rewritten to say what is still pending. The next run reads it, and
//! reacts as if it had seen the change itself.

use std::collections::{BTreeMap, HashMap, HashSet};

use push_compiler::{Chunk, Requisite};
use push_modules::{
    Facts, Host, SlsFile, StateReturn, StoredTrigger, TriggerKind, TriggerOrigin, Watch,
};
use push_transport::{Error, Reply, Script};

use super::requisites::RequisiteStatus;
use super::trigger_owner::{self, Owner};
use super::{Options, ParsedGraph, Progress, Report};

/// The chunk that reacts, and when.
type Key = (usize, TriggerKind);

pub(super) struct PendingTriggers<'r> {
    host: &'r Host,
    parsed: &'r ParsedGraph,
    report: Report<'r>,
    scope: &'r str,
    is_dry_run: bool,
    /// Earlier states of the same job have taken over what the host had.
    is_second_pass: bool,
    triggers: BTreeMap<Key, Trigger>,
    /// By the chunk whose change fires them.
    fired_by: HashMap<usize, Vec<Key>>,
    /// Those whose note a batch has written, or is about to. One note serves all sources.
    batched: HashSet<Key>,
    /// Changes to the notes that have not been sent, each with its state's id.
    unsent: Vec<(Script, String)>,
    /// So many of those are on their way, with nobody waiting for them.
    sent_ahead: usize,
}

struct Trigger {
    /// What its note is named after.
    tag: String,
    /// The chunks whose changes fire it.
    sources: Vec<usize>,
    /// What an earlier run left.
    inherited: Option<StoredTrigger>,
    /// The result of the reaction, once there is one.
    reaction: Option<RequisiteStatus>,
    note: Note,
}

/// What the host has of a trigger.
#[derive(PartialEq)]
enum Note {
    Absent,
    /// It was written ahead of a change, or by an earlier run.
    Provisional,
    Final(Box<StoredTrigger>),
}

impl<'r> PendingTriggers<'r> {
    pub(super) fn new(
        host: &'r Host,
        parsed: &'r ParsedGraph,
        options: &'r Options,
        report: Report<'r>,
    ) -> Self {
        let mut pending = Self {
            host,
            parsed,
            report,
            scope: &options.trigger_scope,
            is_dry_run: options.test,
            is_second_pass: options.follows.is_some(),
            triggers: BTreeMap::new(),
            fired_by: HashMap::new(),
            batched: HashSet::new(),
            unsent: Vec::new(),
            sent_ahead: 0,
        };
        for chunk in 0..parsed.declarations.len() {
            for key in [(chunk, TriggerKind::React), (chunk, TriggerKind::Listen)] {
                let sources = pending.sources(key);
                for source in &sources {
                    pending.fired_by.entry(*source).or_default().push(key);
                }
                if !sources.is_empty() {
                    pending.triggers.insert(key, Trigger::new(parsed.chunk(chunk), sources));
                }
            }
        }
        pending
    }

    fn sources(&self, (chunk, kind): Key) -> Vec<usize> {
        use Requisite::{Listen, OnChanges, OnChangesAny, Watch, WatchAny};
        let targets = |kinds: &[Requisite]| -> Vec<usize> {
            let links = self.parsed.graph.requisites(chunk).iter();
            links.filter(|link| kinds.contains(&link.kind)).map(|link| link.target).collect()
        };
        // With both `onchanges` and `watch`, the first decides whether the state runs at all.
        let mut sources = match (kind, targets(&[OnChanges, OnChangesAny])) {
            (TriggerKind::Listen, _) => targets(&[Listen]),
            (TriggerKind::React, none) if none.is_empty() => targets(&[Watch, WatchAny]),
            (TriggerKind::React, onchanges) => return onchanges,
        };
        if !sources.is_empty() && !self.can_react(chunk) {
            sources.clear();
        }
        sources
    }

    fn can_react(&self, chunk: usize) -> bool {
        let state = &self.parsed.declarations[chunk].state;
        !state.refuses_to_react()
            && state.react(&Facts::new(self.host), &Watch::default()).is_some()
    }

    /// Takes over what earlier runs have left for the states of this one.
    pub(super) async fn load(&mut self) -> Result<(), Error> {
        if self.is_second_pass {
            return Ok(());
        }
        let (graph, tree) = (&self.parsed.graph, self.host.renderer().tree());
        let mut all = StoredTrigger::list(self.host.session()).await?;
        all.retain(|stored| stored.scope == self.scope);
        for stored in all {
            let id = stored.state().1.to_owned();
            let is_linked = |chunk| self.triggers.contains_key(&(chunk, stored.kind));
            let notice = match trigger_owner::find(&stored, graph, tree, is_linked) {
                Owner::Chunk(chunk) => {
                    self.inherit(chunk, stored);
                    continue;
                }
                Owner::Elsewhere => format!(
                    "the trigger of '{id}' stays pending, as this run lacks that state or its \
                     requisite; `trigger.dismiss` removes it"
                ),
                Owner::Gone if self.is_dry_run => format!(
                    "the pending trigger of '{id}' would be dropped, as that state has left the tree"
                ),
                Owner::Gone => {
                    self.unsent.push((stored.removal(), id.clone()));
                    format!(
                        "the pending trigger of '{id}' is dropped, as that state has left the tree"
                    )
                }
            };
            (self.report)(Progress::Notice(notice));
        }
        Ok(())
    }

    fn inherit(&mut self, chunk: usize, stored: StoredTrigger) {
        let (key, can_react) = ((chunk, stored.kind), self.can_react(chunk));
        let trigger = (self.triggers.entry(key))
            .or_insert_with(|| Trigger::new(self.parsed.chunk(chunk), Vec::new()));
        if trigger.note == Note::Provisional {
            // The state has had two names, and one reaction serves both.
            self.unsent.push((stored.removal(), stored.state().1.to_owned()));
            return;
        }
        (trigger.tag, trigger.note) = (stored.tag.clone(), Note::Provisional);
        trigger.inherited = Some(stored).filter(|_| can_react || !trigger.sources.is_empty());
    }

    /// Whether an earlier run saw a change of `source` that `chunk` has yet to react to.
    pub(super) fn has_changed_earlier(
        &self,
        chunk: usize,
        source: usize,
        now: RequisiteStatus,
    ) -> bool {
        self.triggers.get(&(chunk, TriggerKind::React)).is_some_and(|trigger| {
            trigger.has_fired_earlier() || (now.ran && trigger.awaits(self.parsed.chunk(source)))
        })
    }

    /// Whether `chunk` must react to an earlier run's change through a `watch` that is gone.
    pub(super) fn is_due_without_watch(&self, chunk: usize) -> bool {
        let trigger = self.triggers.get(&(chunk, TriggerKind::React));
        trigger.is_some_and(|trigger| trigger.has_fired_earlier() && trigger.sources.is_empty())
    }

    /// The chunks whose `listen` an earlier run fired.
    pub(super) fn inherited_listeners(&self) -> Vec<usize> {
        let due = self.triggers.iter().filter(|(_, trigger)| trigger.has_fired_earlier());
        due.filter(|((_, kind), _)| *kind == TriggerKind::Listen).map(|(key, _)| key.0).collect()
    }

    /// The scripts to run before `source` changes anything. Having no room for them stops nothing.
    pub(super) fn add(&mut self, source: usize) -> Vec<Script> {
        // The controller has no lock, so another run would react to a change that may never come.
        let keys = self.fired_by.get(&source).filter(|_| !self.is_dry_run && self.scope.is_empty());
        let mut scripts = Vec::new();
        for key in keys.into_iter().flatten().filter(|key| !self.batched.contains(key)) {
            scripts.push(self.record(*key, source, Vec::new()).put().tolerated());
            self.triggers.entry(*key).and_modify(|trigger| trigger.note = Note::Provisional);
        }
        scripts
    }

    /// Like [`Self::add`], for scripts that are sure to run unless [`Self::forget_batch`] follows.
    pub(super) fn add_to_batch(&mut self, source: usize) -> Vec<Script> {
        let scripts = self.add(source);
        self.batched.extend(self.fired_by.get(&source).into_iter().flatten());
        scripts
    }

    pub(super) fn forget_batch(&mut self) {
        self.batched.clear();
    }

    /// Takes the result of a state or a listener, and adds to its warnings what became of its
    /// trigger. `ran` is false if its requisites held it back.
    pub(super) fn conclude(
        &mut self,
        key: Key,
        outcome: &mut StateReturn,
        ran: bool,
        statuses: &[Option<RequisiteStatus>],
    ) {
        if !self.scope.is_empty() {
            for fired in self.fired_by.get(&key.0).cloned().unwrap_or_default() {
                self.update(fired, statuses);
            }
        }
        let Some(trigger) = self.triggers.get_mut(&key) else { return };
        trigger.reaction = Some(RequisiteStatus::of(outcome, ran));
        if trigger.has_fired_earlier() {
            outcome.warnings.push("triggered by a change in an earlier run".to_owned());
        }
        if self.update(key, statuses).is_some_and(|origin| origin.awaits.is_empty()) {
            outcome.warnings.push("its trigger stays pending until it succeeds".to_owned());
        }
    }

    /// Brings the notes of all triggers up to date, also those of states that never had a turn.
    pub(super) async fn finish(
        &mut self,
        statuses: &[Option<RequisiteStatus>],
    ) -> Result<(), Error> {
        for key in self.triggers.keys().copied().collect::<Vec<_>>() {
            self.update(key, statuses);
        }
        self.confirm().await
    }

    /// Sends the changes to the notes. On a host, where the notes that were written ahead cover for
    /// them, only [`Self::finish`] waits: it sends them all again.
    pub(super) async fn send(&mut self) -> Result<(), Error> {
        if !self.scope.is_empty() || self.is_dry_run {
            return self.confirm().await;
        }
        for (script, _) in &self.unsent[self.sent_ahead..] {
            self.host.session().send_and_forget(script.clone());
        }
        self.sent_ahead = self.unsent.len();
        Ok(())
    }

    async fn confirm(&mut self) -> Result<(), Error> {
        let (scripts, ids): (Vec<_>, Vec<_>) = std::mem::take(&mut self.unsent).into_iter().unzip();
        if self.is_dry_run {
            return Ok(());
        }
        let replies: Vec<Reply> = self.host.session().ask(&scripts).await?;
        for (reply, id) in replies.iter().zip(ids).filter(|(reply, _)| !reply.succeeded()) {
            let cause = reply.text();
            let notice = format!("cannot update the trigger of '{id}': {}", cause.trim());
            (self.report)(Progress::Notice(notice));
        }
        Ok(())
    }

    /// Queues the change that the trigger's note needs. Gives what stays pending.
    fn update(&mut self, key: Key, statuses: &[Option<RequisiteStatus>]) -> Option<TriggerOrigin> {
        if self.is_dry_run {
            return None;
        }
        let pending = self.still_pending(key, statuses);
        let trigger = self.triggers.get_mut(&key)?;
        let note = pending.clone().map_or(Note::Absent, |stored| Note::Final(stored.into()));
        if note != trigger.note {
            let (scope, tag) = (self.scope.to_owned(), trigger.tag.clone());
            let removal = StoredTrigger { kind: key.1, scope, tag, origin: None }.removal();
            let script = pending.as_ref().map_or(removal, StoredTrigger::put);
            self.unsent.push((script, self.parsed.chunk(key.0).id.clone()));
            trigger.note = note;
            self.batched.remove(&key);
        }
        pending?.origin
    }

    fn still_pending(
        &self,
        key: Key,
        statuses: &[Option<RequisiteStatus>],
    ) -> Option<StoredTrigger> {
        let trigger = self.triggers.get(&key)?;
        let sources = || trigger.sources.iter().map(|source| (*source, statuses[*source]));
        let has_failed_source = sources().any(|(_, now)| now.is_some_and(RequisiteStatus::failed));
        // A state that `onfail` or `prereq` has no use for is done with, like one that a guard skips.
        if trigger.reaction.is_some_and(|own| !own.failed() && (own.ran || !has_failed_source)) {
            return None;
        }
        let mut awaited = Vec::new();
        for (source, now) in sources() {
            let was_awaited = trigger.awaits(self.parsed.chunk(source));
            let has_changed = now.is_some_and(|now| now.changed || (was_awaited && now.ran));
            let has_failed = now.is_none_or(RequisiteStatus::failed);
            // As in Salt, `listen` also reacts to the changes of a state that failed.
            if has_changed && (!has_failed || key.1 == TriggerKind::Listen) {
                return Some(self.record(key, source, Vec::new()));
            } else if has_failed && (has_changed || was_awaited) {
                awaited.push(source);
            }
        }
        if trigger.has_fired_earlier() {
            return trigger.inherited.clone();
        }
        let tags = awaited.iter().map(|source| self.parsed.chunk(*source).tag()).collect();
        Some(self.record(key, *awaited.first()?, tags))
    }

    fn record(&self, key: Key, source: usize, awaits: Vec<String>) -> StoredTrigger {
        let file =
            |chunk: &Chunk| SlsFile { saltenv: chunk.saltenv.clone(), sls: chunk.sls.clone() };
        let chunk = self.parsed.chunk(key.0);
        let origin = TriggerOrigin {
            file: file(chunk),
            source_file: file(self.parsed.chunk(source)),
            roots: self.host.renderer().tree().absolute_roots(&chunk.saltenv),
            shares_id: chunk.is_one_of_names(),
            awaits,
        };
        let (scope, tag) = (self.scope.to_owned(), self.triggers[&key].tag.clone());
        StoredTrigger { kind: key.1, scope, tag, origin: Some(origin) }
    }
}

impl Trigger {
    fn new(chunk: &Chunk, sources: Vec<usize>) -> Self {
        Self { tag: chunk.tag(), sources, inherited: None, reaction: None, note: Note::Absent }
    }

    fn awaited(&self) -> &[String] {
        let origin = self.inherited.as_ref().and_then(|stored| stored.origin.as_ref());
        origin.map_or(&[], |origin| &origin.awaits)
    }

    fn has_fired_earlier(&self) -> bool {
        self.inherited.is_some() && self.awaited().is_empty()
    }

    /// Whether `source` changed something in an earlier run, and then failed.
    fn awaits(&self, source: &Chunk) -> bool {
        !self.awaited().is_empty() && self.awaited().contains(&source.tag())
    }
}

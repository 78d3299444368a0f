//! Reversals as states, for the scheduler to run like any others.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use push_compiler::{Chunk, Graph, Link, Place};
use push_value::{Map, Value, map};

use super::restore::{Known, Restore};
use super::reversal::Reversal;
use crate::host::record::{AccountEntry, AccountKind, Entry};
use crate::plan::{Declaration, State};
use crate::registry::Registry;
use crate::result::StateReturn;

/// States that come from a host's history.
pub struct Program {
    pub graph: Graph,
    /// One for each chunk.
    pub declarations: Vec<Declaration>,
    /// What the operator should know before it runs.
    pub notices: Vec<String>,
}

pub(super) struct Builder {
    registry: Registry,
    pub(super) place: Place,
    states: Vec<(Chunk, Vec<Link>)>,
    declarations: Vec<Declaration>,
    pub(super) notices: Vec<String>,
    ids: HashSet<String>,
    users: Arc<HashSet<String>>,
    /// The groups that the program removes.
    groups: HashSet<String>,
    /// The folders that states so far restore as a whole, and all their paths.
    folders: Vec<PathBuf>,
    paths: HashSet<PathBuf>,
}

/// The users that `reversals` are about.
pub(super) fn users_among<'r>(
    reversals: impl IntoIterator<Item = &'r Reversal>,
) -> HashSet<String> {
    accounts(reversals, AccountKind::User).map(|entry| entry.name.clone()).collect()
}

fn accounts<'r>(
    reversals: impl IntoIterator<Item = &'r Reversal>,
    kind: AccountKind,
) -> impl Iterator<Item = &'r AccountEntry> {
    reversals.into_iter().filter_map(move |reversal| match &reversal.entry {
        Entry::Account(entry) if entry.kind == kind => Some(entry),
        _ => None,
    })
}

impl Builder {
    /// `source` stands where a state's file would.
    pub(super) fn new(source: &str, reversals: &[Reversal]) -> Self {
        let created =
            accounts(reversals, AccountKind::Group).filter(|entry| entry.before.is_none());
        Self {
            registry: Registry::built_in(),
            place: Place::new(source, 0),
            states: Vec::new(),
            declarations: Vec::new(),
            notices: Vec::new(),
            ids: HashSet::new(),
            users: users_among(reversals).into(),
            groups: created.map(|entry| entry.name.clone()).collect(),
            folders: Vec::new(),
            paths: HashSet::new(),
        }
    }

    pub(super) fn finish(self) -> Program {
        Program {
            graph: Graph::of(self.states),
            declarations: self.declarations,
            notices: self.notices,
        }
    }

    /// Gives its index.
    pub(super) fn push(
        &mut self,
        chunk: Chunk,
        links: Vec<Link>,
        declaration: Declaration,
    ) -> usize {
        self.states.push((chunk, links));
        self.declarations.push(declaration);
        self.states.len() - 1
    }

    fn chunk(&mut self, id: &str, function: &str, name: &str, arguments: Map) -> Chunk {
        let ids = [id.to_owned()]
            .into_iter()
            .chain((2..usize::MAX).map(|count| format!("{id} ({count})")));
        let id = ids.into_iter().find(|id| self.ids.insert(id.clone())).unwrap_or_default();
        Chunk::new(&id, function, name, arguments, self.place.clone())
    }

    /// The built-in state for a chunk, or one that fails for the reason why there is none.
    pub(super) fn declare(&self, chunk: &Chunk) -> Declaration {
        self.registry.declare(chunk, &[]).unwrap_or_else(|problems| {
            let reasons = problems.iter().map(|problem| &problem.message).join("; ");
            Declaration::of(Box::new(Known(StateReturn::failed(reasons))))
        })
    }

    pub(super) fn report(&mut self, id: &str, function: &str, outcome: StateReturn) {
        let chunk = self.chunk(id, function, id, Map::new());
        self.push(chunk, Vec::new(), Declaration::of(Box::new(Known(outcome))));
    }

    /// Says beforehand that something will not be done, and has the run fail for it.
    pub(super) fn leave_out(&mut self, id: &str, reason: String) {
        self.notices.push(reason.clone());
        self.report(id, "undo.left", StateReturn::failed(reason));
    }

    /// Adds the state for one reversal, or for packages that go together. Gives its index.
    pub(super) fn restore(&mut self, id: &str, reversals: Vec<Reversal>) -> Option<usize> {
        let entry = &reversals.first()?.entry.clone();
        let (function, name, arguments) = inverse(entry, &reversals);
        let chunk =
            self.chunk(id, &function, name.unwrap_or(id), arguments.clone().unwrap_or_default());
        let delegate = arguments.map(|_| self.declare(&chunk).state);
        let (subject, users, follows_other) =
            (id.to_owned(), self.users.clone(), self.note_paths(&reversals[0]));
        let state: Box<dyn State> =
            Box::new(Restore { subject, reversals, follows_other, users, delegate });
        let index = self.push(chunk, Vec::new(), Declaration::of(state));
        if let Entry::Account(AccountEntry { name, namesake: Some(gid), .. }) = entry
            && !self.groups.contains(name)
        {
            let chunk =
                self.chunk(&format!("group {name}"), "group.present", name, map! { "gid" => *gid });
            let declaration = self.declare(&chunk);
            self.push(chunk, Vec::new(), declaration);
        }
        Some(index)
    }

    /// Tells whether an earlier state changes what this one is about.
    fn note_paths(&mut self, reversal: &Reversal) -> bool {
        let folders = reversal.entry.whole_folders();
        let mut own = folders.iter().copied().chain(reversal.path());
        let follows = own.any(|path| {
            self.paths.contains(path) || self.folders.iter().any(|it| path.starts_with(it))
        });
        let holds_other =
            folders.iter().any(|folder| self.paths.iter().any(|path| path.starts_with(folder)));
        self.folders.extend(folders.into_iter().cloned());
        self.paths.extend(reversal.path().cloned());
        follows || holds_other
    }
}

/// A function and its `name`, and the arguments if it is a built-in one.
fn inverse<'e>(entry: &'e Entry, all: &[Reversal]) -> (String, Option<&'e str>, Option<Map>) {
    let own = |function: &str| (function.to_owned(), None, None);
    match entry {
        Entry::Account(entry @ AccountEntry { kind, name, before, after, .. }) => {
            let Some(before) = before else {
                return (format!("{}.absent", kind.word()), Some(name), Some(Map::new()));
            };
            let keys = entry.keys();
            let due =
                before.iter().filter(|(key, _)| after.is_none() || keys.contains(&key.as_str()));
            let mut arguments: Map = due.map(|(key, value)| (key, value.clone())).collect();
            if *kind == AccountKind::User {
                arguments.extend(map! { "createhome" => false, "allow_uid_change" => true, "allow_gid_change" => true });
            }
            (format!("{}.present", kind.word()), Some(name), Some(arguments))
        }
        Entry::Package { before, .. } if before.is_empty() => own("pkg.removed"),
        Entry::Package { .. } => {
            let wanted = all.iter().filter_map(|reversal| match &reversal.entry {
                Entry::Package { name, before, .. } => Some(map! { name => before }),
                _ => None,
            });
            ("pkg.installed".into(), None, Some(map! { "pkgs" => wanted.collect::<Value>() }))
        }
        Entry::Service { name, inverse, runtime } if inverse.starts_with("service.") => (
            inverse.clone(),
            Some(name),
            Some(runtime.then_some(("runtime", true)).into_iter().collect()),
        ),
        Entry::Crontab { .. } => own("cron.restored"),
        Entry::Item { file: None, .. } => own("cron.absent"),
        Entry::Item { .. } => own("ssh_auth.absent"),
        _ if entry.is_creation() => own("file.absent"),
        _ => own("file.restored"),
    }
}

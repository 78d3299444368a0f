//! Facts other than files: each kind says how to ask for many of itself at once.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::hash::Hash;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use push_transport::{Reply, Script};

use crate::fs::Edit;

/// How the host tests that a fact still holds.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Recheck {
    /// It fails if not.
    Script(Script),
    /// Given the key, the script must print this. One process serves all the keys of a script.
    Lookup { script: Script, key: String, printed: String },
    /// A change would be noticed in time without one.
    Needless,
}

/// A question to the host that changes nothing there.
pub(crate) trait Fact: Clone + Eq + Hash + Send + Sync + 'static {
    type Value: Send + Sync;

    /// The scripts that answer the whole batch, with as few processes as can be.
    fn scripts(batch: &[Self]) -> Vec<Script>;

    /// One value for each of the batch, in its order. An error fails the states that ask.
    fn read(batch: &[Self], replies: &[Reply]) -> Result<Vec<Self::Value>, String>;

    /// Whether an edit at this resolved path could change the answer.
    fn depends_on(_path: &Path) -> bool {
        true
    }

    /// A test that the answer still is `value`. Without one, the whole batch is
    /// asked again, and a change to any of it counts.
    fn recheck(&self, _value: &Self::Value) -> Option<Recheck> {
        None
    }

    /// The likely answer after an edit that it depends on. It is used only behind a later command,
    /// so the fact needs a [`Self::recheck`] of its own.
    fn guess_after(&self, _value: Self::Value, _edit: &Edit) -> Option<Self::Value> {
        None
    }

    /// Whether such a guess is worth planning on.
    fn is_likely(_guess: &Self::Value) -> bool {
        true
    }
}

/// Any script is a fact, whose value is its reply.
impl Fact for Script {
    type Value = Reply;

    fn scripts(batch: &[Self]) -> Vec<Script> {
        batch.to_vec()
    }

    fn read(_: &[Self], replies: &[Reply]) -> Result<Vec<Reply>, String> {
        Ok(replies.to_vec())
    }

    fn recheck(&self, reply: &Reply) -> Option<Recheck> {
        Some(Recheck::Script(self.expecting(reply)))
    }
}

pub(crate) trait AnyFact: Send + Sync {
    /// Puts the fact in the next read, unless it is known.
    fn add_to_read(self: Box<Self>, tables: &mut Tables);
}

impl<F: Fact> AnyFact for F {
    fn add_to_read(self: Box<Self>, tables: &mut Tables) {
        if let Some(table) = tables.table_mut::<F>()
            && !table.known.contains_key(&*self)
        {
            table.wanted.insert(*self);
        }
    }
}

#[derive(Default)]
pub(crate) struct Tables(IndexMap<TypeId, Box<dyn AnyTable>>);

impl Tables {
    pub(super) fn get<F: Fact>(&self, fact: &F) -> Option<&Result<F::Value, String>> {
        let table: &dyn Any = self.0.get(&TypeId::of::<F>())?.as_ref();
        table.downcast_ref::<Table<F>>()?.known.get(fact)
    }

    fn table_mut<F: Fact>(&mut self) -> Option<&mut Table<F>> {
        let table = self.0.entry(TypeId::of::<F>()).or_insert_with(|| Box::new(Table::<F>::new()));
        (table.as_mut() as &mut dyn Any).downcast_mut()
    }

    /// Only for a fact with a recheck of its own, just before a command.
    pub(super) fn guess<F: Fact>(&mut self, fact: F, value: F::Value) {
        self.table_mut().map(|table| table.known.insert(fact, Ok(value)));
    }

    pub(super) fn apply(&mut self, edit: &Edit) {
        let touched = self.0.values_mut().filter(|it| edit.paths().any(|path| it.depends_on(path)));
        touched.for_each(|table| table.outdate(edit));
    }

    /// Answers with the guesses that edits have left, where nothing has been read since.
    pub(super) fn adopt_guesses(&mut self) {
        self.0.values_mut().for_each(|table| table.adopt_guesses());
    }

    pub(super) fn scripts(&mut self) -> Vec<Script> {
        self.0.values_mut().flat_map(|table| table.scripts()).collect()
    }

    /// Takes the replies to [`Self::scripts`].
    pub(super) fn absorb(&mut self, mut replies: &[Reply]) {
        self.0.values_mut().for_each(|table| table.absorb(&mut replies));
    }

    /// The scripts that filled a table, each with its reply.
    pub(super) fn sources(&self, table: TypeId) -> &[(Script, Reply)] {
        self.0.get(&table).map_or(&[], |table| table.sources())
    }

    pub(super) fn invalidate_path(&mut self, path: &Path) {
        self.0.retain(|_, table| !table.depends_on(path));
    }
}

trait AnyTable: Any + Send + Sync {
    fn scripts(&mut self) -> Vec<Script>;
    fn absorb(&mut self, replies: &mut &[Reply]);
    fn depends_on(&self, path: &Path) -> bool;
    fn sources(&self) -> &[(Script, Reply)];
    fn outdate(&mut self, edit: &Edit);
    fn adopt_guesses(&mut self);
}

struct Table<F: Fact> {
    known: HashMap<F, Result<F::Value, String>>,
    guesses: HashMap<F, F::Value>,
    wanted: IndexSet<F>,
    asked: Vec<F>,
    /// Those for `asked`.
    sent: Vec<Script>,
    sources: Vec<(Script, Reply)>,
}

impl<F: Fact> Table<F> {
    fn new() -> Self {
        Self {
            known: HashMap::new(),
            guesses: HashMap::new(),
            wanted: IndexSet::new(),
            asked: Vec::new(),
            sent: Vec::new(),
            sources: Vec::new(),
        }
    }
}

impl<F: Fact> AnyTable for Table<F> {
    fn scripts(&mut self) -> Vec<Script> {
        self.asked = self.wanted.drain(..).collect();
        self.sent = if self.asked.is_empty() { Vec::new() } else { F::scripts(&self.asked) };
        self.sent.clone()
    }

    fn absorb(&mut self, replies: &mut &[Reply]) {
        let own = replies.split_off(..self.sent.len()).unwrap_or_default();
        self.sources.extend(self.sent.drain(..).zip(own.iter().cloned()));
        if self.asked.is_empty() {
            return;
        }
        let (mut values, reason) = match F::read(&self.asked, own) {
            Ok(values) => (values.into_iter(), "the host's answer is incomplete".to_owned()),
            Err(reason) => (Vec::new().into_iter(), reason),
        };
        for fact in self.asked.drain(..) {
            self.known.insert(fact, values.next().ok_or_else(|| reason.clone()));
        }
    }

    fn depends_on(&self, path: &Path) -> bool {
        F::depends_on(path)
    }

    fn sources(&self) -> &[(Script, Reply)] {
        &self.sources
    }

    fn outdate(&mut self, edit: &Edit) {
        let Self { known, guesses, .. } = std::mem::replace(self, Self::new());
        let known = known.into_iter().filter_map(|(fact, value)| Some((fact, value.ok()?)));
        for (fact, value) in guesses.into_iter().chain(known) {
            self.guesses.extend(fact.guess_after(value, edit).map(|guess| (fact, guess)));
        }
    }

    fn adopt_guesses(&mut self) {
        for (fact, guess) in self.guesses.extract_if(|_, guess| F::is_likely(guess)) {
            self.known.entry(fact).or_insert(Ok(guess));
        }
    }
}

//! Reactions that are owed. Before a state changes anything, a note on the host names each state
//! that would react; it goes when that state has had its turn. A run that is cut short in between
//! leaves the note, and the next run reacts as if it had seen the change itself.

use std::collections::{HashMap, HashSet};

use push_compiler::{Listener, Requisite};
use push_transport::{Error, Script, Session, notes};

use super::{Options, Program};

/// The chunk that reacts, and when.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Debt {
    /// In its own turn, for `watch` or `onchanges`.
    Reaction(usize),
    /// After the run, for `listen`.
    Listener(usize),
}

pub(super) struct Debts<'p> {
    program: &'p Program,
    /// By the chunk whose change would incur them.
    at_stake: HashMap<usize, Vec<Debt>>,
    inherited: HashSet<Debt>,
    /// Those that may have a note on the host.
    noted: HashSet<Debt>,
    paid: Vec<Debt>,
    is_dry_run: bool,
}

impl<'p> Debts<'p> {
    pub(super) fn new(program: &'p Program, options: &Options) -> Self {
        use Requisite::{OnChanges, OnChangesAny, Watch, WatchAny};
        let mut at_stake: HashMap<usize, Vec<Debt>> = HashMap::new();
        for chunk in 0..program.declarations.len() {
            for link in program.graph.requisites(chunk) {
                if matches!(link.kind, Watch | WatchAny | OnChanges | OnChangesAny) {
                    at_stake.entry(link.target).or_default().push(Debt::Reaction(chunk));
                }
            }
        }
        for listener in program.graph.listeners() {
            if let Listener::Found { chunk, source } = *listener {
                at_stake.entry(source).or_default().push(Debt::Listener(chunk));
            }
        }
        at_stake.retain(|_, _| options.keeps_debts);
        Self {
            program,
            at_stake,
            inherited: HashSet::new(),
            noted: HashSet::new(),
            paid: Vec::new(),
            is_dry_run: options.test,
        }
    }

    /// Reads what earlier runs have left. Notes about states that this run lacks stay as they are.
    pub(super) async fn inherit(&mut self, session: &Session) -> Result<(), Error> {
        if self.at_stake.is_empty() {
            return Ok(());
        }
        let listing = session.ask(&[notes::list()]).await?;
        let names: HashSet<_> =
            listing.iter().flat_map(notes::parse).map(|note| note.name).collect();
        if !names.is_empty() {
            let debts = self.at_stake.values().flatten().copied();
            self.inherited = debts.filter(|debt| names.contains(&self.name(*debt))).collect();
            self.noted.clone_from(&self.inherited);
        }
        Ok(())
    }

    pub(super) fn is_inherited(&self, debt: Debt) -> bool {
        self.inherited.contains(&debt)
    }

    /// The scripts to run before `chunk` changes anything. Having no room for them stops nothing.
    pub(super) fn incur(&mut self, chunk: usize) -> Vec<Script> {
        let debts = self.at_stake.get(&chunk).filter(|_| !self.is_dry_run);
        self.noted.extend(debts.into_iter().flatten());
        let put = |debt: &Debt| {
            notes::put(&self.name(*debt), &self.program.chunk(chunk).tag()).tolerated()
        };
        debts.into_iter().flatten().map(put).collect()
    }

    /// The state has had its turn. If its requisites held it back, an old debt still stands.
    pub(super) fn discharge(&mut self, debt: Debt, ran: bool) {
        if !self.is_dry_run && (ran || !self.is_inherited(debt)) && self.noted.remove(&debt) {
            self.paid.push(debt);
        }
    }

    /// Removes the notes of the debts that have been discharged.
    pub(super) async fn settle(&mut self, session: &Session) -> Result<(), Error> {
        let paid = std::mem::take(&mut self.paid);
        let removals: Vec<_> =
            paid.into_iter().map(|debt| notes::remove(&self.name(debt))).collect();
        session.ask(&removals).await.map(drop)
    }

    /// Hosts keep these names, so later releases must go on reading them.
    fn name(&self, debt: Debt) -> String {
        match debt {
            Debt::Reaction(chunk) => format!("react {}", self.program.chunk(chunk).tag()),
            Debt::Listener(chunk) => format!("listen {}", self.program.chunk(chunk).tag()),
        }
    }
}

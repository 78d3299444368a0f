//! Planning past a command. The facts from before it are kept as guesses, and just behind it the
//! host tests those that later plans have used.

use std::any::TypeId;
use std::collections::HashSet;
use std::mem::take;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use parking_lot::Mutex;
use push_transport::{Reply, Script};

use super::stamps::conditions;
use super::table::{Recheck, Tables};
use super::tree::{FileTree, Node};
use super::{Aspect, Facts, is_kernel_file};
use crate::fs::{Check, Condition, Edit, Kind, Operation, bytes};

/// Sending back a longer answer would cost more than reading the facts again.
const LARGEST_SCRIPT: usize = 96 << 10;
/// Rechecks mostly wait for processes to start, so this many run at once.
const CHAINS: usize = 3;

#[derive(Default)]
pub(super) struct Rechecks {
    /// By the plan that is being made.
    uses: Mutex<Uses>,
    checks: Vec<Check>,
    scripts: Vec<Script>,
    /// For each script, its keys and what it must print.
    lookups: IndexMap<Script, (Vec<String>, String)>,
    /// Something was used that no check can test.
    is_uncheckable: bool,
    /// The entries whose kind is checked, and those of which all is. An edit ends the need for either.
    passed: HashSet<PathBuf>,
    used: HashSet<PathBuf>,
    tables: HashSet<TypeId>,
    sent: HashSet<Recheck>,
}

#[derive(Default)]
struct Uses {
    paths: Vec<(Aspect, PathBuf)>,
    tables: Vec<TypeId>,
    facts: Vec<Recheck>,
}

impl Facts {
    /// Starts to note the facts that plans use. Behind a command that may be skipped, the rechecks
    /// may be too, so nothing that is known to be outdated can be used there.
    pub(crate) fn assume_command(&mut self, may_be_skipped: bool) {
        self.rechecks = Some(Rechecks::default());
        if !may_be_skipped {
            self.tables.adopt_guesses();
        }
    }

    /// Whether a command may have outdated them.
    pub fn are_guesses(&self) -> bool {
        self.rechecks.is_some()
    }

    /// The commands that were assumed have not run after all.
    pub fn stop_guessing(&mut self) {
        self.rechecks = None;
    }

    /// Forgets what was used only for looking ahead.
    pub fn begin_plan(&mut self) {
        self.rechecks.iter_mut().for_each(|rechecks| rechecks.uses = Mutex::default());
    }

    /// Whether [`Self::take_rechecks`] has any.
    pub fn has_rechecks(&self) -> bool {
        self.rechecks.as_ref().is_some_and(|it| {
            it.is_uncheckable || it.checks.len() + it.scripts.len() + it.lookups.len() > 0
        })
    }

    /// Scripts that fail if the last command has changed a fact that plans have used since it, and
    /// since this was last called.
    pub fn take_rechecks(&mut self) -> Vec<Script> {
        let Some(Rechecks { checks, scripts, lookups, is_uncheckable, .. }) = &mut self.rechecks
        else {
            return Vec::new();
        };
        let lookups = (lookups.drain(..))
            .map(|(script, (keys, printed))| script.args(keys).expecting(&Reply::of(printed)));
        let (of_files, others) = (Check::scripts(&take(checks)), lookups.chain(take(scripts)));
        let chains = spread(of_files, others);
        let is_too_large = chains.iter().flatten().any(|script| script.size() > LARGEST_SCRIPT);
        match &chains[..] {
            _ if take(is_uncheckable) || is_too_large => vec![Script::program("false").read_only()],
            [] | [_] => chains.concat(),
            _ => vec![Script::all(&chains)],
        }
    }
}

/// Into chains that run side by side. The checks of files must keep their order.
fn spread(of_files: Vec<Script>, others: impl Iterator<Item = Script>) -> Vec<Vec<Script>> {
    let mut chains = vec![of_files];
    chains.resize(CHAINS, Vec::new());
    for script in others {
        // The first check of files starts no process.
        let shortest =
            (0..CHAINS).min_by_key(|&it| chains[it].len().saturating_sub((it == 0).into()));
        chains[shortest.unwrap_or(0)].push(script);
    }
    chains.retain(|chain| !chain.is_empty());
    chains
}

impl Rechecks {
    pub(super) fn note_path(&self, aspect: Aspect, path: &Path) {
        self.uses.lock().paths.push((aspect, path.to_owned()));
    }

    pub(super) fn note_fact(&self, recheck: Recheck) {
        self.uses.lock().facts.push(recheck);
    }

    pub(super) fn note_table(&self, table: TypeId) {
        self.uses.lock().tables.push(table);
    }

    /// Adds checks for what the last plan has used. The facts must not have its `edits` yet.
    pub(super) fn add_plan(&mut self, files: &FileTree, tables: &Tables, edits: &[Edit]) {
        let uses = take(self.uses.get_mut());
        for (aspect, path) in uses.paths {
            self.is_uncheckable |= aspect == Aspect::Listing;
            let end = files.resolve_visiting(&path, aspect.follows_links(), |at, node| {
                self.add_passage(at, node)
            });
            if let Ok(end) = end
                && let Some(node) = end.node
                && self.used.insert(end.path.clone())
            {
                self.add_use(&end.path, node);
            }
        }
        for table in uses.tables.into_iter().filter(|table| self.tables.insert(*table)) {
            self.scripts.extend(
                tables.sources(table).iter().map(|(script, reply)| script.expecting(reply)),
            );
        }
        for recheck in uses.facts.into_iter().filter(|it| self.sent.insert(it.clone())) {
            match recheck {
                Recheck::Script(script) => self.scripts.push(script),
                Recheck::Lookup { script, key, printed } => {
                    let (keys, all_printed) = self.lookups.entry(script).or_default();
                    keys.push(key);
                    all_printed.push_str(&printed);
                }
                Recheck::Needless => {}
            }
        }
        for edit in edits {
            // What a moved folder holds has another path at the time of the checks.
            self.is_uncheckable |=
                matches!(edit.operation, Operation::MoveFrom { .. } | Operation::CopyFrom { .. });
            self.passed.insert(edit.path.clone());
            self.used.insert(edit.path.clone());
        }
    }

    fn add_passage(&mut self, entry: &Path, node: Option<&Node>) {
        if self.passed.insert(entry.to_owned()) {
            self.checks.push(Check::new(entry, Condition::Kind(node.map(|node| node.stat.kind))));
        }
        if let Some(target) = node.and_then(|node| node.link_target.as_ref())
            && self.used.insert(entry.to_owned())
        {
            let reply = Reply::of([bytes(target), b"\n"].concat());
            self.scripts.push(Script::program("readlink").arg(bytes(entry)).expecting(&reply));
            node.inspect(|node| self.add_use(entry, node));
        }
    }

    fn add_use(&mut self, entry: &Path, node: &Node) {
        let mut conditions = conditions(node);
        if !node.is_racy && conditions.iter().any(|it| matches!(it, Condition::Stamp(_))) {
            conditions.retain(|it| !matches!(it, Condition::Content(_)));
        }
        let covers_content =
            conditions.iter().any(|it| matches!(it, Condition::Content(_) | Condition::Stamp(_)));
        self.is_uncheckable |= is_kernel_file(entry)
            || node.stat.kind == Kind::File && node.digest.is_some() && !covers_content;
        self.checks.extend(conditions.into_iter().map(|it| Check::new(entry, it)));
    }
}

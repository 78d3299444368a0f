//! The host's record of what push has created there, and for which SLS files. Every later release
//! must read it: `tests/records/` has a sample.

use std::collections::HashSet;

use indexmap::IndexMap;
use push_compiler::{Chunk, Graph};
use push_transport::Script;
use serde::{Deserialize, Serialize};

use super::claims::Claims;
use crate::fs::Snapshot;
use crate::host::Host;
use crate::host::record::{Entry, HISTORY, PathEntry, Turn};

/// A later format gets another name.
const FILE: &str = "owned.1";
/// What is created beyond this is never an orphan.
const MOST_THINGS: usize = 50_000;
/// The states of `file` that decide all of a file's content.
const WHOLE_FILE: [&str; 6] = ["copy", "decode", "managed", "recurse", "serialize", "symlink"];

/// What a run may judge.
#[derive(Clone, Serialize, Deserialize)]
pub struct OwnerScope {
    /// The same for all copies of one state tree.
    pub tree: String,
    /// The run has all that the top file gives the host.
    pub is_highstate: bool,
    /// The one environment that the run is limited to.
    pub saltenv: Option<String>,
}

#[derive(Default)]
pub struct Ownership {
    /// By [`Entry::key`], in the order of their creation.
    pub(super) things: IndexMap<String, Owned>,
    /// As the host has it. `None` if that could not be read, and so must not be replaced.
    stored: Option<String>,
}

/// One line of the record.
#[derive(Serialize, Deserialize)]
pub(super) struct Owned {
    /// Its creation, with what push last left as `after`.
    pub(super) entry: Entry,
    /// The id of the state that created it, redacted.
    pub(super) state: String,
    /// That state's `name`, if it made a path under another spelling.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) name: String,
    /// The SLS files that named it when they were last applied. An orphan keeps its last ones.
    pub(super) owners: Vec<Owner>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Owner {
    tree: String,
    host: String,
    saltenv: String,
    pub(super) sls: String,
    in_highstate: bool,
}

impl Ownership {
    /// A real run also has the host drop old content that has outlived its time.
    pub async fn read(host: &Host) -> Result<Self, push_transport::Error> {
        let mut scripts = vec![Script::call(&HISTORY, "history_read").arg(FILE)];
        scripts.extend((!host.is_dry_run()).then(|| Script::call(&HISTORY, "history_expire")));
        let replies = host.session().ask(&scripts).await?;
        let stored = replies.first().filter(|it| it.succeeded()).map(|it| it.text().into_owned());
        let lines = stored.iter().flat_map(|text| text.lines());
        let things = lines.filter_map(|line| serde_json::from_str(line).ok());
        Ok(Self { things: things.map(|it: Owned| (it.entry.key(), it)).collect(), stored })
    }

    /// Takes in the changes that the run has made since this was last called. Without a `scope`,
    /// what they have created gets no owner.
    pub fn absorb(&mut self, host: &Host, scope: Option<&OwnerScope>) {
        for (turn, entry) in host.recorder().map(|it| it.take_made()).unwrap_or_default() {
            let (key, chunk) = (entry.key(), turn.as_ref().map(Turn::chunk));
            for folder in entry.whole_folders() {
                self.things.retain(
                    |_, it| !matches!(&it.entry, Entry::Path(own) if own.path.starts_with(folder)),
                );
            }
            let has_room = self.things.len() < MOST_THINGS;
            match self.things.get_mut(&key) {
                Some(owned) if !entry.is_removal() && continues(&owned.entry, &entry, chunk) => {
                    owned.entry.absorb(entry)
                }
                Some(_) => drop(self.things.shift_remove(&key)),
                None if has_room => {
                    let owned = chunk
                        .zip(scope)
                        .and_then(|(chunk, scope)| Owned::new(host, entry, chunk, scope));
                    self.things.extend(owned.map(|owned| (key, owned)));
                }
                None => {}
            }
        }
    }

    /// Notes which of the graph's SLS files name each thing. Gives the keys of those that no file
    /// names any more.
    pub(super) fn judge(
        &mut self,
        host: &Host,
        graph: &Graph,
        claims: &Claims,
        scope: &OwnerScope,
    ) -> Vec<String> {
        let present: HashSet<_> = graph.chunks().iter().map(|it| (&it.saltenv, &it.sls)).collect();
        let has_left_top = |owner: &Owner| {
            scope.is_highstate
                && owner.in_highstate
                && scope.saltenv.as_ref().is_none_or(|only| *only == owner.saltenv)
                && !present.contains(&(&owner.saltenv, &owner.sls))
        };
        let is_judged = |owner: &Owner| {
            owner.is_in(host, scope)
                && (graph.has_all_of(&owner.saltenv, &owner.sls) || has_left_top(owner))
        };
        let mut orphans = Vec::new();
        for (key, Owned { entry, name, owners, .. }) in &mut self.things {
            let claimants = claims.claimants(entry, name);
            for chunk in claimants.iter().filter(|chunk| !chunk.sls.is_empty()) {
                match owners.iter_mut().find(|it| it.is_in(host, scope) && it.is_file_of(chunk)) {
                    Some(owner) => owner.in_highstate |= scope.is_highstate,
                    None => owners.push(Owner::of(host, chunk, scope)),
                }
            }
            let has_dropped =
                |it: &Owner| is_judged(it) && !claimants.iter().any(|chunk| it.is_file_of(chunk));
            if owners.iter().all(has_dropped) {
                orphans.push(key.clone());
            } else {
                owners.retain(|owner| !has_dropped(owner));
            }
        }
        orphans
    }

    /// Has the host store it, if it has changed. Nothing waits for that.
    pub fn save(&self, host: &Host) {
        let lines = self.things.values().filter_map(|owned| serde_json::to_string(owned).ok());
        let text: String = lines.map(|line| line + "\n").collect();
        if self.stored.as_ref().is_some_and(|stored| *stored != text) && !host.is_dry_run() {
            host.session()
                .send_before_closing(Script::call(&HISTORY, "history_write").args([FILE, &text]));
        }
    }
}

impl Owned {
    /// Only for what the state names, so not for a package that came as another's dependency.
    fn new(host: &Host, entry: Entry, chunk: &Chunk, scope: &OwnerScope) -> Option<Self> {
        let mut name = String::new();
        if let Entry::Path(PathEntry { path, .. }) = &entry {
            // The states of other modules share their files, without naming them.
            name = Some(chunk.name.to_string()).filter(|_| chunk.state == "file")?;
            if std::path::Path::new(&name) == path {
                name.clear();
            }
        } else if Claims::of([chunk]).claimants(&entry, "").is_empty() {
            return None;
        }
        let (state, owners) = (host.redact(&chunk.id), vec![Owner::of(host, chunk, scope)]);
        (entry.is_creation() && !chunk.sls.is_empty()).then_some(Self {
            entry,
            state,
            name,
            owners,
        })
    }
}

/// Whether a thing is still all push's own after this further change.
fn continues(owned: &Entry, change: &Entry, chunk: Option<&Chunk>) -> bool {
    let (Entry::Path(owned), Entry::Path(change)) = (owned, change) else { return true };
    let content = |side: &Option<Snapshot>| side.as_ref().and_then(|it| it.content.clone());
    chunk.filter(|chunk| chunk.state == "file").is_some_and(|chunk| {
        change.kept.is_none()
            || WHOLE_FILE.contains(&chunk.function.as_str())
            || content(&owned.after) == content(&change.before)
    })
}

impl Owner {
    fn of(host: &Host, chunk: &Chunk, scope: &OwnerScope) -> Self {
        Self {
            tree: scope.tree.clone(),
            host: host.renderer().id().to_owned(),
            saltenv: chunk.saltenv.clone(),
            sls: chunk.sls.clone(),
            in_highstate: scope.is_highstate,
        }
    }

    fn is_in(&self, host: &Host, scope: &OwnerScope) -> bool {
        self.tree == scope.tree && self.host == host.renderer().id()
    }

    fn is_file_of(&self, chunk: &Chunk) -> bool {
        self.sls == chunk.sls && self.saltenv == chunk.saltenv
    }
}

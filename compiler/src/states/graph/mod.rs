//! The compiler's output.

mod chunk;
mod draw;
mod reference;

pub use chunk::Chunk;
pub(crate) use reference::{Reference, Relation};

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::diagnostic::Place;

/// One host's states and what ties them together. Saved plans hold it in its serialised form.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Graph {
    pub(crate) chunks: Vec<Chunk>,
    pub(crate) links: Vec<Vec<Link>>,
    pub(crate) look_aheads: Vec<LookAhead>,
    pub(crate) listeners: Vec<Listener>,
    /// The environment and name of each SLS file of which no state was left out.
    pub(crate) whole_files: Vec<(String, String)>,
    #[serde(skip)]
    pub(crate) dependents: OnceLock<Vec<Vec<Link>>>,
}

impl Graph {
    /// For states that come from no tree. Each link must point to an earlier one.
    #[doc(hidden)]
    pub fn of(states: impl IntoIterator<Item = (Chunk, Vec<Link>)>) -> Self {
        let (chunks, links) = states.into_iter().unzip();
        Self { chunks, links, ..Self::default() }
    }

    /// The requisites on the chunk at this index, each pointing to the chunk that has it.
    #[doc(hidden)]
    pub fn dependents(&self, chunk: usize) -> &[Link] {
        let all = self.dependents.get_or_init(|| {
            let mut all = vec![Vec::new(); self.chunks.len()];
            for (target, links) in self.links.iter().enumerate() {
                links.iter().for_each(|link| all[link.target].push(Link { target, ..*link }));
            }
            all
        });
        all.get(chunk).map_or(&[], Vec::as_slice)
    }

    /// The states, in the order in which Salt would run them.
    #[doc(hidden)]
    pub fn chunks(&self) -> &[Chunk] {
        &self.chunks
    }

    #[doc(hidden)]
    pub fn chunks_mut(&mut self) -> &mut [Chunk] {
        &mut self.chunks
    }

    /// What the chunk at this index depends on, with the `_in` forms turned round. Every link
    /// points to an earlier chunk, except [`Requisite::Prereq`] and [`Requisite::Listen`].
    #[doc(hidden)]
    pub fn requisites(&self, chunk: usize) -> &[Link] {
        self.links.get(chunk).map_or(&[], Vec::as_slice)
    }

    /// When Salt would try the targets of `prereq`, in order.
    #[doc(hidden)]
    pub fn look_aheads(&self) -> &[LookAhead] {
        &self.look_aheads
    }

    /// Every `listen` and `listen_in`, in the order in which Salt goes through them after the run.
    #[doc(hidden)]
    pub fn listeners(&self) -> &[Listener] {
        &self.listeners
    }

    /// Whether the graph has every state that this SLS file declares.
    #[doc(hidden)]
    pub fn has_all_of(&self, saltenv: &str, sls: &str) -> bool {
        self.whole_files.iter().any(|file| file.0 == saltenv && file.1 == sls)
    }
}

/// A dry run of a chunk, ahead of the states that prepare for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LookAhead {
    pub chunk: usize,
    /// The chunk that runs next.
    pub before: usize,
    /// The requisites that the dry run heeds.
    pub links: Vec<Link>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Listener {
    /// `chunk` reacts if `source` has changed.
    Found { chunk: usize, source: usize },
    /// A reference to no state, which Salt reports as a failure after the run: for `listen`
    /// always, and for `listen_in` if one of `sources` has changed.
    Missing { module: String, name: String, place: Place, sources: Option<Vec<usize>> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Link {
    pub kind: Requisite,
    /// An index into [`Graph::chunks`].
    pub target: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Requisite {
    Require,
    RequireAny,
    Watch,
    WatchAny,
    OnChanges,
    OnChangesAny,
    OnFail,
    OnFailAny,
    OnFailAll,
    /// The target runs later, and is looked ahead at.
    Prereq,
    /// The mirror of `Prereq`, on the later state.
    Prerequired,
    /// Implies no order.
    Listen,
}

impl Requisite {
    /// The spelling in SLS.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Require => "require",
            Self::RequireAny => "require_any",
            Self::Watch => "watch",
            Self::WatchAny => "watch_any",
            Self::OnChanges => "onchanges",
            Self::OnChangesAny => "onchanges_any",
            Self::OnFail => "onfail",
            Self::OnFailAny => "onfail_any",
            Self::OnFailAll => "onfail_all",
            Self::Prereq => "prereq",
            Self::Prerequired => "prerequired",
            Self::Listen => "listen",
        }
    }
}

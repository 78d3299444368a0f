//! The compiler's output.

use push_value::{Map, Value, map};

use crate::Place;

/// One host's states and what ties them together.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub(crate) chunks: Vec<Chunk>,
    pub(crate) links: Vec<Vec<Link>>,
}

impl Graph {
    /// The states, in the order in which Salt would run them.
    pub fn chunks(&self) -> &[Chunk] {
        &self.chunks
    }

    /// What the chunk at this index depends on, with the `_in` forms turned round. Every link
    /// points to an earlier chunk, except [`Requisite::Prereq`] and [`Requisite::Listen`].
    pub fn requisites(&self, chunk: usize) -> &[Link] {
        self.links.get(chunk).map_or(&[], Vec::as_slice)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Link {
    pub kind: Requisite,
    /// An index into [`Graph::chunks`].
    pub target: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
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

/// One call of a state function.
#[derive(Clone, Debug)]
pub struct Chunk {
    pub id: String,
    pub sls: String,
    pub saltenv: String,
    /// `file`, of `file.managed`.
    pub state: String,
    /// `managed`, of `file.managed`.
    pub function: String,
    pub name: Value,
    /// Everything but the name, the order and the requisites.
    pub arguments: Map,
    /// Where the ID is declared.
    pub place: Place,
    pub(crate) function_place: Place,
    pub(crate) argument_places: Vec<(String, Place)>,
    /// The order and the requisites, as written.
    pub(crate) ordering: Vec<(String, Value)>,
}

impl Chunk {
    /// The key of this state's result: `file_|-ID_|-NAME_|-managed`.
    pub fn tag(&self) -> String {
        let Self {
            state, id, name, ..
        } = self;
        format!("{state}_|-{id}_|-{name}_|-{}", self.function)
    }

    /// Where the function is named.
    pub fn function_place(&self) -> Place {
        self.function_place.clone()
    }

    /// Where an argument is given, or else where the ID is.
    pub fn place_of(&self, argument: &str) -> Place {
        let found = self
            .argument_places
            .iter()
            .rfind(|(key, _)| key == argument);
        found.map_or(&self.place, |(_, place)| place).clone()
    }

    /// The chunk as Salt's `state.show_lowstate` prints it.
    pub fn to_low(&self) -> Map {
        let mut low = map! {
            "state" => &self.state,
            "name" => self.name.clone(),
            "__sls__" => &self.sls,
            "__env__" => &self.saltenv,
            "__id__" => &self.id,
        };
        low.extend(self.arguments.clone());
        for (key, value) in &self.ordering {
            low.set(key, value.clone());
        }
        low.set("fun", &self.function);
        low
    }
}

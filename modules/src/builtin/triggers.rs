//! How a host keeps a pending trigger: a change that a `watch`, `onchanges` or `listen` has yet to
//! react to with success. `trigger.*` shows and dismisses them.

use itertools::Itertools;
use push_transport::{Error, Script, Session, notes};
use push_value::{Value, fnmatch, map};
use serde::{Deserialize, Serialize};

use crate::args::{Arguments, Function};
use crate::host::Action;

pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new(
        "trigger.dismiss(id)",
        "Removes a state's pending triggers, so that it does not react. Lists those removed.",
        dismiss,
    ),
    Function::new("trigger.list()", "The triggers that are pending on the host.", |_| {
        Action::new(|host| async move { Ok(describe(&StoredTrigger::list(host.session()).await?)) })
    }),
];

/// When a state reacts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum TriggerKind {
    /// In its own turn, for `watch` or `onchanges`.
    React,
    /// After the run, for `listen`.
    Listen,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredTrigger {
    pub kind: TriggerKind,
    /// Tells apart the orchestrations that share the controller. Empty on a host.
    pub scope: String,
    /// The result key of the state that is to react.
    pub tag: String,
    /// Absent from the notes of release 0.1.
    pub origin: Option<TriggerOrigin>,
}

/// What a later run needs in order to tell whether the trigger still has a state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TriggerOrigin {
    /// Where the state that is to react is declared.
    pub file: SlsFile,
    /// Where the state that changed is declared.
    pub source_file: SlsFile,
    /// The file roots of that run, which tell one tree from another.
    pub roots: Vec<String>,
    /// Whether other states had the same module and id, as with `names`.
    pub shares_id: bool,
    /// The result keys of states that changed something and then failed. If there are any, the
    /// trigger fires only when one of them succeeds.
    pub awaits: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SlsFile {
    pub saltenv: String,
    pub sls: String,
}

impl TriggerKind {
    /// Hosts keep these words in the names of notes, so they must not change.
    fn word(self) -> &'static str {
        match self {
            Self::React => "react",
            Self::Listen => "listen",
        }
    }
}

impl StoredTrigger {
    pub async fn list(session: &Session) -> Result<Vec<Self>, Error> {
        let replies = session.ask(&[notes::list()]).await?;
        let triggers = replies.iter().flat_map(notes::parse).filter_map(|note| {
            let (word, tag) = note.name.split_once(' ')?;
            let (word, scope) = word.split_once(':').unwrap_or((word, ""));
            let kinds = [TriggerKind::React, TriggerKind::Listen];
            let kind = kinds.into_iter().find(|kind| kind.word() == word)?;
            let origin = serde_json::from_str(&note.text).ok();
            Some(Self { kind, scope: scope.to_owned(), tag: tag.to_owned(), origin })
        });
        Ok(triggers.sorted_by(|a, b| (&a.tag, a.kind).cmp(&(&b.tag, b.kind))).collect())
    }

    /// The script that stores it. It fails on a host with no room.
    pub fn put(&self) -> Script {
        notes::put(&self.note_name(), &serde_json::to_string(&self.origin).unwrap_or_default())
    }

    pub fn removal(&self) -> Script {
        notes::remove(&self.note_name())
    }

    fn note_name(&self) -> String {
        let colon = if self.scope.is_empty() { "" } else { ":" };
        format!("{}{colon}{} {}", self.kind.word(), self.scope, self.tag)
    }

    /// The module and the id of its state.
    pub fn state(&self) -> (&str, &str) {
        self.tag.split("_|-").next_tuple().unwrap_or(("", &self.tag))
    }
}

fn dismiss(arguments: &mut Arguments) -> Action {
    let wanted = arguments.required("id", "The id of the state that would react, or a glob.");
    Action::new(|host| async move {
        let mut triggers = StoredTrigger::list(host.session()).await?;
        triggers.retain(|it| it.state().1 == wanted || fnmatch(&wanted, it.state().1));
        host.perform(&triggers.iter().map(StoredTrigger::removal).collect_vec()).await?;
        Ok(describe(&triggers))
    })
}

fn describe(triggers: &[StoredTrigger]) -> Value {
    let describe = |trigger: &StoredTrigger| {
        let sls = trigger.origin.as_ref().map(|origin| Value::from(&origin.file.sls));
        map! {
            "id" => trigger.state().1,
            "sls" => sls.unwrap_or_default(),
            "state" => &trigger.tag,
            "kind" => trigger.kind.word(),
        }
    };
    triggers.iter().map(describe).collect()
}

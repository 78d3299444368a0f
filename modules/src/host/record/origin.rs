//! The state that makes a change, and the restarts that its change triggers.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use push_compiler::{Chunk, Graph, Link, Requisite};
use push_value::{Map, Value};
use serde::{Deserialize, Serialize};

use crate::host::Host;

/// Modules whose states do not react: to them a `watch` is a `require`, and what they do after an
/// `onchanges` is recorded like any change.
const INERT: [&str; 9] =
    ["archive", "cron", "file", "git", "group", "pkg", "ssh_auth", "test", "user"];

/// A host sends these back for an undo, so none of them may reach the controller's files.
#[rustfmt::skip]
const ARGUMENTS: [&str; 19] = [
    "bg", "creates", "cwd", "env", "force", "full_restart", "group", "init_delay", "no_block", "onlyif",
    "prepend_path", "reload", "runas", "shell", "sig", "success_retcodes", "timeout", "umask", "unless",
];

/// One state's turn to change the host. Cheap to clone.
#[derive(Clone)]
pub struct Turn(Arc<Inner>);

struct Inner {
    number: usize,
    graph: Arc<Graph>,
    chunk: usize,
    origin: OnceLock<Origin>,
}

/// A state, with its id redacted. All is empty for the work of a function.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Origin {
    pub(crate) id: String,
    pub(crate) sls: String,
    pub(crate) function: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) reactions: Vec<Reaction>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Reaction {
    /// Its place in the order of its run.
    pub(crate) position: usize,
    pub(crate) id: String,
    pub(crate) sls: String,
    pub(crate) function: String,
    /// Empty if it cannot be run from this record, as when it holds a secret.
    pub(crate) name: String,
    #[serde(with = "push_value::exact")]
    pub(crate) arguments: Map,
}

impl Turn {
    pub(super) fn new(number: usize, graph: Arc<Graph>, chunk: usize) -> Self {
        Self(Arc::new(Inner { number, graph, chunk, origin: OnceLock::new() }))
    }

    pub(crate) fn number(&self) -> usize {
        self.0.number
    }

    pub(crate) fn chunk(&self) -> &Chunk {
        &self.0.graph.chunks()[self.0.chunk]
    }

    pub(crate) fn origin(&self, host: &Host) -> &Origin {
        self.0.origin.get_or_init(|| {
            let chunk = self.chunk();
            let reaction =
                |position| Reaction::of(host, position, &self.0.graph.chunks()[position]);
            Origin {
                id: host.redact(&chunk.id),
                sls: chunk.sls.clone(),
                function: function_of(chunk),
                reactions: self.reactors().into_iter().map(reaction).collect(),
            }
        })
    }

    /// The states that react to it, and those that react to them.
    fn reactors(&self) -> BTreeSet<usize> {
        use Requisite::{Listen, OnChanges, OnChangesAny, Watch, WatchAny};
        let (graph, mut found, mut sources) = (&self.0.graph, BTreeSet::new(), vec![self.0.chunk]);
        while let Some(source) = sources.pop() {
            for &Link { kind, target } in graph.dependents(source) {
                let chunk = &graph.chunks()[target];
                let reacts = match (kind, chunk.state.as_str()) {
                    (Watch | WatchAny | Listen, "service") => chunk.function == "running",
                    (_, "service") => false,
                    (Watch | WatchAny | Listen | OnChanges | OnChangesAny, module) => {
                        !INERT.contains(&module)
                    }
                    _ => false,
                };
                if reacts && found.insert(target) {
                    sources.push(target);
                }
            }
        }
        found
    }
}

impl Reaction {
    fn of(host: &Host, position: usize, chunk: &Chunk) -> Self {
        let mut arguments = chunk.arguments.clone();
        arguments.retain(|key, _| {
            !matches!(key.as_str(), Some("enable" | "failhard" | "output_loglevel"))
        });
        let mut reaction = Self {
            position,
            id: host.redact(&chunk.id),
            sls: chunk.sls.clone(),
            function: function_of(chunk),
            name: chunk.name.to_string(),
            arguments,
        };
        let text = format!("{}\n{}", reaction.name, Value::from(reaction.arguments.clone()));
        if !reaction.is_runnable() || host.redact(&text) != text {
            (reaction.name, reaction.arguments) = Default::default();
        }
        reaction
    }

    pub(crate) fn is_runnable(&self) -> bool {
        let is_plain = |(key, value): (&Value, &Value)| match key.as_str() {
            Some("onlyif" | "unless") => {
                let tests = value.as_list().unwrap_or(std::slice::from_ref(value));
                tests.iter().all(|test| test.as_str().is_some())
            }
            key => key.is_some_and(|key| ARGUMENTS.contains(&key)),
        };
        ["service.running", "cmd.run", "cmd.wait", "cmd.watch"].contains(&self.function.as_str())
            && !self.name.is_empty()
            && self.arguments.iter().all(is_plain)
    }
}

fn function_of(chunk: &Chunk) -> String {
    format!("{}.{}", chunk.state, chunk.function)
}

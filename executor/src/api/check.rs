//! Compiling without connecting: for checking a tree, and for drawing it.

use std::hash::Hash;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use push_compiler::{
    Chunk, Diagnostic, Graph, Host, Renderer, Selection, Tree, compile_pillar, diagnose,
};
use push_inventory::{HostData, RosterEntry};
use push_value::{Map, Value};
use rayon::prelude::*;

use super::Fleet;
use crate::bus::Outbox;
use crate::history::Recording;
use crate::model::{Brake, Error, Job, Task};
use crate::run::{JobContext, StubHost};
use crate::scheduler::ParsedGraph;

/// Looking a line up costs a pass over its file.
const MAX_QUOTED: usize = 500;

/// What was found out about a tree without connecting. Each finding is listed once, with the hosts
/// that it holds for.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Findings {
    /// The hosts that the target means, each with its number of states.
    pub hosts: IndexMap<Arc<str>, usize>,
    /// Each with the hosts that have it.
    pub problems: IndexMap<Diagnostic, Vec<Arc<str>>>,
    /// Where a real run may go otherwise.
    pub caveats: IndexMap<String, Vec<Arc<str>>>,
    /// What the tree takes from Python, such as `state npm.installed`, each with the path of its
    /// module or with `Salt`.
    pub python: Vec<(String, String)>,
}

impl Fleet {
    /// Compiles a job's states for each host and validates their arguments. What would be a warning
    /// in a run is a problem here. `grains` hide those that the hosts were last seen with.
    pub fn check(&self, job: Job, grains: &Map) -> Result<Findings, Error> {
        let offline = Offline::new(self, job, grains)?;
        let check = |entry| {
            let (mut result, graph) = offline.compile(entry)?;
            let (tree, chunks) = (offline.context.tree(), graph.chunks().iter());
            result.caveats.extend(chunks.filter_map(|chunk| missing_source(tree, chunk)));
            let faults =
                ParsedGraph::faults(graph, &offline.context.registry).into_iter().enumerate();
            let quote = |(index, fault)| {
                if index < MAX_QUOTED { tree.quote(fault) } else { fault }
            };
            result.problems.extend(faults.map(quote));
            Some(result)
        };
        let entries = offline.entries.par_iter();
        let results = on_deep_stacks(|| entries.filter_map(|it| check(it)).collect())?;
        let mut findings = offline.gather(results)?;
        for warning in offline.context.tree().take_warnings() {
            let hosts = findings.hosts.keys().cloned();
            findings.problems.insert(warning, hosts.collect());
        }
        Ok(offline.redacted(findings))
    }

    /// Compiles a job's states for the first host that it means. There is no graph if the tree
    /// has problems.
    pub fn graph(&self, job: Job, grains: &Map) -> Result<(Findings, Option<Graph>), Error> {
        let offline = Offline::new(self, job, grains)?;
        let first = on_deep_stacks(|| offline.entries.iter().find_map(|it| offline.compile(it)))?;
        let (result, graph) = first.unzip();
        let findings = offline.gather(result.into_iter().collect())?;
        let mut graph = graph.filter(|_| findings.problems.is_empty());
        if let Some(graph) = graph.as_mut().filter(|_| !self.0.show_secrets) {
            offline.context.secrets.graph(graph);
        }
        Ok((offline.redacted(findings), graph))
    }
}

struct Offline<'a> {
    context: JobContext,
    selection: Selection,
    entries: Vec<Arc<RosterEntry>>,
    grains: &'a Map,
}

struct HostResult {
    id: Arc<str>,
    states: usize,
    problems: IndexSet<Diagnostic>,
    caveats: Vec<String>,
}

impl<'a> Offline<'a> {
    fn new(fleet: &Fleet, job: Job, grains: &'a Map) -> Result<Self, Error> {
        // A tree can be checked before it has any hosts.
        let fleet = if job.target == "*" { &fleet.0.or_local()? } else { &fleet.0 };
        let (prepared, candidates) = fleet.prepare(job)?;
        let (context, _) =
            JobContext::new(prepared, Brake::new(), Recording::default(), Outbox::default());
        let (Task::Show(selection) | Task::Apply(selection)) = context.job.task.clone() else {
            return Err(Error::Argument("only states can be compiled".into()));
        };
        context.tree().allow_ciphertext();
        Ok(Self {
            context,
            selection,
            entries: candidates.into_iter().map(|it| it.entry).collect(),
            grains,
        })
    }

    /// `None` if the target does not mean the host.
    fn compile(&self, entry: &RosterEntry) -> Option<(HostResult, Graph)> {
        let stub = Arc::new(StubHost::of(&self.context.fleet, entry, self.grains).with_samples());
        let host: Arc<dyn Host> = stub.clone();
        let renderer = self.context.renderer(entry);
        let pillar = compile_pillar(&renderer, &host, &self.context.job.pillar);
        // A host of which too little is known might be meant.
        let verdict = self.context.target.decide(&HostData {
            id: &entry.id,
            grains: &stub.grains,
            grains_are_complete: stub.is_informed,
            pillar: pillar.as_ref().ok(),
        });
        if verdict == Some(false) {
            return None;
        }
        let (graph, problems) = self.states(renderer, &host, pillar);
        let result = HostResult {
            id: entry.id.as_str().into(),
            states: graph.chunks().len(),
            caveats: stub.caveats(!problems.is_empty()),
            problems: problems.into_iter().collect(),
        };
        Some((result, graph))
    }

    fn states(
        &self,
        renderer: Renderer,
        host: &Arc<dyn Host>,
        pillar: Result<Map, push_compiler::Error>,
    ) -> (Graph, Vec<Diagnostic>) {
        let compile = |pillar| Ok(diagnose(&renderer.with_pillar(pillar), host, &self.selection)?);
        pillar.and_then(compile).unwrap_or_else(|error| match error {
            push_compiler::Error::Refused(problems) => (Graph::default(), problems),
            push_compiler::Error::Host(error) => {
                let problem =
                    Diagnostic::new(push_compiler::Place::new("push", 0), error.to_string());
                (Graph::default(), vec![problem])
            }
        })
    }

    fn gather(&self, results: Vec<HostResult>) -> Result<Findings, Error> {
        if results.is_empty() {
            return Err(Error::NoMatch(self.context.job.target.clone()));
        }
        let mut findings =
            Findings { python: self.context.tree().python_uses(), ..Findings::default() };
        findings.python.sort();
        for warning in &self.context.fleet.warnings {
            findings.caveats.entry(warning.clone()).or_default();
        }
        for reason in self.context.tree().ciphertext_excuses() {
            findings
                .caveats
                .entry(format!("a placeholder stands for an encrypted value: {reason}"))
                .or_default();
        }
        for result in results {
            let id = || result.id.clone();
            for problem in result.problems {
                findings.problems.entry(problem).or_default().push(id());
            }
            for caveat in IndexSet::<_>::from_iter(result.caveats) {
                findings.caveats.entry(caveat).or_default().push(id());
            }
            findings.hosts.insert(id(), result.states);
        }
        Ok(findings)
    }

    fn redacted(&self, findings: Findings) -> Findings {
        if self.context.fleet.show_secrets {
            return findings;
        }
        let secrets = &self.context.secrets;
        Findings {
            hosts: findings.hosts,
            python: findings.python,
            problems: regrouped(findings.problems, |problem| secrets.problem(problem)),
            caveats: regrouped(findings.caveats, |caveat| secrets.text(&caveat).into_owned()),
        }
    }
}

/// Findings that differed only in their secrets become one.
fn regrouped<T: Eq + Hash>(
    findings: IndexMap<T, Vec<Arc<str>>>,
    redact: impl Fn(T) -> T,
) -> IndexMap<T, Vec<Arc<str>>> {
    let mut groups = IndexMap::<T, IndexSet<_>>::new();
    for (finding, hosts) in findings {
        groups.entry(redact(finding)).or_default().extend(hosts);
    }
    groups.into_iter().map(|(finding, hosts)| (finding, Vec::from_iter(hosts))).collect()
}

/// Only a caveat, because a guard or a requisite may keep the state from ever needing the file.
fn missing_source(tree: &Tree, chunk: &Chunk) -> Option<String> {
    let source = chunk.arguments.get("source")?;
    let saltenv = chunk.arguments.get("saltenv").and_then(Value::as_str);
    let saltenv = saltenv.unwrap_or(&chunk.saltenv);
    let is_missing = |source: &Value| {
        let url = source.as_str().and_then(|url| push_compiler::split_salt_url(url, saltenv));
        url.is_some_and(|(saltenv, path)| {
            tree.find(saltenv, path).is_none() && tree.list(saltenv, path).is_err()
        })
    };
    let sources = source.as_list().unwrap_or(std::slice::from_ref(source));
    let place = chunk.place_of("source");
    sources.iter().all(is_missing).then(|| format!("{place}: {source} is not in the roots"))
}

/// Templates nest deeply; only the pages in use take memory.
fn on_deep_stacks<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Error> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(32 << 20).build();
    let pool = pool.map_err(|error| Error::Argument(format!("cannot start threads: {error}")))?;
    Ok(pool.install(work))
}

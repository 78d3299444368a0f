use std::sync::Arc;

use push_compiler::{Chunk, Diagnostic, Graph, Requisite};
use push_modules::{Declaration, Program, Registry};

/// A graph with every state's arguments parsed.
pub(crate) struct ParsedGraph {
    pub(crate) graph: Arc<Graph>,
    /// One for each chunk.
    pub(super) declarations: Vec<Declaration>,
    warnings: Vec<Diagnostic>,
    /// Whether a command may reach `salt-call` through a file that the states bring.
    pub(crate) uses_salt_call: bool,
}

impl ParsedGraph {
    /// Fails with all that push cannot do, before anything has changed.
    pub(crate) fn new(graph: Graph, registry: &Registry) -> Result<Self, Vec<Diagnostic>> {
        match Self::parse(graph, registry) {
            (parsed, refusals) if refusals.is_empty() => Ok(parsed),
            (_, refusals) => Err(refusals),
        }
    }

    /// Refusals and warnings alike.
    pub(crate) fn faults(graph: Graph, registry: &Registry) -> Vec<Diagnostic> {
        let (parsed, refusals) = Self::parse(graph, registry);
        [refusals, parsed.warnings].concat()
    }

    fn parse(graph: Graph, registry: &Registry) -> (Self, Vec<Diagnostic>) {
        let (mut declarations, mut warnings, mut refusals) = (Vec::new(), Vec::new(), Vec::new());
        for (index, chunk) in graph.chunks().iter().enumerate() {
            let links = graph.requisites(index).iter();
            let requisites: Vec<&Chunk> = links.map(|link| &graph.chunks()[link.target]).collect();
            match registry.declare(chunk, &requisites) {
                Ok(mut declaration) => {
                    warnings.append(&mut declaration.warnings);
                    declarations.push(declaration);
                }
                Err(diagnostics) => refusals.extend(diagnostics),
            }
        }
        let chunks = graph.chunks();
        let uses_salt_call = chunks.iter().any(|chunk| chunk.state == "cmd")
            && chunks.iter().any(|chunk| registry.brings_salt_call(chunk));
        (Self { graph: graph.into(), declarations, warnings, uses_salt_call }, refusals)
    }

    /// Whether another chunk depends on its changes, and not only on its success.
    pub(super) fn is_watched(&self, chunk: usize) -> bool {
        use Requisite::{OnFail, OnFailAll, OnFailAny, Require, RequireAny};
        let mut links = self.graph.dependents(chunk).iter();
        links
            .any(|link| !matches!(link.kind, Require | RequireAny | OnFail | OnFailAny | OnFailAll))
    }

    /// Fails if it has the steps of an orchestration.
    pub(crate) fn without_steps(self) -> Result<Self, Vec<Diagnostic>> {
        let steps = self.graph.chunks().iter().filter(|chunk| chunk.state == "salt");
        let refusals: Vec<_> = steps
            .map(|chunk| {
                let message = format!("state '{}' is a step of an orchestration", chunk.id);
                Diagnostic::new(chunk.function_place(), message).with_help("use `push orchestrate`")
            })
            .collect();
        if refusals.is_empty() { Ok(self) } else { Err(refusals) }
    }

    pub(crate) fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    pub(super) fn chunk(&self, index: usize) -> &Chunk {
        &self.graph.chunks()[index]
    }
}

impl From<Program> for ParsedGraph {
    fn from(Program { graph, declarations, .. }: Program) -> Self {
        Self { graph: graph.into(), declarations, warnings: Vec::new(), uses_salt_call: false }
    }
}

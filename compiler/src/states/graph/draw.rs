//! Pictures of a graph. An arrow leads from a state to one that depends on it.

use itertools::Itertools;

use super::{Chunk, Graph, Requisite};

const MAX_NAME_CHARS: usize = 60;

impl Graph {
    /// In Graphviz's language.
    pub fn to_dot(&self) -> String {
        let quote =
            |line: &str| line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        let nodes = self.chunks.iter().enumerate().map(|(index, chunk)| {
            let label = label(chunk).map(|line| quote(&line)).join("\\n");
            format!("  s{index} [label=\"{label}\"];\n")
        });
        let edges = self.edges().map(|(from, kind, to)| {
            let style = if kind == Requisite::Listen { ", style=dashed" } else { "" };
            format!("  s{from} -> s{to} [label=\"{}\"{style}];\n", kind.keyword())
        });
        let body: String = nodes.chain(edges).collect();
        format!("digraph {{\n  rankdir=LR;\n  node [shape=box];\n{body}}}\n")
    }

    /// As a Mermaid flowchart.
    pub fn to_mermaid(&self) -> String {
        let quote = |c: char| match c {
            _ if c.is_alphanumeric() || " ._-/".contains(c) => c.to_string(),
            _ => format!("#{};", u32::from(c)),
        };
        let nodes = self.chunks.iter().enumerate().map(|(index, chunk)| {
            let mut lines = label(chunk).map(|line| line.chars().map(quote).join(""));
            format!("  s{index}[\"{}\"]\n", lines.join("<br>"))
        });
        let edges = self.edges().map(|(from, kind, to)| {
            let arrow = if kind == Requisite::Listen { "-.->" } else { "-->" };
            format!("  s{from} {arrow}|{}| s{to}\n", kind.keyword())
        });
        format!("flowchart LR\n{}", nodes.chain(edges).join(""))
    }

    /// A prereq is drawn once, in the direction of the run.
    fn edges(&self) -> impl Iterator<Item = (usize, Requisite, usize)> {
        let links = self.links.iter().enumerate();
        let links = links.flat_map(|(chunk, links)| links.iter().map(move |link| (chunk, link)));
        links.filter_map(|(chunk, link)| match link.kind {
            Requisite::Prerequired => None,
            Requisite::Prereq => Some((chunk, link.kind, link.target)),
            kind => Some((link.target, kind, chunk)),
        })
    }
}

/// The ID, the function, and the name if it is another.
fn label(chunk: &Chunk) -> impl Iterator<Item = String> {
    let name = Some(chunk.name.to_string()).filter(|name| *name != chunk.id);
    let name = name.map(|name| match name.char_indices().nth(MAX_NAME_CHARS) {
        Some((end, _)) => format!("{}...", &name[..end]),
        None => name,
    });
    let function = format!("{}.{}", chunk.state, chunk.function);
    let lines = [chunk.id.clone(), function].into_iter().chain(name);
    lines.map(|line| line.replace(char::is_control, " "))
}

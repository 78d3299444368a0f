//! A problem under its source line, as compilers show one.

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use push_executor::{Diagnostic, Findings};

use super::HOSTS_SHOWN;
use crate::ui::page::{printable, some_of};

pub(crate) fn all(findings: &Findings, in_colour: bool) -> String {
    let renderer = if in_colour { Renderer::styled() } else { Renderer::plain() };
    let problems = findings.problems.iter().map(|(problem, hosts)| {
        let is_general = hosts.len() == findings.hosts.len();
        let note = (!is_general).then(|| format!("on {}", some_of(hosts, HOSTS_SHOWN)));
        render(&renderer, problem, note) + "\n\n"
    });
    problems.collect()
}

fn render(renderer: &Renderer, problem: &Diagnostic, note: Option<String>) -> String {
    let title = Level::ERROR.primary_title(printable(&problem.message));
    let (path, line) = (printable(&problem.place.file), problem.place.line);
    let report = match problem.source_line.as_deref().zip(problem.span()) {
        Some((text, span)) => {
            let [start, end] = [span.start, span.end].map(|at| printable(&text[..at]).len());
            let snippet = Snippet::source(printable(text)).path(path).line_start(line);
            title.element(snippet.annotation(AnnotationKind::Primary.span(start..end)))
        }
        None => title.element(Origin::path(printable(&problem.place.to_string()))),
    };
    let help = problem.help.as_deref().map(|it| Level::HELP.message(printable(it)));
    let note = note.map(|it| Level::NOTE.message(printable(&it)));
    renderer.render(&[report.elements(help).elements(note)])
}

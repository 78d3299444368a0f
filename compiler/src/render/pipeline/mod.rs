//! From a file's text to its data, through the renderers that its `#!` line names.

mod gpg;
mod lines;

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use push_value::{Map, Value, map};

use super::host::Host;
use super::renderer::Renderer;
use super::tree::Tree;
use crate::diagnostic::{Diagnostic, Error, Place};
use crate::files::salt::INSTALL_SALT;
use crate::files::{TreeKind, read_text};
use crate::formats::yaml;
use crate::formats::yaml::{Content, Mark, Node};
use crate::python::limits;

pub(crate) use gpg::Plaintexts;
pub(crate) use lines::Lines;

const DEFAULT_PIPELINE: &str = "jinja|yaml";
const MAX_EXCERPT_CHARS: usize = 240;

/// Which file is being rendered.
pub(crate) struct Origin<'a> {
    pub kind: TreeKind,
    pub saltenv: &'a str,
    pub path: &'a str,
    /// Empty for what is not an SLS.
    pub sls: &'a str,
}

pub(crate) struct Document {
    pub root: Node,
    pub lines: Lines,
}

impl Document {
    /// A file outside the tree, which is no template.
    pub(crate) fn from_yaml_file(path: &Path) -> Result<Self, Diagnostic> {
        Self::from_file(path, yaml::parse)
    }

    pub(crate) fn from_file(
        path: &Path,
        parse: fn(&str) -> Result<Node, yaml::Error>,
    ) -> Result<Self, Diagnostic> {
        let lines = Lines::of_file(&path.to_string_lossy());
        let text = read_text(path);
        let text = text.map_err(|error| Diagnostic::new(lines.place_of(0), error.to_string()))?;
        let root = parse(&text).map_err(|error| explain_yaml(error, &text, &lines, &text))?;
        Ok(Self { root, lines })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Jinja,
    Yaml,
    Json,
    Text,
    Gpg,
}

pub(crate) fn render(
    renderer: &Renderer,
    host: &Arc<dyn Host>,
    origin: &Origin,
    text: &str,
    variables: &Map,
) -> Result<Document, Error> {
    let default = renderer.opts().get("renderer").and_then(Value::as_str);
    render_through(renderer, host, origin, text, default.unwrap_or(DEFAULT_PIPELINE), variables)
}

/// `default` is the pipeline for a text that names none.
pub(crate) fn render_through(
    renderer: &Renderer,
    host: &Arc<dyn Host>,
    origin: &Origin,
    text: &str,
    default: &str,
    variables: &Map,
) -> Result<Document, Error> {
    let first_line = || Place::new(origin.path, 1);
    let text = with_unix_newlines(text);
    let (pipeline, body) = split_pipeline(&text, default);
    let stages = match stages(pipeline, renderer.tree()) {
        Ok(stages) => stages,
        Err(name) => {
            let request =
                map! { "text" => &*text, "default" => default, "variables" => variables.clone() };
            return render_in_python(renderer, host, origin, name, request);
        }
    };

    let mut text = Cow::Borrowed(body);
    let mut lines = Lines::of_file(origin.path);
    let mut data = None;
    for stage in stages {
        match (stage, &mut data) {
            (Stage::Gpg, Some(node)) => gpg::decrypt_all(renderer, node, &lines)?,
            (Stage::Gpg, None) => {
                let plain = gpg::decrypt_text(renderer, &text);
                text = plain.map_err(|why| Diagnostic::new(first_line(), why))?.into();
            }
            (_, Some(_)) => {
                let message = format!("in '{pipeline}', only gpg can follow yaml or json");
                return Err(Diagnostic::new(first_line(), message).into());
            }
            (Stage::Text, None) => {}
            (Stage::Jinja, None) => {
                let Origin { kind, saltenv, path, sls } = *origin;
                let mut output =
                    renderer.render_sls(host, kind, saltenv, path, &text, sls, variables)?;
                text = std::mem::take(&mut output.text).into();
                lines = Lines::Template(output);
            }
            (Stage::Yaml, None) => data = Some(parse_yaml(&text, &lines, body)?),
            (Stage::Json, None) => data = Some(parse_json(&text, &lines)?),
        }
    }
    let root = data.unwrap_or_else(|| Node {
        mark: Mark { line: 1, column: 1 },
        content: Content::Scalar(text.into_owned().into()),
    });
    Ok(Document { root, lines })
}

/// As Python reads text.
pub(crate) fn with_unix_newlines(text: &str) -> Cow<'_, str> {
    match text.contains('\r') {
        true => text.replace("\r\n", "\n").replace('\r', "\n").into(),
        false => text.into(),
    }
}

/// The body keeps the line break of the `#!` line, so that lines keep their numbers.
fn split_pipeline<'a>(text: &'a str, default: &'a str) -> (&'a str, &'a str) {
    match text.strip_prefix("#!") {
        Some(rest) if !rest.starts_with('/') => {
            let (line, body) = rest.split_at(rest.find('\n').unwrap_or(rest.len()));
            (line.trim(), body)
        }
        _ => (default, text),
    }
}

/// Fails with the name of the first renderer that only Python has.
fn stages<'p>(pipeline: &'p str, tree: &Tree) -> Result<Vec<Stage>, &'p str> {
    let pipeline = match pipeline {
        "yaml_jinja" => "jinja|yaml",
        "json_jinja" => "jinja|json",
        other => other,
    };
    let stage = |name| match name {
        _ if tree.python().renderer_provider(name).is_some() => Err(name),
        "jinja" => Ok(Stage::Jinja),
        "yaml" => Ok(Stage::Yaml),
        "json" => Ok(Stage::Json),
        "text" => Ok(Stage::Text),
        "gpg" => Ok(Stage::Gpg),
        _ => Err(name),
    };
    pipeline.split('|').map(str::trim).map(stage).collect()
}

/// Has Salt run the whole pipeline. A pillar file may hold other hosts' secrets, so it stays here.
fn render_in_python(
    renderer: &Renderer,
    host: &Arc<dyn Host>,
    origin: &Origin,
    name: &str,
    mut request: Map,
) -> Result<Document, Error> {
    let tree = renderer.tree();
    if !tree.salt().is_installed() {
        let whose = tree
            .python()
            .renderer_provider(name)
            .map(|path| format!(", for {path}"))
            .unwrap_or_default();
        let problem = Diagnostic::new(
            Place::new(origin.path, 1),
            format!("the renderer '{name}' needs Python{whose}"),
        );
        return Err(problem.with_word(name).with_help(INSTALL_SALT).into());
    }
    tree.note_python_use(
        format!("renderer {name}"),
        tree.python().renderer_provider(name).unwrap_or("Salt"),
    );
    request.extend(map! { "saltenv" => origin.saltenv, "sls" => origin.sls });
    let data = limits::while_waiting(|| match origin.kind {
        TreeKind::Pillar => renderer.ask_salt(host, "render", request),
        TreeKind::State => (host.render_in_python(&request))
            .unwrap_or_else(|| renderer.ask_salt(host, "render_offline", request)),
    });
    Ok(Document { root: Node::from_value(data?, None), lines: Lines::of_file(origin.path) })
}

fn parse_yaml(text: &str, lines: &Lines, source: &str) -> Result<Node, Diagnostic> {
    yaml::parse(text).map_err(|error| explain_yaml(error, text, lines, source))
}

fn explain_yaml(error: yaml::Error, text: &str, lines: &Lines, source: &str) -> Diagnostic {
    let place = lines.place_of(error.line);
    let rendered = text.lines().nth(error.line - 1).unwrap_or_default();
    let written = source.lines().nth(place.line.saturating_sub(1));
    let problem = Diagnostic::new(place, error.message);
    if written != Some(rendered) && !rendered.trim().is_empty() {
        return problem.with_help(format!("this line renders as `{}`", excerpt(rendered)));
    }
    let help = match rendered.chars().nth(error.column - 1) {
        _ if text
            .lines()
            .take(error.line)
            .skip(error.line.saturating_sub(2))
            .any(|it| it.contains('\u{a0}')) =>
        {
            "this line or the one above has a non-breaking space, which YAML takes for a letter"
        }
        Some('\t') => "indent with spaces, not tabs",
        Some(':') => "check the indentation, and quote values that hold ': '",
        _ => "check the indentation and the quotes",
    };
    problem.with_column(error.column).with_help(help)
}

/// Cut between words, because part of a secret would not be recognised as one.
fn excerpt(line: &str) -> String {
    let line = line.trim();
    match line.char_indices().nth(MAX_EXCERPT_CHARS) {
        Some((end, _)) => line[..end].trim_end_matches(|c| c != ' ').to_owned() + "...",
        None => line.to_owned(),
    }
}

pub(crate) fn parse_json(text: &str, lines: &Lines) -> Result<Node, Diagnostic> {
    let text = if text.trim().is_empty() { "{}" } else { text };
    let value = crate::formats::json::load(text).map_err(|error| {
        Diagnostic::new(lines.place_of(error.line()), format!("bad JSON: {error}"))
    })?;
    // JSON is nearly always YAML too, whose parser knows the lines.
    Ok(Node::from_value(value, yaml::parse(text).ok().as_ref()))
}

//! From a file's text to its data, through the renderers that its `#!` line names.

mod gpg;
mod lines;

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use push_value::{Map, Value};

pub(crate) use gpg::Plaintexts;
pub(crate) use lines::Lines;

use super::host::Host;
use super::renderer::Renderer;
use crate::diagnostic::{Diagnostic, Error, Place};
use crate::files::{TreeKind, read_text};
use crate::formats::yaml;
use crate::formats::yaml::{Content, Mark, Node};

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
        let lines = Lines::of_file(&path.to_string_lossy());
        let text = read_text(path);
        let text = text.map_err(|error| Diagnostic::new(lines.place_of(0), error.to_string()))?;
        let root = parse_yaml(&text, &lines, &text)?;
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
    let stages = stages(pipeline, &first_line())?;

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

fn stages(pipeline: &str, place: &Place) -> Result<Vec<Stage>, Diagnostic> {
    let pipeline = match pipeline {
        "yaml_jinja" => "jinja|yaml",
        "json_jinja" => "jinja|json",
        other => other,
    };
    let stage = |name| match name {
        "jinja" => Ok(Stage::Jinja),
        "yaml" => Ok(Stage::Yaml),
        "json" => Ok(Stage::Json),
        "text" => Ok(Stage::Text),
        "gpg" => Ok(Stage::Gpg),
        _ => {
            let help = match name {
                "py" | "pydsl" | "pyobjects" | "mako" | "wempy" => {
                    "push runs no Python: write this file in Jinja and YAML, or generate it as JSON"
                }
                _ => "the renderers are jinja, yaml, json, text and gpg",
            };
            let message = format!("the renderer '{name}' is not supported");
            let problem = Diagnostic::new(place.clone(), message);
            Err(problem.with_word(name).with_help(help))
        }
    };
    pipeline.split('|').map(str::trim).map(stage).collect()
}

fn parse_yaml(text: &str, lines: &Lines, source: &str) -> Result<Node, Diagnostic> {
    yaml::parse(text).map_err(|error| {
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
    })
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

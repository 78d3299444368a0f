//! The stages of a compile, in order.

use std::sync::Arc;

use itertools::Itertools;
use push_value::{Map, Value, map};
use serde::{Deserialize, Serialize};

use super::graph::Graph;
use super::high::{Exclusion, High};
use super::low;
use crate::diagnostic::{Diagnostic, Error, HostError, Place};
use crate::files::TreeKind;
use crate::render::host::Host;
use crate::render::renderer::Renderer;
use crate::sls::context::CompileContext;
use crate::sls::names::SlsRequest;

/// Which states to compile.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Selection {
    /// What the top file gives the host.
    Top,
    /// What another top file, at this path under the roots, gives it.
    TopFile(String),
    /// SLS files by name or glob.
    Sls(Vec<String>),
    /// The states under one ID of these files, and what they require.
    Id { id: String, sls: Vec<String> },
    /// One state. `function` is like `file.managed`.
    Single {
        function: String,
        name: String,
        #[serde(with = "push_value::exact")]
        arguments: Map,
    },
    /// Data in the shape of an SLS file.
    High(#[serde(with = "push_value::exact")] Map),
    /// Another selection, less some SLS files (by name or glob) and some IDs.
    Excluding { selection: Box<Selection>, sls: Vec<String>, ids: Vec<String> },
}

/// Compiles the selected states for the renderer's host.
pub fn compile(
    renderer: &Renderer,
    host: &Arc<dyn Host>,
    selection: &Selection,
) -> Result<Graph, Error> {
    match diagnose(renderer, host, selection)? {
        (graph, problems) if problems.is_empty() => Ok(graph),
        (_, problems) => Err(Error::Refused(problems)),
    }
}

/// Like [`compile`], but beside any problems it yields the chunks that could be read, so that their
/// arguments can be checked too. Such a graph has no links, and must not be run.
pub fn diagnose(
    renderer: &Renderer,
    host: &Arc<dyn Host>,
    selection: &Selection,
) -> Result<(Graph, Vec<Diagnostic>), HostError> {
    renderer.reset_pillar();
    let mut context = CompileContext::new(renderer, host, TreeKind::State);
    let mut high = High::default();
    let only = read(&mut context, &mut high, selection)?;
    high.resolve(&mut context);
    // The changes are of no further use, and a fleet's worth takes room.
    renderer.reset_pillar();
    let graph = low::build(&mut context, high, only);
    show_to_observer(renderer, &graph);
    Ok((graph, context.into_problems()))
}

/// The selected states as they are declared, after `extend`, `use`, `exclude` and the `_in` requisites.
pub fn compile_high(
    renderer: &Renderer,
    host: &Arc<dyn Host>,
    selection: &Selection,
) -> Result<Map, Error> {
    renderer.reset_pillar();
    let mut context = CompileContext::new(renderer, host, TreeKind::State);
    let mut high = High::default();
    read(&mut context, &mut high, selection)?;
    high.resolve(&mut context);
    renderer.reset_pillar();
    let declared = context.unless_refused(high.to_map());
    // Only the chunks have each state's name beside its arguments. Their problems don't count here.
    show_to_observer(
        renderer,
        &low::build(&mut CompileContext::new(renderer, host, TreeKind::State), high, None),
    );
    declared
}

fn show_to_observer(renderer: &Renderer, graph: &Graph) {
    if let Some(observer) = renderer.tree().secret_observer() {
        observer.states(&mut graph.chunks().iter().map(|chunk| (&chunk.name, &chunk.arguments)));
    }
}

/// The SLS names that the top files give the host, by environment.
pub fn compile_top(renderer: &Renderer, host: &Arc<dyn Host>) -> Result<Map, Error> {
    let mut context = CompileContext::new(renderer, host, TreeKind::State);
    context.accept(renderer.tree().python().check_matchers());
    context.accept(renderer.tree().has_python_grains());
    let (wanted, _) = context.matches_in_top(context.top_path())?;
    let names =
        |wanted: Vec<SlsRequest>| Value::from_iter(wanted.into_iter().map(|it| it.name).unique());
    context.unless_refused(wanted.into_iter().map(|(saltenv, all)| (saltenv, names(all))).collect())
}

/// Returns the one ID to keep, if the selection has one.
fn read<'a>(
    context: &mut CompileContext,
    high: &mut High,
    selection: &'a Selection,
) -> Result<Option<&'a str>, HostError> {
    context.accept(context.renderer.tree().python().check_matchers());
    context.accept(context.renderer.tree().has_python_grains());
    let origin = SlsRequest {
        saltenv: context.text_option("saltenv").unwrap_or("base").to_owned(),
        name: String::new(),
        place: Place::command_line(),
    };
    let named = |names: &[String]| names.iter().map(|it| origin.named(it.clone())).collect();
    let (wanted, only) = match selection {
        Selection::Top => (context.states_from_top(context.top_path())?, None),
        Selection::TopFile(path) => (context.states_from_top(path)?, None),
        Selection::Sls(names) => (named(names), None),
        Selection::Id { id, sls } => (named(sls), Some(id.as_str())),
        Selection::Single { function, name, arguments } => {
            let arguments = arguments.clone().into_iter();
            let arguments: Value = arguments.map(|(key, value)| map! { key => value }).collect();
            high.read_state(context, &origin, name, map! { function => arguments });
            return Ok(None);
        }
        Selection::High(data) => {
            return high.read_data(context, &origin, data.clone()).map(|()| None);
        }
        Selection::Excluding { selection, sls, ids } => {
            high.exclusions.extend(sls.iter().cloned().map(Exclusion::Sls));
            high.exclusions.extend(ids.iter().cloned().map(Exclusion::Id));
            return read(context, high, selection);
        }
    };
    high.read_files(context, wanted)?;
    Ok(only)
}

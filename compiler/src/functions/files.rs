//! Functions that read the tree.

use std::sync::Arc;

use crate::files::{FileError, ListedPath, Listing, PathKind, TreeKind};
use crate::formats::serializers;
use crate::python::{
    Argument, Arguments, Dict, KeyOrder, Python, Result, Value, fail, from_data, limits, list,
    paths, to_data, traverse,
};
use crate::render::context::RenderContext;
use crate::render::pipeline;
use crate::render::pipeline::Origin;

/// What starting another render is charged.
const RENDER_COST: usize = 64 << 10;

fn saltenv<'a>(context: &'a RenderContext, given: &'a Argument) -> Result<&'a str> {
    given.str_or(context.renderer.saltenv())
}

fn listing(context: &RenderContext, saltenv: &str) -> Result<Arc<Listing>> {
    match context.renderer.tree().list(saltenv, "") {
        Err(FileError::NotFound { .. }) => Ok(Arc::default()),
        listing => listing.map_err(fail),
    }
}

pub(super) fn is_folder(entry: &ListedPath) -> bool {
    entry.kind == PathKind::Folder || entry.kind != PathKind::File && entry.real.is_dir()
}

/// `cp.list_master` and its kin.
pub(super) fn list_paths(
    context: &RenderContext,
    call: Arguments,
    wanted: fn(&ListedPath) -> bool,
) -> Result {
    let [given, prefix] = call.bind(["saltenv", "prefix"])?;
    let (listing, prefix) =
        (listing(context, saltenv(context, &given)?)?, prefix.str_or("")?.trim_matches('/'));
    let is_under = |entry: &&ListedPath| {
        prefix.is_empty()
            || entry
                .path
                .strip_prefix(prefix)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    limits::spend(listing.len())?;
    list(
        listing
            .iter()
            .filter(is_under)
            .filter(|entry| wanted(entry))
            .map(|entry| entry.path.as_str()),
    )
}

pub(super) fn list_states(context: &RenderContext, call: Arguments) -> Result {
    let [given] = call.bind(["saltenv"])?;
    let listing = listing(context, saltenv(context, &given)?)?;
    let files = listing
        .iter()
        .filter(|entry| !is_folder(entry))
        .filter_map(|entry| entry.path.strip_suffix(".sls"));
    let names = files.map(|path| path.strip_suffix("/init").unwrap_or(path).replace('/', "."));
    list(names.collect::<std::collections::BTreeSet<_>>())
}

fn has_entry(
    context: &RenderContext,
    saltenv: &str,
    path: &str,
    wanted: fn(&ListedPath) -> bool,
) -> Result<bool> {
    let listing = listing(context, saltenv)?;
    limits::spend(listing.len())?;
    Ok(listing.iter().any(|entry| entry.path == path && wanted(entry)))
}

/// `slsutil.file_exists` and its kin.
pub(super) fn exists(
    context: &RenderContext,
    call: Arguments,
    wanted: fn(&ListedPath) -> bool,
) -> Result {
    let [path, saltenv] = call.bind(["path", "saltenv"])?;
    has_entry(context, saltenv.str_or("base")?, path.str()?, wanted).map(Value::from)
}

pub(super) fn find_up(context: &RenderContext, call: Arguments) -> Result {
    let [start, names, saltenv] = call.bind(["startpath", "filenames", "saltenv"])?;
    let exists = |path: &str| has_entry(context, saltenv.str_or("base")?, path, |_| true);
    let start = paths::normalize(start.str_or("")?);
    let mut folder = if start == "." { "" } else { &start };
    if !folder.is_empty() && !exists(folder)? {
        return Err(fail(format!("'{folder}' is not in the tree")));
    }
    let names = if names.str().is_ok() { vec![names.or(())] } else { names.items()? };
    loop {
        for name in &names {
            let path = paths::normalize(&paths::join(folder, &name.text()?));
            if exists(&path)? {
                return Ok(path.into());
            }
        }
        if folder.is_empty() {
            return Err(fail(format!("none of those files is in '{start}' or above it")));
        }
        folder = paths::dirname(folder);
    }
}

pub(super) fn defaults_get(context: &RenderContext, call: Arguments) -> Result {
    let [key, default] = call.bind(["key", "default"])?;
    let (formula, path) = key.str()?.split_once(':').unwrap_or((key.str()?, ""));
    let mut defaults = Value::from(());
    for format in ["yaml", "json"] {
        let file = format!("{formula}/defaults.{format}");
        if context.renderer.tree().find("base", &file).is_some() {
            let text = context.renderer.tree().read("base", &file).map_err(fail)?;
            let data = serializers::deserialize(format, &text)
                .map_err(|error| fail(format!("{file}: {error}")))?;
            defaults =
                if data.is_truthy() { from_data(&data, KeyOrder::Plain)? } else { Dict::empty() };
            break;
        }
    }
    if path.is_empty() {
        return Ok(defaults);
    }
    Ok(traverse(&defaults, &path.into(), ":")?.unwrap_or_else(|| default.or("")))
}

/// `slsutil.renderer`.
pub(super) fn render(context: &RenderContext, mut call: Arguments) -> Result {
    let [url, string, pipeline] = call.take(["path", "string", "default_renderer"]);
    let saltenv = call.keyword("saltenv");
    let saltenv = saltenv.str_or("base")?;
    let (path, text) = match (url.flag()?, string.flag()?) {
        (false, true) => ("<string>", string.str()?.into()),
        (true, false) => {
            let (saltenv, path) = crate::files::split_salt_url(url.str()?, saltenv)
                .ok_or_else(|| url.unexpected("a salt:// address"))?;
            (path, context.renderer.tree().read(saltenv, path).map_err(fail)?)
        }
        _ => return Err(fail("slsutil.renderer needs either a path or a string")),
    };
    let mut variables = to_data(&Dict::of(call.keywords)?)?.as_map().cloned().unwrap_or_default();
    if let Some(push_value::Value::Map(context)) = variables.shift_remove("context") {
        variables.extend(context);
    }
    let origin = Origin { kind: TreeKind::State, saltenv, path, sls: "" };
    let pipeline = pipeline.str_or("jinja|yaml")?;
    limits::spend(RENDER_COST)?;
    let document = limits::nested(|| {
        pipeline::render_through(
            &context.renderer,
            &context.host,
            &origin,
            &text,
            pipeline,
            &variables,
        )
        .map_err(|error| fail("a bad template").with_source(error))
    })?;
    let data = document.root.into_value();
    if data.is_null() { Ok(Dict::empty()) } else { from_data(&data, KeyOrder::Kept) }
}

//! The `state.*` functions that only tell what a tree holds.

use std::cell::RefCell;

use push_value::Map;

use crate::diagnostic::Error;
use crate::python::{Arguments, KeyOrder, Python, Result, fail, from_data, limits, to_data};
use crate::render::context::RenderContext;
use crate::render::renderer::Renderer;
use crate::states::compile::{Selection, compile_high, compile_top};

thread_local! {
    /// The calls under way in this render. An SLS may ask about itself.
    static IN_PROGRESS: RefCell<Vec<Selection>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn sls_exists(context: &RenderContext, call: Arguments) -> Result {
    let (renderer, selection) = read_sls_call(context, call)?;
    let exists = match once(&selection, || compile_high(&renderer, &context.host, &selection))? {
        Some(Err(Error::Refused(_))) => false,
        Some(compiled) => answer(Some(compiled)).map(|_| true)?,
        None => true,
    };
    context.set_retcode(i32::from(!exists));
    Ok(exists.into())
}

pub(super) fn show_sls(context: &RenderContext, call: Arguments) -> Result {
    let (renderer, selection) = read_sls_call(context, call)?;
    answer(once(&selection, || compile_high(&renderer, &context.host, &selection))?)
}

pub(super) fn show_highstate(context: &RenderContext, call: Arguments) -> Result {
    let renderer = renderer_for(context, call)?;
    answer(once(&Selection::Top, || compile_high(&renderer, &context.host, &Selection::Top))?)
}

pub(super) fn show_top(context: &RenderContext, call: Arguments) -> Result {
    let renderer = renderer_for(context, call)?;
    let top_file = Selection::TopFile(String::new());
    answer(once(&top_file, || compile_top(&renderer, &context.host))?)
}

/// The names come as a list, with commas between them, or as several arguments.
fn read_sls_call(context: &RenderContext, mut call: Arguments) -> Result<(Renderer, Selection)> {
    let [mods] = call.take(["mods"]);
    let mut names = Vec::new();
    for given in [mods.value()?].into_iter().chain(std::mem::take(&mut call.positional)) {
        for name in if given.as_list().is_some() { given.items()? } else { vec![given.clone()] } {
            let name = name.as_str().ok_or_else(|| name.unexpected("the name of an SLS"))?;
            names.extend(name.split(',').map(|name| name.trim().to_owned()));
        }
    }
    Ok((renderer_for(context, call)?, Selection::Sls(names)))
}

/// A renderer of its own, so that the caller keeps its changes to the pillar.
fn renderer_for(context: &RenderContext, call: Arguments) -> Result<Renderer> {
    let mut opts = context.renderer.opts().clone();
    let names = ["test", "saltenv"];
    for (name, argument) in names.into_iter().zip(call.bind(names)?) {
        if let Some(argument) = argument.given() {
            opts.set(name, to_data(argument.value()?)?);
        }
    }
    Ok(context.renderer.with_opts(opts).with_pillar(context.renderer.pillar().clone()))
}

/// Gives `None` if this is a call from within `compile` itself.
fn once<T>(selection: &Selection, compile: impl FnOnce() -> T) -> Result<Option<T>> {
    if IN_PROGRESS.with_borrow(|calls| calls.contains(selection)) {
        return Ok(None);
    }
    IN_PROGRESS.with_borrow_mut(|calls| calls.push(selection.clone()));
    let compiled = limits::nested(|| Ok(Some(compile())));
    IN_PROGRESS.with_borrow_mut(Vec::pop);
    compiled
}

fn answer(compiled: Option<std::result::Result<Map, Error>>) -> Result {
    let compiled =
        compiled.ok_or_else(|| fail("a file cannot show the states of its own render"))?;
    from_data(
        &compiled.map_err(|error| fail("bad states").with_source(error))?.into(),
        KeyOrder::Kept,
    )
}

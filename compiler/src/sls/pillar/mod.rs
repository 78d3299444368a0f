//! A host's pillar: the files that the top file gives it, merged in order.

mod external;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use push_value::{Map, Value, map};

use crate::diagnostic::{Diagnostic, Error, HostError};
use crate::files::TreeKind;
use crate::formats::yaml::{Content, Node};
use crate::render::host::Host;
use crate::render::pipeline::Lines;
use crate::render::renderer::Renderer;
use crate::sls::context::CompileContext;
use crate::sls::names::SlsRequest;
use crate::sls::top::{Top, read_name};

const MAX_INCLUDE_DEPTH: usize = 64;

/// The pillar of the renderer's host, with `overrides` merged over it.
pub fn compile_pillar(
    renderer: &Renderer,
    host: &Arc<dyn Host>,
    overrides: &Map,
) -> Result<Map, Error> {
    let mut compiler = Compiler::new(renderer, host);
    let mut pillar = Map::new();
    if compiler.context.flag("ext_pillar_first") {
        compiler.add_external(&mut pillar, overrides)?;
        let files = compile_files(&renderer.clone().with_pillar(pillar.clone()), host);
        let files = compiler.context.take(files)?;
        compiler.merge(&mut pillar, files.unwrap_or_default());
    } else {
        compiler.add_files(&mut pillar)?;
        compiler.add_external(&mut pillar, overrides)?;
    }
    compiler.merge(&mut pillar, overrides.clone());
    compiler.decrypt(&mut pillar)?;
    if let Some(observer) = renderer.tree().secret_observer() {
        observer.pillar(&pillar);
    }
    compiler.context.unless_refused(pillar)
}

/// What the top file of the renderer's pillar roots gives its host.
fn compile_files(renderer: &Renderer, host: &Arc<dyn Host>) -> Result<Map, Error> {
    let (mut compiler, mut pillar) = (Compiler::new(renderer, host), Map::new());
    compiler.add_files(&mut pillar)?;
    compiler.context.unless_refused(pillar)
}

/// An environment and an SLS name.
type Key = (String, String);

fn key_of(wanted: &SlsRequest) -> Key {
    (wanted.saltenv.clone(), wanted.name.clone())
}

struct Compiler<'a> {
    context: CompileContext<'a>,
    /// Files under `ignore_missing`.
    optional: HashSet<Key>,
    /// Each file's own data. As in Salt, that is all that a second include of it yields.
    seen: HashMap<Key, Map>,
}

struct Include {
    files: Vec<SlsRequest>,
    /// Variables for the included template.
    defaults: Option<Map>,
    /// Where to nest the included data.
    key: Option<String>,
}

impl<'a> Compiler<'a> {
    fn new(renderer: &'a Renderer, host: &'a Arc<dyn Host>) -> Self {
        let context = CompileContext::new(renderer, host, TreeKind::Pillar);
        Self { context, optional: HashSet::new(), seen: HashMap::new() }
    }

    fn add_files(&mut self, pillar: &mut Map) -> Result<(), HostError> {
        for wanted in self.read_top()? {
            for wanted in self.context.expand(wanted) {
                let data = self.render(&wanted, &Map::new(), 0)?;
                self.merge(pillar, data);
            }
        }
        Ok(())
    }

    fn read_top(&mut self) -> Result<Vec<SlsRequest>, HostError> {
        let context = &mut self.context;
        let saltenv = context.text_option("saltenv");
        let from_saltenv = saltenv.filter(|_| context.flag("pillarenv_from_saltenv"));
        let only = context.text_option("pillarenv").or(from_saltenv);
        let environments = match (only, context.text_option("pillar_source_merging_strategy")) {
            (Some(pillarenv), _) => vec![pillarenv.to_owned()],
            (None, Some("none")) => vec![saltenv.unwrap_or("base").to_owned()],
            (None, _) => context.environments(),
        };
        let mut top = Top::new();
        for saltenv in environments {
            let tops = context.read_tops(&saltenv, context.top_path())?;
            for (saltenv, rules) in tops.into_iter().flatten() {
                top.entry(saltenv).or_default().extend(rules);
            }
        }
        top.retain(|saltenv, _| only.is_none_or(|only| only == saltenv));
        let order = context.env_order();
        top.sort_by_key(|name, _| order.iter().position(|it| it == name).unwrap_or(usize::MAX));

        let mut wanted = IndexMap::new();
        for (saltenv, mut rules) in top {
            rules.sort_by_key(|_, rule| rule.order);
            for (expression, rule) in rules {
                let own = rule.wanted.iter().filter(|it| it.saltenv == saltenv);
                if rule.ignore_missing {
                    self.optional.extend(own.clone().map(key_of));
                }
                if context.applies(&expression, &rule)? {
                    wanted.extend(own.map(|it| (key_of(it), it.clone())));
                }
            }
        }
        Ok(wanted.into_values().collect())
    }

    fn render(
        &mut self,
        wanted: &SlsRequest,
        defaults: &Map,
        depth: usize,
    ) -> Result<Map, HostError> {
        let Some((own, includes)) = self.read(wanted, defaults)? else {
            return Ok(Map::new());
        };
        self.seen.insert(key_of(wanted), own.clone());
        let mut layers = Vec::new();
        let mut defaults = defaults.clone();
        for include in includes {
            defaults = include.defaults.unwrap_or(defaults);
            for wanted in include.files {
                let data = match self.seen.get(&key_of(&wanted)) {
                    Some(data) => data.clone(),
                    None if depth < MAX_INCLUDE_DEPTH => {
                        self.render(&wanted, &defaults, depth + 1)?
                    }
                    None => {
                        let message = format!("includes may nest {MAX_INCLUDE_DEPTH} deep");
                        self.context.refuse(Diagnostic::new(wanted.place, message));
                        continue;
                    }
                };
                let keys = include.key.iter().flat_map(|key| key.rsplit(':'));
                let nest = |data| keys.fold(data, |inner, key| map! { key => inner });
                layers.extend(Some(data).filter(|data| !data.is_empty()).map(nest));
            }
        }
        let own_first = self.context.flag("pillar_includes_override_sls");
        layers.insert(if own_first { 0 } else { layers.len() }, own);
        let mut merged = Map::new();
        for layer in layers {
            self.merge(&mut merged, layer);
        }
        Ok(merged)
    }

    /// A file's own data and its includes.
    fn read(
        &mut self,
        wanted: &SlsRequest,
        defaults: &Map,
    ) -> Result<Option<(Map, Vec<Include>)>, HostError> {
        let (context, saltenv) = (&mut self.context, &wanted.saltenv);
        let Some(path) = context.locate(wanted) else {
            if !self.optional.contains(&key_of(wanted)) {
                context.refuse_unknown_sls(wanted);
            }
            return Ok(None);
        };
        let Some(document) = context.load(saltenv, &path, &wanted.name, defaults)? else {
            return Ok(None);
        };
        let lines = &document.lines;
        let (mut own, mut includes) = (Map::new(), Vec::new());
        for (key, value) in context.accept(lines.root(document.root)).unwrap_or_default() {
            if key.as_str() != Some("include") {
                own.insert(key.into_value(), value.into_value());
                continue;
            }
            let items = context.accept(lines.list(value, "'include'"));
            for item in items.unwrap_or_default() {
                if let Some((wanted, mut include)) =
                    context.accept(read_include(lines, saltenv, item))
                {
                    include.files = resolve(context, &wanted, &path);
                    includes.push(include);
                }
            }
        }
        Ok(Some((own, includes)))
    }

    fn merge(&self, base: &mut Map, layer: Map) {
        let strategy = self.context.text_option("pillar_source_merging_strategy");
        if strategy == Some("overwrite") {
            return base.extend(layer);
        }
        let merge_lists = strategy != Some("none") && self.context.flag("pillar_merge_lists");
        merge(base, layer, merge_lists);
    }
}

/// Lays `layer` over `base`, merging the mappings that both have, as Salt does for pillar.
pub fn merge(base: &mut Map, layer: Map, merge_lists: bool) {
    for (key, value) in layer {
        match (base.entry(key).or_default(), value) {
            (Value::Map(old), Value::Map(new)) => merge(old, new, merge_lists),
            (Value::List(old), Value::List(mut new)) if merge_lists => {
                let known: HashSet<_> = old.iter().collect();
                new.retain(|item| !known.contains(item));
                old.extend(new);
            }
            (old, new) => *old = new,
        }
    }
}

fn read_include(
    lines: &Lines,
    saltenv: &str,
    item: Node,
) -> Result<(SlsRequest, Include), Diagnostic> {
    let (name, options) = match item.content {
        Content::Map(_) => lines.pair(item, "an include").map(|(k, v)| (k, Some(v)))?,
        _ => (item, None),
    };
    let mut include =
        Include { files: Vec::new(), defaults: options.as_ref().map(|_| Map::new()), key: None };
    let options = options.map(|options| lines.map(options, "an include's options"));
    for (key, value) in options.transpose()?.unwrap_or_default() {
        match key.as_str() {
            Some("key") if value.as_scalar() == Some(&Value::Null) => {}
            Some("key") => include.key = Some(lines.text(value, "'key'")?),
            Some("defaults") => {
                let pairs = lines.map(value, "'defaults'")?.into_iter();
                let pairs = pairs.map(|(key, value)| (key.into_value(), value.into_value()));
                include.defaults = Some(pairs.collect());
            }
            _ => {
                let message = "an include's options are 'defaults' and 'key'";
                return Err(Diagnostic::new(lines.place(&key), message));
            }
        }
    }
    Ok((read_name(lines, saltenv, name)?, include))
}

/// The files that an include in the file at `path` means. As in Salt, `.name` is both the file
/// beside that one and any of that name at the top.
fn resolve(context: &mut CompileContext, wanted: &SlsRequest, path: &str) -> Vec<SlsRequest> {
    let named = |name: &str| wanted.named(name.replace('/', "."));
    let Some(name) = wanted.name.strip_prefix('.') else {
        return context.expand(named(&wanted.name));
    };
    let folder = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
    let beside = named(&format!("{folder}{name}"));
    let mut found = context.expand(named(name.trim_start_matches('.')));
    found.extend(context.expand(beside.clone()));
    found.retain(|it| context.locate(it).is_some());
    if found.is_empty() { vec![beside] } else { found }
}

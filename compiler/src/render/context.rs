//! What functions and templates see of a host: its grains, pillar and opts.
//!
//! Each is a lazy dict, so that a render pays only for the top-level keys that it uses.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use parking_lot::{Mutex, MutexGuard};
use push_value::{Map, Value as Data};

use super::calls::{self, host_failure};
use super::defaults;
use super::host::Host;
use super::renderer::Renderer;
use super::salt_object::Salt;
use crate::files::{Files, TreeKind};
use crate::jinja::{Bindings, TemplateCache};
use crate::python::{
    Arguments, Dict, KeyOrder, Result, Source, Value, from_data, pairs_from_data, to_data,
};

/// Grains that every host has, to suggest without asking for all of them.
const COMMON_GRAINS: &str = "id host fqdn domain nodename os os_family osarch oscodename osfinger \
    osfullname osrelease osmajorrelease kernel kernelrelease cpuarch num_cpus mem_total init virtual \
    ipv4 ipv6 ip_interfaces ip4_interfaces saltversion saltversioninfo";

const LARGEST_COPIED: usize = 32;

pub(crate) struct RenderContext {
    pub(crate) renderer: Renderer,
    pub(crate) host: Arc<dyn Host>,
    pub(crate) kind: TreeKind,
    pub(crate) saltenv: String,
    pub(crate) grains: Value,
    pub(crate) pillar: Value,
    pub(crate) opts: Value,
    retcode: AtomicI32,
}

impl RenderContext {
    /// As in Salt, a file template sees the pillar as it was compiled.
    pub(crate) fn for_file(renderer: &Renderer, host: &Arc<dyn Host>, saltenv: &str) -> Self {
        Self {
            renderer: renderer.clone(),
            host: Arc::clone(host),
            kind: TreeKind::State,
            saltenv: saltenv.to_owned(),
            grains: Value::from_object(Dict::lazy(KeyOrder::Plain, Grains(Arc::clone(host)))),
            pillar: renderer.shared_pillar().fresh(),
            opts: Value::from_object(Dict::lazy(KeyOrder::Plain, Options(renderer.clone()))),
            retcode: AtomicI32::new(0),
        }
    }

    /// As in Salt, what one SLS does to the pillar is seen by the next.
    pub(crate) fn for_sls(
        renderer: &Renderer,
        host: &Arc<dyn Host>,
        kind: TreeKind,
        saltenv: &str,
    ) -> Self {
        let pillar = renderer.shared_pillar().changeable();
        Self { kind, pillar, ..Self::for_file(renderer, host, saltenv) }
    }

    pub(crate) fn flag(&self, option: &str) -> bool {
        self.renderer.opts().get(option).is_some_and(Data::is_truthy)
    }

    /// The return code that Salt gives beside a function's value.
    pub(super) fn retcode(&self) -> i32 {
        self.retcode.load(Ordering::Relaxed)
    }

    pub(crate) fn set_retcode(&self, retcode: i32) {
        self.retcode.store(retcode, Ordering::Relaxed);
    }
}

impl Bindings for RenderContext {
    fn templates(&self) -> &TemplateCache {
        &self.renderer.tree().templates
    }

    fn files(&self) -> &Files {
        self.renderer.tree().files(self.kind)
    }

    fn saltenv(&self) -> &str {
        &self.saltenv
    }

    fn opts(&self) -> &Map {
        self.renderer.opts()
    }

    fn globals(self: Arc<Self>) -> Vec<(&'static str, Value)> {
        vec![
            ("salt", Salt::object(&self)),
            ("grains", self.grains.clone()),
            ("pillar", self.pillar.clone()),
            ("opts", self.opts.clone()),
            ("saltenv", self.saltenv.as_str().into()),
        ]
    }

    fn call(&self, arguments: Arguments) -> Result {
        calls::call(self, arguments)
    }
}

/// A host's pillar, and the form of it that SLS files share.
#[derive(Default)]
pub(crate) struct SharedPillar {
    original: Arc<Map>,
    changeable: Mutex<Option<Value>>,
}

impl SharedPillar {
    pub(crate) fn new(pillar: Map) -> Self {
        Self { original: Arc::new(pillar), changeable: Mutex::default() }
    }

    pub(crate) fn original(&self) -> &Map {
        &self.original
    }

    pub(crate) fn reset_pillar(&self) {
        self.lock().take();
    }

    fn fresh(&self) -> Value {
        Value::from_object(Dict::lazy(
            KeyOrder::Kept,
            Pillar { root: Arc::clone(&self.original), path: Vec::new() },
        ))
    }

    fn changeable(&self) -> Value {
        self.lock().get_or_insert_with(|| self.fresh()).clone()
    }

    fn lock(&self) -> MutexGuard<'_, Option<Value>> {
        self.changeable.lock()
    }
}

fn text_keys(map: &Map) -> Vec<Value> {
    map.keys().filter_map(Data::as_str).map(Value::from).collect()
}

/// The pillar, or a large mapping in it. A template pays only for the parts that it reads.
struct Pillar {
    root: Arc<Map>,
    path: Vec<Data>,
}

impl Pillar {
    fn map(&self) -> Option<&Map> {
        self.path.iter().try_fold(&*self.root, |map, key| map.get(key)?.as_map())
    }
}

impl Source for Pillar {
    fn name(&self) -> &'static str {
        "pillar"
    }

    fn get(&self, key: &Value) -> Result<Option<Value>> {
        let key = to_data(key)?;
        let is_large = |map: &Map| map.len() > LARGEST_COPIED;
        match self.map().and_then(|map| map.get(&key)) {
            Some(Data::Map(map))
                if is_large(map) || map.values().filter_map(Data::as_map).any(is_large) =>
            {
                let part =
                    Self { root: Arc::clone(&self.root), path: [&self.path[..], &[key]].concat() };
                Ok(Some(Value::from_object(Dict::lazy(KeyOrder::Kept, part))))
            }
            found => found.map(|value| from_data(value, KeyOrder::Kept)).transpose(),
        }
    }

    fn all(&self) -> Result<Vec<(Value, Value)>> {
        self.map().map_or(Ok(Vec::new()), |map| pairs_from_data(map, KeyOrder::Kept))
    }

    fn known_keys(&self) -> Vec<Value> {
        self.map().map(text_keys).unwrap_or_default()
    }
}

struct Grains(Arc<dyn Host>);

impl Source for Grains {
    fn name(&self) -> &'static str {
        "grains"
    }

    fn get(&self, key: &Value) -> Result<Option<Value>> {
        let found = key.as_str().map_or(Ok(None), |name| self.0.grain(name));
        let found = found.map_err(|error| host_failure("grains", error))?;
        found.map(|value| from_data(&value, KeyOrder::Plain)).transpose()
    }

    fn all(&self) -> Result<Vec<(Value, Value)>> {
        pairs_from_data(
            &self.0.grains().map_err(|error| host_failure("grains", error))?,
            KeyOrder::Plain,
        )
    }

    fn known_keys(&self) -> Vec<Value> {
        COMMON_GRAINS.split(' ').map(Value::from).collect()
    }
}

struct Options(Renderer);

impl Source for Options {
    fn name(&self) -> &'static str {
        "opts"
    }

    fn get(&self, key: &Value) -> Result<Option<Value>> {
        let key = to_data(key)?;
        match self.0.opts().get(&key).or_else(|| defaults::OPTS.get(&key)) {
            _ if key.as_str() == Some("id") => Ok(Some(self.0.id().into())),
            found => found.map(|value| from_data(value, KeyOrder::Plain)).transpose(),
        }
    }

    fn all(&self) -> Result<Vec<(Value, Value)>> {
        let mut all = defaults::OPTS.clone();
        all.extend(self.0.opts().clone());
        all.set("id", self.0.id());
        pairs_from_data(&all, KeyOrder::Plain)
    }

    fn known_keys(&self) -> Vec<Value> {
        [text_keys(self.0.opts()), text_keys(&defaults::OPTS)].concat()
    }
}

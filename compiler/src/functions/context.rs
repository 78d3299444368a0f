//! What functions and templates see of a host: its grains, pillar and opts.
//!
//! Each is a lazy dict, so that a render pays only for the top-level keys that it uses.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use push_value::{Map, Value as Data};

use super::{host_failure, settings};
use crate::template::python::{
    Dict, KeyOrder, Python, Result, Source, Value, deep_copy, freeze, thaw, thaw_map,
};
use crate::tree::{Files, Kind};
use crate::{Host, Renderer};

/// Grains that every host has, to suggest without asking for all of them.
const COMMON_GRAINS: &str = "id host fqdn domain nodename os os_family osarch oscodename osfinger \
    osfullname osrelease osmajorrelease kernel kernelrelease cpuarch num_cpus mem_total init virtual \
    ipv4 ipv6 ip_interfaces ip4_interfaces saltversion saltversioninfo";

pub(crate) struct Context {
    pub(crate) renderer: Renderer,
    pub(crate) host: Arc<dyn Host>,
    pub(crate) kind: Kind,
    pub(crate) saltenv: String,
    pub(crate) grains: Value,
    pub(crate) pillar: Value,
    pub(crate) opts: Value,
}

impl Context {
    /// As in Salt, what one SLS does to the pillar is seen by the next.
    pub(crate) fn for_sls(
        renderer: &Renderer,
        host: &Arc<dyn Host>,
        kind: Kind,
        saltenv: &str,
    ) -> Self {
        Self {
            renderer: renderer.clone(),
            host: Arc::clone(host),
            kind,
            saltenv: saltenv.to_owned(),
            grains: Value::from_object(Dict::lazy(KeyOrder::Plain, Grains(Arc::clone(host)))),
            pillar: renderer.shared_pillar().changeable(),
            opts: Value::from_object(Dict::lazy(KeyOrder::Plain, Options(renderer.clone()))),
        }
    }

    /// File templates are rendered in any order, so each gets its own copy of the pillar.
    pub(crate) fn for_file(renderer: &Renderer, host: &Arc<dyn Host>, saltenv: &str) -> Self {
        let mut context = Self::for_sls(renderer, host, Kind::State, saltenv);
        context.pillar = Value::from_object(Dict::lazy(KeyOrder::Kept, Copy(context.pillar)));
        context
    }

    pub(super) fn flag(&self, option: &str) -> bool {
        self.renderer
            .opts()
            .get(option)
            .is_some_and(Data::is_truthy)
    }

    pub(crate) fn files(&self) -> &Files {
        self.renderer.tree().files(self.kind)
    }
}

/// A host's pillar, and the form of it that templates can change.
#[derive(Default)]
pub(crate) struct SharedPillar {
    original: Arc<Map>,
    changeable: Mutex<Option<Value>>,
}

impl SharedPillar {
    pub(crate) fn new(pillar: Map) -> Self {
        Self {
            original: Arc::new(pillar),
            changeable: Mutex::default(),
        }
    }

    pub(crate) fn original(&self) -> &Map {
        &self.original
    }

    pub(crate) fn forget_changes(&self) {
        self.lock().take();
    }

    fn changeable(&self) -> Value {
        let fresh = || {
            Value::from_object(Dict::lazy(
                KeyOrder::Kept,
                Pillar(Arc::clone(&self.original)),
            ))
        };
        self.lock().get_or_insert_with(fresh).clone()
    }

    fn lock(&self) -> MutexGuard<'_, Option<Value>> {
        self.changeable
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

fn text_keys(map: &Map) -> Vec<Value> {
    map.keys()
        .filter_map(Data::as_str)
        .map(Value::from)
        .collect()
}

struct Pillar(Arc<Map>);

impl Source for Pillar {
    fn name(&self) -> &'static str {
        "pillar"
    }

    fn get(&self, key: &Value) -> Result<Option<Value>> {
        self.0
            .get(&freeze(key)?)
            .map(|value| thaw(value, KeyOrder::Kept))
            .transpose()
    }

    fn all(&self) -> Result<Vec<(Value, Value)>> {
        thaw_map(&self.0, KeyOrder::Kept)
    }

    fn known_keys(&self) -> Vec<Value> {
        text_keys(&self.0)
    }
}

/// A deep copy of the pillar as SLS files have left it.
struct Copy(Value);

impl Source for Copy {
    fn name(&self) -> &'static str {
        "pillar"
    }

    fn get(&self, key: &Value) -> Result<Option<Value>> {
        let found = self.0.as_dict().map_or(Ok(None), |dict| dict.get(key))?;
        found.as_ref().map(deep_copy).transpose()
    }

    fn all(&self) -> Result<Vec<(Value, Value)>> {
        deep_copy(&self.0)?
            .as_dict()
            .map_or(Ok(Vec::new()), Dict::pairs)
    }

    fn known_keys(&self) -> Vec<Value> {
        self.0.as_dict().map(Dict::known_keys).unwrap_or_default()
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
        found.map(|value| thaw(&value, KeyOrder::Plain)).transpose()
    }

    fn all(&self) -> Result<Vec<(Value, Value)>> {
        thaw_map(
            &self
                .0
                .grains()
                .map_err(|error| host_failure("grains", error))?,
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
        let key = freeze(key)?;
        match self.0.opts().get(&key).or_else(|| settings::OPTS.get(&key)) {
            _ if key.as_str() == Some("id") => Ok(Some(self.0.id().into())),
            found => found.map(|value| thaw(value, KeyOrder::Plain)).transpose(),
        }
    }

    fn all(&self) -> Result<Vec<(Value, Value)>> {
        let mut all = settings::OPTS.clone();
        all.extend(self.0.opts().clone());
        all.set("id", self.0.id());
        thaw_map(&all, KeyOrder::Plain)
    }

    fn known_keys(&self) -> Vec<Value> {
        [text_keys(self.0.opts()), text_keys(&settings::OPTS)].concat()
    }
}

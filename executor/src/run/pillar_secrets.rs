//! Compiling a pillar only to learn its secrets, for a job that would otherwise compile none.

use std::sync::Arc;

use push_compiler::{Call, Host, HostError, compile_pillar};
use push_inventory::RosterEntry;
use push_modules::render_without_host;
use push_value::{Map, Value};

use super::{JobContext, StubHost};

/// Tells whether the pillar reads grains that `stub` lacks.
pub(crate) async fn learn_offline(
    context: &JobContext,
    entry: &RosterEntry,
    stub: StubHost,
) -> bool {
    if !context.secrets.has_computed_pillar() {
        return false;
    }
    let stub = Arc::new(stub);
    let (host, overrides) = (stub.clone() as Arc<dyn Host>, context.job.pillar.clone());
    let compiled = render_without_host(context.renderer(entry), move |renderer, _| {
        compile_pillar(renderer, &host, &overrides)
    });
    // The job does not need the pillar, and the secrets of the files that did compile are learnt.
    let _ = compiled.await;
    stub.has_missed_grains()
}

/// Goes by the host's own grains. No function that a template calls reaches the host.
pub(crate) async fn learn_with_grains(context: &JobContext, host: &push_modules::Host) {
    let overrides = context.job.pillar.clone();
    let compiled = host.render(move |renderer, host| {
        let grains_only = GrainsOnly { host: host.clone(), stub: StubHost::new(Map::new(), true) };
        compile_pillar(renderer, &(Arc::new(grains_only) as Arc<dyn Host>), &overrides)
    });
    let _ = compiled.await;
}

struct GrainsOnly {
    host: Arc<dyn Host>,
    stub: StubHost,
}

impl Host for GrainsOnly {
    fn grain(&self, name: &str) -> Result<Option<Value>, HostError> {
        self.host.grain(name)
    }

    fn grains(&self) -> Result<Map, HostError> {
        self.host.grains()
    }

    fn call(&self, function: &str, call: Call) -> Result<Value, HostError> {
        self.stub.call(function, call)
    }
}

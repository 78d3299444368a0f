//! Compiling a pillar only to learn its secrets, for a job that would otherwise compile none.

use std::collections::HashSet;
use std::sync::Arc;

use push_compiler::{Call, Host, HostError, compile_pillar};
use push_inventory::RosterEntry;
use push_modules::render_without_host;
use push_value::{Map, Value};
use tokio::sync::watch;

use super::{JobContext, StubHost};

/// The hosts whose pillars can tell the job no further secret.
#[derive(Default)]
pub(crate) struct KnownPillars(watch::Sender<HashSet<Arc<str>>>);

impl KnownPillars {
    pub(super) fn add(&self, host: &Arc<str>) {
        self.0.send_if_modified(|hosts| hosts.insert(host.clone()));
    }

    pub(crate) async fn all_of(&self, hosts: &[Arc<str>]) {
        let _ = self.0.subscribe().wait_for(|known| known.len() >= hosts.len()).await;
    }
}

/// For the hosts that were not reached. Their last known grains stand in, or else samples.
pub(crate) async fn learn_remaining(context: &JobContext, hosts: &[Arc<str>]) {
    let remaining = hosts.iter().filter(|host| !context.pillars.0.borrow().contains(*host));
    for entry in remaining.filter_map(|host| context.fleet.inventory.get(host)) {
        let stub = StubHost::of(&context.fleet, entry, &Map::new()).with_samples();
        learn_offline(context, entry, stub).await;
    }
}

/// Tells whether the pillar reads grains that `stub` lacks.
pub(super) async fn learn_offline(
    context: &JobContext,
    entry: &RosterEntry,
    stub: StubHost,
) -> bool {
    if !context.has_computed_pillar() {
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
pub(super) async fn learn_with_grains(context: &JobContext, host: &push_modules::Host) {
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

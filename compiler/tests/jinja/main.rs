//! Templates, through the renderer.

mod errors;
mod limits;
mod probes;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use push_compiler::{
    Callee, ControllerFunctions, Error, Host, OfflineHost, Renderer, Resolver, Roots, Tree,
    compile_pillar,
};
use push_value::{Map, Value};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/jinja").join(name)
}

/// The controller's functions, and `cmd.run` on the host.
struct WithCommands;

impl Resolver for WithCommands {
    fn resolve(&self, name: &str) -> Option<Callee> {
        ControllerFunctions.resolve(name).or((name == "cmd.run").then_some(Callee::Host))
    }

    fn function_names(&self) -> Vec<&'static str> {
        ControllerFunctions.function_names()
    }
}

/// The host `web1`, with the grains, pillar and states beside this file.
struct Web1 {
    renderer: Renderer,
    host: Arc<dyn Host>,
}

#[cfg(test)]
impl Web1 {
    fn new(opts: Map) -> Self {
        let tree = Tree::new(Roots::base([fixture("states")]), Roots::base([fixture("pillar")]));
        let grains: Value = serde_json::from_str(include_str!("grains.json")).unwrap();
        let grains = grains.as_map().unwrap().clone();
        let host: Arc<dyn Host> = Arc::new(OfflineHost { grains });
        let renderer = Renderer::new(Arc::new(tree), Arc::new(WithCommands), "web1", opts);
        let pillar = compile_pillar(&renderer, &host, &Map::new()).unwrap();
        Self { renderer: renderer.with_pillar(pillar), host }
    }

    fn render(&self, text: &str) -> Result<String, Error> {
        self.renderer.render_text(&self.host, "t.jinja", text, &Map::new())
    }
}

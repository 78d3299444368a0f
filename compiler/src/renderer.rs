//! One host's view of the tree.

use std::sync::Arc;

use push_value::{Map, Value};

use crate::template::{self, Rendered};
use crate::tree::Kind;
use crate::{Call, Diagnostic, Error, Host, Place, Tree};

/// Renders templates and answers execution functions for one host. Cheap to clone.
#[derive(Clone)]
pub struct Renderer {
    tree: Arc<Tree>,
    id: Arc<str>,
    opts: Arc<Map>,
    pillar: Arc<Map>,
}

impl Renderer {
    /// `opts` is what templates see under that name: `test`, `saltenv`, `pillarenv` and so on.
    pub fn new(tree: Arc<Tree>, id: &str, opts: Map) -> Self {
        Self {
            tree,
            id: id.into(),
            opts: Arc::new(opts),
            pillar: Arc::default(),
        }
    }

    pub fn with_pillar(self, pillar: Map) -> Self {
        Self {
            pillar: Arc::new(pillar),
            ..self
        }
    }

    pub fn tree(&self) -> &Arc<Tree> {
        &self.tree
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn opts(&self) -> &Map {
        &self.opts
    }

    pub fn pillar(&self) -> &Map {
        &self.pillar
    }

    /// Renders `salt://path` as a file template.
    pub fn render_file(
        &self,
        host: &Arc<dyn Host>,
        saltenv: &str,
        path: &str,
        variables: &Map,
    ) -> Result<String, Error> {
        let text = self.tree.read(saltenv, path);
        let text = text.map_err(|error| Diagnostic::new(Place::new(path, 0), error.to_string()))?;
        self.render_text(host, path, &text, variables)
    }

    /// Renders `text`, which messages call `name`.
    pub fn render_text(
        &self,
        host: &Arc<dyn Host>,
        name: &str,
        text: &str,
        variables: &Map,
    ) -> Result<String, Error> {
        Ok(template::render(self, host, name, text, variables)?.text)
    }

    /// Calls an execution function: here if it needs nothing from the host, else through `host`.
    pub fn call(&self, host: &Arc<dyn Host>, function: &str, call: Call) -> Result<Value, Error> {
        Ok(host.call(function, call)?)
    }

    /// Renders the Jinja of a state, pillar or top file. A top file's `sls` is empty.
    #[allow(dead_code, clippy::too_many_arguments)]
    pub(crate) fn render_sls(
        &self,
        host: &Arc<dyn Host>,
        _kind: Kind,
        saltenv: &str,
        path: &str,
        text: &str,
        sls: &str,
        variables: &Map,
    ) -> Result<Rendered, Error> {
        let mut variables = variables.clone();
        variables.set("saltenv", saltenv);
        variables.set("sls", sls);
        template::render(self, host, path, text, &variables)
    }
}

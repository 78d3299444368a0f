//! One host's view of the tree.

use std::mem;
use std::sync::Arc;

use indexmap::IndexSet;
use parking_lot::{Mutex, MutexGuard};
use push_value::{Map, Value};

use super::calls;
use super::context::{RenderContext, SharedPillar};
use super::host::{Call, Host};
use super::resolver::Resolver;
use super::tree::Tree;
use crate::diagnostic::{Diagnostic, Error, Place};
use crate::files::TreeKind;
use crate::jinja;
use crate::jinja::{Purpose, Rendered};
use crate::python::paths;

/// Renders templates and answers execution functions for one host. Cheap to clone.
#[derive(Clone)]
pub struct Renderer {
    tree: Arc<Tree>,
    resolver: Arc<dyn Resolver>,
    id: Arc<str>,
    opts: Arc<Map>,
    minion_opts: Arc<Map>,
    pillar: Arc<SharedPillar>,
    warnings: Arc<Mutex<IndexSet<String>>>,
    /// Its results are thrown away, so it warns of nothing.
    pub(crate) is_speculative: bool,
}

impl Renderer {
    /// `opts` is what templates see under that name: `test`, `saltenv`, `pillarenv` and so on.
    pub fn new(tree: Arc<Tree>, resolver: Arc<dyn Resolver>, id: &str, opts: Map) -> Self {
        Self {
            tree,
            resolver,
            id: id.into(),
            opts: Arc::new(opts),
            minion_opts: Arc::default(),
            pillar: Arc::default(),
            warnings: Arc::default(),
            is_speculative: false,
        }
    }

    /// Those of its `opts` that are the host's own, and so may be sent to it.
    pub fn with_minion_opts(self, own: Map) -> Self {
        Self { minion_opts: Arc::new(own), ..self }
    }

    pub fn minion_opts(&self) -> &Map {
        &self.minion_opts
    }

    pub fn with_pillar(self, pillar: Map) -> Self {
        Self { pillar: Arc::new(SharedPillar::new(pillar)), ..self }
    }

    /// A renderer for the same host with other settings, and with no pillar yet.
    pub(crate) fn with_opts(&self, opts: Map) -> Self {
        Self { opts: Arc::new(opts), pillar: Arc::default(), ..self.clone() }
    }

    /// The same, but its templates see `test` set.
    #[must_use]
    pub fn for_dry_run(&self) -> Self {
        let mut opts = self.opts().clone();
        opts.set("test", true);
        self.with_opts(opts).with_pillar(self.pillar().clone())
    }

    /// The same, for a render that must leave no trace.
    #[must_use]
    pub fn speculative(&self) -> Self {
        Self { warnings: Arc::default(), is_speculative: true, ..self.clone() }
            .with_pillar(self.pillar().clone())
    }

    /// A renderer for the same host and another tree.
    pub(crate) fn with_tree(&self, tree: Arc<Tree>) -> Self {
        Self { tree, ..self.clone() }
    }

    pub fn resolver(&self) -> &dyn Resolver {
        &*self.resolver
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

    /// The pillar as it was compiled, without the changes that templates have made to it.
    pub fn pillar(&self) -> &Map {
        self.pillar.original()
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
        let context = RenderContext::for_file(self, host, saltenv);
        Ok(jinja::render(context, Purpose::File, path, text, variables)?.text)
    }

    /// Renders `text`, which messages call `name`. Its imports come from the environment that the
    /// variable `saltenv` names, or else from that of `opts`.
    pub fn render_text(
        &self,
        host: &Arc<dyn Host>,
        name: &str,
        text: &str,
        variables: &Map,
    ) -> Result<String, Error> {
        let saltenv = variables.get("saltenv").and_then(Value::as_str);
        let context = RenderContext::for_file(self, host, saltenv.unwrap_or(self.saltenv()));
        Ok(jinja::render(context, Purpose::File, name, text.into(), variables)?.text)
    }

    /// Calls an execution function, here or through `host`. Gives its value and return code.
    pub fn call(
        &self,
        host: &Arc<dyn Host>,
        function: &str,
        call: Call,
    ) -> Result<(Value, i32), Error> {
        let context = RenderContext::for_file(self, host, self.saltenv());
        Ok((calls::call_with_data(&context, function, call)?, context.retcode()))
    }

    /// What templates have passed to `log.warning` and worse since this was last called.
    pub fn take_warnings(&self) -> Vec<String> {
        mem::take(&mut *self.warnings()).into_iter().collect()
    }

    pub fn warn(&self, message: String) {
        self.warnings().insert(message);
    }

    /// A set, because a render that had to wait for the host is done twice.
    fn warnings(&self) -> MutexGuard<'_, IndexSet<String>> {
        self.warnings.lock()
    }

    pub(crate) fn shared_pillar(&self) -> &Arc<SharedPillar> {
        &self.pillar
    }

    /// Undoes what SLS files have done to the pillar.
    pub(crate) fn reset_pillar(&self) {
        self.pillar.reset_pillar();
    }

    /// Renders the Jinja of a state, pillar or top file. A top file's `sls` is empty.
    #[expect(clippy::too_many_arguments)]
    pub(crate) fn render_sls(
        &self,
        host: &Arc<dyn Host>,
        kind: TreeKind,
        saltenv: &str,
        path: &str,
        text: &str,
        sls: &str,
        variables: &Map,
    ) -> Result<Rendered, Error> {
        let mut all = path_variables(path, sls);
        if let Some(real) = self.tree.files(kind).find(saltenv, path) {
            all.set("tplpath", real.to_string_lossy().into_owned());
        }
        all.extend(variables.clone());
        let purpose = if sls.is_empty() { Purpose::Top } else { Purpose::Sls };
        jinja::render(
            RenderContext::for_sls(self, host, kind, saltenv),
            purpose,
            path,
            text.into(),
            &all,
        )
    }

    pub(crate) fn saltenv(&self) -> &str {
        self.opts.get("saltenv").and_then(Value::as_str).unwrap_or("base")
    }
}

fn path_variables(path: &str, sls: &str) -> Map {
    let folder = paths::dirname(path);
    push_value::map! {
        "sls" => sls,
        "tplfile" => path,
        "tpldir" => if folder.is_empty() { "." } else { folder },
        "tpldot" => folder.replace('/', "."),
        "slspath" => folder,
        "slsdotpath" => folder.replace('/', "."),
        "slscolonpath" => folder.replace('/', ":"),
        "sls_path" => folder.replace('/', "_"),
    }
}

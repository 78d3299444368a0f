//! The Python modules of a tree, and what each provides, as far as that shows in its text.

use itertools::Itertools;

use super::Files;
use crate::diagnostic::{Diagnostic, Place};

/// Salt's states that work through an execution module of another name.
const BACKING_MODULES: [(&str, &str); 5] = [
    ("alias", "aliases"),
    ("host", "hosts"),
    ("pkgrepo", "pkg"),
    ("user", "shadow"),
    ("virtualenv", "pip"),
];

/// The modules in `_grains/`, `_modules/`, `_states/` and their kin, of all environments.
#[derive(Default)]
pub struct PythonModules(Vec<Module>);

struct Module {
    folder: &'static str,
    path: String,
    /// Under this name it hides Salt's module whole.
    stem: String,
    /// Under these it adds its own functions, or replaces Salt's.
    virtual_names: Vec<String>,
    functions: Vec<String>,
    mentions_reaction: bool,
}

impl PythonModules {
    pub(crate) fn find(files: &Files) -> Self {
        let folders = [
            "_grains",
            "_matchers",
            "_modules",
            "_renderers",
            "_runners",
            "_serializers",
            "_states",
        ];
        let environments = files.environments().chain(["base"]).unique().collect_vec();
        let mut modules = Vec::new();
        for (saltenv, folder) in environments.into_iter().cartesian_product(folders) {
            for entry in files.list(saltenv, folder).unwrap_or_default().iter() {
                let Some(stem) = entry.path.strip_suffix(".py") else { continue };
                let stem = stem.trim_end_matches("/__init__");
                if !stem.contains('/') && !stem.starts_with(['_', '.']) {
                    let path = format!("{folder}/{}", entry.path);
                    let source = files.read(saltenv, &path).unwrap_or_default();
                    modules.push(Module::new(folder, path, stem, &source));
                }
            }
        }
        Self(modules)
    }

    /// The path of a module in `_grains/`, any of which may set any grain.
    pub fn grains_provider(&self) -> Option<&str> {
        self.within("_grains").next().map(|module| module.path.as_str())
    }

    /// The path of the module that replaces a renderer that push has built in.
    pub(crate) fn renderer_provider(&self, name: &str) -> Option<&str> {
        self.provider("_renderers", &format!("{name}.render")).map(|module| module.path.as_str())
    }

    /// Refuses to compile a tree that brings its own matchers.
    pub(crate) fn check_matchers(&self) -> Result<(), Diagnostic> {
        let Some(module) = self.within("_matchers").next() else { return Ok(()) };
        let message =
            "under Salt this module decides which hosts a target means, and push runs no matchers";
        Err(Diagnostic::new(Place::new(module.path.as_str(), 0), message))
    }

    /// The path of the module that provides an execution function, such as `file.search`.
    pub fn function_provider(&self, name: &str) -> Option<&str> {
        let module = self.provider("_modules", name).or_else(|| self.serializer_of(name));
        module.map(|module| module.path.as_str())
    }

    pub fn runner_provider(&self, name: &str) -> Option<&str> {
        self.provider("_runners", name).map(|module| module.path.as_str())
    }

    /// Whether the tree's state module `name` may have a `mod_watch`.
    pub fn has_reaction(&self, name: &str) -> bool {
        self.within("_states")
            .any(|module| module.mentions_reaction && module.provides(name, |_| true))
    }

    /// The path of the module that provides a state function, such as `file.managed`.
    pub fn state_provider(&self, name: &str) -> Option<&str> {
        self.provider("_states", name).map(|module| module.path.as_str())
    }

    /// The path of the module that replaces what Salt's state `name` calls. `is_built_in` tells
    /// which execution functions are not the tree's own invention.
    pub fn backing_provider(&self, name: &str, is_built_in: impl Fn(&str) -> bool) -> Option<&str> {
        let state = name.split('.').next().unwrap_or_default();
        let family = state.split('_').next().unwrap_or_default();
        let backing = BACKING_MODULES.iter().find(|(own, _)| *own == state).map(|(_, it)| *it);
        let backs = |module: &&Module| {
            [family].into_iter().chain(backing).any(|name| {
                module.provides(name, |function| is_built_in(&format!("{name}.{function}")))
            })
        };
        let module = self.within("_modules").find(backs).or_else(|| self.serializer_of(name));
        module.map(|module| module.path.as_str())
    }

    fn serializer_of(&self, name: &str) -> Option<&Module> {
        let replaces = |module: &&Module| ["json", "yaml"].contains(&module.stem.as_str());
        self.within("_serializers").find(replaces).filter(|_| name.ends_with("serialize"))
    }

    fn provider(&self, folder: &'static str, name: &str) -> Option<&Module> {
        let (module, function) = name.split_once('.')?;
        self.within(folder).find(|it| it.provides(module, |own| own == function))
    }

    fn within(&self, folder: &'static str) -> impl Iterator<Item = &Module> {
        self.0.iter().filter(move |module| module.folder == folder)
    }
}

impl Module {
    fn new(folder: &'static str, path: String, stem: &str, source: &str) -> Self {
        let (mut virtual_names, mut functions, mut current) = (Vec::new(), Vec::new(), "");
        for line in source.lines() {
            if let Some(definition) = line.strip_prefix("def ") {
                current = definition.split('(').next().unwrap_or_default().trim();
                // `list_` is how a module spells `list`.
                functions.push(current.trim_end_matches('_').to_owned());
            }
            // `alias = function` makes one too.
            let assigned = line.split_once(" = ").map(|(name, _)| name);
            functions.extend(
                assigned.filter(|name| name.starts_with(char::is_lowercase)).map(str::to_owned),
            );
            let returns_name = current == "__virtual__" && line.trim_start().starts_with("return");
            if returns_name || line.starts_with("__virtualname__") {
                virtual_names.extend(line.split(['"', '\'']).nth(1).map(str::to_owned));
            }
        }
        Self {
            folder,
            path,
            stem: stem.to_owned(),
            virtual_names,
            functions,
            mentions_reaction: source.contains("mod_watch"),
        }
    }

    fn provides(&self, module: &str, is_function: impl Fn(&str) -> bool) -> bool {
        self.stem == module
            || self.virtual_names.iter().any(|name| name == module)
                && self.functions.iter().any(|function| is_function(function))
    }
}

//! Finding and running the templates that a template imports.

use std::collections::HashMap;
use std::fmt::{self, Formatter};
use std::sync::Arc;

use minijinja::value::{Enumerator, Object, ObjectRepr};
use minijinja::{Environment, State};

use super::cache::{Source, Template};
use super::scope::Scope;
use crate::files::FileError;
use crate::python::{Python, Result, Value, View, fail, misspelt, paths};

/// What one render has imported so far.
#[derive(Default)]
pub(super) struct Imports {
    /// By the name as it was written. Salt resolves each name once.
    numbers: HashMap<String, Value>,
    /// The results of imports without context, by the same names.
    modules: HashMap<String, Value>,
    /// The name that was asked for last, and the module that was run or found last.
    requested: String,
    latest: Value,
    /// Salt's `tplfile` and `tpldir`: those of the template that was loaded last.
    file: String,
    folder: Option<String>,
}

impl Imports {
    pub(super) fn starting_in(folder: Option<String>) -> Self {
        Self { folder, ..Self::default() }
    }

    /// The path that `name` means. Whether or not there is such a file, later names start from it.
    fn resolve(&mut self, name: &str) -> Result<String> {
        name.clone_into(&mut self.file);
        if !name.starts_with("./") && !name.starts_with("../") {
            self.folder = Some(paths::dirname(name).to_owned());
            return Ok(name.to_owned());
        }
        let no_folder =
            || fail(format!("'{name}' has no folder to start from: give its path from the root"));
        let folder = self.folder.as_deref().ok_or_else(no_folder)?;
        Ok(paths::normalize(&format!("./{folder}/{name}")))
    }
}

pub(super) fn register(environment: &mut Environment<'static>) {
    environment.add_filter("__load", load_first);
    environment.add_filter("__wrap", wrap);
    environment.add_filter("__run_once", run_once);
    environment.add_filter("__keep", |state: &State, number: &str, exports: Value| -> Result<()> {
        let module = wrap(state, number, exports)?;
        Scope::of(state)?.imports().latest = module;
        Ok(())
    });
    environment.add_filter("__kept", |state: &State, _: &Value| {
        Scope::of(state).map(|scope| scope.imports().latest.clone())
    });
}

/// The number of the first template that exists, of one name or several.
fn load_first(state: &State, names: &Value, may_be_missing: bool) -> Result {
    let scope = Scope::of(state)?;
    let names = match names.view() {
        View::List(names) => names.snapshot()?,
        _ => vec![names.clone()],
    };
    let mut last_failure = None;
    for name in &names {
        let name = name.as_str().ok_or_else(|| name.unexpected("the name of a template"))?;
        match load(state, &scope, name)? {
            Ok(number) => return Ok(number),
            Err(failure) => last_failure = Some(failure),
        }
    }
    match last_failure {
        Some(failure @ FileError::Unreadable { .. }) => Err(fail(failure)),
        _ if may_be_missing => Ok(().into()),
        Some(FileError::NotFound { saltenv, path }) => {
            let folder = paths::dirname(&path);
            let neighbours = scope.bindings.files().list(&saltenv, folder).unwrap_or_default();
            let neighbours = neighbours.iter().map(|entry| paths::join(folder, &entry.path));
            Err(misspelt(
                format!("there is no template '{path}' in the '{saltenv}' environment"),
                &path,
                neighbours,
            ))
        }
        Some(failure) => Err(fail(failure)),
        None => Err(fail("the list of templates is empty")),
    }
}

fn load(state: &State, scope: &Scope, name: &str) -> Result<std::result::Result<Value, FileError>> {
    name.clone_into(&mut scope.imports().requested);
    if let Some(number) = scope.imports().numbers.get(name) {
        return Ok(Ok(number.clone()));
    }
    let path = scope.imports().resolve(name)?;
    let text = match scope.bindings.files().read(scope.bindings.saltenv(), &path) {
        Ok(text) => text,
        Err(failure) => return Ok(Err(failure)),
    };
    let source =
        Source { name: path.into(), text, syntax: scope.syntax().clone(), is_imported: true };
    let template = scope.bindings.templates().get(state.env(), source);
    let template = template.map_err(|diagnostic| fail("a bad template").with_source(diagnostic))?;
    let number = Value::from(template.number.as_str());
    scope.imports().numbers.insert(name.to_owned(), number.clone());
    Ok(Ok(number))
}

fn run_once(state: &mut State, number: &str, run: &Value) -> Result<()> {
    let scope = Scope::of(state)?;
    let mut imports = scope.imports();
    let name = imports.requested.clone();
    if let Some(module) = imports.modules.get(&name) {
        imports.latest = module.clone();
        return Ok(());
    }
    let folder = imports.folder.as_deref().unwrap_or_default();
    let tpldir = if folder.is_empty() { "." } else { folder };
    let arguments = [number, &imports.file, tpldir, &folder.replace('/', ".")].map(Value::from);
    drop(imports);
    run.call(state, &arguments)?;
    let imports = &mut *scope.imports();
    imports.modules.insert(name, imports.latest.clone());
    Ok(())
}

fn wrap(state: &State, number: &str, exports: Value) -> Result {
    let template = Scope::of(state)?.bindings.templates().by_number(number);
    let template = template.ok_or_else(|| fail("the import has not been loaded"))?;
    Ok(Value::from_object(Module { template, exports }))
}

/// An imported template: its variables and macros, and as text its output.
pub(super) struct Module {
    template: Arc<Template>,
    exports: Value,
}

impl Module {
    pub(super) fn name(&self) -> &str {
        &self.template.lines.file
    }

    pub(super) fn template(&self) -> &Template {
        &self.template
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Object for Module {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        match key.as_str() {
            Some("__name__") => Some(self.name().into()),
            _ => self.exports.get_item(key).ok(),
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.exports.try_iter().into_iter().flatten().collect())
    }

    fn is_true(self: &Arc<Self>) -> bool {
        true
    }

    fn render(self: &Arc<Self>, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.exports)
    }
}

//! What every stage of one host's compile shares.

use std::sync::Arc;

use indexmap::IndexSet;
use push_value::{Map, Value};

use crate::diagnostic::{Diagnostic, Error, HostError, Place};
use crate::files::TreeKind;
use crate::render::host::Host;
use crate::render::pipeline;
use crate::render::pipeline::{Document, Origin};
use crate::render::renderer::Renderer;

const MAX_PROBLEMS: usize = 500;

/// Stages note problems here and carry on, so that one run reports them all.
pub(crate) struct CompileContext<'a> {
    pub renderer: &'a Renderer,
    pub host: &'a Arc<dyn Host>,
    pub kind: TreeKind,
    problems: IndexSet<Diagnostic>,
    warnings: usize,
    /// Some file could not be read, so what seems to be missing may be in there.
    incomplete: bool,
}

impl<'a> CompileContext<'a> {
    pub(crate) fn new(renderer: &'a Renderer, host: &'a Arc<dyn Host>, kind: TreeKind) -> Self {
        Self { renderer, host, kind, problems: IndexSet::new(), warnings: 0, incomplete: false }
    }

    /// A setting of the master, unless it is null.
    pub(crate) fn option(&self, name: &str) -> Option<&'a Value> {
        self.renderer.opts().get(name).filter(|it| !it.is_null())
    }

    pub(crate) fn text_option(&self, name: &str) -> Option<&'a str> {
        self.option(name).and_then(Value::as_str)
    }

    pub(crate) fn flag(&self, name: &str) -> bool {
        self.option(name).is_some_and(Value::is_truthy)
    }

    pub(crate) fn refuse(&mut self, problem: Diagnostic) {
        if self.problems.len() < MAX_PROBLEMS {
            self.problems.insert(problem);
        }
    }

    /// The value, or else nothing and a note of the problem.
    pub(crate) fn accept<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|problem| self.refuse(problem)).ok()
    }

    /// Refuses a file, whose states are therefore unknown.
    pub(crate) fn refuse_file(&mut self, problem: Diagnostic) {
        self.incomplete = true;
        self.refuse(problem);
    }

    /// Refuses a reference to nothing. Finding a suggestion is costly, hence the closure.
    pub(crate) fn refuse_missing(&mut self, problem: impl FnOnce() -> Diagnostic) {
        if !self.incomplete && self.problems.len() < MAX_PROBLEMS {
            self.refuse(problem());
        }
    }

    /// Notes something that Salt passes over in silence.
    pub(crate) fn warn(&mut self, warning: impl FnOnce() -> Diagnostic) {
        if !self.incomplete && self.warnings < MAX_PROBLEMS {
            self.warnings += 1;
            if !self.renderer.is_speculative {
                self.renderer.tree().warn(self.kind, warning());
            }
        }
    }

    pub(crate) fn has_problems(&self) -> bool {
        !self.problems.is_empty()
    }

    pub(crate) fn unless_refused<T>(self, result: T) -> Result<T, Error> {
        match self.into_problems() {
            problems if problems.is_empty() => Ok(result),
            problems => Err(Error::Refused(problems)),
        }
    }

    pub(crate) fn into_problems(self) -> Vec<Diagnostic> {
        let tree = self.renderer.tree();
        let cut = (self.problems.len() == MAX_PROBLEMS).then(|| {
            let message = format!("only the first {MAX_PROBLEMS} problems are listed");
            Diagnostic::new(Place::new("push", 0), message)
        });
        let problems = self.problems.into_iter();
        let problems = problems.map(|problem| tree.present(self.kind, problem));
        problems.chain(cut).collect()
    }

    /// Renders a file of the tree. `None` if it has problems.
    pub(crate) fn load(
        &mut self,
        saltenv: &str,
        path: &str,
        sls: &str,
        variables: &Map,
    ) -> Result<Option<Document>, HostError> {
        let origin = Origin { kind: self.kind, saltenv, path, sls };
        let rendered = match self.renderer.tree().files(self.kind).read(saltenv, path) {
            Ok(text) => pipeline::render(self.renderer, self.host, &origin, &text, variables),
            Err(error) => Err(Diagnostic::new(Place::new(path, 0), error.to_string()).into()),
        };
        match rendered {
            Err(Error::Host(HostError::Failed(message))) => {
                self.take(Err(Diagnostic::new(Place::new(path, 0), message).into()))
            }
            rendered => self.take(rendered),
        }
    }

    /// The value, or else nothing and a note of each problem.
    pub(crate) fn take<T>(&mut self, result: Result<T, Error>) -> Result<Option<T>, HostError> {
        match result {
            Ok(value) => return Ok(Some(value)),
            Err(Error::Refused(all)) => all.into_iter().for_each(|it| self.refuse_file(it)),
            Err(Error::Host(error)) => return Err(error),
        }
        Ok(None)
    }

    /// Has Salt carry out a `setting` of the master, which must give a mapping.
    pub(crate) fn ask_salt(
        &mut self,
        setting: &str,
        op: &str,
        request: Map,
    ) -> Result<Option<Map>, HostError> {
        self.renderer.tree().note_python_use(setting.to_owned(), "the master file");
        let reason = match self.renderer.ask_salt(self.host, op, request) {
            Ok(Value::Map(data)) => return Ok(Some(data)),
            Ok(other) => format!("it gave {}, not a mapping", other.kind()),
            Err(HostError::Failed(reason)) => reason,
            Err(error) => return Err(error),
        };
        self.refuse_file(Diagnostic::new(Place::new("master", 0), format!("{setting}: {reason}")));
        Ok(None)
    }
}

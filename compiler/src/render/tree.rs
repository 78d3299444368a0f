//! The folders that states and pillar come from, and all that is read from them once for the fleet.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use indexmap::IndexSet;
use parking_lot::Mutex;
use push_value::{Map, Value};

use super::pipeline::Plaintexts;
use crate::diagnostic::{Diagnostic, Place};
use crate::files::salt::{INSTALL_SALT, Salt};
use crate::files::{
    FileError, Files, IgnoredFiles, Listing, Memo, PathKind, PythonModules, Roots, TreeKind,
    sls_paths,
};
use crate::jinja::TemplateCache;

/// Is shown what may be secret, before anything is made of it.
pub trait SecretObserver: Send + Sync {
    /// A host's pillar, or as much of it as did compile.
    fn pillar(&self, pillar: &Map);

    /// The name and arguments of each state that was compiled.
    fn states(&self, states: &mut dyn Iterator<Item = (&Value, &Map)>);

    fn decrypted(&self, plain: &[u8]);

    fn file_change(&self, change: &FileChange);

    /// Whether `text` has any of the secrets that it has learnt.
    fn holds_secret(&self, text: &[u8]) -> bool;

    fn redact(&self, text: &str) -> String;
}

/// A diff that a state may report, with the files that it shows only a part of.
pub struct FileChange<'a> {
    pub diff: &'a str,
    pub old: &'a str,
    pub new: &'a str,
    /// Only its owner may read the file.
    pub is_private: bool,
}

/// File roots and pillar roots, by environment. Share one among all hosts of a job.
pub struct Tree {
    states: Files,
    pillar: Files,
    python: OnceLock<PythonModules>,
    salt: Arc<Salt>,
    /// What the hosts have taken from Python, each with where that comes from.
    python_uses: Mutex<IndexSet<(String, String)>>,
    /// Files and folders that may lie in the roots, and that no host may ask for.
    private: Vec<PathBuf>,
    /// One for each remote of each `git` entry of `ext_pillar`.
    pub(crate) git_pillars: Vec<Vec<Arc<Tree>>>,
    pub(crate) templates: TemplateCache,
    warnings: Mutex<IndexSet<(TreeKind, Diagnostic)>>,
    pub(crate) plaintexts: Plaintexts,
    /// Why messages could not be decrypted, if that is allowed.
    ciphertext_excuses: Mutex<Option<IndexSet<String>>>,
    observer: Mutex<Option<Arc<dyn SecretObserver>>>,
}

impl Tree {
    pub fn new(file_roots: Roots, pillar_roots: Roots) -> Self {
        Self {
            states: Files::new(file_roots),
            pillar: Files::new(pillar_roots),
            python: OnceLock::new(),
            salt: Arc::default(),
            python_uses: Mutex::default(),
            private: Vec::new(),
            git_pillars: Vec::new(),
            templates: TemplateCache::default(),
            warnings: Mutex::default(),
            plaintexts: Memo::default(),
            ciphertext_excuses: Mutex::default(),
            observer: Mutex::default(),
        }
    }

    /// `private` are the roster, the settings and the like.
    #[must_use]
    pub fn with_salt(self, salt: Arc<Salt>, private: Vec<PathBuf>) -> Self {
        Self { salt, private, ..self }
    }

    /// For a folder that is no state tree, even if one shares it.
    pub(crate) fn without_python(self) -> Self {
        Self { python: PythonModules::default().into(), ..self }
    }

    #[must_use]
    pub fn ignoring(mut self, ignored: IgnoredFiles) -> Self {
        self.states.ignored = ignored;
        self
    }

    /// Takes the pillar roots of each remote of each `git` entry of `ext_pillar`.
    #[must_use]
    pub fn with_git_pillars(self, entries: Vec<Vec<Roots>>) -> Self {
        let tree =
            |roots| Self { salt: self.salt.clone(), ..Self::new(self.states.roots.clone(), roots) };
        let git_pillars =
            entries.into_iter().map(|entry| entry.into_iter().map(tree).map(Arc::new).collect());
        Self { git_pillars: git_pillars.collect(), ..self }
    }

    /// Lets a placeholder stand for what gpg cannot decrypt. Only for a tree that will not be applied.
    pub fn allow_ciphertext(&self) {
        *self.ciphertext_excuses.lock() = Some(IndexSet::new());
    }

    pub(crate) fn excuse_ciphertext(&self, reason: &str) -> bool {
        self.ciphertext_excuses.lock().as_mut().map(|all| all.insert(reason.to_owned())).is_some()
    }

    pub fn ciphertext_excuses(&self) -> Vec<String> {
        self.ciphertext_excuses.lock().iter().flatten().cloned().collect()
    }

    pub fn salt(&self) -> &Salt {
        &self.salt
    }

    /// Whether the tree has grains of its own. An error says that they cannot be had.
    pub fn has_python_grains(&self) -> Result<bool, Diagnostic> {
        let Some(path) = self.python().grains_provider() else { return Ok(false) };
        self.note_python_use("grains".into(), path);
        let problem = || Diagnostic::new(Place::new(path, 0), "the tree's own grains need Python");
        self.salt.is_installed().then_some(true).ok_or_else(|| problem().with_help(INSTALL_SALT))
    }

    /// `name` is such as `state odd.present`, and `provider` a module's path or `Salt`.
    pub fn note_python_use(&self, name: String, provider: &str) {
        self.python_uses.lock().insert((name, provider.to_owned()));
    }

    pub fn python_uses(&self) -> Vec<(String, String)> {
        self.python_uses.lock().iter().cloned().collect()
    }

    /// The real paths of what a host may not ask for. A pillar root counts unless it is a file root too.
    pub(crate) fn private_paths(&self) -> Vec<PathBuf> {
        let real = |paths: Vec<PathBuf>| paths.into_iter().filter_map(|it| it.canonicalize().ok());
        let file_roots: Vec<_> = real(self.states.roots.all_folders()).collect();
        let pillar_roots = real(self.pillar.roots.all_folders());
        let private = pillar_roots.chain(real(self.private.clone()));
        private.filter(|path| !file_roots.iter().any(|root| root.starts_with(path))).collect()
    }

    /// It takes the place of any earlier one.
    pub fn set_secret_observer(&self, observer: Arc<dyn SecretObserver>) {
        self.git_pillars
            .iter()
            .flatten()
            .for_each(|tree| tree.set_secret_observer(observer.clone()));
        *self.observer.lock() = Some(observer);
    }

    pub fn secret_observer(&self) -> Option<Arc<dyn SecretObserver>> {
        self.observer.lock().clone()
    }

    pub fn python(&self) -> &PythonModules {
        self.python.get_or_init(|| PythonModules::find(&self.states))
    }

    /// The file roots of an environment, which tell this tree from another.
    pub fn absolute_roots(&self, saltenv: &str) -> Vec<String> {
        let folders = self.states.roots.folders(saltenv).into_iter();
        folders.map(|it| std::path::absolute(&it).unwrap_or(it).display().to_string()).collect()
    }

    pub fn has_sls(&self, saltenv: &str, name: &str) -> bool {
        sls_paths(name).iter().any(|path| self.find(saltenv, path).is_some())
    }

    pub fn pillar_roots(&self) -> &Roots {
        &self.pillar.roots
    }

    /// The file that `salt://path` means: from the first root that has it.
    pub fn find(&self, saltenv: &str, path: &str) -> Option<PathBuf> {
        self.states.find(saltenv, path)
    }

    /// Everything under `salt://folder`, merged over the roots.
    pub fn list(&self, saltenv: &str, folder: &str) -> Result<Arc<Listing>, FileError> {
        self.states.list(saltenv, folder)
    }

    /// What has been asked for under the file roots, by environment and path, with where it is.
    pub fn used_files(&self) -> BTreeMap<(String, String), (PathKind, PathBuf)> {
        self.states.used()
    }

    /// The text of `salt://path`, without its byte order mark.
    pub fn read(&self, saltenv: &str, path: &str) -> Result<Arc<str>, FileError> {
        self.states.read(saltenv, path)
    }

    /// What compiling has found that Salt would pass over in silence: each once, for all hosts.
    pub fn take_warnings(&self) -> Vec<Diagnostic> {
        let mut warnings = self.warnings.lock();
        let taken = warnings.drain(..);
        taken.map(|(kind, it)| self.present(kind, it)).collect()
    }

    /// Adds the source line to a problem in a state file.
    pub fn quote(&self, problem: Diagnostic) -> Diagnostic {
        self.present(TreeKind::State, problem)
    }

    pub(crate) fn warn(&self, kind: TreeKind, warning: Diagnostic) {
        let mut warnings = self.warnings.lock();
        warnings.insert((kind, warning));
    }

    /// Adds the source line, and tells a pillar file from the state file of the same name.
    pub(crate) fn present(&self, kind: TreeKind, mut problem: Diagnostic) -> Diagnostic {
        let Some(text) = self.files(kind).recall(&problem.place.file) else {
            return problem;
        };
        if kind == TreeKind::Pillar {
            problem.place.file = format!("pillar/{}", problem.place.file).into();
        }
        match problem.source_line {
            Some(_) => problem,
            None => problem.with_source(&text),
        }
    }

    pub(crate) fn files(&self, kind: TreeKind) -> &Files {
        match kind {
            TreeKind::State => &self.states,
            TreeKind::Pillar => &self.pillar,
        }
    }
}

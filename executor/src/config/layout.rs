//! Where the roster, the states and the pillar are, once the defaults are filled in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use push_compiler::{Diagnostic, GitRoots, MasterConfig, Roots, Salt, Selection, Tree};
use push_value::Value;

use crate::model::{Error, Settings};

pub(crate) struct Layout {
    pub(crate) master: MasterConfig,
    /// `None` when the hosts are named some other way, or not at all.
    pub(crate) roster: Option<PathBuf>,
    pub(crate) config_dir: Option<PathBuf>,
    file_roots: Roots,
    pillar_roots: Roots,
    state_dir: Option<PathBuf>,
    python_folder: Option<PathBuf>,
}

impl Layout {
    pub(crate) fn find(settings: &Settings) -> Result<Self, Error> {
        // A mistyped folder must not pass for an empty one.
        for folder in
            settings.config_dir.iter().chain(&settings.roots).chain(&settings.pillar_roots)
        {
            folder.read_dir().map_err(|error| Error::file(folder, error))?;
        }
        let master =
            settings.config_dir.as_deref().map(MasterConfig::load).transpose()?.unwrap_or_default();
        let mut master = match &settings.salt_ssh {
            Some(overrides) => master.for_salt_ssh(overrides)?,
            None => master,
        };
        // It may hold a token, which templates have no business reading.
        master.opts.shift_remove("push_http");
        let given = |folders: &[PathBuf]| (!folders.is_empty()).then(|| Roots::base(folders));

        let sls_files = settings.sls_files.iter().filter(|file| file.is_file());
        let sls_folders = sls_files.map(|file| folder_of(file).to_owned()).unique().collect_vec();
        let file_roots = given(&settings.roots)
            .or_else(|| master.file_roots.clone())
            .or_else(|| given(&sls_folders))
            .unwrap_or_else(|| Roots::base(["."]));
        let roots = file_roots.folders("base");
        let pillar_roots = given(&settings.pillar_roots)
            .or_else(|| master.pillar_roots.clone())
            .unwrap_or_else(|| Roots::base(roots.first().and_then(|root| pillar_near(root))));

        let usual_folders = settings
            .config_dir
            .iter()
            .cloned()
            .chain([PathBuf::new()])
            .chain(sls_folders)
            .chain(roots);
        let usual =
            || usual_folders.map(|folder| folder.join("roster")).find(|path| path.is_file());
        let roster = match settings.names_hosts() {
            true => settings.roster.clone(),
            false => settings.roster.clone().or_else(|| master.roster_file.clone()).or_else(usual),
        };
        Ok(Self {
            master,
            roster,
            config_dir: settings.config_dir.clone(),
            file_roots,
            pillar_roots,
            state_dir: settings.state_dir(),
            python_folder: settings.python_folder(),
        })
    }

    /// A fresh one for each job, because a tree keeps what it has read.
    pub(crate) fn tree(&self, git: GitRoots) -> Arc<Tree> {
        let backends = self.master.opts.get("fileserver_backend").and_then(Value::as_list);
        let position =
            |names: &[&str]| backends?.iter().position(|it| names.contains(&&*it.to_string()));
        let (first, second) = match (position(&["git", "gitfs"]), position(&["roots"])) {
            (Some(_), None) => (git.files, Roots::default()),
            (Some(remote), Some(local)) if remote < local => (git.files, self.file_roots.clone()),
            _ => (self.file_roots.clone(), git.files),
        };
        let settings = ["master", "master.d", "gpgkeys", "pki", "roster", "roster.d"];
        let folders = self.config_dir.iter().cloned().chain([PathBuf::new()]);
        let private = folders.cartesian_product(settings).map(|(folder, name)| folder.join(name));
        let private = private.chain(self.roster.clone()).chain(self.state_dir.clone()).collect();
        let salt = Arc::new(Salt::find(self.python_folder.clone()));
        let tree = Tree::new(first.followed_by(second), self.pillar_roots.clone())
            .with_salt(salt, private);
        Arc::new(tree.ignoring(self.master.ignored.clone()).with_git_pillars(git.pillars))
    }

    /// For the files of a saved plan, which brings its pillar compiled.
    pub(crate) fn tree_of_plan(&self, roots: Roots) -> Arc<Tree> {
        let salt = Arc::new(Salt::find(self.python_folder.clone()));
        Arc::new(Tree::new(roots, Roots::default()).with_salt(salt, Vec::new()))
    }

    /// Fetches `gitfs_remotes` and the git pillars.
    pub(crate) fn fetch_git(&self, pillarenv: Option<&str>) -> Result<GitRoots, Error> {
        let fetches =
            std::env::var_os("PUSH_GIT_OFFLINE").is_none_or(|it| it.is_empty() || it == "0");
        self.git_roots(pillarenv, fetches)
            .map_err(|problem| push_compiler::Error::from(problem).into())
    }

    /// For a job that reads the pillar only to hide its secrets. No remote keeps it from running.
    pub(crate) fn git_for_secrets(&self, pillarenv: Option<&str>) -> GitRoots {
        let fetched = self.master.is_on("ext_pillar").then(|| self.fetch_git(pillarenv));
        fetched.and_then(Result::ok).unwrap_or_else(|| self.cached_git())
    }

    /// What was last fetched.
    pub(crate) fn cached_git(&self) -> GitRoots {
        self.git_roots(None, false).unwrap_or_default()
    }

    fn git_roots(&self, pillarenv: Option<&str>, fetches: bool) -> Result<GitRoots, Diagnostic> {
        let cache = self.state_dir.clone().unwrap_or_default().join("git");
        let usual = self.master.opts.get("pillarenv").and_then(Value::as_str);
        GitRoots::open(&self.master, &cache, pillarenv.or(usual), fetches)
    }

    /// Places name a file from its root, and one of the pillar with `pillar/` before that.
    pub(crate) fn locate(&self, file: &str, saltenv: &str) -> Option<PathBuf> {
        let below = |roots: &Roots, file: &str| {
            roots.folders(saltenv).iter().map(|root| root.join(file)).find(|path| path.is_file())
        };
        below(&self.file_roots, file)
            .or_else(|| below(&self.pillar_roots, file.strip_prefix("pillar/")?))
    }

    /// Turns the paths in a selection into names.
    pub(crate) fn resolve(
        &self,
        tree: &Tree,
        saltenv: &str,
        selection: &mut Selection,
    ) -> Result<(), Error> {
        match selection {
            Selection::Excluding { selection, .. } => {
                return self.resolve(tree, saltenv, selection);
            }
            Selection::Sls(words) | Selection::Id { sls: words, .. } => {
                for word in words.iter_mut().filter(|word| word.ends_with(".sls")) {
                    *word = self.name_of(tree, saltenv, Path::new(word))?;
                }
            }
            _ => {}
        }
        if matches!(selection, Selection::Sls(names) if names == &["top"]) {
            *selection = Selection::Top;
        }
        Ok(())
    }

    fn name_of(&self, tree: &Tree, saltenv: &str, path: &Path) -> Result<String, Error> {
        let (Ok(file), Ok(folder)) = (path.canonicalize(), folder_of(path).canonicalize()) else {
            // It may be a path from a root. If not, the compiler says so.
            return Ok(stem_of(path).replace('/', "."));
        };
        let mut roots = self.file_roots.folders(saltenv).into_iter();
        let from_root = roots
            .find_map(|root| folder.strip_prefix(root.canonicalize().ok()?).ok())
            .ok_or_else(|| Error::file(path, format!("not under a file root of '{saltenv}'")))?;
        let stem = stem_of(&from_root.join(path.file_name().unwrap_or_default()));
        if stem.contains('.') {
            return Err(Error::file(
                path,
                "an SLS name cannot hold a dot, which stands for a folder",
            ));
        }
        // The name is looked up afresh, and must not lead to some other file.
        let name = stem.replace('/', ".");
        let spellings = [format!("{stem}.sls"), format!("{stem}/init.sls")];
        match spellings.iter().find_map(|spelling| tree.find(saltenv, spelling)) {
            Some(other) if other.canonicalize().is_ok_and(|other| other != file) => Err(
                Error::file(path, format!("hidden by {}, which is also '{name}'", other.display())),
            ),
            _ => Ok(name),
        }
    }
}

/// `web/tls` for `web/tls.sls` and for `./web/tls/init.sls`.
fn stem_of(path: &Path) -> String {
    let stem = path.with_extension("");
    let stem = stem.to_string_lossy();
    stem.strip_suffix("/init").unwrap_or(&stem).trim_start_matches("./").to_owned()
}

fn folder_of(file: &Path) -> &Path {
    let parent = file.parent().filter(|parent| !parent.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

fn pillar_near(root: &Path) -> Option<PathBuf> {
    let places = ["pillar", "../pillar"].map(|place| root.join(place));
    places.into_iter().find(|folder| folder.is_dir())
}

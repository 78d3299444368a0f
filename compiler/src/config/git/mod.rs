//! `gitfs_remotes` and the `git` entries of `ext_pillar`, as folders on the controller.

mod repository;

use std::io;
use std::path::{Component, Path, PathBuf};

use fancy_regex::Regex;
use indexmap::IndexMap;
use push_value::{Map, Value, fnmatch};

use self::repository::Repository;
use super::master::MasterConfig;
use crate::diagnostic::Diagnostic;
use crate::files::Roots;

/// The settings of one remote that push follows. Credentials and trust are git's own to set.
const GITFS_SETTINGS: &str = "all_saltenvs base disable_saltenv_mapping fallback mountpoint name ref_types root \
    saltenv saltenv_blacklist saltenv_whitelist update_interval";
const PILLAR_SETTINGS: &str = "all_saltenvs base env fallback name root";

#[derive(Default)]
pub struct GitRoots {
    pub files: Roots,
    /// For each `git` entry of `ext_pillar`, the roots of each of its remotes.
    pub pillars: Vec<Vec<Roots>>,
    /// By remote and environment.
    pub commits: IndexMap<String, String>,
}

struct Remote<'m> {
    /// What the list has: the URL, or for a pillar `BRANCH URL`.
    entry: String,
    own: Map,
    master: &'m Map,
    /// What the names of the master's defaults start with.
    prefix: &'static str,
}

impl GitRoots {
    /// Unless it `fetches`, it goes by the last fetch. `pillarenv` is for the branch `__env__`.
    pub fn open(
        master: &MasterConfig,
        cache: &Path,
        pillarenv: Option<&str>,
        fetches: bool,
    ) -> Result<Self, Diagnostic> {
        let mut roots = Self::default();
        let refusal = |key: &str, remote: &Remote, error: io::Error| {
            let message =
                format!("{key}: {}: {error}", remote.entry).replace(credentials(&remote.entry), "");
            Diagnostic::new(master.place_of(key), message)
        };
        let backends = master.opts.get("fileserver_backend").map(items);
        let is_on = backends
            .is_none_or(|all| all.iter().any(|it| matches!(it.as_str(), Some("git" | "gitfs"))));
        for entry in
            master.opts.get("gitfs_remotes").filter(|_| is_on).map(items).unwrap_or_default()
        {
            let remote = Remote::new(entry, &master.opts, "gitfs");
            remote
                .add_files(cache, fetches, &mut roots)
                .map_err(|it| refusal("gitfs_remotes", &remote, it))?;
        }
        let external = master.opts.get("ext_pillar").map(items).unwrap_or_default();
        for entries in external.iter().filter_map(|it| it.as_map()?.get("git")) {
            let mut pillars = Vec::new();
            for entry in items(entries) {
                let remote = Remote::new(entry, &master.opts, "git_pillar");
                let pillar = remote.pillar(cache, fetches, pillarenv, &mut roots.commits);
                pillars.push(pillar.map_err(|it| refusal("ext_pillar", &remote, it))?);
            }
            // As in Salt, the remotes of one entry see each other's files, and share their top files.
            let shared = pillars.into_iter().fold(Roots::default(), Roots::followed_by);
            roots.pillars.push(shared.rotations());
        }
        Ok(roots)
    }
}

impl<'m> Remote<'m> {
    fn new(entry: &Value, master: &'m Map, prefix: &'static str) -> Self {
        let (entry, own) = match entry.as_map().and_then(|it| it.iter().next()) {
            Some((entry, settings)) => (entry, merged(settings)),
            None => (entry, Map::new()),
        };
        Self { entry: entry.to_string(), own, master, prefix }
    }

    fn setting(&self, name: &str) -> Option<&Value> {
        let usual = || self.master.get(&*format!("{}_{name}", self.prefix));
        self.own.get(name).or_else(usual).filter(|it| !it.is_null())
    }

    fn text(&self, name: &str) -> Option<String> {
        self.setting(name).map(Value::to_string).filter(|it| !it.is_empty())
    }

    fn open(&self, url: &str, known: &str, cache: &Path, fetches: bool) -> io::Result<Repository> {
        let is_known = |key: &&Value| known.split_whitespace().any(|it| key.as_str() == Some(it));
        if let Some(key) = self.own.keys().find(|key| !is_known(key)) {
            let help = "logins and certificates come from git's own configuration";
            return Err(io::Error::other(format!("push does not follow '{key}'; {help}")));
        }
        Repository::open(cache, url, fetches).map_err(|error| {
            io::Error::other(format!("{error}\nPUSH_GIT_OFFLINE=1 works from the last fetch."))
        })
    }

    fn add_files(&self, cache: &Path, fetches: bool, roots: &mut GitRoots) -> io::Result<()> {
        let repository = self.open(&self.entry, GITFS_SETTINGS, cache, fetches)?;
        let base = self.text("base").unwrap_or("master".into());
        let types = self.setting("ref_types").map(items);
        let mut refs: IndexMap<String, String> = [("base".to_owned(), base.clone())].into();
        for found in repository.refs()? {
            let kind = Value::from(if found.is_tag { "tag" } else { "branch" });
            if !self.setting("disable_saltenv_mapping").is_some_and(Value::is_truthy)
                && types.is_none_or(|types| types.contains(&kind))
                && found.name != base
            {
                refs.entry(found.name.replace('/', "_")).or_insert(found.commit);
            }
        }
        let mut own = self.master.get("gitfs_saltenv").map(merged).unwrap_or_default();
        own.extend(self.own.get("saltenv").map(merged).unwrap_or_default());
        for saltenv in own.keys() {
            refs.entry(saltenv.to_string()).or_insert_with(|| saltenv.to_string());
        }
        for (saltenv, name) in refs.into_iter().filter(|(saltenv, _)| self.allows(saltenv)) {
            let own = own.get(&*saltenv).map(merged).unwrap_or_default();
            let setting = |key| own.get(key).map(Value::to_string).or_else(|| self.text(key));
            let name = self.text("all_saltenvs").or(setting("ref")).unwrap_or(name);
            let commit = self.commit(&repository, &name)?;
            let [root, mountpoint] = ["root", "mountpoint"].map(|key| relative(setting(key)));
            let folder = repository.checkout(&commit, &root?, &mountpoint?)?;
            roots.commits.insert(self.label(&self.entry, &saltenv), commit);
            roots.files = std::mem::take(&mut roots.files)
                .followed_by(Roots::from_iter([(saltenv, vec![folder])]));
        }
        Ok(())
    }

    fn pillar(
        &self,
        cache: &Path,
        fetches: bool,
        pillarenv: Option<&str>,
        commits: &mut IndexMap<String, String>,
    ) -> io::Result<Roots> {
        let usual = self.text("branch").unwrap_or("master".into());
        let (branch, url) = self.entry.split_once(' ').unwrap_or((&usual, &self.entry));
        let repository = self.open(url.trim(), PILLAR_SETTINGS, cache, fetches)?;
        let base = self.text("base").unwrap_or("master".into());
        let branch = match (branch, pillarenv) {
            ("__env__", None | Some("base")) => &base,
            ("__env__", Some(pillarenv)) => pillarenv,
            (branch, _) => branch,
        };
        let saltenv =
            self.text("env").unwrap_or_else(|| if branch == base { "base" } else { branch }.into());
        let commit =
            self.commit(&repository, self.text("all_saltenvs").as_deref().unwrap_or(branch))?;
        let folder: PathBuf = repository.checkout(&commit, &relative(self.text("root"))?, "")?;
        commits.insert(self.label(url, &saltenv), commit);
        Ok(Roots::from_iter([(saltenv, vec![folder])]))
    }

    /// Salt serves nothing for a branch that is not there, and a tree would then run without it.
    fn commit(&self, repository: &Repository, name: &str) -> io::Result<String> {
        let commit = repository.commit(name).or_else(|| repository.commit(&self.text("fallback")?));
        commit.ok_or_else(|| {
            io::Error::other(format!("it has no branch or tag '{name}'; `base` names the main one"))
        })
    }

    fn allows(&self, saltenv: &str) -> bool {
        let matches = |pattern: &Value| {
            let whole = Regex::new(&format!(r"\A(?:{pattern})\z"));
            fnmatch(&pattern.to_string(), saltenv)
                || whole.is_ok_and(|it| it.is_match(saltenv).unwrap_or(false))
        };
        let list = |name| {
            self.setting(name).filter(|it| it.is_truthy()).map(|it| items(it).iter().any(matches))
        };
        list("saltenv_whitelist") != Some(false) && list("saltenv_blacklist") != Some(true)
    }

    fn label(&self, url: &str, saltenv: &str) -> String {
        format!("{} {} {saltenv}", self.prefix, url.trim().replace(credentials(url), ""))
    }
}

fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        value => value.as_list().unwrap_or(std::slice::from_ref(value)),
    }
}

/// Salt writes settings as a list of mappings with one key each.
fn merged(settings: &Value) -> Map {
    items(settings).iter().filter_map(Value::as_map).flat_map(Map::clone).collect()
}

fn relative(path: Option<String>) -> io::Result<String> {
    let path = path.unwrap_or_default().trim_start_matches("salt://").trim_matches('/').to_owned();
    match Path::new(&path).components().any(|part| part == Component::ParentDir) {
        true => Err(io::Error::other(format!("'{path}' cannot hold '..'"))),
        false => Ok(path),
    }
}

/// The `user:token@` of a web URL, or nothing.
fn credentials(url: &str) -> &str {
    let authority = url.split_once("://").filter(|(scheme, _)| !scheme.ends_with("ssh"));
    let authority = authority.and_then(|(_, rest)| rest.split('/').next()).unwrap_or_default();
    authority.rfind('@').map_or("", |at| &authority[..=at])
}

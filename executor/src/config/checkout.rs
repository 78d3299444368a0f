//! Who runs a job, and from which copy of the state tree.

use std::path::Path;
use std::process::{Command, Stdio};

use nix::unistd::{User, gethostname, getuid};
use push_modules::Provenance;
use push_value::{Map, Value};

use crate::history::checksum;

#[derive(Clone, Default)]
pub(crate) struct Checkout {
    pub(crate) provenance: Provenance,
    /// The same for all copies of the tree, and for no other tree.
    pub(crate) tree: String,
}

impl Checkout {
    /// It waits for git. `root` is the first of the file roots.
    pub(crate) fn read(root: &Path, master: &Map) -> Self {
        let root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
        let is_in_git = root.ancestors().any(|folder| folder.join(".git").exists());
        let status =
            is_in_git.then(|| git(&root, &["status", "--porcelain=v2", "--branch"])).flatten();
        let lines = || status.iter().flat_map(|text| text.lines());
        let commit = lines()
            .find_map(|line| line.strip_prefix("# branch.oid "))
            .filter(|it| *it != "(initial)");
        let provenance = Provenance {
            user: user(),
            commit: commit.map(str::to_owned),
            dirty: commit.is_some() && lines().any(|line| !line.starts_with('#')),
            ci: ci_run(),
        };
        let first_remote = || Some(master.get("gitfs_remotes")?.as_list()?.first()?.to_string());
        let name = (master.get("push_tree").map(Value::to_string))
            .or_else(|| commit.and_then(|_| name_in_git(&root)))
            .or_else(first_remote)
            .unwrap_or_else(|| {
                format!("{}:{}", gethostname().unwrap_or_default().display(), root.display())
            });
        Self { provenance, tree: checksum(&[&name])[..16].to_owned() }
    }
}

/// The repository's origin, or without one on a server its first commit; and the way to `root` in it.
fn name_in_git(root: &Path) -> Option<String> {
    let origin =
        git(root, &["config", "--get", "remote.origin.url"]).and_then(|url| without_protocol(&url));
    let repository =
        origin.or_else(|| git(root, &["rev-list", "--max-parents=0", "--first-parent", "HEAD"]))?;
    Some(format!("{repository} {}", git(root, &["rev-parse", "--show-prefix"])?))
}

/// `example.com/ops/salt`, whether the URL is for SSH or for HTTPS. `None` for a local path.
fn without_protocol(url: &str) -> Option<String> {
    let (server, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.split_once(':').filter(|(server, _)| !server.contains('/'))?,
    };
    let host = server.rsplit('@').next()?.split(':').next().filter(|host| !host.is_empty())?;
    Some(format!("{host}/{}", path.trim_matches('/').trim_end_matches(".git")).to_lowercase())
}

fn git(folder: &Path, arguments: &[&str]) -> Option<String> {
    let mut command = Command::new("git");
    command.arg("--no-optional-locks").args(arguments).current_dir(folder).stdin(Stdio::null());
    // A git hook has these set for its own repository.
    let output = command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn user() -> String {
    let named =
        ["GITHUB_ACTOR", "GITLAB_USER_LOGIN", "SUDO_USER", "USER"].into_iter().find_map(variable);
    named
        .or_else(|| Some(User::from_uid(getuid()).ok()??.name))
        .unwrap_or_else(|| getuid().to_string())
}

fn ci_run() -> Option<String> {
    let github = || {
        let [server, repository, run] =
            ["GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID"].map(variable);
        Some(format!(
            "{}/{}/actions/runs/{}",
            server.unwrap_or("https://github.com".into()),
            repository?,
            run?
        ))
    };
    github().or_else(|| {
        ["CI_JOB_URL", "BUILD_URL", "BUILDKITE_BUILD_URL", "CIRCLE_BUILD_URL"]
            .into_iter()
            .find_map(variable)
    })
}

#[cfg(test)]
mod tests {
    use super::without_protocol;

    #[test]
    fn all_spellings_of_an_origin_name_one_tree() {
        for url in [
            "git@example.com:Ops/salt.git",
            "https://ci:token@example.com/ops/salt",
            "ssh://git@example.com:2222/ops/salt.git/",
        ] {
            assert_eq!(without_protocol(url).as_deref(), Some("example.com/ops/salt"), "{url}");
        }
        for path in ["/srv/git/salt", "../a:b", "file:///srv/git/salt"] {
            assert_eq!(without_protocol(path), None, "{path}");
        }
    }
}

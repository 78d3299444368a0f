//! The controller's copy of one git remote, and the checkouts of its commits.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::files::program;

const TIME_LIMIT: Duration = Duration::from_secs(600);
/// A checkout that no job has used for so long is removed.
const KEEP: Duration = Duration::from_secs(7 * 86_400);
/// Salt serves files as they are stored.
const NO_CONVERSION: &str = "* -text -filter -ident -working-tree-encoding\n";

pub(super) struct Repository {
    folder: PathBuf,
    /// Keeps other runs out until this is dropped. A checkout never changes once it has its name.
    _lock: File,
}

pub(super) struct Ref {
    pub(super) name: String,
    pub(super) is_tag: bool,
    pub(super) commit: String,
}

impl Repository {
    pub(super) fn open(cache: &Path, url: &str, fetches: bool) -> io::Result<Self> {
        let folder = std::path::absolute(cache)?.join(short_digest(url));
        DirBuilder::new().recursive(true).mode(0o700).create(folder.join("checkouts"))?;
        let lock = File::create(folder.join("lock"))?;
        lock.lock()?;
        let (repository, fetched) =
            (Self { folder: folder.clone(), _lock: lock }, folder.join("fetched"));
        if fetches {
            repository.git(&["init", "--quiet", "--bare", "--template="])?;
            fs::create_dir_all(folder.join("git/info"))?;
            fs::write(folder.join("git/info/attributes"), NO_CONVERSION)?;
            let all = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
            repository.git(&[&["fetch", "--quiet", "--prune", "--", url][..], &all].concat())?;
            File::create(fetched)?;
            repository.prune()?;
        } else if !fetched.exists() {
            return Err(io::Error::other("it has never been fetched"));
        }
        Ok(repository)
    }

    /// Branches come before tags.
    pub(super) fn refs(&self) -> io::Result<Vec<Ref>> {
        let listing =
            self.git(&["for-each-ref", "--format=%(refname) %(objectname) %(*objectname)"])?;
        let read = |line: &str| {
            let mut words = line.split_whitespace();
            let (kind, name) = words.next()?.strip_prefix("refs/")?.split_once('/')?;
            Some(Ref {
                name: name.into(),
                is_tag: kind == "tags",
                commit: words.next_back()?.into(),
            })
        };
        Ok(listing.lines().filter_map(read).collect())
    }

    /// The commit that a branch, a tag or the start of an id means.
    pub(super) fn commit(&self, name: &str) -> Option<String> {
        let commit = format!("{name}^{{commit}}");
        Some(
            self.git(&["rev-parse", "--verify", "--end-of-options", &commit])
                .ok()?
                .trim()
                .to_owned(),
        )
    }

    /// A folder in which the commit's folder `root` appears under `mountpoint`.
    pub(super) fn checkout(
        &self,
        commit: &str,
        root: &str,
        mountpoint: &str,
    ) -> io::Result<PathBuf> {
        let files = self.folder.join("checkouts").join(commit);
        if !files.exists() {
            let temporary = tempfile::tempdir_in(&self.folder)?;
            let work_tree = format!("--work-tree={}", temporary.path().display());
            self.git(&["read-tree", commit])?;
            self.git(&[&work_tree, "checkout-index", "--all"])?;
            remove_escaping_links(temporary.path())?;
            fs::rename(temporary.path(), &files)?;
        }
        File::open(&files)?.set_modified(SystemTime::now())?;
        if mountpoint.is_empty() {
            return Ok(files.join(root));
        }
        let mount = files.with_extension(short_digest(&format!("{root}\0{mountpoint}")));
        let link = mount.join(mountpoint);
        if !link.is_symlink() {
            fs::create_dir_all(link.parent().unwrap_or(&mount))?;
            symlink(files.join(root), link)?;
        }
        File::open(&mount)?.set_modified(SystemTime::now()).map(|()| mount)
    }

    fn prune(&self) -> io::Result<()> {
        for entry in self.folder.join("checkouts").read_dir()? {
            let entry = entry?;
            if entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > KEEP) {
                // A removal that is cut short must not leave a part under the commit's name.
                fs::rename(entry.path(), tempfile::tempdir_in(&self.folder)?.path())?;
            }
        }
        Ok(())
    }

    fn git(&self, arguments: &[&str]) -> io::Result<String> {
        let git_dir = format!("GIT_DIR={}", self.folder.join("git").display());
        // A hook of the user's own repository sets the first two.
        let start =
            ["-uGIT_INDEX_FILE", "-uGIT_WORK_TREE", "GIT_TERMINAL_PROMPT=0", &git_dir, "git"];
        let output =
            program::run("env".as_ref(), &[&start[..], arguments].concat(), &[], TIME_LIMIT)?;
        match output.succeeded {
            true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            false => Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim())),
        }
    }
}

/// Links in the roots are followed, and a remote must not serve the controller's own files.
fn remove_escaping_links(top: &Path) -> io::Result<()> {
    let top = top.canonicalize()?;
    for entry in WalkDir::new(&top) {
        let entry = entry?;
        if entry.path_is_symlink()
            && !entry.path().canonicalize().is_ok_and(|it| it.starts_with(&top))
        {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

fn short_digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..10])
}

//! The Python process on the controller.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use push_value::Map;
use sha2::{Digest, Sha256};

use super::WorkerMessage;
use crate::files::program;

macro_rules! sources {
    ($($name:literal),+) => {
        [$(($name, include_str!(concat!("../../../python/push_worker/", $name)))),+]
    };
}

const PACKAGE: [(&str, &str); 11] = sources!(
    "__init__.py",
    "bundle.py",
    "catalog.py",
    "client.py",
    "controller.py",
    "files.py",
    "host.py",
    "loading.py",
    "master.py",
    "minion.py",
    "wire.py"
);

/// The program that takes one message to a host's worker.
pub const WORKER_CLIENT: &str = include_str!("../../../python/push_worker/client.py");

const START: &str =
    "import sys; sys.path[0] = sys.argv[1]; from push_worker import controller; controller.main()";
const LINES_QUOTED: usize = 30;

pub(super) struct Worker {
    child: Child,
    replies: BufReader<ChildStdout>,
    stderr: File,
}

impl Worker {
    pub(super) fn start(python: &Path, cache: &Path) -> io::Result<Self> {
        let stderr = tempfile::tempfile()?;
        let mut child = Command::new(python)
            .args(["-X", "faulthandler", "-c", START])
            .arg(unpack(cache)?)
            .env_clear()
            .envs(program::environment())
            // Ctrl-C is for push, which lets running work finish.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(stderr.try_clone()?)
            .spawn()?;
        let replies = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(Self { child, replies, stderr })
    }

    pub(super) fn exchange(&mut self, message: &Map) -> Result<WorkerMessage, String> {
        let (request, mut reply) = (WorkerMessage::encode(message)?, Vec::new());
        let sent = self.child.stdin.as_mut().map_or(Ok(()), |stdin| stdin.write_all(&request));
        if sent.and_then(|()| self.replies.read_until(b'\n', &mut reply)).is_ok()
            && reply.ends_with(b"\n")
        {
            return WorkerMessage::decode(&reply);
        }
        let mut said = Vec::new();
        let _ = self.stderr.rewind().and_then(|()| self.stderr.read_to_end(&mut said));
        let said = String::from_utf8_lossy(&said);
        let last = said.lines().skip(said.lines().count().saturating_sub(LINES_QUOTED));
        let start = "the Python worker on the controller ended without an answer".to_owned();
        Err(last.fold(start, |text, line| text + "\n" + line))
    }
}

impl Drop for Worker {
    /// It ends when its input does. Python takes a while to shut down, which nobody waits for.
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let pid = nix::unistd::Pid::from_raw(self.child.id().cast_signed());
        let _ = std::thread::Builder::new().spawn(move || nix::sys::wait::waitpid(pid, None));
    }
}

/// Gives the folder that holds the package, which is named after its content.
fn unpack(cache: &Path) -> io::Result<PathBuf> {
    let digest =
        PACKAGE.iter().fold(Sha256::new(), |digest, (_, source)| digest.chain_update(source));
    let folder = std::path::absolute(cache)?.join(hex::encode(&digest.finalize()[..8]));
    if !folder.exists() {
        DirBuilder::new().recursive(true).mode(0o700).create(cache)?;
        let temporary = tempfile::tempdir_in(cache)?;
        let package = temporary.path().join("push_worker");
        fs::create_dir(&package)?;
        PACKAGE.iter().try_for_each(|(name, source)| fs::write(package.join(name), source))?;
        // Another run may have been quicker.
        fs::rename(temporary.path(), &folder)
            .or_else(|error| folder.exists().then_some(()).ok_or(error))?;
    }
    Ok(folder)
}

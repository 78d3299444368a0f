use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use tempfile::TempDir;

use super::{PUSH, Postgres, Run, Running, block, read_file, repository, write_file};

/// A scratch folder to run push in. It needs no root: its roster has one entry, `local`, which is
/// this machine, so states must name paths inside it. Templates find it as `{{ grains.sandbox }}`.
pub struct Sandbox {
    folder: TempDir,
    store: OnceLock<String>,
}

impl Sandbox {
    #[expect(clippy::new_without_default, reason = "it makes a folder")]
    pub fn new() -> Self {
        let sandbox = Self { folder: TempDir::new().unwrap(), store: OnceLock::new() };
        let grains = super::json!({ "sandbox": sandbox.folder.path() });

        let roster = super::json!({ "local": { "transport": "local", "grains": grains } });
        sandbox.write("roster", &roster.to_string());
        sandbox
    }

    /// From now on, push keeps its jobs and events in this server.
    pub fn store_in(&self, server: &Postgres) -> &Self {
        self.store.set(server.url()).unwrap();
        self
    }

    /// From now on, push has Salt. The first test to ask installs it, for all.
    pub fn install_salt(&self) -> &Self {
        let shared = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("salt");
        if !shared.join("python/venv/bin/python").exists() {
            let mut install = self.command("python install saltext.dockermod saltext.vault");
            install.env("PUSH_STATE_DIR", &shared).env("PATH", "/usr/bin:/bin");
            install.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", repository("target/wheels"));
            Running::spawn(&mut install).finish().exits(0);
        }
        std::fs::create_dir_all(self.path(".state/controller")).unwrap();
        std::os::unix::fs::symlink(shared.join("python"), self.path(".state/controller/python"))
            .unwrap();
        self
    }

    /// Where push keeps its jobs and events.
    pub fn store(&self) -> push_store::Location {
        match self.store.get() {
            Some(url) => push_store::Location::Postgres(url.parse().unwrap()),
            None => push_store::Location::Folder(self.path(".state/controller/store")),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A shell command that waits until the test writes the file `go`. It also ends when the folder
    /// does, so that a failed test leaves nothing running.
    pub fn held(&self) -> String {
        let folder = self.folder.path().display();
        format!("until test -e {folder}/go || test ! -d {folder}; do sleep 0.05; done")
    }

    /// Writes a file, and the folders above it. Text that begins with a line break is unindented.
    pub fn write(&self, name: &str, text: &str) -> &Self {
        write_file(&self.path(name), block(text));
        self
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        read_file(&self.path(name))
    }

    /// Runs push to its end. `arguments` are split into words as a shell would, with no expansion.
    #[track_caller]
    pub fn push(&self, arguments: &str) -> Run {
        self.start(arguments).finish()
    }

    pub fn start(&self, arguments: &str) -> Running {
        Running::spawn(&mut self.command(arguments))
    }

    /// The command that [`Self::push`] runs, to be adjusted and given to [`Running::spawn`].
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(PUSH);
        command.args(shlex::split(arguments).expect("balanced quotes"));
        command
    }

    /// Like [`Self::command`], on a terminal of its own. All that the terminal shows is in stdout.
    pub fn on_terminal(&self, arguments: &str) -> Command {
        let session = format!("stty cols 120 rows 30; exec \"$PUSH\" {arguments}");
        let mut command = self.program("script");
        command.args(["--quiet", "--return", "--flush", "--command", &session, "/dev/null"]);
        command.env("PUSH", PUSH).env("TERM", "xterm").stdin(Stdio::piped());
        command
    }

    /// Runs a shell script in the folder, with the binary in `$PUSH`: for pipes, limits and the like.
    #[track_caller]
    pub fn sh(&self, script: &str) -> Run {
        let mut shell = self.program("bash");
        Running::spawn(shell.args(["-c", &block(script)]).env("PUSH", PUSH)).finish()
    }

    /// Any program, in the folder and with the environment that push gets.
    pub fn program(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        command
            .current_dir(self.folder.path())
            .stdin(Stdio::null())
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "HOME"))
            .envs(self.store.get().map(|url| ("PUSH_STORE", url)))
            .env("PUSH_STATE_DIR", self.path(".state/controller"))
            .env("XDG_STATE_HOME", self.path(".state"));
        command
    }
}

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::{Run, Running, block, read_file, wait_until, write_file};

/// One host of a lab, seen from behind: none of this goes through its SSH server.
pub struct Host {
    root: PathBuf,
}

impl Host {
    pub(super) fn new(root: PathBuf) -> Self {
        Self { root }
    }

    /// Where the test finds the host's file `path`.
    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path.trim_start_matches('/'))
    }

    pub fn has(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        read_file(&self.path(path))
    }

    /// Writes a file, and the folders above it. Text that begins with a line break is unindented.
    pub fn write(&self, path: &str, text: &str) -> &Self {
        write_file(&self.path(path), block(text));
        self
    }

    pub fn write_program(&self, path: &str, text: &str) -> &Self {
        self.write(path, text);
        std::fs::set_permissions(self.path(path), PermissionsExt::from_mode(0o755)).unwrap();
        self
    }

    #[track_caller]
    pub fn wait_for(&self, path: &str) {
        wait_until(&format!("{path} exists"), || self.has(path));
    }

    /// Runs a script as root among the host's files and processes; it must succeed. Returns stdout.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.try_sh(script).exits(0).stdout
    }

    #[track_caller]
    pub fn try_sh(&self, script: &str) -> Run {
        let pid = read_file(&self.root.with_extension("pid"));
        let mut command = Command::new("nsenter");
        command
            .args(["--target", pid.trim(), "--mount", "--uts"])
            .arg(format!("--pid=/proc/{}/ns/pid_for_children", pid.trim()))
            .arg("chroot")
            .arg(&self.root)
            .args(["/bin/sh", "-ec", &block(script)])
            .env_clear()
            .env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin")
            .stdin(Stdio::null());
        Running::spawn(&mut command).finish()
    }

    /// Whether a process of the host has exactly this command line.
    pub fn is_running(&self, command_line: &str) -> bool {
        let all = self.sh(r"for f in /proc/[0-9]*/cmdline; do tr '\0' ' ' <$f || :; echo; done");
        all.lines().any(|line| line.trim_end() == command_line)
    }

    /// How often its OpenSSH server has let someone in.
    pub fn logins(&self) -> usize {
        self.read("/run/sshd.log").matches("Accepted ").count()
    }
}

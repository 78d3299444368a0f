use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::{Running, wait_until};

/// A scratch server from Debian's `postgresql`, on a socket in its own folder. It needs no root.
pub struct Postgres {
    /// A shell that stops the server when its stdin closes, so also when the tests are killed.
    keeper: Option<Child>,
    folder: TempDir,
}

impl Postgres {
    pub const PASSWORD: &str = "store-pass-4711";

    pub fn start() -> Self {
        let mut server = Self { keeper: None, folder: TempDir::new().unwrap() };
        let folder = server.folder.path();
        std::fs::set_permissions(folder, PermissionsExt::from_mode(0o777)).unwrap();
        std::fs::write(folder.join("password"), Self::PASSWORD).unwrap();
        let create =
            "initdb --no-sync --no-locale -E UTF8 -U push -A password --pwfile password data";
        Running::spawn(&mut server.shell(create)).finish().exits(0);
        server.boot();
        server
    }

    /// With the password.
    pub fn url(&self) -> String {
        let socket = self.folder.path().display();
        format!("postgres://push:{}@localhost/postgres?host={socket}", Self::PASSWORD)
    }

    /// The rows, one a line, with `|` between the columns.
    #[track_caller]
    pub fn query(&self, sql: &str) -> String {
        let mut psql = Command::new(programs().join("psql"));
        psql.args(["-qAtX", "-v", "ON_ERROR_STOP=1", "-c", sql, &self.url()]);
        Running::spawn(&mut psql).finish().exits(0).stdout
    }

    /// Ends every session, and waits until the server is gone.
    pub fn stop(&mut self) {
        if let Some(mut keeper) = self.keeper.take() {
            drop(keeper.stdin.take());
            keeper.wait().unwrap();
        }
    }

    /// Starts a stopped server again.
    pub fn boot(&mut self) {
        let serve = "postgres -D data -k \"$PWD\" -c listen_addresses= -c fsync=off 2>>log &
            read -r _; kill -INT $!; wait";
        self.keeper = Some(self.shell(serve).stdin(Stdio::piped()).spawn().unwrap());
        wait_until("PostgreSQL answers", || {
            self.shell("pg_isready -q -h \"$PWD\" -U push").status().unwrap().success()
        });
    }

    fn shell(&self, script: &str) -> Command {
        // The server refuses to run as root.
        let is_root = self.folder.path().metadata().unwrap().uid() == 0;
        let mut command = Command::new("setpriv");
        if is_root {
            command.args(["--reuid=postgres", "--regid=postgres", "--clear-groups"]);
        }
        command.args(["sh", "-c", script]).current_dir(self.folder.path());
        command.env_clear().env("PATH", format!("{}:/usr/bin:/bin", programs().display()));
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}

fn programs() -> PathBuf {
    let versions = std::fs::read_dir("/usr/lib/postgresql").expect("PostgreSQL: use tests/run");
    versions.map(|version| version.unwrap().path().join("bin")).max().unwrap()
}

/// Makes two tests, `NAME::sqlite` and `NAME::postgres`, of each named `fn NAME(sandbox: &Sandbox)`.
#[macro_export]
macro_rules! on_both_stores {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            use $crate::support::{Postgres, Sandbox};

            #[test]
            fn sqlite() {
                super::$name(&Sandbox::new());
            }

            #[test]
            #[ignore = "needs PostgreSQL: use tests/run"]
            fn postgres() {
                let server = Postgres::start();
                super::$name(Sandbox::new().store_in(&server));
            }
        }
    )+};
}

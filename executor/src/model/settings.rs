use std::env;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use push_transport::Operator;
use push_value::Map;

/// Where a [`Fleet`](crate::Fleet) finds its hosts and its trees, and the limits of its connections.
///
/// Whatever is left out gets the same default as on the command line.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Settings {
    /// By default `roster` in `config_dir`, else in the working folder, else beside the SLS.
    pub roster: Option<PathBuf>,
    /// Lists such as `deploy@web[1-3]:2222`. With these, or `local`, there is no default roster.
    pub hosts: Vec<String>,
    /// Entries as in a Salt roster. With these too, there is no default roster.
    pub entries: Map,
    /// Adds this machine, as the host `local`.
    pub local: bool,
    /// The folder with Salt's `master` and `roster` files.
    pub config_dir: Option<PathBuf>,
    /// Use salt-ssh's defaults (`/srv/salt`, its key, 25 hosts at once), with these settings laid
    /// over the `master` file's.
    pub salt_ssh: Option<Map>,
    /// By default those of `master`, else the folders of `sls_files`, else the working folder.
    pub roots: Vec<PathBuf>,
    /// By default those of `master`, else `pillar/` in or beside the first root.
    pub pillar_roots: Vec<PathBuf>,
    /// The files that jobs will name by path. They only decide the defaults above.
    pub sls_files: Vec<PathBuf>,
    /// The controller's own data. By default `PUSH_STATE_DIR`, else `push` in the user's state folder.
    pub state_dir: Option<PathBuf>,
    /// A PostgreSQL URL for the job store. By default `PUSH_STORE`, else `push_store` in `master`.
    /// With none of those, or an empty one, the store is SQLite in `state_dir`.
    pub store: Option<String>,
    /// How long the store keeps a job; zero is for ever. By default `PUSH_KEEP_JOBS_SECONDS`, else
    /// `keep_jobs_seconds` in `master`, else 7 days.
    pub keep_jobs: Option<Duration>,
    /// Hosts in flight.
    pub max_hosts: Option<NonZeroUsize>,
    /// Handshakes in progress.
    pub max_logins: Option<NonZeroUsize>,
    /// Commands at once on one host.
    pub per_host: Option<NonZeroUsize>,
    /// From dialling to being logged in. A roster entry's own `timeout` overrides it.
    pub connect_timeout: Option<Duration>,
    /// Without a sign of life.
    pub idle_timeout: Option<Duration>,
    /// Bytes kept of a command's stdout, and as many of its stderr.
    pub max_output: Option<usize>,
    /// Log out of a host as soon as a job is done with it. It saves memory when there is one job.
    pub release_logins: bool,
    /// Use sudo on every host, whatever its entry says.
    pub sudo: bool,
    /// Read in place of the user's and the system's SSH configuration, as with `ssh -F`.
    pub ssh_config: Option<PathBuf>,
    /// As `ssh -o` takes them. A roster entry's own come first.
    pub ssh_options: Vec<String>,
    /// Globs for further pillar keys whose values are secret. One that begins with `!` exempts.
    pub secret_keys: Vec<String>,
    /// Leave secrets in events and reports. What is stored never has them.
    pub show_secrets: bool,
    /// Who hears about reconnections and is asked for passwords. By default, nobody.
    pub operator: Option<Arc<dyn Operator>>,
}

impl Settings {
    pub(crate) fn names_hosts(&self) -> bool {
        self.local || !self.hosts.is_empty() || !self.entries.is_empty()
    }

    /// `None` for a user with no home.
    pub(crate) fn state_dir(&self) -> Option<PathBuf> {
        let named = |name| env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
        let usual =
            || named("XDG_STATE_HOME").or_else(|| Some(env::home_dir()?.join(".local/state")));
        let given = self.state_dir.clone().or_else(|| named("PUSH_STATE_DIR"));
        given.or_else(|| Some(usual()?.join("push")))
    }

    /// Where `push python install` keeps its virtual environment.
    #[doc(hidden)]
    pub fn python_folder(&self) -> Option<PathBuf> {
        Some(self.state_dir()?.join("python"))
    }
}

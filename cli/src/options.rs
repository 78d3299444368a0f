//! The options that commands share.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use push_executor::{Amount, Error, Job, Settings, Shard, Task};

use crate::output::Output;

#[derive(Args)]
pub(crate) struct Common {
    #[command(flatten)]
    pub(crate) sources: Sources,
    #[command(flatten)]
    login: Login,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    pub(crate) output: Output,
    /// Succeed if every host that was reached succeeded, and at least one was
    #[arg(long, help_heading = "Output")]
    skip_unreachable: bool,
    /// Print only the job's id, and leave it running: see `push jobs`
    #[arg(long = "async", help_heading = "Output")]
    pub(crate) in_background: bool,
    #[command(flatten)]
    store: StoreOptions,
}

#[derive(Args)]
pub(crate) struct StoreOptions {
    /// A PostgreSQL URL for jobs and events [default: PUSH_STORE, else push_store in master, else SQLite in PUSH_STATE_DIR]
    #[arg(long, value_name = "URL", help_heading = "Store")]
    pub(crate) store: Option<String>,
}

/// For commands that need the store and no hosts.
#[derive(Args)]
pub(crate) struct StoreAccess {
    /// The folder with the master file, which may name the store
    #[arg(short, long, value_name = "DIR", help_heading = "Store")]
    config_dir: Option<PathBuf>,
    #[command(flatten)]
    options: StoreOptions,
}

impl StoreAccess {
    pub(crate) fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.config_dir = self.config_dir.clone().or_else(own_config_dir);
        settings.store = self.options.store.clone();
        settings
    }
}

#[derive(Args)]
#[command(next_help_heading = "Hosts and trees")]
pub(crate) struct Sources {
    /// The roster [default: in the config folder, else ./roster, else beside the SLS]
    #[arg(short = 'i', long, value_name = "FILE")]
    roster: Option<PathBuf>,
    /// Hosts without a roster, such as deploy@web[1-3]:2222
    #[arg(short = 'H', long, value_name = "LIST")]
    hosts: Vec<String>,
    /// This machine, without SSH, as the host "local"
    #[arg(long)]
    local: bool,
    /// The folder with Salt's master and roster files [default: ., if it has both]
    #[arg(short, long, value_name = "DIR")]
    config_dir: Option<PathBuf>,
    /// A file root; may be repeated [default: from master, else the SLS file's folder, else .]
    #[arg(long = "root", value_name = "DIR")]
    roots: Vec<PathBuf>,
    /// A pillar root; may be repeated [default: from master, else pillar/ in or beside the root]
    #[arg(long = "pillar-root", value_name = "DIR")]
    pillar_roots: Vec<PathBuf>,
    /// A mapping to merge over every host's pillar; may be repeated
    #[arg(long, value_name = "YAML")]
    pillar: Vec<String>,
    /// Only the I-th of N parts of the targeted hosts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Also hide the values of pillar keys that match this glob, or with !GLOB do not; may be repeated
    #[arg(long = "secret-key", value_name = "GLOB", help_heading = "Secrets")]
    secret_keys: Vec<String>,
    /// Print secrets as they are; the job store still gets none [also: PUSH_SHOW_SECRETS=1]
    #[arg(long, help_heading = "Secrets")]
    show_secrets: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Logging in")]
pub(crate) struct Login {
    /// Use sudo on every host
    #[arg(long)]
    sudo: bool,
    /// Trust and record the keys of hosts that are not yet known; a changed key is still refused
    #[arg(long)]
    accept_new: bool,
    /// A setting as for ssh -o, such as ProxyJump=bastion; may be repeated
    #[arg(short = 'o', long = "ssh-option", value_name = "KEY=VALUE")]
    ssh_options: Vec<String>,
    /// The SSH configuration, as for ssh -F [default: ~/.ssh/config and the system's]
    #[arg(short = 'F', long, value_name = "FILE")]
    ssh_config: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub(crate) struct Limits {
    /// Hosts in flight [default: as many as file descriptors allow]
    #[arg(long, value_name = "N")]
    max_hosts: Option<NonZeroUsize>,
    /// SSH handshakes in progress [default: 64]
    #[arg(long, value_name = "N")]
    max_logins: Option<NonZeroUsize>,
    /// Commands at once on one host [default: 16]
    #[arg(long, value_name = "N")]
    per_host: Option<NonZeroUsize>,
    /// From dialling a host to being logged in [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = limit)]
    connect_timeout: Option<Duration>,
    /// Without a sign of life from a host [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = limit)]
    idle_timeout: Option<Duration>,
    /// For one host's whole job; ends its commands [default: none]
    #[arg(long, value_name = "SECONDS", value_parser = limit)]
    pub(crate) timeout: Option<Duration>,
    /// For another run's lock on a host, or the package manager's [default: 600]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(crate) lock_wait: Option<Duration>,
    /// How much is kept of a command's stdout, and of its stderr [default: 16777216]
    #[arg(long, value_name = "BYTES")]
    max_output: Option<usize>,
}

#[derive(Args)]
pub(crate) struct Targeted {
    /// A glob, a list or a compound expression [default: every host]
    #[arg(short, long, value_name = "EXPR")]
    pub(crate) target: Option<String>,
}

#[derive(Args)]
pub(crate) struct Selection {
    /// A path (site.sls) or a name (nginx.config), or one of Salt's keywords, such as test=True [default: top.sls]
    #[arg(value_name = "SLS")]
    pub(crate) words: Vec<String>,
    #[command(flatten)]
    pub(crate) targeted: Targeted,
}

#[derive(Args)]
pub(crate) struct StateRun {
    /// Report what would change, and change nothing
    #[arg(long)]
    test: bool,
    /// Run each state as soon as its requisites allow, not in Salt's order
    #[arg(long)]
    parallel: bool,
    /// Exit with status 4 if something changed, or would
    #[arg(long)]
    fail_on_change: bool,
    /// Afterwards, remove what push created and no state names any more
    #[arg(long)]
    prune: bool,
    /// Show a dry run, and ask before applying
    #[arg(long)]
    pub(crate) confirm: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Rollout")]
pub(crate) struct Rolling {
    /// Go in waves of this size, in roster order; 1,25% starts with a canary
    #[arg(long, value_name = "N|N%", value_delimiter = ',', value_parser = wave)]
    batch: Vec<Amount>,
    /// Pause between waves
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "batch")]
    batch_wait: Option<Duration>,
    /// Start no further host once more than this many have failed
    #[arg(long, value_name = "N|N%")]
    max_fail: Option<Amount>,
}

impl Common {
    pub(crate) fn settings(&self, job: &Job) -> Settings {
        let mut settings = self.sources.settings(job);
        settings.store = self.store.store.clone();
        self.limits.adjust(&mut settings);
        self.login.adjust(&mut settings);
        // Steps come back to hosts, and so does a rollout that has asked whom its target means.
        settings.release_logins =
            job.rollout.waves.is_empty() && !matches!(job.task, Task::Orchestrate(_));
        settings
    }

    pub(crate) fn adjust(&self, job: &mut Job) -> Result<(), Error> {
        job.timeout = self.limits.timeout;
        job.batching = std::env::var_os("PUSH_NO_BATCHING").is_none_or(|value| value != "1");
        job.lock_wait = self.limits.lock_wait.unwrap_or(job.lock_wait);
        job.rollout.skip_unreachable = self.skip_unreachable;
        self.sources.adjust(job)
    }
}

impl Login {
    pub(crate) fn adjust(&self, settings: &mut Settings) {
        settings.sudo = self.sudo;
        settings.ssh_config = self.ssh_config.clone();
        settings.ssh_options = self.ssh_options.clone();
        let accept_new = self.accept_new.then(|| "StrictHostKeyChecking=accept-new".into());
        settings.ssh_options.extend(accept_new);
    }
}

impl Limits {
    pub(crate) fn adjust(&self, settings: &mut Settings) {
        settings.max_hosts = self.max_hosts;
        settings.max_logins = self.max_logins;
        settings.per_host = self.per_host;
        settings.connect_timeout = self.connect_timeout;
        settings.idle_timeout = self.idle_timeout;
        settings.max_output = self.max_output;
    }
}

impl Sources {
    /// The first of the given options that only suit a single run.
    pub(crate) fn for_one_run(&self) -> Option<&'static str> {
        let given = [
            (!self.pillar.is_empty(), "--pillar"),
            (self.shard.is_some(), "--shard"),
            (self.show_secrets, "--show-secrets"),
        ];
        given.into_iter().find_map(|(is_given, name)| is_given.then_some(name))
    }

    pub(crate) fn names_hosts(&self) -> bool {
        self.roster.is_some() || !self.hosts.is_empty() || self.local
    }

    pub(crate) fn settings(&self, job: &Job) -> Settings {
        let mut settings = Settings::default();
        settings.roster = self.roster.clone();
        settings.hosts = self.hosts.clone();
        settings.local = self.local;
        settings.config_dir =
            self.config_dir.clone().or_else(|| own_config_dir().filter(|_| !self.names_hosts()));
        settings.roots = self.roots.clone();
        settings.pillar_roots = self.pillar_roots.clone();
        settings.sls_files = job.sls_files();
        settings.secret_keys = self.secret_keys.clone();
        settings.show_secrets = self.show_secrets || wants_secrets_shown();
        settings
    }

    pub(crate) fn adjust(&self, job: &mut Job) -> Result<(), Error> {
        job.shard = self.shard;
        self.pillar.iter().try_for_each(|yaml| job.override_pillar(yaml))
    }
}

impl Targeted {
    pub(crate) fn adjust(&self, job: &mut Job) {
        if let Some(target) = &self.target {
            job.target.clone_from(target);
        }
    }
}

impl Selection {
    pub(crate) fn to_show(&self) -> Result<Job, Error> {
        let mut job = Job::show(&self.words)?;
        self.targeted.adjust(&mut job);
        Ok(job)
    }
}

impl StateRun {
    pub(crate) fn adjust(&self, job: &mut Job) {
        job.test |= self.test;
        (job.parallel, job.prune) = (self.parallel, self.prune);
        job.fail_on_change = self.fail_on_change;
    }
}

impl Rolling {
    pub(crate) fn adjust(&self, job: &mut Job) {
        job.rollout.waves = self.batch.clone();
        job.rollout.pause = self.batch_wait.unwrap_or_default();
        job.rollout.max_fail = self.max_fail;
    }
}

pub(crate) fn wants_secrets_shown() -> bool {
    std::env::var_os("PUSH_SHOW_SECRETS").is_some_and(|value| value == "1")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number = text.parse().ok().filter(|number| (0.0..=1e9).contains(number));
    number.map(Duration::from_secs_f64).ok_or("expected a number of seconds, up to 1e9")
}

fn limit(text: &str) -> Result<Duration, &'static str> {
    Some(seconds(text)?).filter(|limit| !limit.is_zero()).ok_or("expected more than 0 seconds")
}

fn wave(text: &str) -> Result<Amount, Error> {
    match text.parse()? {
        Amount::Hosts(0) | Amount::Percent(0) => {
            Err(Error::Argument("a wave cannot be empty".into()))
        }
        size => Ok(size),
    }
}

/// A roster that is read unasked brings the master file beside it.
fn own_config_dir() -> Option<PathBuf> {
    ["roster", "master"].iter().all(|name| Path::new(name).is_file()).then(|| ".".into())
}

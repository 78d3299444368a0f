//! From salt-ssh's options to a job and a fleet.

use std::net::ToSocketAddrs;
use std::path::PathBuf;
use std::time::Duration;

use push_executor::{Error, Fleet, Job, Map, Operator, Question, Settings, Task, map};

use super::flags::{Flags, Login};
use super::path_from;
use crate::options::wants_secrets_shown;
use crate::ui::terminal::{Failure, Terminal};

const CONFIG_DIR: &str = "/etc/salt";
const KEEPALIVE_SECONDS: u16 = 60;
const KEEPALIVE_COUNT: u16 = 3;
const A_YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

impl Flags {
    pub(super) fn job(&self) -> Result<Job, Error> {
        let mut job = match self.words.split_first() {
            None => Job::new(Task::List),
            Some(_) if self.raw_shell => Job::new(Task::Run(self.words.join(" "))),
            Some((function, words)) => {
                Job::call(function, &Vec::from_iter(words.iter().map(|it| self.protected(it))))?
            }
        };
        job.target = self.target.clone().unwrap_or(job.target);
        job.target_type = Some(self.matcher.name().into());
        if self.matcher.name() == "list" && !job.target.contains(',') {
            job.target = Vec::from_iter(job.target.split_whitespace()).join(",");
        }
        Ok(job)
    }

    /// Quotes the value of a keyword that `--no-parse` names, so that YAML gives it back as it is.
    fn protected(&self, word: &str) -> String {
        match word.split_once('=') {
            Some((key, text)) if self.no_parse.iter().any(|name| name.trim() == key) => {
                format!("{key}={}", serde_json::Value::from(text)).replace('#', "\\x23")
            }
            _ => word.to_owned(),
        }
    }

    /// `master` holds settings to lay over that file's.
    pub(super) fn settings(
        &self,
        mut master: Map,
        terminal: &Terminal,
    ) -> Result<Settings, Failure> {
        self.login.set_in(&mut master, terminal)?;
        master.extend(self.ssh_max_procs.map(|limit| ("ssh_max_procs".into(), limit.get().into())));
        let mut settings = Settings::default();
        settings.salt_ssh = Some(master);
        settings.config_dir = (self.config_dir.clone())
            .or_else(|| path_from("SALT_CONFIG_DIR"))
            .or_else(|| Some(PathBuf::from(CONFIG_DIR)).filter(|folder| folder.is_dir()));
        let ssh_config = || Some(std::env::home_dir()?.join(".ssh/config"));
        settings.roster = match self.roster.as_deref() {
            Some("sshconfig") => self.roster_file.clone().or_else(ssh_config),
            _ => self.roster_file.clone(),
        };
        settings.ssh_options = self.login.ssh_options();
        settings.idle_timeout = self.login.idle_timeout();
        settings.show_secrets = self.output.show_secrets || wants_secrets_shown();
        settings.release_logins = true;
        Ok(settings)
    }
}

impl Login {
    fn set_in(&self, master: &mut Map, terminal: &Terminal) -> Result<(), &'static str> {
        let question = Question::hidden("Password: ");
        let typed = self.ssh_askpass.then(|| terminal.ask(&question));
        let typed = typed.map(|it| it.ok_or("--askpass needs a terminal: set PUSH_SSH_PASSWORD"));
        let typed = typed.transpose()?.map(|password| password.reveal().to_owned());
        let given = map! {
            "ssh_user" => self.ssh_user.clone(),
            "ssh_priv" => self.ssh_priv.clone(),
            "ssh_priv_passwd" => self.ssh_priv_passwd.clone(),
            "ssh_passwd" => typed.or(self.ssh_passwd.clone()),
            "ssh_key_deploy" => self.ssh_key_deploy,
            "ssh_sudo" => self.ssh_sudo,
            "ssh_identities_only" => self.ssh_identities_only,
        };
        master.extend(given.into_iter().filter(|(_, value)| value.is_truthy()));
        Ok(())
    }

    fn ssh_options(&self) -> Vec<String> {
        let implied = [
            (self.ignore_host_keys || self.no_host_keys, "StrictHostKeyChecking=no"),
            (self.no_host_keys, "UserKnownHostsFile=/dev/null"),
        ];
        let implied = implied.into_iter().filter(|(is_set, _)| *is_set).map(|(_, it)| it.into());
        implied.chain(self.ssh_options.clone()).collect()
    }

    fn idle_timeout(&self) -> Option<Duration> {
        let (interval, count) = (self.ssh_keepalive_interval, self.ssh_keepalive_count_max);
        let seconds = u64::from(interval.unwrap_or(KEEPALIVE_SECONDS))
            * u64::from(count.unwrap_or(KEEPALIVE_COUNT));
        match self.disable_keepalive || seconds == 0 {
            true => Some(A_YEAR),
            false => interval.or(count).map(|_| Duration::from_secs(seconds)),
        }
    }
}

/// As under salt-ssh, a target that the roster lacks may be a host's own name, after `USER@`.
pub(super) fn open_fleet(mut settings: Settings, job: &mut Job) -> Result<Fleet, Error> {
    let fleet = Fleet::open(&settings)?;
    let lists = |name: &str| fleet.addresses().any(|(id, _)| id == name);
    let is_glob = job.target.contains(['*', '?', '[']);
    if is_glob || job.target_type.as_deref() != Some("glob") || lists(&job.target) {
        return Ok(fleet);
    }
    let (user, host) = job.target.split_once('@').unzip();
    let host = host.unwrap_or(&job.target).to_owned();
    if !lists(&host) {
        if (host.as_str(), 22).to_socket_addrs().is_err() {
            return Ok(fleet);
        }
        settings.roster = None;
        settings.entries = map! { &host => map! { "host" => &host } };
    }
    if let Some((master, user)) = settings.salt_ssh.as_mut().zip(user) {
        master.set("ssh_user", user);
    }
    job.target = host;
    Fleet::open(&settings)
}

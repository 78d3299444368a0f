//! The options of salt-ssh that mean nothing to push, and those that it refuses.

use clap::Args;

use super::flags::LOG_LEVELS;

/// These tune what salt-ssh uploads, caches and logs, and push has none of it.
#[derive(Args)]
pub(super) struct Ignored {
    #[arg(long = "refresh", alias = "refresh-cache", hide = true)]
    refresh_cache: bool,
    #[arg(long, hide = true)]
    extra_filerefs: Option<String>,
    #[arg(long = "min-extra-modules", hide = true)]
    min_extra_mods: Option<String>,
    #[arg(long = "thin-extra-modules", hide = true)]
    thin_extra_mods: Option<String>,
    #[arg(long, hide = true)]
    thin_exclude_saltexts: bool,
    #[arg(short = 'w', long = "wipe", hide = true)]
    ssh_wipe: bool,
    #[arg(short = 'W', long, hide = true)]
    rand_thin_dir: bool,
    #[arg(short = 't', long, alias = "thin", hide = true)]
    regen_thin: bool,
    #[arg(long, hide = true)]
    relenv: bool,
    #[arg(long, hide = true)]
    python2_bin: Option<String>,
    #[arg(long, hide = true)]
    python3_bin: Option<String>,
    #[arg(long, hide = true)]
    hard_crash: bool,
    #[arg(long = "log-file", hide = true)]
    ssh_log_file: Option<String>,
    #[arg(long = "log-file-level", hide = true, value_parser = LOG_LEVELS)]
    log_level_logfile: Option<String>,
}

#[derive(Args)]
pub(super) struct Unsupported {
    #[arg(long, hide = true)]
    jid: Option<String>,
    #[arg(long = "pre-flight", hide = true)]
    ssh_run_pre_flight: bool,
    #[arg(short = 'R', long, hide = true)]
    range: bool,
    #[arg(long, hide = true)]
    delimiter: Option<String>,
    #[arg(long = "remote-port-forwards", hide = true)]
    ssh_remote_port_forwards: Option<String>,
    #[arg(long = "update-roster", hide = true)]
    ssh_update_roster: bool,
    #[arg(long = "scan-ports", hide = true)]
    ssh_scan_ports: Option<String>,
    #[arg(long = "scan-timeout", hide = true)]
    ssh_scan_timeout: Option<String>,
}

impl Unsupported {
    pub(super) fn refuse(&self) -> Result<(), String> {
        let scanning = "list the hosts in a roster, or have a program print one";
        let options = [
            (self.jid.is_some(), "--jid", "push gives each job its id, which -v prints"),
            (self.ssh_run_pre_flight, "--pre-flight", "run the script with cmd.script first"),
            (self.range, "--range", "use a nodegroup"),
            (self.delimiter.as_ref().is_some_and(|it| it != ":"), "--delimiter", "use colons"),
            (self.ssh_remote_port_forwards.is_some(), "--remote-port-forwards", "use ssh -R"),
            (self.ssh_update_roster, "--update-roster", "add the host to the roster yourself"),
            (self.ssh_scan_ports.is_some(), "--scan-ports", scanning),
            (self.ssh_scan_timeout.is_some(), "--scan-timeout", scanning),
        ];
        match options.into_iter().find(|(is_given, ..)| *is_given) {
            Some((_, option, instead)) => Err(format!("push has no {option}: {instead}")),
            None => Ok(()),
        }
    }
}

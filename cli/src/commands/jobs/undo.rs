//! `push jobs undo`.

use std::sync::Arc;

use clap::Args;
use push_executor::{Error, Exit, Job, JobId, Jobs, Rerun, Settings, Task};

use crate::options::{Common, Rolling, Targeted};
use crate::session;
use crate::ui::terminal::{Failure, Terminal};

#[derive(Args)]
pub(crate) struct Undo {
    /// The job, as `push jobs list` or `push history` has it
    id: JobId,
    #[command(flatten)]
    targeted: Targeted,
    /// Report what would be put back, and change nothing
    #[arg(long)]
    test: bool,
    /// Show a dry run, and ask before undoing
    #[arg(long)]
    confirm: bool,
    #[command(flatten)]
    rolling: Rolling,
    #[command(flatten)]
    common: Common,
}

impl Undo {
    pub(super) fn run(mut self, terminal: &Arc<Terminal>) -> Result<Exit, Failure> {
        self.common.output.confirm = self.confirm;
        let plan = async || {
            let plan = self.plan().await?;
            if plan.is_none() {
                terminal.notice(format_args!("job {} has changed nothing", self.id));
            }
            Ok(plan)
        };
        session::run_planned(plan, &self.common.output, self.common.in_background, terminal)
    }

    /// Without the job in this store, the hosts' own logs tell.
    async fn plan(&self) -> Result<Option<(Settings, Job)>, Failure> {
        let mut job = Job::new(Task::Undo { job: self.id.clone(), hosts: None });
        self.targeted.adjust(&mut job);
        self.rolling.adjust(&mut job);
        self.common.adjust(&mut job)?;
        job.test = self.test;
        let mut settings = self.common.settings(&job);
        match Jobs::open(&settings).await?.to_undo(&self.id).await {
            Err(Error::NoSuchJob(_)) => {}
            Ok(None) => return Ok(None),
            Ok(Some(rerun)) => {
                job.task = rerun.job.task.clone();
                if !self.common.sources.names_hosts() {
                    adopt_hosts(&mut settings, rerun);
                }
            }
            Err(error) => return Err(error.into()),
        }
        Ok(Some((settings, job)))
    }
}

/// Finds the hosts and logs in as the job did, if its folder is on this machine.
fn adopt_hosts(settings: &mut Settings, Rerun { settings: stored, folder, .. }: Rerun) {
    if !folder.is_dir() {
        return;
    }
    let beside = |file: &std::path::Path| Some(folder.join(file).parent()?.join("roster"));
    let usual = stored
        .config_dir
        .iter()
        .map(|it| folder.join(it).join("roster"))
        .chain([folder.join("roster")]);
    let mut usual = usual.chain(stored.sls_files.iter().filter_map(|it| beside(it)));
    let is_named = stored.local || !stored.hosts.is_empty() || !stored.entries.is_empty();
    settings.config_dir =
        settings.config_dir.take().or(stored.config_dir.as_ref().map(|it| folder.join(it)));
    settings.roster = stored.roster.as_ref().map(|it| folder.join(it));
    if settings.roster.is_none() && settings.config_dir.is_none() && !is_named {
        settings.roster = usual.find(|path| path.is_file());
    }
    settings.roots.extend(stored.roots.iter().map(|it| folder.join(it)).filter(|it| it.is_dir()));
    settings.ssh_config =
        settings.ssh_config.take().or(stored.ssh_config.map(|it| folder.join(it)));
    settings.ssh_options.extend(stored.ssh_options);
    settings.sudo |= stored.sudo;
    (settings.hosts, settings.entries) = (stored.hosts, stored.entries);
    (settings.local, settings.salt_ssh, settings.store) =
        (stored.local, stored.salt_ssh, stored.store);
}

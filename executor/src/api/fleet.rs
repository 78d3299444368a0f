use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use push_modules::Registry;
use push_value::Value;

use crate::config::FleetConfig;
use crate::history::Jobs;
use crate::model::{Error, Job, Settings, Task};

const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

/// Hosts, the trees for them, and a pool of logins that all jobs share. Cheap to clone.
#[derive(Clone)]
pub struct Fleet(pub(crate) Arc<FleetConfig>);

impl Fleet {
    /// Reads the roster and the `master` file. It connects to nothing.
    pub fn open(settings: &Settings) -> Result<Self, Error> {
        Ok(Self(FleetConfig::read(settings, None)?))
    }

    /// The same fleet with its roster, `master` file and SSH files read again. The two share logins
    /// and store.
    pub fn reload(&self) -> Result<Self, Error> {
        self.0.reload().map(Self)
    }

    /// The store that this fleet records its jobs in.
    pub async fn jobs(&self) -> Result<Jobs, Error> {
        self.0.store.jobs().await.cloned()
    }

    /// Refuses a call of a function that neither push nor the tree has.
    #[doc(hidden)]
    pub fn check_function(&self, job: &Job) -> Result<(), Error> {
        let Task::Call { function, .. } = &job.task else { return Ok(()) };
        if Registry::built_in().lack_of(function).is_none() {
            return Ok(());
        }
        let tree = self.0.layout.tree(self.0.layout.fetch_git(job.pillarenv.as_deref())?);
        Registry::new(tree).lack_of(function).map_or(Ok(()), |lack| Err(Error::Argument(lack)))
    }

    /// The file on this machine that a place in a job's results means.
    #[doc(hidden)]
    pub fn locate(
        &self,
        place: &push_compiler::Place,
        saltenv: Option<&str>,
    ) -> Option<std::path::PathBuf> {
        self.0.layout.locate(&place.file, saltenv.unwrap_or("base"))
    }

    /// Each host's id and its name or address, in roster order.
    #[doc(hidden)]
    pub fn addresses(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.inventory.entries().map(|entry| (entry.id.as_str(), entry.host.as_str()))
    }

    #[doc(hidden)]
    pub fn roster_file(&self) -> Option<&Path> {
        self.0.layout.roster.as_deref()
    }

    /// A setting of the `master` file, unless it is null.
    #[doc(hidden)]
    pub fn master_setting(&self, name: &str) -> Option<&Value> {
        self.0.layout.master.opts.get(name).filter(|value| !value.is_null())
    }

    /// Logs out of every host. What a silent one fails to tidy up in time, a later run removes.
    pub async fn close(self) {
        let _ = tokio::time::timeout(CLOSE_TIMEOUT, self.0.connections.pool.close()).await;
    }
}

//! Controllers: the processes that run jobs and reactions, and whether they still live.

use crate::folder::{self, Presence};
use crate::lease::{self, Lease};
use crate::{Error, Location, Store};

pub(crate) struct Controller {
    id: String,
    _life: Life,
}

#[expect(dead_code, reason = "held for what dropping it does")]
enum Life {
    Presence(Presence),
    Lease(Lease),
}

impl Store {
    /// This store's id as a controller. It is alive from the first call until the last clone of the
    /// store is dropped, or the process ends.
    pub async fn controller(&self) -> Result<&str, Error> {
        let config = self.config();
        let enlist = || async {
            let id = format!("{:016x}", rand::random::<u64>());
            let life = match &config.location {
                Location::Folder(folder) => Life::Presence(Presence::claim(folder, &id)?),
                Location::Postgres(url) => Life::Lease(Lease::take(url, config, &id).await?),
            };
            Ok::<_, Error>(Controller { id, _life: life })
        };
        Ok(&self.0.controller.get_or_try_init(enlist).await?.id)
    }

    /// One that was only cut off from PostgreSQL may come back. So take its work with
    /// `UPDATE ... WHERE controller = $former`, and let every write check who the owner is.
    pub async fn is_alive(&self, controller: &str) -> Result<bool, Error> {
        if self.0.controller.get().is_some_and(|own| own.id == controller) {
            return Ok(true);
        }
        match &self.config().location {
            Location::Folder(folder) => folder::is_present(folder, controller),
            Location::Postgres(_) => {
                let count = sqlx::query_scalar::<_, i64>(lease::IS_ALIVE).bind(controller);
                Ok(self.read(count.fetch_one(self.pool())).await? > 0)
            }
        }
    }

    /// Forgets the controllers that died long ago.
    pub(crate) async fn sweep_controllers(&self) -> Result<(), Error> {
        match &self.config().location {
            Location::Folder(folder) => folder::sweep(folder),
            Location::Postgres(_) => {
                let sweep = sqlx::query(
                    "DELETE FROM controllers WHERE expires < (extract(epoch FROM now()) - 3600) * 1000",
                );
                self.read(sweep.execute(self.pool())).await?;
            }
        }
        Ok(())
    }
}

/// This controller as people know it: its machine and process.
pub fn process_name() -> String {
    let machine = nix::unistd::gethostname().unwrap_or_default();
    format!("{} (pid {})", machine.display(), std::process::id())
}

//! Controllers: the processes that run jobs and reactions, and whether they still live.

use super::Store;
use crate::config::Location;
use crate::database::folder::Presence;
use crate::database::lease::Lease;
use crate::database::{folder, lease};
use crate::error::Error;

pub(crate) struct Controller {
    id: String,
    _liveness: Liveness,
}

#[expect(dead_code, reason = "held for what dropping it does")]
enum Liveness {
    Presence(Presence),
    Lease(Lease),
}

impl Store {
    /// This store's id as a controller. It is alive from the first call until the last clone of the
    /// store is dropped, or the process ends.
    pub async fn controller(&self) -> Result<&str, Error> {
        let config = self.config();
        let register = || async {
            let id = format!("{:016x}", rand::random::<u64>());
            let liveness = match &config.location {
                Location::Folder(folder) => Liveness::Presence(Presence::claim(folder, &id)?),
                Location::Postgres(url) => Liveness::Lease(Lease::take(url, config, &id).await?),
            };
            Ok::<_, Error>(Controller { id, _liveness: liveness })
        };
        Ok(&self.0.controller.get_or_try_init(register).await?.id)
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

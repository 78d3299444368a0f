//! Whose commands a session runs, so that a later try can find those that an earlier one left.
//!
//! A record's id is a stem, a digest of the command and a count. The stem is the day, a digest of
//! the owner's name and a random token.

use sha2::{Digest, Sha256};

use crate::scope::command_digest;
use crate::job::{self, Job, only};
use crate::session::Lease;
use crate::{Command, Error, Session, locked};

/// The piece of work that a session's commands belong to.
pub struct Owner {
    /// Unique to one try on one host.
    pub name: String,
    /// Variables that each of its commands inherits.
    pub environment: Vec<(&'static str, String)>,
}

/// What to do with a command that an earlier try left, once it has exited with 0.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leftovers {
    /// Its output is the answer when the session is asked for the same command.
    Adopt,
    Discard,
}

impl Session {
    /// Call it before the session's first command. Only the first call counts.
    pub fn set_owner(&self, owner: Owner) {
        self.0.owner.get_or_init(|| owner);
    }

    /// Waits until every command that these owners left on the host has exited.
    /// [`Session::abort`] ends the commands that it was waiting for.
    pub async fn await_leftovers(&self, owners: &[String], then: Leftovers) -> Result<(), Error> {
        let list = job::list(owners.iter().map(|name| prefix(name)));
        let listing = only(self.ask(&[list]).await?)?.text().into_owned();
        let unknown = Command::default();
        let jobs: Vec<_> =
            listing.lines().map(|id| Job::new(&self.0.login, &unknown, id.to_owned())).collect();
        jobs.iter().for_each(|job| self.0.note_running(job));
        for mut job in jobs {
            // A record with no runner and no status is of a command that died with its host.
            if let Err(error) = job.await_exit().await {
                let recall = job::recall(&job.id, &job.progress.borrow());
                if only(self.ask(&[recall]).await?)?.succeeded() {
                    return Err(error);
                }
            }
            if then == Leftovers::Adopt && job.progress.borrow().status == Some(0) {
                self.0.note_ended(&job.id);
                locked(&self.0.adoptable).push(job.id);
            } else {
                self.0.forget(job.id);
            }
        }
        Ok(())
    }
}

impl Lease {
    pub(crate) fn new_stem(&self) -> String {
        job::new_id(&prefix(self.owner.get().map_or("", |owner| &owner.name)))
    }

    /// The record of an earlier try's success with this command. Each is given once.
    pub(crate) fn adopt(&self, identity: &[u8]) -> Option<String> {
        let mut records = locked(&self.adoptable);
        let position = records.iter().position(|id| {
            let parts = id.split_at_checked(self.new_stem().len());
            parts.is_some_and(|(stem, rest)| rest.starts_with(&command_digest(stem, identity)))
        })?;
        Some(records.remove(position))
    }

    /// The command with its owner's variables, unless there are none.
    pub(crate) fn with_environment(&self, command: &Command) -> Option<Command> {
        let variables = &self.owner.get().filter(|it| !it.environment.is_empty())?.environment;
        let inherit = |command: Command, (name, value): &(&str, String)| {
            command.inheriting(name, Some(value))
        };
        Some(variables.iter().fold(command.clone(), inherit))
    }
}

fn prefix(owner: &str) -> String {
    hex::encode(&Sha256::digest(owner)[..8])
}

//! Whose commands a session runs, so that a later try can find those that an earlier one left.

use super::{Session, SessionState};
use crate::error::Error;
use crate::process::record;
use crate::script::Command;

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
        self.state.owner.get_or_init(|| owner);
    }

    /// Waits until every command that these owners left on the host has exited.
    /// [`Session::abort`] ends the commands that it was waiting for.
    pub async fn await_leftovers(&self, owners: &[String], then: Leftovers) -> Result<(), Error> {
        let prefixes: Vec<_> = owners.iter().map(|name| record::owner_prefix(name)).collect();
        for mut process in self.state.find_processes(&prefixes).await? {
            // A record with no runner and no status is of a command that died with its host.
            if let Err(error) = process.await_exit().await
                && process.poll().await?
            {
                return Err(error);
            }
            if then == Leftovers::Adopt && process.progress.borrow().status == Some(0) {
                self.state.note_ended(&process.id);
                self.state.adoptable.lock().push(process.id);
            } else {
                self.state.forget(process.id);
            }
        }
        Ok(())
    }
}

impl SessionState {
    pub(super) fn new_stem(&self) -> String {
        record::new_stem(self.owner.get().map_or("", |owner| &owner.name))
    }

    /// The record of an earlier try's success with this command. Each is given once.
    pub(super) fn adopt(&self, identity: &[u8]) -> Option<String> {
        let mut records = self.adoptable.lock();
        let position = records.iter().position(|id| record::is_of(id, identity))?;
        Some(records.remove(position))
    }

    /// The command with its owner's variables, unless there are none.
    pub(super) fn with_environment(&self, command: &Command) -> Option<Command> {
        let variables = &self.owner.get().filter(|it| !it.environment.is_empty())?.environment;
        let inherit = |command: Command, (name, value): &(&str, String)| {
            command.inheriting(name, Some(value))
        };
        Some(variables.iter().fold(command.clone(), inherit))
    }
}

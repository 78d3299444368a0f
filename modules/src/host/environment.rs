//! Variables that a run has set for all its later commands.

use parking_lot::{Mutex, MutexGuard};

use indexmap::IndexMap;
use push_transport::Command;

/// Each name with its value, or `None` to unset it.
pub(crate) type Variables = IndexMap<String, Option<String>>;

/// They are kept on the controller, so that they outlast a dropped link and end with the job.
#[derive(Default)]
pub(crate) struct Environment(Mutex<Variables>);

impl Environment {
    pub(crate) fn set(&self, variables: Variables) {
        self.variables().extend(variables);
    }

    /// The command's own variables win.
    pub(crate) fn around(&self, command: &Command) -> Command {
        let inherit = |command: Command, (name, value): (&String, &Option<String>)| {
            command.inheriting(name, value.as_deref())
        };
        self.variables().iter().fold(command.clone(), inherit)
    }

    pub(crate) fn variables(&self) -> MutexGuard<'_, Variables> {
        self.0.lock()
    }
}

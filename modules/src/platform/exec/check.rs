//! A file's `check_cmd`.

use std::path::PathBuf;

use push_transport::{Command, End, Output};
use serde::{Deserialize, Serialize};

use crate::edit::apply_edits;
use crate::fs::{Edit, Operation};
use crate::host::Host;
use crate::result::Error;

/// The op that lets a user's command reject new content. It is taken to change nothing.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ContentCheck {
    /// It ends in the path of the candidate.
    pub(crate) text: String,
    pub(crate) candidate: PathBuf,
}

impl ContentCheck {
    pub(crate) fn command(&self) -> Command {
        Command::shell(&self.text).keyed_by_index()
    }

    pub(crate) fn removal(&self) -> Edit {
        Edit::unchecked(self.candidate.clone(), Operation::Remove)
    }

    /// A candidate that is accepted is left for the next op to remove.
    pub(crate) async fn conclude(&self, host: &Host, output: Output) -> Result<(), Error> {
        if output.end == End::Exited(0) {
            return Ok(());
        }
        apply_edits(host, &[self.removal()]).await?;
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Err(Error::failed(format!("check_cmd rejected the new content\n{said}").trim_end()))
    }
}

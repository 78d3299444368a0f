//! Running the host's own programs, whose failure is the failure of the state.

use push_transport::{Command, End, Output, Reply, Script};

use super::Host;
use crate::fs::STALE;
use crate::result::{Error, Stale};

/// A shell's status for a program that it cannot find.
pub(crate) const NOT_FOUND: i32 = 127;

impl Host {
    /// Runs `script` detached and at most once, and gives what it printed.
    pub(crate) async fn run_tool(&self, script: Script) -> Result<String, Error> {
        stdout_of(self.run(&Command::script(script)).await?)
    }
}

/// What a program printed, or its complaint if it failed.
pub(crate) fn stdout_of(output: Output) -> Result<String, Error> {
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let ending = match output.end {
        End::Exited(0) | End::Backgrounded => return Ok(stdout.into_owned()),
        End::NotStarted(reason) => return Err(Error::Failed(reason)),
        End::TimedOut => return Err(Error::failed("the command ran out of time")),
        End::Exited(status) => format!("the command failed with status {status}"),
    };
    let message = [stderr.trim(), stdout.trim()].into_iter().find(|text| !text.is_empty());
    Err(Error::failed(message.unwrap_or(&ending)))
}

/// What the reply of a script that failed means.
pub(crate) fn script_error(reply: &Reply) -> Error {
    match reply.text().trim() {
        path if reply.status == STALE => Error::Stale(Stale::new(path)),
        "" => Error::Failed(format!("the change failed with status {}", reply.status)),
        busy if busy.ends_with("resource busy") => Error::Failed(format!(
            "{busy}\nA mounted file cannot be replaced; set `in_place: True`."
        )),
        message => Error::failed(message),
    }
}

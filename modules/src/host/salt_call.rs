//! `salt-call` for users' commands. A stand-in leaves its words in a folder, where the controller
//! looks for them while the command runs.

use std::convert::Infallible;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use push_transport::{Command, Input, Library, Output, Script};

use super::{Controller, Host, ask};
use crate::result::Error;

static CALLS: Library = Library::new("salt-calls", include_str!("salt-calls.sh"));
const STAND_IN: &str = include_str!("salt-call.sh");
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// Set once any of the run's commands may reach `salt-call` through a script.
#[derive(Default)]
struct Offered(AtomicBool);

/// Whether a line of `text` has `salt-call` and then a function, unlike `which salt-call`.
pub fn uses_salt_call(text: &str) -> bool {
    let is_name = |part: &str| part.starts_with(char::is_alphabetic) && !part.contains('/');
    let is_function = |word: &str| {
        word.split_once('.').is_some_and(|(one, other)| is_name(one) && is_name(other))
    };
    text.split("salt-call").skip(1).any(|rest| {
        let end = rest.match_indices(['\n', '|', ';']).find(|(at, _)| !rest[..*at].ends_with('\\'));
        rest[..end.map_or(rest.len(), |(at, _)| at)].split([' ', '"', '\'']).any(is_function)
    })
}

impl Host {
    /// Gives all later commands of the run a `salt-call`, and not only those that name it.
    pub fn offer_salt_call(&self) {
        self.per_run::<Offered>().0.store(true, Ordering::Relaxed);
    }

    /// Another user gets none, as it would act with the login's rights.
    pub(crate) fn needs_salt_call(&self, command: &Command) -> bool {
        command.foreground_words().is_some_and(|words| {
            words.iter().any(|word| uses_salt_call(&String::from_utf8_lossy(word)))
                || self.per_run::<Offered>().0.load(Ordering::Relaxed)
        })
    }

    /// Whether a user's command needs nothing of the controller until it has exited.
    pub(crate) fn can_stage(&self, command: &Command) -> bool {
        command.can_be_staged() && !self.needs_salt_call(command)
    }

    /// Runs a user's command, at most once.
    pub(crate) async fn run_users(&self, command: Command) -> Result<Output, Error> {
        self.with_salt_call(command, |command| async move { self.run(&command).await }).await
    }

    /// Serves `salt-call` for as long as `run` takes, if the command needs that.
    pub async fn with_salt_call<T, E, F>(
        &self,
        command: Command,
        run: impl FnOnce(Command) -> F,
    ) -> Result<T, E>
    where
        E: From<Error>,
        F: Future<Output = Result<T, E>>,
    {
        let Some(controller) = self.controller().filter(|_| self.needs_salt_call(&command)) else {
            return run(command).await;
        };
        let (folder, programs) = (self.scratch_path().await?, self.cache_folder().join("bin"));
        let install = Script::call(&CALLS, "offer_calls")
            .args([&programs, &folder].map(|it| it.as_os_str().as_bytes()));
        self.perform(&[install.input(Input::Bytes(STAND_IN.into()))]).await?;
        // The host's own Salt comes first, if it has one.
        let command = command
            .append_path(programs.as_os_str().as_bytes())
            .env("PUSH_CALLS", folder.as_os_str().as_bytes());
        tokio::select! {
            biased;
            result = run(command.keyed_by_index()) => result,
            Err(error) = Box::pin(self.serve_calls(controller, &folder)) => Err(error.into()),
        }
    }

    async fn serve_calls(
        &self,
        controller: &dyn Controller,
        folder: &Path,
    ) -> Result<Infallible, Error> {
        let (folder, mut pause) = (folder.as_os_str().as_bytes(), FIRST_PAUSE);
        loop {
            tokio::time::sleep(pause).await;
            let reply = ask(self, Script::call(&CALLS, "next_call").arg(folder)).await?;
            let words: Vec<_> = reply.text().split_terminator('\0').map(str::to_owned).collect();
            let Some((name, words)) = words.split_first().filter(|_| reply.succeeded()) else {
                pause = LONGEST_PAUSE.min(pause * 2);
                continue;
            };
            let (status, output) = match controller.salt_call(self, words).await {
                Ok((status, output)) => (status.to_string(), output),
                Err(complaint) => ("refused".into(), format!("salt-call: {complaint}\n")),
            };
            let answer = Script::call(&CALLS, "answer_call").arg(folder).arg(name).arg(status);
            self.perform(&[answer.input(Input::Bytes(output.into()))]).await?;
            pause = FIRST_PAUSE;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::uses_salt_call;

    #[test]
    fn only_a_call_of_a_function_counts() {
        for text in ["salt-call event.send a", "x=$(salt-call --out json \\\n 'pillar.get' a)"] {
            assert!(uses_salt_call(text), "{text}");
        }
        for text in ["which salt-call || sh install.sh", "salt-call --version", "ls salt-call /a.b"]
        {
            assert!(!uses_salt_call(text), "{text}");
        }
    }
}

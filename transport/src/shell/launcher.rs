//! From the login shell to `sh`, through sudo or doas if need be.

use std::time::Duration;

use futures::{SinkExt, StreamExt};
use memchr::memmem;
use tokio::time::timeout;

use super::token;
use crate::config::{Endpoint, Escalation, Method, Prompter, Route};
use crate::error::Error;
use crate::link::{OutputTail, PipeEvent, Pipes};

/// How one serving shell is started.
pub(crate) struct Launcher<'a> {
    escalation: Option<&'a Escalation>,
    pub(crate) tty: bool,
    /// Printed once the way is clear. Until then, input could be taken for a password.
    ready: String,
    prompt: String,
}

impl<'a> Launcher<'a> {
    pub(crate) fn new(endpoint: &'a Endpoint) -> Result<Self, Error> {
        let escalation = endpoint.escalation.as_ref();
        let doas = escalation.filter(|escalation| escalation.method == Method::Doas);
        // doas reads a password from nothing but a terminal.
        let tty = endpoint.tty || doas.is_some_and(|doas| doas.password.is_some());
        if tty && endpoint.route == Route::Local {
            return Err(Error::Config(
                "a local host cannot have a terminal, which `tty` and a doas password need".into(),
            ));
        }
        // The name is read by an unknown shell, so it must mean the same to all of them.
        let plain = |byte: u8| {
            byte.is_ascii_alphanumeric() || b"._-@$#".contains(&byte) || !byte.is_ascii()
        };
        if let Some(user) = escalation.and_then(|escalation| escalation.user.as_ref())
            && (user.is_empty() || !user.bytes().all(plain))
        {
            return Err(Error::Config(format!("{user:?} is not a user name")));
        }
        let prompt =
            if doas.is_some() { "doas (".to_owned() } else { format!("push-password-{}", token()) };
        Ok(Self { escalation, tty, ready: format!("push-ready-{}", token()), prompt })
    }

    /// A line that sh, fish and tcsh all read alike.
    pub(crate) fn command(&self) -> String {
        let Self { ready, prompt, .. } = self;
        // A shell that reads from a terminal would turn interactive. Not `cat`: BusyBox's
        // splices, and then keeps the pipe locked while it waits for the terminal.
        let shell = match self.tty {
            true => format!("/bin/sh -c 'stty raw -echo; echo {ready}; dd bs=65536 | /bin/sh'"),
            false if self.escalation.is_some() => {
                format!("/bin/sh -c 'echo {ready}; exec /bin/sh'")
            }
            false => "/bin/sh".to_owned(),
        };
        let Some(Escalation { method, user, .. }) = self.escalation else {
            return format!("exec {shell}");
        };
        let user = user.as_ref().map(|user| format!(" -u '{user}'")).unwrap_or_default();
        match method {
            Method::Sudo => format!("exec sudo -H -S -p {prompt}{user} {shell}"),
            Method::Doas if self.tty => format!("exec doas{user} {shell}"),
            Method::Doas => format!("exec doas -n{user} {shell}"),
        }
    }

    /// Waits until `sh` reads the input. Nothing that sudo says is interpreted, in any language:
    /// only our own prompt and our own word count.
    pub(crate) async fn escalate(
        &self,
        pipes: &mut Pipes,
        prompter: &Prompter,
        max_wait: Duration,
    ) -> Result<(), Error> {
        if self.escalation.is_none() && !self.tty {
            return Ok(());
        }
        let mut output = OutputTail::default();
        let mut answered = false;
        loop {
            let Ok(event) = timeout(max_wait, self.expect(pipes, &mut output)).await else {
                return Err(self.failure(
                    &output,
                    &format!("did not answer within {max_wait:?} (--idle-timeout)"),
                ));
            };
            match event? {
                Expected::Ready => return Ok(()),
                Expected::Prompt if answered => {
                    return Err(self.failure(&output, "did not accept the password"));
                }
                Expected::Prompt => answered = true,
            }
            let password = match self.escalation.and_then(|escalation| escalation.password.clone())
            {
                Some(password) => Some(password),
                None => prompter.ask_once(&format!("Password for {}: ", self.program())).await,
            };
            let password = password
                .ok_or_else(|| self.failure(&output, "asks for a password, and none was given"))?;
            if password.reveal().contains(['\n', '\r', '\0']) {
                return Err(Error::Config(format!(
                    "the password for {} has more than one line",
                    self.program()
                )));
            }
            let _ = pipes.input.send(format!("{}\n", password.reveal()).into()).await;
        }
    }

    async fn expect(&self, pipes: &mut Pipes, output: &mut OutputTail) -> Result<Expected, Error> {
        let ready = format!("{}\n", self.ready);
        let mut recent = Vec::new();
        loop {
            let bytes = match pipes.output.next().await.unwrap_or(PipeEvent::Dropped) {
                PipeEvent::Stdout(bytes) | PipeEvent::Stderr(bytes) => bytes,
                PipeEvent::Exit(how) => {
                    return Err(self.failure(output, &format!("failed ({how})")));
                }
                PipeEvent::Dropped | PipeEvent::Silence(_) => {
                    return Err(Error::Lost("the connection dropped just after the login".into()));
                }
            };
            output.push(&bytes);
            recent.extend(bytes.iter().filter(|&&byte| byte != b'\r'));
            if memmem::find(&recent, ready.as_bytes()).is_some() {
                return Ok(Expected::Ready);
            }
            if memmem::find(&recent, self.prompt.as_bytes()).is_some() {
                return Ok(Expected::Prompt);
            }
            recent.drain(..recent.len().saturating_sub(ready.len() + self.prompt.len()));
        }
    }

    fn program(&self) -> &'static str {
        match self.escalation.map(|escalation| escalation.method) {
            Some(Method::Sudo) => "sudo",
            Some(Method::Doas) => "doas",
            None => "the login shell",
        }
    }

    fn failure(&self, output: &OutputTail, what: &str) -> Error {
        let mut output = output.clone();
        if self.program() == "sudo" {
            output.remove(&self.prompt);
        }
        let message = output.explain(&format!("{} {what}", self.program()));
        if self.escalation.is_some() { Error::Escalation(message) } else { Error::NoShell(message) }
    }
}

enum Expected {
    Ready,
    Prompt,
}

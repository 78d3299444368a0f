//! From the login shell to `sh`, through sudo or doas if need be.

use std::time::Duration;

use futures::{SinkExt, StreamExt};
use memchr::memmem;
use tokio::time::timeout;

use crate::operator::Desk;
use crate::wire::{Heard, Tail, Wire};
use crate::{Endpoint, Error, Escalation, Method, Route, token};

/// How one serving shell is started.
pub(crate) struct Start<'a> {
    escalation: Option<&'a Escalation>,
    pub(crate) tty: bool,
    /// Printed once the way is clear. Until then, input could be taken for a password.
    ready: String,
    prompt: String,
}

impl<'a> Start<'a> {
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

    /// Waits until `sh` reads the wire. Nothing that sudo says is interpreted, in any language:
    /// only our own prompt and our own word count.
    pub(crate) async fn escalate(
        &self,
        wire: &mut Wire,
        desk: &Desk,
        patience: Duration,
    ) -> Result<(), Error> {
        if self.escalation.is_none() && !self.tty {
            return Ok(());
        }
        let mut said = Tail::default();
        let mut answered = false;
        loop {
            let Ok(heard) = timeout(patience, self.listen(wire, &mut said)).await else {
                return Err(self.failure(
                    &said,
                    &format!("did not answer within {patience:?} (--idle-timeout)"),
                ));
            };
            match heard? {
                Cue::Ready => return Ok(()),
                Cue::Prompt if answered => {
                    return Err(self.failure(&said, "did not accept the password"));
                }
                Cue::Prompt => answered = true,
            }
            let password = match self.escalation.and_then(|escalation| escalation.password.clone())
            {
                Some(password) => Some(password),
                None => desk.ask_once(&format!("Password for {}: ", self.program())).await,
            };
            let password = password
                .ok_or_else(|| self.failure(&said, "asks for a password, and none was given"))?;
            if password.reveal().contains(['\n', '\r', '\0']) {
                return Err(Error::Config(format!(
                    "the password for {} has more than one line",
                    self.program()
                )));
            }
            let _ = wire.input.send(format!("{}\n", password.reveal()).into()).await;
        }
    }

    async fn listen(&self, wire: &mut Wire, said: &mut Tail) -> Result<Cue, Error> {
        let ready = format!("{}\n", self.ready);
        let mut recent = Vec::new();
        loop {
            let bytes = match wire.output.next().await.unwrap_or(Heard::Dropped) {
                Heard::Stdout(bytes) | Heard::Stderr(bytes) => bytes,
                Heard::Exit(how) => return Err(self.failure(said, &format!("failed ({how})"))),
                Heard::Dropped | Heard::Silence(_) => {
                    return Err(Error::Lost("the connection dropped just after the login".into()));
                }
            };
            said.push(&bytes);
            recent.extend(bytes.iter().filter(|&&byte| byte != b'\r'));
            if memmem::find(&recent, ready.as_bytes()).is_some() {
                return Ok(Cue::Ready);
            }
            if memmem::find(&recent, self.prompt.as_bytes()).is_some() {
                return Ok(Cue::Prompt);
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

    fn failure(&self, said: &Tail, what: &str) -> Error {
        let mut said = said.clone();
        if self.program() == "sudo" {
            said.remove(&self.prompt);
        }
        let message = said.explain(&format!("{} {what}", self.program()));
        if self.escalation.is_some() { Error::Escalation(message) } else { Error::NoShell(message) }
    }
}

enum Cue {
    Ready,
    Prompt,
}

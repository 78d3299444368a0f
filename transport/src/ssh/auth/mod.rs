//! Proving who we are. Servers allow few tries, so what was asked for by name goes first.

mod by_key;
mod by_password;

use std::sync::Arc;

use russh::MethodKind;
use russh::client::{AuthResult, Handle};

use super::agent::Agent;
use super::connect::{AttemptError, Handler};
use super::keys::{Content, KeyFile, Keys};
use super::server::Credentials;
use crate::config::Prompter;
use crate::link::ConnectTimer;

enum Try {
    File(Arc<KeyFile>),
    Agent,
    Password,
    Keyboard,
}

impl Try {
    fn method(&self) -> MethodKind {
        match self {
            Self::File(_) | Self::Agent => MethodKind::PublicKey,
            Self::Password => MethodKind::Password,
            Self::Keyboard => MethodKind::KeyboardInteractive,
        }
    }
}

pub(super) struct Authentication<'a> {
    handle: &'a mut Handle<Handler>,
    credentials: &'a Credentials,
    timer: &'a mut ConnectTimer,
    prompter: Option<&'a Prompter>,
    agent: Option<Option<Agent>>,
    /// What the server would go on with, once it has said so.
    offered: Option<Vec<MethodKind>>,
    password_sent: bool,
    /// A challenge would only ask for it again.
    password_refused: bool,
    /// What was tried, for the error message.
    tried: Vec<String>,
}

/// Whether we are in.
type Step = Result<bool, AttemptError>;

impl<'a> Authentication<'a> {
    pub(super) fn new(
        handle: &'a mut Handle<Handler>,
        credentials: &'a Credentials,
        timer: &'a mut ConnectTimer,
        prompter: &'a Prompter,
    ) -> Self {
        let prompter = credentials.may_ask.then_some(prompter);
        Self {
            handle,
            credentials,
            timer,
            prompter,
            agent: None,
            offered: None,
            password_sent: false,
            password_refused: false,
            tried: Vec::new(),
        }
    }

    /// Returns whether we are in. `passwords` is off for a server whose key has changed.
    pub(super) async fn run(&mut self, keys: &Keys, passwords: bool) -> Step {
        let mut plan = self.plan(keys);
        plan.retain(|next| self.credentials.methods.contains(&next.method()));
        plan.retain(|next| passwords || next.method() == MethodKind::PublicKey);
        while let Some(index) = plan.iter().position(|next| self.offers(next.method())) {
            // A key may be offered blindly, which saves a round trip. A password may not.
            let done = if self.offered.is_none() && plan[index].method() != MethodKind::PublicKey {
                self.probe().await?
            } else {
                match plan.remove(index) {
                    Try::File(file) => self.try_file(&file).await?,
                    Try::Agent => self.try_agent().await?,
                    Try::Password => self.try_password().await?,
                    Try::Keyboard => self.try_keyboard().await?,
                }
            };
            if done {
                return Ok(true);
            }
        }
        Ok(self.offered.is_none() && self.probe().await?)
    }

    pub(super) fn has_sent_password(&self) -> bool {
        self.password_sent
    }

    /// Why we are not in.
    pub(super) fn report(&self) -> String {
        let tried = match self.tried.as_slice() {
            [] => "there is no key or password to try".to_owned(),
            tried => format!("tried {}", tried.join(", ")),
        };
        match self.offered.iter().flatten().map(String::from).collect::<Vec<_>>().as_slice() {
            [] => tried,
            offered => format!("{tried}; the server takes {}", offered.join(", ")),
        }
    }

    fn plan(&self, keys: &Keys) -> Vec<Try> {
        let Credentials { keys_named, passphrase, password, .. } = self.credentials;
        let files = self.credentials.keys.iter().map(|path| keys.get(path, passphrase.as_ref()));
        let files = files.filter(|file| *keys_named || !matches!(file.content, Content::Missing));
        let mut plan: Vec<_> =
            files.map(Try::File).chain([Try::Agent, Try::Password, Try::Keyboard]).collect();
        plan.sort_by_key(|next| match next {
            Try::File(_) if *keys_named => 0,
            Try::Password | Try::Keyboard if password.is_some() => 1,
            Try::File(file) if !file.is_locked() => 2,
            Try::Agent => 3,
            _ => 4,
        });
        plan
    }

    fn offers(&self, method: MethodKind) -> bool {
        self.offered.as_ref().is_none_or(|offered| offered.contains(&method))
    }

    fn conclude(&mut self, result: Result<AuthResult, russh::Error>) -> Step {
        match result? {
            AuthResult::Success => Ok(true),
            AuthResult::Failure { .. } if self.handle.is_closed() => {
                Err(russh::Error::Disconnect.into())
            }
            AuthResult::Failure { remaining_methods, .. } => {
                self.offered = Some(remaining_methods.to_vec());
                Ok(false)
            }
        }
    }

    async fn probe(&mut self) -> Step {
        let result = self.timer.run(self.handle.authenticate_none(&self.credentials.user)).await?;
        self.conclude(result)
    }
}

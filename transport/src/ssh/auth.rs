//! Proving who we are. Servers allow few tries, so what was asked for by name goes first.

use std::sync::Arc;

use russh::client::{AuthResult, Handle, KeyboardInteractiveAuthResponse as Challenge, Prompt};
use russh::keys::agent::AgentIdentity;
use russh::keys::{Certificate, HashAlg, PrivateKeyWithHashAlg, PublicKey};
use russh::{AgentAuthError, MethodKind};

use super::agent::{Agent, Signing};
use super::connect::{Events, Setback};
use super::keys::{Content, KeyFile, Keys};
use super::server::Credentials;
use crate::operator::Desk;
use crate::turn::Clock;
use crate::{Error, Question, Secret};

/// A server that asks more often than this will never be satisfied.
const MAX_CHALLENGES: usize = 16;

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
    handle: &'a mut Handle<Events>,
    credentials: &'a Credentials,
    clock: &'a mut Clock,
    desk: Option<&'a Desk>,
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
type Step = Result<bool, Setback>;

impl<'a> Authentication<'a> {
    pub(super) fn new(
        handle: &'a mut Handle<Events>,
        credentials: &'a Credentials,
        clock: &'a mut Clock,
        desk: &'a Desk,
    ) -> Self {
        let desk = credentials.may_ask.then_some(desk);
        Self {
            handle,
            credentials,
            clock,
            desk,
            agent: None,
            offered: None,
            password_sent: false,
            password_refused: false,
            tried: Vec::new(),
        }
    }

    /// Returns whether we are in. `passwords` is off for a server whose key is in doubt.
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

    /// Why we are not in.
    pub(super) fn report(&self) -> String {
        let tried = match self.tried.as_slice() {
            [] => "there is no key or password to try".to_owned(),
            tried => format!("tried {}", tried.join(", ")),
        };
        match self
            .offered
            .iter()
            .flatten()
            .map(String::from)
            .collect::<Vec<_>>()
            .as_slice()
        {
            [] => tried,
            offered => format!("{tried}; the server takes {}", offered.join(", ")),
        }
    }

    fn plan(&self, keys: &Keys) -> Vec<Try> {
        let Credentials {
            keys_named,
            passphrase,
            password,
            ..
        } = self.credentials;
        let files = self
            .credentials
            .keys
            .iter()
            .map(|path| keys.get(path, passphrase.as_ref()));
        let files = files.filter(|file| *keys_named || !matches!(file.content, Content::Missing));
        let mut plan: Vec<_> = files
            .map(Try::File)
            .chain([Try::Agent, Try::Password, Try::Keyboard])
            .collect();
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
        self.offered
            .as_ref()
            .is_none_or(|offered| offered.contains(&method))
    }

    fn conclude(&mut self, result: Result<AuthResult, russh::Error>) -> Step {
        match result? {
            AuthResult::Success => Ok(true),
            AuthResult::Failure { .. } if self.handle.is_closed() => {
                Err(russh::Error::Disconnect.into())
            }
            AuthResult::Failure {
                remaining_methods, ..
            } => {
                self.offered = Some(remaining_methods.to_vec());
                Ok(false)
            }
        }
    }

    async fn probe(&mut self) -> Step {
        let result = self
            .clock
            .run(self.handle.authenticate_none(&self.credentials.user))
            .await?;
        self.conclude(result)
    }

    async fn hash_for(&mut self, key: &PublicKey) -> Result<Option<HashAlg>, Setback> {
        if !key.algorithm().is_rsa() {
            return Ok(None);
        }
        Ok(self
            .clock
            .run(self.handle.best_supported_rsa_hash())
            .await??
            .flatten())
    }

    async fn try_file(&mut self, file: &KeyFile) -> Step {
        let name = file.path.display();
        if let Some(public) = file
            .public
            .as_ref()
            .filter(|_| !matches!(file.content, Content::Plain(_)))
        {
            let held = self
                .agent()
                .await?
                .map(|agent| agent.take(public))
                .unwrap_or_default();
            if let Some(signer) = held.first() {
                self.tried.push(format!("{name} through the agent"));
                for certificate in file.certificates(public, &self.credentials.certificates) {
                    if self.offer_held(signer, Some(certificate)).await? {
                        return Ok(true);
                    }
                }
                return self.offer_all_held(&held).await;
            }
        }
        let key = match file.private(self.desk).await {
            Ok(key) => key,
            Err(why) => {
                self.tried.push(format!("{name} ({why})"));
                return Ok(false);
            }
        };
        self.tried.push(name.to_string());
        let user = &self.credentials.user;
        let certificates = file.certificates(key.public_key(), &self.credentials.certificates);
        let key = PrivateKeyWithHashAlg::new(key.clone(), self.hash_for(key.public_key()).await?);
        for certificate in certificates {
            let result = self
                .clock
                .run(
                    self.handle
                        .authenticate_openssh_cert(user, key.clone(), certificate),
                )
                .await?;
            if self.conclude(result)? {
                return Ok(true);
            }
        }
        if !self.offers(MethodKind::PublicKey) {
            return Ok(false);
        }
        let result = self
            .clock
            .run(self.handle.authenticate_publickey_direct(user, key))
            .await?;
        self.conclude(result)
    }

    /// Connects at first need.
    async fn agent(&mut self) -> Result<Option<&mut Agent>, Setback> {
        if let (None, Some(socket)) = (&self.agent, &self.credentials.agent) {
            let agent = self
                .clock
                .run(Agent::connect(socket, self.handle.agent_session_binding()))
                .await;
            let agent = agent.map_err(|_| {
                Error::Denied(format!("the agent at {} does not answer", socket.display()))
            })?;
            self.agent = Some(
                agent
                    .inspect_err(|error| self.tried.push(format!("the agent ({error})")))
                    .ok(),
            );
        }
        Ok(self.agent.as_mut().and_then(Option::as_mut))
    }

    async fn try_agent(&mut self) -> Step {
        if self.credentials.identities_only {
            return Ok(false);
        }
        let held = self
            .agent()
            .await?
            .map(|agent| std::mem::take(&mut agent.identities))
            .unwrap_or_default();
        if !held.is_empty() {
            self.tried
                .push(format!("the agent's keys ({})", held.len()));
        }
        self.offer_all_held(&held).await
    }

    async fn offer_all_held(&mut self, held: &[AgentIdentity]) -> Step {
        for identity in held {
            let certificate = match identity {
                AgentIdentity::Certificate { certificate, .. } => Some(certificate.clone()),
                AgentIdentity::PublicKey { .. } => None,
            };
            if self.offer_held(identity, certificate).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn offer_held(
        &mut self,
        identity: &AgentIdentity,
        certificate: Option<Certificate>,
    ) -> Step {
        let key = identity.public_key().into_owned();
        let hash = self.hash_for(&key).await?;
        let (true, Some(Some(agent))) = (self.offers(MethodKind::PublicKey), &mut self.agent)
        else {
            return Ok(false);
        };
        let (user, signer) = (&self.credentials.user, &mut Signing(agent, identity));
        let result = match certificate {
            Some(certificate) => {
                self.clock
                    .run(
                        self.handle
                            .authenticate_certificate_with(user, certificate, hash, signer),
                    )
                    .await?
            }
            None => {
                self.clock
                    .run(
                        self.handle
                            .authenticate_publickey_with(user, key, hash, signer),
                    )
                    .await?
            }
        };
        match result {
            Ok(result) => self.conclude(Ok(result)),
            Err(AgentAuthError::Send(_)) => Err(russh::Error::Disconnect.into()),
            Err(AgentAuthError::Key(error)) => {
                self.tried.push(format!(
                    "{} (the agent would not sign: {error})",
                    identity.comment()
                ));
                Ok(false)
            }
        }
    }

    /// A password is sent once only, so that a wrong one costs the account one failure.
    async fn password(&mut self) -> Option<Secret> {
        if self.password_sent {
            return None;
        }
        let password = match &self.credentials.password {
            Some(password) => password.clone(),
            None => {
                self.desk?
                    .ask_once(&format!("SSH password for {}: ", self.credentials.user))
                    .await?
            }
        };
        self.password_sent = true;
        self.tried.push("the password".into());
        Some(password)
    }

    async fn try_password(&mut self) -> Step {
        let Some(password) = self.password().await else {
            return Ok(false);
        };
        let result = self
            .clock
            .run(
                self.handle
                    .authenticate_password(&self.credentials.user, password.reveal()),
            )
            .await?;
        self.password_refused = matches!(
            result,
            Ok(AuthResult::Failure {
                partial_success: false,
                ..
            })
        );
        self.conclude(result)
    }

    async fn try_keyboard(&mut self) -> Step {
        if self.password_refused {
            return Ok(false);
        }
        let start = self
            .handle
            .authenticate_keyboard_interactive_start(&self.credentials.user, None);
        let mut challenge = self.clock.run(start).await??;
        for _ in 0..MAX_CHALLENGES {
            let prompts = match challenge {
                Challenge::Success => return Ok(true),
                Challenge::Failure {
                    remaining_methods,
                    partial_success,
                } => {
                    return self.conclude(Ok(AuthResult::Failure {
                        remaining_methods,
                        partial_success,
                    }));
                }
                Challenge::InfoRequest { prompts, .. } => prompts,
            };
            let mut answers = Vec::new();
            for prompt in prompts {
                let Some(answer) = self.answer(&prompt).await else {
                    self.tried.push(format!(
                        "keyboard-interactive (no answer to {:?})",
                        prompt.prompt.trim()
                    ));
                    // The library cannot leave a challenge unanswered and try something else.
                    self.offered = Some(Vec::new());
                    return Ok(false);
                };
                answers.push(answer.reveal().to_owned());
            }
            challenge = self
                .clock
                .run(
                    self.handle
                        .authenticate_keyboard_interactive_respond(answers),
                )
                .await??;
        }
        Err(Error::Denied("the server does not stop asking questions".into()).into())
    }

    /// The first hidden prompt gets a password that was given, whatever language it asks in.
    async fn answer(&mut self, prompt: &Prompt) -> Option<Secret> {
        let for_password = prompt.prompt.to_lowercase().contains("password");
        if !prompt.echo
            && (for_password || (self.credentials.password.is_some() && !self.password_sent))
        {
            return self.password().await;
        }
        let question = Question {
            prompt: format!("({}) {}", self.clock.address(), prompt.prompt),
            echo: prompt.echo,
        };
        self.desk?.ask(question).await
    }
}

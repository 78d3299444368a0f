//! Keys and certificates, from files and from the agent.

use russh::keys::agent::AgentIdentity;
use russh::keys::{Certificate, HashAlg, PrivateKeyWithHashAlg, PublicKey};
use russh::{AgentAuthError, MethodKind};

use super::{Authentication, Step};
use crate::error::Error;
use crate::ssh::agent::{Agent, Signing};
use crate::ssh::connect::AttemptError;
use crate::ssh::keys::{Content, KeyFile};

impl Authentication<'_> {
    async fn hash_for(&mut self, key: &PublicKey) -> Result<Option<HashAlg>, AttemptError> {
        if !key.algorithm().is_rsa() {
            return Ok(None);
        }
        Ok(self.timer.run(self.handle.best_supported_rsa_hash()).await??.flatten())
    }

    pub(super) async fn try_file(&mut self, file: &KeyFile) -> Step {
        let name = file.path.display();
        if let Some(public) =
            file.public.as_ref().filter(|_| !matches!(file.content, Content::Plain(_)))
        {
            let held = self.agent().await?.map(|agent| agent.take(public)).unwrap_or_default();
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
        let key = match file.private(self.prompter).await {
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
                .timer
                .run(self.handle.authenticate_openssh_cert(user, key.clone(), certificate))
                .await?;
            if self.conclude(result)? {
                return Ok(true);
            }
        }
        if !self.offers(MethodKind::PublicKey) {
            return Ok(false);
        }
        let result = self.timer.run(self.handle.authenticate_publickey_direct(user, key)).await?;
        self.conclude(result)
    }

    /// Connects at first need.
    async fn agent(&mut self) -> Result<Option<&mut Agent>, AttemptError> {
        if let (None, Some(socket)) = (&self.agent, &self.credentials.agent) {
            let agent =
                self.timer.run(Agent::connect(socket, self.handle.agent_session_binding())).await;
            let agent = agent.map_err(|_| {
                Error::Denied(format!("the agent at {} does not answer", socket.display()))
            })?;
            self.agent = Some(
                agent.inspect_err(|error| self.tried.push(format!("the agent ({error})"))).ok(),
            );
        }
        Ok(self.agent.as_mut().and_then(Option::as_mut))
    }

    pub(super) async fn try_agent(&mut self) -> Step {
        if self.credentials.identities_only {
            return Ok(false);
        }
        let held = self
            .agent()
            .await?
            .map(|agent| std::mem::take(&mut agent.identities))
            .unwrap_or_default();
        if !held.is_empty() {
            self.tried.push(format!("the agent's keys ({})", held.len()));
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
                self.timer
                    .run(self.handle.authenticate_certificate_with(user, certificate, hash, signer))
                    .await?
            }
            None => {
                self.timer
                    .run(self.handle.authenticate_publickey_with(user, key, hash, signer))
                    .await?
            }
        };
        match result {
            Ok(result) => self.conclude(Ok(result)),
            Err(AgentAuthError::Send(_)) => Err(russh::Error::Disconnect.into()),
            Err(AgentAuthError::Key(error)) => {
                self.tried
                    .push(format!("{} (the agent would not sign: {error})", identity.comment()));
                Ok(false)
            }
        }
    }
}

//! Keys that ssh-agent holds.

use std::path::Path;

use russh::keys::agent::client::AgentClient;
use russh::keys::agent::{AgentIdentity, AgentSessionBinding};
use russh::keys::{HashAlg, PublicKey};
use russh::{AgentAuthError, Signer};
use tokio::net::UnixStream;

pub(super) struct Agent {
    client: AgentClient<UnixStream>,
    pub(super) identities: Vec<AgentIdentity>,
}

impl Agent {
    pub(super) async fn connect(
        socket: &Path,
        binding: Option<&AgentSessionBinding>,
    ) -> Result<Self, russh::keys::Error> {
        let mut client = AgentClient::connect_uds(socket).await?;
        if let Some(binding) = binding {
            // It unlocks keys that are restricted to certain hosts. Older agents decline.
            let _ = client.bind_session(binding, false).await;
        }
        Ok(Self { identities: client.request_identities().await?, client })
    }

    /// Takes out of the list, and returns, the key itself and the certificates for it.
    pub(super) fn take(&mut self, key: &PublicKey) -> Vec<AgentIdentity> {
        self.identities
            .extract_if(.., |identity| identity.public_key().key_data() == key.key_data())
            .collect()
    }
}

/// Signs with one of the agent's identities, whatever is being offered: a certificate that
/// comes from a file is unknown to the agent, though its key is not.
pub(super) struct Signing<'a>(pub(super) &'a mut Agent, pub(super) &'a AgentIdentity);

impl Signer for Signing<'_> {
    type Error = AgentAuthError;

    async fn auth_sign(
        &mut self,
        _: &AgentIdentity,
        hash: Option<HashAlg>,
        data: Vec<u8>,
    ) -> Result<Vec<u8>, Self::Error> {
        self.0.client.auth_sign(self.1, hash, data).await
    }
}

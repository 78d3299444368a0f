//! Deciding whether a server is who it should be.

use std::path::PathBuf;

use russh::Preferred;
use russh::keys::ssh_key::certificate::CertType;
use russh::keys::{Certificate, HashAlg, PublicKey, PublicKeyOrCertificate};

use super::known_hosts::{Known, KnownHosts, Marker};
use super::pattern;
use crate::config::{Notice, Prompter};
use crate::error::Error;

/// `StrictHostKeyChecking`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Policy {
    Strict,
    AcceptNew,
    /// Also goes on after a changed key, but sends it no password.
    Lax,
    Unchecked,
}

pub(super) struct Trust {
    /// What a certificate has to name.
    pub(super) host: String,
    /// What `known_hosts` calls it: the host, with the port unless that is 22.
    pub(super) name: String,
    pub(super) policy: Policy,
    pub(super) hash: bool,
    /// New keys go to the first.
    pub(super) own_files: Vec<PathBuf>,
    pub(super) global_files: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Trusted,
    /// The key has changed, and the configuration says to go on.
    Changed,
}

impl Trust {
    pub(super) fn known(&self, hosts: &mut KnownHosts) -> Result<Vec<Known>, Error> {
        self.known_as(&self.name, hosts)
    }

    fn known_as(&self, name: &str, hosts: &mut KnownHosts) -> Result<Vec<Known>, Error> {
        let mut known = hosts.find_in_environment(name);
        for file in self.own_files.iter().chain(&self.global_files) {
            let found = hosts.find(file, name);
            known.extend(found.map_err(|error| {
                Error::Config(format!("cannot read {}: {error}", file.display()))
            })?);
        }
        Ok(known)
    }

    /// What is known of the host on its port, or failing that of the host as such, as `ssh` has it.
    pub(super) fn expected(&self, hosts: &mut KnownHosts) -> Result<Vec<Known>, Error> {
        let mut known = self.known(hosts)?;
        if self.name != self.host && known.iter().all(|known| known.marker != Marker::Plain) {
            known.extend(self.known_as(&self.host, hosts)?);
        }
        Ok(known)
    }

    pub(super) fn verify(
        &self,
        offered: &PublicKeyOrCertificate,
        expected: &[Known],
        hosts: &mut KnownHosts,
        prompter: &Prompter,
    ) -> Result<Verdict, Error> {
        let key = offered.public_key();
        let fingerprint = format!("{} {}", key.algorithm(), key.fingerprint(HashAlg::Sha256));
        let refuse = |what: String| {
            Err(Error::HostKey(format!("the host key of {} ({fingerprint}) {what}", self.name)))
        };
        let listed = |marker, key: &_| {
            expected.iter().find(|known| known.marker == marker && known.key.key_data() == key)
        };
        let signer = offered.certificate().map(Certificate::signature_key);

        if let Some(revoked) = [Some(key.key_data()), signer]
            .into_iter()
            .flatten()
            .find_map(|key| listed(Marker::Revoked, key))
        {
            return refuse(format!("is revoked at {}", revoked.place));
        }
        let authority = signer.and_then(|signer| listed(Marker::Authority, signer));
        let defect = offered
            .certificate()
            .zip(authority)
            .map(|(certificate, by)| self.defect(certificate, &by.key));
        if self.policy == Policy::Unchecked
            || defect == Some(None)
            || listed(Marker::Plain, key.key_data()).is_some()
        {
            return Ok(Verdict::Trusted);
        }

        // Looked up afresh: another entry for the same server may have added it meanwhile.
        let recorded: Vec<_> =
            self.known(hosts)?.into_iter().filter(|known| known.marker == Marker::Plain).collect();
        match (recorded.first(), self.policy, defect.flatten()) {
            _ if recorded.iter().any(|known| known.key.key_data() == key.key_data()) => Ok(Verdict::Trusted),
            (Some(_), Policy::Lax, _) => Ok(Verdict::Changed),
            (Some(old), ..) => refuse(format!(
                "has changed from the one at {}. Somebody may be intercepting the connection; \
                 if the host was reinstalled, run `ssh-keygen -R '{}'`",
                old.place, self.name
            )),
            (None, Policy::Strict | Policy::AcceptNew, Some(defect)) => refuse(format!("has a certificate that {defect}")),
            (None, Policy::Strict, None) => refuse(
                "is unknown. If that fingerprint is right, connect once with ssh, or pass --accept-new".to_owned(),
            ),
            (None, ..) => self.record(&key, fingerprint, hosts, prompter).map(|()| Verdict::Trusted),
        }
    }

    fn defect(&self, certificate: &Certificate, authority: &PublicKey) -> Option<&'static str> {
        if certificate.cert_type() != CertType::Host || !certificate.critical_options().is_empty() {
            Some("is not a plain host certificate")
        } else if certificate.validate([&authority.fingerprint(HashAlg::Sha256)]).is_err() {
            Some("has expired, is not valid yet, or is badly signed")
        } else if certificate.valid_principals().is_empty() {
            // It would be good for every host that the authority is trusted for.
            Some("names no host: sign it again with `ssh-keygen -n`")
        } else {
            let mut names = certificate.valid_principals().iter();
            let named = names.any(|name| pattern::matches([name.as_str()], &self.host));
            (!named).then_some("names other hosts")
        }
    }

    fn record(
        &self,
        key: &PublicKey,
        fingerprint: String,
        hosts: &mut KnownHosts,
        prompter: &Prompter,
    ) -> Result<(), Error> {
        let Some(file) = self.own_files.first().filter(|file| file.as_os_str() != "/dev/null")
        else {
            return Ok(());
        };
        hosts.add(file, &self.name, self.hash, key).map_err(|error| {
            Error::HostKey(format!(
                "cannot add the key of {} to {}: {error}",
                self.name,
                file.display()
            ))
        })?;
        prompter.notice(Notice::HostKeyAdded {
            name: self.name.clone(),
            fingerprint,
            file: file.clone(),
        });
        Ok(())
    }
}

/// Asks first for the kinds of key that can be checked, since a server shows only one.
pub(super) fn prefer_known(algorithms: &mut Preferred, known: &[Known]) {
    algorithms.key.to_mut().sort_by_key(|offered| {
        let same_kind = |key: &PublicKey| {
            key.algorithm() == *offered || (key.algorithm().is_rsa() && offered.clone().is_rsa())
        };
        !known.iter().any(|known| known.marker == Marker::Plain && same_kind(&known.key))
    });
    if known.iter().any(|known| known.marker == Marker::Authority) {
        algorithms.host_key_certificates = algorithms.key.clone();
    }
}

use std::time::Duration;

/// Why a host gave no result. Text that came from the host is included as it came.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The roster entry, an SSH configuration file or a key cannot be used.
    #[error("{0}")]
    Config(String),
    /// No SSH server answered.
    #[error("{0}")]
    Unreachable(String),
    /// The server's key is unknown, changed or revoked. No credential was sent.
    #[error("{0}")]
    HostKey(String),
    /// The server accepted none of the credentials.
    #[error("{0}")]
    Denied(String),
    /// sudo or doas did not let us in.
    #[error("{0}")]
    Escalation(String),
    /// The login worked, but `sh` did not start.
    #[error("logged in, but no shell started: {0}")]
    NoShell(String),
    /// The link or the serving shell ended with work in flight.
    #[error("the outcome is unknown: {0}")]
    Lost(String),
    /// The host stopped answering.
    #[error("the outcome is unknown: no sign of life for {0:?} (--idle-timeout)")]
    Silent(Duration),
    /// The host sent what no serving shell would.
    #[error("the outcome is unknown: the host {0}")]
    Protocol(String),
    /// Another run held the host's lock for as long as we would wait.
    #[error("the host is locked by {holder}; waited {waited:?} (--lock-wait)")]
    Busy { holder: String, waited: Duration },
    /// The request could not be sent, through no fault of the host.
    #[error("{0}")]
    Request(String),
}

/// What an [`Error`] says about the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// We never got in, so nothing ran.
    Unreachable,
    /// Something may have run.
    Unknown,
    /// Another run has the host.
    Busy,
    /// The host is fine, and the request was not carried out.
    Request,
}

impl Error {
    pub fn failure(&self) -> Failure {
        match self {
            Self::Config(_)
            | Self::Unreachable(_)
            | Self::HostKey(_)
            | Self::Denied(_)
            | Self::Escalation(_)
            | Self::NoShell(_) => Failure::Unreachable,
            Self::Lost(_) | Self::Silent(_) | Self::Protocol(_) => Failure::Unknown,
            Self::Busy { .. } => Failure::Busy,
            Self::Request(_) => Failure::Request,
        }
    }
}

//! Which keywords push acts on, which it has no use for, and which it must refuse.

use super::{Directive, Lookup};
use crate::error::Error;

const HONOURED: &str = "AddressFamily BatchMode BindAddress CertificateFile Ciphers ConnectTimeout \
    GlobalKnownHostsFile HashKnownHosts HostKeyAlgorithms HostKeyAlias HostName IdentitiesOnly IdentityAgent \
    IdentityFile KbdInteractiveAuthentication KexAlgorithms MACs NoHostAuthenticationForLocalhost \
    PasswordAuthentication Port PreferredAuthentications ProxyCommand ProxyJump PubkeyAuthentication \
    StrictHostKeyChecking Tag User UserKnownHostsFile";

/// These tune what push does in its own way: sharing connections, keeping them alive, retrying
/// and reporting. They are common in rosters, and change neither the route nor a result.
const SUPERSEDED: &str = "Compression ConnectionAttempts ControlMaster ControlPath ControlPersist LogLevel \
    NumberOfPasswordPrompts PubkeyAcceptedAlgorithms ServerAliveCountMax ServerAliveInterval TCPKeepAlive";

/// These decide which machine is reached or trusted, so even in a file they cannot be passed over.
const UNSUPPORTED: [&str; 5] = [
    "bindinterface",
    "canonicalizehostname",
    "knownhostscommand",
    "proxyusefdpass",
    "revokedhostkeys",
];

pub(super) fn current_name(keyword: &str) -> &str {
    match keyword {
        "challengeresponseauthentication" => "kbdinteractiveauthentication",
        "pubkeyacceptedkeytypes" => "pubkeyacceptedalgorithms",
        keyword => keyword,
    }
}

fn is_off(directive: &Directive) -> bool {
    ["no", "false", "none"].iter().any(|off| directive.is(off))
}

pub(super) fn check_option(option: Directive) -> Result<Directive, Error> {
    /// Features of `ssh` that push lacks: turning them off is all that can be asked.
    const ABSENT: &str = "CheckHostIP ForwardAgent ForwardX11 GSSAPIAuthentication GSSAPIDelegateCredentials \
        HostbasedAuthentication RequestTTY UpdateHostKeys VerifyHostKeyDNS VisualHostKey";
    let among = |list: &str| {
        list.split(' ').any(|known| known.eq_ignore_ascii_case(current_name(&option.keyword)))
    };
    if among(HONOURED) || among(SUPERSEDED) || (among(ABSENT) && is_off(&option)) {
        return Ok(option);
    }
    Err(option.error("is not supported"))
}

pub(super) fn refuse_unsupported(lookup: &Lookup<'_>) -> Result<(), Error> {
    match UNSUPPORTED
        .iter()
        .filter_map(|keyword| lookup.get(keyword))
        .find(|directive| !is_off(directive))
    {
        Some(directive) => {
            Err(directive.error("is not supported, and push will not connect without it"))
        }
        None => Ok(()),
    }
}

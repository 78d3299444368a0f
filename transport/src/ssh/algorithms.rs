//! What is offered in the key exchange.

use russh::keys::Algorithm;
use russh::{Preferred, cipher, kex, mac};

use super::config::Lookup;
use super::pattern;
use crate::error::Error;

/// Each list is the default, and after the bar what can be had by asking for it.
const KEX: &str = "mlkem768x25519-sha256 curve25519-sha256 curve25519-sha256@libssh.org ecdh-sha2-nistp256 \
    ecdh-sha2-nistp384 ecdh-sha2-nistp521 diffie-hellman-group16-sha512 diffie-hellman-group14-sha256 \
    diffie-hellman-group-exchange-sha256 diffie-hellman-group18-sha512 \
    | diffie-hellman-group14-sha1 diffie-hellman-group-exchange-sha1";
/// AES first: servers do it in hardware, several times faster than ChaCha20.
const CIPHERS: &str = "aes128-gcm@openssh.com aes256-gcm@openssh.com chacha20-poly1305@openssh.com aes128-ctr aes192-ctr aes256-ctr |";
const MACS: &str = "hmac-sha2-256-etm@openssh.com hmac-sha2-512-etm@openssh.com hmac-sha2-256 hmac-sha2-512 \
    hmac-sha1-etm@openssh.com hmac-sha1 |";
const HOST_KEYS: &str = "ssh-ed25519 ecdsa-sha2-nistp256 ecdsa-sha2-nistp384 ecdsa-sha2-nistp521 rsa-sha2-512 rsa-sha2-256 | ssh-rsa";

pub(super) fn preferred(lookup: &Lookup<'_>) -> Result<Preferred, Error> {
    let mut kex = choose(lookup, "kexalgorithms", KEX, |name| kex::Name::try_from(name).ok())?;
    kex.extend([kex::EXTENSION_SUPPORT_AS_CLIENT, kex::EXTENSION_OPENSSH_STRICT_KEX_AS_CLIENT]);
    Ok(Preferred {
        kex: kex.into(),
        key: choose(lookup, "hostkeyalgorithms", HOST_KEYS, |name| Algorithm::new(name).ok())?
            .into(),
        cipher: choose(lookup, "ciphers", CIPHERS, |name| cipher::Name::try_from(name).ok())?
            .into(),
        mac: choose(lookup, "macs", MACS, |name| mac::Name::try_from(name).ok())?.into(),
        ..Preferred::DEFAULT
    })
}

/// Applies a list that replaces the default, or begins with `+`, `-` or `^` to amend it.
fn choose<T>(
    lookup: &Lookup<'_>,
    keyword: &str,
    table: &str,
    parse: fn(&str) -> Option<T>,
) -> Result<Vec<T>, Error> {
    let default = table.split_whitespace().take_while(|&name| name != "|");
    let Some(directive) = lookup.get(keyword) else {
        return Ok(default.filter_map(parse).collect());
    };
    let list = directive.value().replace("-cert-v01@openssh.com", "");
    let patterns = list.trim_start_matches(['+', '-', '^']).split(',');
    let named = patterns.clone().flat_map(|wanted| {
        table.split_whitespace().filter(move |name| pattern::matches([wanted], name))
    });
    let names: Vec<_> = match list.chars().next() {
        Some('+') => default.chain(named).collect(),
        Some('^') => named.chain(default).collect(),
        Some('-') => default.filter(|name| !pattern::matches(patterns.clone(), name)).collect(),
        _ => named.collect(),
    };
    let chosen: Vec<_> = names.into_iter().filter(|&name| name != "|").filter_map(parse).collect();
    if chosen.is_empty() {
        return Err(directive.error("leaves no algorithm that push supports"));
    }
    Ok(chosen)
}

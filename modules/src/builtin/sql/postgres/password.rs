//! A role's password, hashed here so that the plain text reaches neither the host nor a log.

use std::num::NonZeroU32;

use base64::prelude::{BASE64_STANDARD, Engine};
use push_value::Value;
use ring::rand::{SystemRandom, generate};
use ring::{digest, hmac, pbkdf2};

use crate::facts::Stop;

const SCRAM: &str = "SCRAM-SHA-256$";
const ITERATIONS: NonZeroU32 = NonZeroU32::new(4096).unwrap();
/// A stored verifier that asks for more work than this is replaced, not checked.
const MOST_ITERATIONS: u32 = 1_000_000;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Method {
    #[default]
    Md5,
    Scram,
    /// The server hashes it as it is set up to.
    Plain,
}

impl Method {
    pub(super) fn parse(value: &Value) -> Option<Self> {
        match value.to_string().as_str() {
            "True" | "md5" => Some(Self::Md5),
            "scram-sha-256" => Some(Self::Scram),
            "False" => Some(Self::Plain),
            _ => None,
        }
    }

    /// What to hand the server.
    pub(super) fn verifier(self, role: &str, password: &str) -> Result<String, Stop> {
        Ok(match self {
            Self::Md5 if !is_hashed(password) => md5_of(role, password),
            Self::Scram if !is_hashed(password) => {
                let salt = generate::<[u8; 16]>(&SystemRandom::new())
                    .map_err(|_| Stop::failed("no random bytes for a salt"))?;
                scram(password, &salt.expose(), ITERATIONS)
            }
            _ => password.to_owned(),
        })
    }

    pub(super) fn verifies(self, role: &str, password: &str, stored: &str) -> bool {
        if is_hashed(password) || password.is_empty() {
            return password == stored;
        }
        self != Self::Scram && md5_of(role, password) == stored
            || self != Self::Md5 && scram_like(stored, password).is_some_and(|own| own == stored)
    }
}

fn is_hashed(password: &str) -> bool {
    let is_sum =
        |digits: &str| digits.len() == 32 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    password.starts_with(SCRAM) || password.strip_prefix("md5").is_some_and(is_sum)
}

fn md5_of(role: &str, password: &str) -> String {
    format!("md5{:x}", md5::compute(format!("{password}{role}")))
}

/// With the salt and the work of `stored`.
fn scram_like(stored: &str, password: &str) -> Option<String> {
    let (iterations, salt) = stored.strip_prefix(SCRAM)?.split_once('$')?.0.split_once(':')?;
    let iterations =
        iterations.parse().ok().filter(|count: &NonZeroU32| count.get() <= MOST_ITERATIONS)?;
    Some(scram(password, &BASE64_STANDARD.decode(salt).ok()?, iterations))
}

/// RFC 5802, in the form of RFC 5803.
fn scram(password: &str, salt: &[u8], iterations: NonZeroU32) -> String {
    let mut salted = [0; 32];
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, iterations, salt, password.as_bytes(), &mut salted);
    let key = hmac::Key::new(hmac::HMAC_SHA256, &salted);
    let stored = digest::digest(&digest::SHA256, hmac::sign(&key, b"Client Key").as_ref());
    let server = hmac::sign(&key, b"Server Key");
    let [salt, stored, server] =
        [salt, stored.as_ref(), server.as_ref()].map(|bytes| BASE64_STANDARD.encode(bytes));
    format!("{SCRAM}{iterations}:{salt}${stored}:{server}")
}

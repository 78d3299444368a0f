//! A role's password, hashed here so that the plain text reaches neither the host nor a log.

use std::num::NonZeroU32;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::digest::InvalidLength;
use hmac::{Hmac, KeyInit, Mac};
use md5::Md5;
use push_value::Value;
use sha2::{Digest, Sha256};

use crate::facts::PlanError;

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
    pub(super) fn verifier(self, role: &str, password: &str) -> Result<String, PlanError> {
        Ok(match self {
            Self::Md5 if !is_hashed(password) => md5_of(role, password),
            Self::Scram if !is_hashed(password) => {
                scram(password, &rand::random::<[u8; 16]>(), ITERATIONS)
                    .map_err(PlanError::failed)?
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
    format!("md5{}", hex::encode(Md5::digest(format!("{password}{role}"))))
}

/// With the salt and the work of `stored`.
fn scram_like(stored: &str, password: &str) -> Option<String> {
    let (iterations, salt) = stored.strip_prefix(SCRAM)?.split_once('$')?.0.split_once(':')?;
    let iterations =
        iterations.parse().ok().filter(|count: &NonZeroU32| count.get() <= MOST_ITERATIONS)?;
    scram(password, &BASE64_STANDARD.decode(salt).ok()?, iterations).ok()
}

/// RFC 5802, in the form of RFC 5803.
fn scram(password: &str, salt: &[u8], iterations: NonZeroU32) -> Result<String, InvalidLength> {
    let salted =
        pbkdf2::pbkdf2_hmac_array::<Sha256, 32>(password.as_bytes(), salt, iterations.get());
    let key = Hmac::<Sha256>::new_from_slice(&salted)?;
    let sign = |text: &str| key.clone().chain_update(text).finalize().into_bytes();
    let [salt, stored, server] = [salt, &Sha256::digest(sign("Client Key")), &sign("Server Key")]
        .map(|bytes| BASE64_STANDARD.encode(bytes));
    Ok(format!("{SCRAM}{iterations}:{salt}${stored}:{server}"))
}

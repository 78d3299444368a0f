//! Digests and base64: `hashutil.*`, and the filters that do the same.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use crate::python::{Argument, Arguments, Builtin, Result, Value, fail};

/// The namespace of Salt's `uuid` filter.
const UUID_NAMESPACE: u128 = 0x9163_3ebf_1c86_5e33_935a_2806_1f4b_480e;

pub(crate) const FILTERS: &[(&str, Builtin)] = &[
    ("md5", |call| digest_with("md5", call)),
    ("sha1", |call| digest_with("sha1", call)),
    ("sha256", |call| digest_with("sha256", call)),
    ("sha512", |call| digest_with("sha512", call)),
    ("hmac", check_signature),
    ("hmac_compute", sign),
    ("base64_encode", encode),
    ("base64_decode", decode),
    ("uuid", uuid),
];

pub(crate) fn hex_digest(algorithm: &str, bytes: &[u8]) -> Result {
    Ok(Value::from(match algorithm {
        "md5" => hex::encode(Md5::digest(bytes)),
        "sha1" => hex::encode(Sha1::digest(bytes)),
        "sha224" => hex::encode(Sha224::digest(bytes)),
        "sha256" => hex::encode(Sha256::digest(bytes)),
        "sha384" => hex::encode(Sha384::digest(bytes)),
        "sha512" => hex::encode(Sha512::digest(bytes)),
        other => {
            return Err(fail(format!(
                "the digest '{other}' is not supported: there are md5, sha1 and sha224 to sha512"
            )));
        }
    }))
}

pub(crate) fn digest_with(algorithm: &str, call: Arguments) -> Result {
    hex_digest(algorithm, call.bind(["instr"])?[0].bytes()?)
}

/// A digest whose algorithm is the second of two parameters.
pub(crate) fn digest(call: Arguments, parameters: [&'static str; 2], default: &str) -> Result {
    let [text, algorithm] = call.bind(parameters)?;
    hex_digest(algorithm.str_or(default)?, text.bytes()?)
}

fn hmac(message: &Argument, secret: &Argument) -> Result<Vec<u8>> {
    let mac = Hmac::<Sha256>::new_from_slice(secret.bytes()?).map_err(fail)?;
    Ok(mac.chain_update(message.bytes()?).finalize().into_bytes().to_vec())
}

pub(crate) fn sign(call: Arguments) -> Result {
    let [message, secret] = call.bind(["string", "shared_secret"])?;
    Ok(hex::encode(hmac(&message, &secret)?).into())
}

pub(crate) fn check_signature(call: Arguments) -> Result {
    let [message, secret, challenge] = call.bind(["string", "shared_secret", "challenge_hmac"])?;
    Ok((STANDARD.encode(hmac(&message, &secret)?).as_bytes() == challenge.bytes()?).into())
}

pub(crate) fn encode(call: Arguments) -> Result {
    Ok(STANDARD.encode(call.bind(["instr"])?[0].bytes()?).into())
}

/// Python skips what is not base64, such as line breaks. What is not text stays bytes.
pub(crate) fn decode(call: Arguments) -> Result {
    let mut encoded = call.bind(["instr"])?[0].bytes()?.to_vec();
    encoded.retain(|c| c.is_ascii_alphanumeric() || b"+/=".contains(c));
    let bytes = STANDARD.decode(encoded).map_err(|error| fail(format!("bad base64: {error}")))?;
    Ok(String::from_utf8(bytes)
        .map_or_else(|error| Value::from_bytes(error.into_bytes()), Value::from))
}

/// A version 5 UUID.
fn uuid(call: Arguments) -> Result {
    let mut bytes = Sha1::new()
        .chain_update(UUID_NAMESPACE.to_be_bytes())
        .chain_update(call.only()?.bytes()?)
        .finalize();
    bytes[6] = bytes[6] & 0x0f | 0x50;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    Ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|range| hex::encode(&bytes[range])).join("-").into())
}

use hyper::HeaderMap;
use hyper::header::AUTHORIZATION;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::Error;

/// Kept as a digest, so that a comparison does not even give its length away.
pub(super) struct Token {
    digest: [u8; 32],
    pub(super) is_short: bool,
}

impl Token {
    pub(super) const ADVISED_LENGTH: usize = 16;

    pub(super) fn new(text: &str) -> Result<Self, Error> {
        let text = text.trim_start_matches('\u{feff}').trim();
        if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::setting("needs a token that is one word of ASCII"));
        }
        let is_short = text.len() < Self::ADVISED_LENGTH;
        Ok(Self { digest: Sha256::digest(text).into(), is_short })
    }

    pub(super) fn is_in(&self, headers: &HeaderMap) -> bool {
        let credentials =
            headers.get(AUTHORIZATION).and_then(|it| it.to_str().ok()?.split_once(' '));
        credentials.is_some_and(|(scheme, token)| {
            let offered = Sha256::digest(token.trim());
            scheme.eq_ignore_ascii_case("Bearer") && offered[..].ct_eq(&self.digest).into()
        })
    }
}

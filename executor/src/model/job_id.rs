use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Error;

/// The name of a job in its store, such as `20261225-164100-k3x9q2ab7f`.
///
/// A caller may choose one: up to 64 letters, digits, dots, dashes and underscores.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct JobId(String);

impl JobId {
    /// The time in UTC, and 50 random bits.
    pub fn generate() -> Self {
        const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
        let random = (0..10).map(|_| char::from(DIGITS[rand::random_range(..DIGITS.len())]));
        let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
        Self(format!("{time}-{}", String::from_iter(random)))
    }

    /// The id for a retry of this job: `ID.1`, `ID.2` and so on.
    pub(crate) fn of_retry(&self, number: u32) -> Self {
        Self::try_from(format!("{self}.{number}")).unwrap_or_else(|_| {
            let digest = Sha256::digest(self.0.as_bytes());
            Self(format!("{}.{number}", hex::encode(&digest[..16])))
        })
    }

    /// As text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for JobId {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        let is_fit = text.len() <= 64
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        let rule =
            "a job id starts with a letter or digit, and has up to 64 of those, '.', '-' and '_'";
        is_fit.then_some(Self(text)).ok_or_else(|| Error::Argument(rule.into()))
    }
}

impl FromStr for JobId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

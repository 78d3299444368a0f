//! The hashes that `source_hash` gives, outright or in a file.

use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use push_transport::{Library, Script};

use crate::facts::{Facts, PlanError};

static CHECKSUM: Library = Library::new("checksum", include_str!("checksum.sh"));

/// Each with the number of its hexadecimal digits.
const ALGORITHMS: [(&str, usize); 6] =
    [("md5", 32), ("sha1", 40), ("sha224", 56), ("sha256", 64), ("sha384", 96), ("sha512", 128)];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Checksum {
    algorithm: &'static str,
    digits: String,
}

impl Checksum {
    /// Reads `sha256=DIGITS`, or the digits alone.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let Some((algorithm, digits)) = text.split_once('=') else {
            return Self::of_digits(text.trim());
        };
        Self::of_digits(digits.trim()).filter(|checksum| checksum.algorithm == algorithm.trim())
    }

    fn of_digits(digits: &str) -> Option<Self> {
        let (algorithm, _) = ALGORITHMS.into_iter().find(|(_, length)| *length == digits.len())?;
        let is_hex = digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        is_hex.then(|| Self { algorithm, digits: digits.to_lowercase() })
    }

    /// Picks from a file of hashes: the one for the first of `names` that has one, or else the first.
    pub(super) fn find(list: &str, names: &[&str]) -> Option<Self> {
        let in_line = |line: &str| {
            line.split(|character: char| !character.is_ascii_alphanumeric())
                .find_map(Self::of_digits)
        };
        let is_about = |line: &str, name: &str| {
            line.strip_suffix(name).is_some_and(|rest| rest.ends_with([' ', '\t', '/', '\\', '*']))
                || line.strip_prefix(name).is_some_and(|rest| rest.starts_with([' ', '\t']))
                || line.contains(&format!("({name})"))
        };
        let lines = || list.lines().map(str::trim);
        let named = |name: &&str| lines().filter(|line| is_about(line, name)).find_map(in_line);
        names.iter().find_map(named).or_else(|| lines().find_map(in_line))
    }

    /// The same kind of hash of the file at `path`, if there is one.
    pub(super) fn of(&self, facts: &Facts, path: &Path) -> Result<Option<Self>, PlanError> {
        if self.algorithm == "sha256" {
            // Asking for the digest first brings the file's kind along with it.
            let digest = facts.digest(path);
            return match (digest, facts.is_file(path)) {
                (_, Ok(false)) => Ok(None),
                (digest, _) => Ok(Self::of_digits(&digest?.to_hex())),
            };
        }
        let script = Script::call(&CHECKSUM, "checksum")
            .arg(format!("{}sum", self.algorithm))
            .arg(path.as_os_str().as_bytes());
        let reply = facts.get(&script)?;
        if !reply.succeeded() {
            return Err(PlanError::failed(format!(
                "cannot hash {}: {}",
                path.display(),
                reply.text().trim()
            )));
        }
        Ok(reply.text().split(' ').next().and_then(Self::of_digits))
    }

    pub(super) fn fits(&self, facts: &Facts, path: &Path) -> Result<bool, PlanError> {
        Ok(self.of(facts, path)?.as_ref() == Some(self))
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}={}", self.algorithm, self.digits)
    }
}

#[cfg(test)]
mod tests {
    use super::Checksum;

    #[test]
    fn a_hash_must_be_as_long_as_its_kind() {
        let digits = "A".repeat(32);
        assert_eq!(Checksum::parse(&digits), Checksum::parse(&format!("md5={digits}")));
        assert!(Checksum::parse(&digits).is_some());
        for wrong in [format!("sha1={digits}"), format!("{digits}0"), "g".repeat(32)] {
            assert_eq!(Checksum::parse(&wrong), None);
        }
    }

    #[test]
    fn a_list_is_searched_by_name() {
        let [a, b, c, d] = ["a", "b", "c", "d"].map(|digit| digit.repeat(64));
        let list = format!(
            "# hashes\n{a}  not-app.tgz\n{b} *./app.tgz\r\nSHA256 (bsd.tgz) = {c}\nfirst.tgz {d}\n"
        );
        for (name, digits) in [("app.tgz", b), ("bsd.tgz", c), ("first.tgz", d), ("other", a)] {
            assert_eq!(Checksum::find(&list, &[name]), Checksum::parse(&digits));
        }
    }
}

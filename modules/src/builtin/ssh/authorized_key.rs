//! One line of an `authorized_keys` file.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct AuthorizedKey {
    pub(super) options: String,
    pub(super) kind: String,
    pub(super) key: String,
    pub(super) comment: String,
}

impl AuthorizedKey {
    /// `None` for a comment, and for whatever names no type of key.
    pub(super) fn parse(line: &str) -> Option<Self> {
        let line = Some(line.trim()).filter(|line| !line.starts_with('#'))?;
        let (options, rest) = match first_word(line) {
            (kind, _) if is_key_type(kind) => ("", line),
            split => split,
        };
        let (kind, rest) = first_word(rest);
        let (key, comment) = first_word(rest);
        (is_key_type(kind) && !key.is_empty()).then(|| Self {
            options: options.into(),
            kind: kind.into(),
            key: key.into(),
            comment: comment.into(),
        })
    }

    /// A whole line or a bare key; `self` gives what it leaves out.
    pub(super) fn completing(&self, text: &str) -> Self {
        let (key, comment) = first_word(text.trim());
        let given = Self::parse(text).unwrap_or_else(|| Self {
            key: key.into(),
            comment: comment.into(),
            ..Self::default()
        });
        let or = |own: String, usual: &String| if own.is_empty() { usual.clone() } else { own };
        Self {
            options: or(given.options, &self.options),
            kind: or(given.kind, &self.kind),
            comment: or(given.comment, &self.comment),
            key: given.key,
        }
    }

    /// Whether sshd would read its line back as this one key.
    pub(super) fn is_sound(&self) -> bool {
        let line = self.to_string();
        is_base64(&self.key)
            && !line.contains('\n')
            && Self::parse(&line).is_some_and(|read| read.means(self))
    }

    pub(super) fn means(&self, other: &Self) -> bool {
        (&self.options, &self.kind, &self.key) == (&other.options, &other.kind, &other.key)
            && self.comment.split_whitespace().eq(other.comment.split_whitespace())
    }
}

impl fmt::Display for AuthorizedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { options, kind, key, comment } = self;
        let gap = if options.is_empty() { "" } else { " " };
        write!(f, "{options}{gap}{kind} {key} {comment}")
    }
}

/// The full name of a type of key, for which Salt also takes short ones.
pub(super) fn key_type(name: &str) -> Option<&str> {
    match name {
        "r" | "rsa" => Some("ssh-rsa"),
        "d" | "dsa" | "dss" => Some("ssh-dss"),
        "e" | "ecdsa" => Some("ecdsa-sha2-nistp256"),
        "ed25519" => Some("ssh-ed25519"),
        name => is_key_type(name).then_some(name),
    }
}

pub(super) fn is_base64(key: &str) -> bool {
    !key.is_empty() && BASE64_STANDARD.decode(key).is_ok()
}

fn is_key_type(word: &str) -> bool {
    ["ssh-", "ecdsa-", "sk-", "rsa-sha2-"].iter().any(|start| word.starts_with(start))
        && !word.contains(char::is_whitespace)
}

/// Splits at the first space outside double quotes.
fn first_word(text: &str) -> (&str, &str) {
    let (mut is_quoted, mut previous) = (false, ' ');
    let split = text.split_once(|letter: char| {
        is_quoted ^= letter == '"' && previous != '\\';
        previous = letter;
        letter.is_whitespace() && !is_quoted
    });
    split.map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_option_may_hold_what_looks_like_a_key() {
        let options = r#"command="ssh-rsa AAAA \" x",no-pty"#;
        let key = AuthorizedKey::parse(&format!("{options}\tssh-ed25519 QUJD two  words")).unwrap();
        assert_eq!((&*key.options, &*key.key, &*key.comment), (options, "QUJD", "two  words"));
        assert!(key.is_sound());
    }

    #[test]
    fn a_key_that_would_spill_over_its_line_is_not_sound() {
        let key = AuthorizedKey::parse("ssh-rsa QUJD").unwrap();
        assert!(!AuthorizedKey { comment: "x\nssh-rsa REVG".into(), ..key.clone() }.is_sound());
        assert!(!AuthorizedKey { options: "command=\"open".into(), ..key }.is_sound());
    }
}

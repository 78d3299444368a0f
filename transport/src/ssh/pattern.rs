//! OpenSSH's lists of patterns: `*` and `?`, and `!` to rule out.

use wildmatch::WildMatch;

pub(super) fn is_literal(pattern: &str) -> bool {
    !pattern.contains(['*', '?', '!'])
}

pub(super) fn matches<'a>(patterns: impl IntoIterator<Item = &'a str>, name: &str) -> bool {
    let mut found = false;
    for pattern in patterns {
        match pattern.strip_prefix('!') {
            Some(pattern) if WildMatch::new(pattern).matches(name) => return false,
            Some(_) => {}
            None => found |= WildMatch::new(pattern).matches(name),
        }
    }
    found
}

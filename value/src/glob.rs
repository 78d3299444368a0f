//! Globs by the rules of Python's `fnmatch`: `*` crosses slashes, and nothing is a syntax error.

/// Whether `text` could match anything but itself.
pub fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// Whether all of `text` matches. Unlike in Python, the pattern comes first.
pub fn fnmatch(mut pattern: &str, mut text: &str) -> bool {
    // Only the latest star ever needs to take more.
    let mut latest_star = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            pattern = rest;
            latest_star = Some((rest, text.chars()));
            continue;
        }
        let mut chars = text.chars();
        let Some(c) = chars.next() else {
            return pattern.is_empty();
        };
        if let Some(rest) = consume(pattern, c) {
            (pattern, text) = (rest, chars.as_str());
        } else if let Some((rest, taken)) = &mut latest_star {
            taken.next();
            (pattern, text) = (rest, taken.as_str());
        } else {
            return false;
        }
    }
}

/// The rest of the pattern, if its first element accepts `c`.
fn consume(pattern: &str, c: char) -> Option<&str> {
    let mut chars = pattern.chars();
    let first = chars.next()?;
    if first == '['
        && let Some((accepted, rest)) = consume_class(chars.as_str(), c)
    {
        return accepted.then_some(rest);
    }
    (first == '?' || first == c).then_some(chars.as_str())
}

/// `None` if the bracket is never closed, which makes it an ordinary character.
fn consume_class(pattern: &str, c: char) -> Option<(bool, &str)> {
    let body = pattern.strip_prefix('!').unwrap_or(pattern);
    let (end, _) = body.match_indices(']').find(|(index, _)| *index > 0)?;
    let mut members = body[..end].chars();
    let mut found = false;
    while let Some(low) = members.next() {
        let mut ahead = members.clone();
        if let (Some('-'), Some(high)) = (ahead.next(), ahead.next()) {
            found |= (low..=high).contains(&c);
            members = ahead;
        } else {
            found |= low == c;
        }
    }
    Some((found != pattern.starts_with('!'), &body[end + 1..]))
}

#[cfg(test)]
mod tests {
    use super::fnmatch;

    #[test]
    fn globs_match_as_in_python() {
        let cases = [
            ("*", "", true),
            ("/etc/*", "/etc/a/b", true),
            ("a**b*c", "abbxbc", true),
            ("a*b", "abc", false),
            ("w?b", "wéb", true),
            ("web[1-3x]", "web2", true),
            ("web[!1-3]", "web2", false),
            ("[]a]", "]", true),
            ("[a-]", "-", true),
            ("[^a]", "b", false),
            ("a[b", "a[b", true),
            ("Web", "web", false),
        ];
        for (pattern, text, expected) in cases {
            assert_eq!(fnmatch(pattern, text), expected, "{pattern} {text}");
        }
    }
}

//! Secrets that their form gives away, under any key: private keys, and passwords in URLs.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use memchr::memmem::{find_iter, rfind};

use super::ranges::{by_line, shifted};
use super::{SecretKeys, assignments};

/// For text that is known to go on with a key.
pub(super) const KEY_HEADER: &[u8] = b"-----BEGIN PRIVATE KEY-----\n";
/// `-----BEGIN` in base64, which is how Kubernetes keeps keys.
const ENCODED_HEADER: &[u8] = b"LS0tLS1CRUdJTi";
/// A line of a key has 64 digits or more, and few words or paths have this many.
const LONG_RUN: usize = 40;
/// Lines between a header and the key, such as `Proc-Type:`.
const MOST_OTHER_LINES: usize = 4;
const LONGEST_URL: usize = 4096;
/// A user's name this long, with no password, is an access token.
const SHORTEST_TOKEN: usize = 20;

pub(super) fn find(text: &[u8], keys: &SecretKeys) -> Vec<Range<usize>> {
    let mut found = private_keys(text);
    found.extend(encoded_keys(text));
    for start in find_iter(text, b"://").map(|at| at + 3) {
        let rest = &text[start..text.len().min(start + LONGEST_URL)];
        let url = rest.split(u8::is_ascii_whitespace).next().unwrap_or(rest);
        let secrets = password(url).into_iter().chain(assignments::inline(url, keys));
        found.extend(secrets.map(|range| shifted(&range, start)));
    }
    found
}

/// Whether `text` ends between a key's header and its footer.
pub(super) fn ends_in_key(text: &[u8]) -> bool {
    boundaries(text).last().is_some_and(|last| {
        let rest = last.range.end..text.len();
        last.is_header
            && by_line(text, rest)
                .all(|line| is_key_line(&text[line.clone()]) || is_field(&text[line]))
    })
}

/// A key's `-----BEGIN ...-----` or `-----END ...-----`.
struct Boundary {
    range: Range<usize>,
    is_header: bool,
}

fn boundaries(text: &[u8]) -> impl Iterator<Item = Boundary> {
    find_iter(text, b"PRIVATE").filter_map(|at| {
        // A serializer may have folded the label at any of its spaces.
        let (from, to) = (at.saturating_sub(64), text.len().min(at + 64));
        let start = from + rfind(&text[from..at], b"-----")?;
        let end = at + find_iter(&text[at..to], b"-----").next()? + 5;
        let label = &text[start + 5..end];
        let is_header = label.starts_with(b"BEGIN");
        (is_header || label.starts_with(b"END"))
            .then_some(Boundary { range: start..end, is_header })
    })
}

/// A key may lack either boundary, as after `head` or `tail`.
fn private_keys(text: &[u8]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let boundaries =
        [None].into_iter().chain(boundaries(text).map(Some)).chain([None]).collect_vec();
    for (before, after) in boundaries.iter().tuple_windows() {
        let start = before.as_ref().map_or(0, |it| it.range.end);
        let end = after.as_ref().map_or(text.len(), |it| it.range.start).max(start);
        let follows_header = before.as_ref().is_some_and(|it| it.is_header);
        let precedes_footer = after.as_ref().is_some_and(|it| !it.is_header);
        let lines = by_line(text, start..end);
        match (follows_header, precedes_footer) {
            (true, true) => found.extend(lines),
            (true, false) => found.extend(key_lines(text, lines)),
            (false, true) => found.extend(key_lines(text, lines.collect_vec().into_iter().rev())),
            (false, false) => {}
        }
    }
    found
}

/// Those of `lines`, which lead away from a boundary, that belong to its key.
fn key_lines(text: &[u8], lines: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut others = 0;
    let near = lines.map_while(|line| {
        let is_key = is_key_line(&text[line.clone()]);
        others += usize::from(!is_key);
        (others <= MOST_OTHER_LINES).then(|| is_key.then_some(line))
    });
    near.flatten().collect()
}

fn is_key_line(line: &[u8]) -> bool {
    line.iter().all(is_base64) || line.split(|it| !is_base64(it)).any(|run| run.len() >= LONG_RUN)
}

fn is_field(line: &[u8]) -> bool {
    [&b"Proc-Type:"[..], b"DEK-Info:", b"Version:", b"Comment:"]
        .iter()
        .any(|it| line.starts_with(it))
}

fn is_base64(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(byte)
}

fn encoded_keys(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    find_iter(text, ENCODED_HEADER).filter_map(move |start| {
        let label = BASE64_STANDARD.decode(text.get(start..start + 40).filter(|_| start >= end)?);
        rfind(&label.ok()?, b"PRIVATE")?;
        // The `base64` command breaks its lines.
        let rest = text[start..].split_inclusive(|byte| *byte == b'\n');
        let whole = rest.take_while_inclusive(|line| {
            line.len() > LONG_RUN && line.trim_ascii_end().iter().all(is_base64)
        });
        end = start;
        for line in whole {
            let digits = line.iter().take_while(|byte| is_base64(byte)).count();
            end +=
                if digits + 1 == line.len() && line.ends_with(b"\n") { line.len() } else { digits };
        }
        Some(start..start + text[start..end].trim_ascii_end().len())
    })
}

/// `url` is what follows `://`. People leave `@` and `/` in passwords unescaped.
fn password(url: &[u8]) -> Option<Range<usize>> {
    let user = url.iter().position(|byte| b":/?#\"'<>,[\\".contains(byte)).unwrap_or(url.len());
    if url.get(user) != Some(&b':') {
        let end = url[..user].iter().position(|byte| *byte == b'@')?;
        let is_token = end >= SHORTEST_TOKEN && url[..end].iter().any(u8::is_ascii_digit);
        return is_token.then_some(0..end);
    }
    let (start, rest) = (user + 1, &url[user + 1..]);
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    if digits > 0 && rest.get(digits).is_none_or(|byte| b"/?#\"',;)<>\\".contains(byte)) {
        return None;
    }
    let first = rest.iter().position(|byte| *byte == b'@')?;
    // In `git@host:path/repo@v1`, the host has come already.
    if url[..user].contains(&b'@') && rest[..first].contains(&b'/') {
        return None;
    }
    let host = rest[first..].split(|byte| b"?\"',;<>\\".contains(byte)).next()?;
    let length = first + host.iter().rposition(|byte| *byte == b'@')?;
    let is_other = rest[length..].starts_with(b"@sha256:")
        || &rest[..length] == b"<redacted>"
        || assignments::is_reference(&rest[..length]);
    (length > 0 && !is_other).then_some(start..start + length)
}

#[cfg(test)]
mod tests {
    use push_value::Map;

    use super::super::{SecretKeys, ranges::mask_text};

    fn masked(text: &str) -> String {
        let keys = SecretKeys::new(&Map::new(), &[]).unwrap();
        mask_text(text, super::find(text.as_bytes(), &keys)).replace("**********", "*")
    }

    #[test]
    fn a_url_loses_only_its_password() {
        for (url, expected) in [
            ("postgres://shop:pw@db/shop", "postgres://shop:*@db/shop"),
            ("redis://:p@ss/w:rd@db:6379/0", "redis://:*@db:6379/0"),
            ("amqp://me@corp:p@ss@mq", "amqp://me@corp:*@mq"),
            ("db://me:1234@db", "db://me:*@db"),
            ("https://ghp_0123456789abcdefghij@git/x", "https://*@git/x"),
            (
                "jdbc:mysql://db/x?user=me&password=pw&ssl=1",
                "jdbc:mysql://db/x?user=me&password=*&ssl=1",
            ),
        ] {
            assert_eq!(masked(url), expected);
        }
        for url in [
            "http://host:8080/@scope/name",
            r#"["http://host:80","a@b.c"]"#,
            "ssh://git@host:org/repo.git@v1",
            "docker://nginx:latest@sha256:0123",
            "http://[::1]:80/a@b",
            "db://me:${PASSWORD}@db",
        ] {
            assert_eq!(masked(url), url);
        }
    }

    #[test]
    fn a_key_is_found_with_either_boundary() {
        let line = "Ab1+".repeat(16);
        let (begin, end) = ("-----BEGIN EC PRIVATE KEY-----", "-----END EC PRIVATE KEY-----");
        for (text, expected) in [
            (
                format!("a b\n{begin}\n{line}\nAb==\n{end}\nc d"),
                format!("a b\n{begin}\n*\n*\n{end}\nc d"),
            ),
            (format!("{begin}\n{line}\nc d"), format!("{begin}\n*\nc d")),
            (format!("a b\n{line}\nAb==\n{end}"), format!("a b\n*\n*\n{end}")),
            (format!(r#""{begin}\n{line}\n{end}\n""#), format!(r#""{begin}*{end}\n""#)),
        ] {
            assert_eq!(masked(&text), expected);
        }
        let certificate = format!("-----BEGIN CERTIFICATE-----\n{line}\n-----END CERTIFICATE-----");
        assert_eq!(masked(&certificate), certificate);
    }
}

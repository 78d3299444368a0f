//! The order of versions.

use std::cmp::Ordering;

/// The epoch, the upstream version and the packager's release.
pub(super) fn parts(version: &str) -> (&str, &str, Option<&str>) {
    let is_epoch = |(epoch, _): &(&str, &str)| epoch.bytes().all(|byte| byte.is_ascii_digit());
    let (epoch, rest) = version
        .split_once(':')
        .filter(is_epoch)
        .unwrap_or(("", version));
    match rest.rsplit_once('-') {
        Some((upstream, release)) => (epoch, upstream, Some(release)),
        None => (epoch, rest, None),
    }
}

pub(super) fn without_epoch(version: &str) -> &str {
    version.split_once(':').map_or(version, |(_, rest)| rest)
}

/// As deb-version(7) has it.
pub(super) fn dpkg(left: &str, right: &str) -> Ordering {
    let (left, right) = (parts(left), parts(right));
    numbers(left.0, right.0)
        .then_with(|| dpkg_part(left.1, right.1))
        .then_with(|| dpkg_part(left.2.unwrap_or_default(), right.2.unwrap_or_default()))
}

fn dpkg_part(mut left: &str, mut right: &str) -> Ordering {
    // A tilde sorts before the end, the end before letters, and letters before all else.
    let weights = |text: &str| -> Vec<i16> {
        let weight = |byte: u8| match byte {
            b'~' => -1,
            _ if byte.is_ascii_alphabetic() => byte.into(),
            _ => i16::from(byte) + 256,
        };
        text.bytes().map(weight).chain([0]).collect()
    };
    let (is_text, is_digit) = (|c: char| !c.is_ascii_digit(), |c: char| c.is_ascii_digit());
    while !left.is_empty() || !right.is_empty() {
        let order = weights(take(&mut left, is_text))
            .cmp(&weights(take(&mut right, is_text)))
            .then(numbers(
                take(&mut left, is_digit),
                take(&mut right, is_digit),
            ));
        if order.is_ne() {
            return order;
        }
    }
    Ordering::Equal
}

/// Takes the characters that `belongs` accepts off the front of `text`.
fn take<'t>(text: &mut &'t str, belongs: impl Fn(char) -> bool) -> &'t str {
    let (run, rest) = text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()));
    *text = rest;
    run
}

/// Of any length.
fn numbers(left: &str, right: &str) -> Ordering {
    let (left, right) = (left.trim_start_matches('0'), right.trim_start_matches('0'));
    (left.len(), left).cmp(&(right.len(), right))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_ascending(compare: fn(&str, &str) -> Ordering, versions: &str) {
        let versions: Vec<_> = versions.split(' ').collect();
        for (i, left) in versions.iter().enumerate() {
            for (j, right) in versions.iter().enumerate() {
                assert_eq!(compare(left, right), i.cmp(&j), "{left} against {right}");
            }
        }
    }

    #[test]
    fn dpkg_order() {
        assert_ascending(
            dpkg,
            "1~~ 1~rc1 1 1-1~bpo1 1-1 1-1+b1 1a 1+git 1.9 1.10 99999999999999999999999 1:0",
        );
        assert_eq!(dpkg("0:1.01-0", "1.1"), Ordering::Equal);
    }
}

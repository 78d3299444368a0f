//! The order of versions.

use std::cmp::Ordering;

/// The epoch, the upstream version and the packager's release.
pub(super) fn parts(version: &str) -> (&str, &str, Option<&str>) {
    let is_epoch = |(epoch, _): &(&str, &str)| epoch.bytes().all(|byte| byte.is_ascii_digit());
    let (epoch, rest) = version.split_once(':').filter(is_epoch).unwrap_or(("", version));
    match rest.rsplit_once('-') {
        Some((upstream, release)) => (epoch, upstream, Some(release)),
        None => (epoch, rest, None),
    }
}

pub(crate) fn without_epoch(version: &str) -> &str {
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
            .then(numbers(take(&mut left, is_digit), take(&mut right, is_digit)));
        if order.is_ne() {
            return order;
        }
    }
    Ordering::Equal
}

/// As rpm has it. A release counts only if both have one, so that `1.2` stands for any `1.2-N`.
pub(super) fn rpm(left: &str, right: &str) -> Ordering {
    by_segments(left, right, Segment::End)
}

/// Like rpm's, but letters after a version make it earlier: `1.0rc1` is before `1.0`.
pub(super) fn pacman(left: &str, right: &str) -> Ordering {
    by_segments(left, right, Segment::EndAfterLetters)
}

/// Numbers, perhaps a letter, suffixes such as `_rc1` and `_p2`, and the release, such as `-r3`.
pub(super) fn apk(left: &str, right: &str) -> Ordering {
    const SUFFIXES: [&str; 10] = ["alpha", "beta", "pre", "rc", "", "cvs", "svn", "git", "hg", "p"];
    let suffixes = |text: &str| -> Vec<(Option<usize>, u128)> {
        let suffix = |mut text| {
            let word = take(&mut text, |c| c.is_ascii_alphabetic());
            (SUFFIXES.iter().position(|known| *known == word), text.parse().unwrap_or(0))
        };
        text.split('_').skip(1).chain([""]).map(suffix).collect()
    };
    let ((_, left, left_release), (_, right, right_release)) = (parts(left), parts(right));
    let [left_stem, right_stem] =
        [left, right].map(|version| version.split('_').next().unwrap_or_default());
    rpm(left_stem, right_stem)
        .then_with(|| suffixes(left).cmp(&suffixes(right)))
        .then_with(|| left_release.zip(right_release).map_or(Ordering::Equal, |(a, b)| rpm(a, b)))
}

/// In ascending order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Segment<'t> {
    Tilde,
    End,
    Caret,
    Letters(&'t str),
    EndAfterLetters,
    /// Its length, and its digits.
    Number(usize, &'t str),
}

fn by_segments<'t>(left: &'t str, right: &'t str, end: Segment<'t>) -> Ordering {
    let compare = |left, right| segments(left).chain([end]).cmp(segments(right).chain([end]));
    let (left, right) = (parts(left), parts(right));
    numbers(left.0, right.0)
        .then_with(|| compare(left.1, right.1))
        .then_with(|| left.2.zip(right.2).map_or(Ordering::Equal, |(a, b)| compare(a, b)))
}

fn segments(mut text: &str) -> impl Iterator<Item = Segment<'_>> {
    std::iter::from_fn(move || {
        take(&mut text, |c| !c.is_ascii_alphanumeric() && !matches!(c, '~' | '^'));
        let first = text.chars().next()?;
        Some(match first {
            '~' | '^' => {
                text = &text[1..];
                if first == '~' { Segment::Tilde } else { Segment::Caret }
            }
            '0'..='9' => {
                let digits = take(&mut text, |c| c.is_ascii_digit()).trim_start_matches('0');
                Segment::Number(digits.len(), digits)
            }
            _ => Segment::Letters(take(&mut text, |c| c.is_ascii_alphabetic())),
        })
    })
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
    fn rpm_order() {
        assert_ascending(rpm, "1~rc1 1 1^git1 1a 1.0-1 1.0-2.el9 1.0-10 1.9 1.10 1:0");
        assert_eq!(rpm("0:1_02", "1.2-7"), Ordering::Equal);
    }

    #[test]
    fn pacman_order() {
        assert_ascending(pacman, "1.0a 1.0beta 1.0rc1 1.0-1 1.0-2 1.0.1 1.10 1:0");
    }

    #[test]
    fn apk_order() {
        assert_ascending(
            apk,
            "1.0_alpha 1.0_rc1 1.0_rc10 1.0-r0 1.0-r10 1.0_git1 1.0_p1 1.0a 1.0.1 1.10",
        );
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

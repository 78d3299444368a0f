//! Rewrites a Python pattern for fancy-regex, in which more characters have a meaning.

use super::Flags;

pub(super) fn translate(pattern: &str, flags: Flags) -> String {
    let (flags, mut rest) = take_leading_flags(pattern, flags);
    let inline = [(flags.ignore_case, "(?i)"), (flags.multiline, "(?m)"), (flags.dot_all, "(?s)")];
    let mut out: String = inline.iter().filter_map(|(on, text)| on.then_some(*text)).collect();
    // Inside a class, where its items start.
    let mut class = None;
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match (c, class) {
            ('\\', _) => rest = escape(rest, class.is_some(), flags.ascii, &mut out),
            ('[', None) => {
                out.push_str(if rest.starts_with('^') { "[^" } else { "[" });
                rest = rest.strip_prefix('^').unwrap_or(rest);
                class = Some(out.len());
            }
            (']', Some(start)) if out.len() > start => {
                out.push(']');
                class = None;
            }
            ('-', Some(start))
                if out.len() > start && !out.ends_with('-') && !follows_shorthand(&out) =>
            {
                out.push('-')
            }
            (_, Some(_)) => literal(c, &mut out),
            ('#', None) if flags.verbose => rest = rest.split_once('\n').unwrap_or_default().1,
            (_, None) if flags.verbose && c.is_whitespace() => {}
            ('$', None) if !flags.multiline => out.push_str(r"(?:$|(?=\n\z))"),
            ('{', None) if is_repetition(rest) => {
                out.push_str(if rest.starts_with(',') { "{0" } else { "{" })
            }
            ('{', None) => literal(c, &mut out),
            (_, None) => out.push(c),
        }
    }
    out
}

/// Reads `(?im)` and the like, which Python allows only at the start.
fn take_leading_flags(mut pattern: &str, mut flags: Flags) -> (Flags, &str) {
    while let Some((letters, rest)) = pattern.strip_prefix("(?").and_then(|it| it.split_once(')'))
        && letters.chars().all(|c| "aimsux".contains(c))
    {
        flags.ascii |= letters.contains('a');
        flags.ignore_case |= letters.contains('i');
        flags.multiline |= letters.contains('m');
        flags.dot_all |= letters.contains('s');
        flags.verbose |= letters.contains('x');
        pattern = rest;
    }
    (flags, pattern)
}

fn follows_shorthand(out: &str) -> bool {
    [r"\w", r"\d", r"\s"].iter().any(|it| out.ends_with(it))
}

fn is_repetition(rest: &str) -> bool {
    let inside = rest.split_once('}').map_or("", |(inside, _)| inside);
    !inside.is_empty()
        && inside.splitn(2, ',').all(|bound| bound.bytes().all(|c| c.is_ascii_digit()))
}

fn literal(c: char, out: &mut String) {
    match c.is_alphanumeric() {
        true => out.push(c),
        false => out.push_str(&format!("\\x{{{:x}}}", u32::from(c))),
    }
}

/// Writes what follows a backslash, and gives the rest of the pattern.
fn escape<'a>(rest: &'a str, in_class: bool, ascii: bool, out: &mut String) -> &'a str {
    if let Some((c, length)) = octal(rest, in_class) {
        literal(c, out);
        return &rest[length..];
    }
    let mut chars = rest.chars();
    match chars.next() {
        Some('Z') => out.push_str(r"\z"),
        Some('b') if in_class => literal('\x08', out),
        Some(c @ ('w' | 'd' | 's' | 'W' | 'D' | 'S')) if ascii => {
            let name = match c.to_ascii_lowercase() {
                'w' => "word",
                'd' => "digit",
                _ => "space",
            };
            out.push_str(&format!("[[:{}{name}:]]", if c.is_uppercase() { "^" } else { "" }));
        }
        Some(c) if !c.is_ascii_alphanumeric() => literal(c, out),
        other => out.extend(['\\'].into_iter().chain(other)),
    }
    chars.as_str()
}

/// An octal escape and its length. Outside a class, one or two digits name a group unless the
/// first is 0.
pub(super) fn octal(escape: &str, in_class: bool) -> Option<(char, usize)> {
    let length = escape.chars().take(3).take_while(|c| c.is_digit(8)).count();
    let code = u8::from_str_radix(&escape[..length], 8).ok()?;
    (in_class || length == 3 || escape.starts_with('0')).then_some((code.into(), length))
}

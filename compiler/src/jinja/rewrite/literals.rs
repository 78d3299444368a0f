//! String literals: read with Python's escapes, and written with minijinja's.

/// The value of the text between a literal's quotes.
pub(super) fn unescape(mut rest: &str) -> Option<String> {
    let mut text = String::new();
    while let Some((before, escape)) = rest.split_once('\\') {
        text.push_str(before);
        let code = |start: usize, end: usize, radix| {
            let digits = escape.get(start..end).filter(|it| !it.starts_with('+'))?;
            Some((char::from_u32(u32::from_str_radix(digits, radix).ok()?), end))
        };
        let (c, length) = match escape.chars().next()? {
            '\n' => (None, 1),
            c @ ('\\' | '\'' | '"') => (Some(c), 1),
            'a' => (Some('\x07'), 1),
            'b' => (Some('\x08'), 1),
            'f' => (Some('\x0c'), 1),
            'n' => (Some('\n'), 1),
            'r' => (Some('\r'), 1),
            't' => (Some('\t'), 1),
            'v' => (Some('\x0b'), 1),
            'x' => code(1, 3, 16)?,
            'u' => code(1, 5, 16).filter(|(c, _)| c.is_some())?,
            'U' => code(1, 9, 16).filter(|(c, _)| c.is_some())?,
            '0'..='7' => code(0, escape.chars().take(3).take_while(|c| c.is_digit(8)).count(), 8)?,
            _ => (Some('\\'), 0),
        };
        text.extend(c);
        rest = &escape[length..];
    }
    Some(text + rest)
}

pub(super) fn quote(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    format!("\"{escaped}\"")
}

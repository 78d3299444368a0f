//! The forms in which a secret turns up once templates and programs have quoted it.

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use push_value::Value;

const URL_PART: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const URL_PATH: &AsciiSet = &URL_PART.remove(b'/');

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Spelling {
    pub(super) text: Vec<u8>,
    pub(super) reach: Reach,
}

/// Where text that equals a secret is taken for it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reach {
    Anywhere,
    /// With no letter or digit on either side.
    Word,
}

impl Reach {
    /// `None` for what is likely to turn up by chance. Words and numbers are likelier than the rest.
    pub(super) fn of(secret: &[u8]) -> Option<Self> {
        let is_ordinary = secret.iter().all(u8::is_ascii_alphabetic)
            || secret.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.');
        let length = String::from_utf8_lossy(secret).chars().count();
        match length + if is_ordinary { 0 } else { 2 } {
            8.. => Some(Self::Anywhere),
            6.. => Some(Self::Word),
            _ => None,
        }
    }
}

/// A diff or a log puts something before each line, so the lines count one by one too.
pub(super) fn spellings(secret: &[u8]) -> Vec<Spelling> {
    let lines = secret.split(|byte| matches!(byte, b'\n' | b'\r')).map(<[u8]>::trim_ascii);
    let parts: HashSet<_> = lines.chain([secret]).collect();
    let mut all = Vec::new();
    for (part, reach) in parts.into_iter().filter_map(|it| Some((it, Reach::of(it)?))) {
        all.extend(escaped(part).into_iter().map(|text| Spelling { text, reach }));
    }
    let encoded = in_base64(secret).filter(|text| text.len() >= 8);
    all.extend(encoded.map(|text| Spelling { text, reach: Reach::Anywhere }));
    all
}

fn escaped(secret: &[u8]) -> HashSet<Vec<u8>> {
    let mut forms = HashSet::from([secret.to_vec()]);
    if secret.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte)) {
        return forms;
    }
    let text = String::from_utf8_lossy(secret);
    let in_url = percent_encode(secret, URL_PART).to_string();
    let in_markup = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let once: HashSet<String> = HashSet::from_iter(backslashed(&text).into_iter().chain([
        // The shell's two ways, and that of YAML and SQL.
        text.replace('\'', r#"'"'"'"#),
        text.replace('\'', r"'\''"),
        text.replace('\'', "''"),
        escape_each(&text, |c| "\\\"$`".contains(c).then(|| format!("\\{c}"))),
        in_markup.replace('"', "&#34;").replace('\'', "&#39;"),
        in_markup.replace('"', "&quot;"),
        in_markup,
        in_url.replace("%20", "+"),
        in_url,
        percent_encode(secret, URL_PATH).to_string(),
        unquoted(&Value::Bytes(secret.to_vec()).to_string()[1..]),
        text.to_string(),
    ]));
    // A message may quote a command that has quoted the secret.
    let twice = once.iter().flat_map(|form| backslashed(form));
    forms.extend(twice.chain(once.iter().cloned()).map(String::into_bytes));
    forms
}

/// Inside the quotes of JSON, of YAML and of Python.
fn backslashed(text: &str) -> [String; 7] {
    let json = unquoted(&serde_json::Value::from(text).to_string());
    let in_utf16 = |c: char| -> String {
        c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
    };
    let in_yaml = |c: char| match u32::from(c) {
        code @ ..0x100 => format!("\\x{code:02X}"),
        code @ ..0x1_0000 => format!("\\u{code:04X}"),
        code => format!("\\U{code:08X}"),
    };
    let in_python = |quote: &str| {
        let repr = unquoted(&Value::from(format!("{text}{quote}")).repr().to_string());
        repr.strip_suffix(quote).unwrap_or(&repr).to_owned()
    };
    [
        escape_each(&json, |c| (!c.is_ascii()).then(|| in_utf16(c))),
        // Jinja's `tojson`.
        escape_each(&json, |c| (!c.is_ascii() || "<>&'".contains(c)).then(|| in_utf16(c))),
        escape_each(&json, |c| (!c.is_ascii()).then(|| in_yaml(c))),
        json.replace('/', "\\/"),
        json,
        // Whether Python escapes a single quote depends on what else the string holds.
        in_python(""),
        in_python("\""),
    ]
}

fn unquoted(text: &str) -> String {
    text[1..text.len() - 1].to_owned()
}

fn escape_each(text: &str, escape: impl Fn(char) -> Option<String>) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match escape(c) {
            Some(sequence) => escaped.push_str(&sequence),
            None => escaped.push(c),
        }
    }
    escaped
}

/// The digits that the secret alone decides, at each of the three offsets that it can have.
fn in_base64(secret: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    (0..3).filter_map(|offset: usize| {
        let digits = BASE64_STANDARD_NO_PAD.encode([&[0; 2][..offset], secret].concat());
        let own = (offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6;
        Some(digits.as_bytes().get(own)?.to_vec())
    })
}

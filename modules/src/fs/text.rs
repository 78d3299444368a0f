//! A file's text, for edits that must leave the rest of it exactly as it was.

use std::collections::{HashMap, VecDeque};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// A byte that is no text stands as this plus its value. These code points are for private use: to
/// a regular expression they are neither letters nor space.
const FIRST_STAND_IN: u32 = 0x10_FF00;
/// A NUL this near the start marks a file as binary.
const SNIFFED: usize = 512;

/// What a file holds, with `\n` for every line ending and without a byte order mark.
/// [`Self::encode`] puts those back, along with the bytes that are not UTF-8.
#[derive(Clone, Debug, Default)]
pub(crate) struct Text {
    body: String,
    /// The body with its own line endings, if any of them is CRLF.
    with_crlf: Option<String>,
    has_mark: bool,
}

impl Text {
    pub(crate) fn decode(bytes: &[u8]) -> Self {
        Self::new(bytes, |bytes| {
            let mut text = String::with_capacity(bytes.len());
            for chunk in bytes.utf8_chunks() {
                for character in chunk.valid().chars() {
                    match byte_of(character) {
                        None => text.push(character),
                        Some(_) => text.push_str(&bytewise(character.to_string().as_bytes())),
                    }
                }
                text.push_str(&bytewise(chunk.invalid()));
            }
            text
        })
    }

    /// With one character for each byte: see [`bytewise`].
    pub(crate) fn decode_bytewise(bytes: &[u8]) -> Self {
        Self::new(bytes, bytewise)
    }

    fn new(bytes: &[u8], decode: impl FnOnce(&[u8]) -> String) -> Self {
        let unmarked = bytes.strip_prefix(BYTE_ORDER_MARK);
        let text = decode(unmarked.unwrap_or(bytes));
        let (body, with_crlf) = if text.contains("\r\n") {
            (text.replace("\r\n", "\n"), Some(text))
        } else {
            (text, None)
        };
        Self { body, with_crlf, has_mark: unmarked.is_some() }
    }

    /// For an edit that is about the line endings themselves.
    #[must_use]
    pub(crate) fn with_own_endings(mut self) -> Self {
        self.body = self.with_crlf.take().unwrap_or(self.body);
        self
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.body
    }

    pub(crate) fn is_binary(&self) -> bool {
        self.body.bytes().take(SNIFFED).any(|byte| byte == 0)
    }

    /// The bytes for `edited`, a new version of this text.
    pub(crate) fn encode(&self, edited: &str) -> Vec<u8> {
        let restored = self.with_crlf.as_ref().map(|old| with_endings(edited, old));
        let mut bytes = Vec::with_capacity(edited.len());
        if self.has_mark {
            bytes.extend(BYTE_ORDER_MARK);
        }
        for character in restored.as_deref().unwrap_or(edited).chars() {
            match byte_of(character) {
                Some(byte) => bytes.push(byte),
                None => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        bytes
    }

    /// Like [`Self::encode`], for lines without their endings.
    pub(crate) fn encode_lines(&self, lines: &[String]) -> Vec<u8> {
        self.encode(&join_lines(lines, &self.body))
    }
}

/// Ends each of `lines`, which are a new version of `old`. A last line that had no ending there gets
/// none while it stays the last.
pub(crate) fn join_lines(lines: &[String], old: &str) -> String {
    let mut text: String = lines.iter().flat_map(|line| [line, "\n"]).collect();
    let ends_alike =
        text.lines().last() == old.lines().last() || text.lines().count() == old.lines().count();
    if !old.ends_with('\n') && ends_alike {
        text.pop();
    }
    text
}

/// One character for each byte, which is how a regular expression over bytes sees them.
pub(crate) fn bytewise(bytes: &[u8]) -> String {
    let character = |&byte: &u8| match byte {
        ..0x80 => Some(char::from(byte)),
        _ => char::from_u32(FIRST_STAND_IN + u32::from(byte)),
    };
    bytes.iter().filter_map(character).collect()
}

fn byte_of(character: char) -> Option<u8> {
    let byte = u32::from(character).checked_sub(FIRST_STAND_IN)?;
    u8::try_from(byte).ok().filter(|byte| !byte.is_ascii())
}

/// A line that `old` has too ends as it does there, and any other as the first line of `old`.
fn with_endings(edited: &str, old: &str) -> String {
    let mut endings: HashMap<&str, VecDeque<&str>> = HashMap::new();
    let mut usual = None;
    for line in old.split_inclusive('\n') {
        if let Some(body) = line.strip_suffix("\r\n").or(line.strip_suffix('\n')) {
            let ending = &line[body.len()..];
            usual.get_or_insert(ending);
            endings.entry(body).or_default().push_back(ending);
        }
    }
    let mut text = String::with_capacity(edited.len());
    for line in edited.split_inclusive('\n') {
        let body = line.strip_suffix('\n');
        let own = body.and_then(|body| endings.get_mut(body)?.pop_front());
        match body.zip(own.or(usual.filter(|_| !line.ends_with("\r\n")))) {
            Some((body, ending)) => text.extend([body, ending]),
            None => text.push_str(line),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back_as_they_were() {
        let pieces: [&[u8]; 9] = [
            b"a",
            b"\n",
            b"\r",
            b"\r\n",
            b"\xe9",
            b"\xc3",
            "é".as_bytes(),
            "\u{10ffe9}".as_bytes(),
            BYTE_ORDER_MARK,
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let bytes: Vec<u8> = (0..random.usize(..12))
                .flat_map(|_| pieces[random.usize(..pieces.len())])
                .copied()
                .collect();
            for text in [Text::decode(&bytes), Text::decode_bytewise(&bytes)] {
                assert_eq!(text.encode(text.as_str()), bytes);
            }
        }
    }

    #[test]
    fn new_lines_end_as_the_first_does() {
        let text = Text::decode(b"\xef\xbb\xbfone\r\ntwo\nthree\r\n");
        assert_eq!(text.as_str(), "one\ntwo\nthree\n");
        assert_eq!(text.encode("zero\ntwo\n3\n"), b"\xef\xbb\xbfzero\r\ntwo\n3\r\n");
    }
}

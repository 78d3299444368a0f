/// Quotes `word` so that a POSIX shell reads it as exactly one word with these bytes.
///
/// No shell word can hold a NUL: a request with one is refused when it is sent.
pub fn quote(word: impl AsRef<[u8]>) -> Vec<u8> {
    let word = word.as_ref();
    let mut quoted = Vec::with_capacity(word.len() + 2);
    quoted.push(b'\'');
    for &byte in word {
        match byte {
            b'\'' => quoted.extend_from_slice(br"'\''"),
            _ => quoted.push(byte),
        }
    }
    quoted.push(b'\'');
    quoted
}

/// Appends each word, quoted, after a space.
pub(crate) fn push_words(text: &mut Vec<u8>, words: impl IntoIterator<Item = impl AsRef<[u8]>>) {
    for word in words {
        text.push(b' ');
        text.extend(quote(word));
    }
}

/// A format that makes `printf` write exactly `bytes`.
pub(crate) fn printf_format(bytes: &[u8]) -> Vec<u8> {
    let mut format = Vec::with_capacity(bytes.len());
    for (index, &byte) in bytes.iter().enumerate() {
        match byte {
            // A tar stream is mostly rows of them.
            0 if bytes.get(index + 1) == Some(&0) => format.extend_from_slice(br"\0"),
            0 => format.extend_from_slice(br"\000"),
            b'\\' => format.extend_from_slice(br"\\"),
            b'%' => format.extend_from_slice(b"%%"),
            b'-' if format.is_empty() => format.extend_from_slice(br"\055"),
            _ => format.push(byte),
        }
    }
    format
}

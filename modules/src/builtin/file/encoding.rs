//! `encoding`: text that is not kept as UTF-8 on the host.

use crate::args::Arguments;
use crate::facts::PlanError;

const MARK: char = '\u{feff}';

#[derive(Clone, Copy)]
pub(crate) struct Encoding {
    form: Form,
    errors: Errors,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Utf8 {
        marked: bool,
    },
    Utf16 {
        big_endian: bool,
        marked: bool,
    },
    /// ASCII or Latin-1: each character up to `last` is its own byte.
    Narrow {
        last: u8,
    },
}

/// What becomes of a character that the encoding lacks.
#[derive(Clone, Copy)]
enum Errors {
    Strict,
    Ignore,
    Replace,
}

impl Encoding {
    pub(crate) fn parse(arguments: &mut Arguments) -> Option<Self> {
        let about = "What becomes of characters that the encoding lacks: `strict` (the default), `ignore` or `replace`.";
        let errors = match arguments.text("encoding_errors", about).as_deref() {
            None | Some("strict") => Errors::Strict,
            Some("ignore") => Errors::Ignore,
            Some("replace") => Errors::Replace,
            Some(other) => {
                arguments.refuse(
                    "encoding_errors",
                    format!("push knows `strict`, `ignore` and `replace`, not `{other}`"),
                );
                Errors::Strict
            }
        };
        let about = "The file's encoding: `utf-8`, `utf-8-sig`, `utf-16`, `utf-16-le`, `utf-16-be`, `latin-1` or `ascii`.";
        let name = arguments.text("encoding", about).filter(|name| !name.is_empty())?;
        let form = Form::named(&name);
        if form.is_none() {
            arguments.refuse(
                "encoding",
                format!("push writes UTF-8, UTF-16, Latin-1 and ASCII, not `{name}`"),
            );
        }
        Some(Self { form: form?, errors })
    }

    /// `name` is the file that the bytes are from.
    pub(crate) fn decode(self, bytes: &[u8], name: &str) -> Result<String, PlanError> {
        let text = match self.form {
            Form::Utf8 { .. } => String::from_utf8(bytes.into()).ok(),
            Form::Narrow { last } => {
                bytes.iter().map(|&byte| (byte <= last).then_some(char::from(byte))).collect()
            }
            Form::Utf16 { big_endian, marked } => {
                let big_endian = big_endian || marked && bytes.starts_with(b"\xfe\xff");
                let unit = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
                let (pairs, rest) = bytes.as_chunks();
                let units = pairs.iter().copied().map(unit);
                char::decode_utf16(units).collect::<Result<_, _>>().ok().filter(|_| rest.is_empty())
            }
        };
        text.ok_or_else(|| PlanError::failed(format!("{name} is not in the given `encoding`")))
    }

    pub(crate) fn encode(self, utf8: &[u8]) -> Result<Vec<u8>, PlanError> {
        let text = str::from_utf8(utf8)
            .map_err(|_| PlanError::failed("binary content cannot have an `encoding`"))?;
        let with_mark = |marked: bool| {
            let mark = (marked && !text.starts_with(MARK)).then_some(MARK);
            mark.into_iter().chain(text.chars()).collect::<String>()
        };
        match self.form {
            Form::Utf8 { marked } => Ok(with_mark(marked).into()),
            Form::Utf16 { big_endian, marked } => {
                let bytes = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                Ok(with_mark(marked).encode_utf16().flat_map(bytes).collect())
            }
            Form::Narrow { last } => (text.chars())
                .filter_map(|character| match (u8::try_from(character), self.errors) {
                    (Ok(byte), _) if byte <= last => Some(Ok(byte)),
                    (_, Errors::Ignore) => None,
                    (_, Errors::Replace) => Some(Ok(b'?')),
                    (_, Errors::Strict) => Some(Err(PlanError::failed(format!(
                        "the given `encoding` has no {character:?}"
                    )))),
                })
                .collect(),
        }
    }
}

impl Form {
    fn named(name: &str) -> Option<Self> {
        let utf16 = |big_endian, marked| Self::Utf16 { big_endian, marked };
        Some(match name.to_lowercase().replace(['-', '_', ' '], "").as_str() {
            "utf8" => Self::Utf8 { marked: false },
            "utf8sig" => Self::Utf8 { marked: true },
            "utf16" => utf16(false, true),
            "utf16le" => utf16(false, false),
            "utf16be" => utf16(true, false),
            "latin1" | "iso88591" => Self::Narrow { last: 0xff },
            "ascii" | "usascii" => Self::Narrow { last: 0x7f },
            _ => return None,
        })
    }
}

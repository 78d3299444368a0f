//! A safe face on libyaml's parser.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::slice;

use libyaml_rs as sys;

use super::{Error, Mark};

pub(super) struct Event {
    pub kind: EventKind,
    pub mark: Mark,
    /// In bytes, with the anchor and the tag.
    pub span: Range<usize>,
    pub anchor: Option<String>,
    pub tag: Option<String>,
}

pub(super) enum EventKind {
    DocumentStart,
    Alias(String),
    /// `plain` is whether the text decides the type, as it does without quotes or a tag.
    Scalar {
        text: String,
        plain: bool,
    },
    ListStart,
    MapStart,
    /// The end of a list or mapping.
    End,
    StreamEnd,
}

pub(super) struct Parser<'text> {
    /// Boxed, because the parser points to itself.
    raw: *mut sys::yaml_parser_t,
    text: &'text str,
}

impl<'text> Parser<'text> {
    pub(super) fn new(text: &'text str) -> Self {
        let raw = Box::into_raw(Box::<sys::yaml_parser_t>::new_uninit()).cast();
        // SAFETY: `raw` has room for a parser, and `text` outlives it. Initialising cannot fail:
        // the library aborts when memory runs out.
        unsafe {
            let _ = sys::yaml_parser_initialize(raw);
            sys::yaml_parser_set_input_string(raw, text.as_ptr(), text.len() as u64);
        }
        Self { raw, text }
    }

    pub(super) fn next(&mut self) -> Result<Event, Error> {
        loop {
            let mut raw = MaybeUninit::<sys::yaml_event_t>::uninit();
            // SAFETY: the parser is initialised. The event is read only after a successful parse
            // has filled it in, and is freed once, after its strings are copied.
            let event = unsafe {
                if !sys::yaml_parser_parse(self.raw, raw.as_mut_ptr()).ok {
                    return Err(self.error());
                }
                let event = copy_event(raw.assume_init_ref());
                sys::yaml_event_delete(raw.as_mut_ptr());
                event
            };
            if let Some(event) = event {
                return Ok(event);
            }
        }
    }

    fn error(&self) -> Error {
        // SAFETY: the parser is initialised, and its messages are static C strings or null.
        let (parser, problem, context) = unsafe {
            let parser = &*self.raw;
            (parser, copy_text(parser.problem), copy_text(parser.context))
        };
        let mut message = problem.unwrap_or_default();
        if let Some(context) = context {
            message = format!("{message} {context}");
        }
        let mark = match parser.error {
            sys::YAML_READER_ERROR => mark_at(self.text, parser.problem_offset as usize),
            // The parser notices an open quote or a missing colon only on a later line.
            sys::YAML_SCANNER_ERROR
                if message.contains("quoted scalar") || message.contains("simple key") =>
            {
                to_mark(parser.context_mark)
            }
            _ => to_mark(parser.problem_mark),
        };
        Error::new(mark, message)
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: `raw` came from a box in `new`, and is not used again.
        unsafe {
            sys::yaml_parser_delete(self.raw);
            drop(Box::from_raw(self.raw));
        }
    }
}

/// # Safety
/// `raw` must have been filled in by the parser, so that its type tells which field is valid.
unsafe fn copy_event(raw: &sys::yaml_event_t) -> Option<Event> {
    let null = std::ptr::null_mut();
    // SAFETY: each arm reads the field of the union that belongs to its type.
    unsafe {
        let (kind, anchor, tag) = match raw.type_ {
            sys::YAML_STREAM_START_EVENT | sys::YAML_DOCUMENT_END_EVENT => return None,
            sys::YAML_DOCUMENT_START_EVENT => (EventKind::DocumentStart, null, null),
            sys::YAML_ALIAS_EVENT => {
                let name = copy_text(raw.data.alias.anchor.cast()).unwrap_or_default();
                (EventKind::Alias(name), null, null)
            }
            sys::YAML_SCALAR_EVENT => {
                let data = raw.data.scalar;
                let bytes = slice::from_raw_parts(data.value, data.length as usize);
                let text = String::from_utf8_lossy(bytes).into_owned();
                let plain = data.plain_implicit;
                (EventKind::Scalar { text, plain }, data.anchor, data.tag)
            }
            sys::YAML_SEQUENCE_START_EVENT => {
                let data = raw.data.sequence_start;
                (EventKind::ListStart, data.anchor, data.tag)
            }
            sys::YAML_MAPPING_START_EVENT => {
                let data = raw.data.mapping_start;
                (EventKind::MapStart, data.anchor, data.tag)
            }
            sys::YAML_SEQUENCE_END_EVENT | sys::YAML_MAPPING_END_EVENT => {
                (EventKind::End, null, null)
            }
            _ => (EventKind::StreamEnd, null, null),
        };
        Some(Event {
            kind,
            mark: to_mark(raw.start_mark),
            span: raw.start_mark.index as usize..raw.end_mark.index as usize,
            anchor: copy_text(anchor.cast()),
            tag: copy_text(tag.cast()).filter(|tag| tag != "!"),
        })
    }
}

/// # Safety
/// `text` must be null or a C string.
unsafe fn copy_text(text: *const c_char) -> Option<String> {
    // SAFETY: promised by the caller.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into())
}

fn to_mark(mark: sys::yaml_mark_t) -> Mark {
    Mark { line: mark.line as usize + 1, column: mark.column as usize + 1 }
}

fn mark_at(text: &str, offset: usize) -> Mark {
    let before = &text[..text.floor_char_boundary(offset)];
    Mark {
        line: before.matches('\n').count() + 1,
        column: before.chars().rev().take_while(|c| *c != '\n').count() + 1,
    }
}

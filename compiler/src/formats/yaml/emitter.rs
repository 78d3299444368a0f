//! A safe face on libyaml's emitter, which is also the one that Salt uses.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};
use std::mem::MaybeUninit;
use std::{ptr, slice};

use libyaml_rs as sys;

use super::dump::{DumpError, Quotes, Style};

pub(super) enum Event<'a> {
    StreamStart,
    DocumentStart { explicit: bool },
    DocumentEnd { explicit: bool },
    ListStart { flow: bool },
    ListEnd,
    MapStart { flow: bool },
    MapEnd,
    Scalar(Scalar<'a>),
}

pub(super) struct Scalar<'a> {
    pub text: &'a str,
    pub tag: &'static CStr,
    /// Whether it keeps its type without the tag: when plain, and when quoted.
    pub implicit: (bool, bool),
    pub quotes: Option<Quotes>,
}

pub(super) struct Emitter {
    raw: *mut sys::yaml_emitter_t,
    /// Boxed, because the emitter points to it.
    output: *mut Vec<u8>,
}

impl Emitter {
    pub(super) fn new(style: &Style) -> Self {
        let raw = Box::into_raw(Box::<sys::yaml_emitter_t>::new_uninit()).cast();
        let output = Box::into_raw(Box::<Vec<u8>>::default());
        // SAFETY: `raw` has room for an emitter, and `output` lives as long as it. Initialising
        // cannot fail: the library aborts when memory runs out.
        unsafe {
            let _ = sys::yaml_emitter_initialize(raw);
            sys::yaml_emitter_set_output(raw, append, output.cast());
            sys::yaml_emitter_set_unicode(raw, style.allow_unicode);
            sys::yaml_emitter_set_indent(raw, style.indent);
            sys::yaml_emitter_set_width(raw, style.width);
        }
        Self { raw, output }
    }

    pub(super) fn emit(&mut self, event: Event) -> Result<(), DumpError> {
        let mut raw = MaybeUninit::uninit();
        // SAFETY: the event is emitted only once it is filled in, and the emitter then owns it.
        let done = unsafe {
            fill(raw.as_mut_ptr(), event) && sys::yaml_emitter_emit(self.raw, raw.as_mut_ptr()).ok
        };
        done.then_some(()).ok_or(DumpError)
    }

    /// All that was emitted up to the end of the document.
    pub(super) fn into_text(self) -> Result<String, DumpError> {
        // SAFETY: `output` is valid until the drop, and the emitter is not writing to it.
        String::from_utf8(std::mem::take(unsafe { &mut *self.output })).map_err(|_| DumpError)
    }
}

impl Drop for Emitter {
    fn drop(&mut self) {
        // SAFETY: both came from boxes in `new`, and are not used again.
        unsafe {
            sys::yaml_emitter_delete(self.raw);
            drop(Box::from_raw(self.raw));
            drop(Box::from_raw(self.output));
        }
    }
}

/// # Safety
/// `output` must point to a `Vec<u8>`, and `bytes` to `size` bytes.
unsafe fn append(output: *mut c_void, bytes: *mut u8, size: u64) -> c_int {
    // SAFETY: promised by the caller.
    unsafe { (*output.cast::<Vec<u8>>()).extend(slice::from_raw_parts(bytes, size as usize)) };
    1
}

/// # Safety
/// `raw` must have room for an event.
unsafe fn fill(raw: *mut sys::yaml_event_t, event: Event) -> bool {
    let none = ptr::null();
    // SAFETY: anchors, tags and directives may be null, and the library copies what it is given.
    let outcome = unsafe {
        match event {
            Event::StreamStart => {
                sys::yaml_stream_start_event_initialize(raw, sys::YAML_UTF8_ENCODING)
            }
            Event::DocumentStart { explicit } => sys::yaml_document_start_event_initialize(
                raw,
                ptr::null_mut(),
                ptr::null_mut(),
                ptr::null_mut(),
                !explicit,
            ),
            Event::DocumentEnd { explicit } => {
                sys::yaml_document_end_event_initialize(raw, !explicit)
            }
            Event::ListStart { flow } => {
                let style = if flow {
                    sys::YAML_FLOW_SEQUENCE_STYLE
                } else {
                    sys::YAML_BLOCK_SEQUENCE_STYLE
                };
                sys::yaml_sequence_start_event_initialize(raw, none, none, true, style)
            }
            Event::MapStart { flow } => {
                let style =
                    if flow { sys::YAML_FLOW_MAPPING_STYLE } else { sys::YAML_BLOCK_MAPPING_STYLE };
                sys::yaml_mapping_start_event_initialize(raw, none, none, true, style)
            }
            Event::ListEnd => sys::yaml_sequence_end_event_initialize(raw),
            Event::MapEnd => sys::yaml_mapping_end_event_initialize(raw),
            Event::Scalar(Scalar { text, tag, implicit: (plain, quoted), quotes }) => {
                let Ok(length) = text.len().try_into() else {
                    return false;
                };
                let style = match quotes {
                    None => sys::YAML_PLAIN_SCALAR_STYLE,
                    Some(Quotes::Single) => sys::YAML_SINGLE_QUOTED_SCALAR_STYLE,
                    Some(Quotes::Double) => sys::YAML_DOUBLE_QUOTED_SCALAR_STYLE,
                    Some(Quotes::Literal) => sys::YAML_LITERAL_SCALAR_STYLE,
                };
                sys::yaml_scalar_event_initialize(
                    raw,
                    none,
                    tag.as_ptr().cast(),
                    text.as_ptr(),
                    length,
                    plain,
                    quoted,
                    style,
                )
            }
        }
    };
    outcome.ok
}

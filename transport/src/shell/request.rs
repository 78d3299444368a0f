//! Scripts, as the text that the serving shell reads.

use std::sync::Arc;

use bytes::Bytes;

use crate::error::Error;
use crate::script::{Condition, Library, Piece, Reply, Script, printf_format, push_words};

/// Input up to this size travels inside the request. More costs a round trip, and no memory.
const INLINE: u64 = 128 << 10;

/// The status of a script that was not run, because the journal could not be written.
pub(crate) const NO_JOURNAL: i32 = -1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Every script runs.
    Ask,
    /// Stops after the first script that fails.
    Perform,
    /// Like `Ask`, but takes no time: a shell that does not answer it is not alive.
    Probe,
}

pub(crate) struct Request {
    pub(super) kind: Kind,
    /// For each script, whether its failure ends the request.
    pub(super) decisive: Vec<bool>,
    pub(super) libraries: Vec<&'static Library>,
    pub(super) steps: Vec<Step>,
}

pub(super) enum Step {
    Text(Bytes),
    /// Sent raw, if and when the shell says that it is ready.
    Stream(Vec<Piece>),
}

impl Request {
    pub(crate) fn new(kind: Kind, scripts: &[Script]) -> Result<Arc<Self>, Error> {
        Self::with_journal(kind, scripts, None, false)
    }

    /// Each script stands in braces, so one that is cut short is a syntax error and never runs.
    /// If it `is_continued`, an earlier request ran the scripts before these.
    pub(crate) fn with_journal(
        kind: Kind,
        scripts: &[Script],
        journal: Option<&str>,
        is_continued: bool,
    ) -> Result<Arc<Self>, Error> {
        let mut request =
            Self { kind, decisive: Vec::new(), libraries: Vec::new(), steps: Vec::new() };
        let mut text = b"{ push_begin; }\n".to_vec();
        if is_continued {
            text.extend_from_slice(b"{ push_has_run=y; }\n");
        }
        for (index, script) in scripts.iter().enumerate() {
            for library in &script.libraries {
                if !request.libraries.contains(library) {
                    request.libraries.push(library);
                }
            }
            let decisive = kind == Kind::Perform && !script.tolerated;
            request.decisive.push(decisive);
            text.extend_from_slice(if decisive {
                b"{ push_decisive=y; "
            } else {
                b"{ push_decisive=; "
            });
            text.extend_from_slice(match script.condition {
                None => b"",
                // This shell has not seen the script that it depends on.
                Some(Condition::LastFailed) if index == 0 => b"if :; then push_do false; else ",
                Some(Condition::LastFailed) => {
                    b"if [ $push_last_status = 0 ]; then push_do :; else "
                }
                Some(Condition::AfterCommand) => {
                    b"if [ -z \"$push_has_run\" ]; then push_do :; else "
                }
            });
            if let Some(id) = journal.filter(|_| !script.read_only) {
                text.extend(format!("push_journal {id}; ").bytes());
            }
            let stream = open_line(&mut text, script)?;
            script.write_to(&mut text);
            text.extend_from_slice(if script.condition.is_some() {
                b"; fi; }\n"
            } else {
                b"; }\n"
            });
            if let Some(pieces) = stream {
                request.push_text(std::mem::take(&mut text))?;
                request.steps.push(Step::Stream(pieces));
            }
        }
        text.extend_from_slice(b"{ push_frame done; }\n");
        request.push_text(text)?;
        Ok(Arc::new(request))
    }

    pub(crate) fn round_trips(&self) -> u64 {
        1 + self.steps.iter().filter(|step| matches!(step, Step::Stream(_))).count() as u64
    }

    fn push_text(&mut self, text: Vec<u8>) -> Result<(), Error> {
        if text.contains(&0) {
            return Err(Error::Request("a name, argument or command contains a NUL byte".into()));
        }
        self.steps.push(Step::Text(text.into()));
        Ok(())
    }
}

/// Writes what comes before the script's words, and returns the input that has to be streamed.
fn open_line(text: &mut Vec<u8>, script: &Script) -> Result<Option<Vec<Piece>>, Error> {
    let Some(input) = &script.input else {
        text.extend_from_slice(b"push_do");
        return Ok(None);
    };
    let pieces = input.pieces()?;
    let size: u64 = pieces.iter().map(Piece::size).sum();
    if size > INLINE {
        text.extend(format!("push_do_streamed {size}").bytes());
        return Ok(Some(pieces));
    }
    text.extend_from_slice(b"push_do_inline");
    push_words(text, [printf_format(&input.read()?)]);
    Ok(None)
}

/// The reply to a request of one script.
pub(crate) fn only(mut replies: Vec<Reply>) -> Result<Reply, Error> {
    replies.pop().ok_or_else(|| Error::Protocol("left a request unanswered".into()))
}

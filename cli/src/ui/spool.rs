//! Text that is printed later. Equal texts are kept once, and much text goes to a nameless file.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hasher, RandomState};
use std::io::{self, Read, Seek, SeekFrom, Write};

use tempfile::SpooledTempFile;

use super::page::{Medium, Page};
use super::terminal::Terminal;

const MEMORY_BYTES: usize = 8 << 20;

pub(crate) struct Spool {
    medium: Medium,
    file: SpooledTempFile,
    end: u64,
    /// Keyed, so that no host can make its text pass for another's.
    digests: RandomState,
    /// For each text, where it begins and the lengths of its pieces.
    texts: HashMap<Text, (u64, Vec<usize>)>,
    error: Option<io::Error>,
}

/// Stands for a text in a spool. Equal texts have equal ones.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Text(u64);

impl Spool {
    pub(crate) fn new(medium: Medium) -> Self {
        Self::holding(MEMORY_BYTES, medium)
    }

    /// For text whose source is in memory anyway. Nothing can fail then.
    pub(crate) fn in_memory(medium: Medium) -> Self {
        Self::holding(usize::MAX, medium)
    }

    fn holding(bytes: usize, medium: Medium) -> Self {
        let (file, digests) = (SpooledTempFile::new(bytes), RandomState::new());
        Self { medium, file, end: 0, digests, texts: HashMap::new(), error: None }
    }

    pub(crate) fn keep(&mut self, write: impl FnOnce(&mut Page)) -> Text {
        let (mut digest, mut lengths) = (self.digests.build_hasher(), Vec::new());
        let mut result = self.file.seek(SeekFrom::Start(self.end)).map(drop);
        write(&mut Page::on(self.medium, |piece| {
            digest.write(piece.as_bytes());
            lengths.push(piece.len());
            if result.is_ok() {
                result = self.file.write_all(piece.as_bytes());
            }
        }));
        let text = Text(digest.finish());
        match result {
            Err(error) => self.error = Some(error),
            Ok(()) if self.texts.contains_key(&text) => {}
            Ok(()) => {
                let start = self.end;
                self.end += lengths.iter().sum::<usize>() as u64;
                self.texts.insert(text, (start, lengths));
            }
        }
        text
    }

    pub(crate) fn length(&self, text: Text) -> usize {
        self.texts.get(&text).map_or(0, |(_, lengths)| lengths.iter().sum())
    }

    /// A text of at most `limit` bytes, as it would be printed.
    pub(crate) fn read(&mut self, text: Text, limit: usize) -> Option<String> {
        let (start, length) = (self.texts.get(&text)?.0, self.length(text));
        self.file.seek(SeekFrom::Start(start)).ok().filter(|_| length <= limit)?;
        io::read_to_string((&mut self.file).take(length as u64)).ok()
    }

    /// Adds a text to a page, indented by `depth` steps.
    pub(crate) fn copy(&mut self, text: Text, page: &mut Page, depth: usize) {
        let Some((start, lengths)) = self.texts.get(&text) else { return };
        let copied = self.file.seek(SeekFrom::Start(*start)).and_then(|_| {
            lengths.iter().try_for_each(|length| {
                let piece = io::read_to_string((&mut self.file).take(*length as u64))?;
                page.paste(depth, &piece);
                Ok(())
            })
        });
        self.error = copied.err().or(self.error.take());
    }

    /// Reports any text that could not be written or read back.
    pub(crate) fn report_errors(&mut self, terminal: &Terminal) {
        if let Some(error) = self.error.take() {
            let folder = std::env::temp_dir();
            terminal.write_failed(format_args!("results to {} (TMPDIR)", folder.display()), error);
        }
    }
}

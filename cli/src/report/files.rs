//! `--out-dir`: what a command printed on each host, byte for byte, in `HOST.out` and `HOST.err`.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use push_executor::{HostReport, Outcome, Summary};

use super::Reporter;
use crate::Failure;
use crate::page::count;
use crate::terminal::Terminal;

/// With these encoded an id names a file in the folder, and no two ids the same one.
const ENCODED: &AsciiSet = &CONTROLS.add(b'/').add(b'%');

pub(super) struct Files {
    folder: PathBuf,
    hosts: usize,
}

impl Files {
    pub(super) fn in_folder(folder: &Path) -> Result<Self, Failure> {
        let writable = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
        writable.map_err(|error| format!("--out-dir {}: {error}", folder.display()))?;
        Ok(Self { folder: folder.to_owned(), hosts: 0 })
    }
}

impl Reporter for Files {
    fn host(&mut self, report: &HostReport, terminal: &Terminal) {
        let (stdout, stderr) = match &report.outcome {
            Outcome::Ran(output) => {
                (Some(&output.stdout), Some(&output.stderr).filter(|it| !it.is_empty()))
            }
            _ => (None, None),
        };
        let name = utf8_percent_encode(&report.host, ENCODED);
        let mut is_written = stdout.is_some();
        for (ending, bytes) in [("out", stdout), ("err", stderr)] {
            let path = self.folder.join(format!("{name}.{ending}"));
            if let Err(error) = replace(&path, bytes) {
                terminal.lost(path.display(), error);
                is_written = false;
            }
        }
        self.hosts += usize::from(is_written);
    }

    fn finish(&mut self, _: &Summary, _: Duration, terminal: &Terminal) {
        let (hosts, folder) = (count(self.hosts, "host"), self.folder.display());
        terminal.notice(format_args!("wrote the output of {hosts} to {folder}"));
    }
}

/// An earlier run's file must not pass for this one's, and a link must not be written through.
fn replace(path: &Path, bytes: Option<&Vec<u8>>) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => bytes.map_or(Ok(()), |bytes| File::create_new(path)?.write_all(bytes)),
    }
}

//! Compressing content on its way to the host.

use std::fs::File;
use std::io::{self, Read, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use push_transport::Input;

use crate::host::Host;

/// The function of `edit.sh` that gives a command the original of `input`, and what to send.
pub(super) fn compress(host: &Host, input: Input) -> (&'static str, Input) {
    let compressed = host.gzip.and_then(|level| match &input {
        Input::Bytes(bytes) => {
            gzip(&bytes[..], Vec::new(), level).map(|it| Input::Bytes(it.into())).ok()
        }
        Input::File(path) => {
            let fill = |file: &mut File| gzip(File::open(path)?, file, level).map(drop);
            // A file that cannot be read is reported when it is sent.
            host.shared().gzipped(path, level, fill).map(Input::File).ok()
        }
        Input::Parts(_) => None,
    });
    compressed.map_or(("as_sent", input), |input| ("gunzipped", input))
}

fn gzip<W: Write>(mut from: impl Read, to: W, level: u32) -> io::Result<W> {
    let mut encoder = GzEncoder::new(to, Compression::new(level));
    io::copy(&mut from, &mut encoder)?;
    encoder.finish()
}

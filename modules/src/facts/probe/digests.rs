//! The output of `sha256sum`.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use push_transport::Reply;

use crate::fs::Digest;

const COMMAND_NOT_FOUND: i32 = 127;

/// Walks the lines beside the paths that were asked for, as a name may itself hold a newline.
pub(super) fn parse<'p>(
    paths: &[&'p Path],
    reply: &Reply,
) -> impl Iterator<Item = (&'p Path, Result<Digest, String>)> {
    let mut rest = reply.output.as_slice();
    paths.iter().map(move |&path| {
        let digest = match take_line(rest, path.as_os_str().as_bytes()) {
            Some((digest, after)) => {
                rest = after;
                Ok(digest)
            }
            None if reply.status == COMMAND_NOT_FOUND => Err("the host has no `sha256sum`".into()),
            None => Err(format!("cannot read {}", path.display())),
        };
        (path, digest)
    })
}

/// GNU starts a line with a backslash when it has escaped the name; BusyBox never escapes.
fn take_line<'o>(output: &'o [u8], name: &[u8]) -> Option<(Digest, &'o [u8])> {
    let escaped = output.strip_prefix(b"\\");
    let (digest, rest) = escaped.unwrap_or(output).split_at_checked(64)?;
    let mut rest = rest.strip_prefix(b"  ")?;
    for byte in name {
        let escape: Option<&[u8]> = match byte {
            b'\\' => Some(b"\\\\"),
            b'\n' => Some(b"\\n"),
            b'\r' => Some(b"\\r"),
            _ => None,
        };
        let after_escape = escaped.and(escape).and_then(|escape| rest.strip_prefix(escape));
        rest = after_escape.or_else(|| rest.strip_prefix(&[*byte]))?;
    }
    Some((Digest::from_hex(digest)?, rest.strip_prefix(b"\n")?))
}

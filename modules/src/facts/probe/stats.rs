//! The output of `stat`, GNU's and BusyBox's alike.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use itertools::Itertools;
use jiff::Timestamp;
use memchr::memmem;

use crate::facts::tree::Node;
use crate::fs::{Kind, STAMP_FORMAT, Stat};

const KIND_BITS: u32 = 0o170_000;

/// Names and link targets may hold any byte, and BusyBox cannot print a NUL between them, so the
/// fields are parted by a token that whoever named the files could not know.
pub(super) struct Format {
    token: String,
}

pub(super) struct Record<'o> {
    pub(super) path: &'o Path,
    pub(super) node: Node,
}

impl Record<'_> {
    /// Its ctime, which follows the inode and the size in its stamp.
    pub(super) fn changed(&self) -> Option<Timestamp> {
        let time = self.node.stamp.as_ref()?.splitn(3, ' ').last()?;
        Timestamp::strptime("%F %T%.f %z", time).ok()
    }
}

impl Format {
    pub(super) fn new() -> Self {
        Self { token: format!("<{:x}>", rand::random::<u64>()) }
    }

    pub(super) fn text(&self) -> String {
        ["", &format!("%f %u %g %d %h {STAMP_FORMAT}"), "%n", "%N", ""].join(&self.token)
    }

    pub(super) fn parse<'o>(&self, output: &'o [u8]) -> impl Iterator<Item = Record<'o>> {
        let fields = self.split(output).into_iter().tuples();
        fields.filter_map(|(_, numbers, name, described)| record(numbers, name, described))
    }

    /// What stands between the records: the complaints of `find` and `stat`.
    pub(super) fn other_lines(&self, output: &[u8]) -> String {
        let between = self.split(output).into_iter().step_by(4).map(<[u8]>::trim_ascii);
        between.filter(|text| !text.is_empty()).map(String::from_utf8_lossy).join("\n")
    }

    fn split<'o>(&self, output: &'o [u8]) -> Vec<&'o [u8]> {
        let mut start = 0;
        let ends = memmem::find_iter(output, &self.token).chain([output.len()]);
        ends.map(|end| &output[std::mem::replace(&mut start, end + self.token.len())..end])
            .collect()
    }
}

fn record<'o>(numbers: &[u8], name: &'o [u8], described: &[u8]) -> Option<Record<'o>> {
    let numbers = str::from_utf8(numbers).ok()?;
    let (mode, uid, gid, device, links, stamp) = numbers.splitn(6, ' ').collect_tuple()?;
    let (inode, size) = stamp.split(' ').next_tuple()?;
    let mode = u32::from_str_radix(mode, 16).ok()?;
    let mut node = Node::new(Stat {
        kind: match mode & KIND_BITS {
            0o100_000 => Kind::File,
            0o040_000 => Kind::Folder,
            0o120_000 => Kind::Link,
            _ => Kind::Special,
        },
        uid: uid.parse().ok()?,
        gid: gid.parse().ok()?,
        mode: mode & !KIND_BITS,
        size: size.parse().ok()?,
        device: device.parse().ok()?,
        inode: Some(inode.parse().ok()?),
        is_hard_linked: mode & KIND_BITS == 0o100_000 && links != "1",
    });
    node.stamp = Some(stamp.to_owned());
    if node.stat.kind == Kind::Link {
        // A link's size is its target's length, which tells whether `stat` has escaped anything.
        let target = link_target(name, described).filter(|t| t.len() as u64 == node.stat.size);
        node.link_target = target.map(|target| OsStr::from_bytes(target).into());
    }
    Some(Record { path: OsStr::from_bytes(name).as_ref(), node })
}

/// Reads `name -> target`, or the same with both in single quotes.
fn link_target<'d>(name: &[u8], described: &'d [u8]) -> Option<&'d [u8]> {
    match described.strip_prefix(b"'") {
        Some(quoted) => quoted.strip_prefix(name)?.strip_prefix(b"' -> '")?.strip_suffix(b"'"),
        None => described.strip_prefix(name)?.strip_prefix(b" -> "),
    }
}

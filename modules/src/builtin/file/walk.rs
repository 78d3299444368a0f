//! All that lies below a path, with sizes, times and owners.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use push_transport::{Input, Library, Script};

use crate::fs::bytes;

pub(super) static WALK: Library = Library::new("walk", include_str!("walk.sh"));

const ANY_DEPTH: u32 = 4096;
/// The type of file, from the top bits of its mode, as `find` spells it.
const TYPES: [(u32, char); 7] =
    [(1, 'p'), (2, 'c'), (4, 'd'), (6, 'b'), (8, 'f'), (10, 'l'), (12, 's')];

pub(super) struct Walk {
    /// By the host's clock, in seconds since 1970.
    pub(super) now: i64,
    /// Of the host's time zone, in seconds.
    pub(super) offset: i64,
    pub(super) entries: BTreeMap<PathBuf, Walked>,
}

pub(super) struct Walked {
    pub(super) kind: char,
    pub(super) mode: u32,
    pub(super) size: u64,
    pub(super) atime: i64,
    pub(super) mtime: i64,
    pub(super) ctime: i64,
    /// Each by number and by name.
    pub(super) user: [String; 2],
    pub(super) group: [String; 2],
}

impl Walk {
    /// Links count as links.
    pub(super) fn below(folder: &Path) -> Script {
        Script::call(&WALK, "walk_paths").args(["", &ANY_DEPTH.to_string()]).arg(bytes(folder))
    }

    /// Links count as what they lead to, but are not entered.
    pub(super) fn matching(pattern: &str, depth: Option<u32>) -> Script {
        Script::call(&WALK, "walk_glob").args([&depth.unwrap_or(ANY_DEPTH).to_string(), pattern])
    }

    /// `None` if the output is malformed.
    pub(super) fn read(output: &[u8]) -> Result<Option<Self>, &'static str> {
        if output.is_empty() {
            Err("listing files takes `find`, which the host lacks")
        } else {
            Ok(Self::parse(output))
        }
    }

    fn parse(output: &[u8]) -> Option<Self> {
        let ends = memchr::memmem::find_iter(output, b"//\n").map(|at| at + 3);
        let mut records =
            [0].into_iter().chain(ends).tuple_windows().map(|(start, end)| &output[start..end - 3]);
        let (now, zone) = str::from_utf8(records.next()?)
            .ok()?
            .split_whitespace()
            .map(str::parse::<i64>)
            .collect_tuple()?;
        let offset = zone.map(|zone| zone / 100 * 3600 + zone % 100 * 60).ok()?;
        Some(Self {
            now: now.ok()?,
            offset,
            entries: records.map(Walked::read).collect::<Option<_>>()?,
        })
    }
}

impl Walked {
    fn read(record: &[u8]) -> Option<(PathBuf, Self)> {
        // A name from a directory service may hold a space, and the path starts at a slash.
        let (fields, path) = record.split_at(memchr::memmem::find(record, b" /")?);
        let fields = String::from_utf8_lossy(fields);
        let (mode, size, atime, mtime, ctime, uid, gid, user, group) =
            fields.splitn(9, ' ').collect_tuple()?;
        let mode = u32::from_str_radix(mode, 16).ok()?;
        let walked = Self {
            kind: TYPES.into_iter().find(|(bits, _)| *bits == mode >> 12)?.1,
            mode: mode & 0o777,
            size: size.parse().ok()?,
            atime: atime.parse().ok()?,
            mtime: mtime.parse().ok()?,
            ctime: ctime.parse().ok()?,
            user: [uid.into(), user.into()],
            group: [gid.into(), group.into()],
        };
        Some((OsStr::from_bytes(&path[1..]).into(), walked))
    }
}

/// Runs `words` with the paths after them, however many there are.
pub(super) fn with_paths<'p>(
    words: &[&str],
    paths: impl IntoIterator<Item = &'p PathBuf>,
) -> Script {
    let list: Vec<u8> = paths.into_iter().flat_map(|path| [bytes(path), b"\0"].concat()).collect();
    Script::program("xargs").arg("-0r").args(words).input(Input::Bytes(list.into()))
}

/// A size such as `2k`, and its unit, in bytes. `k` and `KiB` are 1024, and `kB` is 1000.
pub(super) fn size(text: &str) -> Option<(u64, u64)> {
    let number = text.trim().trim_end_matches(char::is_alphabetic);
    let unit = text.trim()[number.len()..].to_lowercase();
    let power = "bkmgtp".find(unit.chars().next().unwrap_or('b'))?;
    let unit =
        if unit.contains('i') || unit.len() < 2 { 1024.0_f64 } else { 1000.0 }.powi(power as i32);
    let number = number.trim().parse::<f64>().ok().filter(|it| *it >= 0.0)?;
    Some(((number * unit) as u64, unit as u64))
}

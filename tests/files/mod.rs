//! The file states where Salt is no guide: full disks, links, mounts, downloads and bad archives.

mod archives;
mod downloads;
mod edits;
mod replacing;
mod tools;

//! The file states where Salt is no guide: full disks, links, mounts, downloads and bad archives.

mod archives;
mod attributes;
mod clean;
mod crontabs;
mod downloads;
mod edits;
mod moving;
mod preconditions;
mod replacing;
mod sources;
mod tools;

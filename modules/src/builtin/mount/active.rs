//! What is mounted now.

use std::path::Path;

use push_transport::{Library, Script};

use super::unescape;
use crate::facts::{Facts, PlanError};

static DEVICES: Library = Library::new("devices", include_str!("devices.sh"));

pub(super) struct Active {
    pub(super) source: String,
    /// Those of the mount and those of its file system.
    pub(super) options: Vec<String>,
    number: String,
}

impl Active {
    /// The topmost mount at `point`.
    pub(super) fn at(facts: &Facts, point: &str) -> Result<Option<Self>, PlanError> {
        let (table, point) = PlanError::both(
            kernel_table(facts, "/proc/self/mountinfo"),
            facts.real_path(&facts.absolute(point)?),
        )?;
        Ok(table.lines().rev().find_map(|line| Self::parse(line, &point)))
    }

    fn parse(line: &str, point: &Path) -> Option<Self> {
        let fields: Vec<&str> = line.split(' ').collect();
        let [_, _, number, _root, place, options, .., "-", _kind, source, shared_options] =
            fields[..]
        else {
            return None;
        };
        // A read-only mount of a writable file system is read-only.
        let shared_options =
            shared_options.split(',').filter(|option| !["ro", "rw"].contains(option));
        (Path::new(&unescape(place)) == point).then(|| Self {
            source: unescape(source),
            options: options.split(',').chain(shared_options).map(unescape).collect(),
            number: number.to_owned(),
        })
    }

    /// `names` are from [`device_names`].
    pub(super) fn is_among(&self, facts: &Facts, names: &[String]) -> Result<bool, PlanError> {
        let has = |name: &str| {
            names.iter().any(|other| other.trim_end_matches('/') == name.trim_end_matches('/'))
        };
        Ok(has(&self.source)
            || has(&self.number)
            || self.source.starts_with("/dev/")
                && has(&facts.real_path(self.source.as_ref())?.to_string_lossy()))
    }
}

/// What the kernel may call `device`. Empty for a tag that no device has.
pub(super) fn device_names(facts: &Facts, device: &str) -> Result<Vec<String>, PlanError> {
    let is_tag =
        ["UUID=", "LABEL=", "PARTUUID=", "PARTLABEL="].iter().any(|tag| device.starts_with(tag));
    // FUSE's `sshfs#user@host:/` is listed without its helper.
    let mut names = Vec::from_iter(
        device.rsplit('#').take(1).chain([device]).filter(|_| !is_tag).map(str::to_owned),
    );
    if is_tag || device.starts_with('/') && !device.starts_with("//") {
        let reply = facts.get(&Script::call(&DEVICES, "device_names").arg(device))?;
        names.extend(reply.text().lines().map(str::to_owned));
    }
    Ok(names)
}

/// A file of `/proc`, which has no size to go by.
pub(super) fn kernel_table(facts: &Facts, path: &str) -> Result<String, PlanError> {
    let reply = facts.get(&Script::program("cat").arg(path))?;
    match reply.succeeded() {
        true => Ok(reply.text().into_owned()),
        false => Err(PlanError::failed(reply.text().trim())),
    }
}

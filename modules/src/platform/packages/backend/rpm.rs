//! What dnf, yum and zypper share.

use std::collections::HashSet;

use itertools::Itertools;

use super::{Words, words};
use crate::platform::packages::Presence;
use crate::platform::packages::installed::Package;

/// On these, a package for another architecture is named with it.
const MULTILIB: [&str; 4] = ["x86_64", "aarch64", "ppc64le", "s390x"];

/// Reads the output of `package_query_rpm`.
pub(super) fn read_installed(text: &str) -> Result<Vec<Package>, String> {
    if let Some(error) = text.lines().find(|line| line.starts_with("error: ")) {
        return Err(error.to_owned());
    }
    let machine = text.lines().next().unwrap_or_default();
    let locked: HashSet<&str> =
        text.lines().filter_map(|line| locked_name(line.strip_prefix("lock\t")?)).collect();
    let package = |line: &str| {
        let ["package", name, architecture, version] = line.split('\t').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let is_foreign = MULTILIB.contains(&machine)
            && architecture != "noarch"
            && !architecture.starts_with(machine);
        let qualified = format!("{name}.{architecture}");
        // rpm files the keys that it trusts as packages.
        (name != "gpg-pubkey").then(|| Package {
            name: if is_foreign { qualified.clone() } else { name.to_owned() },
            qualified,
            version: version.trim_start_matches("0:").to_owned(),
            presence: Presence::Installed,
            held: locked.contains(name),
        })
    };
    // A package that was asked for by two of its names is printed twice.
    Ok(text.lines().unique().filter_map(package).collect())
}

/// The package that a line of zypper's, dnf 5's, dnf's or yum's list of locks is about.
fn locked_name(line: &str) -> Option<&str> {
    if let Some(name) = line.strip_prefix("solvable_name: ") {
        return name.split(' ').next();
    }
    if let Some(name) = line.strip_prefix("name = ") {
        return Some(name.trim_matches('"'));
    }
    if line.starts_with(['#', '!']) || line.contains(' ') {
        return None;
    }
    let name = line.rsplitn(3, '-').nth(2)?;
    Some(name.split_once(':').map_or(name, |(_epoch, name)| name))
}

pub(super) fn version_of_file(path: &str) -> Words {
    let format = "%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}";
    words(["rpm", "--query", "--nosignature", "--queryformat", format, "--package", path])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_list_of_locks_is_understood() {
        for line in
            ["a-b-0:1.0-1.el9.*", "0:a-b-1.0-1.el7.*", "name = \"a-b\"", "solvable_name: a-b"]
        {
            assert_eq!(locked_name(line), Some("a-b"), "{line}");
        }
        assert_eq!(locked_name("!a-b-0:1.0-1.*"), None);
    }
}

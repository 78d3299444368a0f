//! zypper.

use std::cmp::Ordering;
use std::collections::HashMap;

use indexmap::IndexMap;

use super::{Backend, Offer, Options, Target, Words, flags, rpm, words};
use crate::platform::packages::installed::Package;
use crate::platform::packages::version;

pub(super) struct Zypper;

impl Backend for Zypper {
    fn name(&self) -> &'static str {
        "zypper"
    }

    fn compare(&self, left: &str, right: &str) -> Ordering {
        version::rpm(left, right)
    }

    fn read_installed(&self, text: &str) -> Result<Vec<Package>, String> {
        rpm::read_installed(text)
    }

    fn refresh(&self, options: &Options) -> Words {
        let flags = flags([
            (options.skip_verify, "--no-gpg-checks"),
            (options.import_keys, "--gpg-auto-import-keys"),
        ]);
        [words(["zypper", "--non-interactive"]), flags, words(["refresh"])].concat()
    }

    fn offers(&self, names: &[&str], options: &Options) -> Words {
        let search = zypper(options, ["search", "--details", "--match-exact", "--type=package"]);
        [search, repository("--repo", options), operands(names)].concat()
    }

    fn read_offers(&self, text: &str) -> HashMap<String, Offer> {
        Offer::collect(rows(text).filter_map(|row| match row[..] {
            [_, name, "package", version, _, repository] if repository != "(System Packages)" => {
                Some((name, version))
            }
            _ => None,
        }))
    }

    fn upgrades(&self, options: &Options) -> Words {
        [zypper(options, ["list-updates"]), repository("--repo", options)].concat()
    }

    fn read_upgrades(&self, text: &str) -> IndexMap<String, String> {
        // The second column, the repository, is left out where there can be only one.
        let upgrade = |row: Vec<&str>| match row[..] {
            ["v", .., name, _, version, _] => Some((name.to_owned(), version.to_owned())),
            _ => None,
        };
        rows(text).filter_map(upgrade).collect()
    }

    fn version_of_file(&self, path: &str) -> Words {
        rpm::version_of_file(path)
    }

    fn install(&self, targets: &[Target], options: &Options) -> Vec<Words> {
        let flags = flags([
            (targets.iter().any(Target::is_downgrade), "--oldpackage"),
            (targets.iter().any(|target| target.reinstall), "--force"),
        ]);
        let names: Words = targets.iter().map(|target| target.spelled("=")).collect();
        vec![
            [
                change("install", options),
                repository("--from", options),
                flags,
                words(["--"]),
                names,
            ]
            .concat(),
        ]
    }

    fn remove(&self, names: &[&str], _purge: bool, options: &Options) -> Words {
        [zypper(options, ["remove"]), operands(names)].concat()
    }

    fn upgrade(&self, names: &[&str], options: &Options) -> Words {
        let verb = if options.dist_upgrade && names.is_empty() { "dist-upgrade" } else { "update" };
        [change(verb, options), repository("--repo", options), operands(names)].concat()
    }

    fn hold(&self, names: &[&str], hold: bool) -> Option<Words> {
        let verb = if hold { "addlock" } else { "removelock" };
        Some([zypper(&Options::default(), [verb]), operands(names)].concat())
    }

    fn tells_of_lock(&self, line: &str) -> bool {
        line.starts_with("System management is locked")
    }

    /// 100 to 103 tell of patches, and of a reboot or restart that is due; 106 of a skipped
    /// repository. 104 means that a name matched nothing, which only a search may take lightly.
    fn forgives(&self, status: i32, stderr: &str) -> bool {
        matches!(status, 100..=103 | 106) || (status == 104 && stderr.is_empty())
    }
}

fn zypper<const N: usize>(options: &Options, command: [&str; N]) -> Words {
    let general = words(["zypper", "--non-interactive", "--no-refresh", "--table-style=0"]);
    [general, flags([(options.skip_verify, "--no-gpg-checks")]), words(command)].concat()
}

fn change(verb: &str, options: &Options) -> Words {
    let flags = flags([
        (options.recommends == Some(true), "--recommends"),
        (options.recommends == Some(false), "--no-recommends"),
    ]);
    [zypper(options, [verb, "--auto-agree-with-licenses"]), flags].concat()
}

fn repository(flag: &str, options: &Options) -> Words {
    options.from_repository.iter().map(|name| format!("{flag}={name}")).collect()
}

fn operands(names: &[&str]) -> Words {
    words(["--"].into_iter().chain(names.iter().copied()))
}

fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table.lines().map(|line| line.split('|').map(str::trim).collect())
}

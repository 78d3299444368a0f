//! dnf and yum.

use std::cmp::Ordering;
use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;

use super::{Backend, Offer, Options, Target, Words, flags, rpm, words};
use crate::platform::packages::installed::Package;
use crate::platform::packages::version;

/// With the name of its program.
pub(super) struct Dnf(pub(super) &'static str);

/// `check-update` says by this status that there are upgrades.
const HAS_UPGRADES: i32 = 100;

impl Dnf {
    fn command<'w>(&self, options: &Options, rest: impl IntoIterator<Item = &'w str>) -> Words {
        // Left to itself it would wait for its lock in silence, and for ever.
        let mut command = words([self.0, "-y", "--setopt=exit_on_lock=True"]);
        command.extend(flags([
            (options.skip_verify, "--nogpgcheck"),
            (options.recommends == Some(true), "--setopt=install_weak_deps=True"),
            (options.recommends == Some(false), "--setopt=install_weak_deps=False"),
        ]));
        let mut pass = |flag: &str, values: &[String]| {
            command.extend(values.iter().map(|value| format!("--{flag}={value}")))
        };
        match &options.from_repository {
            Some(only) => {
                pass("disablerepo", &words(["*"]));
                pass("enablerepo", &words([only.as_str()]));
            }
            None => {
                pass("disablerepo", &options.disabled_repositories);
                pass("enablerepo", &options.enabled_repositories);
            }
        }
        pass("disableexcludes", &options.without_excludes);
        pass("setopt", &options.settings);
        command.extend(words(rest));
        command
    }
}

impl Backend for Dnf {
    fn name(&self) -> &'static str {
        self.0
    }

    fn compare(&self, left: &str, right: &str) -> Ordering {
        version::rpm(left, right)
    }

    fn read_installed(&self, text: &str) -> Result<Vec<Package>, String> {
        rpm::read_installed(text)
    }

    /// Each later command then fetches the lists of the repositories that it uses.
    fn refresh(&self, options: &Options) -> Words {
        self.command(options, ["-q", "clean", "expire-cache"])
    }

    fn offers(&self, names: &[&str], options: &Options) -> Words {
        // dnf 5 takes a command's own flags only after it.
        self.command(
            options,
            ["-q", "list", "--showduplicates"].into_iter().chain(names.iter().copied()),
        )
    }

    fn read_offers(&self, text: &str) -> HashMap<String, Offer> {
        let available = text.to_ascii_lowercase().find("available packages\n");
        let table =
            available.and_then(|start| text[start..].split_once('\n')).unwrap_or_default().1;
        Offer::collect(
            rows(table)
                .flat_map(|(qualified, name, version)| [(qualified, version), (name, version)]),
        )
    }

    fn upgrades(&self, options: &Options) -> Words {
        self.command(options, ["-q", "check-update"])
    }

    fn read_upgrades(&self, text: &str) -> IndexMap<String, String> {
        let table = text.split("Obsoleting ").next().unwrap_or_default();
        rows(table).map(|(_, name, version)| (name.to_owned(), version.to_owned())).collect()
    }

    fn version_of_file(&self, path: &str) -> Words {
        rpm::version_of_file(path)
    }

    fn install(&self, targets: &[Target], options: &Options) -> Vec<Words> {
        let verb = |target: &Target| match target.step {
            _ if target.reinstall => "reinstall",
            Some(Ordering::Less) => "downgrade",
            _ => "install",
        };
        let command = |wanted: &'static str| {
            let batch: Words =
                targets.iter().filter(|target| verb(target) == wanted).map(spelled).collect();
            (!batch.is_empty()).then(|| [self.command(options, [wanted]), batch].concat())
        };
        ["install", "downgrade", "reinstall"].into_iter().filter_map(command).collect()
    }

    fn remove(&self, names: &[&str], _purge: bool, options: &Options) -> Words {
        self.command(options, ["remove"].into_iter().chain(names.iter().copied()))
    }

    fn upgrade(&self, names: &[&str], options: &Options) -> Words {
        self.command(options, ["upgrade"].into_iter().chain(names.iter().copied()))
    }

    fn hold(&self, names: &[&str], hold: bool) -> Option<Words> {
        let verb = if hold { "add" } else { "delete" };
        // yum matches a name against whole entries.
        let entry = |name: &&str| {
            if self.0 == "yum" && !hold { format!("*:{name}-[0-9]*") } else { (*name).to_owned() }
        };
        Some(
            [
                self.command(&Options::default(), ["versionlock", verb]),
                names.iter().map(entry).collect(),
            ]
            .concat(),
        )
    }

    fn tells_of_lock(&self, line: &str) -> bool {
        let marks = [
            "already locked by",
            "is currently holding the yum lock",
            "Failed to obtain rpm transaction lock",
        ];
        marks.iter().any(|mark| line.contains(mark))
    }

    fn forgives(&self, status: i32, stderr: &str) -> bool {
        status == HAS_UPGRADES
            || stderr.to_ascii_lowercase().contains("no matching packages to list")
    }
}

/// The version goes between the name and any architecture.
fn spelled(target: &Target) -> String {
    let is_architecture =
        |(_, end): &(&str, &str)| ["i386", "i686", "x86_64", "aarch64", "noarch"].contains(end);
    match (target.name.rsplit_once('.').filter(is_architecture), &target.version, &target.file) {
        (Some((name, architecture)), Some(version), None) => {
            format!("{name}-{version}.{architecture}")
        }
        _ => target.spelled("-"),
    }
}

/// Each row's name with its architecture, its name alone, and its version. A long row is wrapped.
fn rows(table: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    let rows = table.split_whitespace().tuple_windows().filter(|(_, version): &(&str, &str)| {
        version.starts_with(|first: char| first.is_ascii_digit()) && version.contains('-')
    });
    rows.filter_map(|(qualified, version)| {
        Some((qualified, qualified.rsplit_once('.')?.0, version))
    })
}

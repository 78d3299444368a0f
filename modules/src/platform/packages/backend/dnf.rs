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
        let mut command = words(["sh", "-c", include_str!("dnf.sh"), "sh"]);
        command.extend(words([self.0, "-y", "--setopt=exit_on_lock=True"]));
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
        if self.0 == "yum" {
            pass("disableexcludes", &options.without_excludes);
        } else if !options.without_excludes.is_empty() {
            // dnf 5 has no flag for this, and its word for `all` is `*`.
            let spell = |name| if name == "all" { "all,*" } else { name };
            let names = options.without_excludes.iter().map(String::as_str).map(spell).join(",");
            pass("setopt", &[format!("disable_excludes={names}")]);
        }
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

    /// Only the second listing heeds the repositories' priorities. With `-q`, dnf 5 would not say
    /// why it has found nothing.
    fn offers(&self, names: &[&str], options: &Options) -> Words {
        let twice = words(["sh", "-c", r#""$@" --showduplicates && echo -- && exec "$@""#, "sh"]);
        [twice, self.command(options, ["list"]), words(names.iter().copied())].concat()
    }

    fn read_offers(&self, text: &str) -> HashMap<String, Offer> {
        let (all, best) = text.split_once("\n--\n").unwrap_or_default();
        let available = all.to_ascii_lowercase().find("available packages");
        let by_name = |table| {
            rows(table)
                .flat_map(|(qualified, name, version)| [(qualified, version), (name, version)])
        };
        let mut offers = Offer::collect(by_name(available.map_or("", |start| &all[start..])));
        // Its rows are what is installed, and then what would replace that.
        for (name, best) in Offer::collect(by_name(best)) {
            let highest = best.versions.into_iter().max_by(|a, b| self.compare(a, b));
            offers.entry(name).and_modify(|offer| offer.preferred = highest);
        }
        offers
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
        let stderr = stderr.to_ascii_lowercase();
        let has_no_match = ["no matching packages to list", "no matches found"];
        status == HAS_UPGRADES || has_no_match.iter().any(|words| stderr.contains(words))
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

//! apt and dpkg.

use std::cmp::Ordering;
use std::collections::HashMap;

use indexmap::IndexMap;
use push_transport::{Command, Script};
use push_value::{Map, Value};

use super::{Backend, Offer, Options, Target, Words, flags, words};
use crate::platform::packages::installed::Package;
use crate::platform::packages::{PACKAGES, Presence, version};

pub(crate) struct Apt;

/// Without this, apt reads a name that it does not know as a regular expression.
const NAMES_ONLY: &str = "-oAPT::Cmd::Pattern-Only=true";

impl Backend for Apt {
    fn name(&self) -> &'static str {
        "apt"
    }

    fn compare(&self, left: &str, right: &str) -> Ordering {
        version::dpkg(left, right)
    }

    fn read_installed(&self, text: &str) -> Result<Vec<Package>, String> {
        let text = format!("\n{text}");
        let entries: Vec<_> =
            text.split("\nPackage: ").skip(1).filter_map(StatusRecord::parse).collect();
        let native =
            entries.iter().find(|entry| entry.name == "dpkg").map(|dpkg| dpkg.architecture);
        Ok(entries.iter().filter_map(|entry| entry.package(native)).collect())
    }

    fn refresh(&self, _: &Options) -> Words {
        words(["apt-get", "-q", "update"])
    }

    /// For each list: `True` if it was fetched, `None` if it was current, and `False` otherwise.
    fn read_refresh(&self, text: &str) -> Value {
        let list = |line: &str| {
            let (tag, rest) = line.split_once(' ')?;
            let fetched = match tag.split_once(':')?.0 {
                "Get" => Some(true),
                "Hit" => None,
                "Ign" | "Err" => Some(false),
                _ => return None,
            };
            Some((rest.rsplit_once(" [").map_or(rest, |(list, _size)| list).to_owned(), fetched))
        };
        text.lines().filter_map(list).collect::<Map>().into()
    }

    fn offers(&self, names: &[&str], options: &Options) -> Words {
        let query = words(["apt-cache", "-q", NAMES_ONLY]);
        [query, release(options), words(["policy", "--"]), words(names.iter().copied())].concat()
    }

    fn read_offers(&self, text: &str) -> HashMap<String, Offer> {
        let mut offers: Vec<(String, Offer)> = Vec::new();
        for line in text.lines() {
            let fields: Vec<&str> = line.trim_start_matches([' ', '*']).split(' ').collect();
            match (fields.as_slice(), offers.last_mut()) {
                ([name], _) if !line.starts_with(' ') => {
                    offers.push((name.trim_end_matches(':').to_owned(), Offer::default()));
                }
                (["Candidate:", version], Some((_, offer))) => {
                    offer.preferred = Some(version.replace("(none)", ""));
                }
                // A version and its priority; below it, further in, the priority and place of each copy.
                ([version, priority, ..], Some((_, offer)))
                    if !line.starts_with("      ") && priority.parse::<i32>().is_ok() =>
                {
                    offer.versions.push((*version).to_owned());
                }
                _ => {}
            }
        }
        offers.into_iter().collect()
    }

    fn upgrades(&self, options: &Options) -> Words {
        [words(["apt-get", "-q", "--simulate"]), release(options), words([upgrade_verb(options)])]
            .concat()
    }

    fn read_upgrades(&self, text: &str) -> IndexMap<String, String> {
        let upgrade = |line: &str| {
            let (name, rest) = line.strip_prefix("Conf ")?.split_once(" (")?;
            Some((name.to_owned(), rest.split(' ').next()?.to_owned()))
        };
        text.lines().filter_map(upgrade).collect()
    }

    fn version_of_file(&self, path: &str) -> Words {
        words(["dpkg-deb", "--field", path, "Version"])
    }

    fn install(&self, targets: &[Target], options: &Options) -> Vec<Words> {
        let command = |reinstall: bool| {
            let batch: Vec<_> =
                targets.iter().filter(|target| target.reinstall == reinstall).collect();
            let flags = flags([
                (reinstall, "--reinstall"),
                (batch.iter().any(|target| target.is_downgrade()), "--allow-downgrades"),
                (options.only_upgrade, "--only-upgrade"),
            ]);
            let names = batch.iter().map(|target| target.spelled("=")).collect();
            (!batch.is_empty())
                .then(|| [apt_get(options), flags, words(["install", "--"]), names].concat())
        };
        [false, true].into_iter().filter_map(command).collect()
    }

    fn remove(&self, names: &[&str], purge: bool, options: &Options) -> Words {
        let verb = if purge { "purge" } else { "remove" };
        [apt_get(options), words([verb, "--"]), words(names.iter().copied())].concat()
    }

    fn upgrade(&self, names: &[&str], options: &Options) -> Words {
        let verb = match names {
            [] => words([upgrade_verb(options)]),
            _ => words(["--only-upgrade", "install", "--"]),
        };
        [apt_get(options), verb, words(names.iter().copied())].concat()
    }

    fn hold(&self, names: &[&str], hold: bool) -> Option<Words> {
        let verb = if hold { "hold" } else { "unhold" };
        Some([words(["apt-mark", verb, "--"]), words(names.iter().copied())].concat())
    }

    fn tells_of_lock(&self, line: &str) -> bool {
        let marks =
            ["Could not get lock", "is another process using it", "locked by another process"];
        (line.starts_with("E: ") || line.starts_with("dpkg: error"))
            && marks.iter().any(|mark| line.contains(mark))
    }

    fn environment(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("DEBIAN_FRONTEND", "noninteractive"),
            ("APT_LISTBUGS_FRONTEND", "none"),
            ("APT_LISTCHANGES_FRONTEND", "none"),
            ("UCF_FORCE_CONFFOLD", "1"),
        ]
    }

    fn with_borrowed_lists(&self, query: &Words) -> Option<Command> {
        Some(Command::script(Script::call(&PACKAGES, "package_borrow_apt_lists").args(query)))
    }
}

fn apt_get(options: &Options) -> Words {
    let flags = flags([
        (options.new_configuration, "-oDPkg::Options::=--force-confnew"),
        (!options.new_configuration, "-oDPkg::Options::=--force-confold"),
        (!options.new_configuration, "-oDPkg::Options::=--force-confdef"),
        (options.recommends == Some(true), "--install-recommends"),
        (options.recommends == Some(false), "--no-install-recommends"),
        (options.skip_verify, "--allow-unauthenticated"),
        (options.force, "--force-yes"),
    ]);
    [words(["apt-get", "-q", "-y", NAMES_ONLY]), flags, release(options)].concat()
}

fn release(options: &Options) -> Words {
    let setting = |release| format!("-oAPT::Default-Release={release}");
    options.from_repository.iter().map(setting).collect()
}

fn upgrade_verb(options: &Options) -> &'static str {
    if options.dist_upgrade { "dist-upgrade" } else { "upgrade" }
}

/// One paragraph of dpkg's status file.
struct StatusRecord<'t> {
    name: &'t str,
    status: &'t str,
    architecture: &'t str,
    version: &'t str,
}

impl<'t> StatusRecord<'t> {
    /// `None` for one that a scan cut short, and for a package that never was installed.
    fn parse(text: &'t str) -> Option<Self> {
        let field = |name: &str| text.lines().find_map(|line| line.strip_prefix(name));
        Some(Self {
            name: text.lines().next()?,
            status: field("Status: ")?,
            architecture: field("Architecture: ").unwrap_or("all"),
            version: field("Version: ")?,
        })
    }

    fn package(&self, native: Option<&str>) -> Option<Package> {
        let presence = match self.status.rsplit(' ').next()? {
            "installed" | "triggers-pending" | "triggers-awaited" => Presence::Installed,
            "config-files" => Presence::Residue,
            "not-installed" => return None,
            _ => Presence::Unfinished,
        };
        let is_foreign =
            self.architecture != "all" && native.is_some_and(|native| native != self.architecture);
        let qualified = format!("{}:{}", self.name, self.architecture);
        Some(Package {
            name: if is_foreign { qualified.clone() } else { self.name.to_owned() },
            qualified,
            version: self.version.to_owned(),
            presence,
            held: self.status.starts_with("hold "),
        })
    }
}

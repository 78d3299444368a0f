//! Alpine's apk.

use std::cmp::Ordering;
use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;

use super::{Backend, Offer, Options, Target, Words, flags, words};
use crate::platform::packages::installed::Package;
use crate::platform::packages::version;

pub(super) struct Apk;

/// What begins the version in an entry of `world`.
const SIGNS: [char; 4] = ['<', '>', '=', '~'];

impl Backend for Apk {
    fn name(&self) -> &'static str {
        "apk"
    }

    fn compare(&self, left: &str, right: &str) -> Ordering {
        version::apk(left, right)
    }

    fn read_installed(&self, text: &str) -> Result<Vec<Package>, String> {
        let package = |(name, version): (&str, &str)| {
            Some(Package::plain(name.strip_prefix("P:")?, version.strip_prefix("V:")?))
        };
        Ok(text.lines().tuple_windows().filter_map(package).collect())
    }

    fn refresh(&self, options: &Options) -> Words {
        apk(options, ["update"], [])
    }

    fn offers(&self, names: &[&str], options: &Options) -> Words {
        let with_world = words(["sh", "-c", r#"cat /etc/apk/world; echo --; exec "$@""#, "sh"]);
        [with_world, apk(options, ["policy"], names.iter().copied())].concat()
    }

    /// A tagged repository offers a package only if `world` names it with that tag.
    fn read_offers(&self, text: &str) -> HashMap<String, Offer> {
        let (world, policy) = text.split_once("--\n").unwrap_or_default();
        let tagged = Vec::from_iter(world.lines().filter_map(|it| it.split(SIGNS).next()));
        let (mut name, mut version, mut rows) = ("", "", Vec::new());
        for line in policy.lines() {
            if let Some(source) = line.strip_prefix("    ") {
                let is_offered = match source.split_once(' ').filter(|_| source.starts_with('@')) {
                    Some((tag, _)) => tagged.contains(&format!("{name}{tag}").as_str()),
                    None => !source.ends_with("lib/apk/db/installed"),
                };
                rows.extend(is_offered.then_some((name, version)));
            } else if let Some(heading) = line.strip_suffix(" policy:") {
                name = heading;
            } else {
                version = line.trim().trim_end_matches(':');
            }
        }
        Offer::collect(rows.into_iter())
    }

    fn upgrades(&self, options: &Options) -> Words {
        apk(options, ["upgrade", "--simulate"], [])
    }

    fn read_upgrades(&self, text: &str) -> IndexMap<String, String> {
        let upgrade = |line: &str| {
            let (name, versions) = line.split_once(") Upgrading ")?.1.split_once(" (")?;
            let name = name.split('@').next()?;
            Some((name.to_owned(), versions.split_once(" -> ")?.1.trim_end_matches(')').to_owned()))
        };
        text.lines().filter_map(upgrade).collect()
    }

    fn version_of_file(&self, path: &str) -> Words {
        words(["sh", "-c", include_str!("apk-version.sh"), path])
    }

    /// apk keeps to a version that it was given, so the newest is asked for without one, and a
    /// range by its bound.
    fn install(&self, targets: &[Target], options: &Options) -> Vec<Words> {
        let (mut add, mut upgrade, mut again) = (Vec::new(), Vec::new(), Vec::new());
        for target in targets {
            match target {
                Target { reinstall: true, .. } => again.push(target.name.clone()),
                Target { is_newest: true, .. } => upgrade.push(target.name.clone()),
                Target { bound: Some(bound), .. } => {
                    upgrade.push(format!("{}{bound}", target.name))
                }
                _ => add.push(target.spelled("=")),
            }
        }
        let batches: [(&[&str], Words); 3] =
            [(&["add"], add), (&["add", "--upgrade"], upgrade), (&["fix", "--reinstall"], again)];
        (batches.iter().filter(|(_, batch)| !batch.is_empty()))
            .map(|(verb, batch)| {
                let command = apk(options, verb.iter().copied(), batch.iter().map(String::as_str));
                match verb {
                    ["add", ..] => {
                        [words(["sh", "-c", include_str!("apk-add.sh"), "sh"]), command].concat()
                    }
                    _ => command,
                }
            })
            .collect()
    }

    fn remove(&self, names: &[&str], purge: bool, options: &Options) -> Words {
        apk(options, ["del"].into_iter().chain(purge.then_some("--purge")), names.iter().copied())
    }

    fn upgrade(&self, names: &[&str], options: &Options) -> Words {
        apk(options, ["upgrade"], names.iter().copied())
    }

    fn tells_of_lock(&self, line: &str) -> bool {
        line.contains("Unable to lock database")
            && !line.contains("Permission denied")
            && !line.contains("Read-only")
    }
}

fn apk<'w>(
    options: &Options,
    verb: impl IntoIterator<Item = &'w str>,
    operands: impl IntoIterator<Item = &'w str>,
) -> Words {
    let repository =
        options.from_repository.iter().map(|url| format!("--repository={url}")).collect();
    let flags = flags([(options.skip_verify, "--allow-untrusted")]);
    [words(["apk"]), words(verb), flags, repository, words(["--"]), words(operands)].concat()
}

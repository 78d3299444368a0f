//! pacman.

use std::cmp::Ordering;
use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;

use super::{Backend, Offer, Options, Target, Words, flags, words};
use crate::platform::packages::installed::Package;
use crate::platform::packages::version;

pub(super) struct Pacman;

impl Backend for Pacman {
    fn name(&self) -> &'static str {
        "pacman"
    }

    fn compare(&self, left: &str, right: &str) -> Ordering {
        version::pacman(left, right)
    }

    fn read_installed(&self, text: &str) -> Result<Vec<Package>, String> {
        if let Some(error) = text.lines().find(|line| line.starts_with("error: ")) {
            return Err(error.to_owned());
        }
        let rows = text.lines().filter_map(|line| line.split(' ').collect_tuple());
        Ok(rows.map(|(name, version)| Package::plain(name, version)).collect())
    }

    fn refresh(&self, _: &Options) -> Words {
        pacman(["--sync", "--refresh"], &[])
    }

    /// Asking by name would fail for all if one were unknown.
    fn offers(&self, _: &[&str], options: &Options) -> Words {
        pacman(
            ["--sync", "--list"],
            &options.from_repository.iter().map(String::as_str).collect_vec(),
        )
    }

    /// Of the repositories that have a package, the first counts.
    fn read_offers(&self, text: &str) -> HashMap<String, Offer> {
        let rows =
            text.lines().filter_map(|line| line.split(' ').skip(1).next_tuple::<(&str, &str)>());
        Offer::collect(rows.unique_by(|(name, _)| *name))
    }

    fn upgrades(&self, _: &Options) -> Words {
        pacman(["--sync", "--sysupgrade", "--print-format=%n %v"], &[])
    }

    fn read_upgrades(&self, text: &str) -> IndexMap<String, String> {
        text.lines().filter_map(|line| line.split(' ').map(str::to_owned).collect_tuple()).collect()
    }

    fn version_of_file(&self, path: &str) -> Words {
        words(["pacman", "--query", "--file", path])
    }

    fn install(&self, targets: &[Target], options: &Options) -> Vec<Words> {
        let from = options.from_repository.iter().map(|name| format!("{name}/")).join("");
        let (files, names): (Vec<_>, Vec<_>) =
            targets.iter().partition(|target| target.file.is_some());
        let files: Words = files.iter().map(|target| target.spelled("")).collect();
        let names: Words = names.iter().map(|target| format!("{from}{}", target.name)).collect();
        let batches = [("--sync", names), ("--upgrade", files)]
            .into_iter()
            .filter(|(_, batch)| !batch.is_empty());
        batches.map(|(operation, batch)| [pacman([operation], &[]), batch].concat()).collect()
    }

    fn remove(&self, names: &[&str], purge: bool, _: &Options) -> Words {
        let mut command = pacman(["--remove"], names);
        command.splice(1..1, flags([(purge, "--recursive"), (purge, "--nosave")]));
        command
    }

    fn upgrade(&self, names: &[&str], _: &Options) -> Words {
        pacman(["--sync", if names.is_empty() { "--sysupgrade" } else { "--needed" }], names)
    }

    fn tells_of_lock(&self, line: &str) -> bool {
        line.contains("could not lock database: File exists")
            || line.contains("all databases (unable to lock database)")
    }
}

fn pacman<const N: usize>(operation: [&str; N], operands: &[&str]) -> Words {
    [
        words(["pacman", "--noconfirm"]),
        words(operation),
        words(["--"]),
        words(operands.iter().copied()),
    ]
    .concat()
}

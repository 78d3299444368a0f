//! The arguments that package states share.

use itertools::Itertools;
use push_value::Value;

use crate::args::{Arguments, items, scalar};
use crate::platform::packages::{Constraint, PackageSpec, Refresh, Version, check_name};

/// Reads `name` and `version`, or `pkgs`.
pub(super) fn specs(arguments: &mut Arguments) -> Vec<PackageSpec> {
    arguments.ignored(&["normalize", "skip_suggestions", "split_arch"]);
    let ignore_epoch =
        arguments.flag("ignore_epoch", "Whether versions are compared without their epochs.");
    let version = arguments
        .text("version", "A version, a wildcard, `latest`, or comparisons such as `>=1.2, <2`.");
    let about = "Packages to use instead of `name`: a list of names, or of `name: version`.";
    let named =
        pairs(arguments, "pkgs", about).unwrap_or_else(|| match arguments.peek("sources") {
            Some(sources) if sources.is_truthy() => Vec::new(),
            // Only a function has its `name` among its arguments.
            _ => match arguments.peek("name").map(Value::to_string) {
                Some(names) => {
                    names.split(',').map(|name| (name.to_owned(), version.clone())).collect()
                }
                None => vec![(arguments.name(), version)],
            },
        });
    let spec = |(name, version): (String, Option<String>)| {
        let (name, version) = match (name.split_once('='), version) {
            (Some((name, version)), None) => (name.to_owned(), version.to_owned()),
            (_, version) => (name, version.unwrap_or_default()),
        };
        let version = match version.as_str() {
            "" => Version::Any,
            "latest" => Version::Latest,
            text => Version::Meeting(Constraint::new(text, ignore_epoch)),
        };
        PackageSpec { name, version }
    };
    checked(arguments, named.into_iter().map(spec).collect())
}

pub(super) fn sources(arguments: &mut Arguments) -> Vec<PackageSpec> {
    let about = "Package files to install, as a list of `name: URL or path`.";
    let mut specs = Vec::new();
    for (name, url) in pairs(arguments, "sources", about).unwrap_or_default() {
        match url {
            Some(url) => specs.push(PackageSpec { name, version: Version::Of(url) }),
            None => arguments.reject("sources", format!("`sources` gives no file for {name}")),
        }
    }
    if !specs.is_empty() && arguments.peek("pkgs").is_some_and(Value::is_truthy) {
        arguments.reject("sources", "`pkgs` and `sources` exclude each other");
    }
    checked(arguments, specs)
}

/// Reads a list of names and one-key mappings, or one mapping.
fn pairs(
    arguments: &mut Arguments,
    name: &'static str,
    about: &'static str,
) -> Option<Vec<(String, Option<String>)>> {
    let of_item = |item: &Value| match item {
        Value::Map(map) => (map.iter())
            .map(|(name, value)| {
                Some((scalar(name)?, Some(scalar(value)?).filter(|_| !value.is_null())))
            })
            .collect(),
        name => vec![scalar(name).map(|name| (name, None))],
    };
    let convert = |value| items(value).iter().flat_map(of_item).collect();
    arguments.typed(name, about, "a list of names or of `name: value`", convert)
}

fn checked(arguments: &mut Arguments, specs: Vec<PackageSpec>) -> Vec<PackageSpec> {
    let names = || specs.iter().map(|spec| &spec.name);
    for name in names() {
        if let Err(reason) = check_name(name) {
            arguments.reject("name", reason);
        }
    }
    if let Some(name) = names().duplicates().next() {
        arguments.reject("pkgs", format!("{name} is listed twice"));
    }
    specs
}

pub(super) fn refresh(arguments: &mut Arguments, default: Refresh) -> Refresh {
    let about = "Whether to refresh the lists first. It is done once a run, and again after a repository has changed.";
    match arguments.flag("refresh", about) {
        Some(true) => Refresh::IfStale,
        Some(false) => Refresh::Never,
        None => default,
    }
}

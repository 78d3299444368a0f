//! Each crate lists its top-level modules in order, and a module uses only those before it.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use fancy_regex::Regex;

use crate::support::{Sandbox, repository};

const MAX_LAYERS: usize = 11;

/// The first group of each match.
fn matches(pattern: &str, text: &str) -> Vec<String> {
    let regex = Regex::new(pattern).unwrap();
    regex.captures_iter(text).map(|found| found.unwrap()[1].to_owned()).collect()
}

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|it| it == "rs")).collect()
}

/// The top-level names that `code` refers to, from a module that is `depth` below the root.
fn names_used(code: &str, depth: usize) -> Vec<String> {
    let (code, tests) = code.split_once("\nmod tests {").unwrap_or((code, ""));
    let to_root =
        |depth| format!(r"(?<![\w:$])(?:crate::|(?:super::){{{depth}}})(?!super|\w+!)(\w+|\{{|\*)");
    [matches(&to_root(depth), code), matches(&to_root(depth + 1), tests)].concat()
}

/// What is wrong with the crate whose sources are in `source`.
fn faults(source: &Path) -> BTreeSet<String> {
    let root = ["lib.rs", "main.rs"].iter().find_map(|it| fs::read_to_string(source.join(it)).ok());
    let layers = matches(r"(?m)^//! \d+\. `(\w+)`", &root.unwrap());
    let position = |name: &str| layers.iter().position(|layer| layer == name);
    let mut faults = BTreeSet::new();
    if layers.len() > MAX_LAYERS {
        faults.insert(format!("there are {} layers", layers.len()));
    }
    let (mut folders_of_types, mut impls) = (HashMap::<_, Vec<_>>::new(), Vec::new());
    for file in rust_files(source) {
        let path = file.strip_prefix(source).unwrap().with_extension("");
        let module: Vec<_> =
            path.iter().map(|it| it.to_str().unwrap()).filter(|it| *it != "mod").collect();
        let (name, text) = (module.join("::"), fs::read_to_string(&file).unwrap());
        if matches!(&*name, "lib" | "main") {
            continue;
        }
        let Some(own) = position(module[0]) else {
            faults.insert(format!("{} is not among the layers", module[0]));
            continue;
        };
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        let code = code.collect::<Vec<_>>().join("\n");
        // What the root exports has no layer, so it is always a fault.
        for used in names_used(&code, module.len()) {
            if position(&used).is_none_or(|used| used > own) {
                faults.insert(format!("{name} uses {used}"));
            }
        }
        let folder = file.parent().filter(|it| *it != source).unwrap_or(&file).to_owned();
        for defined in matches(r"(?m)^(?:pub\S* )?(?:struct|enum) (\w+)", &code) {
            folders_of_types.entry(defined).or_default().push(folder.clone());
        }
        let inherent = matches(r"(?m)^impl(?:<[^{]*?>)? (\w+)(?:<[^{ ]*(?:, [^{ ]*)*>)? \{", &code);
        impls.extend(inherent.into_iter().map(|target| (target, name.clone(), file.clone())));
    }
    for (target, module, file) in impls {
        let folders = folders_of_types.get(&target);
        if folders.is_some_and(|folders| !folders.iter().any(|folder| file.starts_with(folder))) {
            faults.insert(format!("{module} has an impl of {target}, outside its folder"));
        }
    }
    faults
}

#[test]
fn every_crate_keeps_to_its_layers() {
    let manifest = fs::read_to_string(repository("Cargo.toml")).unwrap();
    let crates = matches(r#"(?m)^    "(\w+)",$"#, &manifest);
    assert!(crates.contains(&"executor".to_owned()), "{crates:?}");
    let faults = crates.iter().flat_map(|name| {
        let faults = faults(&repository(&format!("{name}/src"))).into_iter();
        faults.map(move |fault| format!("{name}: {fault}"))
    });
    assert_eq!(faults.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn every_way_round_the_order_is_found() {
    let sandbox = Sandbox::new();
    sandbox
        .write("src/lib.rs", "//! 1. `low`: first.\n//! 2. `high`: second.\n")
        .write("src/low/mod.rs", "pub struct Low;\nuse super::high::High;\nuse crate::Exported;")
        .write("src/low/inner.rs", "use super::Low;\nfn f() { crate::high::g() }\nimpl Low {}")
        .write("src/low/deep.rs", "use super::super::high;\nuse crate::{high, low};")
        .write("src/high.rs", "use crate::low::Low;\n// crate::stray\nimpl Low {}")
        .write("src/stray.rs", "");
    let expected = [
        "high has an impl of Low, outside its folder",
        "low uses Exported",
        "low uses high",
        "low::deep uses high",
        "low::deep uses {",
        "low::inner uses high",
        "stray is not among the layers",
    ];
    assert_eq!(Vec::from_iter(faults(&sandbox.path("src"))), expected);
}

/// The serving shell loads them all, so one would replace the other.
#[test]
fn no_two_shell_libraries_define_the_same_function() {
    let search = r"grep -rhoE '^[a-z_]+\(\) [{(]$' --include '*.sh' transport/src modules/src";
    let defined = Sandbox::new().sh(&format!("cd '{}' && {search}", repository("").display()));
    let mut seen = BTreeSet::new();
    let repeated: Vec<_> =
        defined.stdout.lines().filter(|line| !seen.insert(line.split('(').next())).collect();
    assert!(seen.len() > 100 && repeated.is_empty(), "{repeated:?}");
}

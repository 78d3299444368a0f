//! `push doc`, and the pages that it writes.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use crate::support::{Sandbox, repository};

fn pages(folder: &Path) -> BTreeMap<OsString, String> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name(), fs::read_to_string(entry.path()).unwrap())).collect()
}

#[test]
fn the_reference_under_docs_is_up_to_date() {
    let sandbox = Sandbox::new();
    sandbox.push("doc --markdown pages").exits(0);
    let (fresh, kept) = (pages(&sandbox.path("pages")), pages(&repository("docs/reference")));
    let names = fresh.keys().chain(kept.keys());
    let stale: std::collections::BTreeSet<_> =
        names.filter(|name| fresh.get(*name) != kept.get(*name)).collect();
    assert!(
        stale.is_empty(),
        "{stale:?} differ: run `rm -r docs/reference; cargo run -- doc --markdown docs/reference`"
    );
}

#[test]
fn a_state_a_function_and_a_module_are_described() {
    let sandbox = Sandbox::new();
    sandbox.push("doc file.managed").exits(0).prints("file.managed, a state").prints("makedirs");
    sandbox.push("doc cmd.run").exits(0).prints("cmd.run, a state").prints("cmd.run(cmd, cwd");
    sandbox.push("doc pillar").exits(0).prints("pillar.get");
    sandbox.push("doc common").exits(0).prints("onlyif");
    sandbox.push("doc file.manged").exits(1).warns("did you mean 'file.managed'?");
}

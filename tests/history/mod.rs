//! Saved plans, undo, orphans and `push history`.

mod faults;
mod orphans;
mod plans;
mod queries;
mod review;
mod undo;

use crate::support::{Host, Run, Sandbox};

/// The id that a run has printed.
#[track_caller]
fn id_of(run: &Run) -> String {
    let id = run.stderr.lines().find_map(|line| line.strip_prefix("job "));
    id.unwrap_or_else(|| panic!("no job in {run}")).to_owned()
}

/// `$ROOT` in `states` is the folder `root` of the sandbox.
fn write_states(sandbox: &Sandbox, file: &str, states: &str) {
    std::fs::create_dir_all(sandbox.path("root")).unwrap();
    sandbox.write(file, &states.replace("$ROOT", sandbox.path("root").to_str().unwrap()));
}

#[track_caller]
fn apply(sandbox: &Sandbox, states: &str, options: &str) -> Run {
    write_states(sandbox, "site.sls", states);
    sandbox.push(&format!("apply site.sls {options}"))
}

/// Every name, kind, mode, owner, target and content.
const LISTING: &str =
    "find . -exec stat -c '%N %F %a %u %g' {} + | sort; find . -type f -exec sha256sum {} + | sort";

fn listing(sandbox: &Sandbox) -> String {
    sandbox.sh(&format!("cd root; {LISTING}")).exits(0).stdout
}

fn listing_on(host: &Host) -> String {
    host.sh(&format!("cd /srv; {LISTING}"))
}

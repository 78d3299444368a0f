//! Trees with Python in them, and Salt's own modules.

mod controller;
mod extensions;
mod states;
mod worker;

use crate::support::{Lab, Run};

/// The start of a `_states/own.py`, whose functions end in `return done(name)`.
const DONE: &str = "def done(name, **changes):\n    return {'name': name, 'result': True, 'changes': changes, 'comment': ''}\n";

fn own_states(lab: &Lab, source: &str) {
    lab.write("_states/own.py", &format!("{DONE}{}", unindent::unindent(source)));
}

#[track_caller]
fn apply(lab: &Lab, states: &str) -> Run {
    lab.write("site.sls", states).push("apply site.sls -t h1 --out json")
}

fn comment(run: &Run, id: &str) -> String {
    run.state("h1", id)["comment"].as_str().unwrap().to_owned()
}

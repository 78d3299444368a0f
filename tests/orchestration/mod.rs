//! `push orchestrate`

mod links;
mod resuming;
mod rolling;
mod steps;

use crate::support::{Sandbox, Value, json};

/// A sandbox whose hosts are all this machine. Each keeps its lock and records to itself.
fn fleet(names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    let entry = |name: &&str| {
        let (grains, state_dir) = (json!({ "sandbox": sandbox.path("") }), sandbox.path(name));
        (
            name.to_string(),
            json!({ "transport": "local", "grains": grains, "state_dir": state_dir }),
        )
    };
    sandbox.write("roster", &Value::Object(names.iter().map(entry).collect()).to_string());
    sandbox.write("pillar/top.sls", "base: {'*': [here]}");
    sandbox.write("pillar/here.sls", &json!({ "here": sandbox.path("") }).to_string());
    sandbox
}

fn keys(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

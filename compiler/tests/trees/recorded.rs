//! Random trees, against what Salt made of them. `record.py` makes more: to try those, name their
//! file in `PUSH_RECORDED_TREES`.

use std::{env, fs};

use push_compiler::{Chunk, Requisite};
use serde_json::{Value, json};

use crate::support::{Site, sls};

#[test]
fn random_trees_run_in_salts_order_or_are_refused_as_by_salt() {
    let recorded = match env::var_os("PUSH_RECORDED_TREES") {
        Some(path) => fs::read_to_string(path).unwrap(),
        None => include_str!("recorded.jsonl").to_owned(),
    };
    let differences: Vec<_> = recorded.lines().filter_map(difference).collect();
    let shortest = differences.iter().min_by_key(|text| text.len());
    assert!(differences.is_empty(), "{} differ, such as {}", differences.len(), shortest.unwrap());
}

fn difference(line: &str) -> Option<String> {
    let case: Value = serde_json::from_str(line).unwrap();
    let site = Site::new(&[]);
    for (name, data) in case["tree"].as_object().unwrap() {
        site.write(&format!("base/{name}.sls"), &format!("#!json\n{data}"));
    }
    let (found, reason) = match site.compile(&sls("site")) {
        Ok(graph) => {
            for chunk in 0..graph.chunks().len() {
                let points_right = |it: &push_compiler::Link| {
                    (it.target > chunk) == (it.kind == Requisite::Prereq)
                };
                assert!(graph.requisites(chunk).iter().all(points_right), "{line}");
            }
            (graph.chunks().iter().map(summary).collect(), String::new())
        }
        Err(error) => (json!(null), error.to_string()),
    };
    (found != case["salt"]).then(|| format!("{line}\npush: {found} {reason}"))
}

fn summary(chunk: &Chunk) -> String {
    let [x, y] = ["x", "y"].map(|key| chunk.arguments.get(key).cloned().unwrap_or_default());
    format!("{} {} {x} {y}", chunk.state, chunk.name)
}

//! Compares with what Salt rendered, as `record.py` wrote it down.

use std::fs;

use itertools::Itertools;
use push_value::Map;

use crate::{Web1, fixture};

/// Each template of a file of probes, and its output unless Salt refused it.
#[cfg(test)]
pub(crate) fn read(name: &str) -> Vec<(String, Option<String>)> {
    let text = fs::read_to_string(fixture(&format!("probes/{name}.txt"))).unwrap();
    let (mut probes, mut lines) = (Vec::new(), Vec::new());
    for line in text.lines() {
        if let Some(line) = line.strip_prefix('>') {
            lines.push(line.strip_prefix(' ').unwrap_or(line));
        } else if let Some(answer) = line.strip_prefix("= ") {
            let output = (answer != "refused").then(|| serde_json::from_str(answer).unwrap());
            probes.push((lines.drain(..).join("\n"), output));
        }
    }
    assert!(lines.is_empty() && !probes.is_empty(), "{name} has not been recorded");
    probes
}

fn check(name: &str) {
    let web1 = Web1::new(Map::new());
    let differences = read(name).into_iter().filter_map(|(template, expected)| {
        let actual = web1.render(&template).map_err(|error| error.to_string());
        let differs = actual.as_ref().ok() != expected.as_ref();
        differs.then(|| format!("{template}\n  Salt: {expected:?}\n  push:   {actual:?}\n"))
    });
    let differences = differences.collect::<String>();
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn syntax() {
    check("syntax");
}

#[test]
fn imports() {
    check("imports");
}

#[test]
fn values() {
    check("values");
}

#[test]
fn filters() {
    check("filters");
}

#[test]
fn functions() {
    check("functions");
}

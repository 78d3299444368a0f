//! Any value, laid out as by Salt's `nested` outputter. A step of depth is two spaces.

use console::Style;
use itertools::Itertools;
use push_executor::{Map, Value};

use crate::ui::page::{Page, value_text};

pub(crate) fn value(page: &mut Page, depth: usize, value: &Value) {
    item(page, depth, "", value);
}

pub(crate) fn mapping(page: &mut Page, depth: usize, map: &Map) {
    if depth > 0 {
        page.add(depth, &Style::new().cyan(), "----------");
    }
    for (key, inner) in map.iter().sorted_by_cached_key(|(key, _)| key.to_string()) {
        page.add(depth, &Style::new().cyan(), format_args!("{key}:"));
        value(page, depth + 2, inner);
    }
}

fn item(page: &mut Page, depth: usize, bullet: &str, content: &Value) {
    match content {
        Value::Map(map) => mapping(page, depth, map),
        Value::List(items) => {
            for inner in items {
                let is_collection = matches!(inner, Value::Map(_) | Value::List(_));
                if is_collection {
                    page.add(depth, &Style::new().green(), "|_");
                }
                item(page, depth + usize::from(is_collection), "- ", inner);
            }
        }
        Value::Str(_) | Value::Bytes(_) => {
            let indent = " ".repeat(bullet.len());
            for (index, line) in value_text(content).lines().enumerate() {
                let start = if index == 0 { bullet } else { &indent };
                page.add(depth, &Style::new().green(), format_args!("{start}{line}\n"));
            }
        }
        scalar => page.add(depth, &Style::new().yellow(), format_args!("{bullet}{scalar}")),
    }
}

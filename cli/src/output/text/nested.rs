//! Any value as an indented outline.

use console::Style;
use push_executor::{Map, Value};

use crate::ui::page::{Page, value_text};

pub(crate) fn value(page: &mut Page, depth: usize, value: &Value) {
    match value {
        Value::Map(map) if !map.is_empty() => mapping(page, depth, map),
        Value::List(items) if !items.is_empty() => {
            items.iter().for_each(|item| entry(page, depth, "-", item))
        }
        scalar => page.plain(depth, value_text(scalar)),
    }
}

pub(crate) fn mapping(page: &mut Page, depth: usize, map: &Map) {
    for (key, value) in map {
        entry(page, depth, &format!("{key}:"), value);
    }
}

pub(crate) fn entry(page: &mut Page, depth: usize, label: &str, content: &Value) {
    match content {
        Value::Str(diff) if label == "diff:" && diff.contains("\n@@ ") => {
            return self::diff(page, depth, diff);
        }
        Value::Map(map) if !map.is_empty() => {}
        Value::List(items) if !items.is_empty() => {}
        scalar => {
            let text = value_text(scalar);
            if text.lines().nth(1).is_none() {
                return page.plain(depth, format!("{label} {text}").trim_end());
            }
        }
    }
    page.plain(depth, label);
    value(page, depth + 1, content);
}

fn diff(page: &mut Page, depth: usize, diff: &str) {
    // The two header lines name no files.
    for line in diff.lines().skip_while(|line| matches!(line.trim_end(), "---" | "+++")) {
        let style = match line.chars().next() {
            Some('+') => Style::new().green(),
            Some('-') => Style::new().red(),
            Some('@') => Style::new().cyan(),
            _ => Style::new(),
        };
        page.add(depth, &style, line);
    }
}

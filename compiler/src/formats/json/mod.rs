//! JSON, as Python's `json` module reads it and, byte for byte, writes it.

mod reader;

use std::fmt::Write;

use push_value::Value;

pub use self::reader::load;
pub(crate) use self::reader::outline;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Style {
    /// What each level is indented by. Without it, all is on one line.
    pub indent: Option<String>,
    pub sort_keys: bool,
    /// Whether to escape everything but ASCII.
    pub ensure_ascii: bool,
    /// What stands between items, and after keys.
    pub separators: Option<(String, String)>,
}

pub fn dump(value: &Value, style: &Style) -> String {
    let mut writer = Writer { style, text: String::new(), depth: 0 };
    writer.value(value);
    writer.text
}

struct Writer<'a> {
    style: &'a Style,
    text: String,
    depth: usize,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value) {
        match value {
            Value::Str(text) => self.string(text),
            Value::Bytes(bytes) => self.string(&String::from_utf8_lossy(bytes)),
            Value::List(items) => self.collection(['[', ']'], items, Self::value),
            Value::Map(map) => {
                let entries = super::serializers::entries(map, self.style.sort_keys);
                self.collection(['{', '}'], &entries, |writer, (key, value)| {
                    writer.string(&scalar(key));
                    writer
                        .text
                        .push_str(writer.style.separators.as_ref().map_or(": ", |(_, it)| it));
                    writer.value(value);
                });
            }
            other => self.text.push_str(&scalar(other)),
        }
    }

    fn collection<T>(
        &mut self,
        [open, close]: [char; 2],
        items: &[T],
        write: impl Fn(&mut Self, &T),
    ) {
        let usual = if self.style.indent.is_some() { "," } else { ", " };
        let separator = self.style.separators.as_ref().map_or(usual, |(it, _)| it);
        self.text.push(open);
        self.depth += 1;
        for (index, item) in items.iter().enumerate() {
            self.text.push_str(if index == 0 { "" } else { separator });
            self.new_line();
            write(self, item);
        }
        self.depth -= 1;
        if !items.is_empty() {
            self.new_line();
        }
        self.text.push(close);
    }

    fn new_line(&mut self) {
        if let Some(indent) = &self.style.indent {
            self.text.push('\n');
            self.text.push_str(&indent.repeat(self.depth));
        }
    }

    fn string(&mut self, text: &str) {
        for c in serde_json::Value::from(text).to_string().chars() {
            if c < '\x7f' || !self.style.ensure_ascii {
                self.text.push(c);
                continue;
            }
            for unit in c.encode_utf16(&mut [0; 2]) {
                let _ = write!(self.text, "\\u{unit:04x}");
            }
        }
    }
}

fn scalar(value: &Value) -> String {
    match value {
        Value::Null => "null".to_owned(),
        Value::Bool(flag) => flag.to_string(),
        Value::Float(_) => value.to_string().replace("nan", "NaN").replace("inf", "Infinity"),
        other => other.to_string(),
    }
}

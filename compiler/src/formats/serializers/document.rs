//! Changing some of the data in a JSON or YAML text, and leaving the rest as it means and reads.

use std::mem::discriminant;
use std::ops::Range;

use push_value::{Map, Value, map};

use super::outline::{Member, Outline, Parsed};
use super::{Error, json_style, serialize, yaml_style};
use crate::formats::{json, yaml};

pub struct Document<'t> {
    serializer: &'t str,
    text: &'t str,
    parsed: Parsed,
}

impl<'t> Document<'t> {
    pub fn parse(serializer: &'t str, text: &'t str) -> Result<Self, Error> {
        let parsed = match serializer {
            "json" if text.trim().is_empty() => Ok(Parsed {
                value: Value::Null,
                outline: Outline::scalar(0..0),
                has_own_spellings: false,
            }),
            "json" => json::outline(text).map_err(|error| format!("bad JSON: {error}")),
            "yaml" => yaml::outline(text).map_err(|error| format!("bad YAML: {error}")),
            other => return Err(Error::Unknown(other.to_owned())),
        };
        Ok(Self { serializer, text, parsed: parsed.map_err(Error::Failed)? })
    }

    pub fn value(&self) -> &Value {
        &self.parsed.value
    }

    /// The text that holds `new`. `options` are those of [`serialize`].
    ///
    /// A document that is nothing but data is written afresh, so that it comes out as it does under
    /// Salt. In any other, only the text of what differs is touched.
    pub fn updated(&self, new: &Value, options: &Map) -> Result<String, Error> {
        let Self { serializer, text, parsed } = self;
        if is_same(&parsed.value, new) {
            return Ok((*text).to_owned());
        }
        let has_comments = *serializer == "yaml" && text.contains('#');
        let must_keep = parsed.has_own_spellings || !text.is_ascii();
        if (has_comments || must_keep)
            && let Some(patched) = self.patched(new, options)
        {
            return Ok(patched);
        }
        if parsed.has_own_spellings {
            return Err(Error::Failed(
                "that would change other values too, as the place is shared through an anchor or an alias".to_owned(),
            ));
        }
        let ending = if text.is_empty() || text.ends_with('\n') { "\n" } else { "" };
        Ok(serialize(serializer, new, options)? + ending)
    }

    /// `None` unless the result reads back as `new`.
    fn patched(&self, new: &Value, options: &Map) -> Option<String> {
        let format = match self.serializer {
            "json" => Format::Json(json::Style { indent: None, ..json_style(options).ok()? }),
            _ => Format::Yaml(yaml_style(options).ok()?),
        };
        let mut patch = Patch { text: self.text, format, splices: Vec::new() };
        match &self.parsed.value {
            Value::Null => patch.add_lines(self.text.len(), &patch.block(new, 0)?),
            old => patch.collection(&self.parsed.outline, old, new)?,
        }
        let text = patch.apply()?;
        let is_right = is_same(Document::parse(self.serializer, &text).ok()?.value(), new);
        is_right.then_some(text)
    }
}

/// Unlike `==`, this tells `1`, `1.0` and `true` apart.
fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::List(one), Value::List(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(a, b)| is_same(a, b))
        }
        (Value::Map(one), Value::Map(other)) => {
            let is_in_other = |(key, a)| other.get::<Value>(key).is_some_and(|b| is_same(a, b));
            one.len() == other.len() && one.iter().all(is_in_other)
        }
        _ => discriminant(one) == discriminant(other) && one == other,
    }
}

enum Format {
    Json(json::Style),
    Yaml(yaml::Style),
}

/// Its methods give `None` for a change that they cannot make in place.
struct Patch<'t> {
    text: &'t str,
    format: Format,
    splices: Vec<(Range<usize>, String)>,
}

/// The old and new value of a member. `None` for one that goes.
type Versions<'v> = Option<(&'v Value, &'v Value)>;

impl Patch<'_> {
    fn collection(&mut self, outline: &Outline, old: &Value, new: &Value) -> Option<()> {
        let (versions, added) = compare(&outline.members, old, new)?;
        let last = outline.members.last()?;
        let mut is_any_kept = false;
        for (index, (member, version)) in outline.members.iter().zip(versions).enumerate() {
            let Range { start, end } = member.head.start..member.value.span.end;
            let removed = match version {
                Some((old, new)) => {
                    is_any_kept = true;
                    self.member(member, outline.is_flow, old, new)?;
                    continue;
                }
                None if !outline.is_flow => self.line_start(start)..self.line_end(end),
                None if is_any_kept => outline.members[index - 1].value.span.end..end,
                None => start..outline.members.get(index + 1).map_or(end, |next| next.head.start),
            };
            self.splices.push((removed, String::new()));
        }
        let (end, column) = (last.value.span.end, self.column(last.head.start));
        if added.is_truthy() && outline.is_flow {
            let indent = &self.text[self.line_start(last.head.start)..last.head.start];
            let comma = match (is_any_kept, indent.trim().is_empty()) {
                (false, _) => String::new(),
                (true, true) => format!(",\n{indent}"),
                (true, false) => ", ".to_owned(),
            };
            let bracketed = self.flow(&added)?;
            self.splices.push((end..end, comma + bracketed.get(1..bracketed.len() - 1)?));
        } else if added.is_truthy() {
            self.add_lines(self.line_end(end), &self.block(&added, column)?);
        }
        Some(())
    }

    fn member(&mut self, member: &Member, is_flow: bool, old: &Value, new: &Value) -> Option<()> {
        if is_same(old, new) {
            return Some(());
        }
        // An alias has no members of its own, and writing its mapping out would respell it.
        let are_alike = matches!((old, new), (Value::Map(_), Value::Map(_)))
            || discriminant(old) == discriminant(new) && !member.value.members.is_empty();
        if are_alike && old.is_truthy() && new.is_truthy() {
            return self.collection(&member.value, old, new);
        }
        let span = member.value.span.clone();
        let is_nested = matches!(new, Value::List(_) | Value::Map(_)) && new.is_truthy();
        let replacement = match (is_flow, member.head.is_empty()) {
            (true, _) => (span, self.flow(new)?),
            (false, true) if is_nested => (span, self.flow(new)?),
            (false, is_item) => {
                let alone = if is_item { vec![new.clone()].into() } else { keyed(new) };
                let lines = self.block(&alone, self.column(member.head.start))?;
                let written = lines.trim_start().strip_prefix('k').unwrap_or(lines.trim_start());
                (member.head.end..span.end, written.to_owned())
            }
        };
        self.splices.push(replacement);
        Some(())
    }

    /// `value` on one line.
    fn flow(&self, value: &Value) -> Option<String> {
        let style = match &self.format {
            Format::Json(style) => return Some(json::dump(value, style)),
            Format::Yaml(style) => style,
        };
        let style = yaml::Style { flow: Some(true), width: -1, ..inner(style) };
        // In a list, a scalar is quoted as it must be between brackets.
        let list = yaml::dump(&vec![value.clone()].into(), &style).ok()?;
        Some(list.trim_end().strip_prefix('[')?.strip_suffix(']')?.to_owned())
    }

    /// `value` as indented lines of YAML, without the end of the last.
    fn block(&self, value: &Value, column: usize) -> Option<String> {
        let Format::Yaml(style) = &self.format else { return None };
        let text = yaml::dump(value, &yaml::Style { flow: Some(false), ..inner(style) }).ok()?;
        Some(itertools::join(text.lines().map(|line| " ".repeat(column) + line), "\n"))
    }

    /// `at` is the start of a line, or the end of the text.
    fn add_lines(&mut self, at: usize, lines: &str) {
        let follows_line = self.line_start(at) == at;
        let text = if follows_line { format!("{lines}\n") } else { format!("\n{lines}") };
        self.splices.push((at..at, text));
    }

    fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |end| end + 1)
    }

    fn line_end(&self, at: usize) -> usize {
        self.text[at..].find('\n').map_or(self.text.len(), |end| at + end + 1)
    }

    fn column(&self, at: usize) -> usize {
        at - self.line_start(at)
    }

    fn apply(mut self) -> Option<String> {
        self.splices.sort_by_key(|(span, _)| (span.start, span.end));
        let (mut patched, mut done) = (String::new(), 0);
        for (span, text) in &self.splices {
            patched.extend([self.text.get(done..span.start)?, text]);
            done = span.end;
        }
        Some(patched + &self.text[done..])
    }
}

fn keyed(value: &Value) -> Value {
    map! { "k" => value.clone() }.into()
}

/// The style for a part of a document.
fn inner(style: &yaml::Style) -> yaml::Style {
    yaml::Style { explicit_start: false, explicit_end: false, quotes: None, ..style.clone() }
}

/// What becomes of each member, and the list or mapping of those to add.
fn compare<'v>(
    members: &[Member],
    old: &'v Value,
    new: &'v Value,
) -> Option<(Vec<Versions<'v>>, Value)> {
    match (old, new) {
        (Value::Map(old), Value::Map(new)) => {
            // The merge key, `<<`, is a member but no entry.
            let version = |member: &Member| match old.get(&member.key) {
                Some(old) => Some((old, new.get(&member.key)?)),
                None => Some((&Value::Null, &Value::Null)),
            };
            let mut added = new.clone();
            added.retain(|key, value| {
                old.get(key).is_none_or(|old| {
                    !is_same(old, value) && members.iter().all(|member| member.key != *key)
                })
            });
            let inherits_mapping =
                added.keys().any(|key| old.get(key).and_then(Value::as_map).is_some());
            (!inherits_mapping).then(|| (members.iter().map(version).collect(), added.into()))
        }
        (Value::List(old), Value::List(new)) if old.len() == new.len() => {
            Some((old.iter().zip(new).map(Some).collect(), Value::Null))
        }
        (Value::List(old), Value::List(new)) => {
            let mut rest = new.iter().peekable();
            let version = |old| Some((old, rest.next_if(|new| is_same(old, new))?));
            Some((old.iter().map(version).collect(), rest.cloned().collect()))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn updated(serializer: &str, text: &str, new: &str) -> Result<String, Error> {
        let new = yaml::load(new).unwrap();
        let block_style = (serializer == "yaml").then(|| map! { "default_flow_style" => false });
        Document::parse(serializer, text)?.updated(&new, &block_style.unwrap_or_default())
    }

    #[test]
    fn only_what_differs_is_touched() {
        let cases = [
            (
                "m: 0644 # why\non: 1 # too\n",
                "{m: 644, on: [2]}",
                "m: 0644 # why\non:\n- 2 # too\n",
            ),
            (
                "a:\n    m: 0644\nb: 1",
                "{a: {m: 644, n: 1}, b: 1, c: 2}",
                "a:\n    m: 0644\n    n: 1\nb: 1\nc: 2",
            ),
            (
                "l:\n  - 010\n  - x\n  - 011\n",
                "l: [10, 11, 'no']",
                "l:\n  - 010\n  - 11\n  - 'no'\n",
            ),
            ("l:\n  - 010\n  - x\n", "l: [10]", "l:\n  - 010\n"),
            ("l: [x, 010, y]\n", "l: [10, 'a,b']", "l: [010, 'a,b']\n"),
            ("l: [x, 010]\nd:\n", "{l: [10], d: 1}", "l: [010]\nd: 1\n"),
            ("t: |\n  é\n\nu: !vault x\n", "{t: b, u: x}", "t: b\n\nu: !vault x\n"),
            ("# none yet\n", "a: 1", "# none yet\na: 1\n"),
            (
                "a: &a {m: 0644}\nb:\n  <<: *a\n",
                "{a: {m: 644}, b: {m: 1}}",
                "a: &a {m: 0644}\nb:\n  <<: *a\n  m: 1\n",
            ),
        ];
        for (text, new, expected) in cases {
            assert_eq!(updated("yaml", text, new).as_deref(), Ok(expected));
        }
        let json = updated("json", "{\n\t\"a\": 1.10,\n\t\"b\": 1\n}", "{a: 1.1, b: true, c: [x]}");
        assert_eq!(json.unwrap(), "{\n\t\"a\": 1.10,\n\t\"b\": true,\n\t\"c\": [\"x\"]\n}");
    }

    #[test]
    fn a_change_that_would_reach_other_values_is_refused() {
        let text = "a: &a {m: 0644}\nb: *a\n";
        assert!(updated("yaml", text, "{a: {m: 644, n: 1}, b: {m: 644}}").is_err());
        assert!(updated("yaml", text, "{a: {m: 644}, b: {m: 644, n: 1}}").is_err());
    }
}

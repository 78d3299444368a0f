//! An INI file, read and laid out as Salt does it.

use push_value::Map;

/// The options before the first header form a section without a name.
pub(super) struct Document {
    sections: Vec<Section>,
    separator: String,
}

#[derive(Default)]
struct Section {
    name: String,
    entries: Vec<Entry>,
}

/// An option, or without a key a comment or any other line. The text goes on in lines that are
/// indented further.
struct Entry {
    key: Option<String>,
    text: String,
}

impl Document {
    pub(super) fn parse(text: &str, separator: &str) -> Self {
        let mut parts = vec![("", Vec::new())];
        for line in text.lines() {
            let header = line.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
            match (header.filter(|name| !name.is_empty()), parts.last_mut()) {
                (None, Some((_, lines))) => lines.push(line),
                (name, _) => parts.push((name.unwrap_or_default(), Vec::new())),
            }
        }
        let section = |(name, lines): (&str, Vec<&str>)| Section::parse(name, &lines, separator);
        Self { sections: parts.into_iter().map(section).collect(), separator: separator.to_owned() }
    }

    pub(super) fn render(&self, no_spaces: bool) -> String {
        let separator = match self.separator.trim() {
            "" if self.separator.starts_with(' ') => " ".to_owned(),
            "" => self.separator.clone(),
            bare if no_spaces => bare.to_owned(),
            bare => format!(" {bare} "),
        };
        let mut text = String::new();
        for Section { name, entries } in &self.sections {
            if !name.is_empty() {
                text.extend([if text.is_empty() { "[" } else { "\n[" }, name, "]\n"]);
            }
            for entry in inner(entries, |entry| entry.key.is_none() && entry.text.trim().is_empty())
            {
                text.extend(entry.key.iter().flat_map(|key| [key.as_str(), &separator]));
                text.extend([&entry.text, "\n"]);
            }
        }
        text
    }

    pub(super) fn section_names(&self) -> Vec<String> {
        self.sections.iter().skip(1).map(|section| section.name.clone()).collect()
    }

    pub(super) fn has_section(&self, name: &str) -> bool {
        self.sections.iter().any(|section| section.name == name)
    }

    /// Where a key is repeated, the last value counts.
    pub(super) fn options(&self, section: &str) -> Map {
        let sections = self.sections.iter().filter(|other| other.name == section);
        let entries = sections.flat_map(|section| &section.entries);
        entries.filter_map(|entry| Some((entry.key.as_ref()?, &entry.text))).collect()
    }

    pub(super) fn add_section(&mut self, name: &str) {
        if !self.has_section(name) {
            self.sections.push(Section { name: name.to_owned(), ..Section::default() });
        }
    }

    pub(super) fn remove_section(&mut self, name: &str) {
        self.sections.retain(|section| section.name.is_empty() || section.name != name);
    }

    /// A new option takes the place of a comment that holds it, or else goes last.
    pub(super) fn set(&mut self, section: &str, key: &str, value: &str) {
        self.add_section(section);
        let is_new = !self.options(section).contains_key(key);
        let separator = &self.separator;
        for Section { entries, .. } in
            self.sections.iter_mut().filter(|other| other.name == section)
        {
            let place = entries.iter().position(|entry| {
                if is_new {
                    entry.commented_key(separator) == Some(key)
                } else {
                    entry.has_key(key)
                }
            });
            let entry = Entry { key: Some(key.to_owned()), text: value.to_owned() };
            match place {
                Some(place) => {
                    let later = entries.split_off(place).into_iter().skip(1);
                    entries.push(entry);
                    entries.extend(later.filter(|entry| !entry.has_key(key)));
                }
                None if is_new => entries.push(entry),
                None => {}
            }
            if is_new {
                break;
            }
        }
    }

    pub(super) fn remove(&mut self, section: &str, key: &str) {
        for section in self.sections.iter_mut().filter(|other| other.name == section) {
            section.entries.retain(|entry| !entry.has_key(key));
        }
    }
}

impl Section {
    fn parse(name: &str, lines: &[&str], separator: &str) -> Self {
        let (mut entries, mut option_indent) = (Vec::<Entry>::new(), 0);
        for line in inner(lines, |line| line.trim().is_empty()) {
            let bare = line.trim_start();
            let indent: usize = line[..line.len() - bare.len()]
                .chars()
                .map(|space| if space == '\t' { 4 } else { 1 })
                .sum();
            let is_comment = bare.starts_with(['#', ';']);
            match (entries.last_mut(), split_option(bare, separator)) {
                (Some(last), _) if !is_comment && !bare.is_empty() && indent > option_indent => {
                    last.text.extend(["\n", line])
                }
                (_, Some((key, value))) if !is_comment => {
                    option_indent = indent;
                    entries.push(Entry { key: Some(key.to_owned()), text: value.to_owned() });
                }
                _ => entries.push(Entry { key: None, text: (*line).to_owned() }),
            }
        }
        Self { name: name.to_owned(), entries }
    }
}

impl Entry {
    fn has_key(&self, key: &str) -> bool {
        self.key.as_deref() == Some(key)
    }

    fn commented_key(&self, separator: &str) -> Option<&str> {
        let is_comment =
            self.key.is_none() && self.text.starts_with('#') && !self.text.contains('\n');
        let option = is_comment.then(|| self.text.trim_start_matches('#').trim_start())?;
        split_option(option, separator).map(|(key, _)| key)
    }
}

/// `items` without the blank ones at either end.
fn inner<T>(items: &[T], is_blank: impl Fn(&T) -> bool) -> &[T] {
    let start = items.iter().position(|item| !is_blank(item)).unwrap_or(0);
    let end = items.iter().rposition(|item| !is_blank(item)).map_or(0, |last| last + 1);
    &items[start..end]
}

fn split_option<'l>(line: &'l str, separator: &str) -> Option<(&'l str, &'l str)> {
    let separator = Some(separator.trim()).filter(|bare| !bare.is_empty()).unwrap_or(separator);
    let (key, value) = line.split_once(separator).filter(|(key, _)| !key.is_empty())?;
    Some((key.trim_end(), value.trim_start()))
}

/// A value as it reads back from a file: its later lines must be indented to belong to it.
pub(super) fn as_stored(value: &str) -> String {
    let mut lines = value.trim_start().lines().filter(|line| !line.trim().is_empty());
    let mut stored = lines.next().unwrap_or_default().to_owned();
    for line in lines {
        stored.extend(["\n", if line.starts_with([' ', '\t']) { "" } else { "\t" }, line]);
    }
    stored
}

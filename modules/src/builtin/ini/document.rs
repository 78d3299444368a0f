//! An INI file. What is not changed keeps its bytes.

use push_value::Map;

use crate::fs::join_lines;

/// The options before the first header form a section without a name.
pub(super) struct Document<'s> {
    sections: Vec<Section>,
    /// New options are written with the first.
    separators: Vec<&'s str>,
    /// Whether an option that is set gets no spaces around its separator.
    pub(super) no_spaces: bool,
}

#[derive(Default)]
struct Section {
    name: String,
    /// With the header, if there is one.
    entries: Vec<IniLine>,
}

enum IniLine {
    Option(Setting),
    /// A header, a comment or any other line.
    Line(String),
}

/// The parts of an option's text, in their order.
#[derive(Clone, Default)]
struct Setting {
    indent: String,
    key: String,
    /// The separator with the spaces around it.
    gap: String,
    /// It goes on in lines that are indented further.
    value: String,
}

impl<'s> Document<'s> {
    pub(super) fn parse(text: &str, separator: &'s str) -> Self {
        Self::parse_with_any(text, &[separator])
    }

    pub(super) fn parse_with_any(text: &str, separators: &[&'s str]) -> Self {
        let (mut sections, mut section) = (Vec::new(), Section::default());
        for line in text.lines() {
            match header(line) {
                Some(name) => {
                    sections.push(std::mem::replace(&mut section, Section::new(name, line)))
                }
                None => section.read(line, separators),
            }
        }
        sections.push(section);
        Self { sections, separators: separators.to_vec(), no_spaces: false }
    }

    /// `old` is the text that was parsed.
    pub(super) fn render(&self, old: &str) -> String {
        let entries = self.sections.iter().flat_map(|section| &section.entries);
        join_lines(&entries.map(IniLine::text).collect::<Vec<_>>(), old)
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
        sections.flat_map(Section::settings).map(|option| (&option.key, &option.value)).collect()
    }

    pub(super) fn add_section(&mut self, name: &str) {
        if self.has_section(name) {
            return;
        }
        if let Some(last) = self.sections.last_mut()
            && last.entries.last().is_some_and(|entry| !entry.is_blank())
        {
            last.entries.push(IniLine::Line(String::new()));
        }
        self.sections.push(Section::new(name, &format!("[{name}]")));
    }

    pub(super) fn remove_section(&mut self, name: &str) {
        while let Some(index) = self.sections.iter().skip(1).position(|other| other.name == name) {
            let mut removed = self.sections.remove(index + 1).entries;
            let is_last = index + 1 == self.sections.len();
            let previous = &mut self.sections[index].entries;
            if is_last {
                previous.truncate(end_before(previous, IniLine::is_blank));
            } else {
                // Comments right above a header are about that header's section.
                previous.extend(removed.split_off(end_before(&removed, IniLine::is_comment)));
            }
        }
    }

    pub(super) fn set(&mut self, section: &str, key: &str, value: &str) {
        self.add_section(section);
        if !self.options(section).contains_key(key) {
            self.add(section, key);
        }
        for Section { entries, .. } in self.sections.iter_mut().filter(|it| it.name == section) {
            let mut is_first = true;
            entries.retain_mut(|entry| match entry {
                IniLine::Option(option) if option.key == key => {
                    option.set(value, self.no_spaces);
                    std::mem::take(&mut is_first)
                }
                _ => true,
            });
        }
    }

    /// A new option takes the place of a comment that holds it, or else goes last.
    fn add(&mut self, section: &str, key: &str) {
        let index = self.sections.iter().position(|other| other.name == section).unwrap_or(0);
        let neighbour = self.sections[index].settings().last();
        let model = neighbour.or_else(|| self.sections.iter().flat_map(Section::settings).last());
        let gap = match (model, self.separators.first().copied().unwrap_or("=")) {
            (Some(model), _) => model.gap.clone(),
            (None, blank) if blank.trim().is_empty() => blank.to_owned(),
            (None, separator) => format!(" {} ", separator.trim()),
        };
        let indent = neighbour.map(|neighbour| neighbour.indent.clone()).unwrap_or_default();
        let option =
            IniLine::Option(Setting { indent, key: key.to_owned(), gap, value: String::new() });

        let is_last = index + 1 == self.sections.len();
        let entries = &mut self.sections[index].entries;
        let holds_it = |entry: &IniLine| {
            let IniLine::Line(line) = entry else { return false };
            let commented = Setting::parse(line.trim_start_matches('#'), &self.separators);
            line.starts_with('#') && commented.is_some_and(|commented| commented.key == key)
        };
        match entries.iter().position(holds_it) {
            Some(place) => entries[place] = option,
            None => {
                let end = end_before(entries, |entry| !is_last && entry.is_comment());
                entries.insert(end_before(&entries[..end], IniLine::is_blank), option);
            }
        }
    }

    pub(super) fn remove(&mut self, section: &str, key: &str) {
        for section in self.sections.iter_mut().filter(|other| other.name == section) {
            section.entries.retain(|entry| entry.setting().is_none_or(|it| it.key != key));
        }
    }
}

impl Section {
    fn new(name: &str, header: &str) -> Self {
        Self { name: name.to_owned(), entries: vec![IniLine::Line(header.to_owned())] }
    }

    fn settings(&self) -> impl Iterator<Item = &Setting> {
        self.entries.iter().filter_map(IniLine::setting)
    }

    fn read(&mut self, line: &str, separators: &[&str]) {
        let other = IniLine::Line(line.to_owned());
        if other.is_blank() || other.is_comment() {
            return self.entries.push(other);
        }
        let option = Setting::parse(line, separators);
        // After a comment or a blank line, what reads as an option is one, however it is indented.
        let end =
            end_before(&self.entries, |it| option.is_none() && (it.is_blank() || it.is_comment()));
        match self.entries[..end].last().and_then(IniLine::setting) {
            Some(last) if indentation(line) > indentation(&last.indent) => {
                let mut continued = last.clone();
                for entry in self.entries.drain(end - 1..).skip(1).chain([other]) {
                    continued.value.extend(["\n", &entry.text()]);
                }
                self.entries.push(IniLine::Option(continued));
            }
            _ => self.entries.push(option.map_or(other, IniLine::Option)),
        }
    }
}

impl IniLine {
    fn setting(&self) -> Option<&Setting> {
        match self {
            Self::Option(option) => Some(option),
            Self::Line(_) => None,
        }
    }

    fn is_blank(&self) -> bool {
        matches!(self, Self::Line(line) if line.trim().is_empty())
    }

    fn is_comment(&self) -> bool {
        matches!(self, Self::Line(line) if line.trim_start().starts_with(['#', ';']))
    }

    fn text(&self) -> String {
        match self {
            Self::Option(Setting { indent, key, gap, value }) => {
                format!("{indent}{key}{gap}{value}")
            }
            Self::Line(line) => line.clone(),
        }
    }
}

impl Setting {
    fn parse(line: &str, separators: &[&str]) -> Option<Self> {
        let bare = line.trim_start();
        let split = |separator: &&str| {
            let mark = Some(separator.trim()).filter(|mark| !mark.is_empty());
            bare.split_once(mark.unwrap_or(separator))
        };
        let (key, value) = separators.iter().filter_map(split).min_by_key(|(key, _)| key.len())?;
        let (key, value) = (key.trim_end(), value.trim_start());
        (!key.is_empty()).then(|| Self {
            indent: line[..line.len() - bare.len()].to_owned(),
            key: key.to_owned(),
            gap: bare[key.len()..bare.len() - value.len()].to_owned(),
            value: value.to_owned(),
        })
    }

    fn set(&mut self, value: &str, no_spaces: bool) {
        if no_spaces && !self.gap.trim().is_empty() {
            self.gap = self.gap.trim().to_owned();
        } else if self.value.is_empty() && self.gap.starts_with(' ') && !self.gap.ends_with(' ') {
            self.gap.push(' ');
        }
        self.value = value.to_owned();
    }
}

/// The name in a line such as `[name]` or `[name] ; comment`.
fn header(line: &str) -> Option<&str> {
    let rest = line.trim().strip_prefix('[')?;
    let commented = rest.split_once(']').filter(|(_, it)| it.trim_start().starts_with(['#', ';']));
    commented.map(|(name, _)| name).or(rest.strip_suffix(']')).filter(|name| !name.is_empty())
}

fn indentation(line: &str) -> usize {
    let spaces = line.chars().take_while(|character| character.is_whitespace());
    spaces.map(|space| if space == '\t' { 4 } else { 1 }).sum()
}

/// The length of `entries` without those at the end that `is_skipped` picks.
fn end_before(entries: &[IniLine], is_skipped: impl Fn(&IniLine) -> bool) -> usize {
    entries.iter().rposition(|entry| !is_skipped(entry)).map_or(0, |last| last + 1)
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

//! States for the options and sections of INI files.

pub(crate) mod configparser;
mod document;

use push_value::{Map, Value, map};

use self::document::{Document, as_stored};
use super::define;
use super::file::{Encoding, Target, reject_null_items};
use crate::args::{Arguments, items};
use crate::edit::Draft;
use crate::facts::{Facts, Needs, PlanError};
use crate::fs::Text;
use crate::plan::{Claim, Definition, Plan, State};
use crate::result::StateReturn;

pub(crate) const STATES: &[Definition] = &[
    define!("ini.options_absent", "Removes options from an INI file.", Ini::options_absent),
    define!(
        "ini.options_present",
        "Keeps the values of options in an INI file.",
        Ini::options_present
    ),
    define!("ini.sections_absent", "Removes sections from an INI file.", Ini::sections_absent),
    define!("ini.sections_present", "Keeps sections in an INI file.", Ini::sections_present),
];

/// The section of the options that come before any header.
const TOP: &str = "";

struct Ini {
    target: Target,
    separator: String,
    no_spaces: bool,
    encoding: Option<Encoding>,
    goal: Goal,
}

enum Goal {
    Options { sections: Map, is_strict: bool },
    NoOptions(Map),
    Sections(Vec<String>),
    NoSections(Vec<String>),
}

impl Ini {
    fn options_present(arguments: &mut Arguments) -> Self {
        let goal = Goal::Options {
            sections: arguments.map("sections", "Each section with its options and their values. A plain value is an option before the first section."),
            is_strict: arguments.is_set("strict", "Remove all other options and sections."),
        };
        reject_null_items(arguments, "sections");
        Self::parse(arguments, goal)
    }

    fn options_absent(arguments: &mut Arguments) -> Self {
        let sections = arguments.map("sections", "Each section with a list of its options. A name alone is an option before the first section.");
        Self::parse(arguments, Goal::NoOptions(sections))
    }

    fn sections_present(arguments: &mut Arguments) -> Self {
        let names = section_names(arguments);
        Self::parse(arguments, Goal::Sections(names))
    }

    fn sections_absent(arguments: &mut Arguments) -> Self {
        let names = section_names(arguments);
        Self::parse(arguments, Goal::NoSections(names))
    }

    fn parse(arguments: &mut Arguments, goal: Goal) -> Self {
        let separator =
            arguments.text("separator", "What parts an option from its value. By default `=`.");
        Self {
            target: Target::parse(arguments),
            separator: separator
                .filter(|separator| !separator.is_empty())
                .unwrap_or_else(|| "=".to_owned()),
            no_spaces: arguments.is_set("no_spaces", "Write no spaces around the separator. By default an option is spaced like its neighbour."),
            encoding: Encoding::parse(arguments),
            goal,
        }
    }
}

fn section_names(arguments: &mut Arguments) -> Vec<String> {
    arguments.value("sections", "The names of the sections.").map(names).unwrap_or_default()
}

/// The items of a list, or the keys of a mapping.
fn names(value: &Value) -> Vec<String> {
    match value {
        Value::Map(map) => map.keys().map(Value::to_string).collect(),
        other => items(other).iter().map(Value::to_string).collect(),
    }
}

impl Goal {
    /// Edits `document`, and gives the changes.
    fn reach(&self, document: &mut Document) -> Map {
        let mut changes = Map::new();
        match self {
            Self::Options { sections, .. } if sections.is_empty() => {}
            Self::Options { sections, is_strict } => {
                return set_sections(document, sections, *is_strict);
            }
            Self::NoOptions(sections) => {
                for (name, keys) in sections.iter() {
                    changes.extend(remove_options(document, name, keys));
                }
            }
            Self::Sections(names) => {
                for name in names {
                    if !document.has_section(name) {
                        document.add_section(name);
                        changes.set(name, change(None, Some(Map::new().into())));
                    }
                }
            }
            Self::NoSections(names) => {
                for name in names.iter().filter(|name| *name != TOP) {
                    if document.has_section(name) {
                        changes.set(name, document.options(name));
                        document.remove_section(name);
                    }
                }
            }
        }
        changes
    }
}

fn change(before: Option<Value>, after: Option<Value>) -> Map {
    map! { "before" => before, "after" => after }
}

fn set_sections(document: &mut Document, wanted: &Map, is_strict: bool) -> Map {
    let (sections, top): (Vec<_>, Vec<_>) =
        wanted.clone().into_iter().partition(|(_, value)| value.as_map().is_some());
    let mut changes = set_options(document, TOP, &top.into_iter().collect(), is_strict);
    for name in document.section_names() {
        if is_strict
            && document.has_section(&name)
            && !sections.iter().any(|(wanted, _)| wanted.to_string() == name)
        {
            changes.set(&name, change(Some(document.options(&name).into()), None));
            document.remove_section(&name);
        }
    }
    for (name, options) in sections {
        let (name, options) = (name.to_string(), options.as_map().cloned().unwrap_or_default());
        let is_new = !document.has_section(&name);
        document.add_section(&name);
        let section_changes = set_options(document, &name, &options, is_strict);
        if is_new {
            changes.set(&name, change(None, Some(document.options(&name).into())));
        } else if !section_changes.is_empty() {
            changes.set(name, section_changes);
        }
    }
    changes
}

fn set_options(document: &mut Document, section: &str, options: &Map, is_strict: bool) -> Map {
    let (mut others, mut changes) = (document.options(section), Map::new());
    for (key, value) in options.iter() {
        let (key, value) = (key.to_string(), as_stored(&value.to_string()));
        let before = others.shift_remove(key.as_str());
        if before.as_ref().and_then(Value::as_str) != Some(&value) {
            document.set(section, &key, &value);
            changes.set(key, change(before, Some(value.into())));
        }
    }
    for (key, before) in others.into_iter().filter(|_| is_strict) {
        document.remove(section, &key.to_string());
        changes.set(key, change(Some(before), None));
    }
    changes
}

fn remove_options(document: &mut Document, name: &Value, keys: &Value) -> Map {
    let mut remove = |section: &str, keys: Vec<String>| -> Map {
        let options = document.options(section);
        let present =
            keys.into_iter().filter_map(|key| Some((options.get(key.as_str())?.clone(), key)));
        let removed = present.inspect(|(_, key)| document.remove(section, key));
        removed.map(|(value, key)| (key, value)).collect()
    };
    let section = if name.is_null() { TOP.to_owned() } else { name.to_string() };
    let removed = remove(&section, names(keys));
    match keys {
        _ if !removed.is_empty() => map! { name.clone() => removed },
        Value::List(_) | Value::Map(_) => removed,
        _ => remove(TOP, vec![section]),
    }
}

impl State for Ini {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        self.target.needs(needs);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let name = &self.target.name;
        let bytes = self.target.bytes(facts)?.unwrap_or_default();
        let old = self.target.checked(match self.encoding {
            Some(encoding) => Text::decode(encoding.decode(&bytes, name)?.as_bytes()),
            None => Text::decode(&bytes),
        })?;
        let mut document = Document::parse(old.as_str(), &self.separator);
        document.no_spaces = self.no_spaces;
        let changes = self.goal.reach(&mut document);
        if changes.is_empty() {
            return Ok(Plan::unchanged(format!("File {name} is as it should be")));
        }
        let edited = document.render(old.as_str());
        if !self.goal.reach(&mut Document::parse(&edited, &self.separator)).is_empty() {
            return Err(PlanError::failed(
                "a name or value in `sections` would not read back from an INI file as it is given",
            ));
        }
        let bytes = old.encode(&edited);
        let bytes = self.encoding.map_or(Ok(bytes.clone()), |encoding| encoding.encode(&bytes))?;
        let mut draft = Draft::new(facts);
        let written = self.target.draft(&mut draft, bytes, &self.target.options())?;
        // Salt foresees no changes here, which `onchanges` goes by, so the diff is a comment.
        let diff = written.get("diff").map(Value::to_string).unwrap_or_default();
        Ok(Plan::edit(
            draft,
            StateReturn::pending(
                format!("File {name} would be updated\n{}", diff.trim_end()),
                Map::new(),
            ),
            StateReturn::changed(format!("File {name} was updated"), changes),
        ))
    }

    fn claims(&self) -> Vec<Claim> {
        self.target.claims()
    }
}

//! `file.comment` and `file.uncomment`.

use push_compiler::regex;
use push_compiler::regex::{Flags, Regex, escape};
use push_value::Map;

use super::{MULTILINE, Target, checked, lines};
use crate::args::Arguments;
use crate::facts::{Facts, Needs, PlanError};
use crate::plan::{Claim, Plan, State};
use crate::result::StateReturn;

pub(super) struct Comment {
    target: Target,
    regex: String,
    mark: String,
    adds_mark: bool,
    ignores_missing: bool,
    patterns: Result<Patterns, regex::Error>,
}

/// Salt looks for work, does it and checks it with three patterns that do not quite agree, and
/// trees depend on which of them says what.
struct Patterns {
    /// Whether the file has a line to change.
    pending: Regex,
    /// Whether a line is changed.
    line: Regex,
    /// Whether the file has a line that is as it should be.
    done: Regex,
}

impl Comment {
    pub(super) fn add(arguments: &mut Arguments) -> Self {
        Self {
            ignores_missing: arguments
                .is_set("ignore_missing", "Succeed if no line matches, commented or not."),
            ..Self::parse(arguments, true)
        }
    }

    pub(super) fn remove(arguments: &mut Arguments) -> Self {
        Self::parse(arguments, false)
    }

    fn parse(arguments: &mut Arguments, adds_mark: bool) -> Self {
        let regex = arguments.required(
            "regex",
            "A regular expression for how the lines start, without the comment mark.",
        );
        let mark = arguments
            .text("char", "The comment mark. By default `#`.")
            .unwrap_or_else(|| "#".to_owned());
        if mark.is_empty() {
            arguments.reject("char", "`char` must not be empty");
        }
        Self {
            target: Target::parse_with_backup(arguments),
            patterns: checked(arguments, "regex", Patterns::new(&regex, &escape(&mark), adds_mark)),
            regex,
            mark,
            adds_mark,
            ignores_missing: false,
        }
    }

    fn edit(&self, text: &str, pattern: &Regex) -> Result<String, PlanError> {
        let mut edited = String::new();
        for line in lines(text) {
            match (pattern.is_match(line)?, self.adds_mark) {
                (false, _) => edited += line,
                (true, true) => edited.extend([&self.mark, line]),
                (true, false) => {
                    let (indent, comment) = line.split_at(line.find(&self.mark).unwrap_or(0));
                    edited.extend([indent, comment.trim_start_matches(&self.mark)]);
                }
            }
        }
        Ok(edited)
    }
}

impl Patterns {
    fn new(regex: &str, mark: &str, adds_mark: bool) -> Result<Self, regex::Error> {
        let (flags, regex) = split_flags(regex);
        let open = regex.trim_start_matches('^');
        let (core, end) = match open.strip_suffix('$') {
            Some(core) if !core.ends_with('\\') => (core, "$"),
            _ => (open, ""),
        };
        let compile = |pattern: String, options| Regex::new(&format!("{flags}{pattern}"), options);
        // Only a `^` keeps `file.comment` from a line that is indented.
        let indent = if open.len() < regex.len() { "" } else { r"[ \t]*" };
        Ok(if adds_mark {
            Self {
                pending: compile(format!(r"^(?!\s*{mark})\s*{core}"), MULTILINE)?,
                line: compile(format!("^{indent}(?:{core}){end}"), Flags::default())?,
                done: compile(format!("{mark}{indent}{core}"), MULTILINE)?,
            }
        } else {
            Self {
                pending: compile(format!(r"{mark}[ \t]*{open}"), MULTILINE)?,
                line: compile(format!(r"^[ \t]*{mark}\s*(?:{core}){end}"), Flags::default())?,
                done: compile(format!(r"^[ \t]*{open}"), MULTILINE)?,
            }
        })
    }
}

/// Parts a leading `(?i)` or the like from the rest, as it has to stay first.
fn split_flags(regex: &str) -> (&str, &str) {
    let letters = regex.strip_prefix("(?").and_then(|rest| rest.split_once(')'));
    match letters {
        Some((letters, _)) if letters.chars().all(|letter| "aiLmsux".contains(letter)) => {
            regex.split_at(letters.len() + "(?)".len())
        }
        _ => ("", regex),
    }
}

impl State for Comment {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        self.target.needs(needs);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let Some(old) = self.target.text(facts)? else {
            return self.target.missing(facts, false);
        };
        let (name, text) = (&self.target.name, old.as_str());
        let patterns = self.patterns.as_ref().map_err(PlanError::failed)?;
        let is_pending = patterns.pending.is_match(text)?;
        let edited = if is_pending { self.edit(text, &patterns.line)? } else { text.to_owned() };
        if edited != text || patterns.done.is_match(text)? {
            return self.target.plan(facts, old.encode(&edited));
        }
        let reason = format!("no line of {name} starts with a match for `{}`", self.regex);
        if is_pending {
            let predicted =
                StateReturn::pending(format!("File {name} would be updated"), Map::new());
            Ok(Plan::blocked(predicted, reason))
        } else if self.ignores_missing {
            Ok(Plan::unchanged(format!("Nothing to do: {reason}")))
        } else {
            Err(PlanError::Failed(reason))
        }
    }

    fn claims(&self) -> Vec<Claim> {
        self.target.claims()
    }
}

use push_compiler::regex::{self, Flags, Regex};

use super::Target;
use crate::args::Arguments;
use crate::builtin::file::contents::reject_printed_null;
use crate::edit::{Draft, Ownership, WriteOptions};
use crate::facts::{Facts, Needs, PlanError};
use crate::plan::{Claim, Plan, State};

pub(super) struct Line {
    target: Target,
    mode: Mode,
    content: String,
    matching: Option<Selector>,
    before: Option<Selector>,
    after: Option<Selector>,
    indents: bool,
    create: bool,
    ownership: Ownership,
    file_mode: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Delete,
    Replace,
    Ensure,
    Insert(Option<Location>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Location {
    Start,
    End,
}

/// Picks the lines that hold some text, or match it as a regular expression.
struct Selector {
    text: String,
    pattern: Result<Regex, regex::Error>,
}

impl Line {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.ignored(&["quiet"]);
        let location = arguments.typed(
            "location",
            "Where `insert` puts the line: `start` or `end`.",
            "`start` or `end`",
            |value| match value.as_str()? {
                "start" => Some(Location::Start),
                "end" => Some(Location::End),
                _ => None,
            },
        );
        let mode = match arguments
            .required("mode", "`ensure`, `insert`, `replace` or `delete`.")
            .to_lowercase()
            .as_str()
        {
            "delete" => Mode::Delete,
            "replace" => Mode::Replace,
            "insert" => Mode::Insert(location),
            "ensure" | "" => Mode::Ensure,
            _ => {
                arguments
                    .reject("mode", "`mode` must be `ensure`, `insert`, `replace` or `delete`");
                Mode::Ensure
            }
        };
        let content = arguments.text("content", "The line.");
        if content.is_none() && mode != Mode::Delete {
            arguments.reject("content", "`content` is required, except by `mode: delete`");
        }
        if mode != Mode::Delete {
            reject_printed_null(arguments, "content");
        }
        let before = arguments.text("before", "Picks the line that this one goes before.");
        let after = arguments.text("after", "Picks the line that this one goes after.");
        let about = "Picks the line to replace or delete, as text or a regular expression. By default `content`.";
        let matching = (arguments.text("match", about).filter(|text| !text.is_empty()))
            .or_else(|| content.clone().filter(|_| before.is_none() && after.is_none()));
        let backup =
            arguments.is_set("backup", "Keep the old file under its name plus the time, in UTC.");
        Self {
            target: Target::parse(arguments).with_backup(backup.then(time_suffix)),
            mode,
            content: content.unwrap_or_default(),
            matching: Selector::new(matching),
            before: Selector::new(before),
            after: Selector::new(after),
            indents: arguments
                .flag("indent", "Indent the line like its neighbour. On by default.")
                .unwrap_or(true),
            create: arguments.is_set("create", "Create the file if it is missing."),
            ownership: Ownership::parse(arguments),
            file_mode: arguments.mode("file_mode", "The file's mode."),
        }
    }

    fn edit(&self, text: &str) -> Result<String, PlanError> {
        let mut lines: Vec<&str> = super::lines(text).collect();
        // As in Salt, the nothing after the last line ending is a line that can be picked.
        if text.ends_with('\n') {
            lines.push("");
        }
        let pick = |selector: &Option<Selector>| {
            selector.as_ref().map_or(Ok(Vec::new()), |selector| selector.pick(&lines))
        };
        let (matching, before, after) =
            (pick(&self.matching)?, pick(&self.before)?, pick(&self.after)?);
        let splice = match (self.mode, matching.first()) {
            (Mode::Delete, Some(&first)) => {
                let stays =
                    |line: &&str| super::terminated(line) != super::terminated(lines[first]);
                return Ok(lines.iter().copied().filter(stays).collect());
            }
            (Mode::Delete | Mode::Replace, None) => None,
            (Mode::Replace, Some(&first)) => {
                let line = self.indented_like(lines[first]);
                // Content of several lines would otherwise replace its own first line again.
                let is_done = line.trim_end().contains('\n') && starts_with(&lines[first..], &line);
                (!is_done).then_some((first..first + 1, line))
            }
            (Mode::Insert(Some(location)), _) => self.at(location, &lines),
            (Mode::Insert(None) | Mode::Ensure, _) => {
                self.beside(&lines, only("after", &after)?, only("before", &before)?)?
            }
        };
        let Some((range, line)) = splice else {
            return Ok(text.to_owned());
        };
        let replaces_open_end =
            lines[range.clone()].last().is_some_and(|old| !old.is_empty() && !old.ends_with('\n'));
        let line = if replaces_open_end { line } else { ended(&line) };
        Ok(super::terminated(&lines[..range.start].concat()) + &line + &lines[range.end..].concat())
    }

    fn at(&self, location: Location, lines: &[&str]) -> Option<Splice> {
        match location {
            Location::Start => {
                let line = format!("{}\n", self.content.trim_end());
                (!starts_with(lines, &line)).then_some((0..0, line))
            }
            Location::End => {
                let line =
                    lines.last().map_or(self.content.clone(), |last| self.indented_like(last));
                (!self.is_last(lines, &line)).then_some((lines.len()..lines.len(), line))
            }
        }
    }

    fn beside(
        &self,
        lines: &[&str],
        after: Option<usize>,
        before: Option<usize>,
    ) -> Result<Option<Splice>, PlanError> {
        let like = |index: usize| self.indented_like(lines[index]);
        Ok(match (after, before) {
            (Some(after), Some(before)) if self.mode == Mode::Ensure => {
                let between = lines.get(after + 1..before).unwrap_or_default();
                let line = like(after);
                let is_there = lines.iter().any(|line| line.trim_start() == self.content)
                    || between.concat() == ended(&line);
                if !is_there && (before <= after || between.len() > 1) {
                    return Err(PlanError::failed(
                        "`after` and `before` must pick lines with at most one between them",
                    ));
                }
                (!is_there).then_some((after + 1..before, line))
            }
            (_, Some(before)) => {
                let line = match (self.mode, before.checked_sub(1)) {
                    (Mode::Ensure, Some(previous)) => like(previous),
                    (Mode::Ensure, None) => self.indented_like(""),
                    _ => like(before),
                };
                (!self.is_last(&lines[..before], &line)).then_some((before..before, line))
            }
            (Some(after), None) => {
                let (line, rest) = (like(after), &lines[after + 1..]);
                let is_next = starts_with(rest, &line) || starts_with(rest, &self.content);
                (!is_next).then_some((after + 1..after + 1, line))
            }
            (None, None) => {
                return Err(PlanError::failed(
                    "there is no place for the line: neither `before` nor `after` picks one",
                ));
            }
        })
    }

    /// Whether `lines` end with the content, as given or as it would be written.
    fn is_last(&self, lines: &[&str], written: &str) -> bool {
        let text = format!("\n{}", super::terminated(&lines.concat()));
        let spellings =
            [ended(written), super::terminated(written), super::terminated(&self.content)];
        spellings.iter().any(|line| !line.is_empty() && text.ends_with(&format!("\n{line}")))
    }

    fn indented_like(&self, model: &str) -> String {
        if !self.indents {
            return self.content.clone();
        }
        let width = model.len() - model.trim_start_matches([' ', '\t']).len();
        [&model[..width], self.content.trim_start()].concat()
    }
}

/// Some lines, and the one that takes their place.
type Splice = (std::ops::Range<usize>, String);

fn only(argument: &str, picked: &[usize]) -> Result<Option<usize>, PlanError> {
    match picked {
        [] | [_] => Ok(picked.first().copied()),
        _ => Err(PlanError::failed(format!(
            "`{argument}` picks {} lines, but must pick one",
            picked.len()
        ))),
    }
}

/// A line that gets its ending here loses its trailing spaces, as in Salt.
fn ended(line: &str) -> String {
    if line.ends_with('\n') { line.to_owned() } else { format!("{}\n", line.trim_end()) }
}

fn starts_with(lines: &[&str], line: &str) -> bool {
    let text = super::terminated(&lines.concat());
    [ended(line), super::terminated(line)]
        .iter()
        .any(|line| !line.is_empty() && text.starts_with(line))
}

fn time_suffix() -> String {
    jiff::Timestamp::now().strftime(".%Y-%m-%d-%H-%M-%S").to_string()
}

impl Selector {
    fn new(text: Option<String>) -> Option<Self> {
        let text = text.filter(|text| !text.is_empty())?;
        Some(Self { pattern: Regex::new(&text, Flags { dot_all: true, ..Flags::default() }), text })
    }

    /// Text that is no regular expression can still be found as it is.
    fn pick(&self, lines: &[&str]) -> Result<Vec<usize>, PlanError> {
        let mut picked = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            let matches = self.pattern.as_ref().map_or(Ok(false), |pattern| pattern.is_match(line));
            if line.contains(&self.text) || matches? {
                picked.push(index);
            }
        }
        Ok(picked)
    }
}

impl State for Line {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        self.target.needs(needs);
        self.ownership.needs(facts, needs);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let Some(old) = self.target.text(facts)?.or_else(|| self.create.then(Default::default))
        else {
            return self.target.missing(facts, false);
        };
        let bytes = old.encode(&self.edit(old.as_str())?);
        let mut draft = Draft::new(facts);
        let options = WriteOptions {
            permissions: draft.permissions(&self.ownership, self.file_mode)?,
            ..self.target.options()
        };
        let changes = self.target.draft(&mut draft, bytes, &options)?;
        Ok(self.target.conclude(draft, changes))
    }

    fn claims(&self) -> Vec<Claim> {
        self.target.claims()
    }
}

use push_compiler::regex::{Flags, Regex};

use super::snippets::Snippets;
use super::{Target, checked, lines, terminated};
use crate::args::Arguments;
use crate::builtin::file::contents::reject_printed_null;
use crate::builtin::file::text::Accumulators;
use crate::facts::{Facts, Needs, PlanError};
use crate::plan::{Claim, Plan, State};

pub(super) struct Block {
    target: Target,
    /// The ID of this state, which accumulators name it by.
    id: String,
    start: String,
    end: String,
    content: String,
    snippets: Snippets,
    append_newline: Option<bool>,
    /// Where the block goes in a file that has none.
    place: Option<Place>,
}

enum Place {
    Start,
    End,
    Before(Regex),
    After(Regex),
}

impl Block {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let mut marker = |name, about, default: &str| {
            let marker = arguments.text(name, about).unwrap_or_else(|| default.to_owned());
            let marker = marker.trim_end_matches(['\r', '\n']).to_owned();
            if marker.is_empty() || marker.contains('\n') {
                arguments.reject(name, format!("`{name}` must be one line of text"));
            }
            marker
        };
        let start = marker(
            "marker_start",
            "Text in the line before the block.",
            "#-- start managed zone --",
        );
        let end =
            marker("marker_end", "The text that follows the block.", "#-- end managed zone --");
        let mut places = [
            arguments
                .is_set("append_if_not_found", "Put a missing block at the end.")
                .then_some(Place::End),
            arguments
                .is_set("prepend_if_not_found", "Put a missing block at the start.")
                .then_some(Place::Start),
            pattern(
                arguments,
                "insert_before_match",
                "Put a missing block before the first line that matches this.",
            )
            .map(Place::Before),
            pattern(
                arguments,
                "insert_after_match",
                "Put a missing block after the first line that matches this.",
            )
            .map(Place::After),
        ]
        .into_iter()
        .flatten();
        let place = places.next();
        if places.next().is_some() {
            let reason = "give only one of `append_if_not_found`, `prepend_if_not_found`, `insert_before_match` and `insert_after_match`";
            arguments.reject("append_if_not_found", reason);
        }
        reject_printed_null(arguments, "content");
        let snippets = Snippets::parse(arguments);
        if !arguments.lacks("content") && arguments.peek("content").is_none() && snippets.is_empty()
        {
            arguments.reject("content", "`content` is null; write '' for an empty block");
        }
        Self {
            target: Target::parse_with_backup(arguments),
            id: arguments.chunk().map(|chunk| chunk.id.clone()).unwrap_or_default(),
            start,
            end,
            content: arguments
                .text("content", "What stands between the markers.")
                .unwrap_or_default(),
            snippets,
            append_newline: arguments.flag(
                "append_newline",
                "Add a newline to the content. By default only if it lacks one.",
            ),
            place,
        }
    }

    fn content(&self, facts: &Facts) -> Result<String, PlanError> {
        let name = &self.target.name;
        let mut content = self.content.clone();
        for line in facts.host().per_run::<Accumulators>().lines_for(name, &self.id) {
            if !content.is_empty() {
                content.push('\n');
            }
            content += &line;
        }
        content.extend(self.snippets.texts(facts, name)?);
        if self.append_newline.unwrap_or(!content.ends_with('\n')) {
            content.push('\n');
        }
        Ok(content.replace("\r\n", "\n"))
    }

    fn edit(&self, text: &str, content: &str) -> Result<String, PlanError> {
        let Self { start, end, .. } = self;
        // Markers inside the content would be taken for the block's own on the next run.
        if (content.contains(start) || content.contains(end))
            && text.contains(&format!("\n{content}{end}"))
        {
            return Ok(text.to_owned());
        }
        let (mut edited, mut is_inside, mut is_found) = (String::new(), false, false);
        for line in lines(text) {
            if line.contains(start) {
                is_inside = true;
                edited += line;
            } else if !is_inside {
                edited += line;
            } else if let Some(position) = line.find(end) {
                (is_inside, is_found) = (false, true);
                let is_indented = line[..position].trim().is_empty() && content.ends_with('\n');
                edited.extend([content, if is_indented { line } else { &line[position..] }]);
            }
        }
        match (is_inside, is_found) {
            (true, _) => Err(PlanError::failed(format!(
                "the block has a start, but no line with `{end}` after it"
            ))),
            (false, true) => Ok(edited),
            (false, false) => {
                let (head, tail) = text.split_at(self.position(text)?);
                Ok(format!("{}{start}\n{content}{end}\n{tail}", terminated(head)))
            }
        }
    }

    fn position(&self, text: &str) -> Result<usize, PlanError> {
        let (pattern, is_after) = match &self.place {
            None => {
                return Err(PlanError::failed(format!(
                    "no line has `{}`; `append_if_not_found: True` would add the block",
                    self.start
                )));
            }
            Some(Place::Start) => return Ok(0),
            Some(Place::End) => return Ok(text.len()),
            Some(Place::Before(pattern)) => (pattern, false),
            Some(Place::After(pattern)) => (pattern, true),
        };
        let mut position = 0;
        for line in lines(text) {
            if pattern.is_match(line)? {
                return Ok(position + if is_after { line.len() } else { 0 });
            }
            position += line.len();
        }
        Err(PlanError::failed("the block is missing, and so is the line to put it beside"))
    }
}

fn pattern(arguments: &mut Arguments, name: &'static str, about: &'static str) -> Option<Regex> {
    let text = arguments.text(name, about).filter(|text| !text.is_empty())?;
    checked(arguments, name, Regex::new(&text, Flags::default())).ok()
}

impl State for Block {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        self.target.needs(needs);
        self.snippets.needs(facts, needs, &self.target.name);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let Some(old) = self.target.text(facts)? else {
            return self.target.missing(facts, false);
        };
        let edited = self.edit(old.as_str(), &self.content(facts)?)?;
        self.target.plan(facts, old.encode(&edited))
    }

    fn claims(&self) -> Vec<Claim> {
        self.snippets.claims().chain(self.target.claims()).collect()
    }
}

use push_value::Map;

use super::{Target, lines, terminated};
use crate::args::Arguments;
use crate::builtin::file::reject_null_items;
use crate::edit::Draft;
use crate::facts::{Facts, Needs, PlanError};
use crate::plan::{Claim, Plan, State};

pub(super) struct KeyValue {
    target: Target,
    pairs: Vec<(String, String)>,
    separator: String,
    /// How many lines each key should have. Negative for as many as there are.
    count: i64,
    /// The characters to look past at the start of a line. By default white space.
    uncomment: Option<String>,
    key_ignore_case: bool,
    value_ignore_case: bool,
    append: bool,
    prepend: bool,
    prune: bool,
    create: bool,
    ignores_missing: bool,
}

impl KeyValue {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let separator = arguments
            .text("separator", "What parts a key from its value. By default `=`.")
            .unwrap_or_else(|| "=".to_owned());
        if separator.is_empty() {
            arguments.reject("separator", "`separator` must not be empty");
        }
        Self {
            target: Target::parse(arguments),
            pairs: pairs(arguments),
            separator,
            count: arguments.number("count", "How many lines each key may have; the rest are removed. By default 1; -1 for any number.").unwrap_or(1),
            uncomment: arguments.text("uncomment", "Comment marks to look past, and remove, before a key."),
            key_ignore_case: arguments.is_set("key_ignore_case", "Find the keys in any case."),
            value_ignore_case: arguments.is_set("value_ignore_case", "Leave a value that differs only in case."),
            append: arguments.is_set("append_if_not_found", "Add missing keys at the end."),
            prepend: arguments.is_set("prepend_if_not_found", "Add missing keys at the start."),
            prune: arguments.is_set("prune", "Remove the lines that start with none of the keys."),
            create: arguments.is_set("create_if_missing", "Create the file if it is missing."),
            ignores_missing: arguments.is_set("ignore_if_missing", "Succeed if there is no such file."),
        }
    }

    fn edit(&self, text: &str, append: bool) -> String {
        let mut left = vec![self.count; self.pairs.len()];
        let mut edited: String = lines(text).map(|line| self.edit_line(line, &mut left)).collect();
        for ((key, value), left) in self.pairs.iter().zip(left) {
            let line = self.line(key, value);
            // Such as a key with the separator in it: it is never found, yet must not pile up.
            let is_there =
                left == self.count && lines(&terminated(&edited)).any(|other| other == line);
            match (left > 0 && !is_there, append, self.prepend) {
                (true, true, _) => edited = terminated(&edited) + &line,
                (true, false, true) => edited.insert_str(0, &line),
                _ => {}
            }
        }
        edited
    }

    /// `left` tells for each key how many more lines it may have.
    fn edit_line(&self, line: &str, left: &mut [i64]) -> String {
        let bare = match &self.uncomment {
            Some(marks) => line.trim_start_matches(|character| marks.contains(character)),
            None => line.trim_start(),
        };
        let as_key = |text: &str| fold(text, self.key_ignore_case);
        if self.prune && !self.pairs.iter().any(|(key, _)| as_key(bare).starts_with(&as_key(key))) {
            return String::new();
        }
        let Some((key, old)) = bare.split_once(&self.separator) else {
            return line.to_owned();
        };
        let folded = as_key(key);
        let mut pairs = self.pairs.iter().zip(left);
        let Some(((_, value), left)) = pairs.find(|((wanted, _), _)| as_key(wanted) == folded)
        else {
            return line.to_owned();
        };
        let as_value = |text: &str| fold(text.trim(), self.value_ignore_case);
        let is_commented = bare.len() < line.len();
        let edited = match (is_commented, *left) {
            (true, ..=0) => line.to_owned(),
            (false, 0) => String::new(),
            (false, _) if as_value(old) == as_value(value) => line.to_owned(),
            _ => {
                let indent =
                    if self.uncomment.is_none() { &line[..line.len() - bare.len()] } else { "" };
                let ending = if line.ends_with('\n') { "\n" } else { "" };
                format!("{indent}{key}{}{value}{ending}", self.separator)
            }
        };
        *left -= i64::from(*left > 0);
        edited
    }

    fn line(&self, key: &str, value: &str) -> String {
        format!("{key}{}{value}\n", self.separator)
    }
}

fn fold(text: &str, ignores_case: bool) -> String {
    if ignores_case { text.to_lowercase() } else { text.to_owned() }
}

fn pairs(arguments: &mut Arguments) -> Vec<(String, String)> {
    let key = arguments.text("key", "The key.");
    let value = arguments.value("value", "Its value.").map(ToString::to_string);
    let many = arguments.map("key_values", "Several keys, each with its value.");
    reject_null_items(arguments, "key_values");
    let many = many.iter().map(|(key, value)| (key.to_string(), value.to_string()));
    let one = key.zip(value);
    if one.is_some() == (many.len() > 0) {
        arguments.reject("key_values", "give either `key` and `value`, or `key_values`");
    }
    let pairs: Vec<_> = one.into_iter().chain(many).collect();
    if pairs.iter().any(|(key, value)| key.contains('\n') || value.trim_end().contains('\n')) {
        arguments.reject("value", "a key and its value must fit on one line");
    }
    pairs
}

impl State for KeyValue {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        self.target.needs(needs);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let (old, append) = match self.target.text(facts)? {
            Some(old) => (old, self.append),
            None if self.create => (Default::default(), true),
            None => return self.target.missing(facts, self.ignores_missing),
        };
        let bytes = old.encode(&self.edit(old.as_str(), append));
        let mut draft = Draft::new(facts);
        let changes = self.target.draft(&mut draft, bytes, &self.target.options())?;
        // Salt reports nothing here without `show_changes`, and so sets off no `watch`.
        Ok(self.target.conclude(draft, if self.target.hide_diff { Map::new() } else { changes }))
    }

    fn claims(&self) -> Vec<Claim> {
        self.target.claims()
    }
}

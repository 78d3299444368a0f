use push_compiler::regex::{self, Flags, Regex};
use push_value::Value;

use super::{MULTILINE, Target, checked, terminated};
use crate::args::{Arguments, items};
use crate::builtin::file::encoding::Encoding;
use crate::facts::{Facts, Needs, PlanError};
use crate::fs::{Text, bytewise};
use crate::plan::{Claim, Plan, State};

pub(super) struct Replace {
    target: Target,
    pattern: Result<Regex, regex::Error>,
    template: String,
    /// 0 for all.
    count: usize,
    fallback: Option<Fallback>,
    ignores_missing: bool,
    /// Without one, the pattern is matched against bytes.
    encoding: Option<Encoding>,
    is_about_endings: bool,
}

/// What is added to a file in which the pattern is not found.
struct Fallback {
    text: String,
    at_start: bool,
    ignores_case: bool,
}

impl Replace {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.ignored(&["bufsize"]);
        let encoding = Encoding::parse(arguments);
        let as_matched = |text: String| match encoding {
            Some(_) => text,
            None => bytewise(text.as_bytes()),
        };
        let pattern = arguments.required("pattern", "A regular expression, as Python reads it.");
        let replacement =
            as_matched(arguments.required(
                "repl",
                "What replaces each match. `\\1` and `\\g<name>` are its groups.",
            ));
        let flags = arguments
            .typed(
                "flags",
                "Flags of Python's `re`, by name or as a number. By default `MULTILINE`.",
                "flags of Python's `re`",
                flags,
            )
            .unwrap_or(MULTILINE);
        let is_literal =
            arguments.is_set("backslash_literal", "Take the backslashes of `repl` as they are.");
        let append = arguments
            .is_set("append_if_not_found", "If nothing matches, add `repl` as the last line.");
        let prepend = arguments
            .is_set("prepend_if_not_found", "If nothing matches, add `repl` as the first line.");
        if append && prepend {
            arguments.reject(
                "append_if_not_found",
                "give only one of `append_if_not_found` and `prepend_if_not_found`",
            );
        }
        let content = arguments.text("not_found_content", "What those add instead of `repl`.");
        let compiled =
            Regex::new(&encoding.map_or_else(|| over_bytes(&pattern), |_| pattern.clone()), flags);
        Self {
            target: Target::parse_with_backup(arguments),
            is_about_endings: [&pattern, &replacement]
                .into_iter()
                .any(|text| mentions_return(text)),
            pattern: checked(arguments, "pattern", compiled),
            template: if is_literal {
                replacement.replace('\\', r"\\")
            } else {
                replacement.clone()
            },
            count: arguments
                .number("count", "Replace at most so many matches. By default all.")
                .unwrap_or(0),
            fallback: (append || prepend).then(|| Fallback {
                text: content.map_or(replacement.clone(), as_matched),
                at_start: prepend,
                ignores_case: flags.ignore_case,
            }),
            ignores_missing: arguments
                .is_set("ignore_if_missing", "Succeed if there is no such file."),
            encoding,
        }
    }

    fn edit(&self, text: &str) -> Result<String, PlanError> {
        let pattern = self.pattern.as_ref().map_err(PlanError::failed)?;
        let (edited, matches) = pattern.replace(text, &self.template, self.count)?;
        Ok(match &self.fallback {
            Some(fallback) if matches == 0 && !fallback.is_in(text) => fallback.add_to(text),
            _ => edited,
        })
    }
}

impl Fallback {
    fn is_in(&self, text: &str) -> bool {
        let as_lines = |text: &str| {
            let lines = format!("\n{}\n", text.replace("\r\n", "\n"));
            if self.ignores_case { lines.to_lowercase() } else { lines }
        };
        as_lines(text).contains(&as_lines(&self.text))
    }

    fn add_to(&self, text: &str) -> String {
        if self.at_start {
            format!("{}\n{text}", self.text)
        } else {
            format!("{}{}\n", terminated(text), self.text)
        }
    }
}

fn flags(value: &Value) -> Option<Flags> {
    let bits = match value.as_int() {
        Some(bits) => bits.try_into().ok(),
        None => {
            (items(value).iter()).try_fold(0, |bits, name| Some(bits | Flags::bit(name.as_str()?)?))
        }
    };
    bits.map(Flags::from_bits)
}

/// A pattern for [`bytewise`] text, in which `\xe9` too means a byte.
fn over_bytes(pattern: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), pattern.as_bytes());
    loop {
        let (length, byte) = match rest {
            [] => return bytewise(&bytes),
            [b'\\', b'x', high, low, ..] => {
                (4, hex::decode([*high, *low]).ok().filter(|byte| !byte.is_ascii()))
            }
            [b'\\', _, ..] => (2, None),
            _ => (1, None),
        };
        bytes.extend(byte.as_deref().unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
}

fn mentions_return(text: &str) -> bool {
    let text = text.replace(r"\\", "");
    ["\r", r"\r", r"\x0d", r"\x0D", r"\015"].iter().any(|spelling| text.contains(spelling))
}

impl State for Replace {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        self.target.needs(needs);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let name = &self.target.name;
        let Some(bytes) = self.target.bytes(facts)? else {
            return self.target.missing(facts, self.ignores_missing);
        };
        let mut old = self.target.checked(match self.encoding {
            Some(encoding) => Text::decode(encoding.decode(&bytes, name)?.as_bytes()),
            None => Text::decode_bytewise(&bytes),
        })?;
        if self.is_about_endings {
            old = old.with_own_endings();
        }
        let edited = self.edit(old.as_str())?;
        let bytes = match self.encoding {
            _ if edited == old.as_str() => bytes.into(),
            Some(encoding) => encoding.encode(&old.encode(&edited))?,
            None => old.encode(&edited),
        };
        self.target.plan(facts, bytes)
    }

    fn claims(&self) -> Vec<Claim> {
        self.target.claims()
    }
}

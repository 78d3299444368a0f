//! One line of an SSH configuration.

use crate::error::Error;

#[derive(Clone, Debug)]
pub(crate) struct Directive {
    /// In lower case.
    pub(super) keyword: String,
    /// The rest of the line, for the directives that hand it to a shell.
    pub(crate) rest: String,
    pub(crate) words: Vec<String>,
    /// The file and line, or the option, with the keyword as it was written.
    place: String,
}

impl Directive {
    /// `None` for a comment or an empty line.
    pub(super) fn parse(line: &str, place: &str) -> Result<Option<Self>, Error> {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            return Ok(None);
        }
        let (keyword, rest) = line.split_at(line.find([' ', '\t', '=']).unwrap_or(line.len()));
        let rest = rest.trim_start();
        let rest = rest.strip_prefix('=').unwrap_or(rest).trim_start();
        let mut directive = Self {
            keyword: keyword.to_ascii_lowercase(),
            rest: rest.to_owned(),
            words: Vec::new(),
            place: format!("{place}: {keyword}"),
        };
        directive.words = split(rest).ok_or_else(|| directive.error("has an unclosed quote"))?;
        if directive.words.is_empty() {
            return Err(directive.error("needs a value"));
        }
        Ok(Some(directive))
    }

    /// A setting that came in another way, such as a roster's `user`.
    pub(crate) fn new(keyword: &str, value: &str) -> Self {
        Self {
            keyword: keyword.to_ascii_lowercase(),
            rest: value.to_owned(),
            words: vec![value.to_owned()],
            place: keyword.to_owned(),
        }
    }

    /// Whether it says where to go or as whom, and so cannot hold for a bastion as well.
    pub(crate) fn is_about_the_route(&self) -> bool {
        matches!(
            self.keyword.as_str(),
            "hostname" | "hostkeyalias" | "port" | "user" | "proxyjump" | "proxycommand"
        )
    }

    pub(crate) fn value(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    pub(crate) fn is(&self, value: &str) -> bool {
        self.value().eq_ignore_ascii_case(value)
    }

    /// The meaning of the value, which must be one of the `choices`.
    pub(crate) fn choose<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, Error> {
        let choice = choices.iter().find(|(name, _)| self.is(name));
        choice.map(|(_, meaning)| *meaning).ok_or_else(|| self.bad_value())
    }

    pub(crate) fn bad_value(&self) -> Error {
        self.error(&format!("cannot be {:?}", self.rest))
    }

    pub(crate) fn error(&self, what: &str) -> Error {
        Error::Config(format!("{} {what}", self.place))
    }
}

/// Splits as OpenSSH does. Unlike in a shell, a backslash before an ordinary character stays.
fn split(text: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '#' if word.is_none() => break,
            ' ' | '\t' if quote.is_none() => words.extend(word.take()),
            '\\' => {
                let escaped = characters
                    .next_if(|&next| "'\"\\".contains(next) || (next == ' ' && quote.is_none()));
                word.get_or_insert_default().push(escaped.unwrap_or('\\'));
            }
            '"' | '\'' if quote.is_none() => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            _ if quote == Some(character) => quote = None,
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

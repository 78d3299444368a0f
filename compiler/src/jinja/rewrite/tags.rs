//! Respells Salt's tags, and the parts of Jinja's grammar that minijinja lacks.

use std::borrow::Cow;
use std::mem;
use std::ops::Range;

use minijinja::machinery::{self, Token};
use minijinja::syntax::SyntaxConfig;

use super::depth::{Chain, MAX_LINKS};
use super::{Result, SyntaxError, literals};

/// The filter that marks the file name of an `import_yaml` or its kin, less the format.
pub(super) const DATA_IMPORT: &str = "__import_";
/// What `print` assigns to.
pub(super) const PRINTED: &str = "__printed";
/// Goes before an argument's name that minijinja would take for a constant.
pub(super) const RESERVED_KEYWORD: &str = "__keyword_";

const MAX_ODD_SPACES: usize = 100;
const BLOCKS: &[&str] = &[
    "if",
    "for",
    "macro",
    "call",
    "with",
    "filter",
    "block",
    "autoescape",
    "profile",
    "load_yaml",
    "load_json",
    "load_text",
];

pub(super) struct Respelled {
    pub(super) text: String,
    pub(super) stack_bytes: usize,
    /// The start of each run of unchanged text: here, and in the source.
    runs: Vec<(usize, usize)>,
}

impl Respelled {
    pub(super) fn origin(&self, offset: usize) -> usize {
        let next = self.runs.partition_point(|(start, _)| *start <= offset);
        let (start, source) = self.runs[next.saturating_sub(1)];
        let limit = self.runs.get(next).map_or(usize::MAX, |(_, source)| *source);
        (source + offset - start).min(limit)
    }
}

pub(super) fn respell(source: &str, syntax: &SyntaxConfig) -> Result<Respelled> {
    let mut source = Cow::Borrowed(source);
    // Jinja takes any Unicode space for a space, and editors do slip them into tags.
    for _ in 0..MAX_ODD_SPACES {
        let error = match Editor::scan(&source, syntax) {
            Ok(editor) => return Ok(editor.apply(&source)),
            Err(error) => error,
        };
        let next = source.get(error.offset..).and_then(|rest| rest.chars().next());
        let space = next.filter(|c| c.is_whitespace() && !c.is_ascii());
        let range = error.offset..error.offset + space.map_or(0, char::len_utf8);
        space.ok_or(error)?;
        source.to_mut().replace_range(range.clone(), &" ".repeat(range.len()));
    }
    Ok(Editor::scan(&source, syntax)?.apply(&source))
}

/// A token inside a tag.
struct Word<'a> {
    token: Token<'a>,
    range: Range<usize>,
    /// How many brackets are open around it.
    depth: usize,
}

impl Word<'_> {
    fn is_bare(&self, name: &str) -> bool {
        self.depth == 0 && matches!(self.token, Token::Ident(it) if it == name)
    }

    fn opens(&self) -> bool {
        matches!(self.token, Token::ParenOpen | Token::BracketOpen | Token::BraceOpen)
    }

    fn ends_operand(&self) -> bool {
        match self.token {
            Token::Ident(name) => {
                !["and", "or", "not", "in", "if", "elif", "else", "do", "print", "include"]
                    .contains(&name)
            }
            Token::Str(_)
            | Token::String(_)
            | Token::Int(_)
            | Token::Int128(_)
            | Token::Float(_) => true,
            _ => closes(&self.token),
        }
    }
}

fn closes(token: &Token) -> bool {
    matches!(token, Token::ParenClose | Token::BracketClose | Token::BraceClose)
}

#[derive(Default)]
struct Editor {
    edits: Vec<(Range<usize>, Cow<'static, str>)>,
    operations: Chain,
    blocks: Chain,
    /// minijinja reserves the name, which Jinja lets a template take for its own use.
    sets_self: bool,
}

impl Editor {
    fn scan(source: &str, syntax: &SyntaxConfig) -> Result<Self> {
        let (mut editor, mut words) = (Self::default(), Vec::<Word>::new());
        for token in machinery::tokenize(source, false, syntax.clone()) {
            let (token, span) = token.map_err(|error| match (error.range(), words.last()) {
                // A bad escape comes without a place.
                (None, Some(word)) => SyntaxError { offset: word.range.end, ..error.into() },
                _ => error.into(),
            })?;
            let (start, end) = (span.start_offset as usize, span.end_offset as usize);
            editor.operations.count_token(&token);
            match token {
                Token::TemplateData(_) | Token::BlockStart | Token::VariableStart => {}
                Token::BlockEnd => editor.statement(&mem::take(&mut words), start),
                Token::VariableEnd => editor.bare_tuple(&mem::take(&mut words), 0),
                token => {
                    let depth =
                        words.last().map_or(0, |last| last.depth + usize::from(last.opens()));
                    let depth = depth.saturating_sub(closes(&token).into());
                    let word = Word { token, range: start..end, depth };
                    editor.word(source, &words, &word)?;
                    words.push(word);
                }
            }
            if editor.operations.is_too_long() || editor.blocks.is_too_long() {
                let message = format!(
                    "an expression is limited to {MAX_LINKS} operations, and an 'if' to as many branches"
                );
                return Err(SyntaxError { offset: start, message });
            }
        }
        Ok(editor)
    }

    fn word(&mut self, source: &str, before: &[Word], word: &Word) -> Result {
        let previous = before.last();
        match (&word.token, previous.map(|it| &it.token)) {
            (Token::String(_), _) => {
                let text = literals::unescape(&source[word.range.start + 1..word.range.end - 1]);
                let bad_escape = || SyntaxError {
                    offset: word.range.start,
                    message: "bad string escape".into(),
                };
                self.replace(word, literals::quote(&text.ok_or_else(bad_escape)?));
            }
            (Token::Plus, _) if !previous.is_some_and(Word::ends_operand) => {
                self.replace(word, " - -")
            }
            (Token::Assign, Some(Token::Ident("true" | "false" | "none"))) if word.depth > 0 => {
                self.insert(before[before.len() - 1].range.start, RESERVED_KEYWORD);
            }
            (Token::Ident("self"), previous) if !matches!(previous, Some(Token::Dot)) => {
                self.sets_self |= matches!(previous, Some(Token::Ident("set" | "for" | "as")));
                self.insert(word.range.end, if self.sets_self { "_" } else { "" });
            }
            (Token::BracketClose, _) => {
                let start = before.iter().rposition(|it| it.depth <= word.depth).unwrap_or(0);
                if start > 0
                    && before[start - 1].ends_operand()
                    && !is_test_name(&before[..start - 1])
                {
                    self.bare_tuple(&before[start + 1..], word.depth + 1);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn statement(&mut self, words: &[Word], end: usize) {
        let [keyword @ Word { token: Token::Ident(name), .. }, rest @ ..] = words else {
            return;
        };
        let rest = match rest {
            [rest @ .., colon @ Word { token: Token::Colon, .. }] => {
                self.replace(colon, "");
                rest
            }
            _ => rest,
        };
        let is_set_block = *name == "set"
            && !rest.iter().any(|it| it.depth == 0 && matches!(it.token, Token::Assign));
        self.blocks.count_statement(name, is_set_block || BLOCKS.contains(name));
        match (*name, rest) {
            ("do", _) => self.replace(keyword, "set __ ="),
            ("print", _) => self.replace(keyword, format!("set {PRINTED} =")),
            ("for", _) => {
                let iterable = rest.split(|word| word.is_bare("in")).nth(1).unwrap_or_default();
                self.bare_tuple(
                    iterable.split(|word| word.is_bare("if")).next().unwrap_or_default(),
                    0,
                );
            }
            ("load_yaml" | "load_json" | "load_text", [first, ..]) if first.is_bare("as") => {
                self.replace(keyword, "");
                self.replace(first, "set");
                self.insert(end, format!("|{name} "));
            }
            ("endload", _) => self.replace(keyword, "endset"),
            ("import_yaml" | "import_json" | "import_text", _) => {
                if let Some(last) = rest.iter().rfind(|word| word.is_bare("as")) {
                    self.replace(keyword, "import (");
                    self.insert(
                        last.range.start,
                        format!(")|{} ", name.replace("import_", DATA_IMPORT)),
                    );
                }
            }
            ("profile", [first, ..]) if first.is_bare("as") => {
                self.replace(keyword, "if true");
                self.replace(first, "or");
            }
            ("endprofile", _) => self.replace(keyword, "endif"),
            _ => {}
        }
    }

    /// Puts `a, b` in parentheses.
    fn bare_tuple(&mut self, words: &[Word], depth: usize) {
        if let [first, .., last] = words
            && words.iter().any(|word| word.depth == depth && matches!(word.token, Token::Comma))
        {
            self.insert(first.range.start, " (");
            self.insert(last.range.end, ")");
        }
    }

    fn replace(&mut self, word: &Word, text: impl Into<Cow<'static, str>>) {
        self.edits.push((word.range.clone(), text.into()));
    }

    fn insert(&mut self, offset: usize, text: impl Into<Cow<'static, str>>) {
        self.edits.push((offset..offset, text.into()));
    }

    fn apply(mut self, source: &str) -> Respelled {
        self.edits.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut text, mut runs, mut done) = (String::new(), vec![(0, 0)], 0);
        for (range, replacement) in self.edits {
            text.push_str(&source[done..range.start]);
            text.push_str(&replacement);
            done = range.end;
            runs.push((text.len(), done));
        }
        text.push_str(&source[done..]);
        let stack_bytes = self.operations.stack_bytes() + self.blocks.stack_bytes();
        Respelled { text, runs, stack_bytes }
    }
}

/// Whether the word after these names a test, as in `is eq [1, 2]`, where brackets make a list.
fn is_test_name(before: &[Word]) -> bool {
    let mut names = before
        .iter()
        .rev()
        .map(|word| &word.token)
        .skip_while(|it| matches!(it, Token::Ident("not")));
    matches!(names.next(), Some(Token::Ident("is")))
}

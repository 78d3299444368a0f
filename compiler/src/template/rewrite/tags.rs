//! Respells Salt's tags, and the parts of Jinja's grammar that minijinja lacks.

use std::borrow::Cow;
use std::ops::Range;

use minijinja::machinery::{self, Token};
use minijinja::syntax::SyntaxConfig;

use super::{Result, SyntaxError, literals};

/// The filter that marks the file name of an `import_yaml` or its kin, less the format.
pub(super) const DATA_IMPORT: &str = "__import_";

/// minijinja recurses once for each link of `a + b + c` or of an `elif` chain, without a limit.
const MAX_CHAIN: usize = 10_000;
const STACK_BYTES_PER_LINK: usize = if cfg!(debug_assertions) {
    48 << 10
} else {
    6 << 10
};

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
        let limit = self
            .runs
            .get(next)
            .map_or(usize::MAX, |(_, source)| *source);
        (source + offset - start).min(limit)
    }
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
}

#[derive(Default)]
struct Editor {
    edits: Vec<(Range<usize>, Cow<'static, str>)>,
    /// The operations so far in the current tag.
    chain: usize,
    longest_expression: usize,
    /// For each open block, the links it adds: one, and one more for each `elif`.
    open_blocks: Vec<usize>,
    open_links: usize,
    most_links: usize,
}

pub(super) fn respell(source: &str, syntax: &SyntaxConfig) -> Result<Respelled> {
    let mut source = Cow::Borrowed(source);
    // Jinja takes any Unicode space for a space, and editors do slip them into tags.
    for _ in 0..100 {
        let error = match Editor::scan(&source, syntax) {
            Ok(editor) => return Ok(editor.apply(&source)),
            Err(error) => error,
        };
        let next = source
            .get(error.offset..)
            .and_then(|rest| rest.chars().next());
        let space = next.filter(|c| c.is_whitespace() && !c.is_ascii());
        let range = error.offset..error.offset + space.map_or(0, char::len_utf8);
        space.ok_or(error)?;
        source
            .to_mut()
            .replace_range(range.clone(), &" ".repeat(range.len()));
    }
    Ok(Editor::scan(&source, syntax)?.apply(&source))
}

impl Editor {
    fn scan(source: &str, syntax: &SyntaxConfig) -> Result<Self> {
        let (mut editor, mut words, mut depth) = (Self::default(), Vec::new(), 0_usize);
        for token in machinery::tokenize(source, false, syntax.clone()) {
            let (token, span) = token.map_err(|error| SyntaxError {
                // A bad escape comes without a place.
                offset: error
                    .range()
                    .map_or(words.last().map_or(0, |it: &Word| it.range.end), |it| {
                        it.start
                    }),
                ..error.into()
            })?;
            let range = span.start_offset as usize..span.end_offset as usize;
            match token {
                Token::TemplateData(_) | Token::BlockStart | Token::VariableStart => continue,
                Token::BlockEnd => editor.statement(&std::mem::take(&mut words), range.start),
                Token::VariableEnd => editor.bare_tuple(&std::mem::take(&mut words), range.start),
                token => {
                    depth = depth.saturating_sub(closes(&token).into());
                    let word = Word {
                        token,
                        range: range.clone(),
                        depth,
                    };
                    depth += usize::from(opens(&word.token));
                    editor.word(source, words.last(), &word)?;
                    words.push(word);
                }
            }
            editor.measure(&words, range.start)?;
        }
        Ok(editor)
    }

    fn word(&mut self, source: &str, previous: Option<&Word>, word: &Word) -> Result {
        match word.token {
            Token::String(_) => {
                let text = literals::unescape(&source[word.range.start + 1..word.range.end - 1]);
                let text = text.ok_or_else(|| SyntaxError {
                    offset: word.range.start,
                    message: "bad string escape".into(),
                })?;
                self.replace(word, literals::quote(&text));
            }
            Token::Plus if previous.is_none_or(|it| expects_operand(&it.token)) => {
                self.replace(word, " - -")
            }
            _ => {}
        }
        Ok(())
    }

    fn statement(&mut self, words: &[Word], end: usize) {
        let [
            keyword @ Word {
                token: Token::Ident(name),
                ..
            },
            rest @ ..,
        ] = words
        else {
            return;
        };
        let rest = match rest {
            [
                rest @ ..,
                colon @ Word {
                    token: Token::Colon,
                    ..
                },
            ] => {
                self.replace(colon, "");
                rest
            }
            _ => rest,
        };
        self.count_block(name);
        match (*name, rest) {
            ("do", _) => self.replace(keyword, "set __ ="),
            ("for", _) => {
                let iterable = rest
                    .split(|word| word.is_bare("in"))
                    .nth(1)
                    .unwrap_or_default();
                let iterable = iterable
                    .split(|word| word.is_bare("if"))
                    .next()
                    .unwrap_or_default();
                self.bare_tuple(iterable, iterable.last().map_or(end, |word| word.range.end));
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
    fn bare_tuple(&mut self, words: &[Word], end: usize) {
        if words
            .iter()
            .any(|word| word.depth == 0 && matches!(word.token, Token::Comma))
        {
            self.insert(words[0].range.start, " (");
            self.insert(end, ")");
        }
    }

    fn count_block(&mut self, keyword: &str) {
        match (keyword, self.open_blocks.last_mut()) {
            ("elif", Some(links)) => *links += 1,
            ("if" | "for" | "macro" | "call" | "with" | "filter" | "block", _) => {
                self.open_blocks.push(1)
            }
            (
                "endif" | "endfor" | "endmacro" | "endcall" | "endwith" | "endfilter" | "endblock",
                _,
            ) => {
                self.open_links -= self.open_blocks.pop().unwrap_or(0);
                return;
            }
            // These are not tracked to their ends, as the parser limits their depth itself.
            _ => return self.most_links = (self.most_links + 1).min(150).max(self.most_links),
        }
        self.open_links += 1;
        self.most_links = self.most_links.max(self.open_links);
    }

    /// Bounds the depth of the syntax tree by the number of words in a tag, as far as they can nest.
    fn measure(&mut self, words: &[Word], offset: usize) -> Result {
        let nests = words.last().is_some_and(|word| {
            !matches!(
                word.token,
                Token::Comma
                    | Token::Colon
                    | Token::Str(_)
                    | Token::String(_)
                    | Token::Int(_)
                    | Token::Float(_)
            ) && !closes(&word.token)
        });
        self.chain = if words.is_empty() {
            0
        } else {
            self.chain + usize::from(nests)
        };
        self.longest_expression = self.longest_expression.max(self.chain);
        if self.longest_expression.max(self.most_links) > MAX_CHAIN {
            let message = format!(
                "a tag is limited to {MAX_CHAIN} operations, and an 'if' to as many branches"
            );
            return Err(SyntaxError { offset, message });
        }
        Ok(())
    }

    fn replace(&mut self, word: &Word, text: impl Into<Cow<'static, str>>) {
        self.edits.push((word.range.clone(), text.into()));
    }

    fn insert(&mut self, offset: usize, text: impl Into<Cow<'static, str>>) {
        self.edits.push((offset..offset, text.into()));
    }

    fn apply(mut self, source: &str) -> Respelled {
        self.edits
            .sort_by_key(|(range, _)| (range.start, range.end));
        let (mut text, mut runs, mut done) = (String::new(), vec![(0, 0)], 0);
        for (range, replacement) in self.edits {
            text.push_str(&source[done..range.start]);
            text.push_str(&replacement);
            done = range.end;
            runs.push((text.len(), done));
        }
        text.push_str(&source[done..]);
        let links = 32 + self.longest_expression + self.most_links;
        Respelled {
            text,
            runs,
            stack_bytes: links * STACK_BYTES_PER_LINK,
        }
    }
}

fn opens(token: &Token) -> bool {
    matches!(
        token,
        Token::ParenOpen | Token::BracketOpen | Token::BraceOpen
    )
}

fn closes(token: &Token) -> bool {
    matches!(
        token,
        Token::ParenClose | Token::BracketClose | Token::BraceClose
    )
}

fn expects_operand(token: &Token) -> bool {
    match token {
        Token::Ident(name) => ["and", "or", "not", "in", "if", "elif", "else"].contains(name),
        Token::Str(_) | Token::String(_) | Token::Int(_) | Token::Int128(_) | Token::Float(_) => {
            false
        }
        other => !closes(other),
    }
}

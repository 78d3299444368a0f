//! Bounds the depth of a syntax tree before it is built.
//!
//! minijinja limits nesting, but it recurses without a limit for each link of a chain such as
//! `a + b + c`, or of `elif`s.

use minijinja::machinery::Token;

pub(super) const MAX_LINKS: usize = 10_000;
const STACK_BYTES_PER_LINK: usize = if cfg!(debug_assertions) { 48 << 10 } else { 6 << 10 };

/// Counts the links of the longest chain, in nested groups.
#[derive(Default)]
pub(super) struct Chain {
    /// For each open group: the links before it, and the most that its earlier items had.
    groups: Vec<(usize, usize)>,
    links: usize,
    longest: usize,
}

impl Chain {
    pub(super) fn is_too_long(&self) -> bool {
        self.longest > MAX_LINKS
    }

    pub(super) fn stack_bytes(&self) -> usize {
        (16 + self.longest) * STACK_BYTES_PER_LINK
    }

    pub(super) fn count_token(&mut self, token: &Token) {
        match token {
            Token::BlockEnd | Token::VariableEnd => {
                self.groups.clear();
                self.links = 0;
            }
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => self.open(),
            Token::ParenClose | Token::BracketClose | Token::BraceClose => {
                self.links = self.links.max(self.groups.pop().unwrap_or_default().1);
            }
            Token::Comma if let Some((before, most)) = self.groups.last_mut() => {
                *most = self.links.max(*most);
                self.links = *before;
            }
            Token::Str(_) | Token::String(_) | Token::Int(_) | Token::Float(_) => {}
            _ => self.add(),
        }
    }

    /// Counts a statement by its first word.
    pub(super) fn count_statement(&mut self, keyword: &str, is_block: bool) {
        if keyword.starts_with("end") {
            self.links = self.groups.pop().unwrap_or_default().0;
        } else if keyword == "elif" {
            self.add();
        } else if is_block {
            self.groups.push((self.links, 0));
            self.add();
        }
    }

    fn open(&mut self) {
        self.add();
        self.groups.push((self.links, 0));
    }

    fn add(&mut self) {
        self.links += 1;
        self.longest = self.longest.max(self.links);
    }
}

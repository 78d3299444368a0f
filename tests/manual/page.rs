//! The code in a Markdown page.

use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub(super) struct Code {
    /// Such as `docs/events.md:12`.
    pub(super) place: String,
    /// The words after the opening fence.
    info: Vec<String>,
    pub(super) is_inline: bool,
    pub(super) text: String,
}

impl Code {
    pub(super) fn all_in(path: &Path) -> Vec<Self> {
        let page = std::fs::read_to_string(path).unwrap();
        let name = path.strip_prefix(crate::support::repository("")).unwrap().display();
        let (mut all, mut open) = (Vec::new(), None);
        for (event, span) in Parser::new_ext(&page, Options::ENABLE_TABLES).into_offset_iter() {
            let code = |info: &str, is_inline, text: &str| Self {
                place: format!("{name}:{}", page[..span.start].matches('\n').count() + 1),
                info: info.split_whitespace().map(Into::into).collect(),
                is_inline,
                text: text.into(),
            };
            match event {
                Event::Code(text) => all.push(code("", true, &text)),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                    open = Some(code(&info, false, ""));
                }
                Event::Start(Tag::CodeBlock(_)) => open = Some(code("", false, "")),
                Event::Text(text) => open.iter_mut().for_each(|block| block.text += &text),
                Event::End(TagEnd::CodeBlock) => all.extend(open.take()),
                _ => {}
            }
        }
        all
    }

    pub(super) fn is(&self, word: &str) -> bool {
        self.info.iter().any(|it| it == word)
    }

    /// The value of `key=value` after the fence.
    pub(super) fn setting(&self, key: &str) -> Option<&str> {
        self.info.iter().find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }
}

//! Finds where the parts of a document stand.

use push_value::Value;

use super::compose::parse_leniently;
use super::dump::{is_timestamp, spell};
use super::events::{Event, EventKind, Parser};
use super::{Error, scalar, stays_text};
use crate::formats::serializers::outline::{Member, Outline, Parsed};

pub(crate) fn outline(text: &str) -> Result<Parsed, Error> {
    // This also bounds the depth.
    let value = parse_leniently(text)?.into_value();
    let mut reader = Reader { text, parser: Parser::new(text), has_own_spellings: false };
    let outline = match reader.parser.next()?.kind {
        EventKind::DocumentStart => {
            let root = reader.parser.next()?;
            reader.node(root)?
        }
        _ => Outline::scalar(0..0),
    };
    Ok(Parsed { value, outline, has_own_spellings: reader.has_own_spellings })
}

struct Reader<'t> {
    text: &'t str,
    parser: Parser<'t>,
    has_own_spellings: bool,
}

impl Reader<'_> {
    fn node(&mut self, event: Event) -> Result<Outline, Error> {
        let start = event.span.start;
        let source = self.text.get(event.span.clone()).unwrap_or_default();
        self.has_own_spellings |= event.tag.is_some() || is_respelled(&event.kind);
        let is_list = match event.kind {
            EventKind::ListStart => true,
            EventKind::MapStart => false,
            // A block scalar's span takes in the blank lines after it.
            _ => return Ok(Outline::scalar(start..start + source.trim_end().len())),
        };
        let is_flow = source.ends_with(['[', '{']);
        let (mut members, mut end) = (Vec::new(), start);
        loop {
            let next = self.parser.next()?;
            let at = next.span.start;
            let member = match next.kind {
                EventKind::End => {
                    let span = start..if is_flow { next.span.end } else { end };
                    return Ok(Outline { span, is_flow, members });
                }
                _ if is_list => {
                    let dash = self.text.get(..at).and_then(|before| before.rfind('-'));
                    let at = dash.filter(|_| !is_flow).unwrap_or(at);
                    Member { key: members.len().into(), head: at..at, value: self.node(next)? }
                }
                _ => {
                    let (key, head) = (key(&next.kind), self.node(next)?.span);
                    let value = self.parser.next()?;
                    Member { key, head, value: self.node(value)? }
                }
            };
            end = member.value.span.end;
            members.push(member);
        }
    }
}

fn key(event: &EventKind) -> Value {
    match event {
        EventKind::Scalar { text, plain } => {
            scalar::resolve(text).ok().flatten().filter(|_| *plain).unwrap_or(text.into())
        }
        _ => Value::Null,
    }
}

fn is_respelled(event: &EventKind) -> bool {
    match event {
        EventKind::Scalar { text, plain: true } => match scalar::resolve(text) {
            Ok(Some(value)) => spell(&value) != *text,
            Ok(None) => is_timestamp(text),
            Err(_) => text != "<<",
        },
        // These lose their quotes, though other readers take `1e3`, `09` or `y` for more than text.
        EventKind::Scalar { text, plain: false } => {
            let is_numeric = text.starts_with(|c| matches!(c, '0'..='9' | '-' | '+' | '.'));
            stays_text(text) && (is_numeric || ["y", "n", "Y", "N"].contains(&text.as_str()))
        }
        _ => false,
    }
}

//! Builds nodes from the parser's events.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use push_value::Value;

use super::events::{Event, EventKind, Parser};
use super::scalar::{self, STANDARD_TAG};
use super::{Content, Error, Mark, Node};

const MAX_DEPTH: usize = 200;
const MAX_COPIED_BYTES: usize = 128 << 20;

/// Reads one document, keeping the position of each value.
pub(crate) fn parse(text: &str) -> Result<Node, Error> {
    compose(text, Dialect::Salt)
}

/// As plain YAML 1.1 has it, `0644` is octal.
pub(crate) fn parse_as_ansible(text: &str) -> Result<Node, Error> {
    compose(text, Dialect::Ansible)
}

/// Passes over unknown tags, and takes a scalar that has no value here for its text.
pub(super) fn parse_leniently(text: &str) -> Result<Node, Error> {
    compose(text, Dialect::Lenient)
}

#[derive(PartialEq)]
enum Dialect {
    Salt,
    Ansible,
    Lenient,
}

fn compose(text: &str, dialect: Dialect) -> Result<Node, Error> {
    let mut composer =
        Composer { parser: Parser::new(text), anchors: HashMap::new(), copied_bytes: 0, dialect };
    let first = composer.parser.next()?;
    if matches!(first.kind, EventKind::StreamEnd) {
        let (mark, content) = (first.mark, Content::Scalar(Value::Null));
        return Ok(Node { mark, content });
    }
    let event = composer.parser.next()?;
    let root = composer.node(event, 0)?;
    let last = composer.parser.next()?;
    match last.kind {
        EventKind::StreamEnd => Ok(root),
        _ => Err(Error::new(last.mark, "a file can hold only one document")),
    }
}

struct Composer<'text> {
    parser: Parser<'text>,
    anchors: HashMap<String, Node>,
    copied_bytes: usize,
    dialect: Dialect,
}

impl Composer<'_> {
    fn node(&mut self, event: Event, depth: usize) -> Result<Node, Error> {
        let mark = event.mark;
        let fail = |message| Error::new(mark, message);
        check_depth(mark, depth)?;
        let tag = event.tag.as_deref();
        let standard_tag = tag
            .filter(|_| self.dialect != Dialect::Lenient)
            .map(|tag| tag.strip_prefix(STANDARD_TAG).unwrap_or_default());
        let content = match (event.kind, standard_tag) {
            (EventKind::Alias(name), _) => return self.alias(&name, mark, depth),
            (EventKind::Scalar { text, plain }, _) => {
                let typed = match tag {
                    Some(tag) => scalar::tagged(tag, &text).map(Some),
                    // Salt keeps a leading zero's meaning only after a sign.
                    None if plain
                        && self.dialect == Dialect::Ansible
                        && scalar::is_octal(&text) =>
                    {
                        scalar::resolve(&format!("+{text}"))
                    }
                    None if plain => scalar::resolve(&text),
                    None => Ok(None),
                };
                let typed = if self.dialect == Dialect::Lenient {
                    typed.ok().flatten()
                } else {
                    typed.map_err(fail)?
                };
                Content::Scalar(typed.unwrap_or(text.into()))
            }
            (EventKind::ListStart, None | Some("seq")) => self.list(depth)?,
            (EventKind::MapStart, None | Some("map" | "omap")) => self.map(depth)?,
            _ => return Err(fail(scalar::unknown_tag(tag.unwrap_or_default()))),
        };
        let node = Node { mark, content };
        if let Some(name) = event.anchor {
            if self.anchors.contains_key(&name) {
                return Err(fail(format!("the anchor '&{name}' is defined twice")));
            }
            charge(&mut self.copied_bytes, &node, mark, depth)?;
            self.anchors.insert(name, node.clone());
        }
        Ok(node)
    }

    fn alias(&mut self, name: &str, mark: Mark, depth: usize) -> Result<Node, Error> {
        let Some(node) = self.anchors.get(name) else {
            let message = format!(
                "'*{name}' refers to no finished anchor; text that starts with '*' needs quotes"
            );
            return Err(Error::new(mark, message));
        };
        charge(&mut self.copied_bytes, node, mark, depth)?;
        let content = node.content.clone();
        Ok(Node { mark, content })
    }

    /// The next event of a list or mapping, unless it ends here.
    fn member(&mut self) -> Result<Option<Event>, Error> {
        let event = self.parser.next()?;
        Ok((!matches!(event.kind, EventKind::End)).then_some(event))
    }

    fn list(&mut self, depth: usize) -> Result<Content, Error> {
        let mut items = Vec::new();
        while let Some(event) = self.member()? {
            items.push(self.node(event, depth + 1)?);
        }
        Ok(Content::List(items))
    }

    fn map(&mut self, depth: usize) -> Result<Content, Error> {
        // Every argument of a state is a mapping with one key.
        let mut pairs = Vec::with_capacity(1);
        let mut merged = Vec::new();
        while let Some(event) = self.member()? {
            let key = self.key(event, depth + 1)?;
            let event = self.parser.next()?;
            let value = self.node(event, depth + 1)?;
            match key {
                Some(key) => pairs.push((key, value)),
                None => merged.extend(pairs_to_merge(value)?),
            }
        }
        if !merged.is_empty() {
            let explicit: HashSet<_> = pairs.iter().map(|(key, _)| key.as_scalar()).collect();
            merged.retain(|(key, _)| !explicit.contains(&key.as_scalar()));
            pairs.splice(..0, merged);
        }
        check_distinct(&pairs)?;
        Ok(Content::Map(pairs))
    }

    /// `None` for the merge key, `<<`.
    fn key(&mut self, mut event: Event, depth: usize) -> Result<Option<Node>, Error> {
        match &mut event.kind {
            EventKind::Scalar { text, plain: true } if text == "<<" => return Ok(None),
            EventKind::Scalar { text, plain } if text == "=" => *plain = false,
            _ => {}
        }
        let key = self.node(event, depth)?;
        if key.as_scalar().is_none() {
            let message = "a list or mapping cannot be a key; is this an unrendered '{{ }}'?";
            return Err(Error::new(key.mark, message));
        }
        Ok(Some(key))
    }
}

fn pairs_to_merge(source: Node) -> Result<Vec<(Node, Node)>, Error> {
    let pairs_of = |node: Node| match node.content {
        Content::Map(pairs) => Ok(pairs),
        _ => Err(Error::new(node.mark, "'<<' can merge only mappings")),
    };
    match source.content {
        Content::List(maps) => maps.into_iter().rev().map(pairs_of).flatten_ok().collect(),
        _ => pairs_of(source),
    }
}

fn check_distinct(pairs: &[(Node, Node)]) -> Result<(), Error> {
    if pairs.len() < 2 {
        return Ok(());
    }
    let mut seen = HashSet::with_capacity(pairs.len());
    for (key, _) in pairs {
        if let Some(name) = key.as_scalar()
            && !seen.insert(name)
        {
            let message = format!("conflicting ID: the key '{name}' appears twice in one mapping");
            return Err(Error::new(key.mark, message));
        }
    }
    Ok(())
}

fn check_depth(mark: Mark, depth: usize) -> Result<(), Error> {
    if depth > MAX_DEPTH {
        let message = format!("nesting is limited to {MAX_DEPTH} levels");
        return Err(Error::new(mark, message));
    }
    Ok(())
}

/// Counts a copy of `node` against the limits, which aliases could otherwise multiply.
fn charge(total: &mut usize, node: &Node, mark: Mark, depth: usize) -> Result<(), Error> {
    check_depth(mark, depth)?;
    *total += size_of::<Node>();
    let mut charge_inner = |inner| charge(total, inner, mark, depth + 1);
    match &node.content {
        Content::Scalar(Value::Str(text)) => *total += text.len(),
        Content::Scalar(Value::Bytes(bytes)) => *total += bytes.len(),
        Content::Scalar(_) => {}
        Content::List(items) => items.iter().try_for_each(charge_inner)?,
        Content::Map(pairs) => {
            let mut parts = pairs.iter().flat_map(|(key, value)| [key, value]);
            parts.try_for_each(&mut charge_inner)?;
        }
    }
    if *total > MAX_COPIED_BYTES {
        let limit = MAX_COPIED_BYTES >> 20;
        let message = format!("aliases may expand to at most {limit} MiB");
        return Err(Error::new(mark, message));
    }
    Ok(())
}

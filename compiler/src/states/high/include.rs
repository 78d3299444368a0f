//! Reads SLS files, and the files that they include.

use std::collections::HashMap;
use std::ops::Range;

use indexmap::map::Entry;
use itertools::Itertools;
use push_value::Map;

use super::declaration::Reader;
use super::{Argument, Exclusion, FIRST_ORDER, File, High};
use crate::diagnostic::{Diagnostic, HostError};
use crate::formats::yaml::{Content, Node};
use crate::render::pipeline::{Document, Lines};
use crate::sls::context::CompileContext;
use crate::sls::names::SlsRequest;
use crate::sls::top::read_name;

/// The work list, kept off the call stack so that includes may nest to any depth.
enum Task {
    Expand(SlsRequest, Option<usize>),
    Read(SlsRequest, Option<usize>),
    /// A file's states are numbered after those of all that it includes.
    Number(Range<usize>),
}

impl High {
    pub(crate) fn read_files(
        &mut self,
        context: &mut CompileContext,
        wanted: Vec<SlsRequest>,
    ) -> Result<(), HostError> {
        let mut tasks = Vec::from_iter(wanted.into_iter().rev().map(|it| Task::Expand(it, None)));
        let mut known = HashMap::new();
        while let Some(task) = tasks.pop() {
            match task {
                Task::Expand(wanted, parent) => {
                    let matches = context.expand(wanted).into_iter().rev();
                    tasks.extend(matches.map(|wanted| Task::Read(wanted, parent)));
                }
                Task::Read(wanted, parent) => {
                    let (key, next) = ((wanted.saltenv.clone(), wanted.name.clone()), known.len());
                    let file = *known.entry(key).or_insert(self.files.len());
                    if let Some(parent) = parent {
                        self.files[parent].includes.push(file);
                    }
                    if known.len() > next {
                        let start = self.declarations.len();
                        let includes = self.read_file(context, &wanted, parent)?;
                        tasks.push(Task::Number(start..self.declarations.len()));
                        let includes = includes.into_iter().rev();
                        tasks.extend(includes.map(|it| Task::Expand(it, Some(file))));
                    }
                }
                Task::Number(range) => self.number(context, range),
            }
        }
        Ok(())
    }

    /// Reads states that come from no file.
    pub(crate) fn read_data(
        &mut self,
        context: &mut CompileContext,
        origin: &SlsRequest,
        data: Map,
    ) -> Result<(), HostError> {
        let document = Document {
            root: Node::from_value(data.into(), None),
            lines: Lines::of_file(&origin.place.file),
        };
        let (start, file) = (self.declarations.len(), self.add_file(origin, None));
        let includes = self.read_document(context, document, file, "");
        let own = start..self.declarations.len();
        self.read_files(context, includes)?;
        self.number(context, own);
        Ok(())
    }

    /// Reads one ID that comes from no file, and so cannot be taken for `include` or the like.
    pub(crate) fn read_state(
        &mut self,
        context: &mut CompileContext,
        origin: &SlsRequest,
        id: &str,
        body: Map,
    ) {
        let mut reader = Reader {
            context,
            lines: &Lines::of_file(&origin.place.file),
            file: self.add_file(origin, None),
        };
        let [key, body] = [id.into(), body.into()].map(|value| Node::from_value(value, None));
        self.declare(&mut reader, key, body);
    }

    fn add_file(&mut self, wanted: &SlsRequest, parent: Option<usize>) -> usize {
        self.files.push(File {
            sls: wanted.name.clone(),
            saltenv: wanted.saltenv.clone(),
            parent,
            includes: Vec::new(),
            has_excluded_states: false,
        });
        self.files.len() - 1
    }

    /// Returns the file's includes.
    fn read_file(
        &mut self,
        context: &mut CompileContext,
        wanted: &SlsRequest,
        parent: Option<usize>,
    ) -> Result<Vec<SlsRequest>, HostError> {
        let file = self.add_file(wanted, parent);
        let Some(path) = context.locate(wanted) else {
            context.refuse_unknown_sls(wanted);
            return Ok(Vec::new());
        };
        let document = context.load(&wanted.saltenv, &path, &wanted.name, &Map::new())?;
        let includes = document.map(|it| self.read_document(context, it, file, &path));
        Ok(includes.unwrap_or_default())
    }

    fn read_document(
        &mut self,
        context: &mut CompileContext,
        Document { root, lines }: Document,
        file: usize,
        path: &str,
    ) -> Vec<SlsRequest> {
        let lines = &lines;
        let pairs = lines.root(root).map_err(|it| context.refuse_file(it));
        let pairs = pairs.unwrap_or_default();
        self.declarations.reserve(pairs.len());
        let mut reader = Reader { context, lines, file };
        let mut includes = Vec::new();
        for (key, body) in pairs {
            match key.as_str() {
                Some("include") => {
                    let read = |item| read_include(lines, &self.files[file], path, item);
                    includes = read_list(reader.context, lines.list(body, "'include'"), read);
                }
                Some("exclude") => {
                    let (list, read) =
                        (lines.list(body, "'exclude'"), |it| read_exclusion(lines, it));
                    self.exclusions.extend(read_list(reader.context, list, read));
                }
                Some("extend") => {
                    let pairs = reader.context.accept(lines.map(body, "'extend'"));
                    let pairs = pairs.into_iter().flatten();
                    self.extensions.extend(pairs.map(|(id, body)| reader.declaration(id, body)));
                }
                Some(id) if id.starts_with("__") => {}
                _ => self.declare(&mut reader, key, body),
            }
        }
        includes
    }

    fn declare(&mut self, reader: &mut Reader, key: Node, body: Node) {
        let (id, declaration) = reader.declaration(key, body);
        match self.declarations.entry(id) {
            Entry::Vacant(free) => drop(free.insert(declaration)),
            Entry::Occupied(taken) => {
                let (id, first) = (taken.key(), &taken.get().place);
                let message = format!("conflicting ID: '{id}' is also declared at {first}");
                let problem = Diagnostic::new(declaration.place, message).with_word(id);
                let help = "rename one, or change the first through 'extend'";
                reader.context.refuse(problem.with_help(help));
            }
        }
    }

    fn number(&mut self, context: &CompileContext, declarations: Range<usize>) {
        if context.option("state_auto_order").is_some_and(|it| !it.is_truthy()) {
            return;
        }
        let declarations = self.declarations[declarations].values_mut();
        let states = declarations.flat_map(|declaration| &mut declaration.states);
        for state in states.filter(|state| !state.has("order")) {
            let order = Argument::plain(state.place.clone(), "order", FIRST_ORDER + self.numbered);
            state.arguments.push(order);
            self.numbered += 1;
        }
    }
}

fn read_list<T>(
    context: &mut CompileContext,
    list: Result<Vec<Node>, Diagnostic>,
    read: impl Fn(Node) -> Result<T, Diagnostic>,
) -> Vec<T> {
    let items = list.map_err(|it| context.refuse_file(it));
    let items = items.unwrap_or_default().into_iter().map(read);
    let read = items.filter_map(|item| item.map_err(|it| context.refuse_file(it)).ok());
    read.collect()
}

/// `name`, `.sibling`, `..uncle` or `saltenv: name`.
fn read_include(
    lines: &Lines,
    from: &File,
    path: &str,
    item: Node,
) -> Result<SlsRequest, Diagnostic> {
    let mut wanted = match item.content {
        Content::Map(_) => {
            let (saltenv, name) = lines.pair(item, "an include")?;
            read_name(lines, &saltenv.into_value().to_string(), name)?
        }
        _ => read_name(lines, &from.saltenv, item)?,
    };
    let relative = wanted.name.trim_start_matches('.');
    let levels = wanted.name.len() - relative.len();
    if levels > 0 {
        let mut parts = from.sls.split('.').collect_vec();
        if path.ends_with("/init.sls") && parts.last() != Some(&"init") {
            parts.push("init");
        }
        let Some(kept) = parts.len().checked_sub(levels) else {
            let message = format!("the include '{}' climbs above the roots", wanted.name);
            return Err(Diagnostic::new(wanted.place, message));
        };
        wanted.name = [&parts[..kept], &[relative]].concat().join(".");
    }
    Ok(wanted)
}

fn read_exclusion(lines: &Lines, item: Node) -> Result<Exclusion, Diagnostic> {
    if item.as_scalar().is_some() {
        return lines.text(item, "an SLS name").map(Exclusion::Sls);
    }
    let (key, value) = lines.pair(item, "an exclusion")?;
    match key.as_str() {
        Some("sls") => lines.text(value, "an SLS name").map(Exclusion::Sls),
        Some("id") => lines.text(value, "an ID").map(Exclusion::Id),
        _ => {
            let message = "an exclusion is 'sls: NAME' or 'id: ID'";
            Err(Diagnostic::new(lines.place(&key), message))
        }
    }
}

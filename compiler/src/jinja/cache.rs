//! The templates of a tree, each rewritten and compiled once for the whole fleet.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use minijinja::Environment;
use minijinja::syntax::SyntaxConfig;
use parking_lot::{Mutex, RwLock};
use push_value::Value;

use super::rewrite::{self, SyntaxError};
use super::syntax::Syntax;
use super::{imports, runtime};
use crate::diagnostic::{Diagnostic, Place};
use crate::files::Memo;

/// A macro call takes about 6 of these, and an import 12.
const RECURSION_LIMIT: usize = 1500;

#[derive(Default)]
pub(crate) struct TemplateCache {
    environment: OnceLock<Environment<'static>>,
    by_source: Memo<Source, Result<Arc<Template>, Diagnostic>>,
    by_number: Arc<RwLock<Vec<Arc<Template>>>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Source {
    pub(super) name: Arc<str>,
    pub(super) text: Arc<str>,
    pub(super) syntax: Syntax,
    /// Only the template that a render starts with can have a `#jinja2:` line.
    pub(super) is_imported: bool,
}

pub(super) struct Template {
    /// What minijinja calls it: one path can mean several templates.
    pub(super) number: String,
    pub(super) syntax: Syntax,
    pub(super) names: BTreeSet<String>,
    pub(super) lines: LineIndex,
    code: String,
    origins: Vec<(usize, usize)>,
    last_parsed: Mutex<Option<Parsed>>,
}

struct Parsed {
    format: &'static str,
    output: String,
    data: Arc<Value>,
}

impl TemplateCache {
    /// The first render's limit on steps stands for all.
    pub(super) fn environment(&self, max_steps: u64) -> &Environment<'static> {
        self.environment.get_or_init(|| {
            let mut environment = Environment::empty();
            environment.set_debug(false);
            environment.set_fuel(Some(max_steps));
            environment.set_recursion_limit(RECURSION_LIMIT);
            environment.set_syntax(
                SyntaxConfig::builder().keep_trailing_newline(true).build().unwrap_or_default(),
            );
            let templates = Arc::clone(&self.by_number);
            environment
                .set_loader(move |number| Ok(find(&templates, number).map(|it| it.code.clone())));
            runtime::register(&mut environment);
            imports::register(&mut environment);
            environment
        })
    }

    pub(super) fn by_number(&self, number: &str) -> Option<Arc<Template>> {
        find(&self.by_number, number)
    }

    pub(super) fn get(
        &self,
        environment: &Environment,
        source: Source,
    ) -> Result<Arc<Template>, Diagnostic> {
        self.by_source.get(source.clone(), || self.compile(environment, source))
    }

    fn compile(
        &self,
        environment: &Environment,
        source: Source,
    ) -> Result<Arc<Template>, Diagnostic> {
        let Source { name, text, mut syntax, is_imported } = source;
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let without_header = (!is_imported).then(|| syntax.take_header(&text)).flatten();
        let body = without_header.as_ref().unwrap_or(&text);
        let lines = LineIndex::new(name, &text, body);
        let config = syntax.config().map_err(SyntaxError::from);
        let rewritten = config.and_then(|config| rewrite::rewrite(body, &config, syntax.newline()));
        let rewritten = rewritten.map_err(|error| lines.diagnostic(error.offset, error.message))?;

        let mut templates = self.by_number.write();
        let template = Arc::new(Template {
            number: templates.len().to_string(),
            syntax,
            names: rewritten.names,
            lines,
            code: rewritten.code,
            origins: rewritten.origins,
            last_parsed: Mutex::default(),
        });
        templates.push(Arc::clone(&template));
        drop(templates);

        let stack = rewritten.stack_bytes;
        match stacker::maybe_grow(stack, stack, || environment.get_template(&template.number)) {
            Ok(_) => Ok(template),
            Err(error) => {
                let SyntaxError { offset, message } = error.into();
                Err(template.lines.diagnostic(template.origin(offset), message))
            }
        }
    }
}

fn find(templates: &RwLock<Vec<Arc<Template>>>, number: &str) -> Option<Arc<Template>> {
    let templates = templates.read();
    templates.get(number.parse::<usize>().ok()?).cloned()
}

impl Template {
    /// Parses this template's output, unless it is as last time: data files seldom differ by host.
    pub(super) fn remember_data<E>(
        &self,
        format: &'static str,
        output: &str,
        parse: impl FnOnce(&str) -> Result<Value, E>,
    ) -> Result<Arc<Value>, E> {
        let last = || self.last_parsed.lock();
        if let Some(parsed) =
            last().as_ref().filter(|it| it.format == format && it.output == output)
        {
            return Ok(Arc::clone(&parsed.data));
        }
        let (output, data) = (output.to_owned(), Arc::new(parse(output)?));
        *last() = Some(Parsed { format, output, data: Arc::clone(&data) });
        Ok(data)
    }

    /// The offset in the source of what the code at `offset` stands for.
    pub(super) fn origin(&self, offset: usize) -> usize {
        self.mark_before(offset).1
    }

    /// Like [`Template::origin`], within text that the code repeats unchanged.
    pub(super) fn origin_of_text(&self, offset: usize) -> usize {
        let (code, source) = self.mark_before(offset);
        source + offset - code
    }

    /// The offset of a line of the code, counted from 1.
    pub(super) fn code_line(&self, line: usize) -> usize {
        let before = self.code.split_inclusive('\n').take(line.saturating_sub(1));
        before.map(str::len).sum()
    }

    fn mark_before(&self, offset: usize) -> (usize, usize) {
        let next = self.origins.partition_point(|(code, _)| *code <= offset);
        next.checked_sub(1).map_or((0, 0), |index| self.origins[index])
    }
}

/// Finds the line of an offset in a template's body, which is its text less any `#jinja2:` line.
pub(super) struct LineIndex {
    pub(super) file: Arc<str>,
    text: String,
    header_bytes: usize,
    starts: Vec<usize>,
}

impl LineIndex {
    fn new(file: Arc<str>, text: &str, body: &str) -> Self {
        let starts = text.match_indices('\n').map(|(offset, _)| offset + 1);
        Self {
            file,
            text: text.to_owned(),
            header_bytes: text.len() - body.len(),
            starts: [0].into_iter().chain(starts).collect(),
        }
    }

    pub(super) fn ends_with_newline(&self) -> bool {
        self.text.ends_with('\n')
    }

    pub(super) fn place(&self, offset: usize) -> Place {
        let offset = (offset + self.header_bytes).min(self.text.len().saturating_sub(1));
        Place::new(Arc::clone(&self.file), self.starts.partition_point(|start| *start <= offset))
    }

    pub(super) fn diagnostic(&self, offset: usize, message: String) -> Diagnostic {
        let place = self.place(offset);
        let before = self.text.get(self.starts[place.line - 1]..offset + self.header_bytes);
        let column = before.map_or(0, |text| text.chars().count()) + 1;
        Diagnostic::new(place, message).with_column(column).with_source(&self.text)
    }
}

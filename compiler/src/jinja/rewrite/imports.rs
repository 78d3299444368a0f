//! Writes the statements that bring in another template.

use minijinja::machinery::Span;
use minijinja::machinery::ast::{Expr, Extends, FromImport, Import, Include, Spanned};

use super::tags::DATA_IMPORT;
use super::{Result, Writer, refuse};

const IMPORT_WITH_CONTEXT: &str =
    "{% import __template as __module %}{% set __module = __template|__wrap(__module) %}";

/// minijinja's imports see all the importer's variables, but a macro sees none that it does not
/// mention. `__run_once` calls this one, unless the template has already been run.
const IMPORT_WITHOUT_CONTEXT: &str = "{% with %}\
    {% macro __run(__template, tplfile, tpldir, tpldot) %}\
    {% import __template as __module %}{% set __ = __template|__keep(__module) %}\
    {% endmacro %}\
    {% set __ = __template|__run_once(__run) %}\
    {% endwith %}{% set __module = __template|__kept %}";

impl Writer<'_> {
    pub(super) fn import(&mut self, import: &Spanned<Import>) -> Result {
        let (name, value) = match &import.expr {
            Expr::Filter(filter)
                if let Some(format) = filter.name.strip_prefix(DATA_IMPORT)
                    && let Some(name) = &filter.expr =>
            {
                (name, format!("__module|load_{format}"))
            }
            name => (name, "__module".to_owned()),
        };
        if !matches!(import.name, Expr::Var(_)) {
            return refuse(import.name.span(), "expected a name to import as");
        }
        self.load(name, import.span(), false)?;
        self.run(self.has_suffix(import.span(), "with"));
        self.assign(&import.name, &value)
    }

    pub(super) fn import_names(&mut self, import: &Spanned<FromImport>) -> Result {
        self.load(&import.expr, import.span(), false)?;
        self.run(self.has_suffix(import.span(), "with"));
        for (name, alias) in &import.names {
            let value = format!("__module|__attribute(\"{}\")", self.text_of(name.span()));
            self.assign(alias.as_ref().unwrap_or(name), &value)?;
        }
        Ok(())
    }

    pub(super) fn include(&mut self, include: &Spanned<Include>) -> Result {
        self.load(&include.name, include.span(), include.ignore_missing)?;
        self.push("{% if __template %}");
        if self.has_suffix(include.span(), "without") {
            self.run(false);
            self.push("{{ __module }}");
        } else {
            self.macro_shares_context = true;
            self.push("{% with %}{% include __template %}{% endwith %}");
        }
        self.push("{% endif %}");
        Ok(())
    }

    pub(super) fn extends(&mut self, extends: &Spanned<Extends>) -> Result {
        self.load(&extends.name, extends.span(), false)?;
        self.push("{% extends __template %}");
        Ok(())
    }

    /// Leaves minijinja's name for the template in `__template`.
    fn load(&mut self, name: &Expr, span: Span, may_be_missing: bool) -> Result {
        self.tag("{% set __template = ", name, "")?;
        self.mark_start(span);
        self.push(&format!("|__load({may_be_missing}) %}}"));
        Ok(())
    }

    /// Leaves what `__template` defines in `__module`.
    fn run(&mut self, with_context: bool) {
        self.macro_shares_context |= with_context;
        self.push(if with_context { IMPORT_WITH_CONTEXT } else { IMPORT_WITHOUT_CONTEXT });
    }

    /// Whether the statement ends with `word context`, which the syntax tree does not record.
    fn has_suffix(&self, span: Span, word: &str) -> bool {
        let before = self.text_of(span).strip_suffix("context");
        before.is_some_and(|text| {
            text.ends_with(char::is_whitespace) && text.trim_end().ends_with(word)
        })
    }
}

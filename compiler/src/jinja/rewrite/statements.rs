//! Writes statements, with Jinja's rules of scope.

use minijinja::machinery::Span;
use minijinja::machinery::ast::{Expr, IfCond, Stmt, WithBlock};

use super::tags::PRINTED;
use super::{Result, Writer, literals, refuse};

impl Writer<'_> {
    pub(super) fn statement(&mut self, statement: &Stmt) -> Result {
        match statement {
            Stmt::Template(template) => self.body(&template.children)?,
            Stmt::EmitRaw(raw) => self.raw(raw.raw, raw.span()),
            Stmt::EmitExpr(emit) => {
                self.mark_start(emit.span());
                self.tag("{{ ", &emit.expr, " }}")?;
            }
            Stmt::IfCond(branch) => self.branches("{% if ", branch)?,
            Stmt::ForLoop(repeat) => self.repeat(repeat)?,
            Stmt::Break(jump) => self.jump("break", jump.span())?,
            Stmt::Continue(jump) => self.jump("continue", jump.span())?,
            Stmt::Do(effect) => return refuse(effect.span(), "unexpected 'do'"),
            Stmt::Set(set) if matches!(&set.target, Expr::Var(it) if it.id == PRINTED) => {
                self.tag("{{ ", &set.expr, " }}")?
            }
            Stmt::Set(set) => {
                self.tag("{% set __value = ", &set.expr, " %}")?;
                self.assign(&set.target, "__value")?;
            }
            Stmt::SetBlock(set) => {
                self.capture(&set.body, set.filter.as_ref())?;
                self.assign(&set.target, "__value")?;
            }
            Stmt::FilterBlock(block) => {
                self.capture(&block.body, Some(&block.filter))?;
                self.push("{{ __value }}");
            }
            Stmt::WithBlock(block) => self.with(block)?,
            Stmt::AutoEscape(block) => {
                self.scope(&block.body, "{% endautoescape %}", |writer| {
                    writer.tag("{% autoescape ", &block.enabled, " %}")
                })?
            }
            Stmt::Block(block) => {
                let required = if block.required { "required" } else { "" };
                self.push(&format!("{{% block {} {required} %}}", block.name));
                self.apart_from_loop(&block.body)?;
                self.push("{% endblock %}");
            }
            Stmt::Macro(declaration) => self.declare_macro(declaration, declaration.name)?,
            Stmt::CallBlock(block) => self.call_block(block)?,
            Stmt::Import(import) => self.import(import)?,
            Stmt::FromImport(import) => self.import_names(import)?,
            Stmt::Include(include) => self.include(include)?,
            Stmt::Extends(extends) => self.extends(extends)?,
        }
        Ok(())
    }

    pub(super) fn tag(&mut self, before: &str, expression: &Expr, after: &str) -> Result {
        self.push(before);
        self.expression(expression)?;
        self.push(after);
        Ok(())
    }

    fn raw(&mut self, text: &str, span: Span) {
        if let Some(newline) = self.newline {
            self.mark_start(span);
            let text = literals::quote(&text.replace('\n', newline));
            return self.push(&format!("{{{{ {text}|safe }}}}"));
        }
        let mut offset = span.start_offset as usize;
        for piece in text.split_inclusive('{') {
            self.mark(offset);
            offset += piece.len();
            let rest = &text[offset - span.start_offset as usize..];
            match piece.strip_suffix('{') {
                Some(before) if rest.is_empty() || rest.starts_with(['{', '%', '#']) => {
                    self.push(before);
                    self.push("{{ '{' }}");
                }
                _ => self.push(piece),
            }
        }
    }

    pub(super) fn assign(&mut self, target: &Expr, value: &str) -> Result {
        self.mark_start(target.span());
        if let Expr::GetAttr(field) = target {
            let store = format!("|__store(\"{}\", {value}) %}}", field.name);
            return self.tag("{% set __ = ", &field.expr, &store);
        }
        let unpack = if matches!(target, Expr::List(_)) { "|__iterable" } else { "" };
        let target = self.target(target)?;
        self.push(&format!("{{% set {target} = {value}{unpack} %}}"));
        Ok(())
    }

    pub(super) fn target(&mut self, target: &Expr) -> Result<String> {
        match target {
            Expr::Var(variable) => {
                self.out.names.insert(variable.id.to_owned());
                Ok(variable.id.to_owned())
            }
            Expr::List(list) => {
                let names = list.items.iter().map(|item| Ok(self.target(item)? + ","));
                Ok(format!("({})", names.collect::<Result<String>>()?))
            }
            _ => refuse(target.span(), "only names can be assigned to here"),
        }
    }

    fn branches(&mut self, opening: &str, branch: &IfCond) -> Result {
        self.tag(opening, &branch.expr, "|__tested %}")?;
        self.body(&branch.true_body)?;
        if let [Stmt::IfCond(next)] = branch.false_body.as_slice() {
            return self.branches("{% elif ", next);
        }
        self.push("{% else %}");
        self.body(&branch.false_body)?;
        self.push("{% endif %}");
        Ok(())
    }

    /// Leaves the text of `body`, after any filters, in `__value`.
    fn capture(&mut self, body: &[Stmt], filter: Option<&Expr>) -> Result {
        self.scope(body, "{% endset %}", |writer| {
            writer.push("{% set __value %}");
            Ok(())
        })?;
        filter.map_or(Ok(()), |filter| self.tag("{% set __value = ", filter, " %}"))
    }

    fn with(&mut self, block: &WithBlock) -> Result {
        self.scope(&block.body, "{% endwith %}", |writer| {
            writer.push("{% with __values = [");
            for (_, value) in &block.assignments {
                writer.tag("", value, ",")?;
            }
            writer.push("] %}");
            for (index, (target, _)) in block.assignments.iter().enumerate() {
                writer.assign(target, &format!("__values[{index}]"))?;
            }
            Ok(())
        })
    }
}

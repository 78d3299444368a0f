//! Writes statements, with Jinja's rules of scope.

use std::mem;

use itertools::Itertools;
use minijinja::machinery::Span;
use minijinja::machinery::ast::{
    CallBlock, Expr, ForLoop, IfCond, Macro, Spanned, Stmt, WithBlock,
};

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
        let unpack = if matches!(target, Expr::List(_)) {
            "|__iterable"
        } else {
            ""
        };
        let target = self.target(target)?;
        self.push(&format!("{{% set {target} = {value}{unpack} %}}"));
        Ok(())
    }

    fn target(&mut self, target: &Expr) -> Result<String> {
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

    fn repeat(&mut self, repeat: &Spanned<ForLoop>) -> Result {
        self.mark_start(repeat.span());
        // In Jinja, `else` runs unless some round has reached the end of the body.
        let rounds = format!("__rounds{}", repeat.span().start_offset);
        let counts_rounds = !repeat.else_body.is_empty() && repeat.body.iter().any(may_jump);
        if counts_rounds {
            self.push(&format!("{{% set {rounds} = []|__list %}}"));
        }
        let target = self.target(&repeat.target)?;
        let items = if matches!(repeat.target, Expr::List(_)) {
            "|__rows"
        } else {
            "|__iterable"
        };
        self.tag(&format!("{{% for {target} in "), &repeat.iter, items)?;
        if let Some(filter) = &repeat.filter_expr {
            self.tag(" if ", filter, "|__tested")?;
        }
        self.push(if repeat.recursive {
            " recursive %}"
        } else {
            " %}"
        });
        let outer = self.scopes_in_loop.replace(0);
        self.body(&repeat.body)?;
        self.scopes_in_loop = outer;
        if counts_rounds {
            self.push(&format!(
                "{{% set __ = 'append'|__call({rounds}, 1) %}}{{% endfor %}}{{% if not {rounds} %}}"
            ));
        } else if !repeat.else_body.is_empty() {
            self.push("{% else %}");
        }
        if !repeat.else_body.is_empty() {
            self.scope(&repeat.else_body, "", |_| Ok(()))?;
        }
        self.push(if counts_rounds {
            "{% endif %}"
        } else {
            "{% endfor %}"
        });
        Ok(())
    }

    /// minijinja cannot jump out of a scope. The jump is noted in `__jump`, the rest of the scope
    /// is skipped, and the jump is made after it.
    fn jump(&mut self, keyword: &str, span: Span) -> Result {
        self.push(&match self.scopes_in_loop {
            None => return refuse(span, &format!("'{keyword}' must be placed inside a loop")),
            Some(0) => format!("{{% {keyword} %}}"),
            Some(_) => format!("{{% set __ = 'append'|__call(__jump, '{keyword}') %}}"),
        });
        Ok(())
    }

    fn body(&mut self, statements: &[Stmt]) -> Result {
        let mut guarded = false;
        for statement in statements {
            self.statement(statement)?;
            if self.scopes_in_loop > Some(0) && may_jump(statement) {
                self.push(if mem::replace(&mut guarded, true) {
                    "{% endif %}"
                } else {
                    ""
                });
                self.push("{% if not __jump %}");
            }
        }
        self.push(if guarded { "{% endif %}" } else { "" });
        Ok(())
    }

    /// Writes `open`, then a body whose variables are its own, then `close`.
    fn scope(
        &mut self,
        body: &[Stmt],
        close: &str,
        open: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        let outer = self.scopes_in_loop;
        let is_left_by_jump = outer == Some(0) && body.iter().any(may_jump);
        if is_left_by_jump {
            self.push("{% set __jump = []|__list %}");
        }
        open(self)?;
        self.scopes_in_loop = outer.map(|count| count + 1);
        self.push("{% with %}");
        self.body(body)?;
        self.push("{% endwith %}");
        self.push(close);
        self.scopes_in_loop = outer;
        if is_left_by_jump {
            self.push(
                "{% if 'break' in __jump %}{% break %}{% elif __jump %}{% continue %}{% endif %}",
            );
        }
        Ok(())
    }

    /// Leaves the text of `body`, after any filters, in `__value`.
    fn capture(&mut self, body: &[Stmt], filter: Option<&Expr>) -> Result {
        self.scope(body, "{% endset %}", |writer| {
            writer.push("{% set __value %}");
            Ok(())
        })?;
        filter.map_or(Ok(()), |filter| {
            self.tag("{% set __value = ", filter, " %}")
        })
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

    fn apart_from_loop(&mut self, body: &[Stmt]) -> Result {
        let outer = self.scopes_in_loop.take();
        self.body(body)?;
        self.scopes_in_loop = outer;
        Ok(())
    }

    fn declare_macro(&mut self, declaration: &Spanned<Macro>, name: &str) -> Result {
        let outer_names = self.out.names.clone();
        let parameters = declaration
            .args
            .iter()
            .map(|it| self.target(it))
            .collect::<Result<Vec<_>>>()?;
        let source = self.text_of(declaration.span());
        let catch_alls = ["varargs", "kwargs"]
            .into_iter()
            .filter(|name| source.contains(name) && !parameters.iter().any(|it| it == name));
        let catch_alls = catch_alls.collect_vec();
        self.mark_start(declaration.span());
        let all = parameters
            .iter()
            .map(String::as_str)
            .chain(catch_alls.iter().copied());
        self.push(&format!("{{% macro {name}({}) %}}", all.format(",")));
        let outer_shares = mem::take(&mut self.macro_shares_context);
        self.defaults(&parameters, &declaration.defaults)?;
        self.apart_from_loop(&declaration.body)?;
        if self.macro_shares_context {
            // A macro sees only the outer variables that it mentions.
            let names = outer_names
                .iter()
                .map(String::as_str)
                .chain(["tplfile", "tpldir", "tpldot"]);
            self.push(&format!(
                "{{% if false %}}{{{{ [{}] }}}}{{% endif %}}",
                names.format(",")
            ));
        }
        self.macro_shares_context |= outer_shares;
        self.push("{% endmacro %}");
        self.out.names.insert(name.to_owned());
        if !catch_alls.is_empty() {
            self.push(&format!(
                "{{% set {name} = {name}|__variadic({parameters:?}, {catch_alls:?}) %}}"
            ));
        }
        Ok(())
    }

    /// Defaults are filled in from the left, so that each can use the parameters before it.
    fn defaults(&mut self, parameters: &[String], defaults: &[Expr]) -> Result {
        let required = parameters.len().saturating_sub(defaults.len());
        for (index, name) in parameters.iter().enumerate() {
            self.push(&format!("{{% if {name} is __absent %}}{{% set {name} = "));
            match index.checked_sub(required) {
                Some(index) => self.expression(&defaults[index])?,
                None => self.push(&format!("'{name}'|__not_passed")),
            }
            self.push(" %}{% endif %}");
        }
        Ok(())
    }

    fn call_block(&mut self, block: &CallBlock) -> Result {
        self.declare_macro(&block.macro_decl, "__caller")?;
        self.mark_start(block.call.span());
        self.tag("{{ __caller|__call_with(", &block.call.expr, ",")?;
        self.arguments(&block.call.args)?;
        self.push(" }}");
        Ok(())
    }
}

/// Whether a `break` or `continue` can leave the statement.
fn may_jump(statement: &Stmt) -> bool {
    let any = |body: &[Stmt]| body.iter().any(may_jump);
    match statement {
        Stmt::Break(_) | Stmt::Continue(_) => true,
        Stmt::IfCond(branch) => any(&branch.true_body) || any(&branch.false_body),
        Stmt::ForLoop(repeat) => any(&repeat.else_body),
        Stmt::WithBlock(block) => any(&block.body),
        Stmt::SetBlock(block) => any(&block.body),
        Stmt::FilterBlock(block) => any(&block.body),
        Stmt::AutoEscape(block) => any(&block.body),
        _ => false,
    }
}

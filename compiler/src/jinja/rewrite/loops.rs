//! Writes loops, and the bodies and scopes that `break` and `continue` may leave.

use std::mem;

use minijinja::machinery::Span;
use minijinja::machinery::ast::{Expr, ForLoop, Spanned, Stmt};

use super::{Result, Writer, refuse};

impl Writer<'_> {
    pub(super) fn repeat(&mut self, repeat: &Spanned<ForLoop>) -> Result {
        self.mark_start(repeat.span());
        // In Jinja, `else` runs unless some round has reached the end of the body.
        let rounds = format!("__rounds{}", repeat.span().start_offset);
        let counts_rounds = !repeat.else_body.is_empty() && repeat.body.iter().any(may_jump);
        if counts_rounds {
            self.push(&format!("{{% set {rounds} = []|__list %}}"));
        }
        let target = self.target(&repeat.target)?;
        let items = if matches!(repeat.target, Expr::List(_)) { "|__rows" } else { "|__iterable" };
        self.tag(&format!("{{% for {target} in "), &repeat.iter, items)?;
        if let Some(filter) = &repeat.filter_expr {
            self.tag(" if ", filter, "|__tested")?;
        }
        self.push(if repeat.recursive { " recursive %}" } else { " %}" });
        // A body of plain text would otherwise fill the memory unnoticed.
        self.push("{% set __ = 0|__within_limits %}");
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
        self.push(if counts_rounds { "{% endif %}" } else { "{% endfor %}" });
        Ok(())
    }

    /// minijinja cannot jump out of a scope. The jump is noted in `__jump`, the rest of the scope
    /// is skipped, and the jump is made after it.
    pub(super) fn jump(&mut self, keyword: &str, span: Span) -> Result {
        self.push(&match self.scopes_in_loop {
            None => return refuse(span, &format!("'{keyword}' must be placed inside a loop")),
            Some(0) => format!("{{% {keyword} %}}"),
            Some(_) => format!("{{% set __ = 'append'|__call(__jump, '{keyword}') %}}"),
        });
        Ok(())
    }

    pub(super) fn body(&mut self, statements: &[Stmt]) -> Result {
        let mut guarded = false;
        for statement in statements {
            self.statement(statement)?;
            if self.scopes_in_loop > Some(0) && may_jump(statement) {
                self.push(if mem::replace(&mut guarded, true) { "{% endif %}" } else { "" });
                self.push("{% if not __jump %}");
            }
        }
        self.push(if guarded { "{% endif %}" } else { "" });
        Ok(())
    }

    /// Writes `open`, then a body whose variables are its own, then `close`.
    pub(super) fn scope(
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

    pub(super) fn apart_from_loop(&mut self, body: &[Stmt]) -> Result {
        let outer = self.scopes_in_loop.take();
        self.body(body)?;
        self.scopes_in_loop = outer;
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

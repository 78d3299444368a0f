//! Writes expressions. Each comes out in a form that a filter can be appended to.

use minijinja::Value;
use minijinja::machinery::Span;
use minijinja::machinery::ast::{
    BinOp, BinOpKind, Call, CallArg, CallType, CompareOpKind, Expr, Filter, IfExpr, Spanned,
    UnaryOpKind,
};

use super::tags::RESERVED_KEYWORD;
use super::{Result, Writer, literals};
use crate::jinja::{filters, predicates};
use crate::python::{Python, View};

impl Writer<'_> {
    pub(super) fn expression(&mut self, expression: &Expr) -> Result {
        match expression {
            Expr::Var(variable) => {
                self.mark_start(variable.span());
                self.push(variable.id);
            }
            Expr::Const(constant) => self.constant(&constant.value),
            Expr::List(list) => self.collection("list", list.span(), &list.items)?,
            Expr::Tuple(tuple) => self.collection("tuple", tuple.span(), &tuple.items)?,
            Expr::Map(map) => {
                let items = map.keys.iter().zip(&map.values).flat_map(|(key, value)| [key, value]);
                self.collection("dict", map.span(), items)?;
            }
            Expr::GetAttr(lookup) => {
                self.expression(&lookup.expr)?;
                self.mark_name(lookup.span(), lookup.name);
                self.push(&format!("|__attribute(\"{}\")", lookup.name));
            }
            Expr::GetItem(lookup) => self.binary(&lookup.expr, "item", &lookup.subscript_expr)?,
            Expr::Slice(slice) => {
                self.expression(&slice.expr)?;
                self.push("|__slice(");
                for bound in [&slice.start, &slice.stop, &slice.step] {
                    match bound {
                        Some(bound) => self.expression(bound)?,
                        None => self.push("none"),
                    }
                    self.push(",");
                }
                self.push(")");
            }
            Expr::UnaryOp(unary) => {
                self.expression(&unary.expr)?;
                self.push(if matches!(unary.op, UnaryOpKind::Not) {
                    "|__not"
                } else {
                    "|__negate"
                });
            }
            Expr::BinOp(operation) => self.operation(operation)?,
            Expr::Compare(chain) => {
                self.expression(&chain.expr)?;
                self.push("|__chain(");
                for link in &chain.ops {
                    self.push(&format!("\"{}\",", comparison_symbol(link.op)));
                    self.expression(&link.expr)?;
                    self.push(",");
                }
                self.push(")");
            }
            Expr::IfExpr(choice) => self.parenthesized(|writer| writer.choice(choice))?,
            Expr::Filter(filter) => self.filter(filter)?,
            Expr::Test(test) => {
                self.expression(&test.expr)?;
                self.mark_start(test.span());
                match predicates::find(test.name) {
                    Ok(_) => self.push(&format!(" is {}(", test.name)),
                    Err(_) => self.push(&format!("|__no_test({},", literals::quote(test.name))),
                }
                self.arguments(&test.args)?;
            }
            Expr::Call(call) => self.call(call)?,
        }
        Ok(())
    }

    /// An expression whose truth matters, which an undefined value does not have.
    pub(super) fn condition(&mut self, expression: &Expr) -> Result {
        self.expression(expression)?;
        self.push("|__tested");
        Ok(())
    }

    fn parenthesized(&mut self, write: impl FnOnce(&mut Self) -> Result) -> Result {
        self.push("(");
        write(self)?;
        self.push(")");
        Ok(())
    }

    /// Marks the name that `span` ends with.
    fn mark_name(&mut self, span: Span, name: &str) {
        self.mark((span.end_offset as usize).saturating_sub(name.len()));
    }

    fn constant(&mut self, value: &Value) {
        self.push(&match value.view() {
            View::Str(text) => literals::quote(text),
            View::Float(number) if number.is_infinite() => "1e999".to_owned(),
            View::Float(number) => format!("{number:?}"),
            _ => value.to_string(),
        });
    }

    fn collection<'e>(
        &mut self,
        kind: &str,
        span: Span,
        items: impl IntoIterator<Item = &'e Expr<'e>>,
    ) -> Result {
        self.push("[");
        for item in items {
            self.expression(item)?;
            self.push(",");
        }
        self.mark_start(span);
        self.push(&format!("]|__{kind}"));
        Ok(())
    }

    fn binary(&mut self, left: &Expr, name: &str, right: &Expr) -> Result {
        self.expression(left)?;
        self.mark_start(right.span());
        self.push(&format!("|__{name}"));
        self.parenthesized(|writer| writer.expression(right))
    }

    fn operation(&mut self, operation: &BinOp) -> Result {
        let name = match operation.op {
            BinOpKind::ScAnd | BinOpKind::ScOr => {
                return self.parenthesized(|writer| writer.logic(operation));
            }
            BinOpKind::Eq => "eq",
            BinOpKind::Ne => "ne",
            BinOpKind::Lt => "lt",
            BinOpKind::Lte => "le",
            BinOpKind::Gt => "gt",
            BinOpKind::Gte => "ge",
            BinOpKind::In => "in",
            BinOpKind::Add => "add",
            BinOpKind::Sub => "subtract",
            BinOpKind::Mul => "multiply",
            BinOpKind::Div => "divide",
            BinOpKind::FloorDiv => "floor_divide",
            BinOpKind::Rem => "remainder",
            BinOpKind::Pow => "power",
            BinOpKind::Concat => "concatenate",
        };
        self.binary(&operation.left, name, &operation.right)
    }

    /// Keeps `a or b or c` flat, as the parser limits the depth of parentheses.
    fn logic(&mut self, operation: &BinOp) -> Result {
        let keyword = |operation: &BinOp| match operation.op {
            BinOpKind::ScAnd => " and ",
            BinOpKind::ScOr => " or ",
            _ => "",
        };
        match &operation.left {
            Expr::BinOp(left) if keyword(left) == keyword(operation) => self.logic(left)?,
            left => self.expression(left)?,
        }
        self.push("|__tested");
        self.push(keyword(operation));
        self.expression(&operation.right)
    }

    fn choice(&mut self, choice: &IfExpr) -> Result {
        self.expression(&choice.true_expr)?;
        self.push(" if ");
        self.condition(&choice.test_expr)?;
        self.push(" else ");
        match &choice.false_expr {
            Some(Expr::IfExpr(next)) => self.choice(next)?,
            Some(other) => self.expression(other)?,
            None => self.push("none|__blank"),
        }
        Ok(())
    }

    /// The filter of a block has no operand of its own: the block's text is in `__value`.
    fn filter(&mut self, filter: &Spanned<Filter>) -> Result {
        match &filter.expr {
            Some(operand) => self.expression(operand)?,
            None => self.push("__value"),
        }
        self.mark_start(filter.span());
        // As in Jinja, an unknown filter is no error in a branch that is never taken.
        match filters::find(filter.name) {
            _ if let Some(function) = filters::on_host(filter.name) => {
                self.push(&format!("|__on_host('{function}',"))
            }
            Ok(_) => self.push(&format!("|{}(", filter.name)),
            Err(_) => self.push(&format!("|__no_filter({},", literals::quote(filter.name))),
        }
        self.arguments(&filter.args)
    }

    fn call(&mut self, call: &Spanned<Call>) -> Result {
        match call.identify_call() {
            CallType::Block(name) => self.push(&format!("self.{name}(")),
            CallType::Function(name) => {
                self.mark_start(call.expr.span());
                self.push(&format!("{name}("));
            }
            CallType::Method(owner, name) => {
                self.mark_name(call.expr.span(), name);
                self.push(&format!("\"{name}\"|__call("));
                self.expression(owner)?;
                self.push(",");
            }
            CallType::Object(function) => {
                self.mark_start(function.span());
                self.push("none|__invoke(");
                self.expression(function)?;
                self.push(",");
            }
        }
        self.arguments(&call.args)
    }

    /// Writes arguments, and the parenthesis that ends them.
    pub(super) fn arguments(&mut self, arguments: &[CallArg]) -> Result {
        for argument in arguments {
            let (before, value, after) = match argument {
                CallArg::Pos(value) => (String::new(), value, ","),
                CallArg::Kwarg(name, value)
                    if let Some(name) = name.strip_prefix(RESERVED_KEYWORD) =>
                {
                    (format!("**{{'{name}':"), value, "},")
                }
                CallArg::Kwarg(name, value) => (format!("{name}="), value, ","),
                CallArg::PosSplat(value) => ("*".to_owned(), value, "|__iterable,"),
                CallArg::KwargSplat(value) => ("**".to_owned(), value, "|__keywords,"),
            };
            self.push(&before);
            self.expression(value)?;
            self.push(after);
        }
        self.push(")");
        Ok(())
    }
}

fn comparison_symbol(kind: CompareOpKind) -> &'static str {
    match kind {
        CompareOpKind::Eq => "==",
        CompareOpKind::Ne => "!=",
        CompareOpKind::Lt => "<",
        CompareOpKind::Lte => "<=",
        CompareOpKind::Gt => ">",
        CompareOpKind::Gte => ">=",
        CompareOpKind::In => "in",
        CompareOpKind::NotIn => "not in",
    }
}

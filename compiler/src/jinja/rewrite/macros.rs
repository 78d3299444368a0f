//! Writes macros, with Jinja's handling of their arguments.

use std::mem;

use itertools::Itertools;
use minijinja::machinery::ast::{CallBlock, Expr, Macro, Spanned};

use super::{Result, Writer};

impl Writer<'_> {
    pub(super) fn declare_macro(&mut self, declaration: &Spanned<Macro>, name: &str) -> Result {
        let outer_names = self.out.names.clone();
        let parameters =
            declaration.args.iter().map(|it| self.target(it)).collect::<Result<Vec<_>>>()?;
        let source = self.text_of(declaration.span());
        let catch_alls = ["varargs", "kwargs"]
            .into_iter()
            .filter(|name| source.contains(name) && !parameters.iter().any(|it| it == name));
        let catch_alls = catch_alls.collect_vec();
        self.mark_start(declaration.span());
        let all = parameters.iter().map(String::as_str).chain(catch_alls.iter().copied());
        self.push(&format!("{{% macro {name}({}) %}}", all.format(",")));
        let outer_shares = mem::take(&mut self.macro_shares_context);
        self.defaults(&parameters, &declaration.defaults)?;
        self.apart_from_loop(&declaration.body)?;
        if self.macro_shares_context {
            // A macro sees only the outer variables that it mentions.
            let names =
                outer_names.iter().map(String::as_str).chain(["tplfile", "tpldir", "tpldot"]);
            self.push(&format!("{{% if false %}}{{{{ [{}] }}}}{{% endif %}}", names.format(",")));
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

    pub(super) fn call_block(&mut self, block: &CallBlock) -> Result {
        self.declare_macro(&block.macro_decl, "__caller")?;
        self.mark_start(block.call.span());
        self.tag("{{ __caller|__call_with(", &block.call.expr, ",")?;
        self.arguments(&block.call.args)?;
        self.push(" }}");
        Ok(())
    }
}

//! The `salt` of templates: `salt['cmd.run']` and `salt.cmd.run`.

use std::fmt;
use std::fmt::{Debug, Formatter};
use std::sync::Arc;

use minijinja::value::{Enumerator, Object, ObjectRepr};

use super::calls;
use super::context::RenderContext;
use super::resolver::Callee;
use crate::files::TreeKind;
use crate::jinja::callable;
use crate::python::Value;

pub(crate) struct Salt {
    context: Arc<RenderContext>,
    /// Empty, or the name of a module and a dot.
    prefix: String,
}

impl Salt {
    pub(crate) fn object(context: &Arc<RenderContext>) -> Value {
        Value::from_object(Self { context: Arc::clone(context), prefix: String::new() })
    }

    fn function(&self, name: &str) -> Option<Value> {
        let context = Arc::clone(&self.context);
        let exists = match context.renderer.resolver().resolve(name) {
            Some(Callee::Python) if context.kind == TreeKind::State => {
                context.host.has_function(name)
            }
            callee => callee.is_some(),
        };
        exists.then(|| callable(name, move |_, call| calls::call(&context, call)))
    }
}

impl Debug for Salt {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.prefix.strip_suffix('.') {
            Some(module) => write!(f, "salt.{module}"),
            None => f.write_str("salt"),
        }
    }
}

impl Object for Salt {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let name = [&self.prefix, key.as_str()?].concat();
        if name.contains('.') {
            return self.function(&name);
        }
        if name != "get" {
            return Some(Value::from_object(Self {
                context: Arc::clone(&self.context),
                prefix: name + ".",
            }));
        }
        let this = Arc::clone(self);
        Some(callable("salt.get", move |_, call| {
            let [name, default] = call.bind(["key", "default"])?;
            Ok(this.function(name.str()?).unwrap_or_else(|| default.or(())))
        }))
    }

    /// For suggestions.
    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let names = self.context.renderer.resolver().function_names().into_iter();
        Enumerator::Values(
            names.filter_map(|name| name.strip_prefix(&self.prefix)).map(Value::from).collect(),
        )
    }

    fn is_true(self: &Arc<Self>) -> bool {
        true
    }

    fn render(self: &Arc<Self>, f: &mut Formatter<'_>) -> fmt::Result {
        self.fmt(f)
    }
}

//! Python's values, operators and methods, as minijinja objects.
//!
//! Lists and dicts are shared and mutable, so a template can tie them in knots. Whatever walks or
//! builds one therefore goes through [`limits`].

mod arguments;
mod collection_methods;
mod compare;
mod convert;
mod dict;
mod failure;
mod format;
pub(crate) mod limits;
mod list;
mod lookup;
pub(crate) mod memory;
mod operators;
mod spelling;
mod string_methods;
pub(crate) mod strings;
mod view;

pub(crate) use arguments::{Argument, Arguments, Builtin, find_builtin};
pub(crate) use collection_methods::{pairs_of, update_dict};
pub(crate) use compare::{contains, equal, is_among, order, same, sort_by_key};
pub(crate) use convert::{deep_copy, freeze, freeze_sorted, thaw, thaw_map};
pub(crate) use dict::{Dict, KeyOrder, Source};
pub(crate) use failure::{Hint, Result, Undefined, fail, misspelt};
pub(crate) use format::percent_format;
pub(crate) use list::{List, Shape, list, tuple};
pub(crate) use lookup::{attribute, call, call_method, is_method, item, methods_of, slice};
pub(crate) use minijinja::Value;
pub(crate) use operators::{Operator, negate};
pub(crate) use spelling::{printed, repr};
pub(crate) use view::{Python, View};

//! Python's values, operators and methods, as minijinja objects.
//!
//! Lists and dicts are shared and mutable, so a template can make them cyclic. Whatever walks or
//! builds one therefore goes through [`limits`].

mod arguments;
mod collection_methods;
mod compare;
mod convert;
mod dict;
mod failure;
mod format;
pub(crate) mod limits;
pub(crate) mod list;
mod lookup;
pub(crate) mod memory;
mod operators;
pub(crate) mod paths;
mod printing;
mod string_methods;
pub(crate) mod strings;
pub(crate) mod traverse;
mod view;

pub(crate) use arguments::{Argument, Arguments, Builtin, find_builtin};
pub(crate) use collection_methods::{pairs_of, update_dict};
pub(crate) use compare::{contains, equal, is_among, order, same, sort_by_key};
pub(crate) use convert::{deep_copy, from_data, pairs_from_data, to_data, to_sorted_data};
pub(crate) use dict::{Dict, KeyOrder, Source};
pub(crate) use failure::{Hint, Result, Undefined, fail, misspelt};
pub(crate) use format::percent_format;
pub(crate) use list::{List, Shape, list, tuple};
pub(crate) use lookup::{attribute, call, call_method, is_method, item, methods_of, slice};
pub(crate) use minijinja::Value;
pub(crate) use operators::{Operator, negate};
pub(crate) use printing::{printed, repr};
pub(crate) use traverse::{descend, traverse};
pub(crate) use view::{Python, View};

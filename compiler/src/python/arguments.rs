//! Binding a call's arguments to parameters, by position or by name.

use std::borrow::Cow;

use minijinja::Error;

use super::{Dict, List, Python, Result, Value, View, fail, misspelt};

/// A filter, test or method. What it is applied to is its first argument.
pub(crate) type Builtin = fn(Arguments) -> Result;

pub(crate) fn find_builtin(
    table: &[(&'static str, Builtin)],
    name: &str,
) -> Option<(&'static str, Builtin)> {
    table.iter().copied().find(|(known, _)| *known == name)
}

#[derive(Clone)]
pub(crate) struct Arguments<'a> {
    pub(crate) function: &'a str,
    pub(crate) positional: &'a [Value],
    pub(crate) keywords: Vec<(Value, Value)>,
}

impl<'a> Arguments<'a> {
    /// The same arguments, for another function.
    pub(crate) fn renamed(self, function: &'a str) -> Self {
        Self { function, ..self }
    }

    /// Reads arguments as minijinja passes them, with any keywords bundled at the end.
    pub(crate) fn new(function: &'a str, values: &'a [Value]) -> Self {
        let (positional, keywords) = match values.split_last() {
            Some((last, rest)) if last.is_kwargs() => {
                let pairs = last.as_object().and_then(|it| it.try_iter_pairs());
                (rest, pairs.into_iter().flatten().collect())
            }
            _ => (values, Vec::new()),
        };
        Self { function, positional, keywords }
    }

    /// Binds the named parameters, and refuses any further argument.
    pub(crate) fn bind<const N: usize>(
        mut self,
        names: [&'static str; N],
    ) -> Result<[Argument<'a>; N]> {
        let bound = self.take(names);
        if !self.positional.is_empty() {
            return Err(fail(format!("{} was given too many arguments", self.function)));
        }
        self.refuse_keywords(&names).map(|()| bound)
    }

    /// Binds the named parameters, and leaves the rest.
    pub(crate) fn take<const N: usize>(&mut self, names: [&'static str; N]) -> [Argument<'a>; N] {
        names.map(|name| match self.positional.split_off_first() {
            Some(value) => Argument { function: self.function, name, value: Some(value.clone()) },
            None => self.keyword(name),
        })
    }

    /// Binds parameters that follow `*args`, and gives those.
    pub(crate) fn rest<const N: usize>(
        mut self,
        names: [&'static str; N],
    ) -> Result<(&'a [Value], [Argument<'a>; N])> {
        let bound = names.map(|name| self.keyword(name));
        self.refuse_keywords(&names).map(|()| (self.positional, bound))
    }

    pub(crate) fn keyword(&mut self, name: &'static str) -> Argument<'a> {
        let index = self.keywords.iter().position(|(key, _)| key.as_str() == Some(name));
        let value = index.map(|index| self.keywords.remove(index).1);
        Argument { function: self.function, name, value }
    }

    /// The one argument of a filter that takes no others.
    pub(crate) fn only(self) -> Result<Argument<'a>> {
        self.bind(["value"]).map(|[value]| value)
    }

    fn refuse_keywords(&self, names: &[&str]) -> Result<()> {
        let Some((key, _)) = self.keywords.first() else {
            return Ok(());
        };
        let (function, key) = (self.function, key.to_string());
        Err(if names.contains(&key.as_str()) {
            fail(format!("{function} was given '{key}' twice"))
        } else {
            misspelt(format!("{function} has no argument '{key}'"), &key, names)
        })
    }
}

/// One parameter. The methods that end in `_or` take `None` to mean the default.
pub(crate) struct Argument<'a> {
    function: &'a str,
    name: &'static str,
    value: Option<Value>,
}

impl Argument<'_> {
    /// The value, which may be undefined.
    pub(crate) fn value(&self) -> Result<&Value> {
        let missing = || fail(format!("{} needs its argument '{}'", self.function, self.name));
        self.value.as_ref().ok_or_else(missing)
    }

    /// The value if one was passed, even `None`, else `default`.
    pub(crate) fn or(&self, default: impl Into<Value>) -> Value {
        self.value.clone().unwrap_or_else(|| default.into())
    }

    pub(crate) fn passed(&self) -> Option<&Value> {
        self.value.as_ref()
    }

    /// The argument, unless it is absent or `None`.
    pub(crate) fn given(&self) -> Option<&Self> {
        self.value.as_ref().is_some_and(|value| !value.is_none()).then_some(self)
    }

    pub(crate) fn str(&self) -> Result<&str> {
        match self.value()?.view() {
            View::Str(text) => Ok(text),
            _ => Err(self.unexpected("a string")),
        }
    }

    pub(crate) fn str_or<'s>(&'s self, default: &'s str) -> Result<&'s str> {
        self.given().map_or(Ok(default), Self::str)
    }

    /// Any value, as Python's `str()` spells it.
    pub(crate) fn text(&self) -> Result<Cow<'_, str>> {
        self.value()?.text()
    }

    pub(crate) fn bytes(&self) -> Result<&[u8]> {
        self.value()?.as_bytes().ok_or_else(|| self.unexpected("a string"))
    }

    pub(crate) fn int(&self) -> Result<i128> {
        self.value()?.view().whole_number().ok_or_else(|| self.unexpected("an integer"))
    }

    pub(crate) fn int_or(&self, default: i128) -> Result<i128> {
        self.given().map_or(Ok(default), Self::int)
    }

    /// A width or a number of things. Negative ones count as zero.
    pub(crate) fn size(&self) -> Result<usize> {
        Ok(self.int()?.clamp(0, u32::MAX.into()) as usize)
    }

    pub(crate) fn size_or(&self, default: usize) -> Result<usize> {
        self.given().map_or(Ok(default), Self::size)
    }

    /// A limit on how often to do something. Negative ones mean none.
    pub(crate) fn limit(&self) -> Result<usize> {
        Ok(usize::try_from(self.int_or(-1)?).unwrap_or(usize::MAX))
    }

    pub(crate) fn flag(&self) -> Result<bool> {
        self.flag_or(false)
    }

    pub(crate) fn flag_or(&self, default: bool) -> Result<bool> {
        self.value.as_ref().map_or(Ok(default), Python::truth)
    }

    pub(crate) fn items(&self) -> Result<Vec<Value>> {
        self.value()?.items()
    }

    pub(crate) fn dict(&self) -> Result<&Dict> {
        self.value()?.as_dict().ok_or_else(|| self.unexpected("a dict"))
    }

    pub(crate) fn list(&self) -> Result<&List> {
        self.value()?.downcast_object_ref().ok_or_else(|| self.unexpected("a list"))
    }

    pub(crate) fn unexpected(&self, wanted: &str) -> Error {
        let wanted = match self.name {
            "value" | "self" => format!("{wanted} for {}", self.function),
            name => format!("{wanted} as '{name}' of {}", self.function),
        };
        self.or(()).unexpected(&wanted)
    }
}

//! Salt's filters on regular expressions and globs.

use push_value::fnmatch;

use crate::formats::regex;
use crate::formats::regex::{Flags, Match, Regex};
use crate::python::{Argument, Arguments, Builtin, Python, Result, Value, fail, limits, tuple};

/// What a search is charged, beside its text.
const SEARCH_COST: usize = 1024;

pub(super) const FILTERS: &[(&str, Builtin)] = &[
    ("regex_search", |call| find(call, Regex::search)),
    ("regex_match", |call| find(call, Regex::match_start)),
    ("regex_replace", replace),
    ("regex_escape", |call| Ok(regex::escape(call.only()?.str()?).into())),
    ("check_whitelist_blacklist", check_lists),
];

pub(in crate::jinja) fn matches_regex(call: Arguments) -> Result {
    Ok((!find(call, Regex::match_start)?.is_none()).into())
}

fn compile(pattern: &Argument, ignore_case: &Argument, multiline: &Argument) -> Result<Regex> {
    limits::spend(SEARCH_COST)?;
    let flags = Flags {
        ignore_case: ignore_case.flag()?,
        multiline: multiline.flag()?,
        ..Flags::default()
    };
    Regex::new(pattern.str()?, flags).map_err(fail)
}

type Search = for<'t> fn(&Regex, &'t str) -> std::result::Result<Option<Match<'t>>, regex::Error>;

fn find(call: Arguments, search: Search) -> Result {
    let [text, pattern, ignore_case, multiline] =
        call.bind(["txt", "rgx", "ignorecase", "multiline"])?;
    let found = search(&compile(&pattern, &ignore_case, &multiline)?, text.str()?).map_err(fail)?;
    let Some(found) = found else {
        return Ok(().into());
    };
    limits::reserve_text(found.groups().count(), found.text().len())?;
    let groups: Vec<_> = found.groups().map(Value::from).collect();
    Ok(if groups.is_empty() { tuple([found.text().into()]) } else { tuple(groups) })
}

fn replace(call: Arguments) -> Result {
    let [text, pattern, new, ignore_case, multiline] =
        call.bind(["txt", "rgx", "val", "ignorecase", "multiline"])?;
    let regex = compile(&pattern, &ignore_case, &multiline)?;
    let (replaced, count) = regex.replace(text.str()?, new.str()?, 0).map_err(fail)?;
    limits::spend_on_items(4 * count)?;
    limits::check_text(replaced.len()).map(|()| replaced.into())
}

fn check_lists(call: Arguments) -> Result {
    let [value, allowed, denied] = call.bind(["value", "whitelist", "blacklist"])?;
    let text = value.str()?;
    let fits = |pattern: &Value| {
        let pattern = pattern.to_string();
        let regex = Regex::new(&format!("\\A{pattern}\\Z"), Flags::default());
        fnmatch(&pattern, text) || regex.is_ok_and(|it| matches!(it.search(text), Ok(Some(_))))
    };
    let is_on = |patterns: &Argument| -> Result<Option<bool>> {
        Ok(match patterns.or(()) {
            none if !none.truth()? => None,
            one if one.as_str().is_some() => Some(fits(&one)),
            many => Some(many.items()?.iter().any(fits)),
        })
    };
    Ok((is_on(&denied)? != Some(true) && is_on(&allowed)? != Some(false)).into())
}

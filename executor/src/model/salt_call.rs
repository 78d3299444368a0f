//! Jobs as salt-ssh's users spell them: `state.apply site test=True pillar='{a: 1}'`.

use push_compiler::{Call, Selection, merge, yaml};
use push_modules::Step;
use push_value::{Map, Value, map};

use super::{Error, Job, Task, salt_args};

impl Job {
    /// Applies the SLS files among `words`, or else `top.sls`. The other words are the keywords of
    /// Salt's `state.apply`: `test`, `pillar`, `saltenv`, `pillarenv`, `exclude` and `queue`.
    pub fn apply(words: &[String]) -> Result<Self, Error> {
        Self::of_files(words, Task::Apply)
    }

    /// Compiles what [`Job::apply`] would apply.
    pub fn show(words: &[String]) -> Result<Self, Error> {
        Self::of_files(words, Task::Show)
    }

    /// Runs the orchestration in the SLS files among `words`, with the keywords of [`Job::apply`].
    pub fn orchestrate(words: &[String]) -> Result<Self, Error> {
        if words.iter().all(|word| salt_args::keyword(word).is_some()) {
            return Err(Error::Argument("name the orchestration's SLS file".into()));
        }
        Self::of_files(words, Task::Orchestrate)
    }

    /// One of Salt's runners, of which push has `state.orchestrate` and its other names.
    pub(crate) fn of_runner(function: &str, call: Call) -> Result<Self, Error> {
        if !Step::ORCHESTRATORS.contains(&function) {
            let arguments = vec![map! { "arg" => call.args }, map! { "kwarg" => call.kwargs }];
            let step = map! { function => map! { "salt.runner" => arguments } };
            let task = Task::Orchestrate(Selection::High(step));
            return Ok(Self { resumable: true, ..Self::new(task) });
        }
        let mut job = Self::of_call("state.sls", call)?;
        if let Task::Apply(selection) = job.task {
            (job.task, job.resumable) = (Task::Orchestrate(selection), true);
        }
        Ok(job)
    }

    /// Calls an execution function. Each word is read as YAML, and `key=value` is a keyword.
    pub fn call(function: &str, words: &[String]) -> Result<Self, Error> {
        Self::of_call(function, salt_args::parse(words))
    }

    pub(crate) fn of_call(function: &str, mut call: Call) -> Result<Self, Error> {
        let Some(name) = function.strip_prefix("state.") else {
            let function = function.to_owned();
            return Ok(Self::new(Task::Call { function, call }));
        };
        let parameters: &[&str] = match name {
            "apply" | "test" => &["mods"],
            "show_sls" => &["mods", "saltenv", "test"],
            "sls_exists" => &["mods", "test", "queue"],
            "high" | "low" => &["data"],
            "sls" | "show_low_sls" => &["mods", "saltenv", "test", "exclude"],
            "highstate" => &["test"],
            "show_lowstate" | "show_highstate" | "show_top" => &[],
            "top" => &["topfn", "test"],
            "sls_id" => &["id_", "mods", "test", "queue"],
            "single" => &["fun", "name", "test"],
            _ => {
                return Err(Error::Argument(format!("push has no function '{function}'")));
            }
        };
        name_arguments(function, parameters, &mut call)?;
        let mut keywords = call.kwargs;
        let mut job = Self::new(Task::List);
        job.take_keywords(&mut keywords)?;
        job.test |= name == "test";
        let states = states_of(name, &mut keywords)?;
        job.task = if matches!(name, "show_sls" | "show_highstate" | "show_top" | "sls_exists") {
            let args = match states {
                Selection::Sls(names) => names.into_iter().map(Value::from).collect(),
                _ => Vec::new(),
            };
            Task::Call { function: function.to_owned(), call: Call { args, ..Call::default() } }
        } else if name.starts_with("show_") {
            Task::Show(excluding(states, &mut keywords)?)
        } else {
            Task::Apply(excluding(states, &mut keywords)?)
        };
        refuse_rest(function, &keywords).map(|()| job)
    }

    /// Merges a mapping, given as YAML, over [`Job::pillar`].
    pub fn override_pillar(&mut self, text: &str) -> Result<(), Error> {
        let value = yaml::load(text)
            .map_err(|error| Error::Argument(format!("the pillar override: {error}")))?;
        merge(&mut self.pillar, mapping("the pillar override", value)?, false);
        Ok(())
    }

    fn of_files(words: &[String], task: fn(Selection) -> Task) -> Result<Self, Error> {
        let is_keyword = |word: &String| salt_args::keyword(word).is_some();
        let (keywords, files): (Vec<_>, Vec<_>) = words.iter().cloned().partition(is_keyword);
        let states = if files.is_empty() {
            Selection::Top
        } else {
            Selection::Sls(sls_list(&files.into())?)
        };
        let mut keywords = salt_args::parse(&keywords).kwargs;
        let mut job = Self::new(task(excluding(states, &mut keywords)?));
        job.take_keywords(&mut keywords)?;
        refuse_rest("state.apply", &keywords).map(|()| job)
    }

    fn take_keywords(&mut self, keywords: &mut Map) -> Result<(), Error> {
        let mut take = |key: &str| keywords.shift_remove(key).filter(|value| !value.is_null());
        self.test = take("test").map_or(Ok(false), |value| flag("test", &value))?;
        // A run always waits its turn on a busy host, for as long as `lock_wait` says.
        take("queue").map(|value| flag("queue", &value)).transpose()?;
        self.pillar = mapping("pillar=", take("pillar").unwrap_or_default())?;
        self.saltenv = take("saltenv").map(|value| value.to_string());
        self.pillarenv = take("pillarenv").map(|value| value.to_string());
        Ok(())
    }
}

fn states_of(function: &str, keywords: &mut Map) -> Result<Selection, Error> {
    let has_files = keywords.get("mods").is_some_and(|mods| !mods.is_null());
    let mut take = |key: &str| {
        let missing = || Error::Argument(format!("state.{function} needs its argument '{key}'"));
        keywords.shift_remove(key).ok_or_else(missing)
    };
    Ok(match function {
        "highstate" | "show_lowstate" | "show_highstate" | "show_top" => Selection::Top,
        "high" => Selection::High(mapping("state.high's data", take("data")?)?),
        "low" => low_state(mapping("state.low's data", take("data")?)?)?,
        "apply" | "test" if !has_files => {
            keywords.shift_remove("mods");
            Selection::Top
        }
        "top" => Selection::TopFile(take("topfn")?.to_string()),
        "sls_id" => Selection::Id { id: take("id_")?.to_string(), sls: sls_list(&take("mods")?)? },
        "single" => Selection::Single {
            function: take("fun")?.to_string(),
            name: take("name")?.to_string(),
            arguments: std::mem::take(keywords),
        },
        _ => Selection::Sls(sls_list(&take("mods")?)?),
    })
}

fn low_state(mut chunk: Map) -> Result<Selection, Error> {
    let mut take = |key: &str| {
        let missing = || Error::Argument(format!("state.low's data needs the key '{key}'"));
        chunk.shift_remove(key).map(|value| value.to_string()).ok_or_else(missing)
    };
    let (function, name) = (format!("{}.{}", take("state")?, take("fun")?), take("name")?);
    Ok(Selection::Single { function, name, arguments: chunk })
}

fn excluding(selection: Selection, keywords: &mut Map) -> Result<Selection, Error> {
    let Some(exclude) = keywords.shift_remove("exclude").filter(Value::is_truthy) else {
        return Ok(selection);
    };
    let (mut sls, mut ids) = (Vec::new(), Vec::new());
    for item in exclude.as_list().unwrap_or(std::slice::from_ref(&exclude)) {
        let Some(item) = item.as_map() else {
            sls.extend(sls_list(item)?);
            continue;
        };
        for (kind, name) in item {
            match kind.as_str() {
                Some("sls") => sls.push(name.to_string()),
                Some("id") => ids.push(name.to_string()),
                _ => {
                    return Err(Error::Argument(format!(
                        "exclude= takes 'sls' and 'id', not '{kind}'"
                    )));
                }
            }
        }
    }
    Ok(Selection::Excluding { selection: Box::new(selection), sls, ids })
}

/// Turns positional arguments into keywords.
fn name_arguments(function: &str, parameters: &[&str], call: &mut Call) -> Result<(), Error> {
    if let Some(extra) = call.args.get(parameters.len()) {
        // A mapping is likely to be pillar that lacks its `pillar=`, and may hold secrets.
        let extra = if extra.as_map().is_some() { "{...}".into() } else { extra.to_string() };
        return Err(Error::Argument(format!("{function} has no use for the argument '{extra}'")));
    }
    for (parameter, value) in parameters.iter().zip(call.args.drain(..)) {
        if call.kwargs.insert((*parameter).into(), value).is_some() {
            return Err(Error::Argument(format!("{function} got '{parameter}' twice")));
        }
    }
    Ok(())
}

/// An empty name, as an unset shell variable gives, must not come to mean `top.sls`.
fn sls_list(value: &Value) -> Result<Vec<String>, Error> {
    let items = value.as_list().unwrap_or(std::slice::from_ref(value));
    let names = |item: &Value| {
        item.to_string().split(',').map(|name| name.trim().to_owned()).collect::<Vec<_>>()
    };
    let names: Vec<_> = items.iter().flat_map(names).filter(|name| !name.is_empty()).collect();
    if names.is_empty() {
        return Err(Error::Argument("the name of an SLS cannot be empty".into()));
    }
    Ok(names)
}

/// Strict, so that a mistyped `test=` is never taken for a real run.
fn flag(key: &str, value: &Value) -> Result<bool, Error> {
    match value {
        Value::Bool(_) | Value::Int(0 | 1) => Ok(value.is_truthy()),
        _ => Err(Error::Argument(format!("{key}= takes True or False, not '{value}'"))),
    }
}

fn mapping(what: &str, value: Value) -> Result<Map, Error> {
    match value {
        Value::Map(map) => Ok(map),
        Value::Null => Ok(Map::new()),
        _ => Err(Error::Argument(format!("{what} must be a mapping, such as '{{version: 2}}'"))),
    }
}

fn refuse_rest(function: &str, keywords: &Map) -> Result<(), Error> {
    match keywords.keys().next() {
        Some(key) => Err(Error::Argument(format!("{function} does not take '{key}' in push"))),
        None => Ok(()),
    }
}

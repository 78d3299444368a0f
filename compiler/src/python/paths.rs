//! Python's `os.path`, which works on the text of a path alone.

use super::{Arguments, Python, Result, Value};

pub(crate) fn dirname(path: &str) -> &str {
    let head = &path[..path.len() - basename(path).len()];
    Some(head.trim_end_matches('/')).filter(|it| !it.is_empty()).unwrap_or(head)
}

pub(crate) fn basename(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub(crate) fn join(path: &str, next: &str) -> String {
    match path {
        _ if next.starts_with('/') => next.to_owned(),
        _ if path.is_empty() || path.ends_with('/') => [path, next].concat(),
        _ => format!("{path}/{next}"),
    }
}

pub(crate) fn normalize(path: &str) -> String {
    let slashes = path.len() - path.trim_start_matches('/').len();
    // POSIX lets exactly two leading slashes have a meaning of their own.
    let root = &path[..if slashes == 2 { 2 } else { slashes.min(1) }];
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        let climbs =
            part == ".." && (parts.pop_if(|last| *last != "..").is_some() || !root.is_empty());
        parts.extend((!climbs).then_some(part));
    }
    Some(root.to_owned() + &parts.join("/"))
        .filter(|it| !it.is_empty())
        .unwrap_or_else(|| ".".to_owned())
}

pub(crate) fn convert(call: Arguments, convert: fn(&str) -> String) -> Result {
    let [path] = call.bind(["path"])?;
    Ok(convert(path.str()?).into())
}

pub(crate) fn join_all(call: Arguments) -> Result {
    let mut parts =
        call.rest([])?.0.iter().map(|part| part.as_str().ok_or_else(|| part.unexpected("a path")));
    parts.try_fold(String::new(), |path, part| Ok(join(&path, part?))).map(Value::from)
}

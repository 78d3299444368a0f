//! Which keys have secrets under them.

use std::sync::Arc;

use push_compiler::glob_match;
use push_value::{Map, Value};

use crate::Error;

const SETTING: &str = "push_secret_keys";
const VARIABLE: &str = "PUSH_SECRET_KEYS";

const USUAL: &str = "*password*, *passwd*, *passphrase*, *secret*, *token*, *credential*, \
    *private_key*, *privkey*, *api_key*, *apikey*, *access_key*, pass, *_pass, *_pw, \
    !proxy_pass, !*cgi_pass, !uwsgi_pass, !*tokenize*, !*authentication, \
    !*_file, !*_path, !*_dir, !*_ttl, !*_length";

/// Globs, of which the last one to match decides. One that begins with `!` exempts.
#[derive(Clone)]
pub(crate) struct SecretKeys(Arc<[Rule]>);

struct Rule {
    glob: String,
    /// A part that any matching key holds. Most keys are turned away by this alone.
    literal: String,
    is_secret: bool,
}

impl SecretKeys {
    /// The usual ones, then those of the `master` file, the environment and the caller.
    pub(crate) fn new(master: &Map, given: &[String]) -> Result<Self, Error> {
        let configured = master.get(SETTING).filter(|value| !value.is_null());
        let configured =
            configured.map_or(&[][..], |it| it.as_list().unwrap_or(std::slice::from_ref(it)));
        let mut lists = vec![USUAL];
        for list in configured {
            let problem = || format!("{SETTING} must list names of keys, not {}", list.kind());
            lists.push(list.as_str().ok_or_else(|| Error::Argument(problem()))?);
        }
        let from_environment = std::env::var(VARIABLE).unwrap_or_default();
        lists.push(&from_environment);
        lists.extend(given.iter().map(String::as_str));
        let globs = lists.iter().flat_map(|list| list.split(',')).map(str::trim);
        Ok(Self(globs.filter(|glob| !glob.is_empty()).map(Rule::new).collect()))
    }

    pub(super) fn is_secret(&self, key: &str) -> bool {
        let key = snake_case(key);
        let matches = |rule: &&Rule| key.contains(&rule.literal) && glob_match(&rule.glob, &key);
        self.0.iter().rfind(matches).is_some_and(|rule| rule.is_secret)
    }

    pub(super) fn covers(&self, key: &Value) -> bool {
        key.as_str().is_some_and(|key| self.is_secret(key))
    }

    /// Adds the values under secret keys to `found`.
    pub(super) fn collect(&self, data: &Map, found: &mut Vec<Vec<u8>>) {
        for (key, value) in data {
            match self.covers(key) {
                true => collect_all(value, found),
                false => self.collect_inside(value, found),
            }
        }
    }

    /// Hides all that stands under a secret key, in data that no job has seen.
    pub(crate) fn mask(&self, value: &mut Value, is_under_key: bool) {
        match value {
            Value::Map(map) => {
                map.iter_mut()
                    .for_each(|(key, it)| self.mask(it, is_under_key || self.covers(key)));
            }
            Value::List(items) => items.iter_mut().for_each(|item| self.mask(item, is_under_key)),
            _ if is_under_key && as_bytes(value).is_some() => *value = super::REDACTED.into(),
            _ => {}
        }
    }

    fn collect_inside(&self, value: &Value, found: &mut Vec<Vec<u8>>) {
        match value {
            Value::Map(map) => self.collect(map, found),
            Value::List(items) => items.iter().for_each(|item| self.collect_inside(item, found)),
            _ => {}
        }
    }
}

impl Rule {
    fn new(text: &str) -> Self {
        let glob = snake_case(text.strip_prefix('!').unwrap_or(text));
        let before_class = glob.split('[').next().unwrap_or_default();
        let literal = before_class.split(['*', '?']).max_by_key(|part| part.len());
        let literal = literal.unwrap_or_default().to_owned();
        Self { literal, glob, is_secret: !text.starts_with('!') }
    }
}

pub(super) fn collect_all(value: &Value, found: &mut Vec<Vec<u8>>) {
    match value {
        Value::Map(map) => map.values().for_each(|value| collect_all(value, found)),
        Value::List(items) => items.iter().for_each(|item| collect_all(item, found)),
        scalar => found.extend(as_bytes(scalar)),
    }
}

/// As a template would print it. `None` for what cannot be a secret.
pub(super) fn as_bytes(scalar: &Value) -> Option<Vec<u8>> {
    match scalar {
        Value::Bytes(bytes) => Some(bytes.clone()),
        Value::Str(_) | Value::Int(_) | Value::Float(_) => Some(scalar.to_string().into_bytes()),
        _ => None,
    }
}

/// `api_key` for `apiKey`, `API-KEY` and `api.key`.
fn snake_case(key: &str) -> String {
    let mut snake = String::with_capacity(key.len() + 2);
    let (mut follows_lowercase, mut is_in_class) = (false, false);
    for c in key.chars() {
        if c.is_ascii_uppercase() && follows_lowercase {
            snake.push('_');
        }
        let is_separator = matches!(c, '-' | '.' | ' ') && !is_in_class;
        snake.push(if is_separator { '_' } else { c.to_ascii_lowercase() });
        follows_lowercase = c.is_ascii_lowercase();
        is_in_class = c == '[' || is_in_class && c != ']';
    }
    snake
}

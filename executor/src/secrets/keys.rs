//! Which keys have secrets under them.

use std::sync::Arc;

use push_value::{Map, Value, fnmatch};

use super::{assignments, shapes};
use crate::model::Error;

const SETTING: &str = "push_secret_keys";
const VARIABLE: &str = "PUSH_SECRET_KEYS";

const USUAL: &str = "*password*, *passwd*, *passphrase*, *secret*, *token*, *credential*, \
    *private_key*, *privkey*, *api_key*, *apikey*, *access_key*, pass, *_pass, *_pw, *_pwd, \
    !proxy_pass, !*cgi_pass, !uwsgi_pass, !*tokenize*, !*authentication, !*token_url, \
    !max_*, !min_*, !num_*";

/// Last words that make a key a setting of a secret, as in `token_timeout`.
const SETTINGS: &str = "address age algorithm attempts backend bits bytes class command complexity \
    cost count days dir directory domain driver duration enabled encoding encryption endpoint engine \
    expiration expires expiry field file filename format group header history host hostname hours \
    interval issuer iterations kind label len length level lifetime limit location manager max \
    method min minutes mode mount ms name namespace owner path period plugin policy port prefix \
    prompt protocol provider region required retention retries role rotation rounds scheme scope \
    seconds server size source storage store strategy timeout ttl type user username validity \
    version window";

/// Globs, of which the last one to match decides. One that begins with `!` exempts.
#[derive(Clone)]
pub(crate) struct SecretKeys(Arc<Rules>);

struct Rules {
    usual: Vec<Rule>,
    /// These go before the usual ones, and before what [`SETTINGS`] exempts.
    own: Vec<Rule>,
}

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
        let mut lists = Vec::new();
        for list in configured {
            let problem = || format!("{SETTING} must list names of keys, not {}", list.kind());
            lists.push(list.as_str().ok_or_else(|| Error::Argument(problem()))?);
        }
        let from_environment = std::env::var(VARIABLE).unwrap_or_default();
        lists.push(&from_environment);
        lists.extend(given.iter().map(String::as_str));
        Ok(Self(Arc::new(Rules { usual: Rule::list(&[USUAL]), own: Rule::list(&lists) })))
    }

    pub(super) fn is_secret(&self, key: &str) -> bool {
        let key = snake_case(key);
        Rule::decide(&self.0.own, &key).unwrap_or_else(|| {
            Rule::decide(&self.0.usual, &key) == Some(true) && !names_setting(&key)
        })
    }

    /// Whether this pair is no secret, though it stands under a secret key. `backend` may name a
    /// setting, or a service whose password follows, so the value counts too.
    pub(super) fn is_setting(&self, key: &str, value: &[u8]) -> bool {
        let key = snake_case(key);
        let usual = || names_setting(&key) && is_plain(value);
        Rule::decide(&self.0.own, &key).map_or_else(usual, |is_secret| !is_secret)
    }

    pub(super) fn covers(&self, key: &Value) -> bool {
        key.as_str().is_some_and(|key| self.is_secret(key))
    }

    /// Adds the secrets in `data` to `found`: those under secret keys, and those within any text.
    pub(super) fn collect(&self, data: &Map, found: &mut Vec<Vec<u8>>) {
        self.collect_map(data, false, found);
    }

    pub(super) fn collect_value(
        &self,
        value: &Value,
        is_under_key: bool,
        found: &mut Vec<Vec<u8>>,
    ) {
        match value {
            Value::Map(map) => self.collect_map(map, is_under_key, found),
            Value::List(items) => {
                items.iter().for_each(|item| self.collect_value(item, is_under_key, found));
            }
            Value::Str(text) => {
                found.extend(is_under_key.then(|| text.as_bytes().to_vec()));
                self.collect_text(text.as_bytes(), found);
            }
            scalar => found.extend(is_under_key.then(|| as_bytes(scalar)).flatten()),
        }
    }

    pub(super) fn collect_text(&self, text: &[u8], found: &mut Vec<Vec<u8>>) {
        for range in shapes::find(text, self).into_iter().chain(assignments::inline(text, self)) {
            let secret = &text[range];
            found.extend([secret.to_vec(), percent_encoding::percent_decode(secret).collect()]);
        }
    }

    fn collect_map(&self, map: &Map, is_under_key: bool, found: &mut Vec<Vec<u8>>) {
        for (key, value) in map {
            let is_setting = || {
                key.as_str().zip(as_bytes(value)).is_some_and(|(key, it)| self.is_setting(key, &it))
            };
            let is_secret = self.covers(key)
                || is_under_key && !is_setting()
                || key.as_str() == Some("value") && self.names_secret(map);
            self.collect_value(value, is_secret, found);
        }
    }

    /// As `{name: DB_PASSWORD, value: ...}` does.
    pub(super) fn names_secret(&self, map: &Map) -> bool {
        ["name", "key"].iter().filter_map(|key| map.get(*key)).any(|name| self.is_variable(name))
    }

    /// A path such as `/etc/secrets/app.conf` names a file, not a value.
    pub(super) fn is_variable(&self, name: &Value) -> bool {
        name.as_str().is_some_and(|name| !name.contains(['/', ' ']) && self.is_secret(name))
    }
}

fn names_setting(key: &str) -> bool {
    let last = key.rsplit('_').next().unwrap_or(key);
    SETTINGS.split_ascii_whitespace().any(|word| word == last)
}

/// A number, a path, a host's name or words: nothing that looks generated.
pub(super) fn is_plain(value: &[u8]) -> bool {
    let is_usual = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_./:, ".contains(byte);
    let is_address = value.starts_with(b"/") || value.iter().filter(|it| **it == b'.').count() > 1;
    let has = |test: fn(&u8) -> bool| value.iter().skip(1).any(test);
    let is_mixed = has(u8::is_ascii_lowercase)
        && (has(u8::is_ascii_uppercase) || has(u8::is_ascii_digit) && !is_address);
    value.iter().all(is_usual) && !is_mixed
}

impl Rule {
    fn list(lists: &[&str]) -> Vec<Self> {
        let globs = lists.iter().flat_map(|list| list.split(',')).map(str::trim);
        globs.filter(|glob| !glob.is_empty()).map(Self::new).collect()
    }

    /// `None` if no rule matches.
    fn decide(rules: &[Self], key: &str) -> Option<bool> {
        let matches = |rule: &&Self| key.contains(&rule.literal) && fnmatch(&rule.glob, key);
        rules.iter().rfind(matches).map(|rule| rule.is_secret)
    }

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

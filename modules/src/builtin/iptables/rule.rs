//! From a state's arguments to the words of a rule. The matches keep Salt's order, which
//! `iptables -C` goes by.

use itertools::Itertools;
use push_value::{Map, Value};

use crate::args::{Arguments, items};
use crate::plan::Controls;

/// Options whose value is one word, whatever spaces it holds.
const TEXTS: [&str; 4] = ["comment", "log-prefix", "nflog-prefix", "ulog-prefix"];

/// Takes every argument that has not been read as an option of `iptables`.
pub(super) fn parse(arguments: &mut Arguments) -> Vec<String> {
    let mut rule =
        Rule { options: Controls::own_arguments(arguments), words: Vec::new(), faults: Vec::new() };
    rule.build();
    if let Some(key) = rule.faults.first() {
        arguments.reject("name", format!("a quote in `{key}` is not closed"));
    }
    rule.words
}

struct Rule {
    options: Map,
    words: Vec<String>,
    faults: Vec<String>,
}

impl Rule {
    fn build(&mut self) {
        self.options.shift_remove("state");
        let matches = self
            .take_list("match")
            .iter()
            .flat_map(|names| names.split(','))
            .map(str::to_owned)
            .collect_vec();
        self.take("if", "-i", None);
        self.take("of", "-o", None);
        if matches != ["policy"] {
            self.take("proto", "-p", None);
        }
        self.take("protocol", "-p", None);
        for name in matches {
            self.push("-m", name.trim());
            if ["pknock", "quota2", "recent"].contains(&name.trim()) {
                self.take("name_", "--name", None);
            }
        }
        for set in self.take_list("match-set") {
            self.push("-m", "set");
            self.push("--match-set", &set);
        }
        self.take("connstate", "--state", Some("state"));
        self.take("dport", "--dport", None);
        self.take("sport", "--sport", None);
        self.take("dports", "--dports", Some("multiport"));
        self.take("sports", "--sports", Some("multiport"));
        self.take("comment", "--comment", Some("comment"));
        self.take("set", "--match-set", None);
        // The target's own options are only known after it.
        for key in ["j", "jump", "target"] {
            self.take(key, "-j", None);
        }
        for key in self.options.keys().map(Value::to_string).collect_vec() {
            let dashes = if key.len() == 1 { "-" } else { "--" };
            self.take(&key, &format!("{dashes}{key}"), None);
        }
    }

    fn take_list(&mut self, key: &str) -> Vec<String> {
        let value = self.options.shift_remove(key).filter(|value| !value.is_null());
        value.iter().flat_map(items).map(Value::to_string).collect()
    }

    fn take(&mut self, key: &str, flag: &str, module: Option<&str>) {
        if !self.options.contains_key(key) {
            return;
        }
        if let Some(module) =
            module.filter(|module| !self.words.windows(2).any(|pair| pair == ["-m", module]))
        {
            self.push("-m", module);
        }
        let values = self.take_list(key);
        let negation = if values.iter().any(|value| negated(value).is_some()) { "!" } else { "" };
        match values.join(",") {
            // Without a value it is the flag of the `recent` match.
            text if text.is_empty() && key == "set" => self.push("--set", ""),
            text if TEXTS.contains(&key) => {
                self.words.extend([flag.to_owned(), text.trim_matches('"').to_owned()])
            }
            _ => self.push(
                flag,
                &format!(
                    "{negation}{}",
                    values.iter().map(|value| negated(value).unwrap_or(value)).join(",")
                ),
            ),
        }
    }

    /// A value may be several words, such as the two lists of `tcp-flags`.
    fn push(&mut self, flag: &str, value: &str) {
        self.words.extend(negated(value).map(|_| "!".to_owned()));
        self.words.push(flag.to_owned());
        match shlex::split(negated(value).unwrap_or(value)) {
            Some(words) => self.words.extend(words),
            None => self.faults.push(flag.to_owned()),
        }
    }
}

fn negated(value: &str) -> Option<&str> {
    value.strip_prefix('!').or(value.strip_prefix("not ")).map(str::trim_start)
}

//! The command line and the output of `salt-call`, for commands on hosts that have no Salt.

use itertools::Itertools;
use push_compiler::yaml;
use push_modules::Host;
use push_value::{Value, map};

use crate::model::salt_args;

/// They say where Salt gets its data and how much it logs, which makes no difference here.
const MOOT_FLAGS: [&str; 4] = ["--local", "--no-color", "--no-colour", "--skip-grains"];

pub(super) async fn answer(host: &Host, words: &[String]) -> Result<(u8, String), String> {
    let (mut format, mut passes_retcode) = ("nested", false);
    let (mut words, mut plain) = (words.iter(), Vec::new());
    while let Some(word) = words.next() {
        let (flag, attached) =
            word.split_once('=').map_or((&**word, None), |(flag, value)| (flag, Some(value)));
        let mut value = || {
            attached
                .or_else(|| words.next().map(String::as_str))
                .ok_or(format!("{flag} needs a value"))
        };
        match flag {
            "--out" | "--output" => format = value()?,
            "-l" | "--log-level" => drop(value()?),
            "--retcode-passthrough" => passes_retcode = true,
            _ if MOOT_FLAGS.contains(&flag) => {}
            _ if flag.starts_with("--") => return Err(format!("push does not support {flag}")),
            _ => plain.push(word.clone()),
        }
    }
    let (function, arguments) = plain.split_first().ok_or("name a function")?;
    // A format that is not known must stop the call before it is made.
    printed(&Value::Null, format)?;
    let result = host.call_for_host(function, salt_args::parse(arguments)).await;
    let (value, retcode) = result.map_err(|error| error.to_string())?;
    let status =
        if passes_retcode { retcode.try_into().unwrap_or(1) } else { u8::from(retcode != 0) };
    Ok((status, printed(&value, format)?))
}

fn printed(value: &Value, format: &str) -> Result<String, String> {
    let whole = Value::from(map! { "local" => value.clone() });
    let lines = match format {
        "nested" => nested(&whole, 0, ""),
        "json" => vec![serde_json::to_string_pretty(&whole).map_err(|error| error.to_string())?],
        "yaml" => return yaml::dump_portable(&whole).map_err(|error| error.to_string()),
        "txt" => value.to_string().split('\n').map(|line| format!("local: {line}")).collect(),
        "newline_values_only" => value
            .as_list()
            .unwrap_or(std::slice::from_ref(value))
            .iter()
            .map(Value::to_string)
            .collect(),
        "quiet" => Vec::new(),
        _ => return Err(format!("push has no output format '{format}'")),
    };
    Ok(lines.into_iter().map(|line| line + "\n").collect())
}

fn nested(value: &Value, indent: usize, bullet: &str) -> Vec<String> {
    let line = |text: &str| format!("{:indent$}{text}", "");
    match value {
        Value::Map(map) => {
            let entries = map.iter().sorted_by_cached_key(|(key, _)| key.to_string());
            let entries = entries.flat_map(|(key, inner)| {
                [vec![line(&format!("{key}:"))], nested(inner, indent + 4, "")]
            });
            (indent > 0).then(|| line("----------")).into_iter().chain(entries.flatten()).collect()
        }
        Value::List(items) => {
            let item = |inner: &Value| match inner {
                Value::Map(_) | Value::List(_) => {
                    [vec![line("|_")], nested(inner, indent + 2, "- ")].concat()
                }
                _ => nested(inner, indent, "- "),
            };
            items.iter().flat_map(item).collect()
        }
        scalar => {
            let (text, blank) = (scalar.to_string(), " ".repeat(bullet.len()));
            let starts = [bullet].into_iter().chain(std::iter::repeat(&*blank));
            starts.zip(text.lines()).map(|(start, text)| line(&format!("{start}{text}"))).collect()
        }
    }
}

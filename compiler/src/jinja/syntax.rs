//! Jinja's options: from `jinja_env` and `jinja_sls_env`, and from a template's `#jinja2:` line.

use std::borrow::Cow;
use std::collections::BTreeMap;

use minijinja::syntax::SyntaxConfig;
use push_value::{Map, Value};

const OPTIONS: &[&str] = &[
    "block_start_string",
    "block_end_string",
    "variable_start_string",
    "variable_end_string",
    "comment_start_string",
    "comment_end_string",
    "line_statement_prefix",
    "line_comment_prefix",
    "trim_blocks",
    "lstrip_blocks",
    "keep_trailing_newline",
    "newline_sequence",
];

/// The options that are set. A flag that is off counts as not set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Syntax(BTreeMap<&'static str, String>);

impl Syntax {
    pub(super) fn from_opts(opts: &Map, for_sls: bool) -> Self {
        let mut syntax = Self::default();
        let key = if for_sls { "jinja_sls_env" } else { "jinja_env" };
        opts.get(key)
            .and_then(Value::as_map)
            .into_iter()
            .for_each(|options| syntax.set_all(options));
        for (old_key, name) in
            [("jinja_trim_blocks", "trim_blocks"), ("jinja_lstrip_blocks", "lstrip_blocks")]
        {
            if opts.get(old_key).is_some_and(Value::is_truthy) {
                syntax.0.insert(name, String::new());
            }
        }
        syntax
    }

    fn set_all(&mut self, options: &Map) {
        for (key, value) in options {
            let key = key.to_string().to_lowercase();
            match OPTIONS.iter().find(|name| **name == key) {
                Some(name) if value.is_truthy() => self.0.insert(name, value.to_string()),
                Some(name) => self.0.remove(name),
                None => None,
            };
        }
    }

    /// Applies the `#jinja2: {...}` line, and gives the text without it.
    pub(super) fn take_header(&mut self, text: &str) -> Option<String> {
        // An SLS arrives with its `#!` line blanked.
        let has_renderer_line =
            text.starts_with('\n') || text.starts_with("#!") && !text.starts_with("#!/");
        let (before, rest) =
            text.split_at(if has_renderer_line { text.find('\n')? + 1 } else { 0 });
        let rest = rest.strip_prefix("#jinja2:")?;
        let (header, after) = rest.split_once('\n').unwrap_or((rest, ""));
        self.set_all(serde_json::from_str::<Value>(header).ok()?.as_map()?);
        Some([before, after].concat())
    }

    pub(super) fn newline(&self) -> Option<&str> {
        self.0.get("newline_sequence").map(String::as_str).filter(|it| *it != "\n")
    }

    pub(super) fn config(&self) -> Result<SyntaxConfig, minijinja::Error> {
        let text =
            |name, default| self.0.get(name).map_or(Cow::Borrowed(default), |it| it.clone().into());
        SyntaxConfig::builder()
            .block_delimiters(text("block_start_string", "{%"), text("block_end_string", "%}"))
            .variable_delimiters(
                text("variable_start_string", "{{"),
                text("variable_end_string", "}}"),
            )
            .comment_delimiters(
                text("comment_start_string", "{#"),
                text("comment_end_string", "#}"),
            )
            .line_statement_prefix(text("line_statement_prefix", ""))
            .line_comment_prefix(text("line_comment_prefix", ""))
            .trim_blocks(self.0.contains_key("trim_blocks"))
            .lstrip_blocks(self.0.contains_key("lstrip_blocks"))
            .keep_trailing_newline(self.0.contains_key("keep_trailing_newline"))
            .build()
    }
}

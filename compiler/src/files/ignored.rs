//! `file_ignore_glob` and `file_ignore_regex`.

use fancy_regex::Regex;
use push_value::{Map, Value, fnmatch};

/// The paths that the file roots do not serve.
#[derive(Clone, Debug, Default)]
pub struct IgnoredFiles {
    globs: Vec<String>,
    patterns: Vec<Regex>,
}

impl IgnoredFiles {
    pub(crate) fn of(opts: &Map) -> Result<Self, String> {
        let texts = |key| {
            let given = opts.get(key).filter(|it| it.is_truthy()).into_iter();
            given
                .flat_map(|it| it.as_list().unwrap_or(std::slice::from_ref(it)))
                .map(Value::to_string)
        };
        let compile =
            |text: String| Regex::new(&text).map_err(|error| format!("has '{text}': {error}"));
        Ok(Self {
            globs: texts("file_ignore_glob").collect(),
            patterns: texts("file_ignore_regex").map(compile).collect::<Result<_, _>>()?,
        })
    }

    pub(crate) fn contains(&self, path: &str) -> bool {
        self.globs.iter().any(|glob| fnmatch(glob, path))
            || self.patterns.iter().any(|pattern| pattern.is_match(path).unwrap_or(true))
    }
}

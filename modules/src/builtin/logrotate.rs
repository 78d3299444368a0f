//! One directive of logrotate's configuration. All other lines stay as they are.

use std::path::{Path, PathBuf};

use push_value::{Value, map};

use super::define;
use crate::args::Arguments;
use crate::edit::{Draft, WriteOptions};
use crate::facts::{Aspect, Facts, Needs, PlanError};
use crate::fs::{Kind, Text};
use crate::plan::{Definition, Plan, State};

pub(crate) const STATES: &[Definition] = &[define!(
    "logrotate.set",
    "Sets a directive of logrotate, for all logs or for one.",
    Directive::parse
)];

const SCRIPTS: [&str; 5] = ["firstaction", "lastaction", "postrotate", "preremove", "prerotate"];

struct Directive {
    file: String,
    /// The log whose block it is in.
    log: Option<String>,
    name: String,
    /// `True` for a directive that stands alone, and `False` for none.
    value: Value,
}

/// A configuration file, and the numbers of the lines that hold its directives.
struct Config {
    path: PathBuf,
    text: Text,
    lines: Vec<String>,
    global: Vec<usize>,
    blocks: Vec<Block>,
}

#[derive(Default)]
struct Block {
    logs: Vec<String>,
    directives: Vec<usize>,
    /// The line of its closing brace.
    end: usize,
}

impl Directive {
    fn parse(arguments: &mut Arguments) -> Self {
        let key = arguments.required("key", "The directive, or with `setting` the path of a log.");
        let value = arguments.required_value("value", "Its value, or with `setting` the directive. `True` and `False` add and remove one that has none.");
        let (log, name, value) = match arguments.value("setting", "The value of a log's directive.")
        {
            Some(setting) => (Some(key), value.to_string(), setting.clone()),
            None => (None, key, value),
        };
        if SCRIPTS.contains(&&*name) || format!("{log:?}{name}{value}").contains(['\n', '{', '}']) {
            arguments.reject("value", "only a directive of one line can be set");
        }
        let file = arguments.text(
            "conf_file",
            "By default `/etc/logrotate.conf`. The files that it includes count too.",
        );
        Self { file: file.unwrap_or("/etc/logrotate.conf".into()), log, name, value }
    }

    /// The main file comes first.
    fn configs(&self, facts: &Facts) -> Result<Vec<Config>, PlanError> {
        let main = Config::read(facts, facts.absolute(&self.file)?)?;
        let mut paths = Vec::new();
        for included in main.global.iter().filter_map(|at| argument_of("include", &main.lines[*at]))
        {
            let included = Path::new(included);
            if facts.is_folder(included)? {
                let below = facts.descendants(&facts.real_path(included)?)?.into_iter();
                let files =
                    below.filter(|(path, kind)| *kind == Kind::File && path.iter().count() == 1);
                paths.extend(files.map(|(path, _)| included.join(path)));
            } else if facts.is_file(included)? {
                paths.push(included.into());
            }
        }
        let mut configs = vec![main];
        PlanError::for_each(paths, |path| Config::read(facts, path).map(|it| configs.push(it)))?;
        Ok(configs)
    }

    /// The lines of `config` that set it, and where a new one would go. `None` without its block.
    fn places(&self, config: &Config) -> Option<(Vec<usize>, usize)> {
        let (candidates, end) = match &self.log {
            None => (&config.global, 0),
            Some(log) => config
                .blocks
                .iter()
                .rfind(|it| it.logs.contains(log))
                .map(|it| (&it.directives, it.end))?,
        };
        let own =
            candidates.iter().filter(|at| argument_of(&self.name, &config.lines[**at]).is_some());
        Some((own.copied().collect(), end))
    }

    fn line(&self, indent: &str) -> Option<String> {
        match &self.value {
            Value::Bool(true) => Some(format!("{indent}{}", self.name)),
            Value::Bool(false) | Value::Null => None,
            value => Some(format!("{indent}{} {value}", self.name).trim_end().to_owned()),
        }
    }
}

impl Config {
    fn read(facts: &Facts, path: PathBuf) -> Result<Self, PlanError> {
        let text = facts
            .text(&path)?
            .ok_or_else(|| PlanError::failed(format!("there is no file {}", path.display())))?;
        let lines: Vec<_> = text.as_str().lines().map(str::to_owned).collect();
        let (mut global, mut blocks, mut block) = (Vec::new(), Vec::new(), Block::default());
        let (mut is_in_script, mut is_in_block) = (false, false);
        for (at, line) in lines.iter().map(|line| line.trim()).enumerate() {
            if is_in_script || SCRIPTS.contains(&line) {
                is_in_script = line != "endscript";
            } else if line.starts_with('}') {
                block.end = at;
                blocks.push(std::mem::take(&mut block));
                is_in_block = false;
            } else if line.starts_with(char::is_alphabetic) {
                if is_in_block { &mut block.directives } else { &mut global }.push(at);
            } else if !is_in_block && !line.starts_with('#') {
                is_in_block = line.ends_with('{');
                block.logs.extend(shlex::split(line.trim_end_matches('{')).unwrap_or_default());
            }
        }
        Ok(Self { path, text, lines, global, blocks })
    }
}

fn argument_of<'l>(directive: &str, line: &'l str) -> Option<&'l str> {
    let rest = line.trim().strip_prefix(directive)?;
    (rest.is_empty() || rest.starts_with([' ', '\t', '=']))
        .then(|| rest.trim_start_matches([' ', '\t', '=']))
}

fn value_of(argument: Option<&str>) -> Value {
    match argument {
        None => false.into(),
        Some("") => true.into(),
        Some(text) => text.parse().map_or_else(
            |_| text.split_whitespace().collect::<Vec<_>>().join(" ").into(),
            Value::Int,
        ),
    }
}

impl State for Directive {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.file(Aspect::Content, &self.file);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let configs = self.configs(facts)?;
        let has_it = |config: &&Config| {
            self.places(config).is_some_and(|(own, _)| self.log.is_some() || !own.is_empty())
        };
        let config = configs.iter().rfind(has_it).unwrap_or(&configs[0]);
        let (mut lines, places) = (config.lines.clone(), self.places(config));
        let last = places.as_ref().and_then(|(own, _)| own.last().copied());
        let old = value_of(last.and_then(|at| argument_of(&self.name, &lines[at])));
        let new = value_of(self.line("").as_deref().and_then(|line| argument_of(&self.name, line)));
        let (mut draft, subject) = (Draft::new(facts), format!("The directive {}", self.name));
        if old.repr().to_string() == new.repr().to_string() {
            return Ok(Plan::update(draft, &subject, map! {}));
        }
        match (places, last, self.line("")) {
            (Some((own, _)), _, None) => {
                own.into_iter().rev().for_each(|at| drop(lines.remove(at)))
            }
            (_, Some(at), Some(line)) => {
                lines[at] =
                    lines[at].chars().take_while(|it| it.is_whitespace()).collect::<String>()
                        + &line
            }
            (Some((_, end)), ..) => drop(
                lines.splice(end..end, self.line(if self.log.is_some() { "    " } else { "" })),
            ),
            (None, ..) => {
                let log = self.log.as_deref().unwrap_or_default();
                let opening =
                    if log.contains(' ') { format!("\"{log}\" {{") } else { format!("{log} {{") };
                lines.extend([opening].into_iter().chain(self.line("    ")).chain(["}".into()]));
            }
        }
        draft.rewrite(&config.path, config.text.encode_lines(&lines), &WriteOptions::default())?;
        Ok(Plan::update(draft, &subject, map! { "old" => old, "new" => new }))
    }
}

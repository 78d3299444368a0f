//! `file.find`.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use push_compiler::regex::{Flags, Regex, escape};
use push_value::Value;

use crate::args::{Arguments, Function};
use crate::builtin::file::walk::{Walk, Walked, size, with_paths};
use crate::builtin::shell::located;
use crate::host::{Action, Host};
use crate::result::Error;

pub(crate) const FUNCTIONS: &[Function] = &[Function::new(
    "file.find(path, *args)",
    "The paths at and below `path` that meet all the criteria, sorted.",
    |arguments| {
        let search = Search::parse(arguments);
        Action::new(|host| async move { search.run(&host).await })
    },
)];

const FIELDS: [&str; 8] = ["path", "name", "size", "type", "mode", "mtime", "user", "group"];
const UNITS: [(char, f64); 5] =
    [('w', 604_800.0), ('d', 86_400.0), ('h', 3600.0), ('m', 60.0), ('s', 1.0)];

/// Takes an entry and the present time.
type Criterion = Box<dyn Fn(&Walked, i64) -> bool + Send + Sync>;

struct Search {
    pattern: String,
    names: Vec<Regex>,
    criteria: Vec<Criterion>,
    depths: (usize, Option<u32>),
    fields: Vec<String>,
    deletes: bool,
}

impl Search {
    fn parse(arguments: &mut Arguments) -> Self {
        arguments.unsupported(&["exec", "grep", "test"]);
        let words = arguments.list("args", "`delete` stands for `delete=f`.");
        let deleted =
            arguments.text("delete", "Remove what is of these types, or with `a` of any.");
        let deleted = deleted.or(words.iter().any(|it| it == "delete").then(|| "f".into()));
        let mut criteria: Vec<Criterion> = Vec::new();
        let types = arguments.text("type", "Letters as for `find`: `f`, `d`, `l` and so on.");
        for types in types.into_iter().chain(deleted.clone().filter(|it| !it.contains('a'))) {
            criteria.push(Box::new(move |it, _| types.contains(it.kind)));
        }
        let mut list = |name, about| {
            arguments
                .text(name, about)
                .map(|it| it.replace(',', " ").split_whitespace().map(str::to_owned).collect_vec())
        };
        let (users, groups) =
            (list("owner", "Users, by name or number."), list("group", "Groups, likewise."));
        let fields = list(
            "print",
            "What to give of each: `path` (the default), `name`, `size`, `type`, `mode`, `mtime`, `user`, `group`.",
        );
        let is_among = |own: &[String], wanted: &Option<Vec<String>>| {
            wanted.as_ref().is_none_or(|all| own.iter().any(|it| all.contains(it)))
        };
        criteria.push(Box::new(move |it, _| {
            is_among(&it.user, &users) && is_among(&it.group, &groups)
        }));
        if let Some(field) = fields.iter().flatten().find(|it| !FIELDS.contains(&it.as_str())) {
            arguments.refuse("print", format!("push cannot print `{field}`"));
        }
        criteria.extend(arguments.typed(
            "size",
            "Such as `+1m` for at least, or `-10k` for at most.",
            "a size",
            by_size,
        ));
        criteria.extend(arguments.typed(
            "mtime",
            "An age such as `1w2d`: at least that, or with `-` at most.",
            "an age",
            by_age,
        ));
        Self {
            pattern: arguments.required("path", "A path, or a glob."),
            names: name_patterns(arguments),
            criteria,
            depths: (
                arguments.number("mindepth", "Only from this depth down.").unwrap_or(0),
                arguments.number("maxdepth", "Only down to this depth."),
            ),
            fields: fields.unwrap_or(vec!["path".into()]),
            deletes: deleted.is_some(),
        }
    }

    async fn run(&self, host: &Host) -> Result<Value, Error> {
        let pattern = located(host, &self.pattern).await?;
        let output = host
            .run(&push_transport::Command::script(Walk::matching(&pattern, self.depths.1)))
            .await?;
        let walk = Walk::read(&output.stdout).map_err(Error::failed)?.filter(|_| !output.truncated);
        let walk = walk
            .ok_or_else(|| Error::Failed(format!("cannot list {pattern} within --max-output")))?;
        let shallowest = Path::new(&pattern).components().count() + self.depths.0;
        let is_wanted = |(path, entry): &(&PathBuf, &Walked)| {
            let name = name_of(path);
            path.components().count() >= shallowest
                && self
                    .names
                    .iter()
                    .all(|it| it.match_start(&name).is_ok_and(|found| found.is_some()))
                && self.criteria.iter().all(|holds| holds(entry, walk.now))
        };
        let found = walk.entries.iter().filter(is_wanted).collect_vec();
        if self.deletes {
            host.run_tool(with_paths(&["rm", "-rf"], found.iter().map(|(path, _)| *path))).await?;
        }
        let rows = found
            .into_iter()
            .map(|(path, entry)| self.fields.iter().map(|it| field(it, path, entry)).collect_vec());
        let key =
            |row: &Vec<Value>| row.iter().map(|it| (it.as_int(), it.to_string())).collect_vec();
        let single =
            |row: Vec<Value>| row.into_iter().exactly_one().unwrap_or_else(Iterator::collect);
        Ok(rows.sorted_by_cached_key(key).map(single).collect())
    }
}

fn name_patterns(arguments: &mut Arguments) -> Vec<Regex> {
    let kinds = [
        ("name", "A glob for the name."),
        ("iname", "The same, in any case."),
        ("regex", "A regular expression that the name starts with."),
        ("iregex", "The same, in any case."),
    ];
    let read = |(name, about): (&'static str, _)| {
        let mut source = arguments.text(name, about)?;
        if name.ends_with("name") {
            // As in Salt, brackets keep their meaning.
            source = source.replace('.', &escape(".")).replace('?', ".?").replace('*', ".*") + "$";
        }
        let flags = Flags { ignore_case: name.starts_with('i'), ..Flags::default() };
        Regex::new(&source, flags).map_err(|error| arguments.reject(name, error.to_string())).ok()
    };
    kinds.into_iter().filter_map(read).collect()
}

fn by_size(given: &Value) -> Option<Criterion> {
    let text = given.to_string();
    let (bytes, unit) = size(text.trim_start_matches(['+', '-']))?;
    let sizes = match text.chars().next()? {
        '+' => bytes..=u64::MAX,
        '-' => 0..=bytes,
        _ => bytes..=bytes.saturating_add(unit - 1),
    };
    Some(Box::new(move |it, _| sizes.contains(&it.size)))
}

fn by_age(given: &Value) -> Option<Criterion> {
    let (text, mut seconds) = (given.to_string().to_lowercase(), 0.0);
    for part in text.trim_start_matches(['+', '-']).split_inclusive(char::is_alphabetic) {
        let number = part.trim_end_matches(char::is_alphabetic);
        let letter = part[number.len()..].chars().next().unwrap_or('d');
        seconds += number.parse::<f64>().ok()? * UNITS.into_iter().find(|(it, _)| *it == letter)?.1;
    }
    let is_at_most = text.starts_with('-');
    Some(Box::new(move |it, now| {
        let age = (now - it.mtime) as f64;
        if is_at_most { age <= seconds } else { age >= seconds }
    }))
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn field(name: &str, path: &Path, entry: &Walked) -> Value {
    match name {
        "name" => name_of(path).into(),
        "size" => entry.size.into(),
        "type" => entry.kind.to_string().into(),
        "mode" => entry.mode.into(),
        "mtime" => entry.mtime.into(),
        "user" => (&entry.user[1]).into(),
        "group" => (&entry.group[1]).into(),
        _ => path.display().to_string().into(),
    }
}

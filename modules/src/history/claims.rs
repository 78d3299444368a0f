//! What the states of a graph name. When in doubt a thing counts as named, since what is not may be
//! removed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use push_compiler::Chunk;
use push_value::Value;

use crate::fs::Item;
use crate::host::record::{AccountEntry, AccountKind, Entry, PathEntry};

#[derive(Clone, PartialEq, Eq, Hash)]
enum Claim {
    /// A state names it, or something below it.
    Path(PathBuf),
    /// A state fills it.
    Tree(PathBuf),
    /// A state of `file` has this as its `name`.
    Name(String),
    User(String),
    Group(String),
    Package(String),
    /// A key or a cron job of a user. Without a name, any of that user's.
    Item {
        module: &'static str,
        user: String,
        name: Option<String>,
    },
}

pub(super) struct Claims<'g>(HashMap<Claim, Vec<&'g Chunk>>);

impl<'g> Claims<'g> {
    pub(super) fn of(chunks: impl IntoIterator<Item = &'g Chunk>) -> Self {
        let mut all = HashMap::<_, Vec<&Chunk>>::new();
        for chunk in chunks {
            for claim in claims(chunk) {
                let claimants = all.entry(claim).or_default();
                if claimants
                    .last()
                    .is_none_or(|last| (&last.sls, &last.saltenv) != (&chunk.sls, &chunk.saltenv))
                {
                    claimants.push(chunk);
                }
            }
        }
        Self(all)
    }

    /// At least one chunk for each SLS that names it. `name` is that of the state that created it.
    pub(super) fn claimants(&self, entry: &Entry, name: &str) -> Vec<&'g Chunk> {
        let trees =
            |path: &Path| path.ancestors().map(|it| Claim::Tree(it.to_owned())).collect_vec();
        let claims = match entry {
            Entry::Path(PathEntry { path, .. }) => {
                [trees(path), vec![Claim::Path(path.clone()), Claim::Name(name.to_owned())]]
                    .concat()
            }
            Entry::Account(AccountEntry { kind: AccountKind::User, name, .. }) => {
                vec![Claim::User(name.clone())]
            }
            // A user's own group goes with the user.
            Entry::Account(AccountEntry { name, after, .. }) => {
                let gid = after.as_ref().and_then(|it| it.get("gid")).map(Value::to_string);
                let names = gid.into_iter().chain([name.clone()]);
                names.map(Claim::Group).chain([Claim::User(name.clone())]).collect()
            }
            Entry::Package { name, .. } => vec![Claim::Package(package_stem(name))],
            Entry::Item { file, item: Item { user, name, .. } } => {
                let module = if file.is_some() { "ssh_auth" } else { "cron" };
                let own = [None, Some(name.clone())].map(|name| Claim::Item {
                    module,
                    user: user.clone(),
                    name,
                });
                own.into_iter()
                    .chain(file.iter().map(|file| Claim::Name(file.display().to_string())))
                    .collect()
            }
            _ => Vec::new(),
        };
        claims.iter().filter_map(|claim| self.0.get(claim)).flatten().copied().collect()
    }

    /// The named paths that may lead to `path` through a link, as they end alike.
    pub(super) fn spellings(&self, path: &Path) -> impl Iterator<Item = &Path> {
        self.0.keys().filter_map(move |claim| match claim {
            Claim::Path(other) if other.file_name() == path.file_name() => Some(other.as_path()),
            _ => None,
        })
    }
}

fn claims(chunk: &Chunk) -> Vec<Claim> {
    let name = chunk.name.to_string();
    let words = |keys: &[&str]| {
        let mut found = Vec::new();
        keys.iter()
            .filter_map(|key| chunk.arguments.get(*key))
            .for_each(|value| collect(value, &mut found));
        found
    };
    let mut all = vec![name.clone()];
    let others = chunk.arguments.iter().filter(|(key, _)| key.as_str() != Some("contents"));
    others.for_each(|(_, value)| collect(value, &mut all));
    let paths = all.iter().filter(|it| it.starts_with('/')).map(Path::new);

    let mut claims =
        paths.clone().flat_map(Path::ancestors).map(|it| Claim::Path(it.to_owned())).collect_vec();
    claims.extend(
        words(&["user", "owner", "runas", "members", "addusers"]).into_iter().map(Claim::User),
    );
    claims.extend(
        words(&["group", "gid", "groups", "optional_groups"]).into_iter().map(Claim::Group),
    );
    let item = |module, name| {
        let user = chunk.arguments.get("user").map_or("root".into(), Value::to_string);
        Claim::Item { module, user, name }
    };
    match (chunk.state.as_str(), chunk.function.as_str()) {
        ("file", "recurse" | "copy" | "rename") | ("archive" | "git", _) => {
            claims.extend(paths.map(|path| Claim::Tree(path.to_owned())));
        }
        ("user", _) => claims.push(Claim::User(name.clone())),
        ("group", _) => claims.push(Claim::Group(name.clone())),
        ("pkg", _) => {
            let names = words(&["pkgs", "sources"]).into_iter().chain([name.clone()]);
            claims.extend(names.map(|name| Claim::Package(package_stem(&name))));
        }
        ("cron", "file") => claims.push(item("cron", None)),
        ("cron", _) => {
            let names = words(&["identifier"]).into_iter().chain([name.trim().to_owned()]);
            claims.extend(names.map(|name| item("cron", Some(name))));
        }
        ("ssh_auth", _) if chunk.arguments.contains_key("source") => {
            claims.push(item("ssh_auth", None))
        }
        ("ssh_auth", _) => {
            let keys = all.iter().flat_map(|text| text.split_whitespace());
            claims.extend(keys.map(|key| item("ssh_auth", Some(key.to_owned()))));
        }
        _ => {}
    }
    claims.extend((chunk.state == "file").then_some(Claim::Name(name)));
    claims
}

/// Every key and scalar, as text.
fn collect(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::List(items) => items.iter().for_each(|item| collect(item, found)),
        Value::Map(map) => {
            map.iter().flat_map(|(key, value)| [key, value]).for_each(|it| collect(it, found))
        }
        scalar => found.push(scalar.to_string()),
    }
}

/// Without an architecture, a version or a repository.
fn package_stem(name: &str) -> String {
    name.split([':', '=', '@', '/']).next().unwrap_or(name).to_owned()
}

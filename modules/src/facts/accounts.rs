//! Users and groups, as the host's name service knows them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use push_transport::{Library, Reply, Script};

use super::{Fact, Facts, Stop};

static ACCOUNTS: Library = Library::new("accounts", include_str!("accounts.sh"));

#[derive(Clone, Debug)]
pub(crate) struct User {
    pub(crate) uid: u32,
    pub(crate) gid: u32,
    pub(crate) home: PathBuf,
}

#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub(crate) gid: u32,
}

/// The user with this name or number.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct UserNamed(pub(crate) String);

/// The group with this name or number.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct GroupNamed(pub(crate) String);

impl Facts {
    pub(crate) fn user(&self, name: &str) -> Result<Option<&User>, Stop> {
        self.get(&UserNamed(name.to_owned())).map(Option::as_ref)
    }

    pub(crate) fn group(&self, name: &str) -> Result<Option<&Group>, Stop> {
        self.get(&GroupNamed(name.to_owned())).map(Option::as_ref)
    }
}

impl Fact for UserNamed {
    type Value = Option<User>;

    fn scripts(batch: &[Self]) -> Vec<Script> {
        vec![look_up("passwd").args(batch.iter().map(|user| &user.0))]
    }

    fn read(batch: &[Self], replies: &[Reply]) -> Result<Vec<Self::Value>, String> {
        entries(
            batch.iter().map(|user| &user.0),
            replies,
            |fields| match fields {
                [_name, _, uid, gid, _gecos, home, _shell] => Some(User {
                    uid: uid.parse().ok()?,
                    gid: gid.parse().ok()?,
                    home: home.into(),
                }),
                _ => None,
            },
        )
    }

    fn depends_on(path: &Path) -> bool {
        defines_accounts(path)
    }
}

impl Fact for GroupNamed {
    type Value = Option<Group>;

    fn scripts(batch: &[Self]) -> Vec<Script> {
        vec![look_up("group").args(batch.iter().map(|group| &group.0))]
    }

    fn read(batch: &[Self], replies: &[Reply]) -> Result<Vec<Self::Value>, String> {
        entries(
            batch.iter().map(|group| &group.0),
            replies,
            |fields| match fields {
                [_name, _, gid, _members] => Some(Group {
                    gid: gid.parse().ok()?,
                }),
                _ => None,
            },
        )
    }

    fn depends_on(path: &Path) -> bool {
        defines_accounts(path)
    }
}

fn look_up(database: &str) -> Script {
    Script::call(&ACCOUNTS, "accounts").arg(database)
}

/// Both databases have the name first and the number third; the first entry for a key counts.
fn entries<'a, T>(
    keys: impl Iterator<Item = &'a String>,
    replies: &[Reply],
    parse: impl Fn(&[&str]) -> Option<T>,
) -> Result<Vec<Option<T>>, String> {
    let text: String = replies.iter().map(Reply::text).collect();
    if !replies.iter().all(Reply::succeeded) {
        return Err(format!("cannot look up users and groups: {}", text.trim()));
    }
    let rows: Vec<Vec<&str>> = text.lines().map(|line| line.split(':').collect()).collect();
    let index: HashMap<&str, &[&str]> = (rows.iter().rev())
        .flat_map(|row| [0, 2].map(|column| Some((*row.get(column)?, row.as_slice()))))
        .flatten()
        .collect();
    Ok(keys
        .map(|key| index.get(key.as_str()).and_then(|row| parse(row)))
        .collect())
}

/// By the last name alone, since modules of the name service keep such files outside `/etc` too.
fn defines_accounts(path: &Path) -> bool {
    ["etc", "passwd", "group", "nsswitch.conf"]
        .iter()
        .any(|name| path.ends_with(name))
}

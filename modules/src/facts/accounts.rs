//! Users and groups, as the host's name service knows them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use push_transport::{Library, Reply, Script};
use push_value::{Map, map};
use serde::{Deserialize, Serialize};

use super::{Fact, Facts, PlanError, Recheck};

static ACCOUNTS: Library = Library::new("accounts", include_str!("accounts.sh"));

#[derive(Clone, Debug)]
pub(crate) struct User {
    pub(crate) name: String,
    pub(crate) passwd: String,
    pub(crate) uid: u32,
    pub(crate) gid: u32,
    pub(crate) gecos: String,
    pub(crate) home: PathBuf,
    pub(crate) shell: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub(crate) name: String,
    pub(crate) passwd: String,
    pub(crate) gid: u32,
    pub(crate) members: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Shadow {
    pub(crate) hash: String,
    /// Last change, minimum, maximum, warning, inactivity and expiry; -1 where there is none.
    pub(crate) days: [i64; 6],
}

/// The user with this name or number.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct UserNamed(pub(crate) String);

/// The group with this name or number.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct GroupNamed(pub(crate) String);

/// The password entry of this user, which only root can see.
#[derive(Clone, PartialEq, Eq, Hash)]
struct ShadowOf(String);

/// The groups that can be listed: one process tells the memberships of any number of users.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct AllGroups;

impl Facts {
    pub(crate) fn user(&self, name: &str) -> Result<Option<&User>, PlanError> {
        let user = self.get(&UserNamed(name.to_owned()))?.as_ref();
        self.host
            .observe_secret(|| (format!("user {name}"), user.map(User::line).unwrap_or_default()));
        Ok(user)
    }

    pub(crate) fn group(&self, name: &str) -> Result<Option<&Group>, PlanError> {
        let group = self.get(&GroupNamed(name.to_owned()))?.as_ref();
        self.host.observe_secret(|| {
            (format!("group {name}"), group.map(Group::line).unwrap_or_default())
        });
        Ok(group)
    }

    pub(crate) fn shadow(&self, user: &str) -> Result<Option<&Shadow>, PlanError> {
        let shadow = self.get(&ShadowOf(user.to_owned()))?.as_ref();
        let fields = shadow.map(|shadow| (&shadow.hash, shadow.days));
        self.host.observe_secret(|| (format!("the password of {user}"), format!("{fields:?}")));
        Ok(shadow)
    }

    pub(crate) fn all_groups(&self) -> Result<&[Group], PlanError> {
        self.get(&AllGroups).map(Vec::as_slice)
    }
}

impl User {
    /// The parts of the GECOS field, as Salt names them.
    pub(crate) const GECOS: [&str; 5] =
        ["fullname", "roomnumber", "workphone", "homephone", "other"];

    pub(crate) fn parse(row: &[&str]) -> Option<Self> {
        let &[name, passwd, uid, gid, gecos, home, shell] = row else {
            return None;
        };
        Some(Self {
            name: name.into(),
            passwd: passwd.into(),
            uid: uid.parse().ok()?,
            gid: gid.parse().ok()?,
            gecos: gecos.into(),
            home: home.into(),
            shell: shell.into(),
        })
    }

    fn line(&self) -> String {
        let Self { name, passwd, uid, gid, gecos, home, shell } = self;
        format!("{name}:{passwd}:{uid}:{gid}:{gecos}:{}:{shell}\n", home.display())
    }

    pub(crate) fn gecos_parts(&self) -> [&str; 5] {
        let mut parts = self.gecos.splitn(5, ',');
        std::array::from_fn(|_| parts.next().unwrap_or_default())
    }

    pub(crate) fn is_in(&self, group: &Group) -> bool {
        group.gid == self.gid || group.members.contains(&self.name)
    }

    /// What Salt's `user.info` returns.
    pub(crate) fn info(&self, all_groups: &[Group]) -> Map {
        let groups = all_groups.iter().filter(|group| self.is_in(group));
        let mut info = map! {
            "gid" => self.gid,
            "groups" => groups.map(|group| &group.name).sorted().dedup().collect_vec(),
            "home" => self.home.display().to_string(),
            "name" => &self.name,
            "passwd" => &self.passwd,
            "shell" => &self.shell,
            "uid" => self.uid,
        };
        info.extend(Map::from_iter(Self::GECOS.into_iter().zip(self.gecos_parts())));
        info
    }
}

impl Group {
    pub(crate) fn parse(row: &[&str]) -> Option<Self> {
        let &[name, passwd, gid, members] = row else {
            return None;
        };
        Some(Self {
            name: name.into(),
            passwd: passwd.into(),
            gid: gid.parse().ok()?,
            members: members.split_terminator(',').map(str::to_owned).collect(),
        })
    }

    fn line(&self) -> String {
        format!("{}:{}:{}:{}\n", self.name, self.passwd, self.gid, self.members.join(","))
    }

    /// What Salt's `group.info` returns.
    pub(crate) fn info(&self) -> Map {
        map! {
            "name" => &self.name,
            "passwd" => &self.passwd,
            "gid" => self.gid,
            "members" => self.members.clone(),
        }
    }
}

impl Shadow {
    fn parse(row: &[&str]) -> Option<Self> {
        let day = |column: usize| row.get(column).and_then(|days| days.parse().ok());
        Some(Self {
            hash: (*row.get(1)?).to_owned(),
            days: std::array::from_fn(|index| day(index + 2).unwrap_or(-1)),
        })
    }
}

/// Makes a key a fact that is looked up in a database, by any of the given columns.
macro_rules! looked_up {
    ($key:ty => $entry:ty, $database:literal, $columns:expr $(, $line:expr)?) => {
        impl Fact for $key {
            type Value = Option<$entry>;

            fn scripts(batch: &[Self]) -> Vec<Script> {
                vec![look_up($database).args(batch.iter().map(|key| &key.0))]
            }

            fn read(batch: &[Self], replies: &[Reply]) -> Result<Vec<Self::Value>, String> {
                let text = listing(replies)?;
                let index = index(&text, &$columns);
                let entry = |key: &Self| <$entry>::parse(index.get(key.0.as_str())?);
                Ok(batch.iter().map(entry).collect())
            }

            fn depends_on(path: &Path) -> bool {
                defines_accounts(path)
            }

            $(fn recheck(&self, entry: &Self::Value) -> Option<Recheck> {
                let printed = entry.as_ref().map($line).unwrap_or_default();
                Some(Recheck::Lookup { script: look_up($database), key: self.0.clone(), printed })
            })?
        }
    };
}

looked_up!(UserNamed => User, "passwd", [0, 2], User::line);
looked_up!(GroupNamed => Group, "group", [0, 2], Group::line);
looked_up!(ShadowOf => Shadow, "shadow", [0]);

impl Fact for AllGroups {
    type Value = Vec<Group>;

    fn scripts(_: &[Self]) -> Vec<Script> {
        vec![look_up("group")]
    }

    fn read(_: &[Self], replies: &[Reply]) -> Result<Vec<Self::Value>, String> {
        let text = listing(replies)?;
        Ok(vec![rows(&text).filter_map(|row| Group::parse(&row)).collect()])
    }

    fn depends_on(path: &Path) -> bool {
        defines_accounts(path)
    }

    fn recheck(&self, groups: &Vec<Group>) -> Option<Recheck> {
        let listing = Reply::of(groups.iter().map(Group::line).join(""));
        Some(Recheck::Script(look_up("group").expecting(&listing)))
    }
}

fn look_up(database: &str) -> Script {
    Script::call(&ACCOUNTS, "accounts").arg(database)
}

fn listing(replies: &[Reply]) -> Result<String, String> {
    let text: String = replies.iter().map(Reply::text).collect();
    if !replies.iter().all(Reply::succeeded) {
        return Err(format!("cannot look up users and groups: {}", text.trim()));
    }
    Ok(text)
}

fn rows(text: &str) -> impl DoubleEndedIterator<Item = Vec<&str>> {
    text.lines().map(|line| line.split(':').collect())
}

/// The first entry for a key counts.
fn index<'t>(text: &'t str, columns: &[usize]) -> HashMap<&'t str, Vec<&'t str>> {
    let keyed = rows(text).rev().cartesian_product(columns);
    keyed.filter_map(|(row, column)| Some((*row.get(*column)?, row))).collect()
}

/// By the last name alone, since modules of the name service keep such files outside `/etc` too.
fn defines_accounts(path: &Path) -> bool {
    ["etc", "passwd", "group", "shadow", "nsswitch.conf"].iter().any(|name| path.ends_with(name))
}

//! One thing that a run has changed, with what it takes to change it back.

use std::collections::BTreeMap;
use std::path::PathBuf;

use push_value::Value;
use serde::{Deserialize, Serialize};

use crate::fs::{Item, Kind, Snapshot};

/// What makes a new user the one that was created. Groups and passwords change in the course of use.
const USER_IDENTITY: [&str; 5] = ["uid", "gid", "home", "shell", "fullname"];

/// Arguments of a state, by name.
pub(crate) type Settings = BTreeMap<String, Value>;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    Path(PathEntry),
    Move {
        from: PathBuf,
        to: PathBuf,
    },
    Account(AccountEntry),
    /// A version is empty where the package is absent.
    Package {
        name: String,
        before: String,
        after: String,
    },
    /// `inverse` is the state function that gives what there was before, such as `service.dead`.
    Service {
        name: String,
        inverse: String,
        runtime: bool,
    },
    Crontab {
        user: String,
        #[serde(with = "push_value::exact")]
        before: Vec<u8>,
        /// The digest of the new table.
        after: String,
    },
    /// In a file, or else in its user's crontab. Another entry has the change of the whole.
    Item {
        file: Option<PathBuf>,
        item: Item,
    },
    /// Such as a command.
    NoInverse,
}

/// A side is `None` where nothing is at the path.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct PathEntry {
    pub(crate) path: PathBuf,
    pub(crate) before: Option<Snapshot>,
    pub(crate) after: Option<Snapshot>,
    /// If the change ends what was there: the name of the folder in which the host was asked to keep it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) kept: Option<String>,
    /// The file keeps its inode.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) in_place: bool,
}

/// A side is `None` where there is no such account.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct AccountEntry {
    pub(crate) kind: AccountKind,
    pub(crate) name: String,
    pub(crate) before: Option<Settings>,
    pub(crate) after: Option<Settings>,
    /// The id of a group that had the name of a new user already. `userdel` would remove it too.
    pub(crate) namesake: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum AccountKind {
    User,
    Group,
}

impl AccountKind {
    pub(crate) fn word(self) -> &'static str {
        if self == Self::User { "user" } else { "group" }
    }
}

impl PathEntry {
    /// Of what there was before, the parts that the change has touched.
    pub(crate) fn wanted(&self) -> Option<Snapshot> {
        let before = self.before.clone()?;
        let content = before.content.clone().filter(|_| self.kept.is_some());
        Some(match &self.after {
            Some(after) if self.kept.is_none() || self.in_place => Snapshot {
                uid: after.uid.and(before.uid),
                gid: after.gid.and(before.gid),
                // A new owner clears the set-id bits.
                mode: after.mode.or(after.uid).or(after.gid).and(before.mode),
                content,
                ..before
            },
            _ => Snapshot { content, ..before },
        })
    }
}

impl AccountEntry {
    /// The settings that the change is about.
    pub(crate) fn keys(&self) -> Vec<&str> {
        match (&self.before, &self.after) {
            (Some(before), Some(after)) => before
                .iter()
                .filter(|(key, old)| after.get(*key) != Some(old))
                .map(|(key, _)| &**key)
                .collect(),
            _ if self.kind == AccountKind::User => USER_IDENTITY.to_vec(),
            _ => vec!["gid", "members"],
        }
    }

    pub(crate) fn new(
        kind: AccountKind,
        name: &str,
        before: Option<Settings>,
        after: Option<Settings>,
    ) -> Self {
        Self { kind, name: name.to_owned(), before, after, namesake: None }
    }
}

impl Entry {
    /// What it is about, such as `/etc/motd` or `user deploy`.
    pub(crate) fn subject(&self) -> String {
        match self {
            Self::Path(PathEntry { path, .. }) | Self::Move { to: path, .. } => {
                path.display().to_string()
            }
            Self::Account(AccountEntry { kind, name, .. }) => format!("{} {name}", kind.word()),
            Self::Package { name, .. } => format!("package {name}"),
            Self::Service { name, .. } => format!("service {name}"),
            Self::Crontab { user, .. } => format!("the crontab of {user}"),
            Self::Item { file: Some(file), .. } => format!("a key in {}", file.display()),
            Self::Item { item, .. } => format!("an entry in the crontab of {}", item.user),
            Self::NoInverse => String::new(),
        }
    }

    /// The same for all entries that [`Self::absorb`] can join.
    pub(crate) fn key(&self) -> String {
        let detail = match self {
            Self::Item { item, .. } => &item.name,
            Self::Service { inverse, .. } => match inverse.as_str() {
                "service.running" | "service.dead" => "activity",
                "service.enabled" | "service.disabled" => "boot",
                _ => "mask",
            },
            _ => "",
        };
        format!("{}\0{detail}", self.subject())
    }

    pub(crate) fn is_creation(&self) -> bool {
        match self {
            Self::Path(entry) => entry.before.is_none() && entry.after.is_some(),
            Self::Account(entry) => entry.before.is_none() && entry.after.is_some(),
            Self::Package { before, after, .. } => before.is_empty() && !after.is_empty(),
            Self::Item { item, .. } => item.is_new && item.text.is_some(),
            _ => false,
        }
    }

    pub(crate) fn is_removal(&self) -> bool {
        match self {
            Self::Path(entry) => entry.after.is_none(),
            Self::Account(entry) => entry.after.is_none(),
            Self::Package { after, .. } => after.is_empty(),
            Self::Item { item, .. } => item.text.is_none(),
            _ => false,
        }
    }

    /// The folders that it removes, moves or replaces with all that they hold.
    pub(crate) fn whole_folders(&self) -> Vec<&PathBuf> {
        let is_folder = |side: &Snapshot| side.kind == Some(Kind::Folder);
        match self {
            Self::Move { from, to } => vec![from, to],
            Self::Path(PathEntry { path, before, after, kept, .. })
                if kept.is_some() && before.as_ref().is_some_and(is_folder)
                    || after.as_ref().is_some_and(|it| is_folder(it) && it.content.is_some()) =>
            {
                vec![path]
            }
            _ => Vec::new(),
        }
    }

    /// Gives the fingerprint to the path that awaits one.
    pub(crate) fn set_fingerprint(&mut self, fingerprint: &str) {
        if let Self::Path(PathEntry {
            after: Some(Snapshot { content: Some(content), .. }), ..
        }) = self
            && content.is_empty()
        {
            fingerprint.clone_into(content);
        }
    }

    /// Makes it the one change that has the effect of both.
    pub(crate) fn absorb(&mut self, later: Self) {
        match (self, later) {
            (Self::Path(own), Self::Path(later)) => {
                if own.before.is_some() && own.kept.is_none() {
                    (own.kept, own.in_place) = (later.kept, later.in_place);
                }
                own.after = match (own.after.take(), later.after) {
                    (Some(old), Some(new)) if new.kind.is_none() || later.in_place => {
                        Some(new.over(old))
                    }
                    (_, new) => new,
                };
            }
            (Self::Account(own), Self::Account(later)) => {
                if let (Some(before), Some(more)) = (&mut own.before, later.before) {
                    more.into_iter()
                        .for_each(|(key, value)| _ = before.entry(key).or_insert(value));
                }
                let old = own.after.take().unwrap_or_default();
                own.after = later.after.map(|new| old.into_iter().chain(new).collect());
            }
            (Self::Package { after, .. }, Self::Package { after: new, .. })
            | (Self::Crontab { after, .. }, Self::Crontab { after: new, .. }) => *after = new,
            (Self::Item { item, .. }, Self::Item { item: later, .. }) => item.text = later.text,
            _ => {}
        }
    }
}

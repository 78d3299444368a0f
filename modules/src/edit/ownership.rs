//! Whose a file should be: by name as a tree says it, and by number as the host has it.

use push_value::{Map, Value};

use crate::args::Arguments;
use crate::facts::{Facts, Needs, PlanError};
use crate::fs::{Access, Stat};

/// Stands in for an account that does not exist; no file has it, so it always differs.
pub(super) const NO_ID: u32 = u32::MAX;

/// A user and a group, each by name or number. What is not given is not managed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ownership {
    pub(crate) user: Option<String>,
    pub(crate) group: Option<String>,
}

impl Ownership {
    pub(crate) fn parse(arguments: &mut Arguments) -> Self {
        let user = arguments.text("user", "The owner, by name or number.");
        let owner = arguments.text("owner", "Another spelling of `user`.");
        let group = arguments.text("group", "The group, by name or number.");
        let given = |name: Option<String>| name.filter(|name| !name.is_empty());
        Self { user: given(user).or(given(owner)), group: given(group) }
    }

    pub(crate) fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.note(self.uid(facts));
        needs.note(self.gid(facts));
    }

    /// [`NO_ID`] for a user that the host lacks. An account is taken to keep its number.
    pub(super) fn uid(&self, facts: &Facts) -> Result<Option<u32>, PlanError> {
        let identity = facts.host().identity();
        let uid = |name: &String| match name.parse() {
            Ok(uid) => Ok(uid),
            Err(_) if *name == identity.user => Ok(identity.uid),
            Err(_) => Ok(facts.unchecked(|| facts.user(name))?.map_or(NO_ID, |user| user.uid)),
        };
        self.user.as_ref().map(uid).transpose()
    }

    pub(super) fn gid(&self, facts: &Facts) -> Result<Option<u32>, PlanError> {
        let gid = |name: &String| match name.parse() {
            Ok(gid) => Ok(gid),
            Err(_) => Ok(facts.unchecked(|| facts.group(name))?.map_or(NO_ID, |group| group.gid)),
        };
        self.group.as_ref().map(gid).transpose()
    }
}

/// The owner and mode that something should have. What is `None` is left as it is.
#[derive(Clone, Debug, Default)]
pub(crate) struct Permissions {
    pub(crate) ownership: Ownership,
    pub(crate) uid: Option<u32>,
    pub(crate) gid: Option<u32>,
    pub(crate) mode: Option<u32>,
}

impl From<Stat> for Permissions {
    fn from(Stat { uid, gid, mode, .. }: Stat) -> Self {
        Self {
            ownership: Ownership { user: Some(uid.to_string()), group: Some(gid.to_string()) },
            uid: Some(uid),
            gid: Some(gid),
            mode: Some(mode),
        }
    }
}

impl Permissions {
    #[must_use]
    pub(crate) fn with_mode(&self, mode: Option<u32>) -> Self {
        Self { mode, ..self.clone() }
    }

    /// How `stat` differs, in the shape of a state's changes.
    pub(crate) fn differences(&self, stat: &Stat) -> Map {
        self.differences_from((*stat).into())
    }

    pub(super) fn differences_from(&self, stat: Access) -> Map {
        let as_given = |name: &Option<String>| match name.as_ref().map(|name| name.parse::<u32>()) {
            Some(Ok(number)) => Value::from(number),
            _ => Value::from(name.as_ref()),
        };
        let mut changes = Map::new();
        if self.uid.is_some_and(|uid| uid != stat.uid) {
            changes.set("user", as_given(&self.ownership.user));
        }
        if self.gid.is_some_and(|gid| gid != stat.gid) {
            changes.set("group", as_given(&self.ownership.group));
        }
        if let Some(mode) = self.mode.filter(|mode| *mode != stat.mode) {
            changes.set("mode", format!("{mode:04o}"));
        }
        changes
    }
}

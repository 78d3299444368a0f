//! What `user.present` keeps in the passwd and group files.

use std::collections::BTreeSet;
use std::path::PathBuf;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::args::Arguments;
use crate::facts::{Expected, Facts, Group, Needs, PlanError, User};
use crate::platform::accounts::{Creation, Fields, fits_field, id_argument};

const GECOS_ABOUT: [&str; 5] = [
    "The user's full name.",
    "The room, in the GECOS field.",
    "The work phone, in the GECOS field.",
    "The home phone, in the GECOS field.",
    "The rest of the GECOS field.",
];

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Profile {
    pub(crate) name: String,
    pub(crate) home: Option<PathBuf>,
    pub(crate) creation: Creation,
    uid: Option<u32>,
    group: Option<String>,
    groups: Option<Vec<String>>,
    optional_groups: Vec<String>,
    shell: Option<String>,
    gecos: [Option<String>; 5],
    shares_id: bool,
    keeps_groups: bool,
    moves_home: bool,
    may_change_uid: bool,
    may_change_gid: bool,
}

impl Profile {
    pub(crate) fn parse(arguments: &mut Arguments) -> Self {
        let given = |text: Option<String>| text.filter(|text| !text.is_empty());
        let groups = arguments.list("groups", "The other groups to be in, which must exist.");
        Self {
            name: arguments.name(),
            uid: id_argument(arguments, "uid", "The user's id. By default the next free one."),
            group: given(arguments.text("gid", "The primary group, by name or number.")),
            groups: arguments.peek("groups").map(|_| groups),
            optional_groups: arguments.list("optional_groups", "Groups to be in if they exist."),
            keeps_groups: arguments
                .flag("remove_groups", "Leave the groups that are not listed. On by default.")
                == Some(false),
            home: given(field(arguments, "home", "The home folder.")).map(PathBuf::from),
            moves_home: arguments
                .is_set("persist_home", "Move the old home's content to a new `home`."),
            shell: given(field(arguments, "shell", "The login shell.")),
            gecos: std::array::from_fn(|index| gecos_part(arguments, index)),
            shares_id: arguments
                .flag("unique", "Refuse an id that another user has. On by default.")
                == Some(false),
            may_change_uid: arguments
                .is_set("allow_uid_change", "Change the id of a user who has another."),
            may_change_gid: arguments
                .is_set("allow_gid_change", "Change the primary group of a user who has another."),
            creation: Creation {
                makes_home: arguments
                    .flag("createhome", "Make the home if it is missing. On by default.")
                    != Some(false),
                system: arguments.is_set("system", "Choose a new id from the system's range."),
                own_group: arguments.flag(
                    "usergroup",
                    "Give the user a primary group of the same name. By default as the host does.",
                ),
                skips_login_logs: arguments
                    .is_set("nologinit", "Keep a new user out of the lastlog and faillog files."),
            },
        }
    }

    pub(crate) fn needs(&self, facts: &Facts, needs: &mut Needs) {
        let own = (self.creation.own_group == Some(true)).then_some(&self.name);
        for group in self.listed_groups().chain(&self.group).chain(own) {
            needs.note(facts.group(group));
        }
        if self.groups.is_some() || !self.optional_groups.is_empty() {
            needs.note(facts.all_groups());
        }
    }

    fn listed_groups(&self) -> impl Iterator<Item = &String> {
        self.groups.iter().flatten().chain(&self.optional_groups)
    }

    /// The groups that must be there and are not.
    pub(crate) fn lacking_groups(&self, facts: &Facts) -> Result<Vec<&String>, PlanError> {
        let required = self.groups.iter().flatten().chain(&self.group).unique();
        let lacking = required.map(|group| Ok((!is_there(facts, group)?).then_some(group)));
        lacking.flatten_ok().collect()
    }

    /// `None` if the memberships are left alone.
    fn wanted_groups(&self, facts: &Facts) -> Result<Option<Vec<String>>, PlanError> {
        let mut wanted = self.groups.clone();
        for group in &self.optional_groups {
            if is_there(facts, group)? {
                wanted.get_or_insert_default().push(group.clone());
            }
        }
        Ok(wanted)
    }

    pub(crate) fn of_new_user(&self, facts: &Facts) -> Result<Fields, PlanError> {
        let groups = self.wanted_groups(facts)?.unwrap_or_default();
        let is_in_namesake = self.creation.own_group != Some(true) && groups.contains(&self.name);
        let group = self.group.clone().or(is_in_namesake.then(|| self.name.clone()));
        Ok(Fields {
            uid: self.uid,
            groups: groups.iter().any(|other| Some(other) != group.as_ref()).then_some(groups),
            group,
            gecos: self.gecos_over([""; 5]),
            home: self.home.clone(),
            shell: self.shell.clone(),
            shares_id: self.shares_id,
            ..Fields::default()
        })
    }

    /// Only those fields in which `user` is not as wanted.
    pub(crate) fn differences(&self, facts: &Facts, user: &User) -> Result<Fields, PlanError> {
        let uid = self.uid.filter(|uid| ![0, user.uid].contains(uid));
        let has_namesake =
            self.creation.own_group == Some(true) && facts.group(&self.name)?.is_some();
        let group = if has_namesake && self.group.is_none() {
            Some(&self.name)
        } else {
            self.group.as_ref()
        };
        let gid = match group {
            Some(group) => group.parse().ok().or(facts.group(group)?.map(|group| group.gid)),
            None => Some(user.gid),
        };
        let group = group.filter(|_| gid != Some(user.gid)).cloned();
        if let Some(uid) = uid.filter(|_| !self.may_change_uid) {
            return Err(PlanError::failed(format!(
                "the uid is {}, not {uid}; `allow_uid_change: True` would change it",
                user.uid
            )));
        }
        if let Some(group) = group.as_ref().filter(|_| !self.may_change_gid) {
            return Err(PlanError::failed(format!(
                "the primary group is {}, not {group}; `allow_gid_change: True` would change it",
                user.gid
            )));
        }
        let groups = self.other_groups(facts, user, gid)?;
        let home = self.home.clone().filter(|home| home.as_os_str() != user.home);
        Ok(Fields {
            shares_id: self.shares_id && uid.is_some(),
            keeps_groups: self.keeps_groups && groups.is_some(),
            moves_home: self.moves_home && home.is_some(),
            gecos: self.gecos_over(user.gecos_parts()),
            shell: self.shell.clone().filter(|shell| *shell != user.shell),
            uid,
            group,
            groups,
            home,
        })
    }

    /// The groups to set, if the user is in others. They are compared by id, as two names may share one.
    fn other_groups(
        &self,
        facts: &Facts,
        user: &User,
        primary: Option<u32>,
    ) -> Result<Option<Vec<String>>, PlanError> {
        let Some(names) = self.wanted_groups(facts)? else {
            return Ok(None);
        };
        let mut wanted: Vec<(String, Option<&Group>)> = names
            .into_iter()
            .map(|name| facts.group(&name).map(|group| (name, group)))
            .try_collect()?;
        wanted.retain(|(_, group)| group.is_none_or(|group| Some(group.gid) != primary));
        // A directory service may answer for a group that it does not list.
        let known = facts.all_groups()?.iter().chain(wanted.iter().filter_map(|(_, group)| *group));
        let counts = |group: &&Group| {
            let is_listed = wanted.iter().any(|(name, _)| *name == group.name);
            group.members.contains(&user.name)
                && Some(group.gid) != primary
                && (is_listed || group.name != user.name)
        };
        let current: BTreeSet<_> = known.filter(counts).map(|group| Some(group.gid)).collect();
        let gids: BTreeSet<_> =
            wanted.iter().map(|(_, group)| group.map(|group| group.gid)).collect();
        let is_right = gids == current || self.keeps_groups && gids.is_subset(&current);
        Ok((!is_right).then(|| wanted.into_iter().map(|(name, _)| name).collect()))
    }

    /// The whole field, if the given parts change it.
    fn gecos_over(&self, current: [&str; 5]) -> Option<String> {
        let parts: [&str; 5] =
            std::array::from_fn(|index| self.gecos[index].as_deref().unwrap_or(current[index]));
        (parts != current).then(|| parts.join(",").trim_end_matches(',').to_owned())
    }
}

fn is_there(facts: &Facts, group: &str) -> Result<bool, PlanError> {
    Ok(facts.group(group)?.is_some() || facts.is_expected(&Expected::Group(group.to_owned())))
}

fn field(arguments: &mut Arguments, name: &'static str, about: &'static str) -> Option<String> {
    let text = arguments.text(name, about)?;
    if !fits_field(&text) {
        arguments.reject(name, format!("`{name}` cannot hold a colon or a newline"));
    }
    Some(text)
}

fn gecos_part(arguments: &mut Arguments, index: usize) -> Option<String> {
    let name = User::GECOS[index];
    let text = field(arguments, name, GECOS_ABOUT[index])?;
    if text.contains(',') && name != "other" {
        arguments.reject(name, format!("`{name}` cannot hold a comma"));
    }
    Some(text)
}

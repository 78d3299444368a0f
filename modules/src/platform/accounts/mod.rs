//! Changing users and groups: with the shadow tools, or in the files where a host lacks them.

mod files;
mod group;
mod naming;
mod ops;
mod settings;
mod shadow_tools;
mod table;
mod user;

pub(crate) use group::{GroupSpec, group_named};
pub(crate) use ops::AccountOp;
pub(crate) use settings::{group_settings, user_settings};
pub(crate) use user::{
    Account, Password, Profile, Repairs, Review, UserSnapshot, UserSpec, UserUpdate, user_named,
};

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::args::Arguments;
use crate::host::Host;
use crate::result::Error;

/// One change to a user or a group.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Action {
    AddUser(Fields, Creation),
    ChangeUser(Fields),
    SetHash(String),
    /// Locks the password, or unlocks it.
    Lock(bool),
    /// In the order of [`crate::facts::Shadow::days`].
    SetDays([Option<i64>; 6]),
    RemoveUser {
        purge: bool,
        force: bool,
    },
    AddGroup {
        gid: Option<u32>,
        system: bool,
        shares_id: bool,
    },
    Renumber {
        gid: u32,
        shares_id: bool,
    },
    SetMembers(Vec<String>),
    AddMember(String),
    RemoveMember(String),
    RemoveGroup,
}

/// What is `None` is left as it is, or to the host's defaults.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Fields {
    pub(crate) uid: Option<u32>,
    /// The primary group, by name or number.
    pub(crate) group: Option<String>,
    /// The other groups.
    pub(crate) groups: Option<Vec<String>>,
    pub(crate) gecos: Option<String>,
    pub(crate) home: Option<PathBuf>,
    pub(crate) shell: Option<String>,
    /// Another user may have `uid` too.
    pub(crate) shares_id: bool,
    /// `groups` adds to those that the user is in.
    pub(crate) keeps_groups: bool,
    /// The old home's content goes to `home`.
    pub(crate) moves_home: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Creation {
    pub(crate) system: bool,
    pub(crate) makes_home: bool,
    /// Whether a user without a primary group gets one of the same name.
    pub(crate) own_group: Option<bool>,
    pub(crate) skips_login_logs: bool,
}

/// Takes `actions` in order on the user or group `name`, and gives the reason if one fails.
async fn perform(host: &Host, name: &str, actions: &[Action]) -> Result<Option<String>, Error> {
    for action in actions {
        let result = match shadow_tools::perform(host, name, action).await {
            Ok(false) => files::perform(&host.unrecorded(), name, action).await,
            done => done.map(drop),
        };
        if let Some(reason) = Error::reason(result)? {
            return Ok(Some(reason));
        }
    }
    Ok(None)
}

/// Whether `text` can stand in a field of the account files.
pub(crate) fn fits_field(text: &str) -> bool {
    !text.contains([':', '\n'])
}

/// Formulas write an empty text for an id that their pillar leaves open.
pub(crate) fn id_argument(
    arguments: &mut Arguments,
    name: &'static str,
    about: &'static str,
) -> Option<u32> {
    let read = |value: &push_value::Value| match value.to_string().as_str() {
        "" => Some(None),
        digits => digits.parse().ok().map(Some),
    };
    arguments.typed(name, about, "a whole number", read)?
}

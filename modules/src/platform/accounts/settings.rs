//! Accounts as the arguments of the states that would make them, for the host's history.

use push_value::Value;

use super::Password;
use crate::facts::{Facts, Group, PlanError, Shadow, User};
use crate::host::record::Settings;

pub(crate) fn user_settings(
    facts: &Facts,
    user: &User,
    shadow: Option<&Shadow>,
) -> Result<Settings, PlanError> {
    let groups = facts.all_groups()?.iter().filter(|group| group.members.contains(&user.name));
    let fields: [(_, Value); 5] = [
        ("uid", user.uid.into()),
        ("gid", user.gid.into()),
        ("home", user.home.display().to_string().into()),
        ("shell", (&user.shell).into()),
        ("groups", sorted(groups.map(|group| &group.name))),
    ];
    let gecos = User::GECOS.into_iter().zip(user.gecos_parts().map(Value::from));
    let all =
        fields.into_iter().chain(gecos).chain(shadow.into_iter().flat_map(Password::arguments));
    Ok(all.map(|(name, value)| (name.to_owned(), value)).collect())
}

pub(crate) fn group_settings(group: &Group) -> Settings {
    [("gid".to_owned(), group.gid.into()), ("members".to_owned(), sorted(group.members.iter()))]
        .into()
}

fn sorted<'n>(names: impl Iterator<Item = &'n String>) -> Value {
    itertools::sorted(names).collect()
}

//! Changes to accounts, as data.

use itertools::Itertools;
use push_transport::{End, Output, Script};
use push_value::{Map, map};
use serde::{Deserialize, Serialize};

use super::{Action, GroupSpec, UserUpdate, perform, shadow_tools, user_named};
use crate::facts::{Facts, Needs, PlanError, observe};
use crate::host::Host;
use crate::host::record::{AccountEntry, AccountKind, Entry, Settings};
use crate::host::tool::{NOT_FOUND, stdout_of};
use crate::result::{Error, StateReturn};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum AccountOp {
    User(Box<UserUpdate>),
    RemoveUser {
        name: String,
        purge: bool,
        force: bool,
        before: Settings,
        own_group: Option<Settings>,
    },
    Group {
        spec: GroupSpec,
        actions: Vec<Action>,
        before: Option<Settings>,
    },
    RemoveGroup {
        name: String,
        before: Settings,
    },
}

impl AccountOp {
    /// For the usual op, which one call of a shadow tool does.
    pub(crate) fn script(&self) -> Option<Script> {
        let (name, actions) = match self {
            Self::User(update) if update.missing_home.is_none() => {
                (&update.spec.profile.name, &update.actions)
            }
            Self::Group { spec, actions, .. } => (&spec.name, actions),
            _ => return None,
        };
        Some(shadow_tools::script(name, actions.iter().exactly_one().ok()?))
    }

    /// What [`Self::conclude`] will ask for.
    pub(crate) fn needs(&self, facts: &Facts, needs: &mut Needs) {
        match self {
            Self::User(update) => update.needs(facts, needs),
            Self::Group { spec, .. } => needs.note(facts.group(&spec.name)),
            Self::RemoveUser { .. } | Self::RemoveGroup { .. } => {}
        }
    }

    /// `facts` must know nothing of accounts from before its script ran.
    pub(crate) async fn conclude(
        &self,
        host: &Host,
        facts: &mut Facts,
        output: Output,
    ) -> Result<StateReturn, Error> {
        let lacks_tool = output.end == End::Exited(NOT_FOUND);
        let failure = Error::reason(stdout_of(output))?;
        match self {
            Self::User(update) if !lacks_tool => update.review(host, facts, failure).await,
            Self::Group { spec, before, .. } if !lacks_tool => {
                spec.review(host, facts, before.as_ref(), failure).await
            }
            _ => self.apply(host).await,
        }
    }

    pub(crate) async fn apply(&self, host: &Host) -> Result<StateReturn, Error> {
        match self {
            Self::User(update) => update.apply(host).await,
            &Self::RemoveUser { ref name, purge, force, ref before, ref own_group } => {
                host.record(purge.then_some(Entry::NoInverse));
                let failure = perform(host, name, &[Action::RemoveUser { purge, force }]).await?;
                report_removal(host, name, before, own_group.as_ref(), failure).await
            }
            Self::Group { spec, actions, before } => {
                let failure = perform(host, &spec.name, actions).await?;
                spec.review(host, &mut Facts::new(host), before.as_ref(), failure).await
            }
            Self::RemoveGroup { name, before } => {
                if let Some(reason) = perform(host, name, &[Action::RemoveGroup]).await? {
                    return Ok(StateReturn::failed(format!(
                        "Group {name} was not removed: {reason}"
                    )));
                }
                record_removal(host, AccountKind::Group, name, before);
                Ok(StateReturn::changed(format!("Group {name} was removed"), map! { name => "" }))
            }
        }
    }
}

fn record_removal(host: &Host, kind: AccountKind, name: &str, before: &Settings) {
    host.record([Entry::Account(AccountEntry::new(kind, name, Some(before.clone()), None))]);
}

/// `userdel` may fail after it has removed the user, as when it cannot remove the home.
async fn report_removal(
    host: &Host,
    name: &str,
    before: &Settings,
    own_group: Option<&Settings>,
    failure: Option<String>,
) -> Result<StateReturn, Error> {
    let (user_is_left, group_is_left) = observe(host, |facts| {
        let (user, group) = PlanError::both(user_named(facts, name), facts.group(name))?;
        Ok((user.is_some(), group.is_some()))
    })
    .await?;
    if user_is_left {
        let reason = failure.as_deref().unwrap_or("the host still lists it");
        return Ok(StateReturn::failed(format!("User {name} was not removed: {reason}")));
    }
    let mut changes = Map::new();
    record_removal(host, AccountKind::User, name, before);
    if let Some(group) = own_group.filter(|_| !group_is_left) {
        record_removal(host, AccountKind::Group, name, group);
        changes.set(format!("{name} group"), "removed");
    }
    changes.set(name, "removed");
    Ok(match failure {
        Some(reason) => StateReturn::failed(format!("User {name} was removed, but: {reason}"))
            .with_changes(changes),
        None => StateReturn::changed(format!("User {name} was removed"), changes),
    })
}

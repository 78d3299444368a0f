//! What a group should be, and making it so.

use std::collections::HashSet;

use push_value::map;
use serde::{Deserialize, Serialize};

use super::{Action, group_settings};
use crate::facts::{Facts, Group, PlanError};
use crate::host::Host;
use crate::host::record::{AccountEntry, AccountKind, Entry, Settings};
use crate::result::{Error, StateReturn};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct GroupSpec {
    pub(crate) name: String,
    pub(crate) gid: Option<u32>,
    pub(crate) system: bool,
    pub(crate) shares_id: bool,
    pub(crate) members: Option<Vec<String>>,
    pub(crate) joining: Vec<String>,
    pub(crate) leaving: Vec<String>,
}

impl GroupSpec {
    fn membership(&self, current: &[String]) -> Vec<Action> {
        let differs = |members: &&Vec<String>| {
            HashSet::<&String>::from_iter(*members) != HashSet::from_iter(current)
        };
        let joining = self.joining.iter().filter(|user| !current.contains(user));
        let leaving = self.leaving.iter().filter(|user| current.contains(user));
        (self.members.iter().filter(differs).cloned().map(Action::SetMembers))
            .chain(joining.cloned().map(Action::AddMember))
            .chain(leaving.cloned().map(Action::RemoveMember))
            .collect()
    }

    pub(crate) fn actions(&self, group: Option<&Group>) -> Vec<Action> {
        let Self { gid, system, shares_id, .. } = *self;
        let (first, members) = match group {
            None => (Some(Action::AddGroup { gid, system, shares_id }), &[][..]),
            Some(group) => {
                let other = gid.filter(|gid| ![0, group.gid].contains(gid));
                (other.map(|gid| Action::Renumber { gid, shares_id }), &group.members[..])
            }
        };
        first.into_iter().chain(self.membership(members)).collect()
    }

    /// Judges by what the host says now.
    pub(super) async fn review(
        &self,
        host: &Host,
        facts: &mut Facts,
        before: Option<&Settings>,
        failure: Option<String>,
    ) -> Result<StateReturn, Error> {
        let name = &self.name;
        let Some(group) = facts.resolve(|facts| Ok(group_named(facts, name)?.cloned())).await?
        else {
            let reason = failure.as_deref().unwrap_or("the host does not list it");
            return Ok(StateReturn::failed(format!("Group {name} was not created: {reason}")));
        };
        let after = Some(group_settings(&group));
        if before != after.as_ref() {
            host.record([Entry::Account(AccountEntry::new(
                AccountKind::Group,
                name,
                before.cloned(),
                after,
            ))]);
        }
        if !self.actions(Some(&group)).is_empty() {
            let reason = failure.as_deref().unwrap_or("the changes did not take effect");
            let outcome =
                StateReturn::failed(format!("Group {name} is not as it should be: {reason}"));
            return Ok(outcome.with_changes(map! { "Failed" => group.info() }));
        }
        Ok(if before.is_none() {
            StateReturn::changed(format!("Group {name} was created"), group.info())
        } else {
            StateReturn::changed(
                format!("Group {name} was updated"),
                map! { "Final" => "All changes applied successfully" },
            )
        })
    }
}

/// A state's name is never taken for an id.
pub(crate) fn group_named<'f>(
    facts: &'f Facts,
    name: &str,
) -> Result<Option<&'f Group>, PlanError> {
    Ok(facts.group(name)?.filter(|group| group.name == name))
}

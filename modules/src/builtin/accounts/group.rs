use std::collections::HashSet;

use push_value::{Map, map};

use super::{account_claims, id};
use crate::args::Arguments;
use crate::error::Error;
use crate::facts::{Expected, Facts, Group, Needs, Stop, observe};
use crate::host::Host;
use crate::plan::{Claim, Outcome, Plan, State};
use crate::platform::accounts;
use crate::platform::accounts::Action;

pub(super) struct Present {
    name: String,
    gid: Option<u32>,
    system: bool,
    shares_id: bool,
    members: Option<Vec<String>>,
    joining: Vec<String>,
    leaving: Vec<String>,
}

impl Present {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.missing(&["local"]);
        let members = arguments.list("members", "All its members; others are taken out.");
        let state = Self {
            name: arguments.name(),
            gid: id(arguments, "gid", "Its id. By default the next free one."),
            system: arguments.is_set("system", "Choose a new id from the system's range."),
            shares_id: arguments.is_set("non_unique", "Let it have the id of another group."),
            members: arguments.peek("members").map(|_| members),
            joining: arguments.list("addusers", "Users who must be members."),
            leaving: arguments.list("delusers", "Users who must not be members."),
        };
        if state.members.is_some()
            && arguments.peek("addusers").or(arguments.peek("delusers")).is_some()
        {
            arguments.reject("members", "`members` cannot go with `addusers` or `delusers`");
        }
        if let Some(user) = state.joining.iter().find(|user| state.leaving.contains(user)) {
            arguments.reject("delusers", format!("`{user}` is in both `addusers` and `delusers`"));
        }
        state
    }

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

    fn actions(&self, group: Option<&Group>) -> Vec<Action> {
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

    async fn converge(
        &self,
        host: Host,
        actions: Vec<Action>,
        is_new: bool,
    ) -> Result<Outcome, Error> {
        let name = &self.name;
        let failure = accounts::perform(&host, name, &actions).await?;
        let Some(group) = observe(&host, |facts| Ok(named(facts, name)?.cloned())).await? else {
            let reason = failure.as_deref().unwrap_or("the host does not list it");
            return Ok(Outcome::failed(format!("Group {name} was not created: {reason}")));
        };
        if !self.actions(Some(&group)).is_empty() {
            let reason = failure.as_deref().unwrap_or("the changes did not take effect");
            let outcome = Outcome::failed(format!("Group {name} is not as it should be: {reason}"));
            return Ok(outcome.with_changes(map! { "Failed" => group.info() }));
        }
        Ok(if is_new {
            Outcome::changed(format!("Group {name} was created"), group.info())
        } else {
            Outcome::changed(
                format!("Group {name} was updated"),
                map! { "Final" => "All changes applied successfully" },
            )
        })
    }
}

impl State for Present {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.note(named(facts, &self.name));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, Stop> {
        let name = &self.name;
        let group = named(facts, name)?;
        let (actions, is_new) = (self.actions(group), group.is_none());
        if actions.is_empty() {
            return Ok(Plan::unchanged(format!("Group {name} is as it should be")));
        }
        let verb = if is_new { "created" } else { "updated" };
        let forecast = Outcome::pending(format!("Group {name} would be {verb}"), Map::new());
        let keys = self.gid.map(|gid| gid.to_string()).into_iter().chain([name.clone()]);
        Ok(Plan::task(forecast, move |host| self.converge(host, actions, is_new))
            .creating(keys.map(Expected::Group)))
    }

    fn claims(&self) -> Vec<Claim> {
        account_claims()
    }
}

pub(super) struct Absent {
    name: String,
}

impl Absent {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.missing(&["local"]);
        Self { name: arguments.name() }
    }

    async fn remove(&self, host: Host) -> Result<Outcome, Error> {
        let name = &self.name;
        Ok(match accounts::perform(&host, name, &[Action::RemoveGroup]).await? {
            Some(reason) => Outcome::failed(format!("Group {name} was not removed: {reason}")),
            None => Outcome::changed(format!("Group {name} was removed"), map! { name => "" }),
        })
    }
}

impl State for Absent {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.note(named(facts, &self.name));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, Stop> {
        let name = &self.name;
        if named(facts, name)?.is_none() {
            return Ok(Plan::unchanged(format!("There is no group {name}")));
        }
        let forecast = Outcome::pending(format!("Group {name} would be removed"), Map::new());
        Ok(Plan::task(forecast, |host| self.remove(host)))
    }

    fn claims(&self) -> Vec<Claim> {
        account_claims()
    }
}

/// A state's name is never taken for an id.
fn named<'f>(facts: &'f Facts, name: &str) -> Result<Option<&'f Group>, Stop> {
    Ok(facts.group(name)?.filter(|group| group.name == name))
}

//! `group.*`

use push_value::{Map, Value};

use super::define;
use super::user::account_claims;
use crate::args::{Arguments, Function};
use crate::facts::{Expected, Facts, Group, Needs, PlanError, observing};
use crate::plan::{Claim, Definition, Op, Plan, ResourceId, State};
use crate::platform::accounts::{AccountOp, GroupSpec, group_named, group_settings, id_argument};
use crate::result::StateReturn;

pub(super) const STATES: &[Definition] = &[
    define!("group.absent", "Removes a group.", Absent::parse),
    define!("group.present", "Keeps a group there, with its id and members.", Present::parse),
];

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("group.getent()", "What `group.info` gives, for every group.", |_| {
        observing(|facts| Ok(Value::from_iter(facts.all_groups()?.iter().map(Group::info))))
    }),
    Function::new(
        "group.info(name)",
        "A group's `gid` and `members`; empty if there is no such group.",
        |arguments| {
            let name = arguments.required("name", "The group.");
            observing(move |facts| Ok(facts.group(&name)?.map(Group::info).unwrap_or_default()))
        },
    ),
];

struct Present(GroupSpec);

impl Present {
    fn parse(arguments: &mut Arguments) -> Self {
        arguments.unsupported(&["local"]);
        let members = arguments.list("members", "All its members; others are taken out.");
        let state = GroupSpec {
            name: arguments.name(),
            gid: id_argument(arguments, "gid", "Its id. By default the next free one."),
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
        Self(state)
    }
}

impl State for Present {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.note(group_named(facts, &self.0.name));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let name = &self.0.name;
        let group = group_named(facts, name)?;
        let (actions, is_new) = (self.0.actions(group), group.is_none());
        if actions.is_empty() {
            return Ok(Plan::unchanged(format!("Group {name} is as it should be")));
        }
        let verb = if is_new { "created" } else { "updated" };
        let predicted = StateReturn::pending(format!("Group {name} would be {verb}"), Map::new());
        let keys = self.0.gid.map(|gid| gid.to_string()).into_iter().chain([name.clone()]);
        let op =
            AccountOp::Group { spec: self.0.clone(), actions, before: group.map(group_settings) };
        Ok(Plan::op(ResourceId::Group(name.clone()), predicted, Op::Account(op))
            .creating(keys.map(Expected::Group)))
    }

    fn claims(&self) -> Vec<Claim> {
        account_claims()
    }
}

struct Absent {
    name: String,
}

impl Absent {
    fn parse(arguments: &mut Arguments) -> Self {
        arguments.unsupported(&["local"]);
        Self { name: arguments.name() }
    }
}

impl State for Absent {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.note(group_named(facts, &self.name));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let name = &self.name;
        let Some(group) = group_named(facts, name)? else {
            return Ok(Plan::unchanged(format!("There is no group {name}")));
        };
        let predicted = StateReturn::pending(format!("Group {name} would be removed"), Map::new());
        let op = AccountOp::RemoveGroup { name: name.clone(), before: group_settings(group) };
        Ok(Plan::op(ResourceId::Group(name.clone()), predicted, Op::Account(op)))
    }

    fn claims(&self) -> Vec<Claim> {
        account_claims()
    }
}

use push_value::Map;

use super::account_claims;
use crate::args::Arguments;
use crate::facts::{Facts, Needs, PlanError};
use crate::plan::{Claim, Op, Plan, ResourceId, State};
use crate::platform::accounts::{AccountOp, group_settings, user_named, user_settings};
use crate::result::StateReturn;

pub(super) struct Absent {
    name: String,
    purge: bool,
    force: bool,
}

impl Absent {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.unsupported(&["local"]);
        Self {
            name: arguments.name(),
            purge: arguments.is_set("purge", "Remove the home and the mail spool too."),
            force: arguments.is_set("force", "Remove a user who is logged in."),
        }
    }
}

impl State for Absent {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.note(user_named(facts, &self.name));
        needs.note(facts.group(&self.name));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let name = &self.name;
        let Some(user) = user_named(facts, name)? else {
            return Ok(Plan::unchanged(format!("There is no user {name}")));
        };
        let (shadow, _) = PlanError::both(facts.shadow(name), facts.all_groups())?;
        let before = user_settings(facts, user, shadow)?;
        let own_group = facts.group(name)?.map(group_settings);
        let predicted = StateReturn::pending(format!("User {name} would be removed"), Map::new());
        let Self { purge, force, .. } = *self;
        let op = AccountOp::RemoveUser { name: name.clone(), purge, force, before, own_group };
        Ok(Plan::op(ResourceId::User(name.clone()), predicted, Op::Account(op)))
    }

    fn claims(&self) -> Vec<Claim> {
        let mut claims = account_claims();
        // Where the home lies is not known beforehand.
        claims.extend(self.purge.then(|| Claim::Writes("/".into())));
        claims
    }
}

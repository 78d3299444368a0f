use push_value::Map;

use super::account_claims;
use crate::args::Arguments;
use crate::facts::{Facts, Needs, PlanError};
use crate::plan::{Claim, Op, Plan, ResourceId, State};
use crate::platform::accounts::{AccountOp, user_named};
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
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let name = &self.name;
        if user_named(facts, name)?.is_none() {
            return Ok(Plan::unchanged(format!("There is no user {name}")));
        }
        let has_own_group = facts.group(name)?.is_some();
        let predicted = StateReturn::pending(format!("User {name} would be removed"), Map::new());
        let Self { purge, force, .. } = *self;
        let op = AccountOp::RemoveUser { name: name.clone(), purge, force, has_own_group };
        Ok(Plan::op(ResourceId::User(name.clone()), predicted, Op::Account(op)))
    }

    fn claims(&self) -> Vec<Claim> {
        let mut claims = account_claims();
        // Where the home lies is not known beforehand.
        claims.extend(self.purge.then(|| Claim::Writes("/".into())));
        claims
    }
}

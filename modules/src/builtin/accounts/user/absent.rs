use push_value::Map;

use super::named;
use crate::args::Arguments;
use crate::builtin::accounts::account_claims;
use crate::error::Error;
use crate::facts::{Facts, Needs, Stop, observe};
use crate::host::Host;
use crate::plan::{Claim, Outcome, Plan, State};
use crate::platform::accounts;
use crate::platform::accounts::Action;

pub(crate) struct Absent {
    name: String,
    purge: bool,
    force: bool,
}

impl Absent {
    pub(crate) fn parse(arguments: &mut Arguments) -> Self {
        arguments.missing(&["local"]);
        Self {
            name: arguments.name(),
            purge: arguments.is_set("purge", "Remove the home and the mail spool too."),
            force: arguments.is_set("force", "Remove a user who is logged in."),
        }
    }

    async fn remove(&self, host: Host, had_own_group: bool) -> Result<Outcome, Error> {
        let Self { ref name, purge, force } = *self;
        let failure =
            accounts::perform(&host, name, &[Action::RemoveUser { purge, force }]).await?;
        let (user_is_left, group_is_left) = observe(&host, |facts| {
            let (user, group) = Stop::both(named(facts, name), facts.group(name))?;
            Ok((user.is_some(), group.is_some()))
        })
        .await?;
        if user_is_left {
            let reason = failure.as_deref().unwrap_or("the host still lists it");
            return Ok(Outcome::failed(format!("User {name} was not removed: {reason}")));
        }
        let mut changes = Map::new();
        if had_own_group && !group_is_left {
            changes.set(format!("{name} group"), "removed");
        }
        changes.set(name, "removed");
        Ok(match failure {
            Some(reason) => Outcome::failed(format!("User {name} was removed, but: {reason}"))
                .with_changes(changes),
            None => Outcome::changed(format!("User {name} was removed"), changes),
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
            return Ok(Plan::unchanged(format!("There is no user {name}")));
        }
        let has_own_group = facts.group(name)?.is_some();
        let forecast = Outcome::pending(format!("User {name} would be removed"), Map::new());
        Ok(Plan::task(forecast, move |host| self.remove(host, has_own_group)))
    }

    fn claims(&self) -> Vec<Claim> {
        let mut claims = account_claims();
        // Where the home lies is not known beforehand.
        claims.extend(self.purge.then(|| Claim::Writes("/".into())));
        claims
    }
}

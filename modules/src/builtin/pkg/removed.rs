use itertools::Itertools;
use push_value::map;

use super::wish::{Version, Wish, select};
use super::{arguments, conclude};
use crate::args::Arguments;
use crate::error::Error;
use crate::facts::{Facts, Needs, Stop};
use crate::host::Host;
use crate::plan::{Outcome, Plan, State};
use crate::platform::packages::{Inventory, Manager, Options, Presence};

pub(super) struct Removed {
    wishes: Vec<Wish>,
    options: Options,
    purge: bool,
}

impl Removed {
    pub(super) fn parse(arguments: &mut Arguments, purge: bool) -> Self {
        let wishes = arguments::wishes(arguments);
        arguments.moot(&["refresh"]);
        Self { wishes, options: Options::parse(arguments), purge }
    }

    fn is_due(&self, wish: &Wish, inventory: &Inventory) -> bool {
        inventory.named(&wish.name).any(|package| match (&wish.version, package.presence) {
            (_, Presence::Residue) => self.purge,
            (Version::Meeting(constraint), _) => constraint.admits(&package.version, inventory),
            _ => true,
        })
    }

    fn done(&self) -> &'static str {
        if self.purge { "purged" } else { "removed" }
    }

    async fn apply(&self, host: Host, due: Vec<&Wish>) -> Result<Outcome, Error> {
        let manager = Manager::take(&host, &self.options).await?;
        let names: Vec<String> =
            due.iter().flat_map(|wish| self.spell(wish, &manager.before)).collect();
        let removal =
            manager.remove(&names.iter().map(String::as_str).collect_vec(), self.purge).await;
        let (after, mut changes) = manager.review().await?;
        if self.purge && after.manager() == "apt" {
            changes = map! { "removed" => manager.before.changes(&after, Presence::Residue), "installed" => changes };
        }
        let left = due.iter().filter(|wish| self.is_due(wish, &after)).join(", ");
        let work = removal.and_then(|()| match left.as_str() {
            "" => Ok(format!("Packages {}: {}", self.done(), names.join(", "))),
            _ => {
                Err(Error::Failed(format!("{} reported success, but left {left}", after.manager())))
            }
        });
        conclude(work, changes)
    }

    /// Where rpm has several versions side by side, such as of the kernel, only the named ones go.
    fn spell(&self, wish: &Wish, inventory: &Inventory) -> Vec<String> {
        match (&wish.version, inventory.versions(&wish.name)) {
            (Version::Meeting(constraint), versions) if versions.len() > 1 => (versions.iter())
                .filter(|version| constraint.admits(version, inventory))
                .map(|version| format!("{}-{version}", wish.name))
                .collect(),
            _ => vec![wish.name.clone()],
        }
    }
}

impl State for Removed {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        self.wishes.iter().for_each(|wish| needs.fact(wish.fact()));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, Stop> {
        let due = select(&self.wishes, facts, |wish, inventory| self.is_due(wish, inventory))?;
        if due.is_empty() {
            let mut outcome =
                Outcome::unchanged(format!("Not installed: {}", self.wishes.iter().join(", ")));
            let patterns = self.wishes.iter().filter(|wish| wish.name.contains('*'));
            outcome.warnings.extend(
                patterns.map(|wish| format!("{} is read as a name, not as a pattern", wish.name)),
            );
            return Ok(Plan::Settled(outcome));
        }
        let change = |wish: &&Wish| (wish.name.clone(), map! { "old" => "", "new" => self.done() });
        let comment = format!("Would be {}: {}", self.done(), due.iter().join(", "));
        let forecast = Outcome::pending(comment, due.iter().map(change).collect());
        Ok(Plan::task(forecast, |host| self.apply(host, due)))
    }
}

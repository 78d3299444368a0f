use push_value::{Map, map};

use super::arguments;
use super::wish::{Version, Wish};
use crate::args::Arguments;
use crate::error::Error;
use crate::facts::{Facts, Needs, Stop};
use crate::host::Host;
use crate::plan::{Outcome, Plan, State};
use crate::platform::packages::{AllPackages, Manager, Options};

pub(super) struct Held {
    wishes: Vec<Wish>,
    hold: bool,
    /// Whether the packages that are not named lose their holds.
    frees_others: bool,
}

impl Held {
    pub(super) fn parse(arguments: &mut Arguments, hold: bool) -> Self {
        let wishes = arguments::wishes(arguments);
        if wishes.iter().any(|wish| wish.version != Version::Any) {
            arguments.refuse("version", "push holds a package at its installed version; pkg.installed takes `version` with `hold`");
        }
        let frees_others = match hold {
            true => arguments.is_set("replace", "Take the holds off all other packages."),
            false => arguments.is_set("all", "Take the holds off all packages."),
        };
        Self { wishes, hold, frees_others }
    }

    async fn apply(host: Host, orders: [(Vec<String>, bool); 2]) -> Result<Outcome, Error> {
        let options = Options::default();
        let manager = Manager::take(&host, &options).await?;
        let (mut comments, mut changes) = (Vec::new(), Map::new());
        for (names, hold) in orders.iter().filter(|(names, _)| !names.is_empty()) {
            let names: Vec<&str> = names.iter().map(String::as_str).collect();
            let comment = set_holds(&manager, &names, *hold).await?;
            for name in names {
                changes.set(name, map! { "name" => name, "changes" => hold_changes(*hold), "result" => true, "comment" => &comment });
            }
            comments.push(comment);
        }
        Ok(Outcome::changed(comments.join("\n"), changes))
    }
}

impl State for Held {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.fact(AllPackages);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, Stop> {
        let inventory = facts.get(&AllPackages)?;
        let named = || self.wishes.iter().map(|wish| &wish.name);
        let to_hold: Vec<String> =
            named().filter(|name| self.hold && !inventory.is_held(name)).cloned().collect();
        let is_freed = |name: &String| {
            if named().any(|named| named == name) { !self.hold } else { self.frees_others }
        };
        let held = inventory
            .all()
            .iter()
            .filter(|package| package.held)
            .map(|package| package.name.clone());
        let to_free: Vec<String> = held.filter(is_freed).collect();

        let forecasts = [("Would be held", &to_hold), ("Would no longer be held", &to_free)];
        let forecasts: Vec<String> = (forecasts.iter().filter(|(_, names)| !names.is_empty()))
            .map(|(what, names)| format!("{what}: {}", names.join(", ")))
            .collect();
        if forecasts.is_empty() {
            return Ok(Plan::unchanged("The holds are as they should be"));
        }
        let forecast = Outcome::pending(forecasts.join("\n"), Map::new());
        Ok(Plan::task(forecast, |host| Self::apply(host, [(to_hold, true), (to_free, false)])))
    }
}

/// Sets the holds, sees that they took, and says so.
pub(super) async fn set_holds(
    manager: &Manager<'_>,
    names: &[&str],
    hold: bool,
) -> Result<String, Error> {
    manager.hold(names, hold).await?;
    let (after, _) = manager.review().await?;
    let done = if hold { "Held" } else { "No longer held" };
    match names.iter().find(|name| after.is_held(name) != hold) {
        Some(name) => {
            Err(Error::Failed(format!("the hold on {name} did not change; is it installed?")))
        }
        None => Ok(format!("{done}: {}", names.join(", "))),
    }
}

pub(super) fn hold_changes(hold: bool) -> Map {
    let (old, new) = if hold { ("install", "hold") } else { ("hold", "install") };
    map! { "old" => old, "new" => new }
}

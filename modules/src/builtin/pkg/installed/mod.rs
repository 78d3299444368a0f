mod targets;

use itertools::Itertools;
use push_value::{Map, map};

use super::held::{hold_changes, set_holds};
use super::wish::{Version, Wish, select};
use super::{arguments, conclude};
use crate::args::Arguments;
use crate::error::Error;
use crate::facts::{Expected, Facts, Needs, Stop};
use crate::host::Host;
use crate::plan::{Outcome, Plan, State};
use crate::platform::packages::{Inventory, Lists, Manager, Options, Refresh, Target};

pub(super) struct Installed {
    wishes: Vec<Wish>,
    options: Options,
    refresh: Refresh,
    hold: Option<bool>,
    allow_updates: bool,
    reinstall: bool,
    saltenv: String,
    /// Whether a dry run fails on a package that no repository has.
    must_be_offered: bool,
}

impl Installed {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let mut wishes = arguments::wishes(arguments);
        wishes.extend(arguments::sources(arguments));
        if let Some(wish) = wishes.iter().find(|wish| wish.name.contains('*')) {
            arguments
                .reject("name", format!("{} is a pattern, not the name of a package", wish.name));
        }
        Self {
            wishes,
            options: Options::parse(arguments),
            refresh: arguments::refresh(arguments, Refresh::Once),
            hold: arguments
                .flag("hold", "Whether the packages are held. By default left as it is."),
            allow_updates: arguments
                .is_set("allow_updates", "Accept a later version than the one given."),
            reinstall: arguments.is_set("reinstall", "Install the packages again on every run."),
            saltenv: arguments.saltenv(),
            must_be_offered: false,
        }
    }

    pub(super) fn parse_latest(arguments: &mut Arguments) -> Self {
        let mut state = Self { must_be_offered: true, ..Self::parse(arguments) };
        for wish in &mut state.wishes {
            if let Version::Of(_) = std::mem::replace(&mut wish.version, Version::Latest) {
                arguments.reject("sources", "pkg.latest does not take `sources`");
            }
        }
        state
    }

    /// As the function `pkg.install` reads its arguments.
    pub(super) fn parse_call(arguments: &mut Arguments) -> Self {
        let mut state = Self::parse(arguments);
        if state.refresh == Refresh::Once {
            state.refresh = Refresh::Never;
        }
        for wish in state.wishes.iter_mut().filter(|wish| wish.version == Version::Any) {
            wish.version = Version::Latest;
        }
        state
    }

    fn is_due(&self, wish: &Wish, inventory: &Inventory) -> bool {
        self.reinstall || !wish.is_met(inventory, self.allow_updates)
    }

    fn is_hold_due(&self, name: &str, inventory: &Inventory) -> bool {
        self.hold.is_some_and(|hold| hold != inventory.is_held(name))
    }

    fn settled(&self) -> String {
        match self.wishes.as_slice() {
            [] => "No packages are named".to_owned(),
            wishes if self.must_be_offered => format!("Up to date: {}", wishes.iter().join(", ")),
            wishes => format!("Installed already: {}", wishes.iter().join(", ")),
        }
    }

    /// What a dry run says of installing `targets`, each a wish with its old and new version.
    fn forecast(&self, targets: &[(&Wish, String, String)], holds_differ: bool) -> Outcome {
        let change = |(wish, old, new): &(&Wish, String, String)| {
            (wish.name.clone(), map! { "old" => old, "new" => new })
        };
        if !targets.is_empty() {
            let names = targets.iter().map(|(wish, ..)| wish).join(", ");
            return Outcome::pending(
                format!("Would be installed: {names}"),
                targets.iter().map(change).collect(),
            );
        }
        match self.hold.filter(|_| holds_differ) {
            Some(true) => {
                Outcome::pending(format!("{}\nWould be held", self.settled()), Map::new())
            }
            Some(false) => {
                Outcome::pending(format!("{}\nWould no longer be held", self.settled()), Map::new())
            }
            None => Outcome::unchanged(self.settled()),
        }
    }

    async fn rehearse(&self, host: Host, repository_is_coming: bool) -> Result<Outcome, Error> {
        let mut manager = Manager::take(&host, &self.options).await?;
        let chosen = self.choose(&host, &mut manager, Lists::Borrowed(self.refresh)).await;
        let mut targets = Vec::new();
        for (wish, choice) in chosen? {
            let version = match choice {
                Err(reason) if self.must_be_offered && !repository_is_coming => {
                    return Err(Error::Failed(reason));
                }
                choice => choice.ok().and_then(|target| target.version),
            };
            let old = manager.before.versions(&wish.name).join(",");
            targets.push((wish, old, version.unwrap_or_else(|| "installed".to_owned())));
        }
        let holds_differ =
            self.wishes.iter().any(|wish| self.is_hold_due(&wish.name, &manager.before));
        Ok(self.forecast(&targets, holds_differ))
    }

    async fn apply(&self, host: Host) -> Result<Outcome, Error> {
        let mut manager = Manager::take(&host, &self.options).await?;
        let installed = self.install(&host, &mut manager).await;
        let (after, mut changes) = manager.review().await?;
        let work = async {
            let targets = installed?;
            targets::verify(&targets, &after)?;
            for Target { name, .. } in targets.iter().filter(|target| target.reinstall) {
                let version = after.versions(name).join(",");
                changes.set(name, map! { "old" => &version, "new" => &version });
            }
            let mut comment = match targets.as_slice() {
                [] => self.settled(),
                _ => format!("Installed: {}", targets.iter().map(|target| &target.name).join(", ")),
            };
            let names = self.wishes.iter().map(|wish| wish.name.as_str());
            let names: Vec<&str> = names.filter(|name| self.is_hold_due(name, &after)).collect();
            if let Some(hold) = self.hold.filter(|_| !names.is_empty()) {
                comment = format!("{comment}\n{}", set_holds(&manager, &names, hold).await?);
                for name in names {
                    changes.entry(name.into()).or_insert_with(|| hold_changes(hold).into());
                }
            }
            Ok(comment)
        };
        conclude(work.await, changes)
    }

    async fn install(&self, host: &Host, manager: &mut Manager<'_>) -> Result<Vec<Target>, Error> {
        let chosen = self.choose(host, manager, Lists::Own(self.refresh)).await?;
        let (targets, problems): (Vec<_>, Vec<_>) =
            chosen.into_iter().map(|(_, choice)| choice).partition_result();
        if !problems.is_empty() {
            return Err(Error::Failed(problems.join("\n")));
        }
        if !targets.is_empty() {
            manager.refresh(self.refresh).await?;
            manager.install(&targets).await?;
        }
        Ok(targets)
    }
}

impl State for Installed {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        self.wishes.iter().for_each(|wish| needs.fact(wish.fact()));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, Stop> {
        let mut due = Vec::new();
        for wish in select(&self.wishes, facts, |wish, inventory| self.is_due(wish, inventory))? {
            let new = match &wish.version {
                Version::Meeting(constraint) => constraint.to_string(),
                _ => "installed".to_owned(),
            };
            due.push((wish, wish.inventory(facts)?.versions(&wish.name).join(","), new));
        }
        let holds =
            select(&self.wishes, facts, |wish, inventory| self.is_hold_due(&wish.name, inventory))?;
        let forecast = self.forecast(&due, !holds.is_empty());

        let is_open = |wish: &Wish| matches!(wish.version, Version::Latest | Version::Of(_));
        if self.wishes.iter().any(is_open) {
            let repository_is_coming = facts.is_expected(&Expected::Repository);
            let plan = Plan::task(forecast, |host| self.apply(host));
            return Ok(plan.rehearsed_by(move |host| self.rehearse(host, repository_is_coming)));
        }
        Ok(match forecast.result {
            Some(_) => Plan::Settled(forecast),
            None => Plan::task(forecast, |host| self.apply(host)),
        })
    }
}

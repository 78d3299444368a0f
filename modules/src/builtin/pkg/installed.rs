use itertools::Itertools;
use push_value::{Map, map};

use super::package_file::fetch;
use super::{arguments, resource};
use crate::args::Arguments;
use crate::facts::{Expected, Facts, Needs, PlanError};
use crate::host::Host;
use crate::plan::{Op, Plan, State};
use crate::platform::packages::{
    Install, Lists, Manager, Options, PackageOp, PackageSpec, Refresh, Version, repositories_stamp,
    select,
};
use crate::result::{Error, StateReturn};

pub(super) struct Installed {
    install: Install,
    saltenv: String,
}

impl Installed {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let mut specs = arguments::specs(arguments);
        specs.extend(arguments::sources(arguments));
        if let Some(spec) = specs.iter().find(|spec| spec.name.contains('*')) {
            arguments
                .reject("name", format!("{} is a pattern, not the name of a package", spec.name));
        }
        let install = Install {
            specs,
            options: Options::parse(arguments),
            refresh: arguments::refresh(arguments, Refresh::Once),
            hold: arguments
                .flag("hold", "Whether the packages are held. By default left as it is."),
            allow_updates: arguments
                .is_set("allow_updates", "Accept a later version than the one given."),
            reinstall: arguments.is_set("reinstall", "Install the packages again on every run."),
            is_latest: false,
            planned: Vec::new(),
        };
        Self { install, saltenv: arguments.saltenv() }
    }

    pub(super) fn parse_latest(arguments: &mut Arguments) -> Self {
        let mut state = Self::parse(arguments);
        state.install.is_latest = true;
        for spec in &mut state.install.specs {
            if let Version::Of(_) = std::mem::replace(&mut spec.version, Version::Latest) {
                arguments.reject("sources", "pkg.latest does not take `sources`");
            }
        }
        state
    }

    /// As the function `pkg.install` reads its arguments.
    pub(super) fn parse_call(arguments: &mut Arguments) -> Self {
        let mut state = Self::parse(arguments);
        if state.install.refresh == Refresh::Once {
            state.install.refresh = Refresh::Never;
        }
        for spec in state.install.specs.iter_mut().filter(|spec| spec.version == Version::Any) {
            spec.version = Version::Latest;
        }
        state
    }

    /// What a dry run says of installing `targets`, each a wish with its old and new version.
    fn predicted(
        &self,
        targets: &[(&PackageSpec, String, String)],
        holds_differ: bool,
    ) -> StateReturn {
        let change = |(spec, old, new): &(&PackageSpec, String, String)| {
            (spec.name.clone(), map! { "old" => old, "new" => new })
        };
        if !targets.is_empty() {
            let names = targets.iter().map(|(spec, ..)| spec).join(", ");
            return StateReturn::pending(
                format!("Would be installed: {names}"),
                targets.iter().map(change).collect(),
            );
        }
        match self.install.hold.filter(|_| holds_differ) {
            Some(true) => StateReturn::pending(
                format!("{}\nWould be held", self.install.settled()),
                Map::new(),
            ),
            Some(false) => StateReturn::pending(
                format!("{}\nWould no longer be held", self.install.settled()),
                Map::new(),
            ),
            None => StateReturn::unchanged(self.install.settled()),
        }
    }

    async fn dry_run(&self, host: Host, repository_is_coming: bool) -> Result<StateReturn, Error> {
        let mut manager = Manager::take(&host, &self.install.options).await?;
        let chosen = self.install.choose(&mut manager, Lists::Borrowed(self.install.refresh)).await;
        let mut targets = Vec::new();
        for (spec, choice) in chosen? {
            let version = match choice {
                Err(reason) if self.install.is_latest && !repository_is_coming => {
                    return Err(Error::Failed(reason));
                }
                choice => choice.ok().and_then(|target| target.version),
            };
            let old = manager.before.versions(&spec.name).join(",");
            targets.push((spec, old, version.unwrap_or_else(|| "installed".to_owned())));
        }
        let holds_differ = self
            .install
            .specs
            .iter()
            .any(|spec| self.install.is_hold_due(&spec.name, &manager.before));
        Ok(self.predicted(&targets, holds_differ))
    }

    /// Brings the package files to the host first.
    async fn apply(&self, host: Host) -> Result<StateReturn, Error> {
        let mut install = self.install.clone();
        for spec in &mut install.specs {
            if let Version::Of(url) = &mut spec.version {
                *url = fetch(&host, url, &self.saltenv).await?.to_string_lossy().into_owned();
            }
        }
        install.apply(&host).await
    }
}

impl State for Installed {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        if !facts.host().is_dry_run() {
            if self.install.specs.iter().any(|spec| spec.version == Version::Latest) {
                needs.fact(repositories_stamp());
            }
            self.install.needs(facts, needs);
        }
        self.install.specs.iter().for_each(|spec| needs.fact(spec.fact()));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let mut due = Vec::new();
        for spec in select(&self.install.specs, facts, |spec, packages| {
            self.install.is_due(spec, packages)
        })? {
            let new = match &spec.version {
                Version::Meeting(constraint) => constraint.to_string(),
                _ => "installed".to_owned(),
            };
            due.push((spec, spec.packages(facts)?.versions(&spec.name).join(","), new));
        }
        let holds = select(&self.install.specs, facts, |spec, packages| {
            self.install.is_hold_due(&spec.name, packages)
        })?;
        let predicted = self.predicted(&due, !holds.is_empty());

        // Only the repositories, once refreshed, or the package file can tell what is due.
        let is_open = |spec: &PackageSpec| matches!(spec.version, Version::Latest | Version::Of(_));
        let is_open = self.install.specs.iter().any(is_open);
        if !is_open && predicted.result.is_some() {
            return Ok(Plan::Settled(predicted));
        }
        let planned = if facts.host().is_dry_run() { None } else { self.install.plan(facts)? };
        let (predicted, planned) = match planned {
            Some(planned) if planned.is_empty() => {
                return Ok(Plan::unchanged(self.install.settled()));
            }
            Some(planned) => (StateReturn { result: None, ..predicted }, planned),
            None if is_open => {
                let repository_is_coming = facts.is_expected(&Expected::Repository);
                let plan = Plan::opaque(predicted, |host| self.apply(host));
                return Ok(plan.with_dry_run(move |host| self.dry_run(host, repository_is_coming)));
            }
            None => (predicted, Vec::new()),
        };
        let op = PackageOp::Install(Install { planned, ..self.install.clone() });
        Ok(Plan::op(resource(&self.install.specs), predicted, Op::Package(op.into())))
    }
}

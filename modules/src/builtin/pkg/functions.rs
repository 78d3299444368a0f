//! `pkg.*`

use push_value::{Map, Value, fnmatch};

use crate::args::{Arguments, Function};
use crate::facts::observing;
use crate::host::{Action, Host};
use crate::platform::packages::version::without_epoch;
use crate::platform::packages::{
    AllPackages, Lists, Manager, Options, PackageNamed, Presence, Refresh, check_name,
    package_manager,
};
use crate::result::Error;

#[rustfmt::skip]
pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new("pkg.available_version(*names)", "Another name for `pkg.latest_version`.", latest_version),
    Function::new("pkg.latest_version(*names)", "The version that would be installed, or empty text if there is none newer.", latest_version),
    Function::new("pkg.list_pkgs(versions_as_list, removed)", "Every installed package with its version.", list_pkgs),
    Function::new("pkg.list_upgrades(refresh)", "The new version of each package that has one.", list_upgrades),
    Function::new("pkg.refresh_db(cache_valid_time)", "Refreshes the package lists.", refresh_db),
    Function::new("pkg.upgrade(refresh)", "Upgrades all packages, and gives the changes.", upgrade),
    Function::new("pkg.upgrade_available(name)", "Whether there is a newer version to install.", upgrade_available),
    Function::new("pkg.version(*names)", "The installed version, or empty text; for several names or a glob, a mapping.", version),
    Function::new("pkg.version_cmp(pkg1, pkg2, ignore_epoch)", "-1, 0 or 1, by the order of the host's package manager.", version_cmp),
];

fn names(arguments: &mut Arguments) -> Vec<String> {
    let mut names = arguments.list("names", "The packages.");
    names.extend(arguments.text("name", "One package."));
    names
}

fn checked(names: &[String]) -> Result<Vec<&str>, Error> {
    names
        .iter()
        .map(|name| check_name(name).map(|()| name.as_str()).map_err(Error::Failed))
        .collect()
}

fn refresh(arguments: &mut Arguments) -> Refresh {
    match arguments.flag("refresh", "Whether to refresh the lists first. On by default.") {
        Some(false) => Refresh::Never,
        _ => Refresh::IfStale,
    }
}

fn versions_as(arguments: &mut Arguments) -> fn(&str) -> Value {
    match arguments.is_set("versions_as_list", "Give each package's versions as a list.") {
        true => |versions| versions.split_terminator(',').collect(),
        false => |versions| versions.into(),
    }
}

/// One name's value stands alone.
fn one_or_many(values: Map) -> Value {
    match values.values().collect::<Vec<_>>().as_slice() {
        [value] => (*value).clone(),
        _ => values.into(),
    }
}

fn version(arguments: &mut Arguments) -> Action {
    let (names, shape) = (names(arguments), versions_as(arguments));
    let is_glob = |name: &String| name.contains('*');
    observing(move |facts| {
        let packages = match names.as_slice() {
            [name] if !is_glob(name) => facts.get(&PackageNamed(name.clone()))?,
            _ => facts.get(&AllPackages)?,
        };
        let mut versions = Map::new();
        for name in &names {
            if is_glob(name) {
                let matching = packages
                    .listing(Presence::Installed)
                    .into_iter()
                    .filter(|(found, _)| fnmatch(name, found));
                matching.for_each(|(name, version)| versions.set(name, shape(&version)));
            } else {
                versions.set(name, shape(&packages.versions(name).join(",")));
            }
        }
        Ok(if names.iter().any(is_glob) { versions.into() } else { one_or_many(versions) })
    })
}

fn version_cmp(arguments: &mut Arguments) -> Action {
    let left = arguments.required("pkg1", "One version.");
    let right = arguments.required("pkg2", "The other.");
    let ignore_epoch = arguments.is_set("ignore_epoch", "Compare without the epochs.");
    observing(move |facts| {
        let [left, right] = [&left, &right].map(|version| match ignore_epoch {
            true => without_epoch(version),
            false => version,
        });
        Ok(package_manager(facts)?.compare(left, right) as i32)
    })
}

fn list_pkgs(arguments: &mut Arguments) -> Action {
    let shape = versions_as(arguments);
    let presence =
        match arguments.is_set("removed", "List those of which only the configuration is left.") {
            true => Presence::Residue,
            false => Presence::Installed,
        };
    observing(move |facts| {
        let listing = facts.get(&AllPackages)?.listing(presence).into_iter();
        Ok(listing.map(|(name, versions)| (name, shape(&versions))).collect::<Map>())
    })
}

async fn newer(
    host: &Host,
    names: &[String],
    options: &Options,
    refresh: Refresh,
) -> Result<Map, Error> {
    let mut manager = Manager::take(host, options).await?;
    let offers = manager.offers(&checked(names)?, Lists::Own(refresh)).await?;
    let upgrade = |name: &String| manager.before.upgrade(name, offers.get(name)?);
    Ok(names.iter().map(|name| (name, upgrade(name).unwrap_or_default())).collect())
}

fn latest_version(arguments: &mut Arguments) -> Action {
    let (names, refresh, options) =
        (names(arguments), refresh(arguments), Options::parse(arguments));
    Action::new(move |host| async move {
        newer(&host, &names, &options, refresh).await.map(one_or_many)
    })
}

fn upgrade_available(arguments: &mut Arguments) -> Action {
    let (names, refresh, options) =
        (names(arguments), refresh(arguments), Options::parse(arguments));
    Action::new(move |host| async move {
        Ok(newer(&host, &names, &options, refresh).await?.values().any(Value::is_truthy))
    })
}

fn list_upgrades(arguments: &mut Arguments) -> Action {
    let (refresh, mut options) = (refresh(arguments), Options::parse(arguments));
    options.dist_upgrade |= arguments.peek("dist_upgrade").is_none();
    Action::new(move |host| async move {
        let upgrades = Manager::take(&host, &options).await?.upgrades(Lists::Own(refresh)).await?;
        Ok(upgrades.into_iter().collect::<Map>())
    })
}

fn upgrade(arguments: &mut Arguments) -> Action {
    let (refresh, options) = (refresh(arguments), Options::parse(arguments));
    Action::new(move |host| async move {
        let mut manager = Manager::take(&host, &options).await?;
        manager.refresh(refresh).await?;
        manager.upgrade(&[]).await?;
        Ok(manager.review().await?.1)
    })
}

fn refresh_db(arguments: &mut Arguments) -> Action {
    let options = Options::parse(arguments);
    let failhard = arguments.is_set("failhard", "Fail if any repository cannot be read (apt).");
    Action::new(move |host| async move {
        let mut manager = Manager::take(&host, &options).await?;
        let when = if options.lists_last.is_zero() { Refresh::Always } else { Refresh::Once };
        let said = manager.refresh(when).await?.unwrap_or_default();
        match said.lines().find(|line| failhard && line.starts_with("Err:")) {
            Some(line) => Err(Error::Failed(format!("cannot refresh the package lists: {line}"))),
            None => Ok(manager.before.backend.read_refresh(&said)),
        }
    })
}

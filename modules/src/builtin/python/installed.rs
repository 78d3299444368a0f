use itertools::Itertools;
use push_value::{Map, Value};

use super::options::{InstallOptions, Row};
use super::pip::{Packages, Pip, pins};
use super::requirement::Requirement;
use crate::args::{Arguments, items};
use crate::facts::{Facts, Needs, PlanError};
use crate::host::Host;
use crate::host::download::redacted;
use crate::plan::{Plan, State};
use crate::result::{Error, StateReturn};

const FLAGS: [Row; 4] = [
    ("upgrade", "--upgrade", "Keep them at the newest version allowed."),
    ("force_reinstall", "--force-reinstall", "Install them again on every run."),
    ("ignore_installed", "--ignore-installed", "Install over what is there, on every run."),
    ("no_cache_dir", "--no-cache-dir", "Use no cache."),
];
const VALUES: [Row; 8] = [
    ("editable", "--editable", "Projects to install in editable mode, instead of `name`."),
    ("target", "--target", "A folder to install into, on every run."),
    ("source", "--src", "The folder for the checkouts of `editable`."),
    ("cache_dir", "--cache-dir", "pip's cache."),
    ("cert", "--cert", "A bundle of certificates to trust."),
    (
        "exists_action",
        "--exists-action",
        "What to do with a path in the way: `s`, `i`, `w` or `b`.",
    ),
    ("log", "--log", "A file for pip's log."),
    ("timeout", "--timeout", "Seconds to wait for a server."),
];

pub(super) struct Installed {
    /// Empty if files or projects say what to install.
    packages: Vec<Requirement>,
    options: InstallOptions,
    pip: Pip,
}

impl Installed {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.ignored(&["repo"]);
        arguments.unsupported(&[
            "mirrors",
            "build",
            "download",
            "download_cache",
            "no_install",
            "no_download",
            "install_options",
            "global_options",
            "allow_all_external",
            "allow_external",
            "allow_unverified",
        ]);
        let options = InstallOptions::parse(arguments, &FLAGS, &VALUES);
        let listed = arguments.value("pkgs", "Several packages, instead of `name`. Each may give versions, as in `django >= 4, < 5`.");
        let text = |item: &Value| match item {
            Value::Map(pairs) => {
                pairs.iter().map(|(name, versions)| format!("{name} {versions}")).join(" ")
            }
            other => other.to_string(),
        };
        let texts = match listed.filter(|listed| listed.is_truthy()) {
            _ if !options.requirements.is_empty() || options.has("--editable") => Vec::new(),
            Some(listed) => items(listed).iter().map(text).collect(),
            None => vec![arguments.name()],
        };
        let parse = |text: &String| {
            Requirement::parse(text).map_err(|reason| arguments.reject("pkgs", reason)).ok()
        };
        Self {
            packages: texts.iter().filter_map(parse).collect(),
            options,
            pip: Pip::parse(arguments),
        }
    }

    fn repeats(&self) -> bool {
        self.packages.is_empty()
            || ["--force-reinstall", "--ignore-installed"]
                .iter()
                .any(|option| self.options.has(option))
    }

    fn are_all_in(&self, installed: &Packages) -> bool {
        !self.repeats() && self.packages.iter().all(|package| package.is_met_by(installed))
    }

    /// `--` and the packages that pip must be asked for.
    fn wanted(&self, installed: &Packages) -> Vec<&str> {
        let are_all_wanted = self.repeats() || self.options.has("--upgrade");
        let wanted =
            self.packages.iter().filter(|package| are_all_wanted || !package.is_met_by(installed));
        ["--"].into_iter().chain(wanted.map(|package| package.text.as_str())).collect()
    }

    fn predicted(&self) -> StateReturn {
        let names = self
            .packages
            .iter()
            .map(|package| &package.text)
            .chain(&self.options.requirements)
            .map(|name| redacted(name))
            .join(", ");
        StateReturn::pending(
            format!("pip would install {}", if names.is_empty() { "the projects" } else { &names }),
            Map::new(),
        )
    }

    async fn dry_run(&self, host: Host) -> Result<StateReturn, Error> {
        let installed = self.pip.list(&host, None).await?;
        if !self.are_all_in(&installed) {
            return Ok(self.predicted());
        }
        if self.options.has("--upgrade") {
            let words = [vec!["--dry-run"], self.wanted(&installed)].concat();
            match self.options.install(&host, &self.pip, &words).await {
                Ok(output) if !output.contains("Would install") => {}
                // An older pip cannot tell.
                Ok(_) | Err(Error::Failed(_)) => return Ok(self.predicted()),
                Err(error) => return Err(error),
            }
        }
        Ok(unchanged())
    }

    async fn run(&self, host: Host, known: Option<Packages>) -> Result<StateReturn, Error> {
        let before = match known {
            Some(known) => known,
            None => self.pip.list(&host, None).await?,
        };
        if self.are_all_in(&before) && !self.options.has("--upgrade") {
            return Ok(unchanged());
        }
        let output = self.options.install(&host, &self.pip, &self.wanted(&before)).await?;
        let after = self.pip.list(&host, None).await?;
        if after == before && !output.contains("Successfully installed") {
            return Ok(unchanged());
        }
        Ok(StateReturn::changed("The packages were installed", self.changes(&before, &after)))
    }

    fn changes(&self, before: &Packages, after: &Packages) -> Map {
        if self.packages.is_empty() {
            let kinds = [
                ("requirements", !self.options.requirements.is_empty()),
                ("editable", self.options.has("--editable")),
            ];
            return kinds.into_iter().filter(|(_, is_given)| *is_given).collect();
        }
        let pin =
            |package: &Requirement| match package.name().and_then(|name| after.get_key_value(name))
            {
                Some((name, version)) => (self.repeats() || before.get(name) != Some(version))
                    .then(|| format!("{name}=={version}")),
                None => Some(format!("{}==???", redacted(&package.text))),
            };
        let mut new: Vec<_> = self.packages.iter().filter_map(pin).collect();
        if new.is_empty() {
            new.extend(pins(after, before));
        }
        new.into_iter().map(|pin| (pin, "Installed")).collect()
    }
}

fn unchanged() -> StateReturn {
    StateReturn::unchanged("The packages are installed already")
}

impl State for Installed {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        self.pip.needs(facts, needs);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let known = self.pip.installed(facts)?;
        let are_all_in = known.as_ref().map(|installed| self.are_all_in(installed));
        match are_all_in {
            Some(true) if !self.options.has("--upgrade") => return Ok(Plan::Settled(unchanged())),
            None if let Some(blocked) = self.pip.obstacle(facts, &self.predicted())? => {
                return Ok(blocked);
            }
            _ => {}
        }
        let plan = Plan::opaque(self.predicted(), |host| self.run(host, known));
        Ok(if are_all_in == Some(false) {
            plan
        } else {
            plan.with_dry_run(|host| self.dry_run(host))
        })
    }
}

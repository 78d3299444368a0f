use std::path::Path;

use push_transport::Script;
use push_value::{Map, Value, map};

use super::options::{InstallOptions, Row};
use super::pip::{PYTHON, Pip, pins};
use crate::args::Arguments;
use crate::builtin::file::Sources;
use crate::facts::{Aspect, Expected, Facts, Needs, PlanError};
use crate::host::Host;
use crate::plan::{OutputPath, Plan, State};
use crate::platform::exec::comma_list;
use crate::result::{Error, StateReturn};

const FLAGS: [Row; 3] = [
    ("pip_upgrade", "--upgrade", "Keep the packages at the newest version allowed."),
    ("pip_ignore_installed", "--ignore-installed", "Install over what is there."),
    ("pip_no_cache_dir", "--no-cache-dir", "Use no cache."),
];
const VALUES: [Row; 2] = [
    ("pip_cache_dir", "--cache-dir", "pip's cache."),
    (
        "pip_exists_action",
        "--exists-action",
        "What pip does with a path in the way: `s`, `i`, `w` or `b`.",
    ),
];

pub(super) struct Virtualenv {
    name: String,
    /// The script that makes it.
    make: Script,
    clear: bool,
    packages: Vec<String>,
    options: InstallOptions,
    pip: Pip,
    saltenv: String,
}

impl Virtualenv {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.ignored(&["distribute", "never_download"]);
        arguments.unsupported(&["extra_search_dir", "pip_download", "pip_download_cache"]);
        let name = arguments.name();
        let tool = arguments.text("venv_bin", "`venv`, a python, or the `virtualenv` program. By default that program if the host has it.");
        let python = arguments.text("python", "The python for the environment.");
        let clear = arguments.is_set("clear", "Make it afresh on every run.");
        let shares = arguments.is_set("system_site_packages", "Let it see the system's packages.");
        let prompt = arguments.text("prompt", "Its name in a shell's prompt.");
        Self {
            make: Script::call(&PYTHON, "make_environment")
                .args([name.clone(), tool.unwrap_or_default(), python.unwrap_or_default()])
                .args(clear.then_some("--clear"))
                .args(shares.then_some("--system-site-packages"))
                .args(prompt.map(|prompt| format!("--prompt={prompt}"))),
            clear,
            packages: comma_list(arguments, "pip_pkgs", "Packages to install in it."),
            options: InstallOptions::parse(arguments, &FLAGS, &VALUES),
            pip: Pip::parse_for(arguments, name.clone()),
            name,
            saltenv: arguments.saltenv(),
        }
    }

    fn has_packages(&self) -> bool {
        !self.packages.is_empty() || !self.options.requirements.is_empty()
    }

    async fn run(&self, host: Host, must_make: bool) -> Result<StateReturn, Error> {
        let mut changes = Map::new();
        if must_make {
            changes.set("new", self.pip.run_script(&host, self.make.clone()).await?.trim());
        }
        match self.install(&host).await {
            Ok(packages) => changes.extend(packages),
            Err(Error::Failed(reason)) => {
                return Ok(StateReturn::failed(reason).with_changes(changes));
            }
            Err(error) => return Err(error),
        }
        let state = if changes.is_empty() { "is as it should be" } else { "was updated" };
        Ok(StateReturn::changed(format!("Virtualenv {} {state}", self.name), changes))
    }

    async fn install(&self, host: &Host) -> Result<Map, Error> {
        if !self.has_packages() {
            return Ok(Map::new());
        }
        let before = self.pip.list(host, None).await?;
        let words: Vec<_> =
            ["--"].into_iter().chain(self.packages.iter().map(String::as_str)).collect();
        self.options.install(host, &self.pip, &words).await?;
        let after = self.pip.list(host, None).await?;
        let only = |these, others| {
            Some(pins(these, others).collect::<Value>())
                .filter(Value::is_truthy)
                .unwrap_or_else(|| "".into())
        };
        let packages = map! { "new" => only(&after, &before), "old" => only(&before, &after) };
        Ok(if after == before {
            Map::new()
        } else {
            map! { "packages" => packages }
        })
    }
}

impl State for Virtualenv {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.file(Aspect::Stat, format!("{}/bin/python", self.name));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let name = &self.name;
        if !name.starts_with('/') {
            return Err(PlanError::failed(format!("{name:?} is not an absolute path")));
        }
        let path = facts.real_path(name.as_ref())?;
        for url in self.options.requirements.iter().filter(|url| url.starts_with("salt://")) {
            Sources::single(url, self.saltenv.clone()).first(facts)?;
        }
        let must_make = self.clear || !facts.is_file(&path.join("bin/python"))?;
        let predicted = match (must_make, self.has_packages()) {
            (true, _) => {
                StateReturn::pending(format!("Virtualenv {name} would be made"), Map::new())
            }
            (false, true) => StateReturn::unchanged(format!(
                "Virtualenv {name} exists; only a real run checks its packages"
            )),
            (false, false) => return Ok(Plan::unchanged(format!("Virtualenv {name} exists"))),
        };
        let created = ["", "bin", "bin/pip", "bin/pip3", "bin/python", "bin/python3"]
            .map(|part| Expected::Path(path.join(part)));
        Ok(Plan::opaque(predicted, move |host| self.run(host, must_make)).creating(created))
    }

    fn outputs(&self, facts: &Facts, folder: &Path) -> Result<Vec<OutputPath>, PlanError> {
        OutputPath::all_below(facts, &facts.absolute(&self.name)?, folder)
    }
}

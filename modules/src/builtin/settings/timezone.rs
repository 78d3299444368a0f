use std::path::{Component, Path, PathBuf};

use push_transport::Script;
use push_value::Map;

use super::{is_debian, runs_systemd};
use crate::args::Arguments;
use crate::edit::{Draft, Permissions, WriteOptions};
use crate::facts::{Aspect, Facts, Needs, PlanError};
use crate::fs::Kind;
use crate::plan::{Claim, Plan, ResourceId, State};
use crate::result::StateReturn;

const LOCALTIME: &str = "/etc/localtime";
const TIMEZONE: &str = "/etc/timezone";
const ADJTIME: &str = "/etc/adjtime";

pub(super) struct System {
    name: String,
    wants_utc: bool,
}

impl System {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let name = arguments.name();
        if !Path::new(&name).components().all(|part| matches!(part, Component::Normal(_))) {
            arguments.reject("name", format!("{name:?} is not the name of a time zone"));
        }
        let about =
            "Keep the hardware clock in UTC. On by default; `False` leaves the clock alone.";
        Self { name, wants_utc: arguments.flag("utc", about) != Some(false) }
    }

    fn zone_file(&self) -> PathBuf {
        Path::new("/usr/share/zoneinfo").join(&self.name)
    }

    /// systemd reads the zone's name from the link, and other programs the rules behind it.
    fn is_linked(&self, facts: &Facts) -> Result<bool, PlanError> {
        let (localtime, zone) = (Path::new(LOCALTIME), self.zone_file());
        Ok(match facts.link_target(localtime)? {
            Some(target) => target.ends_with(Path::new("zoneinfo").join(&self.name)),
            None => {
                facts.is_file(localtime)?
                    && facts.is_file(&zone)?
                    && facts.digest(localtime)? == facts.digest(&zone)?
            }
        })
    }

    /// Says whether there is anything to do.
    fn set_zone(&self, draft: &mut Draft) -> Result<bool, PlanError> {
        let facts = draft.facts;
        let named = facts.text(TIMEZONE.as_ref())?;
        if self.is_linked(facts)?
            && named.as_ref().is_none_or(|text| text.as_str().trim() == self.name)
        {
            return Ok(false);
        }
        if !facts.is_file(&self.zone_file())? {
            draft.block(format!("there is no time zone {}", self.zone_file().display()));
        }
        let entry = facts.entry_path(LOCALTIME.as_ref())?;
        if facts.entry_kind(&entry)? == Some(Kind::Folder) {
            draft.block(format!("{LOCALTIME} is a folder"));
        }
        let folder = draft.parent(&entry, None)?;
        draft.link(&entry, &self.zone_file(), &Permissions::default(), folder);
        if named.is_some() || is_debian(facts) {
            draft.rewrite(
                TIMEZONE.as_ref(),
                format!("{}\n", self.name).into(),
                &WriteOptions::default(),
            )?;
        }
        Ok(true)
    }
}

impl State for System {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.file(Aspect::LinkTarget, LOCALTIME);
        needs.file(Aspect::Content, TIMEZONE);
        needs.file(Aspect::Content, ADJTIME);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let (mut draft, mut scripts, mut changes) = (Draft::new(facts), Vec::new(), Map::new());
        if self.set_zone(&mut draft)? {
            changes.set("timezone", &self.name);
        }
        let adjtime = facts.text(ADJTIME.as_ref())?.unwrap_or_default();
        if self.wants_utc && adjtime.as_str().lines().any(|line| line == "LOCAL") {
            scripts.push(match runs_systemd(facts)? {
                true => Script::program("timedatectl").args(["set-local-rtc", "false"]),
                false => Script::program("hwclock").args(["--systohc", "--utc"]),
            });
            changes.set("utc", true);
        }
        let name = &self.name;
        if changes.is_empty() {
            return Ok(Plan::unchanged(format!("The time zone is {name}")));
        }
        let clock = if scripts.is_empty() { "" } else { ", and the hardware clock to UTC" };
        Ok(Plan::run_then_edit(
            draft,
            scripts,
            StateReturn::pending(
                format!("The time zone would be set to {name}{clock}"),
                Map::new(),
            ),
            StateReturn::changed(format!("The time zone was set to {name}{clock}"), changes),
        )
        .on(ResourceId::Setting("timezone".into())))
    }

    fn claims(&self) -> Vec<Claim> {
        let written = [LOCALTIME, TIMEZONE, ADJTIME].map(|path| Claim::Writes(path.into()));
        written.into_iter().chain([Claim::Reads(self.zone_file())]).collect()
    }
}

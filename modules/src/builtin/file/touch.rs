use std::os::unix::ffi::OsStrExt;

use push_transport::Script;
use push_value::map;

use super::{path_name, writes};
use crate::args::Arguments;
use crate::edit::{Draft, Permissions};
use crate::facts::{Aspect, Expected, Facts, Needs, Stop};
use crate::fs::Check;
use crate::host::Host;
use crate::plan::{Claim, Outcome, Plan, State};

pub(super) struct Touch {
    name: String,
    atime: Option<i64>,
    mtime: Option<i64>,
    makedirs: bool,
}

impl Touch {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        Self {
            name: path_name(arguments),
            atime: arguments
                .number("atime", "The time of last access, in seconds since 1970. By default now."),
            mtime: arguments.number("mtime", "The time of last change, likewise."),
            makedirs: arguments.is_set("makedirs", "Make missing parent folders."),
        }
    }

    fn scripts(&self, path: &[u8]) -> Vec<Script> {
        let touch = |options: &[&str]| Script::program("touch").args(options).arg("--").arg(path);
        let given = [("-a", self.atime), ("-m", self.mtime)].into_iter();
        let given =
            given.filter_map(|(which, time)| Some(touch(&[which, "-d", &format!("@{}", time?)])));
        [touch(&[])].into_iter().chain(given).collect()
    }
}

impl State for Touch {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.file(Aspect::Stat, &self.name);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, Stop> {
        let name = &self.name;
        let path = facts.real_path(&facts.absolute(name)?)?;
        let exists = facts.kind(&path)?.is_some();
        let (verb, changes) = if exists {
            ("touched", map! { "touched" => name })
        } else {
            ("created", map! { "new" => name })
        };
        let mut forecast = Outcome::pending(format!("{name} would be {verb}"), changes.clone());
        // Salt does not count the present time as something to wait for.
        if exists && self.atime.or(self.mtime).is_none() {
            forecast.result = Some(true);
        }
        let mut draft = Draft::new(facts);
        draft.parent(&path, self.makedirs.then(Permissions::default).as_ref())?;
        let folders = match draft.into_edits() {
            Ok(edits) => edits,
            Err(reason) => return Ok(Plan::blocked(forecast, reason)),
        };
        let created: Vec<_> = folders
            .iter()
            .map(|edit| &edit.path)
            .chain([&path])
            .cloned()
            .map(Expected::Path)
            .collect();
        let check = facts.kind_check(&path);
        let task = move |host: Host| async move {
            if !folders.is_empty() {
                host.edit(&folders).await?;
            }
            let mut scripts = Check::scripts(&check);
            scripts.extend(self.scripts(path.as_os_str().as_bytes()));
            host.perform(&scripts).await?;
            Ok(Outcome::changed(format!("{name} was {verb}"), changes))
        };
        Ok(Plan::task(forecast, task).creating(created))
    }

    fn claims(&self) -> Vec<Claim> {
        vec![writes(&self.name)]
    }
}

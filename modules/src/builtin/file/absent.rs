use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use push_transport::Script;
use push_value::map;

use super::{path_name, writes};
use crate::args::Arguments;
use crate::edit::Draft;
use crate::facts::{Aspect, Facts, Needs, PlanError};
use crate::fs::Kind;
use crate::plan::{Claim, Plan, State};
use crate::result::StateReturn;

pub(super) struct Absent {
    name: String,
}

impl Absent {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.ignored(&["umask"]);
        Self { name: path_name(arguments) }
    }
}

impl State for Absent {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.file(Aspect::Entry, &self.name);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let name = &self.name;
        let entry = facts.entry_path(&facts.absolute(name)?)?;
        if entry.parent().is_none() {
            return Err(PlanError::failed("push will not remove /"));
        }
        if facts.entry_kind(&entry)?.is_none() {
            ensure_visible(facts, &entry)?;
            return Ok(Plan::unchanged(format!("{name} is not there")));
        }
        let mut draft = Draft::new(facts);
        draft.remove(&entry);
        let changes = map! { "removed" => name };
        let predicted = StateReturn::pending(format!("{name} would be removed"), changes.clone());
        Ok(Plan::edit(
            draft,
            predicted,
            StateReturn::changed(format!("{name} was removed"), changes),
        ))
    }

    fn claims(&self) -> Vec<Claim> {
        vec![writes(&self.name)]
    }
}

/// In a folder that the login may not search, everything looks absent.
fn ensure_visible(facts: &Facts, entry: &Path) -> Result<(), PlanError> {
    let uid = facts.host().identity().uid;
    for folder in entry.ancestors().skip(1) {
        let Some(stat) = facts.likely_stat(folder)? else {
            continue;
        };
        let search_bits = if stat.uid == uid { 0o100 } else { 0o011 };
        if uid == 0 || stat.kind != Kind::Folder || stat.mode & search_bits == search_bits {
            break;
        }
        let can_search = Script::program("test").arg("-x").arg(folder.as_os_str().as_bytes());
        if !facts.get(&can_search)?.succeeded() {
            return Err(PlanError::failed(format!("cannot look into {}", folder.display())));
        }
    }
    Ok(())
}

use itertools::Itertools;
use push_transport::Script;
use push_value::Map;

use super::active::{device_names, kernel_table};
use super::fstab::{Fstab, FstabLine};
use super::unescape;
use crate::args::Arguments;
use crate::edit::{Draft, apply_edits};
use crate::facts::{Facts, Needs, PlanError, observe};
use crate::fs::Edit;
use crate::host::Host;
use crate::plan::{Plan, State};
use crate::result::{Error, StateReturn};

pub(super) struct Swap {
    name: String,
    fstab: Option<Fstab>,
}

impl Swap {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let persists =
            arguments.flag("persist", "Keep it in `/etc/fstab`. On by default.") != Some(false);
        Self { name: arguments.name(), fstab: Some(Fstab::parse(arguments)).filter(|_| persists) }
    }

    /// What the kernel says of it, if it is in use.
    fn usage(&self, facts: &Facts) -> Result<Option<Map>, PlanError> {
        let (table, names) =
            PlanError::both(kernel_table(facts, "/proc/swaps"), device_names(facts, &self.name))?;
        Ok(table.lines().find_map(|line| {
            let mut fields = line.split_whitespace();
            let is_own = names.iter().contains(&unescape(fields.next()?));
            is_own.then(|| ["type", "size", "used", "priority"].into_iter().zip(fields).collect())
        }))
    }

    async fn switch_on(
        &self,
        host: Host,
        edits: Vec<Edit>,
        listed: Map,
    ) -> Result<StateReturn, Error> {
        let name = &self.name;
        host.run_tool(Script::program("swapon").args(["--", name])).await?;
        let Some(mut changes) = observe(&host, |facts| self.usage(facts)).await? else {
            return Ok(StateReturn::failed(format!("Swap {name} is not in use after swapon")));
        };
        match apply_edits(&host, &edits).await {
            Err(Error::Stale(stale)) => return Err(stale.after(&changes).into()),
            result => result?,
        }
        changes.extend(listed);
        Ok(StateReturn::changed(format!("Swap {name} was switched on"), changes))
    }
}

impl State for Swap {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.note(self.usage(facts));
        self.fstab.iter().for_each(|fstab| fstab.needs(needs));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let (name, mut draft, mut changes) = (&self.name, Draft::new(facts), Map::new());
        if let Some(fstab) = &self.fstab
            && let Some(change) =
                fstab.keep(&mut draft, &FstabLine::new(name, "none", "swap", &[], [0, 0]))?
        {
            changes.set("persist", change);
        }
        if self.usage(facts)?.is_none() {
            let predicted =
                StateReturn::pending(format!("Swap {name} would be switched on"), Map::new());
            return Ok(match draft.into_edits() {
                Ok(edits) => Plan::opaque(predicted, |host| self.switch_on(host, edits, changes)),
                Err(reason) => Plan::blocked(predicted, reason),
            });
        }
        if changes.is_empty() {
            return Ok(Plan::unchanged(format!("Swap {name} is in use")));
        }
        Ok(Plan::edit(
            draft,
            StateReturn::pending(
                format!("Swap {name} would be kept for the next boot"),
                Map::new(),
            ),
            StateReturn::changed(format!("Swap {name} is now kept for the next boot"), changes),
        ))
    }
}

use push_transport::Script;
use push_value::Map;

use super::active::{Active, device_names};
use super::fstab::Fstab;
use super::mount_point;
use crate::args::Arguments;
use crate::edit::Draft;
use crate::facts::{Facts, Needs, PlanError};
use crate::plan::{Plan, ResourceId, State};
use crate::result::StateReturn;

pub(super) struct Unmounted {
    point: String,
    device: Option<String>,
    fstab: Option<Fstab>,
}

impl Unmounted {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.unsupported(&["user"]);
        // So that `mounted` can become `unmounted` with no other edit.
        arguments.ignored(&["fstype", "opts", "mkmnt", "dump", "pass_num"]);
        let persists = arguments.is_set("persist", "Take it out of `/etc/fstab` too.");
        Self {
            point: mount_point(&arguments.name()),
            device: arguments.text("device", "Leave any other device alone."),
            fstab: Some(Fstab::parse(arguments)).filter(|_| persists),
        }
    }

    fn is_mounted(&self, facts: &Facts) -> Result<bool, PlanError> {
        let names = self.device.as_ref().map(|device| device_names(facts, device)).transpose();
        Ok(match PlanError::both(Active::at(facts, &self.point), names)? {
            (Some(active), Some(names)) if !active.is_among(facts, &names)? => {
                let device = self.device.as_deref().unwrap_or_default();
                facts.get(&Script::program("test").args([device, "-ef", &self.point]))?.succeeded()
            }
            (active, _) => active.is_some(),
        })
    }
}

impl State for Unmounted {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.note(self.is_mounted(facts));
        self.fstab.iter().for_each(|fstab| fstab.needs(needs));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let (point, mut draft, mut scripts, mut changes) =
            (&self.point, Draft::new(facts), Vec::new(), Map::new());
        if self.is_mounted(facts)? {
            scripts.push(Script::program("umount").arg(point));
            changes.set("umount", true);
        }
        if let Some(fstab) = &self.fstab
            && fstab.remove(&mut draft, point, self.device.as_deref())?
        {
            changes.set("persist", "purged");
        }
        if changes.is_empty() {
            return Ok(Plan::unchanged(format!("There is no mount {point}")));
        }
        Ok(Plan::run_then_edit(
            draft,
            scripts,
            StateReturn::pending(format!("Mount {point} would be removed"), Map::new()),
            StateReturn::changed(format!("Mount {point} was removed"), changes),
        )
        .on(ResourceId::Mount(point.to_string())))
    }
}

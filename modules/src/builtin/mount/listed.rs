//! `mount.fstab_present` and `mount.fstab_absent`, which go by the file and not by the kernel.

use push_transport::Script;
use push_value::{Map, map};

use super::active::Active;
use super::fstab::{Fstab, FstabLine};
use super::{mount_point, option_list};
use crate::args::Arguments;
use crate::edit::Draft;
use crate::facts::{Facts, Needs, PlanError};
use crate::plan::{Plan, ResourceId, State};
use crate::result::StateReturn;

pub(super) struct Present {
    entry: FstabLine,
    fstab: Fstab,
    mounts: bool,
    keeps_old_line: bool,
}

impl Present {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.ignored(&["fs_mount"]);
        arguments.unsupported(&["mount_by"]);
        let (point, kind) = (
            arguments.required("fs_file", "The mount point."),
            arguments.required("fs_vfstype", "The type of file system."),
        );
        let options = option_list(arguments, "fs_mntops", "The options, as a list or with commas.");
        let numbers = [
            arguments.number("fs_freq", "The fifth field of its line."),
            arguments.number("fs_passno", "Its turn for checking at boot."),
        ];
        Self {
            entry: FstabLine::new(
                &arguments.name(),
                &point,
                &kind,
                &options,
                numbers.map(Option::unwrap_or_default),
            )
            .matched(arguments),
            fstab: Fstab::parse(arguments),
            mounts: arguments.flag("mount", "Mount it when its line is new. On by default.")
                != Some(false),
            keeps_old_line: arguments.is_set("not_change", "Leave a line that is there as it is."),
        }
    }
}

impl State for Present {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        self.fstab.needs(needs);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let (entry, point, mut draft) = (&self.entry, self.entry.point(), Draft::new(facts));
        let is_new = match self.fstab.keep(&mut draft, entry)? {
            Some("new") => true,
            Some(_) if !self.keeps_old_line => false,
            _ => {
                return Ok(Plan::unchanged(format!("The line for {point} is as it should be")));
            }
        };
        let mounts =
            is_new && self.mounts && entry.kind() != "swap" && Active::at(facts, point)?.is_none();
        let mount = Script::program("mount").args([
            "-t",
            entry.kind(),
            "-o",
            entry.options(),
            "--",
            entry.device(),
            point,
        ]);
        Ok(Plan::run_then_edit(
            draft,
            mounts.then_some(mount).into_iter().collect(),
            StateReturn::pending(format!("The line for {point} would be written"), Map::new()),
            StateReturn::changed(
                format!("The line for {point} was written"),
                map! { "persist" => if is_new { "new" } else { "change" } },
            ),
        )
        .on(ResourceId::Mount(point.to_string())))
    }
}

pub(super) struct Absent {
    device: String,
    point: String,
    fstab: Fstab,
}

impl Absent {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.unsupported(&["mount_by"]);
        Self {
            device: arguments.name(),
            point: mount_point(&arguments.required("fs_file", "The mount point.")),
            fstab: Fstab::parse(arguments),
        }
    }
}

impl State for Absent {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        self.fstab.needs(needs);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let (point, mut draft) = (&self.point, Draft::new(facts));
        if !self.fstab.remove(&mut draft, point, Some(&self.device))? {
            return Ok(Plan::unchanged(format!("There is no line for {} on {point}", self.device)));
        }
        Ok(Plan::edit(
            draft,
            StateReturn::pending(format!("The line for {point} would be removed"), Map::new()),
            StateReturn::changed(
                format!("The line for {point} was removed"),
                map! { "persist" => "removed" },
            ),
        ))
    }
}

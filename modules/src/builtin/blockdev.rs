//! File systems on block devices.

use push_transport::{Library, Script};
use push_value::{Map, map};

use super::define;
use super::shell::output;
use crate::args::Arguments;
use crate::facts::{Aspect, Facts, Needs, PlanError};
use crate::plan::{Change, Definition, Op, Plan, ResourceId, State};
use crate::result::StateReturn;

pub(crate) const STATES: &[Definition] = &[define!(
    "blockdev.formatted",
    "Makes a file system on a device that has none.",
    Formatted::parse
)];

static BLOCKDEV: Library = Library::new("blockdev", include_str!("blockdev.sh"));

struct Formatted {
    device: String,
    fs_type: String,
    force: bool,
    /// For `mkfs`.
    options: Vec<String>,
}

impl Formatted {
    fn parse(arguments: &mut Arguments) -> Self {
        let fs_type = arguments
            .text("fs_type", "The type of file system. By default `ext4`.")
            .unwrap_or("ext4".into());
        if !fs_type.chars().all(|it| it.is_ascii_alphanumeric()) {
            arguments.reject("fs_type", format!("`{fs_type}` is no type of file system"));
        }
        let force =
            arguments.is_set("force", "Overwrite another file system, or a partition table.");
        let inodes = arguments
            .text("inode_size", "Bytes for each inode with ext, and an inode's size with xfs.");
        let lazy = arguments
            .text("lazy_itable_init", "With ext: `1` leaves the inode tables to the kernel.");
        let fat = arguments.text("fat", "With FAT: 12, 16 or 32.");
        let forcing = |flag: &str| force.then(|| flag.to_owned());
        let options = match &*fs_type {
            "ext2" | "ext3" | "ext4" => vec![
                inodes.map(|it| format!("-i{it}")),
                lazy.map(|it| format!("-Elazy_itable_init={it}")),
                forcing("-F"),
            ],
            "xfs" => vec![inodes.map(|it| format!("-isize={it}")), forcing("-f")],
            "btrfs" => vec![forcing("-f")],
            "fat" | "vfat" => vec![fat.map(|it| format!("-F{it}"))],
            _ => Vec::new(),
        };
        Self {
            device: arguments.name(),
            fs_type,
            force,
            options: options.into_iter().flatten().collect(),
        }
    }

    fn probe(&self) -> Script {
        Script::call(&BLOCKDEV, "device_holds").arg(&self.device)
    }
}

impl State for Formatted {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.file(Aspect::Stat, &self.device);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let Self { device, fs_type, .. } = self;
        let predicted =
            StateReturn::pending(format!("{device} would be formatted with {fs_type}"), Map::new());
        let path = facts.absolute(device)?;
        if facts.kind(&path)?.is_none() {
            return Err(PlanError::failed(format!("{device} does not exist")));
        }
        let old = output(facts.get(&self.probe())?).map_err(PlanError::failed)?;
        if old == *fs_type || old == "vfat" && fs_type == "fat" {
            return Ok(Plan::unchanged(format!("{device} holds {fs_type}")));
        } else if !old.is_empty() && !self.force {
            return Err(PlanError::failed(format!(
                "{device} holds {old}; `force: True` would overwrite it"
            )));
        }
        let format = Script::call(&BLOCKDEV, "format_device")
            .args([device, &old, fs_type])
            .args(&self.options);
        let done = StateReturn::changed(
            format!("{device} was formatted with {fs_type}"),
            map! { "old" => old, "new" => fs_type },
        );
        Ok(Change::new(ResourceId::Paths(vec![path]), predicted)
            .with_ops([Op::tool(format)])
            .reporting(done)
            .into())
    }
}

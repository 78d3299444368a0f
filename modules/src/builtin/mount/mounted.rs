use push_compiler::regex::{Flags, Regex};
use push_transport::Script;
use push_value::Map;

use super::active::{Active, device_names};
use super::fstab::{Fstab, FstabLine};
use super::option_list;
use super::options::{Spelling, overrides};
use crate::args::Arguments;
use crate::edit::Draft;
use crate::facts::{Expected, Facts, Needs, PlanError};
use crate::plan::{Change, Op, Plan, ResourceId, State, Watch};
use crate::result::StateReturn;

pub(super) struct Mounted {
    entry: FstabLine,
    fstab: Option<Fstab>,
    spelling: Spelling,
    other_names: Vec<Regex>,
    makes_point: bool,
    mounts: bool,
}

impl Mounted {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.ignored(&["bind_mount_copy_active_opts"]);
        arguments.unsupported(&["user"]);
        let device = arguments
            .required("device", "What to mount: a path, a share, or a tag such as `UUID=...`.");
        let kind = arguments.required("fstype", "The type of file system.");
        let options = option_list(
            arguments,
            "opts",
            "The options, as a list or with commas. A change remounts.",
        );
        let numbers = [
            arguments.number("dump", "The fifth field of its line."),
            arguments.number("pass_num", "Its turn for checking at boot."),
        ];
        let patterns = arguments
            .list("device_name_regex", "Other names under which the device may be mounted.");
        let other_names: Result<_, _> =
            patterns.iter().map(|pattern| Regex::new(pattern, Flags::default())).collect();
        if let Err(error) = &other_names {
            arguments.reject("device_name_regex", error.to_string());
        }
        let persists =
            arguments.flag("persist", "Keep it in `/etc/fstab`. On by default.") != Some(false);
        Self {
            entry: FstabLine::new(
                &device,
                &arguments.name(),
                &kind,
                &options,
                numbers.map(Option::unwrap_or_default),
            )
            .matched(arguments),
            fstab: Some(Fstab::parse(arguments)).filter(|_| persists),
            spelling: Spelling::parse(&kind, arguments),
            other_names: other_names.unwrap_or_default(),
            makes_point: arguments.is_set("mkmnt", "Make the mount point if it is missing."),
            mounts: arguments.flag("mount", "Mount it now. On by default.") != Some(false),
        }
    }

    fn has_option(&self, option: &str) -> bool {
        self.entry.options().split(',').any(|own| own == option)
    }

    fn mount(&self, more_options: &str) -> Script {
        let entry = &self.entry;
        let options = [more_options, entry.options()].concat();
        Script::program("mount").args([
            "-t",
            entry.kind(),
            "-o",
            &options,
            "--",
            entry.device(),
            entry.point(),
        ])
    }

    fn unmount(&self) -> Script {
        Script::program("umount").arg(self.entry.point())
    }

    /// Network and FUSE file systems take new options only when they are mounted afresh.
    fn remount(&self) -> Vec<Script> {
        match self.entry.kind() {
            kind if ["nfs", "cvfs", "fuse"].iter().any(|start| kind.starts_with(start)) => {
                vec![self.unmount(), self.mount("")]
            }
            _ => vec![self.mount("remount,")],
        }
    }

    /// For a bind mount, the question whether the device and the mount point are one file.
    fn binding(&self) -> Option<Script> {
        let is_bind = self.has_option("bind") || self.has_option("rbind");
        is_bind
            .then(|| Script::program("test").args([self.entry.device(), "-ef", self.entry.point()]))
    }

    fn has_device(&self, facts: &Facts, active: &Active) -> Result<bool, PlanError> {
        if let Some(binding) = self.binding() {
            return Ok(facts.get(&binding)?.succeeded());
        }
        let names = device_names(facts, self.entry.device())?;
        if self
            .other_names
            .iter()
            .any(|pattern| matches!(pattern.match_start(&active.source), Ok(Some(_))))
        {
            return Ok(true);
        }
        if names.is_empty() {
            return Err(PlanError::failed(format!("there is no device {}", self.entry.device())));
        }
        active.is_among(facts, &names)
    }

    /// Those that are wanted and not in force, and those that only the old line asked for.
    fn wrong_options(&self, facts: &Facts, active: &Active) -> Result<Vec<String>, PlanError> {
        let old =
            self.fstab.as_ref().map(|fstab| fstab.find(facts, &self.entry)).transpose()?.flatten();
        let dropped = old
            .iter()
            .flat_map(|old| old.options().split(','))
            .filter(|option| !self.has_option(option) && *option != "rw");
        let wanted = self.effective_options().map(|option| (option, true));
        let mut wrong = Vec::new();
        for (option, is_wanted) in wanted.chain(dropped.map(|option| (option, false))) {
            if !self.is_root_option(option)
                && self.spelling.holds(facts, option, &active.options)? == Some(!is_wanted)
            {
                wrong.push(option.to_owned());
            }
        }
        Ok(wrong)
    }

    fn effective_options(&self) -> impl Iterator<Item = &str> {
        let options = self.entry.options().split(',');
        options.clone().enumerate().filter_map(move |(index, option)| {
            options.clone().skip(index + 1).all(|later| !overrides(later, option)).then_some(option)
        })
    }

    /// In a file system that lives in memory, these only set up the root folder. A remount
    /// ignores them.
    fn is_root_option(&self, option: &str) -> bool {
        ["tmpfs", "ramfs", "hugetlbfs"].contains(&self.entry.kind())
            && ["mode=", "uid=", "gid="].iter().any(|key| option.starts_with(key))
    }

    /// The root options that do not hold, each with the script that applies it.
    fn root_corrections(&self, facts: &Facts) -> Result<Vec<(&str, Script)>, PlanError> {
        let point = self.entry.point();
        let Some(root) = facts.stat(&facts.absolute(point)?)? else { return Ok(Vec::new()) };
        let mut corrections = Vec::new();
        for option in self.effective_options().filter(|option| self.is_root_option(option)) {
            let (key, value) = option.split_once('=').unwrap_or_default();
            let id = value.parse().ok();
            let (program, holds) = match key {
                "uid" => ("chown", id.or(facts.user(value)?.map(|it| it.uid)) == Some(root.uid)),
                "gid" => ("chgrp", id.or(facts.group(value)?.map(|it| it.gid)) == Some(root.gid)),
                _ => ("chmod", u32::from_str_radix(value, 8) == Ok(root.mode)),
            };
            // With fewer than five digits, GNU keeps a folder's set-id bits.
            let value = if key == "mode" { format!("{value:0>5}") } else { value.to_owned() };
            corrections.extend(
                (!holds).then(|| (option, Script::program(program).args(["--", &value, point]))),
            );
        }
        Ok(corrections)
    }

    fn mounting(&self, draft: &mut Draft, changes: &mut Map) -> Result<Vec<Script>, PlanError> {
        let (facts, point) = (draft.facts, self.entry.point());
        let mut scripts = Vec::new();
        let active = Active::at(facts, point)?;
        let path = facts.real_path(&facts.absolute(point)?)?;
        if facts.kind(&path)?.is_none() {
            if self.makes_point {
                scripts.push(Script::program("mkdir").args(["-p", point]));
            } else if self.mounts && !facts.is_expected(&Expected::Path(path)) {
                draft.block(format!("there is no folder {point}; `mkmnt: True` would make it"));
            }
        }
        match active {
            _ if !self.mounts => return Ok(scripts),
            Some(active) if self.has_device(facts, &active)? => {
                let (mut wrong, corrections) = PlanError::both(
                    self.wrong_options(facts, &active),
                    self.root_corrections(facts),
                )?;
                if !wrong.is_empty() {
                    scripts.extend(self.remount());
                }
                for (option, script) in corrections {
                    wrong.push(option.to_owned());
                    scripts.push(script);
                }
                if !wrong.is_empty() {
                    changes.set("umount", format!("Remounted for the options {}", wrong.join(",")));
                }
                return Ok(scripts);
            }
            Some(active) => {
                changes.set("umount", format!("Unmounted {} to make way", active.source));
                scripts.push(self.unmount());
            }
            None => {}
        }
        changes.set("mount", true);
        scripts.push(self.mount(""));
        Ok(scripts)
    }
}

impl State for Mounted {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.note(Active::at(facts, self.entry.point()));
        match self.binding() {
            Some(binding) => needs.fact(binding),
            None => needs.note(device_names(facts, self.entry.device())),
        }
        self.fstab.iter().for_each(|fstab| fstab.needs(needs));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let (point, mut draft, mut changes) = (self.entry.point(), Draft::new(facts), Map::new());
        let scripts = self.mounting(&mut draft, &mut changes)?;
        if let Some(fstab) = &self.fstab
            && let Some(change) = fstab.keep(&mut draft, &self.entry)?
        {
            changes.set("persist", change);
        }
        if scripts.is_empty() && changes.is_empty() {
            return Ok(Plan::unchanged(format!("Mount {point} is as it should be")));
        }
        // Mounting goes first, so that a line that cannot work does not stop the next boot.
        let plan = Plan::run_then_edit(
            draft,
            scripts,
            StateReturn::pending(format!("Mount {point} would be updated"), Map::new()),
            StateReturn::changed(format!("Mount {point} was updated"), changes),
        )
        .on(ResourceId::Mount(point.to_string()));
        Ok(plan.creating([Expected::Path(facts.real_path(&facts.absolute(point)?)?)]))
    }

    fn react(&self, _: &Facts, _: &Watch) -> Option<Result<Plan<'_>, PlanError>> {
        let point = self.entry.point();
        let predicted = StateReturn::pending(format!("{point} would be remounted"), Map::new());
        let done = StateReturn::unchanged(format!("{point} was remounted"));
        let change = Change::new(ResourceId::Mount(point.to_string()), predicted);
        self.mounts
            .then(|| Ok(change.with_ops([Op::tool(self.mount("remount,"))]).reporting(done).into()))
    }
}

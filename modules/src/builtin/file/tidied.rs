//! `file.tidied`.

use std::collections::HashSet;
use std::path::Path;

use itertools::Itertools;
use push_compiler::regex::{Flags, Regex};
use push_value::{Value, map};

use super::walk::{Walk, Walked, size, with_paths};
use super::{path_name, writes};
use crate::args::Arguments;
use crate::edit::Draft;
use crate::facts::{Aspect, Facts, Needs, PlanError};
use crate::plan::{Change, Claim, Op, Plan, ResourceId, State};
use crate::result::StateReturn;

const DAY: i64 = 86_400;

pub(super) struct Tidied {
    name: String,
    days: Option<i64>,
    size: Option<u64>,
    needs_both: bool,
    time: fn(&Walked) -> i64,
    matches: Option<Vec<Regex>>,
    exclude: Vec<Regex>,
    matches_paths: bool,
    removes_folders: bool,
    removes_links: bool,
}

impl Tidied {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        arguments.unsupported(&["followlinks"]);
        let mut choice = |name, about, choices: &[&str]| {
            let known = |given: &Value| {
                Some(given.to_string().to_lowercase()).filter(|it| choices.contains(&&**it))
            };
            arguments.typed(name, about, &choices.join(" or "), known).unwrap_or_default()
        };
        let only = choice("age_size_only", "`age` or `size`: go by that alone.", &["age", "size"]);
        let operator = choice(
            "age_size_logical_operator",
            "`AND`, if both `age` and `size` must be reached. By default either will do.",
            &["and", "or"],
        );
        let time = choice(
            "time_comparison",
            "`atime` (the default), `ctime` or `mtime`.",
            &["atime", "ctime", "mtime"],
        );
        let days = arguments.number("age", "Remove what is this many days old.");
        let size =
            arguments.typed("size", "Remove what is this large, as in `10M`.", "a size", |it| {
                size(&it.to_string())
            });
        let matches = patterns(
            arguments,
            "matches",
            "Only the names that one of these regular expressions matches.",
        );
        Self {
            name: path_name(arguments),
            days: days.filter(|days| only != "size" && *days > 0),
            size: size.map(|(bytes, _)| bytes).filter(|size| only != "age" && *size > 0),
            needs_both: operator == "and",
            time: match &*time {
                "ctime" => |it| it.ctime,
                "mtime" => |it| it.mtime,
                _ => |it| it.atime,
            },
            matches: arguments.peek("matches").map(|_| matches),
            exclude: patterns(arguments, "exclude", "Not the names that one of these matches."),
            matches_paths: arguments
                .is_set("full_path_match", "Match whole paths instead of names."),
            removes_folders: arguments.is_set("rmdirs", "Also remove folders that are left empty."),
            removes_links: arguments.flag("rmlinks", "Also remove links. On by default.")
                != Some(false),
        }
    }

    fn is_due(&self, walk: &Walk, shown: &Path, entry: &Walked) -> bool {
        let day = |time: i64| (time + walk.offset).div_euclid(DAY);
        let is_old = self.days.map(|days| day(walk.now) - day((self.time)(entry)) >= days);
        let is_large = self.size.map(|size| entry.kind == 'f' && entry.size >= size);
        let has_reached = match (is_old, is_large) {
            (Some(is_old), Some(is_large)) if !self.needs_both => is_old || is_large,
            _ => is_old != Some(false) && is_large != Some(false),
        };
        let name = if self.matches_paths {
            shown.as_os_str()
        } else {
            shown.file_name().unwrap_or_default()
        }
        .to_string_lossy();
        let finds = |pattern: &Regex| pattern.match_start(&name).map(|found| found.is_some());
        has_reached
            && (entry.kind != 'd' || self.removes_folders)
            && (entry.kind != 'l' || self.removes_links)
            && self
                .matches
                .as_ref()
                .is_none_or(|all| all.iter().any(|it| finds(it).unwrap_or(false)))
            && !self.exclude.iter().any(|it| finds(it).unwrap_or(true))
    }
}

fn patterns(arguments: &mut Arguments, name: &'static str, about: &'static str) -> Vec<Regex> {
    let patterns =
        arguments.list(name, about).iter().map(|it| Regex::new(it, Flags::default())).try_collect();
    patterns.map_err(|error| arguments.reject(name, error.to_string())).unwrap_or_default()
}

impl State for Tidied {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.file(Aspect::Stat, &self.name);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let (name, given) = (&self.name, facts.absolute(&self.name)?);
        let top = facts.real_path(&given)?;
        if !facts.is_folder(&top)? {
            return Err(PlanError::failed(format!("{name} is not a folder")));
        }
        let walk = Walk::read(&facts.get(&Walk::below(&top))?.output).map_err(PlanError::failed)?;
        let walk = walk.ok_or_else(|| PlanError::failed(format!("cannot list {name}")))?;
        let (mut in_use, mut removed, mut files, mut folders) =
            (HashSet::new(), Vec::new(), Vec::new(), Vec::new());
        // What a folder holds comes before it.
        for (path, entry) in walk.entries.iter().rev().filter(|(path, _)| **path != top) {
            let shown = given.join(path.strip_prefix(&top).unwrap_or(path));
            if !in_use.contains(&**path) && self.is_due(&walk, &shown, entry) {
                removed.push(shown.display().to_string());
                if entry.kind == 'd' { &mut folders } else { &mut files }.push(path);
            } else {
                in_use.extend(path.parent());
            }
        }
        if removed.is_empty() {
            return Ok(Plan::unchanged(format!("{name} has nothing to remove")));
        }
        PlanError::for_each(&files, |path| facts.entry(path).map(drop))?;
        let mut draft = Draft::new(facts);
        files.into_iter().for_each(|path| draft.remove(path));
        let edits = draft.into_edits().map_err(PlanError::Failed)?.into_iter().map(Op::File);
        // Unlike an edit, it leaves a folder that has gained a file meanwhile.
        let rmdir = (!folders.is_empty()).then(|| Op::tool(with_paths(&["rmdir"], folders)));
        let changes = map! { "removed" => removed };
        let predicted = StateReturn::pending(format!("{name} would be tidied"), changes.clone());
        let change = Change::new(ResourceId::Paths(vec![top.clone()]), predicted)
            .with_ops(edits.chain(rmdir));
        Ok(change.reporting(StateReturn::changed(format!("{name} was tidied"), changes)).into())
    }

    fn claims(&self) -> Vec<Claim> {
        vec![writes(&self.name)]
    }
}

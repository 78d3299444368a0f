//! The old versions that `backup: minion` has kept.

use std::path::PathBuf;

use itertools::Itertools;
use jiff::Timestamp;
use push_value::{Map, map};

use crate::args::{Arguments, Function};
use crate::edit::{Draft, WriteOptions, backup_path, backup_suffix, edit_with};
use crate::facts::{Facts, PlanError, observing};
use crate::fs::Content;
use crate::host::Action;

pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new(
        "file.list_backups(path, limit)",
        "A file's backups by number, the newest first.",
        list,
    ),
    Function::new(
        "file.restore_backup(path, backup_id)",
        "Puts a backup's content in place, and keeps the present one as a backup.",
        restore,
    ),
];

struct Backup {
    time: Timestamp,
    path: PathBuf,
    size: u64,
}

/// The newest first.
fn backups(facts: &Facts, name: &str) -> Result<Vec<Backup>, PlanError> {
    let start = backup_path(facts.host(), &facts.real_path(&facts.absolute(name)?)?, "_");
    let (Some(folder), Some(stem)) = (start.parent(), start.file_name()) else {
        return Ok(Vec::new());
    };
    let names = if facts.is_folder(folder)? {
        facts.descendants(&facts.real_path(folder)?)?
    } else {
        Vec::new()
    };
    let time_of =
        |name: &PathBuf| name.to_str()?.strip_prefix(stem.to_str()?)?.parse::<Timestamp>().ok();
    let dated = names.iter().filter_map(|(name, _)| Some((time_of(name)?, folder.join(name))));
    let mut backups = Vec::new();
    PlanError::for_each(dated.sorted().rev(), |(time, path)| {
        facts
            .stat(&path)
            .map(|stat| backups.extend(stat.map(|stat| Backup { time, path, size: stat.size })))
    })?;
    Ok(backups)
}

fn list(arguments: &mut Arguments) -> Action {
    let name = arguments.required("path", "The file.");
    let limit = arguments.number("limit", "Only this many.").unwrap_or(usize::MAX);
    let describe = |Backup { time, path, size }| {
        map! { "Backup Time" => time.strftime("%a %b %d %Y %H:%M:%S%.6f").to_string(), "Size" => size, "Location" => path.display().to_string() }
    };
    observing(move |facts| {
        Ok((0_u64..)
            .zip(backups(facts, &name)?.into_iter().take(limit).map(describe))
            .collect::<Map>())
    })
}

fn restore(arguments: &mut Arguments) -> Action {
    let (name, suffix) = (arguments.required("path", "The file."), backup_suffix());
    let number = arguments.required("backup_id", "Its number in `file.list_backups`.");
    let plan = move |facts: &Facts| {
        let all = backups(facts, &name)?;
        let backup = number.parse().ok().and_then(|index: usize| all.get(index));
        let Backup { path, size, .. } =
            backup.ok_or_else(|| PlanError::failed(format!("{name} has no backup {number}")))?;
        let (mut draft, entry) = (Draft::new(facts), facts.real_path(&facts.absolute(&name)?)?);
        // A file that is gone comes back as private as its backup is.
        let umask = facts.stat(path)?.map(|it| !it.mode & 0o777);
        let options = WriteOptions {
            backup: Some(suffix.clone()),
            hide_diff: true,
            umask,
            ..WriteOptions::default()
        };
        draft.write(&entry, Content::OnHost { path: path.clone(), size: *size }, &options)?;
        let result = map! { "result" => true, "comment" => format!("Restored {} to {name}", path.display()) };
        Ok((draft.into_edits().map_err(PlanError::Failed)?, result))
    };
    Action::new(|host| async move { edit_with(&host, plan).await })
}

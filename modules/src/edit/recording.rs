//! Edits as the host's history has them.

use std::path::Path;

use itertools::Itertools;

use super::request::Step;
use crate::facts::is_kernel_file;
use crate::fs::{Content, Digest, Edit, Kind, Operation, Snapshot, is_temporary};
use crate::host::Host;
use crate::host::record::{Entry, PathEntry, Turn};

/// A larger file is not kept. `history.sh` has the same limit for a folder.
const LARGEST_KEPT: u64 = 64 << 20;

/// Makes `step` keep what its `edits` end, and write them to the log before it makes them.
pub(super) fn record<'e>(
    host: &Host,
    mut step: Step,
    edits: impl Iterator<Item = (&'e Edit, Option<&'e Turn>)>,
) -> Step {
    let Some(recorder) = host.recorder() else { return step };
    let (cache, mut files) = (host.cache_folder(), Vec::new());
    let is_pushs_own = |path: &Path| is_temporary(path) || path.starts_with(&cache);
    for (edit, turn) in edits.filter(|(edit, _)| !is_pushs_own(&edit.path)) {
        let mut entries = entries(host, edit);
        if let (Some(Entry::Path(entry)), Some(prior)) = (entries.first_mut(), &edit.prior)
            && let Some(kept) = &mut entry.kept
        {
            let (path, name) = (edit.path.as_path(), recorder.next_number().to_string());
            *kept = name.clone();
            if entry.before.as_ref().is_some_and(|it| it.kind == Some(Kind::Folder)) {
                step.stage.push(recorder.keeping(&name, None, &[path]));
            } else if prior.size <= LARGEST_KEPT {
                *kept = add_to_row(&mut files, name, path, prior.size);
            }
        }
        step.entries.extend(entries.into_iter().map(|entry| (turn.cloned(), entry)));
    }
    for Row { name, size, paths } in files {
        step.stage.push(recorder.keeping(&name, Some(size), &paths));
    }
    if !step.entries.is_empty() {
        let awaits_fingerprint = |it: &&PathEntry| {
            it.after.as_ref().is_some_and(|after| after.content.as_deref() == Some(""))
        };
        let paths = step.entries.iter().filter_map(|(_, entry)| match entry {
            Entry::Path(entry) => Some(entry),
            _ => None,
        });
        let fingerprinted = paths.filter(awaits_fingerprint).map(|it| &*it.path).next();
        step.commit = recorder.around(host, step.commit, &step.entries, fingerprinted);
    }
    step
}

/// Files of one folder, which one process copies.
struct Row<'e> {
    name: String,
    size: u64,
    paths: Vec<&'e Path>,
}

/// Gives the name of the row. A new one gets `name`.
fn add_to_row<'e>(rows: &mut Vec<Row<'e>>, name: String, path: &'e Path, size: u64) -> String {
    let fits =
        |row: &&mut Row| row.paths[0].parent() == path.parent() && row.size + size <= LARGEST_KEPT;
    let Some(row) = rows.last_mut().filter(fits) else {
        rows.push(Row { name: name.clone(), size, paths: vec![path] });
        return name;
    };
    row.size += size;
    row.paths.push(path);
    row.name.clone()
}

/// A path's entry comes first. It has an empty `kept` if the edit ends what is there.
fn entries(host: &Host, edit: &Edit) -> Vec<Entry> {
    let is_recordable =
        edit.paths().all(|it| it.to_str().is_some() && !is_kernel_file(it) && !is_temporary(it));
    let Some(prior) = edit.prior.as_ref().filter(|_| is_recordable) else {
        return vec![Entry::NoInverse];
    };
    let (path, operation) = (edit.path.clone(), &edit.operation);
    let keeps_content = matches!(
        operation,
        Operation::Own { .. } | Operation::Mode { .. } | Operation::MakeFolder { .. }
    );
    let entry = Entry::Path(PathEntry {
        path: path.clone(),
        before: prior.snapshot.clone(),
        after: outcome(host, operation),
        kept: (prior.snapshot.is_some() && !keeps_content).then(String::new),
        in_place: matches!(operation, Operation::Overwrite { .. } | Operation::Append { .. }),
    });
    if let Operation::MoveFrom { source } = operation {
        let replaced = prior.snapshot.is_some().then_some(entry);
        return replaced
            .into_iter()
            .chain([Entry::Move { from: source.clone(), to: path }])
            .collect();
    }
    let items =
        prior.items.iter().map(|item| Entry::Item { file: Some(path.clone()), item: item.clone() });
    [entry].into_iter().chain(items).collect_vec()
}

/// What the operation leaves at its path, as far as it decides that.
fn outcome(host: &Host, operation: &Operation) -> Option<Snapshot> {
    let file = |content| Snapshot {
        kind: Some(Kind::File),
        content: Some(content),
        ..Snapshot::default()
    };
    let new =
        |kind| Snapshot { kind: Some(kind), uid: Some(host.identity().uid), ..Snapshot::default() };
    Some(match operation {
        Operation::MakeFolder { mode } => Snapshot {
            mode: Some(mode.unwrap_or(0o777 & !host.identity().umask)),
            ..new(Kind::Folder)
        },
        Operation::Write { content, access, .. } => Snapshot {
            uid: Some(access.uid),
            gid: Some(access.gid),
            mode: Some(access.mode),
            ..file(digest(content))
        },
        Operation::Overwrite { content } => file(digest(content)),
        Operation::Append { content, .. } => file(Digest::of(content).to_hex()),
        Operation::Link { target } => {
            Snapshot { content: Some(target.display().to_string()), ..new(Kind::Link) }
        }
        &Operation::Own { uid, gid } => Snapshot { uid, gid, ..Snapshot::default() },
        &Operation::Mode { mode } => Snapshot { mode: Some(mode), ..Snapshot::default() },
        Operation::CopyFrom { snapshot, .. } => snapshot.clone(),
        Operation::Remove | Operation::RemoveFolder | Operation::MoveFrom { .. } => return None,
    })
}

/// Empty if the host must compute it.
fn digest(content: &Content) -> String {
    let digest = match content {
        Content::Bytes(bytes) => Some(Digest::of(bytes)),
        Content::Local(file) => file.known_digest().cloned().and_then(Result::ok),
        Content::OnHost { .. } => None,
    };
    digest.map(Digest::to_hex).unwrap_or_default()
}

//! `push history`: who has changed what on a host.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use push_value::{Map, Value, map};

use super::log::{self, Logged};
use super::reversal::Reversal;
use crate::facts::observe;
use crate::host::Host;
use crate::host::record::{Entry, Header, Provenance};
use crate::result::Error;

/// A path and all below it, or else the name of an account, a package, a service or a state.
enum Resource<'r> {
    Paths([PathBuf; 2]),
    Named(&'r str),
}

/// The newest `count` runs that have changed `resource`, or anything, the newest first.
pub async fn history(host: &Host, resource: Option<&str>, count: usize) -> Result<Value, Error> {
    let resource = match resource {
        Some(path) if path.starts_with(['/', '~']) => Some(Resource::Paths(
            observe(host, |facts| {
                let path = facts.absolute(path)?;
                Ok([facts.entry_path(&path)?, facts.real_path(&path)?])
            })
            .await?,
        )),
        name => name.map(Resource::Named),
    };
    // The host finds the logs that mention it, of which some may only do so in passing.
    let (text, most) =
        resource.as_ref().map_or((String::new(), count), |it| (it.text(), usize::from(u16::MAX)));
    let (mut runs, mut all) = (Vec::new(), Vec::new());
    for mut log in log::read(host, "", most, &text).await? {
        log.changes.retain(|it| {
            !matches!(it.entry, Entry::Item { .. })
                && resource.as_ref().is_none_or(|own| own.means(it))
        });
        if let Some(header) = log.header.filter(|_| !log.changes.is_empty()) {
            runs.push(run(header, &log.changes, log.is_whole));
            all.extend(log.changes);
        }
    }
    let mut answer = Map::new();
    if let Some(resource) = resource {
        let (last, nobody) =
            (Reversal::net(all).into_iter().rfind(|it| resource.is(&it.entry)), HashSet::new());
        let drift =
            observe(host, |facts| last.as_ref().map(|it| it.drift(facts, &nobody)).transpose())
                .await?;
        answer.set("as_left", drift.as_ref().map(Option::is_none));
        answer.extend(drift.flatten().map(|drift| ("difference".into(), drift.into())));
    }
    answer.set("runs", runs.into_iter().rev().take(count).collect::<Value>());
    Ok(answer.into())
}

impl Resource<'_> {
    /// What any line about it has in it.
    fn text(&self) -> String {
        let text = match self {
            Self::Paths([entry, end]) if entry == end => entry.display().to_string(),
            Self::Paths(_) => String::new(),
            Self::Named(name) => (*name).to_owned(),
        };
        let quoted = serde_json::to_string(&text).unwrap_or_default();
        quoted.trim_matches('"').to_owned()
    }

    fn is(&self, entry: &Entry) -> bool {
        let subject = entry.subject();
        match self {
            Self::Paths(paths) => paths.iter().any(|path| Path::new(&subject) == path),
            Self::Named(name) => {
                !subject.starts_with('/') && subject.rsplit(' ').next() == Some(name)
            }
        }
    }

    fn means(&self, change: &Logged) -> bool {
        match (self, &change.entry) {
            (Self::Paths(paths), entry) => {
                let own =
                    entry.whole_folders().into_iter().cloned().chain([entry.subject().into()]);
                own.cartesian_product(paths).any(|(own, path)| own.starts_with(path))
            }
            (Self::Named(name), entry) => self.is(entry) || change.origin.id == *name,
        }
    }
}

fn run(header: Header, changes: &[Logged], is_whole: bool) -> Map {
    let Provenance { user, commit, dirty, ci } = header.provenance;
    let time = jiff::Timestamp::from_second(header.time).ok().map(|time| time.to_string());
    let mut run =
        map! { "time" => time, "job" => header.job, "command" => header.command, "user" => user };
    if let Some(commit) = commit {
        run.extend(map! { "commit" => commit, "dirty" => dirty });
    }
    run.extend(ci.map(|url| ("ci".into(), url.into())));
    run.extend((!is_whole).then(|| ("incomplete".into(), true.into())));
    // A new file may have been given its owner in a second edit.
    let changes = changes.iter().unique_by(|it| (it.entry.key(), &it.origin.id));
    run.set("changes", changes.map(describe).collect::<Value>());
    run
}

/// Such as `created /etc/motd (file.managed 'motd' in site)`.
fn describe(Logged { entry, origin, is_confirmed }: &Logged) -> String {
    let (subject, maybe) = (entry.subject(), if *is_confirmed { "" } else { "may have " });
    let what = match entry {
        Entry::NoInverse => "ran".to_owned(),
        Entry::Move { from, .. } => format!("moved {} to {subject}", from.display()),
        Entry::Service { inverse, .. } => {
            let verbs = [
                ("dead", "started"),
                ("running", "stopped"),
                ("disabled", "enabled"),
                ("enabled", "disabled"),
                ("unmasked", "masked"),
            ];
            let verb = verbs.iter().find(|(own, _)| inverse.strip_prefix("service.") == Some(own));
            format!("{} {subject}", verb.map_or("unmasked", |(_, verb)| verb))
        }
        _ if entry.is_creation() => format!("created {subject}"),
        _ if entry.is_removal() => format!("removed {subject}"),
        _ => format!("changed {subject}"),
    };
    match (origin.id.as_str(), origin.sls.as_str()) {
        ("", _) => format!("{maybe}{what}"),
        (id, "") => format!("{maybe}{what} ({} '{id}')", origin.function),
        (id, sls) => format!("{maybe}{what} ({} '{id}' in {sls})", origin.function),
    }
}

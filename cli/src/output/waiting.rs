//! What each host is keeping push waiting for, and when to say so.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;

use crate::ui::host_ranges::abbreviated;
use crate::ui::page::count;

const MIN_NOTICE_INTERVAL: Duration = Duration::from_secs(5);
const MAX_NOTICE_INTERVAL: Duration = Duration::from_secs(60);
const LINES_IN_A_NOTICE: usize = 5;
const MAX_NAMES_WIDTH: usize = 80;

#[derive(Default)]
pub(crate) struct Waiting {
    hosts: HashMap<HostStep, Activity>,
    last_notice: Option<Instant>,
}

/// A host, which can be at work for several steps of an orchestration at once.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct HostStep {
    pub(crate) host: Arc<str>,
    pub(crate) step: String,
}

struct Activity {
    stage: Wait,
    /// A limit that it waits on, besides.
    hold: Option<Wait>,
    /// The states under way, by tag. They say more than the stage does.
    states: HashMap<String, Wait>,
}

struct Wait {
    what: String,
    since: Instant,
}

/// The hosts that are busy with the same thing.
pub(crate) struct WaitGroup<'a> {
    pub(crate) what: &'a str,
    /// The longest first.
    pub(crate) hosts: Vec<&'a str>,
    pub(crate) longest: Duration,
}

impl Waiting {
    pub(crate) fn enter(&mut self, key: HostStep, what: String, since: Instant) {
        let (stage, states) = (Wait { what, since }, HashMap::new());
        self.hosts.insert(key, Activity { stage, hold: None, states });
    }

    pub(crate) fn begin(&mut self, key: &HostStep, tag: &str, what: String, since: Instant) {
        if let Some(activity) = self.hosts.get_mut(key) {
            activity.states.entry(tag.to_owned()).or_insert(Wait { what, since });
        }
    }

    pub(crate) fn end(&mut self, key: &HostStep, tag: &str, now: Instant) {
        if let Some(Activity { stage, states, .. }) = self.hosts.get_mut(key) {
            stage.since = now;
            states.remove(tag);
        }
    }

    pub(crate) fn hold(&mut self, key: HostStep, what: Option<String>, since: Instant) {
        match (self.hosts.get_mut(&key), what) {
            (Some(activity), what) => activity.hold = what.map(|what| Wait { what, since }),
            // It waits for its turn, which is all that it does.
            (None, Some(what)) => self.enter(key, what, since),
            (None, None) => {}
        }
    }

    pub(crate) fn forget(&mut self, key: &HostStep) {
        self.hosts.remove(key);
    }

    /// The waits that have lasted for `least`, the longest first.
    pub(crate) fn groups(&self, now: Instant, least: Duration) -> Vec<WaitGroup<'_>> {
        let mut groups: BTreeMap<&str, Vec<(Instant, &str)>> = BTreeMap::new();
        for (host, wait) in self.waits().filter(|(_, wait)| now - wait.since >= least) {
            groups.entry(&wait.what).or_default().push((wait.since, host));
        }
        let groups = groups.into_iter().map(|(what, mut waits)| {
            // Whole seconds, so that hosts that began together stand in the order of their names.
            waits.sort_by_key(|(since, host)| (u64::MAX - (now - *since).as_secs(), *host));
            let longest = waits.iter().map(|(since, _)| now - *since).max().unwrap_or_default();
            WaitGroup {
                what,
                longest,
                hosts: waits.iter().map(|(_, host)| *host).unique().collect(),
            }
        });
        groups.sorted_by(|a, b| b.longest.cmp(&a.longest)).collect()
    }

    /// Notices come less often the longer a wait lasts: after 5, 10, 20, 40 s and so on.
    pub(crate) fn notices(&mut self, now: Instant) -> Vec<String> {
        let Some(oldest) = self.waits().map(|(_, wait)| wait.since).min() else {
            return Vec::new();
        };
        let last = self.last_notice.unwrap_or(oldest);
        let interval = (last - oldest).clamp(MIN_NOTICE_INTERVAL, MAX_NOTICE_INTERVAL);
        if now < last.max(oldest) + interval {
            return Vec::new();
        }
        self.last_notice = Some(now);

        let groups = self.groups(now, MIN_NOTICE_INTERVAL / 2);
        let omitted = groups.len().saturating_sub(LINES_IN_A_NOTICE);
        let lines = groups.iter().take(LINES_IN_A_NOTICE).map(|group| {
            let hosts = abbreviated(&group.hosts.iter().sorted().collect_vec(), MAX_NAMES_WIDTH);
            format!("waiting on {}: {hosts} ({} s)", group.what, group.longest.as_secs())
        });
        lines
            .chain(
                (omitted > 0).then(|| format!("waiting on {} too", count(omitted, "other thing"))),
            )
            .collect()
    }

    fn waits(&self) -> impl Iterator<Item = (&str, &Wait)> {
        self.hosts.iter().flat_map(|(key, Activity { stage, hold, states })| {
            let waits = states.values().chain(states.is_empty().then_some(stage)).chain(hold);
            waits.map(|wait| (&*key.host, wait))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notices_name_the_slow_state_and_its_hosts_ever_less_often() {
        let start = Instant::now();
        let at = |second| start + Duration::from_secs(second);
        let key = |host: &str| HostStep { host: host.into(), step: String::new() };
        let mut waiting = Waiting::default();
        for host in ["web2", "web1", "quick"] {
            waiting.enter(key(host), "the states".into(), start);
            waiting.begin(&key(host), "tag", "cmd.run migrate".into(), start);
        }
        waiting.forget(&key("quick"));

        let notices = (0..=200).flat_map(|second| waiting.notices(at(second))).collect_vec();
        let expected = [5, 10, 20, 40, 80, 140, 200]
            .map(|s| format!("waiting on cmd.run migrate: web1, web2 ({s} s)"));
        assert_eq!(notices, expected);
    }
}

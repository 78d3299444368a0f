//! What each host is keeping push waiting for, and when to say so.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;

use crate::page::{count, some_of};

const WORTH_A_NOTICE: Duration = Duration::from_secs(5);
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
const LINES_IN_A_NOTICE: usize = 5;

#[derive(Default)]
pub(crate) struct Waiting {
    hosts: HashMap<Arc<str>, Activity>,
    last_notice: Option<Instant>,
}

struct Activity {
    stage: Wait,
    /// The states under way, by tag. They say more than the stage does.
    states: HashMap<String, Wait>,
}

struct Wait {
    what: String,
    since: Instant,
}

impl Waiting {
    pub(crate) fn enter(&mut self, host: &Arc<str>, what: String, since: Instant) {
        let (stage, states) = (Wait { what, since }, HashMap::new());
        self.hosts.insert(host.clone(), Activity { stage, states });
    }

    pub(crate) fn begin(&mut self, host: &str, tag: &str, what: String, since: Instant) {
        if let Some(activity) = self.hosts.get_mut(host) {
            activity.states.entry(tag.to_owned()).or_insert(Wait { what, since });
        }
    }

    pub(crate) fn end(&mut self, host: &str, tag: &str, now: Instant) {
        if let Some(Activity { stage, states }) = self.hosts.get_mut(host) {
            stage.since = now;
            states.remove(tag);
        }
    }

    pub(crate) fn forget(&mut self, host: &str) {
        self.hosts.remove(host);
    }

    pub(crate) fn longest(&self, now: Instant) -> Option<String> {
        let (host, wait) = self.waits().min_by_key(|(_, wait)| wait.since)?;
        Some(format!("{host}: {} ({} s)", wait.what, (now - wait.since).as_secs()))
    }

    /// Notices come less often the longer a wait lasts: after 5, 10, 20, 40 s and so on.
    pub(crate) fn notices(&mut self, now: Instant) -> Vec<String> {
        let Some(oldest) = self.waits().map(|(_, wait)| wait.since).min() else {
            return Vec::new();
        };
        let told = self.last_notice.unwrap_or(oldest);
        let silence = (told - oldest).clamp(WORTH_A_NOTICE, LONGEST_SILENCE);
        if now < told.max(oldest) + silence {
            return Vec::new();
        }
        self.last_notice = Some(now);

        let mut groups: BTreeMap<&str, (Duration, Vec<&str>)> = BTreeMap::new();
        for (host, wait) in self.waits().filter(|(_, wait)| now - wait.since >= WORTH_A_NOTICE / 2)
        {
            let (longest, hosts) = groups.entry(&wait.what).or_default();
            *longest = (now - wait.since).max(*longest);
            hosts.push(host);
        }
        let untold = groups.len().saturating_sub(LINES_IN_A_NOTICE);
        let groups = groups.into_iter().sorted_by_key(|(_, (longest, _))| Reverse(*longest));
        let lines = groups.take(LINES_IN_A_NOTICE).map(|(what, (longest, hosts))| {
            let hosts = some_of(&hosts.into_iter().sorted().dedup().collect_vec(), 8);
            format!("waiting on {what}: {hosts} ({} s)", longest.as_secs())
        });
        lines
            .chain((untold > 0).then(|| format!("waiting on {} too", count(untold, "other thing"))))
            .collect()
    }

    fn waits(&self) -> impl Iterator<Item = (&str, &Wait)> {
        self.hosts.iter().flat_map(|(host, Activity { stage, states })| {
            let waits = states.values().chain(states.is_empty().then_some(stage));
            waits.map(|wait| (&**host, wait))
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
        let mut waiting = Waiting::default();
        for host in ["web2", "web1", "quick"] {
            waiting.enter(&host.into(), "the states".into(), start);
            waiting.begin(host, "tag", "cmd.run migrate".into(), start);
        }
        waiting.forget("quick");

        let notices = (0..=200).flat_map(|second| waiting.notices(at(second))).collect_vec();
        let expected = [5, 10, 20, 40, 80, 140, 200]
            .map(|s| format!("waiting on cmd.run migrate: web1, web2 ({s} s)"));
        assert_eq!(notices, expected);
    }
}

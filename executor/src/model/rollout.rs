//! Going through a fleet in waves, and when to give up.

use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Error;

/// How a job goes through its hosts. By default: all at once, whatever fails.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Rollout {
    /// The sizes of the waves, in roster order. The last size repeats.
    pub waves: Vec<Amount>,
    /// The pause between two waves.
    pub pause: Duration,
    /// No further host starts once more than this many have failed.
    pub max_fail: Option<Amount>,
    /// Hosts that cannot be reached count neither as failed nor against `max_fail`.
    pub skip_unreachable: bool,
}

impl Rollout {
    /// The number of hosts in each wave.
    pub(crate) fn wave_sizes(&self, hosts: usize) -> Vec<usize> {
        let last = self.waves.last().unwrap_or(&Amount::Percent(100));
        let mut left = hosts;
        let amounts = self.waves.iter().chain(std::iter::repeat(last));
        let sizes = amounts.map(|amount| {
            let size = amount.of(hosts).max(1).min(left);
            left -= size;
            size
        });
        sizes.take_while(|size| *size > 0).collect()
    }

    /// Whether anything depends on how many hosts there are.
    pub(crate) fn needs_count(&self) -> bool {
        !self.waves.is_empty() || matches!(self.max_fail, Some(Amount::Percent(_)))
    }
}

/// A number of hosts, written `3` or `25%`. A share is rounded down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Amount {
    /// So many.
    Hosts(usize),
    /// Of the targeted hosts.
    Percent(u8),
}

impl Amount {
    pub(crate) fn of(self, hosts: usize) -> usize {
        match self {
            Self::Hosts(count) => count,
            Self::Percent(percent) => hosts * usize::from(percent) / 100,
        }
    }
}

impl FromStr for Amount {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let amount = match text.strip_suffix('%') {
            Some(percent) => percent.parse().ok().filter(|p| *p <= 100).map(Self::Percent),
            None => text.parse().ok().map(Self::Hosts),
        };
        amount.ok_or_else(|| {
            Error::Argument("expected a number of hosts, or a share up to 100%".into())
        })
    }
}

/// One of several disjoint parts of the targeted hosts, written `2/5`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// Hosts are dealt out in turn, so that the parts differ in size by one at most.
    pub(crate) fn holds(self, position: usize) -> bool {
        position.checked_rem(self.count) == Some(self.index)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let shard = text.split_once('/').and_then(|(number, count)| {
            let index = number.parse::<usize>().ok()?.checked_sub(1)?;
            let count = count.parse().ok()?;
            (index < count).then_some(Self { index, count })
        });
        shard.ok_or_else(|| Error::Argument("expected I/N, with I from 1 to N".into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes(waves: &str, hosts: usize) -> Vec<usize> {
        let waves = waves.split_terminator(',').map(|size| size.parse().unwrap()).collect();
        Rollout { waves, ..Rollout::default() }.wave_sizes(hosts)
    }

    #[test]
    fn waves_cover_every_host_once() {
        assert_eq!(sizes("", 7), [7]);
        assert_eq!(sizes("3", 7), [3, 3, 1]);
        assert_eq!(sizes("1,25%", 10), [1, 2, 2, 2, 2, 1]);
        assert_eq!(sizes("10%", 3), [1, 1, 1]);
        assert_eq!(sizes("5,1", 2), [2]);
        assert_eq!(sizes("2", 0), [0; 0]);
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["", "-1", "101%", "%", "1.5", "two"] {
            assert!(text.parse::<Amount>().is_err(), "{text}");
        }
        for text in ["0/3", "4/3", "1/0", "1", "a/b"] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}

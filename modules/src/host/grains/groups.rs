//! The grains that are read only when asked for.

use push_transport::{Library, Reply, Script};
use push_value::Map;

use super::{hardware, network, software, virtualization};

static PROBES: Library = Library::new("grain-probes", include_str!("probes.sh"));

/// Grains that are found out together.
pub(super) struct Source {
    pub(super) names: &'static [&'static str],
    /// Takes the `os_family`.
    pub(super) scripts: fn(&str) -> Vec<Script>,
    pub(super) read: fn(&mut Answers) -> Map,
}

static SOURCES: [&Source; 13] = [
    &hardware::ARCHITECTURE,
    &hardware::CAPACITY,
    &hardware::MACHINE,
    &network::NAMES,
    &network::ADDRESSES,
    &network::GATEWAYS,
    &network::RESOLVER,
    &software::INIT,
    &software::LOGIN,
    &software::PYTHON,
    &software::SELINUX,
    &software::SYSTEMD,
    &virtualization::VIRTUAL,
];

/// A place in [`SOURCES`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Group(usize);

impl Group {
    pub(super) fn all() -> impl ExactSizeIterator<Item = Self> {
        (0..SOURCES.len()).map(Self)
    }

    pub(super) fn of(grain: &str) -> Option<Self> {
        Self::all().find(|group| group.source().names.contains(&grain))
    }

    fn source(self) -> &'static Source {
        SOURCES[self.0]
    }
}

/// The question for one group of grains.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Probe {
    pub(super) group: Group,
    pub(super) family: String,
}

impl Probe {
    fn own_scripts(&self) -> Vec<Script> {
        (self.group.source().scripts)(&self.family)
    }

    pub(crate) fn scripts(batch: &[Self]) -> Vec<Script> {
        batch.iter().flat_map(Self::own_scripts).collect()
    }

    pub(crate) fn read(batch: &[Self], mut replies: &[Reply]) -> Result<Vec<Map>, String> {
        let read = |probe: &Self| {
            let own = replies.split_off(..probe.own_scripts().len());
            let own = own.ok_or("the host's grains are incomplete")?;
            Ok((probe.group.source().read)(&mut Answers(own.iter())))
        };
        batch.iter().map(read).collect()
    }
}

/// The replies to a source's scripts, taken in turn.
pub(super) struct Answers<'r>(std::slice::Iter<'r, Reply>);

impl Answers<'_> {
    /// The next output, trimmed, or `None` if its script failed.
    pub(super) fn optional(&mut self) -> Option<String> {
        let reply = self.0.next().filter(|reply| reply.succeeded())?;
        Some(reply.text().trim().to_owned())
    }

    pub(super) fn text(&mut self) -> String {
        self.optional().unwrap_or_default()
    }
}

pub(super) fn probe(function: &'static str) -> Script {
    Script::call(&PROBES, function)
}

/// A program that the host may lack.
pub(super) fn attempt(words: &[&str]) -> Script {
    probe("grains_try").args(words)
}

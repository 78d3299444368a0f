//! Services under systemd, SysV init or OpenRC.

mod control;
mod ops;
mod signature;
mod systemd;

use push_transport::{Library, Reply, Script};
use serde::{Deserialize, Serialize};

pub(crate) use control::{Control, Verb, reload_units};
pub(crate) use ops::{Order, ServiceOp};
pub(crate) use signature::Signature;
pub(crate) use systemd::{is_masked, mask_path, unit_name};

use crate::facts::{Fact, Recheck};
use crate::fs::Edit;

pub(crate) static SERVICES: Library = Library::new("services", include_str!("services.sh"));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Init {
    Systemd,
    OpenRc,
    SysV,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Status {
    Running,
    Stopped,
    /// It may have read its configuration already.
    Starting,
    /// It has ended, and systemd will start it again after a delay.
    AwaitingRestart,
    /// Stopping, being cleaned, or in a state that push does not know.
    Busy,
}

/// What happens to a service at boot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Boot {
    Enabled,
    Disabled,
    /// Neither: enabled until the next boot only, or only some of the links of `enable` are there.
    Partial,
    /// A unit that other units pull in, with no switch of its own. Salt counts it as enabled.
    Static,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Service {
    pub(crate) init: Init,
    /// The name that its manager knows it by.
    id: String,
    pub(crate) exists: bool,
    pub(crate) status: Status,
    pub(crate) boot: Boot,
    /// Its unit has changed on disk since systemd read it.
    pub(crate) stale: bool,
    /// What `service_query` prints when it is asked for this service alone.
    #[serde(skip)]
    listing: String,
}

impl Service {
    pub(crate) fn is_enabled(&self) -> bool {
        matches!(self.boot, Boot::Enabled | Boot::Static)
    }

    pub(crate) fn is_running(&self) -> bool {
        self.status == Status::Running
    }

    /// Says where the service was looked for.
    pub(crate) fn absence(&self) -> String {
        let id = &self.id;
        match self.init {
            Init::Systemd => format!("systemd has no unit {id}"),
            Init::OpenRc => format!("there is no script /etc/init.d/{id}"),
            Init::SysV => format!("there is no script /etc/init.d/{id}, and systemd is not booted"),
        }
    }

    /// Follows "cannot".
    fn purpose(&self, verb: Verb) -> String {
        format!("{} {}", verb.word(), self.id)
    }

    fn scripted(init: Init, name: &str, marks: &str) -> Self {
        let manager = if init == Init::OpenRc { "openrc" } else { "sysv" };
        Self {
            init,
            id: name.to_owned(),
            exists: marks.contains("script"),
            status: match marks {
                _ if marks.contains("running") => Status::Running,
                _ if marks.contains("busy") => Status::Busy,
                _ => Status::Stopped,
            },
            boot: Boot::of(marks.contains("enabled")),
            stale: false,
            listing: format!("{manager}\n{marks}\n"),
        }
    }
}

impl Status {
    pub(crate) fn of(running: bool) -> Self {
        if running { Self::Running } else { Self::Stopped }
    }

    /// Follows "it".
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Running => "still runs",
            Self::Stopped => "is not running",
            Self::Starting => "is starting",
            Self::AwaitingRestart => "has ended and waits to be restarted",
            Self::Busy => "is neither running nor stopped",
        }
    }
}

impl Boot {
    /// Whether enabling the service, or else disabling it, has anything to do.
    pub(crate) fn differs_from(self, enabled: bool) -> bool {
        match self {
            Self::Enabled => !enabled,
            Self::Disabled => enabled,
            Self::Partial => true,
            Self::Static => false,
        }
    }

    fn of(enabled: bool) -> Self {
        if enabled { Self::Enabled } else { Self::Disabled }
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct ServiceNamed(pub(crate) String);

impl Fact for ServiceNamed {
    type Value = Service;

    fn scripts(batch: &[Self]) -> Vec<Script> {
        let names = batch.iter().flat_map(|Self(name)| [name.clone(), systemd::probe(name)]);
        vec![Script::call(&SERVICES, "service_query").args(names)]
    }

    fn read(batch: &[Self], replies: &[Reply]) -> Result<Vec<Service>, String> {
        let text: String = replies.iter().map(Reply::text).collect();
        let names = batch.iter().map(|Self(name)| name.as_str());
        let (init, marks) = match text.split_once('\n') {
            _ if !replies.iter().all(Reply::succeeded) => {
                let cause = text.lines().last().unwrap_or_default();
                return Err(format!("cannot look at services: {cause}"));
            }
            Some(("systemd", listing)) => return Ok(systemd::read(names, listing)),
            Some(("openrc", marks)) => (Init::OpenRc, marks),
            Some(("sysv", marks)) => (Init::SysV, marks),
            _ => return Err(format!("cannot look at services: {}", text.trim())),
        };
        let services = names.zip(marks.lines());
        Ok(services.map(|(name, marks)| Service::scripted(init, name, marks)).collect())
    }

    fn guess_after(&self, service: Service, edit: &Edit) -> Option<Service> {
        match service.init {
            Init::Systemd if service.exists => Some(service),
            Init::Systemd => Some(systemd::after_edit(&self.0, service, edit)),
            Init::OpenRc | Init::SysV => None,
        }
    }

    /// One that a state names is there by its turn, if only through a package.
    fn is_likely(service: &Service) -> bool {
        service.exists
    }

    fn recheck(&self, service: &Service) -> Option<Recheck> {
        let query = Self::scripts(std::slice::from_ref(self)).pop()?;
        Some(Recheck::Script(query.expecting(&Reply::of(&*service.listing))))
    }
}

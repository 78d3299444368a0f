//! `system.reboot`

use std::time::Duration;

use push_transport::{Command, Library, Script};

use crate::args::{Arguments, Function};
use crate::host::tool::stdout_of;
use crate::host::{Action, Host};
use crate::result::Error;

static REBOOT: Library = Library::new("reboot", include_str!("reboot.sh"));

pub(crate) const FUNCTIONS: &[Function] = &[Function::new(
    "system.reboot(at_time)",
    "Reboots the host, and waits until it is back with a new boot id.",
    |arguments| {
        let reboot = Reboot::parse(arguments);
        Action::new(move |host| async move { reboot.run(&host).await.map(|()| true) })
    },
)];

pub(crate) struct Reboot {
    minutes: u32,
    patience: Duration,
}

impl Reboot {
    pub(crate) fn parse(arguments: &mut Arguments) -> Self {
        let minutes = arguments.number("at_time", "Minutes to wait before going down.");
        let patience = arguments
            .seconds("timeout", "Seconds to wait for the host after that. By default 600.");
        Self {
            minutes: minutes.unwrap_or(0),
            patience: patience.unwrap_or(Duration::from_secs(600)),
        }
    }

    pub(crate) async fn run(&self, host: &Host) -> Result<(), Error> {
        let when = if self.minutes == 0 { "now".to_owned() } else { format!("+{}", self.minutes) };
        let command = Command::script(Script::call(&REBOOT, "reboot_host").arg(when));
        let patience = self.patience.saturating_add(Duration::from_mins(self.minutes.into()));
        match host.session().reboot(&command, patience).await? {
            Some(failure) => stdout_of(failure).map(drop),
            None => host.reload_grains().await,
        }
    }
}

//! Telling a service's manager what to do.

use push_transport::{Command, Output, Script};
use serde::{Deserialize, Serialize};

use super::{Init, SERVICES, Service, Status};
use crate::args::Arguments;
use crate::host::Host;
use crate::host::tool::stdout_of;
use crate::result::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Verb {
    Start,
    Stop,
    Restart,
    Reload,
    ForceReload,
    Enable,
    Disable,
}

/// Follows "cannot".
pub(super) const RELOAD_UNITS: &str = "have systemd read its units";

impl Verb {
    pub(crate) fn at_boot(enable: bool) -> Self {
        if enable { Self::Enable } else { Self::Disable }
    }

    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Stop => "stop",
            Self::Restart => "restart",
            Self::Reload => "reload",
            Self::ForceReload => "force-reload",
            Self::Enable => "enable",
            Self::Disable => "disable",
        }
    }

    pub(crate) fn participle(self) -> &'static str {
        match self {
            Self::Start => "started",
            Self::Stop => "stopped",
            Self::Restart => "restarted",
            Self::Reload | Self::ForceReload => "reloaded",
            Self::Enable => "enabled",
            Self::Disable => "disabled",
        }
    }
}

/// How systemd is told things. The other managers have nothing of the kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Control {
    pub(crate) no_block: bool,
    unmask: bool,
    unmask_runtime: bool,
}

impl Control {
    pub(crate) fn parse(arguments: &mut Arguments) -> Self {
        arguments.unsupported(&["root", "runlevels"]);
        Self {
            no_block: arguments.is_set("no_block", "Do not wait for systemd to finish the job."),
            unmask: arguments.is_set("unmask", "Unmask the systemd unit first."),
            unmask_runtime: arguments
                .is_set("unmask_runtime", "Take away a mask that lasts until reboot first."),
        }
    }

    pub(crate) async fn order(
        self,
        host: &Host,
        service: &Service,
        verb: Verb,
    ) -> Result<(), Error> {
        let purpose = service.purpose(verb);
        let manager = match service.init {
            Init::Systemd => {
                self.unmask(host, service, verb).await?;
                for command in self.unit_commands(service, verb) {
                    run(host, &purpose, &command).await?;
                }
                return Ok(());
            }
            Init::OpenRc => "openrc",
            Init::SysV => "sysv",
        };
        run(host, &purpose, &drive(manager, service, verb)).await
    }

    fn unit_commands(self, service: &Service, verb: Verb) -> Vec<Command> {
        let flags = self.no_block.then_some("--no-block");
        let order = |verb: Verb| systemctl().args(flags).args([verb.word(), "--", &service.id]);
        match (verb, service.status) {
            (Verb::Disable, _) => {
                let script = Script::call(&SERVICES, "service_disable_unit").arg(&service.id);
                vec![Command::script(script)]
            }
            // `start` would wait for the unit's `RestartSec` to pass.
            (Verb::Start, Status::AwaitingRestart) => vec![order(Verb::Restart)],
            // systemd would merge the reload into the start, which may have read the old files.
            (Verb::Reload | Verb::ForceReload, Status::Starting) if self.no_block => {
                vec![order(Verb::Restart)]
            }
            (Verb::Reload | Verb::ForceReload, Status::Starting) => {
                vec![order(Verb::Start), order(verb)]
            }
            _ => vec![order(verb)],
        }
    }

    async fn unmask(self, host: &Host, service: &Service, verb: Verb) -> Result<(), Error> {
        if !matches!(verb, Verb::Stop | Verb::Disable) {
            for (wanted, runtime) in [(self.unmask, false), (self.unmask_runtime, true)] {
                if wanted {
                    Self::mask(host, &service.id, false, runtime).await?;
                }
            }
        }
        Ok(())
    }

    pub(crate) async fn mask(
        host: &Host,
        unit: &str,
        masked: bool,
        runtime: bool,
    ) -> Result<(), Error> {
        let verb = if masked { "mask" } else { "unmask" };
        let command = systemctl().args(runtime.then_some("--runtime")).args([verb, "--", unit]);
        run(host, &format!("{verb} {unit}"), &command).await
    }
}

pub(crate) async fn reload_units(host: &Host) -> Result<(), Error> {
    let command = systemctl().arg("daemon-reload");
    run(host, RELOAD_UNITS, &command).await
}

async fn run(host: &Host, purpose: &str, command: &Command) -> Result<(), Error> {
    judge(purpose, host.run(command).await?)
}

/// `purpose` follows "cannot".
pub(super) fn judge(purpose: &str, output: Output) -> Result<(), Error> {
    stdout_of(output).map(drop).map_err(|error| Error::Failed(format!("cannot {purpose}: {error}")))
}

fn systemctl() -> Command {
    Command::program("systemctl").arg("--no-ask-password")
}

fn drive(manager: &str, service: &Service, verb: Verb) -> Command {
    Command::script(Script::call(&SERVICES, "service_drive").args([
        manager,
        &service.id,
        verb.word(),
    ]))
}

use push_value::{Map, map};

use super::stateful::Reporting;
use crate::args::Arguments;
use crate::builtin::file::wants_jinja;
use crate::error::Error;
use crate::facts::{Facts, Stop};
use crate::host::Host;
use crate::plan::invocation::Invocation;
use crate::plan::{Claim, Outcome, Plan, State, Watch};

pub(super) struct Run {
    command: String,
    is_template: bool,
    invocation: Invocation,
    reporting: Reporting,
}

impl Run {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        Self {
            command: arguments.name(),
            is_template: wants_jinja(arguments),
            invocation: Invocation::parse(arguments),
            reporting: Reporting::parse(arguments),
        }
    }

    async fn run(&self, host: Host, command: &str) -> Result<Outcome, Error> {
        let mut text = command.to_owned();
        if self.is_template {
            text = host
                .render(move |renderer, host| {
                    renderer.render_text(host, "name", &text, &Map::new())
                })
                .await?;
        }
        let completion =
            self.invocation.run(&host, self.invocation.setting.shell_command(&text)).await?;
        Ok(self.reporting.outcome(command, completion))
    }
}

impl State for Run {
    fn plan(&self, _: &Facts) -> Result<Plan<'_>, Stop> {
        let forecast = self.reporting.forecast(&self.command, map! { "cmd" => &self.command });
        let plan = Plan::task(forecast, |host| self.run(host, &self.command));
        Ok(self.reporting.with_rehearsal(plan, |host, command| self.run(host, command)))
    }

    fn react(&self, facts: &Facts, _: &Watch) -> Option<Result<Plan<'_>, Stop>> {
        Some(self.plan(facts))
    }

    fn claims(&self) -> Vec<Claim> {
        self.invocation.setting.claims().collect()
    }
}

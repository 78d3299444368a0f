use push_value::{Map, map};

use super::runner::Runner;
use crate::args::Arguments;
use crate::builtin::file::wants_jinja;
use crate::facts::{Facts, PlanError};
use crate::host::Host;
use crate::plan::{Claim, Op, Plan, ResourceId, State, Watch};
use crate::platform::exec::Program;
use crate::result::{Error, StateReturn};

pub(super) struct Run {
    command: String,
    is_template: bool,
    runner: Runner,
}

impl Run {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        Self {
            command: arguments.name(),
            is_template: wants_jinja(arguments),
            runner: Runner::parse(arguments),
        }
    }

    async fn run(&self, host: Host, name: &str) -> Result<StateReturn, Error> {
        let mut text = name.to_owned();
        if self.is_template {
            text = host
                .render(move |renderer, host| {
                    renderer.render_text(host, "name", &text, &Map::new())
                })
                .await?;
        }
        self.runner.exec(name, Program::Shell(text)).apply(&host).await
    }
}

impl State for Run {
    fn plan(&self, _: &Facts) -> Result<Plan<'_>, PlanError> {
        let Self { command, runner, .. } = self;
        let predicted = runner.predicted(command, map! { "cmd" => command });
        if self.is_template || runner.test_name.is_some() {
            return Ok(runner.opaque(command, predicted, |host, name| self.run(host, name)));
        }
        let exec = runner.exec(command, Program::Shell(command.clone()));
        Ok(Plan::op(ResourceId::Command(command.clone()), predicted, Op::Exec(exec.into())))
    }

    fn react(&self, facts: &Facts, _: &Watch) -> Option<Result<Plan<'_>, PlanError>> {
        Some(self.plan(facts))
    }

    fn claims(&self) -> Vec<Claim> {
        self.runner.claims().collect()
    }
}

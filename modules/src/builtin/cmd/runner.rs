//! What `cmd.run` and `cmd.script` share: how the command is run, and who says what it changed.

use push_value::{Map, Value};

use crate::args::Arguments;
use crate::host::Host;
use crate::plan::{Claim, Plan};
use crate::platform::exec::{CommandSpec, Exec, Program};
use crate::result::{Error, StateReturn};

pub(super) struct Runner {
    pub(super) spec: CommandSpec,
    is_stateful: bool,
    /// What to run instead in a dry run.
    pub(super) test_name: Option<String>,
}

impl Runner {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let spec = CommandSpec::parse(arguments);
        let stateful = arguments.value(
            "stateful",
            "The output's last line, or all of it as JSON, has `changed=yes` and perhaps a `comment`. \
             `[test_name: COMMAND]` also gives a command for dry runs.",
        );
        let settings = stateful.and_then(Value::as_list).and_then(<[Value]>::first);
        Self {
            spec,
            is_stateful: settings.is_some() || stateful.and_then(Value::as_bool) == Some(true),
            test_name: settings
                .and_then(|first| Some(first.as_map()?.get("test_name")?.to_string())),
        }
    }

    pub(super) fn predicted(&self, name: &str, changes: Map) -> StateReturn {
        let changes = if self.is_stateful { Map::new() } else { changes };
        StateReturn::pending(format!("Command \"{name}\" would be run"), changes)
    }

    pub(super) fn exec(&self, name: &str, program: Program) -> Exec {
        Exec { name: name.into(), program, spec: self.spec.clone(), is_stateful: self.is_stateful }
    }

    /// For a command that is known only in its turn, or has a `test_name`. `run` is given its name.
    pub(super) fn opaque<'s, F>(
        &'s self,
        name: &'s str,
        predicted: StateReturn,
        run: impl Fn(Host, &'s str) -> F + Copy + Send + 's,
    ) -> Plan<'s>
    where
        F: Future<Output = Result<StateReturn, Error>> + Send + 's,
    {
        let plan = Plan::opaque(predicted, move |host| run(host, name));
        let Some(test_name) = &self.test_name else { return plan };
        plan.with_dry_run(move |host| async move {
            let mut report = run(host, test_name).await?;
            report.result =
                report.result.filter(|succeeded| !succeeded || report.changes.is_empty());
            Ok(report)
        })
    }

    pub(super) fn claims(&self) -> impl Iterator<Item = Claim> {
        self.spec.options.cwd.iter().map(|cwd| Claim::Reads(cwd.into()))
    }
}

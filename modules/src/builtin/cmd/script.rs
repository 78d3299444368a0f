use std::path::Path;

use push_value::{Map, Value, map};

use super::runner::Runner;
use crate::args::Arguments;
use crate::builtin::file::{Sources, Templating};
use crate::edit::{Draft, Ownership, WriteOptions};
use crate::facts::{Facts, PlanError, observe};
use crate::fs::{Content, temporary_name};
use crate::host::Host;
use crate::plan::{Change, Claim, Op, Plan, ResourceId, State, Watch};
use crate::platform::exec::Program;
use crate::result::{Error, StateReturn};

const STAGING_FOLDER: &str = "/tmp";

pub(crate) struct RunScript {
    name: String,
    sources: Sources,
    args: Option<Vec<String>>,
    templating: Option<Templating>,
    runner: Runner,
    /// Of its file on the host. It is chosen once, as each plan asks for the facts of that path.
    stem: String,
}

impl RunScript {
    pub(crate) fn parse(arguments: &mut Arguments) -> Self {
        let name = arguments.name();
        let sources = Sources::parse(arguments);
        let about = "The script's arguments, as a list or in shell quoting. By default what follows the first space in `name`.";
        let args =
            arguments.typed(
                "args",
                about,
                "a list, or words with closed quotes",
                |args| match args {
                    Value::List(words) => Some(words.iter().map(Value::to_string).collect()),
                    words => shlex::split(&words.to_string()),
                },
            );
        Self {
            sources: sources.unwrap_or_else(|| {
                Sources::single(name.split(' ').next().unwrap_or_default(), arguments.saltenv())
            }),
            name,
            args: args.filter(|args: &Vec<String>| !args.is_empty()),
            runner: Runner::parse(arguments),
            stem: temporary_name(),
            templating: Templating::parse(arguments, Map::new),
        }
    }

    pub(crate) async fn run(&self, host: Host, name: &str) -> Result<StateReturn, Error> {
        observe(&host, |facts| self.stage(facts, name)).await?.apply(&host).await
    }

    /// The plan to put the script on the host and run it. `name` may hold its arguments.
    fn stage<'s>(&self, facts: &Facts, name: &str) -> Result<Plan<'s>, PlanError> {
        let predicted = self.runner.predicted(name, Map::new());
        let source = match self.sources.first(facts) {
            Err(PlanError::Failed(reason)) => {
                let changes = map! { "pid" => 0, "retcode" => 1, "stdout" => "", "stderr" => "", "cache_error" => true };
                return Ok(Plan::blocked(predicted, reason).failing_with(changes));
            }
            source => source?,
        };
        let content = source.content(facts, &self.name, self.templating.as_ref())?;
        let extension =
            Path::new(source.url()).extension().and_then(|extension| extension.to_str());
        let extension = extension.filter(|extension| extension.chars().all(char::is_alphanumeric));
        let suffix = extension.map(|extension| format!(".{extension}")).unwrap_or_default();
        let path = facts.real_path(Path::new(STAGING_FOLDER))?.join(self.stem.clone() + &suffix);

        let exec_options = &self.runner.spec.options;
        let start = match &content {
            Content::OnHost { path, .. } => facts.content(path)?,
            content => content.bytes().cloned(),
        };
        let shell = exec_options.shell.as_ref().unwrap_or(&facts.host().identity().shell);
        let interpreter = start.map(|start| interpreter(&start, shell)).unwrap_or_default();

        let mut draft = Draft::new(facts);
        let owner = Ownership { user: exec_options.runas.clone(), group: None };
        let options = WriteOptions {
            permissions: draft.permissions(&owner, Some(0o500))?,
            ..WriteOptions::default()
        };
        draft.write(&path, content, &options)?;
        let edits = match draft.into_edits() {
            Ok(edits) => edits.into_iter().map(Op::File),
            Err(reason) => return Ok(Plan::blocked(predicted, reason)),
        };

        let in_name = || shlex::split(name.split_once(' ')?.1);
        let args = self.args.clone().or_else(in_name).unwrap_or_default();
        let exec = self.runner.exec(name, Program::Script { interpreter, path, args });
        let change = Change::new(ResourceId::Command(name.to_owned()), predicted);
        Ok(change.with_ops(edits.chain([Op::Exec(exec.into())])).into())
    }
}

/// What the kernel would run the script with. Naming it ourselves works on a `noexec` mount too.
pub(crate) fn interpreter(script: &[u8], shell: &str) -> Vec<String> {
    if script.starts_with(b"\x7fELF") {
        return Vec::new();
    }
    let first_line = script.split(|byte| *byte == b'\n').next().unwrap_or_default();
    match String::from_utf8_lossy(first_line).strip_prefix("#!") {
        Some(line) => {
            line.trim().splitn(2, [' ', '\t']).map(|word| word.trim().to_owned()).collect()
        }
        None => vec![shell.to_owned()],
    }
}

impl State for RunScript {
    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        // A dry run must neither download the script nor render it, which may run commands.
        let is_known = self.templating.is_none() && self.runner.test_name.is_none();
        match is_known.then(|| self.stage(facts, &self.name)) {
            None | Some(Err(PlanError::AsksHost(_) | PlanError::Downloads(_))) => {
                let predicted = self.runner.predicted(&self.name, Map::new());
                Ok(self.runner.opaque(&self.name, predicted, |host, name| self.run(host, name)))
            }
            Some(plan) => plan,
        }
    }

    fn react(&self, facts: &Facts, _: &Watch) -> Option<Result<Plan<'_>, PlanError>> {
        Some(self.plan(facts))
    }

    fn claims(&self) -> Vec<Claim> {
        self.runner.claims().chain(self.sources.claims()).collect()
    }
}

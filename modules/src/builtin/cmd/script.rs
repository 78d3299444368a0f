use std::path::{Path, PathBuf};

use push_transport::{Command, ResumeScope};
use push_value::{Map, Value, map};

use super::stateful::Reporting;
use crate::args::Arguments;
use crate::builtin::file::{Sources, Templating};
use crate::edit::{Draft, Ownership, WriteOptions};
use crate::error::Error;
use crate::facts::{Facts, Stop, observe};
use crate::fs::{Content, Edit, Operation, temporary_name};
use crate::host::Host;
use crate::plan::invocation::{Completion, Invocation};
use crate::plan::{Claim, Outcome, Plan, State, Watch};

const RUN_ONCE: &str = include_str!("run-once.sh");
const STAGING_FOLDER: &str = "/tmp";

pub(crate) struct RunScript {
    name: String,
    sources: Sources,
    args: Option<Vec<String>>,
    templating: Option<Templating>,
    invocation: Invocation,
    reporting: Reporting,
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
            invocation: Invocation::parse(arguments),
            reporting: Reporting::parse(arguments),
            templating: Templating::parse(arguments, Map::new),
        }
    }

    pub(crate) async fn run(&self, host: Host, name: &str) -> Result<Outcome, Error> {
        match observe(&host, |facts| self.sources.first(facts)).await {
            Err(Error::Failed(reason)) => {
                let changes = map! { "pid" => 0, "retcode" => 1, "stdout" => "", "stderr" => "", "cache_error" => true };
                return Ok(Outcome::failed(reason).with_changes(changes));
            }
            found => found?,
        };
        let stem = temporary_name();
        let (path, interpreter, edits) = observe(&host, |facts| self.stage(facts, &stem)).await?;
        host.edit(&edits).await?;

        let in_name = || shlex::split(name.split_once(' ')?.1);
        let args = self.args.clone().or_else(in_name).unwrap_or_default();
        let script = path.to_string_lossy();
        let command = Command::program("sh")
            .args(["-c", RUN_ONCE, &script])
            .args(interpreter)
            .arg(&*script)
            .args(args);
        let completion = self.invocation.run(&host, self.invocation.setting.apply(command)).await;
        // The result may be that of an earlier controller's copy.
        let has_removed_itself = completion.as_ref().is_ok_and(Completion::succeeded)
            && self.invocation.setting.timeout.is_none()
            && !host.session().scope().is_some_and(ResumeScope::is_resumed);
        if !has_removed_itself {
            host.edit(&[Edit::unchecked(path, Operation::Remove)]).await?;
        }
        Ok(self.reporting.outcome(name, completion?))
    }

    /// Where the script goes, what runs it, and the edits that put it there.
    fn stage(&self, facts: &Facts, stem: &str) -> Result<(PathBuf, Vec<String>, Vec<Edit>), Stop> {
        let source = self.sources.first(facts)?;
        let content = source.content(facts, &self.name, self.templating.as_ref())?;
        let extension =
            Path::new(source.url()).extension().and_then(|extension| extension.to_str());
        let extension = extension.filter(|extension| extension.chars().all(char::is_alphanumeric));
        let name = extension.map_or(stem.to_owned(), |extension| format!("{stem}.{extension}"));
        let path = facts.real_path(Path::new(STAGING_FOLDER))?.join(name);

        let setting = &self.invocation.setting;
        let start = match &content {
            Content::OnHost { path, .. } => facts.content(path)?,
            content => content.bytes().cloned(),
        };
        let shell = setting.shell.as_ref().unwrap_or(&facts.host().identity().shell);
        let interpreter = start.map(|start| interpreter(&start, shell)).unwrap_or_default();

        let mut draft = Draft::new(facts);
        let owner = Ownership { user: setting.runas.clone(), group: None };
        let options = WriteOptions {
            permissions: draft.permissions(&owner, Some(0o500))?,
            ..WriteOptions::default()
        };
        draft.write(&path, content, &options)?;
        Ok((path, interpreter, draft.into_edits().map_err(Stop::Failed)?))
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
    fn plan(&self, _: &Facts) -> Result<Plan<'_>, Stop> {
        let forecast = self.reporting.forecast(&self.name, map! {});
        let plan = Plan::task(forecast, |host| self.run(host, &self.name));
        Ok(self.reporting.with_rehearsal(plan, |host, name| self.run(host, name)))
    }

    fn react(&self, facts: &Facts, _: &Watch) -> Option<Result<Plan<'_>, Stop>> {
        Some(self.plan(facts))
    }

    fn claims(&self) -> Vec<Claim> {
        self.invocation.setting.claims().chain(self.sources.claims()).collect()
    }
}

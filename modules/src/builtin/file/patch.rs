//! `file.patch`, through the host's `patch`.

use std::path::Path;

use bytes::Bytes;
use push_transport::{Input, Script};
use push_value::{Map, map};

use super::{Sources, Templating, path_name, writes};
use crate::args::Arguments;
use crate::facts::{Aspect, Expected, Facts, Needs, PlanError};
use crate::fs::{Kind, bytes};
use crate::host::tool::NOT_FOUND;
use crate::plan::{Change, Claim, Op, Plan, ResourceId, State};
use crate::result::StateReturn;

/// push sets these itself.
const RESERVED: [&str; 8] =
    ["-N", "--forward", "-r", "--reject-file", "-o", "--output", "-i", "--input"];

pub(super) struct Patch {
    name: String,
    sources: Option<Sources>,
    options: Vec<String>,
    strip: u32,
    templating: Option<Templating>,
}

impl Patch {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let sources = Sources::parse_verified(arguments);
        if sources.is_none() {
            arguments.reject("source", "`source` is required");
        }
        let words = |options: &push_value::Value| shlex::split(&options.to_string());
        let options = arguments
            .typed("options", "More options for `patch`.", "words with closed quotes", words)
            .unwrap_or_default();
        if let Some(option) =
            options.iter().find(|option| RESERVED.iter().any(|it| option.starts_with(it)))
        {
            arguments.reject("options", format!("`options` cannot have {option}"));
        }
        arguments.ignored(&["hash", "dry_run_first"]);
        arguments.unsupported(&["reject_file"]);
        Self {
            name: path_name(arguments),
            sources,
            options,
            strip: arguments
                .number(
                    "strip",
                    "For a folder: how many leading parts to drop from the patch's paths.",
                )
                .unwrap_or(0),
            templating: Templating::parse(arguments, Map::new),
        }
    }

    fn command(&self, direction: &[&str], path: &Path, kind: Kind, patch: &Bytes) -> Script {
        let script =
            Script::program("patch").args(direction).args(["--no-backup-if-mismatch", "-r", "-"]);
        let script = script.arg(format!("-p{}", self.strip)).args(&self.options);
        script
            .args((kind == Kind::Folder).then_some("-d"))
            .arg(bytes(path))
            .input(Input::Bytes(patch.clone()))
    }
}

impl State for Patch {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        needs.file(Aspect::Stat, &self.name);
        self.sources.iter().for_each(|sources| sources.needs(needs));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let (name, path) = (&self.name, facts.real_path(&facts.absolute(&self.name)?)?);
        let predicted = |changes| StateReturn::pending(format!("{name} would be patched"), changes);
        let (Some(kind), Some(sources)) = (facts.kind(&path)?, &self.sources) else {
            let reason = format!("{name} does not exist");
            return match facts.is_expected(&Expected::Path(path)) {
                true => Ok(Plan::blocked(predicted(Map::new()), reason)),
                false => Err(PlanError::Failed(reason)),
            };
        };
        let patch = facts.bytes_of(&sources.first(facts)?.content(
            facts,
            name,
            self.templating.as_ref(),
        )?)?;
        let [forward, backward] = [["-Nt", "--dry-run"], ["-Rf", "--dry-run"]]
            .map(|it| self.command(&it, &path, kind, &patch));
        let (forward, backward) = PlanError::both(facts.get(&forward), facts.get(&backward))?;
        match (forward.status, backward.status) {
            (0, _) => {}
            (_, 0) => return Ok(Plan::unchanged(format!("The patch has been applied to {name}"))),
            (NOT_FOUND, _) => {
                return Ok(Plan::blocked(predicted(Map::new()), "the host has no `patch`".into()));
            }
            _ => {
                return Err(PlanError::failed(format!(
                    "The patch does not apply, so {name} was left as it is:\n{}",
                    forward.text().trim()
                )));
            }
        }
        let printed = forward.text().trim().replace("checking file", "patching file");
        let changes = map! { "pid" => 0, "retcode" => 0, "stdout" => printed, "stderr" => "" };
        let change = Change::new(ResourceId::Paths(vec![path.clone()]), predicted(changes.clone()))
            .requiring(facts.full_checks(&path))
            .with_ops([Op::tool(self.command(&["-Nt"], &path, kind, &patch))]);
        Ok(change.reporting(StateReturn::changed(format!("{name} was patched"), changes)).into())
    }

    fn claims(&self) -> Vec<Claim> {
        self.sources.iter().flat_map(Sources::claims).chain([writes(&self.name)]).collect()
    }
}

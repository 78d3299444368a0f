//! `archive.extracted`.

pub(crate) mod functions;
mod installation;
mod manifest;
mod unpacker;

use std::path::{Path, PathBuf};

use push_value::{Map, Value};

use self::manifest::Manifest;
use self::unpacker::Unpacker;
use super::define;
use super::file::{path_name, writes};
use crate::args::Arguments;
use crate::edit::{Draft, Ownership};
use crate::facts::{Aspect, Expected, Facts, Needs, PlanError};
use crate::fs::Kind;
use crate::plan::{Claim, Definition, OutputPath, Plan, State};
use crate::result::StateReturn;

pub(crate) const STATES: &[Definition] = &[define!(
    "archive.extracted",
    "Unpacks a tar or zip file into a folder that lacks any of its files.",
    Extracted::parse
)];

/// How many names `trim_output: True` leaves.
const TRIMMED: usize = 100;

struct Extracted {
    name: String,
    unpacker: Unpacker,
    ownership: Ownership,
    owned_path: Option<String>,
    if_missing: Option<String>,
    most_names: usize,
    enforce_toplevel: bool,
    overwrite: bool,
    follows_hash: bool,
    trusts_hash: bool,
    force: bool,
    clean: bool,
    clean_parent: bool,
}

impl Extracted {
    fn parse(arguments: &mut Arguments) -> Self {
        let about = "Report at most so many names; `True` for 100.";
        let most_names =
            arguments.typed("trim_output", about, "a number or a boolean", |value| match value {
                value if !value.is_truthy() => Some(usize::MAX),
                Value::Bool(_) => Some(TRIMMED),
                number => number.to_string().parse().ok(),
            });
        let has_hash = arguments.peek("source_hash").is_some_and(Value::is_truthy);
        let state = Self {
            name: path_name(arguments),
            unpacker: Unpacker::parse(arguments),
            ownership: Ownership::parse(arguments),
            owned_path: arguments.text("enforce_ownership_on", "The path below `name` that `user` and `group` are for. By default what the archive holds."),
            if_missing: arguments.text("if_missing", "Do nothing if this path exists."),
            most_names: most_names.unwrap_or(usize::MAX),
            enforce_toplevel: arguments.flag("enforce_toplevel", "Refuse an archive that is not all in one folder. On by default.").unwrap_or(true),
            overwrite: arguments.is_set("overwrite", "Unpack on every run."),
            follows_hash: arguments.is_set("source_hash_update", "Unpack again when `source_hash` changes.") && has_hash,
            trusts_hash: arguments.is_set("skip_files_list_verify", "Do not look for missing files while `source_hash` stays the same.") && has_hash,
            force: arguments.is_set("force", "Remove what has the name of a member but is of another kind."),
            clean: arguments.is_set("clean", "Before unpacking, remove the old version of what the archive holds at its top."),
            clean_parent: arguments.is_set("clean_parent", "Before unpacking, empty `name`."),
        };
        if state.clean && state.clean_parent {
            arguments.reject("clean", "give only one of `clean` and `clean_parent`");
        }
        if state.owned_path.as_ref().is_some_and(|path| !Path::new(path).starts_with(&state.name)) {
            arguments.reject(
                "enforce_ownership_on",
                "`enforce_ownership_on` must be an absolute path within `name`",
            );
        }
        state
    }

    fn manifest_path(&self, facts: &Facts) -> PathBuf {
        let source = self.unpacker.sources.urls().next();
        let key = format!("{:?}", (&self.name, source, &self.unpacker.options));
        facts.host().cached("archives", &key)
    }

    /// Of the archive that was last unpacked here.
    fn earlier_manifest(&self, facts: &Facts) -> Result<Option<Manifest>, PlanError> {
        let bytes = facts.content(&self.manifest_path(facts))?;
        Ok(bytes.and_then(|bytes| Manifest::from_bytes(&bytes)))
    }

    fn unchanged(&self) -> StateReturn {
        StateReturn::unchanged(format!("{} has all the files of the archive", self.name))
    }

    fn predicted(&self) -> StateReturn {
        StateReturn::pending(
            format!("The archive would be unpacked into {}", self.name),
            Map::new(),
        )
    }
}

impl State for Extracted {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.file(Aspect::Stat, &self.name);
        self.if_missing.iter().for_each(|path| needs.file(Aspect::Stat, path));
        needs.file(Aspect::Content, self.manifest_path(facts));
        self.ownership.needs(facts, needs);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let target = facts.real_path(&facts.absolute(&self.name)?)?;
        if facts.kind(&target)?.is_some_and(|kind| kind != Kind::Folder) {
            return Err(PlanError::failed(format!("{} exists and is not a folder", self.name)));
        }
        if let Some(path) = &self.if_missing
            && facts.kind(&facts.absolute(path)?)?.is_some()
        {
            return Ok(Plan::unchanged(format!("{path} exists")));
        }
        let mut draft = Draft::new(facts);
        draft.permissions(&self.ownership, None)?;
        draft.into_edits().map_err(PlanError::Failed)?;

        let sources = &self.unpacker.sources;
        let created = [Expected::Path(target.clone())];
        let fingerprint = match sources.fingerprint(facts) {
            // Salt's dry run looks only at an archive that is on the host.
            Err(PlanError::Failed(reason))
                if !sources.are_on_host() || sources.is_expected(facts)? =>
            {
                return Ok(Plan::blocked(self.predicted(), reason).creating(created));
            }
            fingerprint => fingerprint?,
        };
        let known =
            self.earlier_manifest(facts)?.filter(|earlier| earlier.fingerprint == fingerprint);
        let predicted = match &known {
            Some(_) if self.trusts_hash => return Ok(Plan::Settled(self.unchanged())),
            Some(manifest) => match self.record_prediction(facts, &target, manifest)? {
                settled @ StateReturn { result: Some(_), .. } => return Ok(Plan::Settled(settled)),
                pending => pending,
            },
            None => self.predicted(),
        };
        let members = known.iter().flat_map(|manifest| &manifest.members);
        let members: Vec<_> = members.map(|(path, _)| Expected::Path(target.join(path))).collect();
        let must_look = known.is_none() && sources.are_on_host();
        let job = installation::Installation { state: self, target, fingerprint };
        let look = job.clone();
        let plan = Plan::opaque(predicted, |host| job.run(host, known))
            .creating(created)
            .creating(members);
        Ok(if must_look { plan.with_dry_run(|host| look.dry_run(host)) } else { plan })
    }

    fn claims(&self) -> Vec<Claim> {
        let accounts = self
            .ownership
            .user
            .as_ref()
            .or(self.ownership.group.as_ref())
            .map(|_| Claim::Reads("/etc/passwd".into()));
        self.unpacker.sources.claims().chain(accounts).chain([writes(&self.name)]).collect()
    }

    fn outputs(&self, facts: &Facts, folder: &Path) -> Result<Vec<OutputPath>, PlanError> {
        let target = facts.absolute(&self.name)?;
        let Some(manifest) = self.earlier_manifest(facts)? else {
            return OutputPath::all_below(facts, &target, folder);
        };
        let members = manifest.members.into_iter().map(|(path, _)| target.join(path));
        Ok(members.chain([target.clone()]).map(OutputPath::Entry).collect())
    }
}

use std::path::Path;

use push_value::{Map, Value, map};

use super::client::{Git, Remote};
use super::repository::{Checkout, References, is_hex};
use super::update::Update;
use crate::args::Arguments;
use crate::facts::{Aspect, Expected, Facts, Needs, PlanError};
use crate::fs::Kind;
use crate::host::download::redacted;
use crate::plan::{Claim, OutputPath, Plan, State};
use crate::result::{Error, StateReturn};

pub(super) struct Latest {
    pub(super) remote: Remote,
    pub(super) remote_name: String,
    pub(super) rev: String,
    pub(super) branch: Option<String>,
    /// `--bare` or `--mirror`.
    bare: Option<&'static str>,
    depth: Option<u32>,
    pub(super) reset: Reset,
    force_clone: bool,
    pub(super) force_checkout: bool,
    pub(super) force_fetch: bool,
    pub(super) update_head: bool,
    pub(super) submodules: bool,
    pub(super) fetch_tags: bool,
    pub(super) sync_tags: bool,
    pub(super) branches: String,
    pub(super) tags: String,
}

/// When commits and changes that are only in the clone may be discarded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reset {
    Never,
    OnRemoteChanges,
    Always,
}

/// What `rev` is on the remote.
pub(super) struct Revision {
    /// It may be cut short.
    pub(super) commit: String,
    pub(super) kind: RevisionKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RevisionKind {
    Head,
    Branch,
    Tag,
    Commit,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    Empty,
    Occupied,
    Repository,
}

impl Latest {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let about = "Discard local commits and changes: `True`, or `remote-changes` for only when the remote has moved.";
        let reset =
            arguments.typed("force_reset", about, "True, False or `remote-changes`", |value| {
                match value {
                    Value::Bool(true) | Value::Int(1) => Some(Reset::Always),
                    Value::Bool(false) | Value::Int(0) => Some(Reset::Never),
                    other => {
                        (other.as_str()? == "remote-changes").then_some(Reset::OnRemoteChanges)
                    }
                }
            });
        let mirror = arguments
            .is_set("mirror", "Keep a bare mirror of all references.")
            .then_some("--mirror");
        let bare =
            arguments.is_set("bare", "Keep a clone without a working tree.").then_some("--bare");
        let state = Self {
            remote: Remote::parse(arguments),
            remote_name: name(
                arguments,
                "remote",
                "The remote's name in the clone. By default `origin`.",
            )
            .unwrap_or_else(|| "origin".to_owned()),
            rev: name(
                arguments,
                "rev",
                "The remote's branch, tag or commit. By default its `HEAD`.",
            )
            .unwrap_or_else(|| "HEAD".to_owned()),
            branch: name(
                arguments,
                "branch",
                "The local branch to have it on. By default the one checked out.",
            ),
            bare: mirror.or(bare),
            depth: arguments.number("depth", "Clone only so many commits."),
            reset: reset.unwrap_or(Reset::Never),
            force_clone: arguments.is_set("force_clone", "Empty a `target` that is no repository."),
            force_checkout: arguments
                .is_set("force_checkout", "Discard local changes to switch to `branch`."),
            force_fetch: arguments
                .is_set("force_fetch", "Fetch branches that were rewritten on the remote."),
            update_head: arguments
                .flag("update_head", "Move the working tree. On by default; off, only fetch.")
                .unwrap_or(true),
            submodules: arguments.is_set("submodules", "Update submodules too."),
            fetch_tags: arguments
                .flag("fetch_tags", "Fetch all tags. On by default.")
                .unwrap_or(true),
            sync_tags: arguments
                .flag("sync_tags", "Delete tags that the remote lacks. On by default.")
                .unwrap_or(true),
            branches: name(arguments, "refspec_branch", "A glob of the branches to fetch.")
                .unwrap_or_else(|| "*".to_owned()),
            tags: name(arguments, "refspec_tag", "A glob of the tags to fetch.")
                .unwrap_or_else(|| "*".to_owned()),
        };
        if state.bare.is_some() && state.rev != "HEAD" {
            arguments.reject("rev", "a bare clone or a mirror has no `rev`");
        }
        state
    }

    /// `None` for a bare clone, or a remote without commits.
    fn revision(&self, offered: &References) -> Result<Option<Revision>, Error> {
        let rev = self.rev.as_str();
        let (commit, kind) = match (offered.branch(rev), offered.tag(rev)) {
            _ if rev == "HEAD" => {
                (offered.get(rev).filter(|_| self.bare.is_none()), RevisionKind::Head)
            }
            (Some(commit), _) => (Some(commit), RevisionKind::Branch),
            (None, Some(commit)) => (Some(commit), RevisionKind::Tag),
            (None, None) if is_hex(rev) => (Some(rev), RevisionKind::Commit),
            (None, None) => {
                return Err(Error::failed(format!("the remote has no branch or tag `{rev}`")));
            }
        };
        if self.depth.is_some() && matches!(kind, RevisionKind::Head | RevisionKind::Commit) {
            return Err(Error::failed("with `depth`, `rev` must name a branch or a tag"));
        }
        Ok(commit.map(|commit| Revision { commit: commit.to_lowercase(), kind }))
    }

    fn target(&self, facts: &Facts) -> Result<Target, PlanError> {
        let path = facts.absolute(&self.remote.target)?;
        let marker = path.join(if self.bare.is_some() { "refs" } else { ".git" });
        match (facts.kind(&marker)?, facts.kind(&path)?) {
            (Some(_), _) => Ok(Target::Repository),
            (None, None) => Ok(Target::Empty),
            (None, Some(Kind::Folder)) if facts.descendants(&path)?.is_empty() => Ok(Target::Empty),
            (None, Some(Kind::Folder)) if self.force_clone => Ok(Target::Occupied),
            (None, Some(Kind::Folder)) => Err(PlanError::failed(format!(
                "{} holds files and is no repository; `force_clone: True` would remove them",
                path.display()
            ))),
            (None, Some(_)) => {
                Err(PlanError::failed(format!("{} is not a folder", path.display())))
            }
        }
    }

    fn clone_changes(&self, target: Target) -> Map {
        let mut changes =
            map! { "new" => format!("{} => {}", redacted(&self.remote.url), self.remote.target) };
        if target == Target::Occupied {
            changes.set("forced clone", true);
        }
        changes
    }

    pub(super) fn up_to_date(&self) -> StateReturn {
        StateReturn::unchanged(format!("Repository {} is up to date", self.remote.target))
    }

    async fn dry_run(&self, git: Git<'_>, target: Target) -> Result<StateReturn, Error> {
        let offered = References::of_remote(&git, &self.remote.url).await?;
        match (target, self.revision(&offered)?) {
            (Target::Repository, Some(revision)) => {
                Update::new(self, &git, revision).await?.predicted()
            }
            (Target::Repository, None) => Ok(self.up_to_date()),
            _ => Ok(StateReturn::pending(
                format!("{} would be cloned", self.remote.target),
                self.clone_changes(target),
            )),
        }
    }

    async fn run(&self, git: Git<'_>, target: Target) -> Result<StateReturn, Error> {
        let offered = References::of_remote(&git, &self.remote.url).await?;
        match (target, self.revision(&offered)?) {
            (Target::Repository, Some(revision)) => {
                Update::new(self, &git, revision).await?.run(&offered).await
            }
            (Target::Repository, None) => self.fetch_bare(&git).await,
            (_, revision) => self.clone_anew(&git, target, revision).await,
        }
    }

    async fn clone_anew(
        &self,
        git: &Git<'_>,
        target: Target,
        revision: Option<Revision>,
    ) -> Result<StateReturn, Error> {
        let Remote { url, target: folder, .. } = &self.remote;
        if target == Target::Occupied {
            git.empty_target().await?;
        }
        let mut words = vec!["clone", "--quiet", "--origin", &self.remote_name];
        let depth = self.depth.map(|depth| depth.to_string());
        words.extend(depth.iter().flat_map(|depth| ["--depth", depth, "--branch", &self.rev]));
        if let Some(bare) = self.bare {
            words.splice(2..4, [bare]);
        }
        git.run_outside(&[words, vec!["--", url, folder]].concat()).await?;
        let mut changes = self.clone_changes(target);
        if let Some(revision) = revision {
            match Update::new(self, git, revision).await?.settle_new_clone().await {
                Ok(head) => changes.set("revision", map! { "old" => Value::Null, "new" => head }),
                Err(Error::Failed(reason)) => {
                    return Ok(StateReturn::failed(reason).with_changes(changes));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(StateReturn::changed(format!("{folder} was cloned"), changes))
    }

    async fn fetch_bare(&self, git: &Git<'_>) -> Result<StateReturn, Error> {
        let before = Checkout::read(git, &self.remote_name, None).await?;
        if self.bare.is_none() {
            return before.head.map_or(Ok(self.up_to_date()), |_| {
                Err(Error::failed("the remote has no `HEAD`, but the clone has commits"))
            });
        }
        let force = if self.force_fetch || self.bare == Some("--mirror") { "+" } else { "" };
        let refspecs = match self.bare {
            Some("--mirror") => vec!["+refs/*:refs/*".to_owned()],
            _ => vec![
                format!("{force}refs/heads/{0}:refs/heads/{0}", self.branches),
                format!("+refs/tags/{0}:refs/tags/{0}", self.tags),
            ],
        };
        let words = ["fetch", "--quiet", "--", &self.remote.url]
            .into_iter()
            .chain(refspecs.iter().map(String::as_str));
        git.run(&words.collect::<Vec<_>>()).await?;
        let after = Checkout::read(git, &self.remote_name, None).await?;
        if after.references == before.references {
            return Ok(self.up_to_date());
        }
        let changes = map! { "revision" => map! { "old" => before.head, "new" => after.head } };
        Ok(StateReturn::changed(format!("Repository {} was fetched", self.remote.target), changes))
    }
}

/// A name of git's, which must not pass for an option.
pub(super) fn name(
    arguments: &mut Arguments,
    argument: &'static str,
    about: &'static str,
) -> Option<String> {
    let name = arguments.text(argument, about)?;
    if name.is_empty() || name.starts_with('-') {
        arguments.reject(
            argument,
            format!("`{argument}` must be a name that does not start with a dash"),
        );
    }
    Some(name)
}

impl State for Latest {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        self.remote.account.needs(facts, needs);
        needs.file(Aspect::Stat, format!("{}/.git", self.remote.target));
    }

    /// Only the remote can tell whether there is anything to do.
    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let created = [Expected::Path(facts.real_path(&facts.absolute(&self.remote.target)?)?)];
        if let Some(blocked) = self.remote.account.obstacle(facts)? {
            return Ok(blocked.creating(created));
        }
        let target = self.target(facts)?;
        let plan = Plan::opaque(self.up_to_date(), move |host| {
            self.remote.with_git(host, move |git| self.run(git, target))
        });
        Ok(plan
            .with_dry_run(move |host| {
                self.remote.with_git(host, move |git| self.dry_run(git, target))
            })
            .creating(created))
    }

    fn claims(&self) -> Vec<Claim> {
        self.remote.claims()
    }

    fn outputs(&self, facts: &Facts, folder: &Path) -> Result<Vec<OutputPath>, PlanError> {
        OutputPath::all_below(facts, self.remote.target.as_ref(), folder)
    }
}

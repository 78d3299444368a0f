use std::path::Path;

use push_value::map;

use super::client::{Git, Remote};
use super::latest::name;
use super::repository::Checkout;
use crate::args::Arguments;
use crate::facts::{Aspect, Expected, Facts, Needs, PlanError};
use crate::host::download::redacted;
use crate::plan::{Claim, OutputPath, Plan, State};
use crate::result::{Error, StateReturn};

pub(super) struct Cloned {
    remote: Remote,
    branch: Option<String>,
}

impl Cloned {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        Self {
            remote: Remote::parse(arguments),
            branch: name(arguments, "branch", "The branch to have checked out."),
        }
    }

    fn unchanged(&self) -> StateReturn {
        StateReturn::unchanged(format!("Repository {} is cloned already", self.remote.target))
    }

    async fn clone_anew(&self, git: Git<'_>, done: StateReturn) -> Result<StateReturn, Error> {
        let mut words = vec!["clone", "--quiet"];
        words.extend(self.branch.iter().flat_map(|branch| ["--branch", branch]));
        words.extend(["--", &self.remote.url, &self.remote.target]);
        git.run_outside(&words).await.map(|_| done)
    }

    async fn foresee_switch(&self, git: &Git<'_>, branch: &str) -> Result<StateReturn, Error> {
        let old = Checkout::read(git, "origin", None).await?.branch;
        if old.as_deref() == Some(branch) {
            return Ok(self.unchanged());
        }
        let changes = map! { "branch" => map! { "old" => old, "new" => branch } };
        Ok(StateReturn::pending(format!("`{branch}` would be checked out"), changes))
    }

    async fn switch(&self, git: Git<'_>, branch: &str) -> Result<StateReturn, Error> {
        let predicted = self.foresee_switch(&git, branch).await?;
        if predicted.changes.is_empty() {
            return Ok(predicted);
        }
        git.run(&["checkout", "--quiet", branch, "--"]).await?;
        Ok(StateReturn::changed(format!("`{branch}` was checked out"), predicted.changes))
    }
}

impl State for Cloned {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        self.remote.account.needs(facts, needs);
        needs.file(Aspect::Content, format!("{}/.git/HEAD", self.remote.target));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let (remote, path) =
            (&self.remote, facts.real_path(&facts.absolute(&self.remote.target)?)?);
        if let Some(blocked) = remote.account.obstacle(facts)? {
            return Ok(blocked.creating([Expected::Path(path)]));
        }
        if facts.kind(&path.join(".git"))?.is_none() {
            if facts.kind(&path)?.is_some()
                && !(facts.is_folder(&path)? && facts.descendants(&path)?.is_empty())
            {
                return Err(PlanError::failed(format!(
                    "{} exists and is no repository",
                    remote.target
                )));
            }
            let changes =
                map! { "new" => format!("{} => {}", redacted(&remote.url), remote.target) };
            let predicted =
                StateReturn::pending(format!("{} would be cloned", remote.target), changes.clone());
            let done = StateReturn::changed(format!("{} was cloned", remote.target), changes);
            let plan = Plan::opaque(predicted, |host| {
                remote.with_git(host, |git| self.clone_anew(git, done))
            });
            return Ok(plan.creating([Expected::Path(path)]));
        }
        let head = facts.content(&path.join(".git/HEAD"))?.unwrap_or_default();
        let Some(branch) =
            self.branch.as_ref().filter(|branch| head != format!("ref: refs/heads/{branch}\n"))
        else {
            return Ok(Plan::Settled(self.unchanged()));
        };
        let plan = Plan::opaque(self.unchanged(), |host| {
            remote.with_git(host, |git| self.switch(git, branch))
        });
        Ok(plan.with_dry_run(move |host| {
            remote.with_git(host, move |git| async move { self.foresee_switch(&git, branch).await })
        }))
    }

    fn claims(&self) -> Vec<Claim> {
        self.remote.claims()
    }

    fn outputs(&self, facts: &Facts, folder: &Path) -> Result<Vec<OutputPath>, PlanError> {
        OutputPath::all_below(facts, self.remote.target.as_ref(), folder)
    }
}

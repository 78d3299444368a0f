//! Bringing a clone to a revision of its remote.

use push_value::{Map, Value, map};

use super::client::Git;
use super::latest::{Latest, Reset, Revision, RevisionKind};
use super::repository::{Checkout, Known, References};
use crate::host::download::redacted;
use crate::result::{Error, StateReturn};

pub(super) struct Update<'u> {
    state: &'u Latest,
    git: &'u Git<'u>,
    wanted: Revision,
    before: Checkout,
    /// `None` while the clone lacks the wanted commit.
    known: Option<Known>,
}

impl<'u> Update<'u> {
    pub(super) async fn new(
        state: &'u Latest,
        git: &'u Git<'u>,
        wanted: Revision,
    ) -> Result<Self, Error> {
        let before = Checkout::read(git, &state.remote_name, state.branch.as_deref()).await?;
        let mut update = Self { state, git, wanted, before, known: None };
        update.known = update.look_up().await?;
        Ok(update)
    }

    async fn look_up(&self) -> Result<Option<Known>, Error> {
        let base = match self.other_branch() {
            Some(branch) => self.before.references.branch(branch),
            None => self.before.head.as_deref(),
        };
        match base.filter(|base| base.starts_with(&self.wanted.commit)) {
            Some(commit) => Ok(Some(Known { commit: commit.to_owned(), is_ahead: true })),
            None => Known::look_up(self.git, base, &self.wanted.commit).await,
        }
    }

    /// The branch to switch to.
    fn other_branch(&self) -> Option<&'u str> {
        self.state.branch.as_deref().filter(|branch| self.before.branch.as_deref() != Some(branch))
    }

    fn is_there(&self) -> bool {
        self.before.head.as_ref().is_some_and(|head| head.starts_with(&self.wanted.commit))
    }

    fn may_move(&self) -> bool {
        self.state.update_head || self.is_there() || self.other_branch().is_some()
    }

    /// Local changes stay for as long as the remote does not move, unless they are always reset.
    fn keeps_changes(&self) -> Option<StateReturn> {
        let comment = format!(
            "Repository {} is up to date, with changes that are not committed",
            self.state.remote.target
        );
        (self.before.is_dirty && self.is_there() && self.state.reset != Reset::Always)
            .then(|| StateReturn::unchanged(comment))
    }

    /// Whether moving would lose something, which is an error unless the state allows it.
    fn is_forced(&self) -> Result<bool, Error> {
        let moved_tag = self.before.references.tag(&self.state.rev).filter(|commit| {
            self.wanted.kind == RevisionKind::Tag && *commit != self.wanted.commit
        });
        let loss = match &self.known {
            _ if !self.may_move() => return Ok(false),
            _ if self.before.is_dirty => "it has changes that are not committed",
            Some(_) if moved_tag.is_some() => "the tag has moved",
            Some(Known { is_ahead: false, .. }) => "that is no fast-forward",
            _ => return Ok(false),
        };
        if self.state.reset == Reset::Never {
            let (target, rev) = (&self.state.remote.target, &self.state.rev);
            return Err(Error::failed(format!(
                "{target} should move to `{rev}`, but {loss}; `force_reset: True` would do it anyway"
            )));
        }
        Ok(true)
    }

    pub(super) fn predicted(&self) -> Result<StateReturn, Error> {
        if let Some(outcome) = self.keeps_changes() {
            return Ok(outcome);
        }
        let changes = self.changes(self.is_forced()?, &self.wanted.commit);
        if changes.is_empty() {
            return Ok(self.state.up_to_date());
        }
        Ok(StateReturn::pending(
            format!("Repository {} would be updated", self.state.remote.target),
            changes,
        ))
    }

    fn changes(&self, is_forced: bool, commit: &str) -> Map {
        let mut changes = Map::new();
        if is_forced {
            changes.set("forced update", true);
        }
        if self.may_move() && !self.is_there() {
            changes.set("revision", map! { "old" => self.before.head.as_ref(), "new" => commit });
        }
        changes
    }

    pub(super) async fn run(mut self, offered: &References) -> Result<StateReturn, Error> {
        if let Some(outcome) = self.keeps_changes() {
            return Ok(outcome);
        }
        self.is_forced()?;
        let mut changes = self.point_remote().await?;
        changes.extend(self.fetch(offered).await?);
        match self.advance().await {
            Ok(moved) => changes.extend(moved),
            Err(Error::Failed(reason)) => {
                return Ok(StateReturn::failed(reason).with_changes(changes));
            }
            Err(error) => return Err(error),
        }
        let target = &self.state.remote.target;
        Ok(match (changes.is_empty(), self.other_branch()) {
            (false, _) => StateReturn::changed(format!("Repository {target} was updated"), changes),
            (true, Some(branch)) => StateReturn::unchanged(format!(
                "Repository {target} is now on `{branch}`, at the same commit"
            )),
            (true, None) if self.may_move() => self.state.up_to_date(),
            (true, None) => StateReturn::unchanged(format!(
                "Repository {target} is fetched, and `update_head` is off"
            )),
        })
    }

    /// Moves to the commit, once it is fetched, and gives the changes.
    async fn advance(&self) -> Result<Map, Error> {
        let (commit, is_forced) = (self.commit()?, self.is_forced()?);
        if self.other_branch().is_some() && self.before.is_dirty && !self.state.force_checkout {
            return Err(Error::failed(
                "the branch has changes that are not committed; `force_checkout: True` would discard them",
            ));
        }
        if self.may_move() {
            self.move_to(commit, is_forced).await?;
        }
        Ok(self.changes(is_forced, commit))
    }

    /// Gives the commit that the clone is then at.
    pub(super) async fn settle_new_clone(self) -> Result<String, Error> {
        let commit = self.commit()?;
        self.move_to(commit, !self.is_there()).await?;
        Ok(commit.to_owned())
    }

    fn commit(&self) -> Result<&str, Error> {
        let missing = || {
            Error::failed(format!("no branch or tag of the remote leads to `{}`", self.state.rev))
        };
        self.known.as_ref().map(|known| known.commit.as_str()).ok_or_else(missing)
    }

    async fn point_remote(&self) -> Result<Map, Error> {
        let (name, remote) = (self.state.remote_name.as_str(), &self.state.remote);
        let (verb, changes) = match &self.before.url {
            Some(url) if *url == remote.url => return Ok(Map::new()),
            Some(_) => ("set-url", Map::new()),
            None => ("add", map! { "new" => format!("{} => {name}", redacted(&remote.url)) }),
        };
        self.git.run(&["remote", verb, "--", name, &remote.url]).await?;
        Ok(changes)
    }

    /// Fetches if the clone lacks anything, and gives the changes to its tags.
    async fn fetch(&mut self, offered: &References) -> Result<Map, Error> {
        let Latest { remote_name, rev, branches, tags, .. } = self.state;
        let (own_tags, offered_tags) = (self.before.references.tags(), offered.tags());
        let mut changes = Map::new();
        let gone: Vec<_> =
            own_tags.difference(&offered_tags).copied().filter(|_| self.state.sync_tags).collect();
        if !gone.is_empty() {
            self.git.run(&[&["tag", "--delete", "--"], gone.as_slice()].concat()).await?;
            changes.set("deleted_tags", Value::from_iter(gone));
        }
        let copy = match self.wanted.kind {
            RevisionKind::Branch => {
                self.before.references.get(&format!("refs/remotes/{remote_name}/{rev}"))
            }
            RevisionKind::Tag => self.before.references.tag(rev),
            RevisionKind::Head | RevisionKind::Commit => Some(self.wanted.commit.as_str()),
        };
        let lacks_tags = self.state.fetch_tags && !offered_tags.is_subset(&own_tags);
        if self.known.is_some() && copy == Some(&self.wanted.commit) && !lacks_tags {
            return Ok(changes);
        }
        let refspecs = [
            format!("refs/heads/{branches}:refs/remotes/{remote_name}/{branches}"),
            format!("+refs/tags/{tags}:refs/tags/{tags}"),
        ];
        let mut words = vec!["fetch"];
        words.extend(self.state.force_fetch.then_some("--force"));
        words.extend(["--", remote_name]);
        words.extend(refspecs.iter().filter(|_| self.state.fetch_tags).map(String::as_str));
        self.git.run(&words).await.map_err(|error| match error {
            Error::Failed(reason) if reason.contains("non-fast-forward") => {
                Error::failed(format!("{reason}\n`force_fetch: True` would fetch it anyway"))
            }
            error => error,
        })?;
        let fetched = Checkout::read(self.git, remote_name, None).await?.references;
        let new: Vec<_> =
            fetched.tags().into_iter().filter(|tag| !own_tags.contains(tag)).collect();
        if !new.is_empty() {
            changes.set("new_tags", Value::from_iter(new));
        }
        if self.known.is_none() {
            // A tag that moved to a new commit has just been moved here too.
            self.before.references = fetched;
            self.known = self.look_up().await?;
        }
        Ok(changes)
    }

    async fn move_to(&self, commit: &str, is_forced: bool) -> Result<(), Error> {
        let (git, state) = (self.git, self.state);
        if let Some(branch) = self.other_branch() {
            let force = if state.force_checkout { "--force" } else { "--quiet" };
            git.run(&["checkout", force, "-B", branch, commit, "--"]).await?;
        } else if is_forced || self.before.head.is_none() {
            git.run(&["reset", "--quiet", "--hard", commit, "--"]).await?;
        } else if !self.is_there() {
            git.run(&["merge", "--quiet", "--ff-only", commit]).await?;
        }
        let upstream = format!("{}/{}", state.remote_name, state.rev);
        match (self.wanted.kind, &self.before.upstream) {
            _ if state.branch.is_none() && self.before.branch.is_none() => {}
            (RevisionKind::Branch, old) if old.as_ref() != Some(&upstream) => {
                drop(git.run(&["branch", "--set-upstream-to", &upstream]).await?)
            }
            (RevisionKind::Tag | RevisionKind::Commit, Some(_)) => {
                drop(git.run(&["branch", "--unset-upstream"]).await?)
            }
            _ => {}
        }
        if state.submodules {
            git.run(&["submodule", "update", "--init", "--recursive"]).await?;
        }
        Ok(())
    }
}

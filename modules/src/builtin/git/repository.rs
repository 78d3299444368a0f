//! What git says of a clone and of its remote.

use std::collections::{BTreeMap, BTreeSet};

use super::client::Git;
use crate::result::Error;

/// Full names of references, each with its commit.
#[derive(Default, PartialEq, Eq)]
pub(super) struct References(BTreeMap<String, String>);

impl References {
    /// Reads the lines of `ls-remote` or `show-ref -d`, in which `NAME^{}` is a tag's commit.
    fn parse(text: &str) -> Self {
        let pairs = text.lines().filter_map(|line| line.split_once([' ', '\t']));
        let pairs = pairs.filter(|(commit, _)| is_hex(commit));
        Self(
            pairs
                .map(|(commit, name)| (name.trim_end_matches("^{}").to_owned(), commit.to_owned()))
                .collect(),
        )
    }

    pub(super) async fn of_remote(git: &Git<'_>, url: &str) -> Result<Self, Error> {
        let listing = git
            .run_outside(&["ls-remote", "--", url, "HEAD", "refs/heads/*", "refs/tags/*"])
            .await?;
        Ok(Self::parse(&listing))
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub(super) fn branch(&self, name: &str) -> Option<&str> {
        self.get(&format!("refs/heads/{name}"))
    }

    pub(super) fn tag(&self, name: &str) -> Option<&str> {
        self.get(&format!("refs/tags/{name}"))
    }

    pub(super) fn tags(&self) -> BTreeSet<&str> {
        self.0.keys().filter_map(|name| name.strip_prefix("refs/tags/")).collect()
    }
}

pub(super) fn is_hex(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

pub(super) struct Checkout {
    /// `None` before the first commit.
    pub(super) head: Option<String>,
    /// `None` if no branch is checked out.
    pub(super) branch: Option<String>,
    pub(super) url: Option<String>,
    /// What the branch that is asked about follows.
    pub(super) upstream: Option<String>,
    /// Whether tracked files have changes that are not committed.
    pub(super) is_dirty: bool,
    pub(super) references: References,
}

impl Checkout {
    /// `branch` is by default the one that is checked out.
    pub(super) async fn read(
        git: &Git<'_>,
        remote: &str,
        branch: Option<&str>,
    ) -> Result<Self, Error> {
        let text = git.call("describe", &[remote, branch.unwrap_or_default()]).await?;
        let field = |key| {
            let value = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' '));
            value.filter(|value: &&str| !value.is_empty()).map(str::to_owned)
        };
        Ok(Self {
            head: field("head"),
            branch: field("branch"),
            url: field("url"),
            upstream: field("upstream"),
            is_dirty: field("dirty").as_deref() == Some("1"),
            references: References::parse(&text),
        })
    }
}

/// A commit that the clone has.
pub(super) struct Known {
    pub(super) commit: String,
    /// Whether a fast-forward reaches it.
    pub(super) is_ahead: bool,
}

impl Known {
    pub(super) async fn look_up(
        git: &Git<'_>,
        base: Option<&str>,
        commit: &str,
    ) -> Result<Option<Self>, Error> {
        let text = git.call("relate", &[base.unwrap_or_default(), commit]).await?;
        let mut lines = text.lines();
        Ok(lines
            .next()
            .map(|commit| Self { commit: commit.to_owned(), is_ahead: lines.next().is_some() }))
    }
}

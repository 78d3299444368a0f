//! One place that a file's content comes from.

use std::path::PathBuf;

use super::Templating;
use super::checksum::Checksum;
use crate::content::Content;
use crate::download::redacted;
use crate::edit::Text;
use crate::facts::{Kind, Template};
use crate::{Facts, Stop};

/// What a `salt://` URL names.
#[derive(Clone, Debug)]
pub(crate) struct TreePath {
    pub(crate) saltenv: String,
    pub(crate) path: String,
}

impl TreePath {
    pub(crate) fn parse(url: &str, saltenv: &str) -> Option<Self> {
        let path = url.strip_prefix("salt://")?;
        let (path, saltenv) = path.split_once("?saltenv=").unwrap_or((path, saltenv));
        Some(Self { saltenv: saltenv.to_owned(), path: path.trim_matches('/').to_owned() })
    }

    pub(super) fn join(&self, relative: &str) -> Self {
        let path = format!("{}/{relative}", self.path).trim_start_matches('/').to_owned();
        Self { saltenv: self.saltenv.clone(), path }
    }
}

/// A source that exists.
pub(crate) struct Source {
    pub(super) url: String,
    pub(super) location: Location,
    /// What its `source_hash` says it is.
    pub(super) checksum: Option<Checksum>,
}

pub(super) enum Location {
    Tree(TreePath, PathBuf),
    /// A file of the host's own, or a download.
    Host(PathBuf),
}

impl Source {
    pub(crate) fn in_tree(name: TreePath, real: PathBuf) -> Self {
        Self {
            url: format!("salt://{}", name.path),
            location: Location::Tree(name, real),
            checksum: None,
        }
    }

    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    /// Why it is not what its hash says, if it is not.
    pub(super) fn flaw(&self, facts: &Facts) -> Result<Option<String>, Stop> {
        let (Some(wanted), Location::Host(path)) = (&self.checksum, &self.location) else {
            return Ok(None);
        };
        let found = wanted.of(facts, path)?.filter(|found| found != wanted);
        Ok(found.map(|found| {
            format!("{} has the hash {found}, but `source_hash` says {wanted}", redacted(&self.url))
        }))
    }

    /// What the file `name` should hold.
    pub(crate) fn content(
        &self,
        facts: &Facts,
        name: &str,
        templating: Option<&Templating>,
    ) -> Result<Content, Stop> {
        let Some(templating) = templating else {
            return self.as_it_is(facts).map(|(content, _)| content);
        };
        let template = match &self.location {
            Location::Tree(TreePath { saltenv, path }, _) => {
                Template::File { saltenv: saltenv.clone(), path: path.clone() }
            }
            Location::Host(path) => Template::Text(
                String::from_utf8_lossy(&facts.content(path)?.unwrap_or_default()).into(),
            ),
        };
        templating.render(facts, template, name, Some(&self.url))
    }

    /// Like [`Self::content`], for a state that reads it rather than copies it.
    pub(crate) fn text(
        &self,
        facts: &Facts,
        name: &str,
        templating: Option<&Templating>,
    ) -> Result<Text, Stop> {
        Ok(Text::decode(&facts.bytes_of(&self.content(facts, name, templating)?)?))
    }

    pub(crate) fn mode(&self, facts: &Facts) -> Result<u32, Stop> {
        self.as_it_is(facts).map(|(_, mode)| mode)
    }

    fn as_it_is(&self, facts: &Facts) -> Result<(Content, u32), Stop> {
        let unreadable = |cause: &dyn ToString| {
            Stop::failed(format!("cannot read {}: {}", redacted(&self.url), cause.to_string()))
        };
        match &self.location {
            Location::Tree(_, real) => {
                let file = facts.host().shared().file(real).map_err(|error| unreadable(&error))?;
                Ok((Content::Local(file.clone()), file.mode))
            }
            Location::Host(path) => match facts.stat(path)? {
                Some(stat) if stat.kind == Kind::File => {
                    Ok((Content::OnHost { path: path.clone(), size: stat.size }, stat.mode))
                }
                _ => Err(unreadable(&"not a file")),
            },
        }
    }
}

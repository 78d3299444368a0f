//! One place that a file's content comes from.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use push_compiler::split_salt_url;

use super::Templating;
use super::checksum::Checksum;
use crate::facts::{Facts, PlanError, Template};
use crate::fs::{Content, Kind, Text};
use crate::host::download::redacted;

/// What a `salt://` URL names.
#[derive(Clone, Debug)]
pub(crate) struct TreePath {
    pub(crate) saltenv: String,
    pub(crate) path: String,
}

impl TreePath {
    pub(crate) fn parse(url: &str, saltenv: &str) -> Option<Self> {
        let (saltenv, path) = split_salt_url(url, saltenv)?;
        Some(Self { saltenv: saltenv.to_owned(), path: path.to_owned() })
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
    pub(super) fn error(&self, facts: &Facts) -> Result<Option<String>, PlanError> {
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
    ) -> Result<Content, PlanError> {
        let (content, _) = self.as_it_is(facts)?;
        let Some(templating) = templating else {
            return Ok(content);
        };
        let bytes = match &content {
            Content::Local(file) if content.bytes().is_none() => head(&file.path).into(),
            content => facts.bytes_of(content)?,
        };
        if is_binary(&bytes) {
            return Ok(content);
        }
        let template = match &self.location {
            Location::Tree(TreePath { saltenv, path }, _) => {
                Template::File { saltenv: saltenv.clone(), path: path.clone() }
            }
            Location::Host(_) => match str::from_utf8(&bytes) {
                Ok(text) => Template::Text(text.into()),
                Err(_) => {
                    let url = redacted(&self.url);
                    return Err(PlanError::failed(format!("the template {url} is not UTF-8")));
                }
            },
        };
        templating.render(facts, template, name, Some(&self.url))
    }

    /// Like [`Self::content`], for a state that reads it rather than copies it.
    pub(crate) fn text(
        &self,
        facts: &Facts,
        name: &str,
        templating: Option<&Templating>,
    ) -> Result<Text, PlanError> {
        Ok(Text::decode(&facts.bytes_of(&self.content(facts, name, templating)?)?))
    }

    pub(crate) fn mode(&self, facts: &Facts) -> Result<u32, PlanError> {
        match (&self.location, self.as_it_is(facts)?) {
            (Location::Host(path), (_, mode)) => {
                facts.mode_without_acl(&facts.real_path(path)?, mode)
            }
            (Location::Tree(..), (_, mode)) => Ok(mode),
        }
    }

    fn as_it_is(&self, facts: &Facts) -> Result<(Content, u32), PlanError> {
        let unreadable = |cause: &dyn ToString| {
            PlanError::failed(format!("cannot read {}: {}", redacted(&self.url), cause.to_string()))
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

/// The start of a file that is too large to be kept in memory. Rendering reports a failure to read it.
fn head(path: &Path) -> Vec<u8> {
    let mut head = Vec::new();
    drop(File::open(path).and_then(|file| file.take(64 << 10).read_to_end(&mut head)));
    // The cut may have split a character.
    head.truncate(head.iter().rposition(u8::is_ascii).unwrap_or(0));
    head
}

/// Whether a file is copied rather than rendered. Text with Jinja in it never is, in any encoding.
fn is_binary(bytes: &[u8]) -> bool {
    let is_utf8 = str::from_utf8(bytes).is_ok();
    let has_jinja = || bytes.windows(2).any(|pair| matches!(pair, b"{{" | b"{%"));
    bytes.contains(&0) || !is_utf8 && (!has_jinja() || bytes.iter().any(|byte| *byte < b'\t'))
}

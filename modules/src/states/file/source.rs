//! `source`: where a file's content comes from.

use std::path::PathBuf;

use push_value::Value;

use super::Templating;
use crate::content::Content;
use crate::edit::Text;
use crate::facts::{Aspect, Kind, Template};
use crate::state::arguments::items;
use crate::state::{Arguments, Claim};
use crate::{Facts, Needs, Stop};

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
        Some(Self {
            saltenv: saltenv.to_owned(),
            path: path.trim_matches('/').to_owned(),
        })
    }

    pub(super) fn join(&self, relative: &str) -> Self {
        let path = format!("{}/{relative}", self.path)
            .trim_start_matches('/')
            .to_owned();
        Self {
            saltenv: self.saltenv.clone(),
            path,
        }
    }
}

/// Places to look in, of which the first that has the file is used.
pub(crate) struct Sources {
    urls: Vec<String>,
    saltenv: String,
}

/// A source that exists.
pub(crate) struct Source {
    url: String,
    location: Location,
}

enum Location {
    Tree(TreePath, PathBuf),
    Host(PathBuf),
}

impl Sources {
    pub(crate) fn parse(arguments: &mut Arguments) -> Option<Self> {
        let about = "A `salt://` URL or a path on the host; or a list, of which the first that exists is taken.";
        let url = |item: &Value| match item {
            Value::Map(with_hash) => with_hash.keys().next()?.as_str().map(str::to_owned),
            other => other.as_str().map(str::to_owned),
        };
        let given = arguments
            .value("source", about)
            .filter(|source| source.is_truthy())?;
        let urls: Option<Vec<_>> = items(given).iter().map(url).collect();
        if urls.is_none() {
            arguments.reject(
                "source",
                "`source` must be a URL or a path, or a list of them",
            );
        }
        let urls = urls?;
        if urls.iter().any(|url| {
            url.contains("://") && !url.starts_with("salt://") && host_path(url).is_none()
        }) {
            arguments.refuse(
                "source",
                "push supports only `salt://` and the host's own files as `source`",
            );
        }
        Some(Self {
            urls,
            saltenv: arguments.saltenv(),
        })
    }

    /// For the states that use every one of `sources`, or else the first of `source`.
    pub(super) fn parse_each(arguments: &mut Arguments) -> Vec<Self> {
        arguments.missing(&["source_hash", "source_hashes"]);
        let one = Self::parse(arguments);
        let urls = arguments.list("sources", "Several sources, which are all used.");
        if one.is_some() && !urls.is_empty() {
            arguments.reject("sources", "give only one of `source` and `sources`");
        }
        let each = urls
            .iter()
            .map(|url| Self::single(url, arguments.saltenv()));
        one.into_iter().chain(each).collect()
    }

    pub(crate) fn single(url: &str, saltenv: String) -> Self {
        Self {
            urls: vec![url.to_owned()],
            saltenv,
        }
    }

    pub(crate) fn needs(&self, needs: &mut Needs) {
        self.host_paths()
            .for_each(|path| needs.file(Aspect::Digest, path));
    }

    pub(crate) fn claims(&self) -> impl Iterator<Item = Claim> {
        self.host_paths().map(|path| Claim::Reads(path.into()))
    }

    fn host_paths(&self) -> impl Iterator<Item = &str> {
        self.urls.iter().filter_map(|url| host_path(url))
    }

    pub(crate) fn first(&self, facts: &Facts) -> Result<Source, Stop> {
        let tree = facts.host().renderer().tree();
        for url in &self.urls {
            let location = match (TreePath::parse(url, &self.saltenv), host_path(url)) {
                (Some(name), _) => tree
                    .find(&name.saltenv, &name.path)
                    .map(|real| Location::Tree(name, real)),
                (_, Some(path)) => facts
                    .is_file(path.as_ref())?
                    .then(|| Location::Host(path.into())),
                (None, None) => None,
            };
            if let Some(location) = location {
                return Ok(Source {
                    url: url.clone(),
                    location,
                });
            }
        }
        Err(Stop::failed(format!(
            "source not found: {}",
            self.urls.join(", ")
        )))
    }
}

fn host_path(url: &str) -> Option<&str> {
    Some(url.strip_prefix("file://").unwrap_or(url)).filter(|path| path.starts_with('/'))
}

impl Source {
    pub(crate) fn in_tree(name: TreePath, real: PathBuf) -> Self {
        Self {
            url: format!("salt://{}", name.path),
            location: Location::Tree(name, real),
        }
    }

    pub(crate) fn url(&self) -> &str {
        &self.url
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
            Location::Tree(TreePath { saltenv, path }, _) => Template::File {
                saltenv: saltenv.clone(),
                path: path.clone(),
            },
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
        Ok(Text::decode(
            &facts.bytes_of(&self.content(facts, name, templating)?)?,
        ))
    }

    pub(crate) fn mode(&self, facts: &Facts) -> Result<u32, Stop> {
        self.as_it_is(facts).map(|(_, mode)| mode)
    }

    fn as_it_is(&self, facts: &Facts) -> Result<(Content, u32), Stop> {
        let unreadable = |cause: &dyn ToString| {
            Stop::failed(format!("cannot read {}: {}", self.url, cause.to_string()))
        };
        match &self.location {
            Location::Tree(_, real) => {
                let file = facts
                    .host()
                    .shared()
                    .file(real)
                    .map_err(|error| unreadable(&error))?;
                Ok((Content::Local(file.clone()), file.mode))
            }
            Location::Host(path) => match facts.stat(path)? {
                Some(stat) if stat.kind == Kind::File => Ok((
                    Content::OnHost {
                        path: path.clone(),
                        size: stat.size,
                    },
                    stat.mode,
                )),
                _ => Err(unreadable(&"not a file")),
            },
        }
    }
}

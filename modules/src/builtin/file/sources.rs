//! `source`: the places to look for a file's content.

use std::path::Path;

use itertools::Itertools;
use push_value::Value;

use super::checksum::Checksum;
use super::source::{Location, Source, TreePath};
use super::verification::Verification;
use crate::args::{Arguments, items};
use crate::facts::{Aspect, Expected, Facts, Needs, PlanError};
use crate::host::download::{is_remote, redacted};
use crate::plan::Claim;

/// Places to look in, of which the first that has the file is used.
#[derive(Clone)]
pub(crate) struct Sources {
    /// Each with the `source_hash` that the list gives it.
    urls: Vec<(String, Option<String>)>,
    saltenv: String,
    pub(super) verification: Verification,
}

impl Sources {
    pub(crate) fn parse(arguments: &mut Arguments) -> Option<Self> {
        let about = "A `salt://`, `http(s)://` or `ftp://` URL, or a path on the host; or a list, of which the first that exists is taken.";
        let url = |item: &Value| match item {
            Value::Map(with_hash) => {
                let (url, hash) = with_hash.iter().next()?;
                Some((url.as_str()?.to_owned(), hash.is_truthy().then(|| hash.to_string())))
            }
            other => Some((other.as_str()?.to_owned(), None)),
        };
        let given = arguments.value("source", about).filter(|source| source.is_truthy())?;
        let urls: Option<Vec<_>> = items(given).iter().map(url).collect();
        if urls.is_none() {
            arguments.reject("source", "`source` must be a URL or a path, or a list of them");
        }
        let sources = Self {
            urls: urls?,
            saltenv: arguments.saltenv(),
            verification: Verification::default(),
        };
        sources.refuse_other_schemes(arguments, "source");
        Some(sources)
    }

    /// For the states that take a download only with `source_hash` or `skip_verify`.
    pub(crate) fn parse_verified(arguments: &mut Arguments) -> Option<Self> {
        let verification = Verification::parse(arguments);
        Self::parse(arguments).map(|sources| Self { verification, ..sources })
    }

    /// For the states that use every one of `sources`, or else the first of `source`.
    pub(super) fn parse_each(arguments: &mut Arguments) -> Vec<Self> {
        let one = Self::parse(arguments);
        let urls = arguments.list("sources", "Several sources, which are all used.");
        if one.is_some() && !urls.is_empty() {
            arguments.reject("sources", "give only one of `source` and `sources`");
        }
        let mut hashes = arguments.list(
            "source_hash",
            "The hash of a source that is not in the tree, or where a file of hashes is.",
        );
        hashes.extend(arguments.list("source_hashes", "The same for each of `sources`."));
        let mut hashes = hashes.into_iter();
        let each: Vec<_> = urls.iter().map(|url| Self::single(url, arguments.saltenv())).collect();
        let mut all: Vec<_> = one.into_iter().chain(each).collect();
        for sources in &mut all {
            sources.refuse_other_schemes(arguments, "sources");
            sources.verification.hash = hashes.next().filter(|hash| !hash.is_empty());
        }
        all
    }

    pub(crate) fn single(url: &str, saltenv: String) -> Self {
        Self { urls: vec![(url.to_owned(), None)], saltenv, verification: Verification::default() }
    }

    fn refuse_other_schemes(&self, arguments: &mut Arguments, name: &'static str) {
        let schemes = self.urls.iter().filter_map(|(url, _)| Some(url.split_once("://")?.0));
        for scheme in
            schemes.filter(|scheme| !["salt", "file", "http", "https", "ftp"].contains(scheme))
        {
            arguments.refuse(name, format!("push cannot fetch `{scheme}://` URLs"));
        }
    }

    pub(crate) fn needs(&self, needs: &mut Needs) {
        self.host_paths().for_each(|path| needs.file(Aspect::Digest, path));
    }

    pub(crate) fn claims(&self) -> impl Iterator<Item = Claim> {
        self.host_paths().map(|path| Claim::Reads(path.into()))
    }

    fn host_paths(&self) -> impl Iterator<Item = &str> {
        self.urls.iter().filter_map(|(url, _)| host_path(url))
    }

    pub(crate) fn urls(&self) -> impl Iterator<Item = &str> {
        self.urls.iter().map(|(url, _)| url.as_str())
    }

    pub(crate) fn are_on_host(&self) -> bool {
        self.host_paths().count() == self.urls.len()
    }

    /// Whether an earlier state, whose change was only reported, would have made one of them.
    pub(crate) fn is_expected(&self, facts: &Facts) -> Result<bool, PlanError> {
        let paths: Vec<_> =
            self.host_paths().map(|path| facts.real_path(path.as_ref())).try_collect()?;
        Ok(paths.into_iter().any(|path| facts.is_expected(&Expected::Path(path))))
    }

    /// The first source that exists. It must be what its hash says.
    pub(crate) fn first(&self, facts: &Facts) -> Result<Source, PlanError> {
        let source = self.find(facts, None)?;
        source.error(facts)?.map_or(Ok(source), |error| Err(PlanError::Failed(error)))
    }

    /// The first source that exists, whatever its [`Source::error`]. A file at `stand_in` that has
    /// the hash of a URL is taken for its download.
    pub(crate) fn find(&self, facts: &Facts, stand_in: Option<&Path>) -> Result<Source, PlanError> {
        let mut reasons = Vec::new();
        for (url, hash) in &self.urls {
            match self.look_at(facts, url, hash.as_deref(), stand_in) {
                Ok(Some(source)) => return Ok(source),
                Ok(None) => {}
                Err(PlanError::Failed(reason)) if is_remote(url) => reasons.push(reason),
                Err(stop) => return Err(stop),
            }
        }
        let missing = self.urls().filter(|url| !is_remote(url)).map(redacted).join(", ");
        reasons.extend((!missing.is_empty()).then(|| format!("source not found: {missing}")));
        Err(PlanError::failed(reasons.join("\n")))
    }

    fn look_at(
        &self,
        facts: &Facts,
        url: &str,
        hash: Option<&str>,
        stand_in: Option<&Path>,
    ) -> Result<Option<Source>, PlanError> {
        let (location, checksum) = match (TreePath::parse(url, &self.saltenv), host_path(url)) {
            (Some(name), _) => {
                let real = facts.host().renderer().tree().find(&name.saltenv, &name.path);
                (real.map(|real| Location::Tree(name, real)), None)
            }
            (_, Some(path)) if facts.is_file(path.as_ref())? => {
                (Some(Location::Host(path.into())), self.checksum(facts, url, hash)?)
            }
            _ if is_remote(url) => {
                let checksum = self.checksum(facts, url, hash)?;
                let path = match (&checksum, stand_in) {
                    (Some(checksum), Some(path)) if checksum.fits(facts, path)? => path.to_owned(),
                    _ => self.verification.download(facts, url, checksum.as_ref())?,
                };
                (Some(Location::Host(path)), checksum)
            }
            _ => (None, None),
        };
        Ok(location.map(|location| Source { url: url.to_owned(), location, checksum }))
    }

    fn checksum(
        &self,
        facts: &Facts,
        url: &str,
        own: Option<&str>,
    ) -> Result<Option<Checksum>, PlanError> {
        let given = own.or(self.verification.hash.as_deref());
        self.verification.checksum(facts, url, given, &self.saltenv)
    }

    /// Holds a file of the tree to its hash, once the host has a copy of it at `path`.
    pub(crate) fn check_copy(&self, facts: &Facts, path: &Path) -> Result<(), PlanError> {
        let url = self.find(facts, None)?.url;
        let own =
            self.urls.iter().find(|(other, _)| *other == url).and_then(|(_, hash)| hash.as_deref());
        let copy = Source {
            checksum: self.checksum(facts, &url, own)?,
            url,
            location: Location::Host(path.to_owned()),
        };
        copy.error(facts)?.map_or(Ok(()), |error| Err(PlanError::Failed(error)))
    }

    /// A text that changes when the content does, found without a download where that can be.
    pub(crate) fn fingerprint(&self, facts: &Facts) -> Result<String, PlanError> {
        if let Some((url, hash)) = self.urls.first().filter(|(url, _)| is_remote(url)) {
            match self.checksum(facts, url, hash.as_deref())? {
                Some(checksum) => return Ok(checksum.to_string()),
                None if self.verification.trusts_earlier_download() => return Ok(redacted(url)),
                None => {}
            }
        }
        let content = self.find(facts, None)?.content(facts, "", None)?;
        Ok(format!("sha256={}", facts.digest_of(&content)?.to_hex()))
    }
}

fn host_path(url: &str) -> Option<&str> {
    Some(url.strip_prefix("file://").unwrap_or(url)).filter(|path| path.starts_with('/'))
}

//! What a line such as `requests[socks] >= 2.0, < 3` asks for.

use pep440_rs::{Version, VersionSpecifiers};

use super::pip::Packages;

pub(super) struct Requirement {
    pub(super) text: String,
    /// `None` for a URL or a path, of which only pip can tell what it holds.
    named: Option<(String, VersionSpecifiers)>,
}

impl Requirement {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let bare = text.split(';').next().unwrap_or_default().trim();
        let is_name =
            |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
        let (name, rest) =
            bare.split_at(bare.find(|character| !is_name(character)).unwrap_or(bare.len()));
        let rest = rest
            .split_once(']')
            .filter(|_| rest.trim_start().starts_with('['))
            .map_or(rest, |(_, rest)| rest)
            .trim();
        let named = if rest.starts_with('@') {
            Some((normalized(name), VersionSpecifiers::empty()))
        } else if bare.contains(['/', ':'])
            || [".whl", ".tar.gz", ".zip"].iter().any(|ending| bare.ends_with(ending))
        {
            None
        } else if !name.starts_with(|first: char| first.is_ascii_alphanumeric()) {
            return Err(format!("`{text}` is not the name of a package"));
        } else {
            let versions = rest.trim_matches(['(', ')']).parse();
            Some((
                normalized(name),
                versions.map_err(|_| {
                    format!(
                        "`{text}` does not give versions as in `name == 1.0` or `name >= 1, < 2`"
                    )
                })?,
            ))
        };
        Ok(Self { text: text.to_owned(), named })
    }

    pub(super) fn name(&self) -> Option<&str> {
        self.named.as_ref().map(|(name, _)| name.as_str())
    }

    pub(super) fn is_met_by(&self, packages: &Packages) -> bool {
        self.named.as_ref().is_some_and(|(name, versions)| {
            let fits = |version: &String| {
                versions.is_empty()
                    || version.parse::<Version>().is_ok_and(|version| versions.contains(&version))
            };
            packages.get(name).is_some_and(fits)
        })
    }
}

/// The one spelling of a name, as PEP 503 defines it.
pub(super) fn normalized(name: &str) -> String {
    itertools::join(name.to_lowercase().split(['-', '_', '.']).filter(|part| !part.is_empty()), "-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requirements_are_met_by_name_and_version() {
        let packages = Packages::from([("zope-interface".to_owned(), "5.10.0".to_owned())]);
        for (text, is_met) in [
            ("Zope.Interface", true),
            ("zope_interface[docs] >= 5.9, < 6", true),
            ("zope-interface (==5.10) ; python_version > '3'", true),
            ("zope-interface~=5.2", true),
            ("zope-interface==5.1.*", false),
            ("zope-interface @ https://example.test/a.whl", true),
            ("zope", false),
            ("git+https://example.test/zope-interface", false),
        ] {
            assert_eq!(Requirement::parse(text).unwrap().is_met_by(&packages), is_met, "{text}");
        }
        for wrong in ["name=1.0", "--upgrade", "name 1.0", ""] {
            assert!(Requirement::parse(wrong).is_err(), "{wrong}");
        }
    }
}

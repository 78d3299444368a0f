use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::fmt;

use push_value::fnmatch;
use serde::{Deserialize, Serialize};

use super::InstalledPackages;
use super::version::without_epoch;

/// Longer signs first.
const SIGNS: [(&str, &[Ordering]); 10] = [
    ("==", &[Equal]),
    ("!=", &[Less, Greater]),
    ("<>", &[Less, Greater]),
    (">=", &[Greater, Equal]),
    ("<=", &[Less, Equal]),
    (">>", &[Greater]),
    ("<<", &[Less]),
    (">", &[Greater]),
    ("<", &[Less]),
    ("=", &[Equal]),
];

/// The versions that will do: `1.2-1`, `1.*`, or `>=1.2, <2`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Constraint {
    text: String,
    ignore_epoch: Option<bool>,
}

impl Constraint {
    /// Without `ignore_epoch`, an epoch counts in `<` and `>`, and where the constraint has one.
    pub(crate) fn new(text: &str, ignore_epoch: Option<bool>) -> Self {
        Self { text: text.trim().to_owned(), ignore_epoch }
    }

    /// Makes a single version a floor.
    pub(crate) fn or_later(&self) -> Self {
        match self.conditions().collect::<Vec<_>>().as_slice() {
            [([Equal], version)] => Self::new(&format!(">={version}"), self.ignore_epoch),
            _ => self.clone(),
        }
    }

    /// `inventory` gives the order of versions.
    pub(crate) fn admits(&self, found: &str, packages: &InstalledPackages) -> bool {
        self.conditions().all(|(orders, wanted)| {
            let is_range = orders.contains(&Less) != orders.contains(&Greater);
            let ignore_epoch = self.ignore_epoch.unwrap_or(!is_range && !wanted.contains(':'));
            let (found, wanted) = if ignore_epoch {
                (without_epoch(found), without_epoch(wanted))
            } else {
                (found, wanted)
            };
            if orders == [Equal] && wanted.contains(['*', '?', '[']) {
                return fnmatch(wanted, found);
            }
            orders.contains(&packages.compare(found, wanted))
        })
    }

    /// One condition that picks the same highest version, in apk's signs. `1.*` is `~1`.
    pub(crate) fn bound(&self) -> Option<String> {
        let spell = |(orders, version): (&[Ordering], &str)| match orders {
            [Less] => Some(format!("<{version}")),
            [Less, Equal] => Some(format!("<={version}")),
            [Greater] => Some(format!(">{version}")),
            [Greater, Equal] => Some(format!(">={version}")),
            [Equal] => {
                let prefix = version.strip_suffix(".*").filter(|it| !it.contains(['*', '?', '[']));
                Some(format!("~{}", prefix?))
            }
            _ => None,
        };
        let bounds: Vec<String> = self.conditions().map(spell).collect::<Option<_>>()?;
        let (lower, upper): (Vec<_>, Vec<_>) =
            bounds.into_iter().partition(|it| it.starts_with('>'));
        match upper.as_slice() {
            [] => lower.into_iter().next(),
            [only] => Some(only.clone()),
            _ => None,
        }
    }

    fn conditions(&self) -> impl Iterator<Item = (&'static [Ordering], &str)> {
        self.text.split(',').map(str::trim).map(|condition| {
            let signed = |(sign, orders): &(&str, &'static [Ordering])| {
                Some((*orders, condition.strip_prefix(sign)?.trim()))
            };
            SIGNS.iter().find_map(signed).unwrap_or((&[Equal], condition))
        })
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

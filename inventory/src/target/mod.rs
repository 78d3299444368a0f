//! Salt's target expressions, for the command line and for top files.

mod data;
mod nodegroups;
mod parse;

use std::net::IpAddr;

use fancy_regex::Regex;
use indexmap::IndexSet;
use ipnet::IpNet;
use push_value::{Map, Value, fnmatch, is_glob};

use data::DataMatch;
pub use nodegroups::Nodegroups;
use parse::Parser;

/// A parsed expression that picks hosts.
#[derive(Clone, Debug)]
pub struct Target(Expression);

#[derive(Clone, Debug)]
enum Expression {
    Glob(String),
    Regex(Box<Regex>),
    List(IndexSet<String>),
    Grain(DataMatch),
    Pillar(DataMatch),
    Subnet(IpNet),
    Not(Box<Expression>),
    All(Vec<Expression>),
    Any(Vec<Expression>),
}

/// What is known of a host so far.
#[derive(Clone, Copy, Debug)]
pub struct HostData<'a> {
    pub id: &'a str,
    pub grains: &'a Map,
    /// Whether a grain that `grains` lacks is known not to exist.
    pub grains_are_complete: bool,
    pub pillar: Option<&'a Map>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TargetError {
    #[error("there is no nodegroup '{0}'")]
    UnknownNodegroup(String),
    #[error("the matcher '{0}' is not supported")]
    UnknownMatcher(String),
    #[error("{0}")]
    Malformed(String),
}

impl Target {
    /// Reads `expression` as Salt's matcher of that name does: `compound`, `glob`, `list`, `pcre`,
    /// `grain`, `grain_pcre`, `pillar`, `pillar_pcre`, `pillar_exact`, `ipcidr` or `nodegroup`.
    pub fn new(
        matcher: &str,
        expression: &str,
        nodegroups: &Nodegroups,
    ) -> Result<Self, TargetError> {
        Self::with_delimiter(matcher, expression, ":", nodegroups)
    }

    /// Like [`Target::new`], for paths into grains or pillar that are not split at colons.
    pub fn with_delimiter(
        matcher: &str,
        expression: &str,
        delimiter: &str,
        nodegroups: &Nodegroups,
    ) -> Result<Self, TargetError> {
        let mut parser = Parser::new(nodegroups, None);
        parser.matcher(matcher, expression, delimiter).map(Self)
    }

    pub(crate) fn parse_typed(
        expression: &str,
        nodegroups: &Nodegroups,
        is_host: &dyn Fn(&str) -> bool,
    ) -> Result<Self, TargetError> {
        let mut parser = Parser::new(nodegroups, Some(is_host));
        parser.matcher("compound", expression, ":").map(Self)
    }

    /// Whether the host matches, or `None` if that depends on something that `host` lacks.
    pub fn decide(&self, host: &HostData) -> Option<bool> {
        self.0.decide(host)
    }

    /// The top-level grains that the expression reads, or `None` if it may read any.
    pub fn grains(&self) -> Option<Vec<&str>> {
        let leaves = self.0.leaves().into_iter();
        let names = leaves.filter_map(|leaf| match leaf {
            Expression::Grain(test) => Some(test.top_key()),
            Expression::Subnet(subnet) => Some(Some(address_grain(subnet))),
            _ => None,
        });
        names.collect()
    }

    /// The ids that it spells out, in lists or as globs without a wildcard.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.leaves().into_iter().flat_map(|leaf| match leaf {
            Expression::List(ids) => ids.iter().map(String::as_str).collect(),
            Expression::Glob(pattern) if !is_glob(pattern) => vec![pattern.as_str()],
            _ => Vec::new(),
        })
    }

    pub fn needs_pillar(&self) -> bool {
        let leaves = self.0.leaves();
        leaves.iter().any(|it| matches!(it, Expression::Pillar(_)))
    }
}

impl Expression {
    fn decide(&self, host: &HostData) -> Option<bool> {
        let is_known = |name| host.grains_are_complete || host.grains.contains_key::<str>(name);
        match self {
            Self::Glob(pattern) => Some(fnmatch(pattern, host.id)),
            Self::Regex(regex) => Some(matches_at_start(regex, host.id)),
            Self::List(ids) => Some(ids.contains(host.id)),
            Self::Grain(test) => {
                let known = test.top_key().map_or(host.grains_are_complete, is_known);
                known.then(|| test.matches(host.grains))
            }
            Self::Pillar(test) => host.pillar.map(|pillar| test.matches(pillar)),
            Self::Subnet(subnet) => {
                is_known(address_grain(subnet)).then(|| has_address_in(subnet, host.grains))
            }
            Self::Not(inner) => inner.decide(host).map(|verdict| !verdict),
            Self::All(parts) => decide_by(false, parts, host),
            Self::Any(parts) => decide_by(true, parts, host),
        }
    }

    fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::Not(inner) => inner.leaves(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::leaves).collect(),
            leaf => vec![leaf],
        }
    }
}

/// One part with the `decisive` verdict settles the whole, whatever is unknown about the others.
fn decide_by(decisive: bool, parts: &[Expression], host: &HostData) -> Option<bool> {
    let mut verdict = Some(!decisive);
    for part in parts {
        match part.decide(host) {
            Some(found) if found == decisive => return Some(decisive),
            Some(_) => {}
            None => verdict = None,
        }
    }
    verdict
}

fn address_grain(subnet: &IpNet) -> &'static str {
    match subnet {
        IpNet::V4(_) => "ipv4",
        IpNet::V6(_) => "ipv6",
    }
}

fn has_address_in(subnet: &IpNet, grains: &Map) -> bool {
    let addresses = grains.get(address_grain(subnet)).and_then(Value::as_list);
    let addresses = addresses.into_iter().flatten();
    addresses
        .filter_map(|address| address.as_str()?.parse::<IpAddr>().ok())
        .any(|address| subnet.contains(&address))
}

fn compile_regex(pattern: &str) -> Result<Regex, TargetError> {
    Regex::new(pattern).map_err(|error| {
        TargetError::Malformed(format!("'{pattern}' is not a regular expression: {error}"))
    })
}

/// Python's `re.match`.
fn matches_at_start(regex: &Regex, text: &str) -> bool {
    matches!(regex.find(text), Ok(Some(found)) if found.start() == 0)
}

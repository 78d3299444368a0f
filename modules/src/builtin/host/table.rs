//! The lines of `/etc/hosts`.

use std::net::IpAddr;

use itertools::Itertools;

use crate::args::Arguments;

pub(super) struct HostsLine {
    pub(super) address: String,
    pub(super) names: Vec<String>,
    pub(super) comment: Option<String>,
}

impl HostsLine {
    fn parse(line: &str) -> Option<Self> {
        let (fields, comment) = line.split_once('#').unzip();
        let mut words = fields.unwrap_or(line).split_whitespace().map(str::to_owned);
        Some(Self {
            address: words.next()?,
            names: words.collect(),
            comment: comment.map(|comment| comment.trim().to_owned()),
        })
    }

    pub(super) fn check(self, arguments: &mut Arguments) -> Self {
        let (bare, zone) = self.address.split_once('%').unwrap_or((&self.address, ""));
        if bare.parse::<IpAddr>().is_err() || zone.contains(char::is_whitespace) {
            arguments.reject("ip", format!("{:?} is not an IP address", self.address));
        }
        if self.names.iter().any(|name| name.contains('#')) {
            arguments.reject("name", "a host's name cannot hold `#`");
        }
        if self.comment.iter().any(|comment| comment.contains('\n')) {
            arguments.reject("comment", "`comment` must be one line");
        }
        self
    }

    /// Its line, with the spacing of `old` and, unless it has another, the comment.
    fn laid_out_like(&self, old: &str) -> String {
        let fields = old.split('#').next().unwrap_or_default().trim_end();
        let start = match fields.trim_start().split_once(char::is_whitespace) {
            Some((_, names)) => fields[..fields.len() - names.trim_start().len()].to_owned(),
            None => format!("{}\t\t", self.address),
        };
        let end = match &self.comment {
            Some(new) if Self::parse(old).and_then(|old| old.comment).as_ref() != Some(new) => {
                format!("\t\t# {new}")
            }
            _ => old[fields.len()..].to_owned(),
        };
        start + &self.names.join(" ") + &end
    }
}

/// The file's lines. The methods that edit say whether they did.
pub(super) struct Table(pub(super) Vec<String>);

impl Table {
    fn entries(&self) -> impl Iterator<Item = (usize, HostsLine)> {
        self.0.iter().enumerate().filter_map(|(index, line)| Some((index, HostsLine::parse(line)?)))
    }

    fn of(&self, address: &str) -> Vec<(usize, HostsLine)> {
        self.entries().filter(|(_, entry)| entry.address == address).collect()
    }

    pub(super) fn names_of(&self, address: &str) -> Vec<String> {
        self.of(address).into_iter().flat_map(|(_, entry)| entry.names).collect()
    }

    pub(super) fn addresses_of(&self, name: &str) -> Vec<String> {
        let named =
            self.entries().filter(|(_, entry)| entry.names.iter().any(|other| other == name));
        named.map(|(_, entry)| entry.address).unique().collect()
    }

    pub(super) fn add(&mut self, address: &str, name: &str) -> bool {
        if self.names_of(address).iter().any(|other| other == name) {
            return false;
        }
        let fresh = || {
            (self.0.len(), HostsLine { address: address.into(), names: Vec::new(), comment: None })
        };
        let (index, mut entry) = self.of(address).into_iter().next().unwrap_or_else(fresh);
        entry.names.push(name.to_owned());
        self.put(index, &entry);
        true
    }

    pub(super) fn remove(&mut self, address: &str, name: &str) -> bool {
        let mut found = self.of(address);
        found
            .retain_mut(|(_, entry)| entry.names.extract_if(.., |other| other == name).count() > 0);
        found.iter().rev().for_each(|(index, entry)| self.put(*index, entry));
        !found.is_empty()
    }

    pub(super) fn remark(&mut self, address: &str, comment: &str) -> bool {
        let found = self.of(address);
        let is_there = found.iter().any(|(_, entry)| entry.comment.as_deref() == Some(comment));
        let Some((index, entry)) = found.into_iter().next().filter(|_| !is_there) else {
            return false;
        };
        self.put(index, &HostsLine { comment: Some(comment.into()), ..entry });
        true
    }

    pub(super) fn replace(&mut self, entry: &HostsLine) {
        let found = self.of(&entry.address);
        for (index, _) in found.iter().skip(1).rev() {
            self.0.remove(*index);
        }
        self.put(found.first().map_or(self.0.len(), |(index, _)| *index), entry);
    }

    /// At the end it adds a line; an entry without names takes its line away.
    fn put(&mut self, index: usize, entry: &HostsLine) {
        let end = self.0.len().min(index + 1);
        let line = entry.laid_out_like(self.0.get(index).map_or("", String::as_str));
        self.0.splice(index..end, (!entry.names.is_empty()).then_some(line));
    }
}

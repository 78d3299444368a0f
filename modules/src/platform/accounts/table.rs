//! One of the account files. Lines that are not changed keep their very bytes.

use std::path::Path;

use crate::edit::{Draft, WriteOptions};
use crate::facts::{Facts, PlanError};
use crate::fs::Content;

pub(super) struct Table {
    path: &'static Path,
    lines: Vec<Vec<u8>>,
    exists: bool,
    is_changed: bool,
}

impl Table {
    pub(super) fn read(facts: &Facts, path: &'static str) -> Result<Self, PlanError> {
        let path = Path::new(path);
        let content = facts.content(path)?;
        let lines = content.iter().flat_map(|content| content.split(|byte| *byte == b'\n'));
        Ok(Self {
            path,
            lines: lines.filter(|line| !line.is_empty()).map(<[u8]>::to_vec).collect(),
            exists: content.is_some(),
            is_changed: false,
        })
    }

    pub(super) fn exists(&self) -> bool {
        self.exists
    }

    pub(super) fn entries<T>(&self, parse: fn(&[&str]) -> Option<T>) -> Vec<T> {
        let entry =
            |line: &Vec<u8>| parse(&String::from_utf8_lossy(line).split(':').collect::<Vec<_>>());
        self.lines.iter().filter_map(entry).collect()
    }

    pub(super) fn get(&self, name: &str, column: usize) -> Option<String> {
        let field = fields(&self.lines[self.position(name)?]).nth(column)?;
        Some(String::from_utf8_lossy(field).into_owned())
    }

    pub(super) fn set(
        &mut self,
        name: &str,
        column: usize,
        value: impl ToString,
    ) -> Result<(), PlanError> {
        let absent = || PlanError::failed(format!("`{name}` is not in {}", self.path.display()));
        let position = self.position(name).ok_or_else(absent)?;
        let value = value.to_string();
        let mut row: Vec<&[u8]> = fields(&self.lines[position]).collect();
        row.resize(row.len().max(column + 1), b"");
        row[column] = value.as_bytes();
        self.lines[position] = row.join(&b':');
        self.is_changed = true;
        Ok(())
    }

    pub(super) fn add(&mut self, line: String) {
        self.lines.push(line.into_bytes());
        self.is_changed = true;
    }

    pub(super) fn remove(&mut self, name: &str) -> bool {
        let removed = self.position(name).map(|position| self.lines.remove(position));
        self.is_changed |= removed.is_some();
        removed.is_some()
    }

    pub(super) fn write(&self, draft: &mut Draft) -> Result<(), PlanError> {
        if self.is_changed {
            let mut text = self.lines.join(&b'\n');
            text.push(b'\n');
            let options =
                WriteOptions { umask: Some(0o077), hide_diff: true, ..WriteOptions::default() };
            draft.write(&draft.facts.real_path(self.path)?, Content::from(text), &options)?;
        }
        Ok(())
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.lines.iter().position(|line| fields(line).next() == Some(name.as_bytes()))
    }
}

fn fields(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|byte| *byte == b':')
}

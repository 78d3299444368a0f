use push_value::Value;

use super::literal::literal;
use super::{Ansible, Scope, UNGROUPED};

enum Section {
    Hosts,
    Variables,
    Children,
}

impl<P: Clone> Ansible<P> {
    /// Reads the INI form, and returns what is wrong with it. Lines are counted from 1.
    pub fn read_ini(&mut self, text: &str, place_of: impl Fn(usize) -> P) -> Vec<(P, String)> {
        let mut section = (UNGROUPED, Section::Hosts);
        let mut problems = Vec::new();
        for (line, number) in text.lines().map(str::trim).zip(1..) {
            if line.is_empty() || line.starts_with(['#', ';']) {
                continue;
            }
            let place = place_of(number);
            if let Err(message) = self.read_line(line, &mut section, &place) {
                problems.push((place, message));
            }
        }
        problems
    }

    fn read_line<'a>(
        &mut self,
        line: &'a str,
        (group, section): &mut (&'a str, Section),
        place: &P,
    ) -> Result<(), String> {
        if let Some(header) = header(line) {
            (*group, *section) = match header.split_once(':') {
                None => (header, Section::Hosts),
                Some((name, "vars")) => (name, Section::Variables),
                Some((name, "children")) => (name, Section::Children),
                Some(_) => return Err("a section is [NAME], [NAME:vars] or [NAME:children]".into()),
            };
            self.add_group(group, None);
            return Ok(());
        }
        let words = || shlex::split(line).ok_or("a quote is never closed");
        match section {
            Section::Variables => {
                let (name, value) = assignment(line)?;
                self.set(&Scope::Group((*group).into()), name, value, place);
            }
            Section::Children => match &words()?[..] {
                [child] => self.add_group(child, Some(group)),
                _ => return Err("expected the name of one group".into()),
            },
            Section::Hosts => {
                let words = words()?;
                let (pattern, assignments) = words.split_first().ok_or("expected a host")?;
                for host in self.add_hosts(group, pattern, place)? {
                    for word in assignments {
                        let (name, value) = assignment(word)?;
                        self.set(&host, name, value, place);
                    }
                }
            }
        }
        Ok(())
    }
}

fn header(line: &str) -> Option<&str> {
    let (name, rest) = line.strip_prefix('[')?.split_once(']')?;
    let rest = rest.trim_start();
    (rest.is_empty() || rest.starts_with(['#', ';'])).then_some(name)
}

/// Ansible reads a value as a Python literal if it is one. Only such a one can have a comment.
fn assignment(text: &str) -> Result<(&str, Value), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    let value = value.trim();
    let mut heads = value.match_indices('#').map(|(end, _)| value[..end].trim_end());
    let read = literal(value).or_else(|| heads.find_map(literal));
    Ok((name.trim(), read.unwrap_or_else(|| value.into())))
}

//! A crontab in the layout that Salt gives it, so that either can take over from the other.

use std::fmt;

use itertools::Itertools;

const DIVIDER: &str = "# Lines below here are managed by Salt, do not edit";
const IDENTIFIER: &str = "SALT_CRON_IDENTIFIER:";
const NO_IDENTIFIER: &str = "NO ID SET";
const DISABLED: &str = "#DISABLED#";

#[derive(Default)]
pub(super) struct Tab {
    /// What stands above the divider, which is not managed.
    above: Vec<String>,
    pub(super) variables: Vec<(String, String)>,
    /// Lines below the divider that are neither variables nor jobs in this layout.
    strays: Vec<String>,
    pub(super) jobs: Vec<Job>,
    last_comments: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Job {
    /// Five fields, or one such as `@daily`.
    pub(super) schedule: Vec<String>,
    pub(super) command: String,
    pub(super) identifier: Option<String>,
    pub(super) comment: String,
    pub(super) is_disabled: bool,
}

impl Tab {
    pub(super) fn parse(text: &str) -> Self {
        let mut lines = text.lines();
        let above = lines.by_ref().take_while(|line| *line != DIVIDER).map(str::to_owned);
        let mut tab = Self { above: above.collect(), ..Self::default() };
        for line in lines.filter(|line| *line != DIVIDER && !line.trim().is_empty()) {
            if let Some(job) = Job::parse(line, &tab.last_comments) {
                tab.jobs.push(job);
                tab.last_comments.clear();
            } else if line.starts_with('#') {
                tab.last_comments.push(line.to_owned());
            } else if let Some((name, value)) =
                line.split_once('=').filter(|(name, _)| is_variable(name))
            {
                tab.variables.push((name.to_owned(), value.to_owned()));
            } else {
                tab.strays.append(&mut tab.last_comments);
                tab.strays.push(line.to_owned());
            }
        }
        tab
    }
}

impl fmt::Display for Tab {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let jobs = self.jobs.iter().sorted_by_key(|job| job.is_special());
        (self.above.iter().cloned())
            .chain([DIVIDER.to_owned()])
            .chain(self.variables.iter().map(|(name, value)| format!("{name}={value}")))
            .chain(self.strays.iter().cloned())
            .chain(jobs.map(Job::to_string))
            .chain(self.last_comments.iter().cloned())
            .try_for_each(|line| writeln!(f, "{line}"))
    }
}

impl Job {
    fn parse(line: &str, comments: &[String]) -> Option<Self> {
        let enabled = line.strip_prefix(DISABLED).unwrap_or(line);
        let length = match enabled.chars().next()? {
            '@' => 1,
            '*' | '~' | '-' | '0'..='9' => 5,
            _ => return None,
        };
        let mut rest = enabled;
        let mut field = || {
            let (field, after) = rest.split_once([' ', '\t'])?;
            rest = after.trim_start();
            Some(field.to_owned())
        };
        let schedule = (0..length).map(|_| field()).collect::<Option<_>>()?;
        let mut identifier = None;
        let mut remarks = comments.iter().map(|line| match line.split_once(IDENTIFIER) {
            Some((remark, name)) => {
                identifier = Some(name.to_owned());
                remark
            }
            None => line,
        });
        let comment = tidy_comment(&remarks.join("\n"));
        Some(Self {
            schedule,
            command: rest.to_owned(),
            identifier: identifier.filter(|name| !name.is_empty() && name != NO_IDENTIFIER),
            comment,
            is_disabled: line.starts_with(DISABLED),
        })
    }

    pub(super) fn is_special(&self) -> bool {
        self.schedule.len() == 1
    }

    /// A job without an identifier is known by its command.
    pub(super) fn is(&self, identifier: Option<&str>, command: &str) -> bool {
        self.identifier.as_deref().map_or(self.command == command, |own| Some(own) == identifier)
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comment =
            Some(self.comment.replace('\n', "\n# ")).filter(|comment| !comment.is_empty());
        let identifier = self.identifier.as_ref().map(|name| format!("{IDENTIFIER}{name}"));
        let heading = comment.into_iter().chain(identifier).join(" ");
        if !heading.is_empty() {
            writeln!(f, "# {heading}")?;
        }
        let mark = if self.is_disabled { DISABLED } else { "" };
        write!(f, "{mark}{} {}", self.schedule.join(" "), self.command)
    }
}

/// A comment as it reads back from a crontab.
pub(super) fn tidy_comment(text: &str) -> String {
    let mut lines = text.lines().map(|line| line.trim_start_matches(['#', ' ']));
    lines.join("\n").trim_end().to_owned()
}

pub(super) fn is_variable(name: &str) -> bool {
    name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && !name.contains(|letter: char| letter.is_whitespace() || letter == '=')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_written_by_hand_below_the_divider_survive() {
        let text = format!(
            "0 1 * * * mine\n\n{DIVIDER}\nA=1\n# why\nB = 2\n# one\n# two {IDENTIFIER}x\n{DISABLED}* * * * * a  b=c\n@daily d\n# end\n"
        );
        let tab = Tab::parse(&text);
        assert_eq!(tab.to_string(), text);
        assert_eq!((&*tab.jobs[0].comment, &*tab.jobs[0].command), ("one\ntwo", "a  b=c"));
    }
}

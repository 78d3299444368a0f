//! A crontab in the layout that Salt gives it, so that either can take over from the other.

use std::fmt;

use itertools::Itertools;

const DIVIDER: &str = "# Lines below here are managed by Salt, do not edit";
pub(super) const IDENTIFIER: &str = "SALT_CRON_IDENTIFIER:";
const NO_IDENTIFIER: &str = "NO ID SET";
const DISABLED: &str = "#DISABLED#";

/// Lines that an edit is not about keep their bytes and their order. A parsed table takes one edit.
pub(super) struct Tab {
    /// `None` for a line that was removed, so that the others keep their numbers.
    lines: Vec<Option<String>>,
    /// The number of the first line below the divider.
    managed: usize,
    /// Those below the divider, and those above it that have an identifier.
    jobs: Vec<Listed>,
}

/// A job, and the numbers of its lines.
#[derive(Clone)]
struct Listed {
    job: CronJob,
    comments: Vec<usize>,
    line: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct CronJob {
    /// Five fields, or one such as `@daily`.
    pub(super) schedule: Vec<String>,
    pub(super) command: String,
    pub(super) identifier: Option<String>,
    pub(super) comment: String,
    pub(super) is_disabled: bool,
}

impl Tab {
    pub(super) fn parse(text: &str) -> Self {
        let mut lines = text.lines().collect_vec();
        let managed = 1 + lines.iter().position(|line| *line == DIVIDER).unwrap_or_else(|| {
            lines.push(DIVIDER);
            lines.len() - 1
        });
        let (mut jobs, mut comments) = (Vec::new(), Vec::new());
        for (number, line) in lines.iter().enumerate() {
            // An identifier is for the next job, whatever stands between them.
            let is_identified = comments.iter().any(|at: &usize| lines[*at].contains(IDENTIFIER));
            if let Some(job) =
                CronJob::parse(line.trim_start(), comments.iter().map(|at| lines[*at]))
            {
                let listed = Listed { job, comments: std::mem::take(&mut comments), line: number };
                jobs.extend((number >= managed || is_identified).then_some(listed));
            } else if *line == DIVIDER || is_commented_job(line) {
                comments.clear();
            } else if line.starts_with('#') {
                if is_identified && line.contains(IDENTIFIER) {
                    comments.clear();
                }
                comments.push(number);
            } else if !is_identified {
                comments.clear();
            }
        }
        Self { lines: lines.into_iter().map(|line| Some(line.to_owned())).collect(), managed, jobs }
    }

    /// Makes `identifier` name one job: what `wanted` makes of the present one, if there is any.
    /// Says whether there was, unless nothing changed.
    pub(super) fn set_job(
        &mut self,
        identifier: Option<&str>,
        command: &str,
        wanted: impl Fn(&CronJob) -> CronJob,
    ) -> Option<bool> {
        let was_displaced = self.release_displaced(identifier, command);
        let is_right = |old: &Listed| wanted(&old.job).schedule == old.job.schedule;
        let (named, unnamed): (Vec<_>, Vec<_>) = (self.jobs.iter())
            .filter(|old| old.job.is(identifier, command))
            .cloned()
            .sorted_by_key(|old| (old.job.command != command, !is_right(old)))
            .partition(|old| old.job.identifier.is_some());
        // A job without an identifier is taken over unless it is a further run, added by hand.
        let has_own = named.iter().any(|old| old.job.command == command);
        let adopted = unnamed.first().filter(|old| named.is_empty() || !has_own && is_right(old));
        let old = adopted.into_iter().chain(&named).collect_vec();
        let Some((first, others)) = old.split_first() else {
            self.add_job(&wanted(&CronJob::default()));
            return Some(false);
        };
        others.iter().for_each(|other| self.remove(other));
        let job = wanted(&first.job);
        if job == first.job {
            return (was_displaced || !others.is_empty()).then_some(true);
        }
        self.remove(first);
        // As in Salt it moves to the end, unless that would give it other variables.
        if self.variables().any(|(number, ..)| number > first.line) {
            self.lines[first.line] = Some(job.to_string());
        } else {
            self.add_job(&job);
        }
        Some(true)
    }

    pub(super) fn job_text(&self, identifier: Option<&str>, command: &str) -> Option<String> {
        Some(self.jobs.iter().find(|it| it.job.is(identifier, command))?.job.to_string())
    }

    /// Says whether there were any. With `special`, only a job with that schedule goes.
    pub(super) fn remove_jobs(
        &mut self,
        identifier: Option<&str>,
        command: &str,
        special: Option<&String>,
    ) -> bool {
        self.release_displaced(identifier, command);
        let is_meant = |old: &&Listed| {
            old.job.is(identifier, command)
                && special.is_none_or(|_| special == old.job.schedule.first())
        };
        let meant = self.jobs.iter().filter(is_meant).cloned().collect_vec();
        meant.iter().for_each(|old| self.remove(old));
        !meant.is_empty()
    }

    /// Says whether it was there, unless nothing changed.
    pub(super) fn set_variable(&mut self, name: &str, value: &str) -> Option<bool> {
        let own = self.variables().filter(|(_, other, _)| *other == name);
        let old = own.map(|(number, _, old)| (number, old == value.trim())).collect_vec();
        if !old.is_empty() && old.iter().all(|(_, is_right)| *is_right) {
            return None;
        }
        let first_job = self.jobs.iter().find(|job| job.line >= self.managed);
        let first_job = first_job.map_or(self.lines.len(), |job| job.line);
        let line = format!("{name}={value}");
        // One that follows a job stays there, as it is not for that job.
        for (number, _) in &old {
            self.lines[*number] = (*number > first_job).then(|| line.clone());
        }
        if old.first().is_none_or(|(number, _)| *number < first_job) {
            let leading = self.variables().filter(|(number, ..)| *number < first_job).last();
            let at = leading.map_or(self.managed, |(number, ..)| number + 1);
            self.lines.insert(at, Some(line));
        }
        Some(!old.is_empty())
    }

    /// Says whether it was there.
    pub(super) fn remove_variable(&mut self, name: &str) -> bool {
        let own = self.variables().filter(|(_, other, _)| *other == name);
        let numbers = own.map(|(number, ..)| number).collect_vec();
        numbers.iter().for_each(|number| self.lines[*number] = None);
        !numbers.is_empty()
    }

    /// The line number, name and value of each one below the divider.
    fn variables(&self) -> impl Iterator<Item = (usize, &str, &str)> {
        self.lines.iter().enumerate().skip(self.managed).filter_map(|(number, line)| {
            let (name, value) = line.as_ref()?.split_once('=')?;
            is_variable(name.trim()).then_some((number, name.trim(), value.trim()))
        })
    }

    /// Another program may put its job between an identifier and the job that it names. That job
    /// then loses the identifier, and is otherwise left alone. Says whether this was so.
    fn release_displaced(&mut self, identifier: Option<&str>, command: &str) -> bool {
        let is_displaced = |at: &usize| {
            let (job, later) = (&self.jobs[*at].job, &self.jobs[at + 1..]);
            let mut unnamed = later.iter().take_while(|later| later.job.identifier.is_none());
            job.is(identifier, command)
                && job.command != command
                && unnamed.any(|later| later.job.command == command)
        };
        let Some(at) = (0..self.jobs.len()).find(is_displaced) else { return false };
        for number in self.jobs.remove(at).comments {
            self.lines[number].take_if(|line| line.contains(IDENTIFIER));
        }
        true
    }

    fn remove(&mut self, old: &Listed) {
        old.comments.iter().chain([&old.line]).for_each(|number| self.lines[*number] = None);
    }

    /// As in Salt, jobs such as `@daily` stay last.
    fn add_job(&mut self, job: &CronJob) {
        let earlier = self.jobs.iter().filter(|other| job.is_special() || !other.job.is_special());
        let numbers =
            earlier.map(|other| other.line).chain(self.variables().map(|(number, ..)| number));
        let at = numbers.map(|number| number + 1).fold(self.managed, usize::max);
        // Below the identifier of a later job, it would take that one's name.
        let later = self.jobs.iter().find(|other| other.line >= at);
        let at = later.and_then(|other| other.comments.first()).map_or(at, |first| at.min(*first));
        self.lines.insert(at, Some(job.to_string()));
    }
}

impl fmt::Display for Tab {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines.iter().flatten().try_for_each(|line| writeln!(f, "{line}"))
    }
}

impl CronJob {
    fn parse<'c>(line: &str, comments: impl Iterator<Item = &'c str>) -> Option<Self> {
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
        let mut remarks = comments.map(|line| match line.split_once(IDENTIFIER) {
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

    fn is_special(&self) -> bool {
        self.schedule.len() == 1
    }

    /// A job without an identifier is known by its command.
    fn is(&self, identifier: Option<&str>, command: &str) -> bool {
        self.identifier.as_deref().map_or(self.command == command, |own| Some(own) == identifier)
    }
}

impl fmt::Display for CronJob {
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

/// Such a line is not a comment on the next job, and neither is what stands above it.
fn is_commented_job(line: &str) -> bool {
    line.strip_prefix('#').and_then(|job| CronJob::parse(job, std::iter::empty())).is_some()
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

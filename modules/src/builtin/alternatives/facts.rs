//! The links that `update-alternatives` keeps, read from its own records.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use push_transport::Script;

use crate::args::Arguments;
use crate::facts::{Aspect, Facts, Needs, PlanError, observe};
use crate::host::Host;
use crate::result::Error;

/// Debian's, Red Hat's and SUSE's.
const RECORDS: [&str; 3] =
    ["/var/lib/dpkg/alternatives", "/var/lib/alternatives", "/var/lib/rpm/alternatives"];

/// The name of a group of alternatives, such as `editor`.
pub(crate) struct GroupName(pub(crate) String);

#[derive(Default)]
pub(crate) struct Group {
    pub(crate) is_automatic: bool,
    pub(crate) link: String,
    choices: Vec<Choice>,
    /// Where the link leads now.
    pub(crate) current: Option<String>,
}

pub(crate) struct Choice {
    path: String,
    pub(crate) priority: Option<i64>,
    /// The link, name and path of each link that follows the main one.
    pub(crate) followers: Vec<[String; 3]>,
}

impl GroupName {
    pub(crate) fn checked(arguments: &mut Arguments, name: String) -> Self {
        if name.is_empty()
            || name.starts_with(['-', '.'])
            || name.contains(|c: char| c == '/' || c.is_whitespace())
        {
            arguments.reject("name", format!("{name:?} cannot be the name of an alternative"));
        }
        Self(name)
    }

    fn records(&self) -> [PathBuf; 3] {
        RECORDS.map(|folder| Path::new(folder).join(&self.0))
    }

    fn selector(&self) -> PathBuf {
        Path::new("/etc/alternatives").join(&self.0)
    }

    pub(crate) fn needs(&self, needs: &mut Needs) {
        self.records().iter().for_each(|path| needs.file(Aspect::Content, path));
        needs.file(Aspect::LinkTarget, self.selector());
    }

    /// A group that does not exist is empty.
    pub(crate) fn read(&self, facts: &Facts) -> Result<Group, PlanError> {
        let mut record = None;
        let found = PlanError::for_each(self.records(), |path| {
            record = record.take().or(facts.content(&path)?);
            Ok(())
        });
        let ((), current) = PlanError::both(found, facts.link_target(&self.selector()))?;
        Ok(Group {
            current: current.map(|path| path.to_string_lossy().into_owned()),
            ..Group::parse(&String::from_utf8_lossy(&record.unwrap_or_default()))
        })
    }

    /// Runs `update-alternatives VERB NAME PATH`, and gives what it said.
    pub(crate) async fn order(
        &self,
        host: &Host,
        verb: &str,
        path: Option<&str>,
    ) -> Result<String, Error> {
        update(host, [verb, &self.0].into_iter().chain(path)).await
    }

    /// The tool would drop the followers of a choice that is installed again, so they go along.
    pub(crate) async fn install(
        &self,
        host: &Host,
        link: &str,
        path: &str,
        priority: i64,
    ) -> Result<String, Error> {
        let (group, priority) =
            (observe(host, |facts| self.read(facts)).await?, priority.to_string());
        let mut words = vec!["--install", link, &self.0, path, &priority];
        for [link, name, path] in group.choice(path).iter().flat_map(|choice| &choice.followers) {
            words.extend(["--slave", link, name, path]);
        }
        update(host, words).await
    }
}

async fn update<'w>(
    host: &Host,
    words: impl IntoIterator<Item = &'w str>,
) -> Result<String, Error> {
    let said = host.run_tool(Script::program("update-alternatives").args(words)).await?;
    Ok(said.trim_end().to_owned())
}

impl Group {
    /// The mode; the link; the followers' names and links; a blank line; and then for each choice
    /// its path, its priority and its followers' paths.
    fn parse(record: &str) -> Self {
        let mut lines = record.lines();
        let (mode, link) = lines.next_tuple().unwrap_or_default();
        let followers: Vec<(&str, &str)> =
            lines.by_ref().take_while(|line| !line.is_empty()).tuples().collect();
        let choice = |lines: &[&str]| {
            let [path, priority, paths @ ..] = lines else {
                return None;
            };
            let followers = followers.iter().zip(paths).filter(|(_, path)| !path.is_empty());
            Some(Choice {
                path: (*path).to_owned(),
                // Red Hat's may have a family before it and an init script after it.
                priority: priority.rsplit('@').next()?.split(' ').next()?.parse().ok(),
                followers: followers
                    .map(|((name, link), path)| [*link, *name, *path].map(str::to_owned))
                    .collect(),
            })
        };
        Self {
            is_automatic: mode == "auto",
            link: link.to_owned(),
            choices: lines.collect_vec().chunks(2 + followers.len()).filter_map(choice).collect(),
            current: None,
        }
    }

    pub(crate) fn exists(&self) -> bool {
        !self.choices.is_empty()
    }

    pub(crate) fn choice(&self, path: &str) -> Option<&Choice> {
        self.choices.iter().find(|choice| choice.path == path)
    }
}

pub(crate) fn parse_path(arguments: &mut Arguments) -> String {
    arguments.required("path", "The file that the link may lead to.")
}

/// The link, the path and the priority.
pub(crate) fn parse_choice(arguments: &mut Arguments) -> (String, String, i64) {
    let link = arguments.required("link", "The link that users run, such as `/usr/bin/editor`.");
    let path = parse_path(arguments);
    if arguments.peek("priority").is_none() {
        arguments.reject("priority", "`priority` is required");
    }
    let priority = arguments.number("priority", "In automatic mode, the highest wins.");
    (link, path, priority.unwrap_or_default())
}

//! States for users' crontabs.

mod crontab;
mod file;
mod schedule;
mod tab;

use push_value::{Value, map};

pub(crate) use self::crontab::Crontab;
use self::schedule::Schedule;
use self::tab::{CronJob, Tab};
use super::define;
use crate::args::Arguments;
use crate::facts::{Facts, Needs, PlanError};
use crate::fs::Item;
use crate::plan::{Claim, Definition, Plan, State};

pub(crate) const STATES: &[Definition] = &[
    define!("cron.absent", "Removes a job from a crontab.", CronState::absent),
    define!("cron.env_absent", "Removes a variable from a crontab.", CronState::variable_absent),
    define!("cron.env_present", "Keeps a variable set in a crontab.", CronState::variable),
    define!("cron.file", "Makes a file of the tree a user's whole crontab.", file::File::parse),
    define!("cron.present", "Keeps a job in a crontab.", CronState::present),
];

/// One job or variable of a crontab.
struct CronState {
    name: String,
    crontab: Crontab,
    goal: Goal,
}

enum Goal {
    CronJob {
        identifier: Option<String>,
        schedule: Schedule,
        comment: Option<String>,
        is_disabled: bool,
    },
    NoJob {
        identifier: Option<String>,
        special: Option<String>,
    },
    Variable(String),
    NoVariable,
}

impl CronState {
    fn new(goal: Goal, arguments: &mut Arguments) -> Self {
        let name = arguments.name().trim().to_owned();
        Self { name: one_line(arguments, "name", name), crontab: Crontab::parse(arguments), goal }
    }

    fn present(arguments: &mut Arguments) -> Self {
        if arguments.peek("comment").is_some_and(|text| text.to_string().contains(tab::IDENTIFIER))
        {
            arguments.reject("comment", format!("`comment` cannot hold `{}`", tab::IDENTIFIER));
        }
        let goal = Goal::CronJob {
            identifier: identifier(arguments),
            schedule: Schedule::parse(arguments),
            comment: arguments
                .text("comment", "A comment to stand above the job.")
                .map(|text| tab::tidy_comment(&text)),
            is_disabled: arguments.is_set("commented", "Keep the job in the table, switched off."),
        };
        Self::new(goal, arguments)
    }

    fn absent(arguments: &mut Arguments) -> Self {
        // So that `present` can become `absent` with no other edit.
        arguments.ignored(&[
            "minute",
            "hour",
            "daymonth",
            "month",
            "dayweek",
            "comment",
            "commented",
        ]);
        let goal = Goal::NoJob {
            identifier: identifier(arguments),
            special: schedule::special(arguments),
        };
        Self::new(goal, arguments)
    }

    fn variable(arguments: &mut Arguments) -> Self {
        if !tab::is_variable(arguments.name().trim()) {
            arguments
                .reject("name", format!("{:?} is not the name of a variable", arguments.name()));
        }
        let value = arguments.text("value", "The variable's value. By default empty.");
        let value = value.filter(|value| !value.is_empty()).unwrap_or_else(|| "\"\"".to_owned());
        Self::new(Goal::Variable(one_line(arguments, "value", value)), arguments)
    }

    fn variable_absent(arguments: &mut Arguments) -> Self {
        Self::new(Goal::NoVariable, arguments)
    }

    /// Its lines in a table that it has edited.
    fn item(&self, tab: &Tab, is_new: bool) -> Item {
        let (name, text) = match &self.goal {
            Goal::CronJob { identifier, .. } | Goal::NoJob { identifier, .. } => (
                identifier.as_ref().unwrap_or(&self.name),
                tab.job_text(identifier.as_deref(), &self.name),
            ),
            Goal::Variable(value) => (&self.name, Some(format!("{}={value}", self.name))),
            Goal::NoVariable => (&self.name, None),
        };
        Item { user: self.crontab.user.clone(), name: name.clone(), is_new, text }
    }

    /// Says what it did, if anything.
    fn edit(&self, tab: &mut Tab) -> Option<&'static str> {
        let name = &self.name;
        let was_there = match &self.goal {
            Goal::CronJob { identifier, schedule, comment, is_disabled } => {
                tab.set_job(identifier.as_deref(), name, |old| CronJob {
                    schedule: schedule.over(&old.schedule),
                    command: name.clone(),
                    identifier: identifier.clone(),
                    comment: comment.as_ref().unwrap_or(&old.comment).clone(),
                    is_disabled: *is_disabled,
                })?
            }
            Goal::NoJob { identifier, special } => {
                let was_there = tab.remove_jobs(identifier.as_deref(), name, special.as_ref());
                return was_there.then_some("removed");
            }
            Goal::Variable(value) => tab.set_variable(name, value)?,
            Goal::NoVariable => return tab.remove_variable(name).then_some("removed"),
        };
        Some(if was_there { "updated" } else { "added" })
    }
}

impl State for CronState {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        self.crontab.needs(facts, needs);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let Self { name, crontab, goal } = self;
        let what = match goal {
            Goal::CronJob { .. } | Goal::NoJob { .. } => format!("Cron job `{name}`"),
            Goal::Variable(_) | Goal::NoVariable => format!("Cron variable {name}"),
        };
        let old = crontab.read(facts)?;
        let mut tab = Tab::parse(old.as_str());
        match self.edit(&mut tab) {
            Some(verb) => crontab.install(
                facts,
                old.encode(&tab.to_string()),
                &what,
                verb,
                map! { &crontab.user => name },
                Some(self.item(&Tab::parse(&tab.to_string()), verb == "added")),
            ),
            None => Ok(Plan::unchanged(format!("{what} is as it should be"))),
        }
    }

    fn claims(&self) -> Vec<Claim> {
        Crontab::claims()
    }
}

/// An explicit null asks for a job without one.
fn identifier(arguments: &mut Arguments) -> Option<String> {
    let given = arguments.nullable(
        "identifier",
        "What the job is known by when its command changes. By default the command.",
    );
    let identifier = match given {
        Some(Value::Null) => return None,
        None | Some(Value::Bool(false)) => arguments.name().trim().to_owned(),
        Some(value) => value.to_string(),
    };
    Some(one_line(arguments, "identifier", identifier)).filter(|identifier| !identifier.is_empty())
}

fn one_line(arguments: &mut Arguments, name: &'static str, text: String) -> String {
    if text.contains('\n') {
        arguments.reject(name, format!("`{name}` must be one line"));
    }
    text
}

//! States for `update-alternatives`.

pub(crate) mod facts;
pub(crate) mod functions;
use std::path::Path;

use push_value::{Map, map};

use super::define;
use crate::args::Arguments;
use crate::facts::{Facts, Needs, PlanError, observe};
use crate::host::Host;
use crate::plan::{Definition, OutputPath, Plan, State};
use crate::result::{Error, StateReturn};
use facts::{Group, GroupName, parse_choice, parse_path};

pub(crate) const STATES: &[Definition] = &[
    define!("alternatives.auto", "Lets the highest priority choose among alternatives.", |a| {
        Alternative::parse(a, |_| Goal::Automatic)
    }),
    define!("alternatives.install", "Makes a path one of the choices for a link.", |a| {
        Alternative::parse(a, |a| {
            let (link, path, priority) = parse_choice(a);
            Goal::Offered { link, path, priority }
        })
    }),
    define!("alternatives.remove", "Takes a path out of the choices for a link.", |a| {
        Alternative::parse(a, |a| Goal::Gone(parse_path(a)))
    }),
    define!("alternatives.set", "Chooses one of a link's alternatives.", |a| Alternative::parse(
        a,
        |a| Goal::Chosen(parse_path(a))
    )),
];

struct Alternative {
    name: GroupName,
    goal: Goal,
}

enum Goal {
    Offered { link: String, path: String, priority: i64 },
    Gone(String),
    Chosen(String),
    Automatic,
}

impl Alternative {
    fn parse(arguments: &mut Arguments, goal: fn(&mut Arguments) -> Goal) -> Self {
        let name = arguments.name();
        Self { name: GroupName::checked(arguments, name), goal: goal(arguments) }
    }

    fn holds(&self, group: &Group) -> bool {
        match &self.goal {
            Goal::Offered { link, path, priority } => {
                group.link == *link
                    && group.choice(path).is_some_and(|choice| choice.priority == Some(*priority))
            }
            Goal::Gone(path) => group.choice(path).is_none(),
            Goal::Chosen(path) => group.current.as_ref() == Some(path),
            Goal::Automatic => group.is_automatic,
        }
    }

    /// The aim as a sentence, with `is` for its verb.
    fn said(&self, is: &str) -> String {
        let name = &self.name.0;
        match &self.goal {
            Goal::Offered { path, priority, .. } => {
                format!("{path} {is} a choice for {name}, with priority {priority}")
            }
            Goal::Gone(path) => format!("{path} {is} no choice for {name}"),
            Goal::Chosen(path) => format!("{path} {is} chosen for {name}"),
            Goal::Automatic => format!("{name} {is} chosen by priority"),
        }
    }

    async fn apply(&self, host: Host) -> Result<StateReturn, Error> {
        let name = &self.name;
        let said = match &self.goal {
            Goal::Offered { link, path, priority } => {
                name.install(&host, link, path, *priority).await?
            }
            Goal::Gone(path) => name.order(&host, "--remove", Some(path)).await?,
            Goal::Chosen(path) => name.order(&host, "--set", Some(path)).await?,
            Goal::Automatic => name.order(&host, "--auto", None).await?,
        };
        let after = observe(&host, |facts| name.read(facts)).await?;
        if !self.holds(&after) {
            return Err(Error::Failed(format!(
                "update-alternatives reported success, but it is not so that {}",
                self.said("is")
            )));
        }
        let changes = match &self.goal {
            Goal::Offered { link, path, priority } => {
                map! { "name" => &name.0, "link" => link, "path" => path, "priority" => *priority }
            }
            Goal::Gone(_) | Goal::Chosen(_) => map! { "path" => after.current },
            Goal::Automatic => map! { "result" => said },
        };
        Ok(StateReturn::changed(self.said("is now"), changes))
    }
}

impl State for Alternative {
    fn needs(&self, _: &Facts, needs: &mut Needs) {
        self.name.needs(needs);
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        if self.holds(&self.name.read(facts)?) {
            return Ok(Plan::unchanged(self.said("is")));
        }
        Ok(Plan::opaque(StateReturn::pending(self.said("would be"), Map::new()), |host| {
            self.apply(host)
        }))
    }

    fn outputs(&self, _: &Facts, _: &Path) -> Result<Vec<OutputPath>, PlanError> {
        Ok(match &self.goal {
            Goal::Offered { link, .. } => vec![OutputPath::Entry(link.into())],
            _ => Vec::new(),
        })
    }
}

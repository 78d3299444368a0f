//! States for the static grains in a host's `/etc/salt/grains`.

pub(crate) mod functions;
pub(crate) mod store;

use push_value::{Map, Value, map};

use super::define;
use crate::args::{Arguments, items};
use crate::facts::{Facts, Needs, PlanError};
use crate::plan::{Definition, Plan, State};
use crate::result::StateReturn;
use store::GrainPath;

pub(crate) const STATES: &[Definition] = &[
    define!("grains.absent", "Empties or removes a static grain.", Grain::absent),
    define!("grains.append", "Keeps a value in a list grain that exists.", Grain::append),
    define!("grains.exists", "Fails unless the host has a grain.", |a| {
        Grain::parse(a, Goal::Exists)
    }),
    define!("grains.list_absent", "Keeps values out of a list grain.", Grain::list_absent),
    define!("grains.list_present", "Keeps values in a list grain.", Grain::list_present),
    define!("grains.present", "Keeps a static grain at a value.", Grain::present),
];

struct Grain {
    name: String,
    path: GrainPath,
    goal: Goal,
    force: bool,
}

enum Goal {
    Exists,
    Equal(Value),
    Gone { entirely: bool },
    Appended { value: Value, convert: bool },
    Listed(Value),
    Unlisted(Value),
}

/// What is to be stored, and the changes that Salt reports for it.
struct Update {
    value: Option<Value>,
    predicted_changes: Map,
    /// Takes the whole grain, under its name.
    done: Option<fn(Map) -> Map>,
}

impl Update {
    fn plain(value: impl Into<Option<Value>>, changes: Map) -> Option<Self> {
        Some(Self { value: value.into(), predicted_changes: changes, done: None })
    }
}

impl Grain {
    fn parse(arguments: &mut Arguments, goal: Goal) -> Self {
        let delimiter =
            arguments.text("delimiter", "What parts the levels of `name`. By default `:`.");
        let name = arguments.name();
        Self {
            path: GrainPath::new(&name, &delimiter.unwrap_or_default()),
            name,
            goal,
            force: false,
        }
    }

    fn forceful(arguments: &mut Arguments, goal: Goal) -> Self {
        let force = arguments
            .is_set("force", "Replace a list or a mapping, or put one in a plain value's place.");
        Self { force, ..Self::parse(arguments, goal) }
    }

    fn present(arguments: &mut Arguments) -> Self {
        let goal = Goal::Equal(arguments.required_value("value", "The value."));
        Self::forceful(arguments, goal)
    }

    fn absent(arguments: &mut Arguments) -> Self {
        let entirely = arguments.is_set("destructive", "Remove the key, and not only its value.");
        Self::forceful(arguments, Goal::Gone { entirely })
    }

    fn append(arguments: &mut Arguments) -> Self {
        let value = arguments.required_value("value", "The value.");
        let convert = arguments.is_set("convert", "Make a list of a grain that is not one.");
        Self::parse(arguments, Goal::Appended { value, convert })
    }

    fn list_present(arguments: &mut Arguments) -> Self {
        let goal = Goal::Listed(arguments.required_value("value", "A value, or a list of them."));
        Self::parse(arguments, goal)
    }

    fn list_absent(arguments: &mut Arguments) -> Self {
        let goal = Goal::Unlisted(arguments.required_value("value", "A value, or a list of them."));
        Self::parse(arguments, goal)
    }

    fn update(&self, old: Option<&Value>) -> Result<Option<Update>, PlanError> {
        let name = &self.name;
        Ok(match (&self.goal, old) {
            (Goal::Exists | Goal::Appended { .. }, None) => {
                return Err(PlanError::failed(format!("there is no grain {name}")));
            }
            (Goal::Exists, _)
            | (Goal::Gone { .. }, None)
            | (Goal::Gone { entirely: false }, Some(Value::Null)) => None,
            (Goal::Equal(value), old) if old == Some(value) => None,
            (Goal::Equal(value), old) => Some(Update {
                value: Some(value.clone()),
                predicted_changes: old.map_or(
                    map! { "new" => name },
                    |_| map! { "changed" => map! { name => value.clone() } },
                ),
                done: Some(|grain| grain),
            }),
            (Goal::Gone { entirely: true }, _) => Update::plain(None, map! { "deleted" => name }),
            (Goal::Gone { .. }, _) => {
                Update::plain(Value::Null, map! { "grain" => name, "value" => Value::Null })
            }
            (Goal::Appended { value, convert }, Some(old)) => {
                let list = match old {
                    Value::List(list) => list,
                    Value::Null if *convert => &[][..],
                    plain if *convert => items(plain),
                    _ => return Err(self.not_a_list()),
                };
                let grown = with(list, items(value));
                Update::plain(grown.clone(), map! { "added" => value.clone() })
                    .filter(|_| grown != *old)
            }
            (Goal::Listed(values), old) => {
                let list = self.list(old)?;
                Some(Update {
                    value: Some(with(list, items(values))),
                    predicted_changes: map! { "new" => old.cloned().unwrap_or("".into()) },
                    done: Some(|grain| map! { "new" => grain }),
                })
                .filter(|_| !items(values).iter().all(|value| list.contains(value)))
            }
            (Goal::Unlisted(values), old) => {
                let (gone, kept): (Vec<_>, Vec<_>) =
                    self.list(old)?.iter().cloned().partition(|item| items(values).contains(item));
                let is_change = !gone.is_empty();
                Update::plain(Value::from(kept), map! { "deleted" => gone }).filter(|_| is_change)
            }
        })
    }

    fn list<'v>(&self, old: Option<&'v Value>) -> Result<&'v [Value], PlanError> {
        old.filter(|old| old.is_truthy())
            .map_or(Ok(&[]), |old| old.as_list().ok_or_else(|| self.not_a_list()))
    }

    fn not_a_list(&self) -> PlanError {
        PlanError::failed(format!("the grain {} is not a list", self.name))
    }

    fn needs_force(&self, old: Option<&Value>, new: Option<&Value>) -> bool {
        let is_nested =
            |value: Option<&Value>| matches!(value, Some(Value::List(_) | Value::Map(_)));
        matches!(self.goal, Goal::Equal(_) | Goal::Gone { .. })
            && old.is_some_and(|old| !old.is_null())
            && (is_nested(old) || is_nested(new))
    }
}

fn with(list: &[Value], more: &[Value]) -> Value {
    list.iter().chain(more.iter().filter(|item| !list.contains(item))).cloned().collect()
}

impl State for Grain {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.note(self.path.get(facts));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let (name, old) = (&self.name, self.path.get(facts)?);
        let Some(Update { value, predicted_changes, done }) = self.update(old.as_ref())? else {
            return Ok(Plan::unchanged(format!("Grain {name} is as it should be")));
        };
        let predicted = StateReturn::pending(
            format!("Grain {name} would be updated"),
            predicted_changes.clone(),
        );
        if !self.force && self.needs_force(old.as_ref(), value.as_ref()) {
            let reason =
                "a list or a mapping replaces a value, or is replaced, only with `force: True`";
            return Ok(Plan::blocked(predicted, reason.to_owned()));
        }
        Ok(Plan::opaque(predicted, move |host| async move {
            let grain = self.path.set(&host, value, self.force).await?;
            Ok(StateReturn::changed(
                format!("Grain {name} was updated"),
                done.map_or(predicted_changes, |done| done(grain)),
            ))
        }))
    }
}

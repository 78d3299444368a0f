//! What the states for things in a database share: ask, repair what is wrong, and ask again.

use push_value::{Map, Value, map};

use super::client::Client;
use crate::facts::{Facts, Needs, PlanError, observe};
use crate::host::Host;
use crate::plan::{Plan, State};
use crate::result::{Error, StateReturn};

/// How to reach a server, as a state's arguments say.
pub(super) trait Connection: Send + Sync {
    fn client(&self, host: &Host) -> Client;

    /// The client to try if the first is turned away.
    fn fallback(&self, _host: &Host) -> Option<Client> {
        None
    }
}

/// A role, a database or the like, as it should be.
pub(super) trait Object: Send + Sync {
    fn query(&self) -> String;

    /// What it takes, given the rows of [`Self::query`].
    fn repair(&self, rows: &[Map]) -> Result<Option<Repair>, PlanError>;

    /// Whether this error from the server only says that there are no rows.
    fn is_lacking(&self, _complaint: &str) -> bool {
        false
    }
}

pub(super) struct Repair {
    pub(super) statements: Vec<String>,
    pub(super) verb: &'static str,
    /// What `changes` holds under the state's name.
    pub(super) change: Value,
    /// `change` is the whole of `changes` instead.
    pub(super) is_bare: bool,
    /// Whether a dry run shows `change` too.
    pub(super) is_foreseen: bool,
    /// It is made on every run, so looking again would tell nothing.
    pub(super) repeats: bool,
    /// Why it cannot be made as things stand.
    pub(super) obstacle: Option<String>,
}

impl Repair {
    pub(super) fn new(
        verb: &'static str,
        change: impl Into<Value>,
        statements: Vec<String>,
    ) -> Self {
        Self {
            statements,
            verb,
            change: change.into(),
            is_bare: false,
            is_foreseen: false,
            repeats: false,
            obstacle: None,
        }
    }

    pub(super) fn create(statements: Vec<String>) -> Self {
        Self::new("created", "Present", statements)
    }

    fn changes(&self, name: &str) -> Map {
        let whole = self.change.as_map().filter(|_| self.is_bare).cloned();
        whole.unwrap_or_else(|| map! { name => self.change.clone() })
    }
}

/// Something that must not be there.
pub(super) struct Unwanted {
    pub(super) query: String,
    /// The PostgreSQL database that it would be in, and is gone with.
    pub(super) home: Option<String>,
    pub(super) statements: Vec<String>,
}

impl Object for Unwanted {
    fn query(&self) -> String {
        self.query.clone()
    }

    fn repair(&self, rows: &[Map]) -> Result<Option<Repair>, PlanError> {
        Ok((!rows.is_empty()).then(|| Repair::new("removed", "Absent", self.statements.clone())))
    }

    fn is_lacking(&self, message: &str) -> bool {
        self.home.as_ref().is_some_and(|database| {
            message.contains(&format!("database \"{database}\" does not exist"))
        })
    }
}

pub(super) struct Managed<C, O> {
    /// Such as `Database`.
    pub(super) noun: &'static str,
    pub(super) name: String,
    pub(super) connection: C,
    pub(super) object: O,
}

impl<C: Connection, O: Object> Managed<C, O> {
    fn client(&self, facts: &Facts) -> Result<Client, PlanError> {
        let first = self.connection.client(facts.host());
        let Some(second) = self.connection.fallback(facts.host()) else {
            return Ok(first);
        };
        let is_turned_away = first.ask(facts, self.object.query())?.is_err()
            && second.ask(facts, self.object.query())?.is_ok();
        Ok(if is_turned_away { second } else { first })
    }

    fn rows<'f>(&self, facts: &'f Facts) -> Result<Result<&'f [Map], &'f str>, PlanError> {
        Ok(match self.client(facts)?.ask(facts, self.object.query())? {
            Ok(rows) => Ok(rows),
            Err(message) if self.object.is_lacking(message) => Ok(&[]),
            Err(message) => Err(message),
        })
    }

    async fn apply(
        &self,
        host: Host,
        client: Client,
        repair: Repair,
    ) -> Result<StateReturn, Error> {
        let Self { noun, name, .. } = self;
        let verb = repair.verb;
        let result = client.execute(&host, &repair.statements).await;
        if let Some(reason) = Error::reason(result)? {
            return Ok(StateReturn::failed(format!("{noun} {name} was not {verb}: {reason}")));
        }
        // The change may be to the very login that asks, so only an answer can speak against it.
        let is_wrong = |facts: &Facts| {
            self.rows(facts)?.map_or(Ok(false), |rows| Ok(self.object.repair(rows)?.is_some()))
        };
        let outcome = match !repair.repeats && observe(&host, is_wrong).await? {
            true => StateReturn::failed(format!(
                "{noun} {name} is still not as it should be, though the server took the change"
            )),
            false => StateReturn::unchanged(format!("{noun} {name} was {verb}")),
        };
        Ok(outcome.with_changes(repair.changes(name)))
    }
}

impl<C: Connection, O: Object> State for Managed<C, O> {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        needs.note(self.rows(facts));
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let Self { noun, name, .. } = self;
        let rows = match self.rows(facts)? {
            Ok(rows) => rows,
            Err(message) => {
                let predicted =
                    StateReturn::pending(format!("{noun} {name} may have to change"), Map::new());
                return Ok(Plan::blocked(
                    predicted,
                    format!("the server cannot be asked: {message}"),
                ));
            }
        };
        let Some(repair) = self.object.repair(rows)? else {
            return Ok(Plan::unchanged(format!("{noun} {name} is as it should be")));
        };
        let foreseen = repair.is_foreseen.then(|| repair.changes(name));
        let client = self.client(facts)?;
        let predicted = StateReturn::pending(
            format!("{noun} {name} would be {}", repair.verb),
            foreseen.unwrap_or_default(),
        );
        Ok(match repair.obstacle {
            Some(reason) => Plan::blocked(predicted, reason),
            None => Plan::opaque(predicted, |host| self.apply(host, client, repair)),
        })
    }
}

/// A column's text, which is empty for a null.
pub(super) fn text<'r>(row: &'r Map, column: &str) -> &'r str {
    row.get(column).and_then(Value::as_str).unwrap_or_default()
}

pub(super) fn is_true(row: &Map, column: &str) -> bool {
    row.get(column).is_some_and(Value::is_truthy)
}

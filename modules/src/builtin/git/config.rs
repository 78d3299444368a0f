//! `git.config_set` and `git.config_unset`.

use indexmap::IndexMap;
use itertools::Itertools;
use push_transport::Script;
use push_value::{Map, Value, map};

use super::client::{Account, GIT};
use crate::args::Arguments;
use crate::facts::{Expected, Facts, Needs, PlanError};
use crate::host::Host;
use crate::plan::{Plan, State};
use crate::result::{Error, StateReturn};

/// Whose configuration it is.
struct Scope {
    /// Empty for the user's own.
    repository: String,
    account: Account,
}

impl Scope {
    fn parse(arguments: &mut Arguments) -> Self {
        let repository = arguments.text("repo", "The repository whose configuration it is.");
        let is_global = arguments.is_set("global", "It is the user's own configuration.");
        if !is_global && !repository.as_ref().is_some_and(|path| path.starts_with('/')) {
            arguments.reject("repo", "give `repo`, as an absolute path, or `global: True`");
        }
        Self {
            repository: repository.filter(|_| !is_global).unwrap_or_default(),
            account: Account::parse(arguments),
        }
    }

    fn script(&self, function: &'static str) -> Script {
        Script::call(&GIT, function).arg(&self.repository)
    }

    fn needs(&self, facts: &Facts, needs: &mut Needs, test: Script) {
        self.account.needs(facts, needs);
        needs.fact(self.account.command(test).check());
    }

    /// The plan, if `test` passes or git cannot be asked yet.
    fn settled<'s>(
        &self,
        facts: &Facts,
        test: Script,
        unchanged: StateReturn,
    ) -> Result<Option<Plan<'s>>, PlanError> {
        if let Some(blocked) = self.account.obstacle(facts)? {
            return Ok(Some(blocked));
        }
        if facts.get(&self.account.command(test).check())?.succeeded() {
            return Ok(Some(Plan::Settled(unchanged)));
        }
        if self.repository.is_empty() {
            return Ok(None);
        }
        let path = facts.real_path(self.repository.as_ref())?;
        let is_to_come = facts.kind(&path)?.is_none() && facts.is_expected(&Expected::Path(path));
        let predicted = StateReturn::pending("git's configuration would be updated", Map::new());
        Ok(is_to_come.then(|| {
            Plan::blocked(predicted, format!("there is no repository {}", self.repository))
        }))
    }

    /// What `git config --null` prints for a search.
    async fn search(&self, host: &Host, words: &[&str]) -> Result<Vec<String>, Error> {
        let found =
            self.account.run(host, self.script("config_values").arg("--null").args(words)).await?;
        Ok(found.split_terminator('\0').map(str::to_owned).collect())
    }
}

pub(super) struct Set {
    key: String,
    values: Vec<String>,
    scope: Scope,
}

impl Set {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let value = arguments.text("value", "The value.");
        let mut values = arguments.list("multivar", "Several values, as a list or with commas.");
        if let Some(text) = arguments.peek("multivar").and_then(Value::as_str) {
            values = text.split(',').map(str::to_owned).collect();
        }
        if value.is_some() != values.is_empty() {
            arguments.reject("value", "give either `value` or `multivar`");
        }
        values.extend(value);
        Self { key: arguments.name(), values, scope: Scope::parse(arguments) }
    }

    fn test(&self) -> Script {
        self.scope.script("config_is").args([&self.key, &(self.values.join("\n") + "\n")])
    }

    async fn change(&self, host: &Host) -> Result<Map, Error> {
        let old = self.scope.search(host, &["--get-all", "--", &self.key]).await?;
        let old = (!old.is_empty()).then(|| Value::from_iter(old));
        Ok(map! { "old" => old, "new" => Value::from_iter(&self.values) })
    }
}

impl State for Set {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        self.scope.needs(facts, needs, self.test());
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        let key = &self.key;
        if let Some(plan) = self.scope.settled(
            facts,
            self.test(),
            StateReturn::unchanged(format!("`{key}` is as it should be")),
        )? {
            return Ok(plan);
        }
        let task = move |host: Host| async move {
            let changes = map! { key => self.change(&host).await? };
            self.scope
                .account
                .run(&host, self.scope.script("config_set").arg(key).args(&self.values))
                .await?;
            Ok(StateReturn::changed(format!("`{key}` was set"), changes))
        };
        let predicted = StateReturn::pending(format!("`{key}` would be set"), Map::new());
        Ok(Plan::opaque(predicted.clone(), task).with_dry_run(move |host| async move {
            Ok(predicted.with_changes(self.change(&host).await?))
        }))
    }
}

pub(super) struct Unset {
    key_pattern: String,
    value_pattern: String,
    all: bool,
    scope: Scope,
}

impl Unset {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        Self {
            key_pattern: format!(
                "^{}$",
                arguments.name().trim_start_matches('^').trim_end_matches('$')
            ),
            value_pattern: arguments
                .text("value_regex", "Remove only the values that match this.")
                .unwrap_or_default(),
            all: arguments.is_set("all", "Remove several values of one key."),
            scope: Scope::parse(arguments),
        }
    }

    fn test(&self) -> Script {
        self.scope.script("config_lacks").args([&self.key_pattern, &self.value_pattern])
    }

    /// The keys that match, each with its values.
    async fn matches(&self, host: &Host) -> Result<Map, Error> {
        let mut found: IndexMap<String, Vec<String>> = IndexMap::new();
        for record in self
            .scope
            .search(host, &["--get-regexp", "--", &self.key_pattern, &self.value_pattern])
            .await?
        {
            let (key, value) = record.split_once('\n').unwrap_or((&record, ""));
            found.entry(key.to_owned()).or_default().push(value.to_owned());
        }
        let several =
            found.iter().filter(|(_, values)| values.len() > 1).map(|(key, _)| key).join(", ");
        if !self.all && !several.is_empty() {
            return Err(Error::failed(format!(
                "several values match for {several}; `all: True` would remove them"
            )));
        }
        Ok(found.into_iter().map(|(key, values)| (key, Value::from_iter(values))).collect())
    }
}

impl State for Unset {
    fn needs(&self, facts: &Facts, needs: &mut Needs) {
        self.scope.needs(facts, needs, self.test());
    }

    fn plan(&self, facts: &Facts) -> Result<Plan<'_>, PlanError> {
        if let Some(plan) =
            self.scope.settled(facts, self.test(), StateReturn::unchanged("No key matches"))?
        {
            return Ok(plan);
        }
        let task = move |host: Host| async move {
            let changes = self.matches(&host).await?;
            for key in changes.keys() {
                let unset = self.scope.script("config").args([
                    "--unset-all",
                    "--",
                    &key.to_string(),
                    &self.value_pattern,
                ]);
                self.scope.account.run(&host, unset).await?;
            }
            Ok(StateReturn::changed("The keys were removed", changes))
        };
        let predicted = StateReturn::pending("The keys would be removed", Map::new());
        Ok(Plan::opaque(predicted.clone(), task).with_dry_run(move |host| async move {
            Ok(predicted.with_changes(self.matches(&host).await?))
        }))
    }
}

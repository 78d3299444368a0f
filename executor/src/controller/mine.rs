//! The mine: what hosts tell of themselves for other hosts' templates. A host is asked when its
//! answer is first needed, and once in a job. If it gives none, its last answer stands in.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use itertools::Itertools;
use parking_lot::Mutex;
use push_compiler::{Call, compile_pillar};
use push_inventory::{RosterEntry, Target};
use push_modules::{Error, Host, MineQuery};
use push_value::{Map, Value};
use tokio::sync::OnceCell;

use crate::run::{JobContext, is_targeted};

/// How many of the hosts without an answer an error names.
const MAX_NAMED: usize = 5;

#[derive(Default)]
pub(super) struct Mine {
    queries: Once<MineQuery, Result<Map, String>>,
    /// By host, function and whether a host asks. `None` where the host has no such function.
    answers: Once<(String, String, bool), Result<Option<Value>, Error>>,
    /// A host that was out of reach is not waited for again.
    lost: Mutex<HashMap<String, Error>>,
}

impl Mine {
    pub(super) async fn get(&self, context: &JobContext, query: &MineQuery) -> Result<Map, String> {
        self.queries.get(query.clone(), self.query(context, query)).await
    }

    async fn query(&self, context: &JobContext, query: &MineQuery) -> Result<Map, String> {
        let MineQuery { matcher, target: text, function, .. } = query;
        let inventory = &context.fleet.inventory;
        let target = Target::new(matcher, text, inventory.nodegroups())
            .map_err(|error| format!("the target '{text}': {error}"))?;
        match inventory.check_names(&target) {
            // Formulas ask for a host that a site may not have, and fall back on a default.
            Err(unknown) if matcher == "glob" => context.sink.warn(format!("mine.get: {unknown}")),
            checked => checked.map_err(|unknown| unknown.to_string())?,
        }
        let hosts: Vec<_> = inventory.select(&target).collect();
        let answers = hosts
            .iter()
            .map(|&(entry, is_sure)| Box::pin(self.ask(context, entry, is_sure, query, &target)));
        let (mut found, mut missing) = (Map::new(), Vec::new());
        for (answer, (entry, _)) in join_all(answers).await.into_iter().zip(&hosts) {
            match answer {
                Ok(Some(value)) => found.set(&entry.id, value),
                Ok(None) => {}
                Err(error) => missing.push(format!("{} ({error})", entry.id)),
            }
        }
        if missing.len() > MAX_NAMED {
            let others = missing.split_off(MAX_NAMED).len();
            missing.push(format!("{others} more"));
        }
        match missing.is_empty() {
            true => Ok(found),
            false => Err(format!(
                "no answer for {function}, and no earlier one, from {}",
                missing.iter().join(", ")
            )),
        }
    }

    /// Unless `is_sure`, only the host's grains or pillar can tell whether the target means it.
    async fn ask(
        &self,
        context: &JobContext,
        entry: &RosterEntry,
        is_sure: bool,
        query: &MineQuery,
        target: &Target,
    ) -> Result<Option<Value>, Error> {
        let opened = OnceCell::new();
        let answer =
            self.ask_through(&opened, context, entry, (!is_sure).then_some(target), query).await;
        if let Some(host) = opened.get() {
            host.clear_scratch().await;
        }
        answer
    }

    async fn ask_through(
        &self,
        opened: &OnceCell<Host>,
        context: &JobContext,
        entry: &RosterEntry,
        unsettled: Option<&Target>,
        query: &MineQuery,
    ) -> Result<Option<Value>, Error> {
        let MineQuery { matcher, target: text, function, is_from_host } = query;
        let host = || opened.get_or_try_init(|| self.open(context, entry));
        if let Some(target) = unsettled {
            let test = async { is_targeted(host().await?, target, &context.job.pillar).await };
            let verdict = test.await.map(|verdict| Some(verdict.into()));
            let (question, about) = (format!("{matcher} {text}"), format!("the target '{text}'"));
            if or_last_known(context, entry, &question, &about, verdict)? != Some(true.into()) {
                return Ok(None);
            }
        }
        let work = async {
            let answer = async { call(context, entry, host().await?.clone(), query).await }.await;
            let definition = definition(context, entry, function);
            let question =
                if *is_from_host { format!("declared {definition}") } else { definition };
            or_last_known(context, entry, &question, function, answer)
        };
        self.answers.get((entry.id.clone(), function.clone(), *is_from_host), work).await
    }

    /// The hosts that wait for the mine keep their places in the pool, so this must not need one.
    async fn open(&self, context: &JobContext, entry: &RosterEntry) -> Result<Host, Error> {
        let lost = || self.lost.lock();
        if let Some(error) = lost().get(&entry.id) {
            return Err(error.clone());
        }
        let endpoint = context.fleet.candidate(entry, true).endpoint;
        let session = context.fleet.connections.pool.overflow_session(&endpoint).await;
        let session = session
            .inspect_err(|error| drop(lost().insert(entry.id.clone(), error.clone().into())))?;
        // Without a controller it has no mine, which would wait for itself.
        Host::open(
            session,
            context.renderer(entry),
            context.registry.clone(),
            entry.grains.clone(),
            Arc::default(),
            None,
            Vec::new(),
        )
        .await
    }
}

/// Keeps an answer for later runs, or replaces a failure with the answer that was kept.
fn or_last_known(
    context: &JobContext,
    entry: &RosterEntry,
    question: &str,
    about: &str,
    answer: Result<Option<Value>, Error>,
) -> Result<Option<Value>, Error> {
    let Some(cache) = &context.fleet.mine_cache else { return answer };
    match answer {
        Ok(value) => {
            if let Err(error) = cache.save(entry, question, value.clone(), &context.secrets) {
                let (folder, cause) = (cache.folder().display(), error.kind());
                context.sink.warn(format!("cannot keep the mine's answers in {folder}: {cause}"));
            }
            Ok(value)
        }
        Err(error) => {
            let Some((value, age)) = cache.load(entry, question) else { return Err(error) };
            let (id, age) = (&entry.id, rounded(age));
            context.sink.warn(format!(
                "mine.get uses the last known answer of {id} for {about}, which is {age} old: {error}"
            ));
            Ok(value)
        }
    }
}

/// What a name stands for, as far as that is known without the host. An answer that was kept
/// under another definition is not used.
fn definition(context: &JobContext, entry: &RosterEntry, name: &str) -> String {
    let in_master = || {
        let opts = [&entry.options, &context.fleet.layout.master.opts];
        opts.iter().find_map(|opts| opts.get("mine_functions"))?.as_map()?.get(name)
    };
    let spec = entry.mine_functions.get(name).or_else(in_master);
    format!("call {name} {}", spec.map(Value::to_string).unwrap_or_default())
}

fn rounded(age: Duration) -> String {
    let seconds = age.as_secs();
    let units = [(86_400, "days"), (3600, "hours"), (60, "minutes")];
    let (length, unit) = units.into_iter().find(|it| seconds >= 2 * it.0).unwrap_or((1, "s"));
    format!("{} {unit}", seconds / length)
}

/// As under salt-ssh, `name` is looked up in the `mine_functions` of the roster, the pillar and the
/// `master` file, and is otherwise a function without arguments.
async fn call(
    context: &JobContext,
    entry: &RosterEntry,
    mut host: Host,
    query: &MineQuery,
) -> Result<Option<Value>, Error> {
    let name = query.function.as_str();
    let in_roster = entry.mine_functions.get(name).map(|spec| read_spec(name, spec));
    let reads_pillar =
        |function: &str| ["pillar.", "config."].iter().any(|module| function.starts_with(module));
    if in_roster.as_ref().is_none_or(|(function, _)| reads_pillar(function)) {
        let overrides = context.job.pillar.clone();
        let pillar =
            host.render(move |renderer, host| compile_pillar(renderer, host, &overrides)).await?;
        host = host.with_pillar(pillar);
    }
    let declared_in = |settings: &Map| {
        Some(read_spec(name, settings.get("mine_functions")?.as_map()?.get(name)?))
    };
    let declared = in_roster
        .or_else(|| declared_in(host.renderer().pillar()))
        .or_else(|| declared_in(host.renderer().opts()));
    let (function, call) = match declared {
        Some(declared) => declared,
        None if !query.is_from_host && host.renderer().resolver().resolve(name).is_some() => {
            (name.to_owned(), Call::default())
        }
        None => return Ok(None),
    };
    match host.call_with_status(&function, call).await? {
        (value, 0) => Ok(Some(value)),
        (_, retcode) => Err(Error::Failed(format!("{function} had the return code {retcode}"))),
    }
}

/// A mapping of keywords, or a list of arguments. `mine_function` among them makes `name` an alias.
fn read_spec(name: &str, spec: &Value) -> (String, Call) {
    let mut call = Call::default();
    for item in spec.as_list().unwrap_or(std::slice::from_ref(spec)) {
        match item {
            Value::Map(keywords) => call.kwargs.extend(keywords.clone()),
            Value::Null => {}
            argument => call.args.push(argument.clone()),
        }
    }
    let function = call.kwargs.shift_remove("mine_function");
    (function.map_or(name.to_owned(), |function| function.to_string()), call)
}

/// Values that are each worked out once, however many ask at the same time.
struct Once<K, V>(Mutex<HashMap<K, Arc<OnceCell<V>>>>);

impl<K, V> Default for Once<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Once<K, V> {
    async fn get(&self, key: K, work: impl Future<Output = V>) -> V {
        let cell = (self.0.lock()).entry(key).or_default().clone();
        cell.get_or_init(|| work).await.clone()
    }
}

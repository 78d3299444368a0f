//! `file.accumulated`: lines that states hand to a later `file.blockreplace` or template.

use parking_lot::{Mutex, MutexGuard};
use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use push_value::{Map, Value};

use crate::args::{Arguments, items};
use crate::builtin::file::{reject_null_items, writes};
use crate::facts::{Facts, PlanError};
use crate::host::Host;
use crate::plan::{Claim, Plan, State};
use crate::result::{Error, StateReturn};

/// What one host's run has collected, by the file's name and then the accumulator's.
#[derive(Default)]
pub(crate) struct Accumulators(Mutex<ByFile>);

type ByFile = HashMap<String, IndexMap<String, Accumulator>>;

#[derive(Default)]
struct Accumulator {
    items: IndexSet<Value>,
    /// The states that it was collected for.
    consumers: Vec<String>,
}

impl Accumulators {
    /// The variable `accumulator` for the template of `file`.
    pub(crate) fn variable(&self, file: &str) -> Option<Map> {
        let as_list = |(name, accumulator): (&String, &Accumulator)| {
            (Value::from(name), accumulator.items.iter().cloned().collect::<Value>())
        };
        Some(self.lock().get(file)?.iter().map(as_list).collect())
    }

    /// The lines that were collected for the state `id`, or else all those for `file`.
    pub(super) fn lines_for(&self, file: &str, id: &str) -> Vec<String> {
        let files = self.lock();
        let all = || files.get(file).into_iter().flat_map(IndexMap::values);
        let is_own =
            |accumulator: &Accumulator| accumulator.consumers.iter().any(|consumer| consumer == id);
        let has_own = all().any(is_own);
        let chosen = all().filter(|accumulator| !has_own || is_own(accumulator));
        chosen.flat_map(|accumulator| &accumulator.items).map(Value::to_string).collect()
    }

    fn lock(&self) -> MutexGuard<'_, ByFile> {
        self.0.lock()
    }
}

pub(super) struct Accumulated {
    name: String,
    file: String,
    items: Vec<Value>,
    consumers: Vec<String>,
}

impl Accumulated {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let text = arguments.value("text", "A line, or a list of them. Each is collected once.");
        if text.is_none() {
            arguments.reject("text", "`text` is required");
        }
        reject_null_items(arguments, "text");
        let low = arguments.chunk().map(|chunk| chunk.to_low()).unwrap_or_default();
        let references = ["require_in", "watch_in"]
            .into_iter()
            .filter_map(|keyword| low.get(keyword))
            .flat_map(items);
        let consumers: Vec<_> = references
            .filter_map(|reference| {
                reference.as_map().map_or(Some(reference), |by_module| by_module.get("file"))
            })
            .map(Value::to_string)
            .collect();
        if consumers.is_empty() {
            arguments.reject(
                "name",
                "an accumulator must name its file's state in `require_in` or `watch_in`",
            );
        }
        Self {
            name: arguments.name(),
            file: arguments
                .required("filename", "The `name` of the file state that the lines are for."),
            items: text.map(items).unwrap_or_default().to_vec(),
            consumers,
        }
    }

    fn outcome(&self) -> StateReturn {
        StateReturn::unchanged(format!("Collected `{}` for {}", self.name, self.file))
    }

    async fn collect(&self, host: Host) -> Result<StateReturn, Error> {
        let accumulators = host.per_run::<Accumulators>();
        let mut files = accumulators.lock();
        let file = files.entry(self.file.clone()).or_default();
        let accumulator = file.entry(self.name.clone()).or_default();
        accumulator.items.extend(self.items.iter().cloned());
        accumulator.consumers.extend(self.consumers.iter().cloned());
        Ok(self.outcome())
    }
}

impl State for Accumulated {
    fn prepares_the_run(&self) -> bool {
        true
    }

    /// A plan may be made for a state that is then skipped, so the collecting is a task.
    fn plan(&self, _: &Facts) -> Result<Plan<'_>, PlanError> {
        let collect = |host| self.collect(host);
        Ok(Plan::opaque(self.outcome(), collect).with_dry_run(collect))
    }

    fn claims(&self) -> Vec<Claim> {
        vec![writes(&self.file)]
    }
}

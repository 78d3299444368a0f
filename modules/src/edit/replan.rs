//! Making edits, and planning again when the host has changed since they were planned.

use push_value::Map;

use super::Editor;
use crate::error::{Error, Stale};
use crate::facts::{Facts, Stop, observe};
use crate::fs::{Check, Edit};
use crate::host::Host;
use crate::host::rendering::compute;
use crate::plan::{Outcome, Plan};

/// How many plans are tried for one change.
const MOST_PLANS: usize = 5;

impl Host {
    /// Makes `edits` in order, stopping at the first that fails or is stale.
    pub async fn edit(&self, edits: &[Edit]) -> Result<(), Error> {
        self.edit_reporting(edits, &Map::new()).await
    }

    /// Like [`Self::edit`], for the edits of a state that will report `changes`.
    pub(crate) async fn edit_reporting(&self, edits: &[Edit], changes: &Map) -> Result<(), Error> {
        let request = match self.gzip {
            None => Editor::new(self).request(edits),
            Some(_) => {
                let (host, edits) = (self.clone(), edits.to_vec());
                compute(move || Editor::new(&host).request(&edits)).await?
            }
        };
        let replies = self.session().perform(&request.scripts).await?;
        let failure = request.conclude(self, &replies).await?;
        failure.map_or(Ok(()), |failure| Err(failure.into_error(edits, changes)))
    }

    /// Makes the edits that `plan` gives for fresh facts, and gives what came with them.
    pub(crate) async fn edit_with<T>(
        &self,
        plan: impl Fn(&Facts) -> Result<(Vec<Edit>, T), Stop>,
    ) -> Result<T, Error> {
        let mut plans = 1;
        loop {
            let (edits, value) = observe(self, &plan).await?;
            match self.edit_together(&edits).await {
                Err(Error::Stale(_)) if plans < MOST_PLANS => plans += 1,
                Err(Error::Stale(stale)) => return Err(Error::Failed(give_up(&stale))),
                result => return result.map(|()| value),
            }
        }
    }

    /// Files that belong together, such as the account tables, are all checked before any is written.
    async fn edit_together(&self, edits: &[Edit]) -> Result<(), Error> {
        let mut edits = edits.to_vec();
        let later: Vec<Check> = edits.iter().skip(1).flat_map(|edit| edit.checks.clone()).collect();
        if let Some(first) = edits.first_mut() {
            first.checks.extend(later);
        }
        self.edit(&edits).await
    }

    /// The outcome of a change that came to `result`. While that is stale, `plan` is tried again
    /// on fresh facts.
    pub async fn replan<'s>(
        &self,
        mut result: Result<Outcome, Error>,
        plan: impl Fn(&Facts) -> Result<Plan<'s>, Stop>,
    ) -> Result<Outcome, Error> {
        let (mut plans, mut changes) = (1, Map::new());
        while let Err(Error::Stale(mut stale)) = result {
            changes.extend(std::mem::take(&mut *stale.changes));
            result = match plans {
                MOST_PLANS => Ok(Outcome::failed(give_up(&stale))),
                _ => async { observe(self, &plan).await?.apply(self).await }.await,
            };
            plans += 1;
        }
        let mut outcome = result?;
        if outcome.result == Some(true) && !changes.is_empty() {
            changes.extend(outcome.changes);
            outcome.changes = changes;
        }
        Ok(outcome)
    }

    /// Plans a change on fresh facts and makes it. A failed outcome is an error.
    pub(crate) async fn converge<'s>(
        &self,
        plan: impl Fn(&Facts) -> Result<Plan<'s>, Stop>,
    ) -> Result<Outcome, Error> {
        let result = observe(self, &plan).await?.apply(self).await;
        let outcome = self.replan(result, plan).await?;
        match outcome.result {
            Some(false) => Err(Error::Failed(outcome.comment)),
            _ => Ok(outcome),
        }
    }
}

fn give_up(stale: &Stale) -> String {
    format!("{stale}, {MOST_PLANS} times in a row, and was left as it is")
}

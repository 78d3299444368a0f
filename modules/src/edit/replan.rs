//! Making edits, and planning again when the host has changed since they were planned.

use push_value::Map;

use super::{Check, Edit, Editor};
use crate::rendering::compute;
use crate::{Error, Facts, Host, Outcome, Plan, Stop};

/// How many plans are tried for one change.
const MOST_PLANS: usize = 5;

/// A precondition did not hold, so the write that depended on it was not made.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{path} changed between being read and being written")]
pub struct Stale {
    path: String,
    /// The changes of a plan that was carried out in part. The next plan does not see them.
    changes: Box<Map>,
}

impl Stale {
    pub(crate) fn new(path: &str) -> Self {
        Self { path: path.to_owned(), changes: Box::default() }
    }

    #[must_use]
    pub(crate) fn after(self, changes: &Map) -> Self {
        Self { changes: Box::new(changes.clone()), ..self }
    }

    fn give_up(self) -> String {
        format!("{self}, {MOST_PLANS} times in a row, and was left as it is")
    }
}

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
            let (edits, value) = self.observe(&plan).await?;
            match self.edit_together(&edits).await {
                Err(Error::Stale(_)) if plans < MOST_PLANS => plans += 1,
                Err(Error::Stale(stale)) => return Err(Error::Failed(stale.give_up())),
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
                MOST_PLANS => Ok(Outcome::failed(stale.give_up())),
                _ => async { self.observe(&plan).await?.apply(self).await }.await,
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
        let result = self.observe(&plan).await?.apply(self).await;
        let outcome = self.replan(result, plan).await?;
        match outcome.result {
            Some(false) => Err(Error::Failed(outcome.comment)),
            _ => Ok(outcome),
        }
    }
}

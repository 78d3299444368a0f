//! Planning again when the host has changed since a plan was made.

use push_value::Map;

use super::Plan;
use crate::facts::{Facts, PlanError, observe};
use crate::host::Host;
use crate::result::{Error, Stale, StateReturn};

/// What a plan that came to `result` reports. While that is stale, `plan` is tried on fresh facts.
pub async fn replan<'s>(
    host: &Host,
    mut result: Result<StateReturn, Error>,
    plan: impl Fn(&Facts) -> Result<Plan<'s>, PlanError>,
) -> Result<StateReturn, Error> {
    let (mut plans, mut changes) = (1, Map::new());
    while let Err(Error::Stale(mut stale)) = result {
        host.log(format_args!("facts are read again: {stale}"));
        changes.extend(std::mem::take(&mut *stale.changes));
        result = match plans {
            Stale::MAX_PLANS => Ok(StateReturn::failed(stale.final_message())),
            _ => async { observe(host, &plan).await?.apply(host).await }.await,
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

/// Plans on fresh facts and carries the plan out. A failed return is an error.
pub(crate) async fn converge<'s>(
    host: &Host,
    plan: impl Fn(&Facts) -> Result<Plan<'s>, PlanError>,
) -> Result<StateReturn, Error> {
    let result = observe(host, &plan).await?.apply(host).await;
    let outcome = replan(host, result, plan).await?;
    match outcome.result {
        Some(false) => Err(Error::Failed(outcome.comment)),
        _ => Ok(outcome),
    }
}

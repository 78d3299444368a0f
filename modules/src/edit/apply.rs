//! Making edits on a host.

use push_value::Map;

use super::Editor;
use crate::facts::{Facts, PlanError, observe};
use crate::fs::{Check, Edit};
use crate::host::Host;
use crate::host::rendering::compute;
use crate::result::{Error, Stale};

/// Makes `edits` in order, stopping at the first that fails or is stale.
pub(crate) async fn apply_edits(host: &Host, edits: &[Edit]) -> Result<(), Error> {
    apply_reporting(host, edits, &Map::new()).await
}

/// Like [`apply_edits`], for the edits of a state that will report `changes`.
pub(crate) async fn apply_reporting(
    host: &Host,
    edits: &[Edit],
    changes: &Map,
) -> Result<(), Error> {
    let request = match host.gzip {
        None => Editor::new(host).request(edits),
        Some(_) => {
            let (host, edits) = (host.clone(), edits.to_vec());
            compute(move || Editor::new(&host).request(&edits)).await?
        }
    };
    let replies = host.session().perform(&request.scripts).await?;
    let failure = request.conclude(host, &replies).await?;
    failure.map_or(Ok(()), |failure| Err(failure.into_error(edits, changes)))
}

/// Makes the edits that `plan` gives for fresh facts, and gives what came with them.
pub(crate) async fn edit_with<T>(
    host: &Host,
    plan: impl Fn(&Facts) -> Result<(Vec<Edit>, T), PlanError>,
) -> Result<T, Error> {
    let mut plans = 1;
    loop {
        let (mut edits, value) = observe(host, &plan).await?;
        // Files that belong together, such as the account tables, are all checked before any is written.
        let later: Vec<Check> = edits.iter().skip(1).flat_map(|edit| edit.checks.clone()).collect();
        if let Some(first) = edits.first_mut() {
            first.checks.extend(later);
        }
        match apply_edits(host, &edits).await {
            Err(Error::Stale(_)) if plans < Stale::MAX_PLANS => plans += 1,
            Err(Error::Stale(stale)) => return Err(Error::Failed(stale.final_message())),
            result => return result.map(|()| value),
        }
    }
}

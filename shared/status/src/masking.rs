//! Masks whatever is shown of a run. A password is known by its name in the change, and is then hidden without it too.

use gavel_change::Change;
use gavel_pipeline::{Failure, RunId, Table};
use gavel_records::{Plan, Planned};
use gavel_redact::{Secrets, mask_value};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The same value with every credential in every string masked, also where prose repeats one that a quote shows.
pub fn masked<T: Serialize + DeserializeOwned>(value: T) -> Result<T, Failure> {
    masked_with(value, &Secrets::default())
}

/// The same, and these credentials too.
pub fn masked_with<T: Serialize + DeserializeOwned>(value: T, known: &Secrets) -> Result<T, Failure> {
    let round_trip = serde_json::to_value(value).and_then(|mut value| {
        mask_value(&mut value, known);
        serde_json::from_value(value)
    });
    round_trip.map_err(|error| Failure::permanent("a report could not be masked").caused_by(error))
}

/// The credentials in a run's change. The change is kept as long as the raw answers about it.
pub(crate) async fn secrets_of(table: &Table, run: &RunId) -> Result<Secrets, Failure> {
    let plan: Option<Plan> = table.load_if_whole(Planned::find(table, run).await?.map(|planned| planned.plan)).await?;
    let change: Option<Change> = table.load_if_whole(plan.and_then(|plan| plan.change)).await?;
    Ok(Secrets::found_in(change.iter().flat_map(Change::hunk_texts)))
}

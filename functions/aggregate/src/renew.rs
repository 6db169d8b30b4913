//! A pull request's record is written at every event, so it lives as long as the pull request is active. Each of those
//! events also comes here, where what the record leads to is made to live as long.

use gavel_memory::Entries;
use gavel_pipeline::{Failure, Key, Retention, RunId, Table};
use gavel_records::{Progress, Pull, Run, RunRulings, Sealed, StoredLedger};

const KEEP: Retention = Retention::Record;

/// Costs three reads, and more at most once a day. Each record is renewed after what it refers to.
pub async fn renew_records(table: &Table, live: &Run) -> Result<(), Failure> {
    // Every round writes the ledger, so its age says nothing of the findings that it names.
    let (ledger, renewed) = (StoredLedger::key(&live.target), live.target.key("renewed"));
    if table.get::<bool>(&renewed).await?.is_none() || table.needs_renewal(&renewed, KEEP).await? {
        let (stored, _) = StoredLedger::read(table, &live.target).await?;
        Entries { table, repository: &live.target.repository }.renew(stored.ledger.ids.keys()).await?;
        if let Some(payload) = table.get(&ledger).await? {
            table.renew_payload(&payload).await?;
        }
        table.renew(&live.target.key("reviews"), KEEP).await?;
        table.renew(&live.target.key("threads"), KEEP).await?;
        table.renew(&ledger, KEEP).await?;
        table.first(&renewed, &true, KEEP).await?;
        table.renew(&renewed, KEEP).await?;
    }
    if table.needs_renewal(&Run::key(&live.id, "run"), KEEP).await? {
        for group in Pull::load(table, &live.target).await?.groups {
            renew_run(table, &group).await?;
        }
        renew_run(table, &live.id).await?;
    }
    Ok(())
}

async fn renew_run(table: &Table, id: &RunId) -> Result<(), Failure> {
    let Some(run) = Run::find(table, id).await? else { return Ok(()) };
    let sealed = table.get::<Sealed>(&Sealed::key(id)).await?.map(|sealed| sealed.facts);
    let published = Progress::load(table, id).await?.facts.map(|published| published.facts);
    for facts in sealed.iter().chain(&published) {
        table.renew_payload(facts).await?;
    }
    let on_head = |sort: String| Run::head_key(&run.target.repository, &run.head, sort);
    let check =
        run.check_name().into_iter().flat_map(|name| [on_head(format!("check#{name}")), on_head(format!("run#{id}"))]);
    let keys: Vec<Key> =
        check.chain([Sealed::key(id), RunRulings::key(id), Progress::key(id), Run::key(id, "run")]).collect();
    for key in &keys {
        table.renew(key, KEEP).await?;
    }
    Ok(())
}

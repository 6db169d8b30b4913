//! Records a waiver, from a comment or from the command line.

use gavel_ledger::Waiver;
use gavel_memory::Waivers;
use gavel_pipeline::{Failure, Table};
use gavel_records::{NotDone, Origin, Progress, Pull, Run};
use gavel_verdict::{Act, Deciders, Facts, FindingId};

use crate::commands::answer::Done;
use crate::context::push_new;

pub const UNFINISHED: &str = "the review of this head has not finished";

pub const CHANGED: &str = "the pull request has changed since this was written; read it and ask again";

/// Waives a finding of a finished run, for the code and the severity that it has there. `aggregate` applies it.
pub async fn waive(table: &Table, run: &Run, id: FindingId, act: Act) -> Done {
    let Some(facts) = facts(table, run).await? else { return NotDone::refused(UNFINISHED) };
    let findings: Vec<_> = facts.findings.iter().filter(|finding| finding.id == id).collect();
    if findings.is_empty() {
        return NotDone::refused(format!("this review has no finding {id}"));
    }
    let add = |pull: &mut Pull| {
        for finding in &findings {
            push_new(&mut pull.waivers, &Waiver::of(finding, act.clone()));
        }
    };
    if !record(table, run, add).await? {
        return NotDone::refused(CHANGED);
    }
    // No merge is ever seen on one machine, and all of its branches are one person's.
    if run.origin == Origin::Local {
        let pull = Pull::load(table, &run.target).await?;
        Waivers::of(&pull, []).share(table, &run.target, &facts.findings, &Deciders::of(&facts, &run.policy)).await?;
    }
    Ok(waived(id, &act))
}

/// Records an act, but only while the run that it was checked against is current, and says whether it did. Otherwise a
/// stalled worker could record what a later one has since refused.
pub async fn record(table: &Table, run: &Run, add: impl Fn(&mut Pull)) -> Result<bool, Failure> {
    let is_current = |pull: &Pull| run.origin == Origin::Local || pull.is_live(&run.id);
    let pull = Pull::update(table, &run.target, |pull| {
        if is_current(pull) {
            add(pull);
        }
    });
    Ok(is_current(&pull.await?))
}

pub fn waived(id: FindingId, act: &Act) -> String {
    format!("{id} is waived by {}, until its code changes.", act.by())
}

pub async fn facts(table: &Table, run: &Run) -> Result<Option<Facts>, Failure> {
    match Progress::load(table, &run.id).await?.facts {
        Some(published) => table.load(&published.facts).await.map(Some),
        None => Ok(None),
    }
}

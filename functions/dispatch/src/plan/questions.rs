//! The open blockers, and which call is asked about each.

use gavel_change::Change;
use gavel_pipeline::{Failure, Table};
use gavel_records::{Ledger, Pull, Question, Remembered, Run, Survey, Task, carried_blockers, finding_key};
use gavel_verdict::{Finding, status};

/// Adds each open blocker to the calls that show its file. If that file is not being read again, the fix may be
/// in another, so every call of the reviewer that raised it is asked.
pub async fn ask_about_blockers(
    table: &Table,
    run: &Run,
    pull: &Pull,
    change: &Change,
    remembered: &[Remembered],
    tasks: &mut [Task],
) -> Result<(), Failure> {
    let (mut ledger, _) = Ledger::read(table, &run.target).await?;
    ledger.carry(carried_blockers(table, &run.target.repository, change).await?);
    if ledger.entries.is_empty() {
        return Ok(());
    }
    let survey = Survey::new(table, change, ledger.fingerprints()).await?;
    for entry in &ledger.entries {
        let reported = &entry.finding.reported;
        let key = finding_key(reported);
        let claims: Vec<_> =
            remembered.iter().flat_map(|old| &old.memo.opinion.fixes).filter(|fix| fix.finding == key).collect();
        let trace = survey.trace(entry, &claims);
        let mut finding = Finding { fix: trace.fix, code: survey.code(reported), ..entry.finding.clone() };
        finding.waivers = pull.waivers_of(&finding);
        if !status(&finding, &survey.names(&reported.path), &run.base_branch, &run.policy).stands() {
            continue;
        }
        let shows = |task: &Task| task.pieces.iter().any(|piece| piece.path == trace.path);
        let is_theirs = |task: &Task| task.reviewer == finding.reviewer;
        let choices: [&(dyn Fn(&Task) -> bool + Sync); 3] =
            [&|task| shows(task) && is_theirs(task), &shows, &is_theirs];
        let Some(chosen) = choices.into_iter().find(|choice| tasks.iter().any(choice)) else { continue };
        for task in tasks.iter_mut().filter(|task| chosen(task)) {
            // Findings that share an id are one question.
            match task.questions.iter_mut().find(|asked| asked.id == finding.id) {
                Some(asked) => asked.reported.description += &format!("\n{}", reported.description),
                None => task.questions.push(Question { id: finding.id, reported: reported.clone() }),
            }
        }
    }
    Ok(())
}

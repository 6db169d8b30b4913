//! The open blockers, and which call is asked about each.

use std::collections::HashSet;

use gavel_change::Change;
use gavel_pipeline::{Failure, Table};
use gavel_records::{Hearing, Ledger, Plan, Pull, Question, Run, Survey, Task, carried_blockers};
use gavel_verdict::{Finding, status};

pub struct OpenBlocker {
    question: Question,
    pub reviewer: String,
    /// Where its code is now.
    pub path: String,
    /// Its file has been edited, but was last read without this question, as when a push returns to an earlier
    /// version. Unless the file is read once more, a real fix could never be confirmed.
    pub is_unheard: bool,
}

/// Those that the plan's remembered answers leave open.
pub async fn open_blockers(
    table: &Table,
    run: &Run,
    pull: &Pull,
    change: &Change,
    plan: &Plan,
) -> Result<Vec<OpenBlocker>, Failure> {
    let (mut ledger, _) = Ledger::read(table, &run.target).await?;
    ledger.carry(carried_blockers(table, &run.target.repository, change).await?);
    if ledger.entries.is_empty() {
        return Ok(Vec::new());
    }
    let survey = Survey::new(table, change, ledger.fingerprints()).await?;
    let covered = plan.paths_by_ballot();
    let hearings = plan.remembered.iter().filter_map(|old| {
        let opinion = &old.memo.opinion;
        Some(Hearing { asked: &opinion.asked, fixes: &opinion.fixes, paths: covered.get(old.memo.ballot.as_str())? })
    });
    let hearings: Vec<_> = hearings.collect();
    let open = ledger.entries.iter().filter_map(|entry| {
        let trace = survey.trace(entry, &hearings);
        let mut finding = Finding { fix: trace.fix, code: survey.code(&entry.finding), ..entry.finding.clone() };
        finding.waivers = pull.waivers_of(&finding);
        status(&finding, &survey.names(&finding.reported.path), &run.base_branch, &run.policy).stands().then(|| {
            OpenBlocker {
                question: Question { id: finding.id, reported: finding.reported },
                reviewer: finding.reviewer,
                path: trace.path,
                is_unheard: !trace.was_asked && trace.edited.is_some_and(|file| !entry.left_open_on.contains(&file)),
            }
        })
    });
    Ok(open.collect())
}

/// Adds each blocker to the calls that show its file. If that file is not being read again, the fix may be in
/// another, so every call is asked.
pub fn ask_about(blockers: &[OpenBlocker], tasks: &mut [Task]) {
    for OpenBlocker { question, reviewer, path, .. } in blockers {
        let shows = |task: &Task| task.pieces.iter().any(|piece| piece.path == *path);
        let is_theirs = |task: &Task| task.reviewer == *reviewer;
        // Another reviewer speaks for the one that raised it only where that one doesn't read.
        let theirs: HashSet<String> = tasks
            .iter()
            .filter(|task| is_theirs(task))
            .flat_map(|task| task.pieces.iter().map(|piece| piece.path.clone()))
            .collect();
        let is_shown = tasks.iter().any(shows);
        for task in tasks.iter_mut() {
            let mut paths = task.pieces.iter().map(|piece| &piece.path).filter(|shown| !is_shown || *shown == path);
            if !paths.any(|shown| is_theirs(task) || !theirs.contains(shown)) {
                continue;
            }
            // Findings that share an id are one question.
            match task.questions.iter_mut().find(|asked| asked.id == question.id) {
                Some(asked) => asked.reported.description += &format!("\n{}", question.reported.description),
                None => task.questions.push(question.clone()),
            }
        }
    }
}

//! Stores an answer, and puts what it establishes about findings on record.

use gavel_change::FileChange;
use gavel_ledger::{Files, Mention, Observer, Said, View};
use gavel_pipeline::{Failure, PayloadRef, TaskId};
use gavel_records::{Answered, Received, Run, Task};
use gavel_verdict::{EarlierFinding, Evidence, Vote, undecided_vote};

use crate::review::Review;

/// What a reviewer said of the findings that it was asked about.
pub(crate) struct Replies<'a> {
    pub said: &'a [EarlierFinding],
    /// No repair will follow, so silence is its last word.
    pub are_final: bool,
}

impl Review {
    /// `answered` may have the observations of the same task's last answer, which are replaced.
    pub(crate) async fn receive(
        &self,
        (run, id, task): (&Run, &TaskId, &Task),
        answered: &mut Answered,
        replies: Replies<'_>,
    ) -> Result<PayloadRef, Failure> {
        let opinion = &mut answered.opinion;
        if !(opinion.findings.is_empty() && task.earlier.is_empty()) {
            let shown = Files::new(task.files.iter().chain(&task.texts));
            let is_beyond_the_shard = opinion.findings.iter().any(|finding| {
                matches!(finding.evidence, Evidence::Holds(place) if !place.looked_up)
                    && shown.locate(&finding.reported).is_none()
            });
            let large = if is_beyond_the_shard { self.large_files(task).await? } else { Vec::new() };
            let view = View::with_hunks(large.iter().chain(&task.files), task.hunks.clone());
            let view = if task.texts.is_empty() { view } else { view.with_texts(&task.texts) };
            let observer = Observer { reviewer: &task.reviewer, view: &view, earlier: &task.earlier };
            let reports = observer.reports(&opinion.findings, &opinion.observations);
            let is_vote = replies.are_final && undecided_vote(&opinion.reply, &run.policy) == Vote::Go;
            let replies = observer.replies(replies.said, is_vote);
            let open = replies.iter().filter(|reply| !matches!(reply.said, Said::Fixed(..))).map(|reply| &reply.key);
            let known = task.earlier.iter().filter(|earlier| earlier.mention == Mention::Known);
            opinion.left_out = open.chain(known.map(|earlier| &earlier.key)).cloned().collect();
            opinion.reported = reports.iter().map(|report| report.key.clone()).collect();
            opinion.observations = [replies, reports].concat();
        }
        // The answer is paid for, so it is stored first. Whoever finds it there enters it again.
        let stored = Received::record(&self.table, &run.id, id, answered).await?;
        gavel_memory::enter(&self.table, run, &task.reviewer, &answered.opinion.observations).await.map(|()| stored)
    }

    pub(crate) async fn large_files(&self, task: &Task) -> Result<Vec<FileChange>, Failure> {
        let mut large = Vec::new();
        for file in &task.large_files {
            large.push(self.table.load(file).await?);
        }
        Ok(large)
    }
}

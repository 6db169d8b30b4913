//! A piece that a reviewer has judged before keeps that answer, so asking again costs nothing and changes nothing.

use std::collections::BTreeMap;

use futures::future::try_join_all;
use gavel_change::Change;
use gavel_pipeline::{Failure, TaskId};
use gavel_records::{FAN_OUT, Memo, Plan, Remembered, Run};

use super::Planner;
use super::assign::{Brief, cover};
use super::questions::OpenBlocker;

impl Planner {
    pub(super) async fn recall(
        &self,
        run: &Run,
        change: &Change,
        brief: &mut Brief,
        plan: &mut Plan,
        remembered: &mut BTreeMap<TaskId, Remembered>,
    ) -> Result<(), Failure> {
        let mut digests = Vec::new();
        for &index in &brief.files {
            let of_file = change.files[index].piece_digests(self.settings.shard_bytes);
            digests.extend(of_file.into_iter().map(|digest| (index, digest)));
        }
        for batch in digests.chunks(FAN_OUT) {
            let keys: Vec<_> = batch
                .iter()
                .map(|(_, digest)| Memo::key(&run.target.repository, &brief.blank.memory, digest))
                .collect();
            let memos = try_join_all(keys.iter().map(|key| self.table.get::<Memo>(key))).await?;
            for ((index, digest), memo) in batch.iter().zip(memos) {
                // A policy that has become stricter may no longer take the answer as a vote.
                let Some(memo) = memo.filter(|memo| memo.passes(&run.policy)) else {
                    brief.fresh.entry(*index).or_default().insert(digest.clone());
                    continue;
                };
                cover(plan, *index, &memo.ballot);
                let new = || Remembered { reviewer: brief.blank.reviewer.clone(), memo: memo.clone() };
                let findings = &mut remembered.entry(memo.ballot.clone()).or_insert_with(new).memo.opinion.findings;
                for finding in memo.opinion.findings {
                    if !findings.contains(&finding) {
                        findings.push(finding);
                    }
                }
            }
        }
        Ok(())
    }

    /// Has the blocker's file read again, if it isn't anyway. Its remembered answer still counts.
    pub(super) fn reread(&self, change: &Change, blocker: &OpenBlocker, briefs: &mut [Brief]) {
        let Some(index) = change.files.iter().position(|file| file.path == blocker.path) else { return };
        let readers = briefs.iter_mut().filter(|brief| brief.files.contains(&index));
        if let Some(brief) = readers.min_by_key(|brief| brief.blank.reviewer != blocker.reviewer) {
            let digests = || change.files[index].piece_digests(self.settings.shard_bytes).into_iter().collect();
            brief.fresh.entry(index).or_insert_with(digests);
        }
    }
}

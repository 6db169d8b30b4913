//! An answer is reused only for the same request, as in a build cache. So a remembered pass is one that a fresh review
//! would have been given. Its look-ups are served again to see that they give the same, which takes no model call.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use gavel_pipeline::{Envelope, Failure, Stage, Step, Table};
use gavel_records::{Batch, FAN_OUT, LookUpOrder, LookedAt, Memo, Run, Served};
use gavel_verdict::{Vote, undecided_vote};

use crate::shards::Shard;

/// Gives each shard its remembered answer, if it has one. After a hand-over, `lookup` has the run planned again.
pub(crate) async fn reuse_answers(table: &Table, run: &Run, mut shards: Vec<&mut Shard>) -> Result<Step<()>, Failure> {
    let mut unsure: Vec<(usize, Vec<Memo>)> = Vec::new();
    let requests: Vec<_> = shards.iter().map(|shard| shard.task.request()).collect();
    let mut remembered = Vec::new();
    for requests in requests.chunks(FAN_OUT) {
        remembered.extend(try_join_all(requests.iter().map(|request| Memo::list(table, run, request))).await?);
    }
    for (index, (shard, mut memos)) in shards.iter_mut().zip(remembered).enumerate() {
        // A policy that has become stricter may no longer take the answer as a vote.
        memos.retain(|memo| undecided_vote(&memo.opinion.reply, &run.policy) == Vote::Go);
        let holds = |memo: &&Memo| memo.looked_at.is_empty() || (memo.tree.is_some() && memo.tree == shard.task.tree);
        shard.memo = memos.iter().find(holds).cloned();
        unsure.extend(shard.memo.is_none().then_some((index, memos)));
    }
    let looked_at = unsure.iter().flat_map(|(_, memos)| memos).flat_map(|memo| &memo.looked_at);
    let batches: BTreeSet<Batch> = looked_at.map(|then| then.batch.clone()).collect();
    if batches.is_empty() {
        return Ok(Step::Done(()));
    }
    let again = Envelope::nudge(Stage::Dispatch, &run.id);
    let served = match LookUpOrder::place(table, &again, batches.into_iter().collect()).await? {
        Step::Done(served) => served,
        Step::HandOver(order) => return Ok(Step::HandOver(order)),
    };
    let now: BTreeMap<_, _> = served.iter().map(Served::looked_at).map(|now| (now.batch, now.digest)).collect();
    let is_same = |then: &LookedAt| now.get(&then.batch) == Some(&then.digest);
    for (index, memos) in unsure {
        shards[index].memo = memos.into_iter().find(|memo| memo.looked_at.iter().all(is_same));
    }
    Ok(Step::Done(()))
}

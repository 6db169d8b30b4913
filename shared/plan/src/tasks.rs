//! Turns the shards that no answer covers into calls, and prices and stores those.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

use futures::future::try_join_all;
use gavel_ask::Meter;
use gavel_change::{Change, Piece, Side};
use gavel_ledger::{Earlier, Mention, View};
use gavel_pipeline::{Failure, Retention, TaskId};
use gavel_records::{Assignment, FAN_OUT, Plan, PlannedTask, Remembered, Task};
use gavel_verdict::{Obstacle, Reading};

use crate::planner::Planning;
use crate::shards::{Shard, Workload};

/// Half as many replies as an answer can hold, so that it has room for fixes that name two files.
const QUESTIONS_PER_CALL: usize = 30;
/// For the estimate that refuses a review which could not be paid for in full.
pub(crate) const BYTES_PER_TOKEN: usize = 4;
const ANSWER_TOKENS: u64 = 300;

impl Planning<'_> {
    /// Also records in the plan which files each answer covers, whether it is remembered or still to come.
    pub async fn tasks(
        &self,
        (change, view): (&Change, &View<'_>),
        workloads: &[Workload],
        shards: Vec<Shard>,
        plan: &mut Plan,
    ) -> Result<Vec<Task>, Failure> {
        let mut files: HashMap<&str, Vec<usize>> = HashMap::new();
        change.files.iter().enumerate().for_each(|(index, file)| files.entry(&file.path).or_default().push(index));
        let file_of = |piece: &Piece| files[piece.path.as_str()][piece.edit.saturating_sub(1) as usize];
        let (mut tasks, mut large_files) = (Vec::new(), HashMap::new());
        for Shard { workload, mut task, memo } in shards {
            // An answer covers only the files of its own workload. An extra call for questions may also show another
            // reviewer's files, and the `intent` reviewer covers none.
            let covered = task.pieces.iter().filter(|_| task.texts.is_empty()).map(file_of);
            let covered: Vec<_> =
                covered.filter(|file| workloads[workload].files.binary_search(file).is_ok()).collect();
            if let Some(memo) = memo {
                covered.iter().for_each(|file| plan.cover(*file, &memo.ballot));
                plan.note_lead(&task, &memo.ballot);
                plan.remembered.push(Remembered { reviewer: task.reviewer, memo });
                continue;
            }
            for piece in &task.pieces {
                let file = &change.files[file_of(piece)];
                if piece.parts == 1 {
                    task.files.push(file.clone());
                    task.hunks.extend(view.hunks_in(&file.path).cloned());
                    continue;
                }
                if let Entry::Vacant(slot) = large_files.entry(file_of(piece)) {
                    slot.insert((
                        self.table.save(file, Retention::Source).await?,
                        file.excerpts(self.settings.shard_bytes),
                    ));
                }
                let (whole, excerpts) = &large_files[&file_of(piece)];
                let excerpt = &excerpts[piece.part as usize - 1];
                let starts: Vec<_> = excerpt.hunks().iter().map(|hunk| hunk.new_start).collect();
                let shown =
                    view.hunks_in(&file.path).filter(|span| starts.iter().any(|at| span.distance(Side::New, *at) <= 1));
                task.hunks.extend(shown.cloned());
                task.files.push(excerpt.clone());
                task.large_files.extend(Some(*whole).filter(|whole| !task.large_files.contains(whole)));
            }
            for task in with_few_questions(task) {
                let id = PlannedTask::nth(&self.run.id, tasks.len());
                covered.iter().for_each(|file| plan.cover(*file, &id));
                plan.note_lead(&task, &id);
                tasks.push(task);
            }
        }
        Ok(tasks)
    }

    /// Stores all the tasks, or none if the budget can't pay for them all.
    pub async fn store_if_affordable(&self, tasks: Vec<Task>, plan: &mut Plan) -> Result<(), Failure> {
        let (table, run) = (self.table, self.run);
        let ids = (0..tasks.len()).map(|index| PlannedTask::nth(&run.id, index));
        if let Some(why) = (Meter { table, run }).refusal(self.estimate(&tasks)).await? {
            plan.obstacles.push(Obstacle::BudgetSpent(why));
            let unpaid: HashSet<String> = ids.map(|id| id.to_string()).collect();
            for part in &mut plan.parts {
                if matches!(&part.reading, Reading::Routed(ballots) if ballots.iter().any(|id| unpaid.contains(id))) {
                    part.reading = Reading::Unread("the budget has no room for it".into());
                }
            }
            return Ok(());
        }
        let mut tasks = ids.zip(tasks).peekable();
        while tasks.peek().is_some() {
            plan.tasks.extend(try_join_all(tasks.by_ref().take(FAN_OUT).map(|(id, task)| self.store(id, task))).await?);
        }
        Ok(())
    }

    fn estimate(&self, tasks: &[Task]) -> u64 {
        let cost = |task: &Task| {
            let bytes = task.system.len() + task.pieces.iter().map(|piece| piece.text.len()).sum::<usize>();
            let input = (bytes / BYTES_PER_TOKEN) as u64;
            let usage = gavel_model::Usage { input, output: ANSWER_TOKENS, ..Default::default() };
            self.settings.prices.cost(&task.models.first()?.parse().ok()?, &usage)
        };
        tasks.iter().filter_map(cost).sum()
    }

    async fn store(&self, id: TaskId, task: Task) -> Result<PlannedTask, Failure> {
        let reviewer = task.reviewer.clone();
        Ok(PlannedTask { id, reviewer, payload: self.table.save(&Assignment::Review(task), Retention::Source).await? })
    }
}

/// Splits a task with too many questions into several calls on the same pieces. Each is told of the findings that the
/// others ask about.
fn with_few_questions(task: Task) -> Vec<Task> {
    let ids: std::collections::BTreeSet<_> = task.questions().map(|earlier| earlier.id).collect();
    if ids.len() <= QUESTIONS_PER_CALL {
        return vec![task];
    }
    let calls: BTreeMap<_, _> = ids.iter().enumerate().map(|(index, id)| (*id, index / QUESTIONS_PER_CALL)).collect();
    let nth = |call: usize| {
        let told = |earlier: &Earlier| match calls.get(&earlier.id) {
            Some(other) if *other != call => Earlier { mention: Mention::Known, ..earlier.clone() },
            _ => earlier.clone(),
        };
        Task { earlier: task.earlier.iter().map(told).collect(), ..task.clone() }
    };
    (0..ids.len().div_ceil(QUESTIONS_PER_CALL)).map(nth).collect()
}

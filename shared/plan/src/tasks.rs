//! Packs the pieces that no answer covers into calls, and prices and stores those.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use gavel_change::{Change, Piece, shard};
use gavel_ids::Digest;
use gavel_pipeline::{Failure, Retention, TaskId};
use gavel_records::{Assignment, ChangeVersion, PlannedTask, Task};

use crate::planner::Planning;
use crate::questions::Questions;
use crate::workload::Workload;

const OTHER_PATHS_BYTES: usize = 400;
/// Half of what an answer can hold, so that it has room for new findings too.
const QUESTIONS_PER_CALL: usize = 30;
/// For the estimate that refuses a review which could not be paid for in full.
pub(crate) const BYTES_PER_TOKEN: usize = 4;
const ANSWER_TOKENS: u64 = 300;
/// For a partial review, which can't tell an edit that was undone from one that is outside its view.
const PART_OF_MORE: &str = "(there may be more, since this is only part of a larger change)";
const MAY_STILL_BE_THERE: &str = "Only part of the change is under review now, so these edits may still be in place.\n";

impl Planning<'_> {
    /// Also records in the plan which files each task covers.
    pub async fn tasks(&mut self, workloads: Vec<Workload>, mut questions: Questions) -> Result<Vec<Task>, Failure> {
        let (change, shard_bytes) = (&*self.change, self.settings.shard_bytes);
        let (mut tasks, mut large_files, version) = (Vec::new(), HashMap::new(), ChangeVersion::of(change));
        let is_partial = self.run.target.part().is_some();
        let paths: HashSet<&str> = change.files.iter().map(|file| file.path.as_str()).collect();
        let is_in_view = |path: &str| !is_partial || paths.contains(path);
        for workload in workloads {
            let (pieces, owners) = fresh_pieces(change, &workload, shard_bytes);
            for pieces in shard(pieces, shard_bytes) {
                let mut task = Task { change: self.plan.change, version: version.clone(), ..workload.blank.clone() };
                let (mut owned, mut asked) = (BTreeSet::new(), BTreeMap::new());
                for Piece { digest, part, parts, .. } in &pieces {
                    owned.extend(owners[digest].iter().map(|index| (*index, *part as usize, *parts)));
                    asked.extend(questions.remove(&(task.reviewer.clone(), digest.clone())).unwrap_or_default());
                    task.known.extend(workload.known.get(digest).into_iter().flatten().cloned());
                }
                for &(index, part, parts) in &owned {
                    let file = &change.files[index];
                    if parts == 1 {
                        task.files.push(file.clone());
                        continue;
                    }
                    if let Entry::Vacant(slot) = large_files.entry(index) {
                        let whole = self.table.save(file, Retention::Source).await?;
                        slot.insert((whole, file.excerpts(shard_bytes)));
                    }
                    let (whole, excerpts) = &large_files[&index];
                    task.files.push(excerpts[part - 1].clone());
                    if !task.large_files.contains(whole) {
                        task.large_files.push(*whole);
                    }
                }
                let (mut other_paths, mut withdrawn) =
                    (other_paths(change, &pieces), workload.withdrawn(&pieces, is_in_view));
                if is_partial {
                    other_paths = format!("{} {PART_OF_MORE}", other_paths.trim_end()).trim_start().into();
                    withdrawn += if withdrawn.is_empty() { "" } else { MAY_STILL_BE_THERE };
                }
                let task = Task { other_paths, withdrawn, pieces, ..task };
                let asked: Vec<_> = asked.into_values().collect();
                let calls = asked.len().div_ceil(QUESTIONS_PER_CALL).max(1);
                for (call, task) in std::iter::repeat_n(task, calls).enumerate() {
                    let id = PlannedTask::nth(&self.run.id, tasks.len());
                    owned.iter().for_each(|(index, ..)| self.plan.cover(*index, &id));
                    let questions = asked.chunks(QUESTIONS_PER_CALL).nth(call).unwrap_or_default().to_vec();
                    tasks.push(Task { questions, ..task });
                }
            }
        }
        Ok(tasks)
    }

    pub fn estimate(&self, tasks: &[Task]) -> u64 {
        let cost = |task: &Task| {
            let bytes = task.system.len() + task.pieces.iter().map(|piece| piece.text.len()).sum::<usize>();
            let input = (bytes / BYTES_PER_TOKEN) as u64;
            let usage = gavel_model::Usage { input, output: ANSWER_TOKENS, ..Default::default() };
            self.settings.prices.cost(&task.models.first()?.parse().ok()?, &usage)
        };
        tasks.iter().filter_map(cost).sum()
    }

    pub async fn store(&self, id: TaskId, task: Task) -> Result<PlannedTask, Failure> {
        let reviewer = task.reviewer.clone();
        Ok(PlannedTask { id, reviewer, payload: self.table.save(&Assignment::Review(task), Retention::Source).await? })
    }
}

/// Also returns the files that have each piece. A series of patches can make the same edit twice.
fn fresh_pieces(change: &Change, workload: &Workload, shard_bytes: usize) -> (Vec<Piece>, HashMap<Digest, Vec<usize>>) {
    let (mut pieces, mut owners) = (Vec::new(), HashMap::<_, Vec<_>>::new());
    let numbers = change.edit_numbers();
    for (index, fresh) in &workload.fresh {
        for piece in change.files[*index].pieces(shard_bytes).into_iter().filter(|it| fresh.contains(&it.digest)) {
            owners.entry(piece.digest.clone()).or_default().push(*index);
            pieces.push(piece.numbered(numbers[*index]));
        }
    }
    (pieces, owners)
}

/// Tells a reviewer what else changed, so that it doesn't ask for a test or a doc that is there.
fn other_paths(change: &Change, shown: &[Piece]) -> String {
    let shown: HashSet<&str> = shown.iter().map(|piece| piece.path.as_str()).collect();
    let mut text = String::new();
    for (listed, file) in change.files.iter().filter(|file| !shown.contains(file.path.as_str())).enumerate() {
        if text.len() + file.path.len() > OTHER_PATHS_BYTES {
            return format!("{text}and {} more", change.files.len() - shown.len() - listed);
        }
        text += &format!("{:?} ", file.path);
    }
    text
}

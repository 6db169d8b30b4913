//! Cuts each reviewer's files into shards. They are a pure function of the change, whatever is remembered.

use std::collections::{BTreeMap, HashMap, HashSet};

use gavel_change::{Change, Piece, shard};
use gavel_records::{Memo, Task};

pub(crate) const OTHER_PATHS_BYTES: usize = 400;
/// Stands in for the paths in a reviewer's other shards. Listing them would make each request depend on all the others.
const OTHER_SHARDS: &str = "other files";

/// One reviewer with one set of authority docs, and the files that it reads with them.
pub(crate) struct Workload {
    /// Everything but the shard.
    pub template: Task,
    /// Indexes into the change's files.
    pub files: Vec<usize>,
}

pub(crate) struct Shard {
    /// The index of its workload.
    pub workload: usize,
    pub task: Task,
    /// The answer that is used again, in place of a call.
    pub memo: Option<Memo>,
}

impl Shard {
    pub fn new(workload: usize, template: &Task, pieces: Vec<Piece>, other_paths: String) -> Self {
        Self { workload, task: Task { pieces, other_paths, ..template.clone() }, memo: None }
    }
}

/// `whole` also has the edits that a review of some paths leaves out.
pub(crate) fn shards(change: &Change, whole: &Change, workloads: &[Workload], shard_bytes: usize) -> Vec<Shard> {
    let (numbers, mut cut) = (change.edit_numbers(), BTreeMap::<usize, Vec<Piece>>::new());
    let mut shards = Vec::new();
    for (index, Workload { template, files }) in workloads.iter().enumerate() {
        let mut pieces = Vec::new();
        for &file in files {
            let of_file = || change.files[file].pieces(shard_bytes).into_iter().map(|it| it.numbered(numbers[file]));
            pieces.extend_from_slice(cut.entry(file).or_insert_with(|| of_file().collect()));
        }
        let new = |pieces| Shard::new(index, template, pieces, OTHER_SHARDS.into());
        shards.extend(shard(pieces, shard_bytes).into_iter().map(new));
    }
    let mut counts: HashMap<String, usize> = HashMap::new();
    shards.iter().for_each(|shard| *counts.entry(shard.task.reviewer.clone()).or_default() += 1);
    for Shard { task, .. } in shards.iter_mut().filter(|shard| counts[&shard.task.reviewer] == 1) {
        task.other_paths = other_paths(whole, &task.pieces, OTHER_PATHS_BYTES);
    }
    shards
}

/// Tells a reviewer what else changed, so that it doesn't ask for a test or a doc that is there.
pub(crate) fn other_paths(change: &Change, shown: &[Piece], most_bytes: usize) -> String {
    let shown: HashSet<&str> = shown.iter().map(|piece| piece.path.as_str()).collect();
    let mut text = String::new();
    for file in change.files.iter().filter(|file| !shown.contains(file.path.as_str())) {
        if text.len() + file.path.len() > most_bytes {
            return format!("{text}and more");
        }
        text += &format!("{:?} ", file.path);
    }
    text
}

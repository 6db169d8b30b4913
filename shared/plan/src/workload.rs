//! One reviewer with one set of authority docs, and what it must read with them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use gavel_change::{Change, FileChange, LineKind, Piece};
use gavel_ids::Digest;
use gavel_pipeline::TaskId;
use gavel_records::Task;

use crate::differences::{Differences, Version};

const WITHDRAWN_BYTES: usize = 3_000;
const WITHDRAWN_LINE_BYTES: usize = 200;

#[derive(Default)]
pub(crate) struct Workload {
    /// Its index in the panel.
    pub reviewer: usize,
    /// Everything but the shard.
    pub blank: Task,
    /// Sorted.
    pub files: Vec<usize>,
    /// The files that need a call, each with the digests of the pieces that do.
    pub fresh: BTreeMap<usize, HashSet<Digest>>,
    /// By piece, the answers that the plan already has.
    pub known: HashMap<Digest, Vec<TaskId>>,
    /// By piece, the indexes of the revisions that its latest answer did not survive.
    pub causes: HashMap<Digest, Vec<usize>>,
    pub revisions: Vec<Revision>,
}

/// How one file differs from a version that was read before.
pub(crate) struct Revision {
    path: String,
    /// Its pieces that the earlier version lacked, by file and digest.
    pieces: Vec<(usize, Digest)>,
    withdrawn: Vec<String>,
}

impl Workload {
    /// Records a revision for each edit, and returns the index of the first.
    pub fn note(&mut self, differences: &Differences, then: &Version, change: &Change, shard_bytes: usize) -> usize {
        let first = self.revisions.len();
        let mut by_path: HashMap<&str, Vec<usize>> = HashMap::new();
        self.files.iter().for_each(|file| by_path.entry(&change.files[*file].path).or_default().push(*file));
        let digests = |file: &FileChange| file.piece_digests(shard_bytes);
        for edit in &differences.edits {
            let old: HashSet<Digest> =
                then.get(edit.path).into_iter().flatten().flat_map(|file| digests(file.0)).collect();
            let files = by_path.get(edit.path).into_iter().flatten();
            let pieces = files.flat_map(|file| digests(&change.files[*file]).into_iter().map(|digest| (*file, digest)));
            let withdrawn = edit.withdrawn.iter().map(|line| {
                let verb = if line.kind == LineKind::Added { "no longer adds" } else { "no longer removes" };
                let text = line.text.trim();
                format!("{:?} {verb}: {:?}\n", edit.path, &text[..text.floor_char_boundary(WITHDRAWN_LINE_BYTES)])
            });
            self.revisions.push(Revision {
                path: edit.path.into(),
                pieces: pieces.filter(|(_, digest)| edit.is_rebase || !old.contains(digest)).collect(),
                withdrawn: withdrawn.collect(),
            });
        }
        first
    }

    /// Has a revision read along with the pieces that it bears on, even if it has an answer of its own.
    pub fn read_beside(&mut self, revision: usize) {
        for (file, digest) in std::mem::take(&mut self.revisions[revision].pieces) {
            self.fresh.entry(file).or_default().insert(digest);
        }
    }

    /// The lines that have left these pieces' files, or the files that they are read again for.
    pub fn withdrawn(&self, pieces: &[Piece], is_in_view: impl Fn(&str) -> bool) -> String {
        let paths: HashSet<&str> = pieces.iter().map(|piece| piece.path.as_str()).collect();
        let causes: BTreeSet<usize> =
            pieces.iter().filter_map(|piece| self.causes.get(&piece.digest)).flatten().copied().collect();
        let own = self.revisions.iter().filter(|revision| paths.contains(revision.path.as_str()));
        let lines = causes
            .iter()
            .map(|cause| &self.revisions[*cause])
            .filter(|revision| is_in_view(&revision.path))
            .chain(own)
            .flat_map(|revision| &revision.withdrawn);
        let (mut text, mut seen) = (String::new(), HashSet::new());
        for line in lines.filter(|line| seen.insert(*line)) {
            if text.len() + line.len() > WITHDRAWN_BYTES {
                return text + "and more\n";
            }
            text += line;
        }
        text
    }
}

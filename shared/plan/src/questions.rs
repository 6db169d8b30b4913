//! Chooses the call in which each earlier finding is mentioned. These are guesses, so they decide no pass or block.
//!
//! A question goes with the shard that has the finding's code. If that shard's answer is remembered, the finding's own
//! piece gets a call to itself, with as much of what has changed since as fits.

use std::collections::{BTreeMap, HashMap};

use gavel_change::{Change, Piece, Side, shard};
use gavel_ledger::{Earlier, Mention, Recalled};

use gavel_verdict::is_text;

use crate::shards::{OTHER_PATHS_BYTES, Shard, Workload, other_paths};

/// A piece, by the index of its shard and its own index there.
type PieceIndex = (usize, usize);

pub(crate) struct Questions<'a> {
    pub change: &'a Change,
    /// A question needs a workload, even one with no files. It uses its reviewer's, or else the first.
    pub workloads: &'a [Workload],
    pub shard_bytes: usize,
}

impl Questions<'_> {
    pub fn place(&self, shards: &mut Vec<Shard>, earlier: &[(Recalled, Mention)]) {
        let mut by_path: HashMap<String, Vec<PieceIndex>> = HashMap::new();
        for (index, shard) in shards.iter().enumerate() {
            for (at, piece) in shard.task.pieces.iter().enumerate() {
                by_path.entry(piece.path.clone()).or_default().push((index, at));
            }
        }
        let mut extra: BTreeMap<usize, Vec<(Option<PieceIndex>, Earlier)>> = BTreeMap::new();
        for (one, mention) in earlier {
            let is_on_text = is_text(&one.finding.reported.path);
            let locations = if is_on_text {
                (0..shards.len()).map(|index| (index, 0)).collect()
            } else {
                locations(one, shards, &by_path)
            };
            let is_question = matches!(mention, Mention::Owned(_) | Mention::Resembles);
            let is_raisers = |at: &PieceIndex| shards[at.0].task.reviewer == one.finding.reviewer;
            let location = locations.iter().copied().min_by_key(|at| !is_raisers(at));
            let workload =
                location.map_or_else(|| self.workload_of(&one.finding.reviewer), |at| Some(shards[at.0].workload));
            let is_read = |index: &usize| Some(shards[*index].workload) == workload && shards[*index].memo.is_none();
            let asked = location.map_or_else(|| (0..shards.len()).find(is_read), |at| Some(at.0).filter(is_read));
            for index in locations.iter().map(|at| at.0).chain(asked).collect::<std::collections::BTreeSet<_>>() {
                let told = if is_question && Some(index) != asked { Mention::None } else { mention.clone() };
                shards[index].task.earlier.push(one.earlier(told));
            }
            // Only an owned finding gets an extra call. If the change merely resembles it, the remembered answer has
            // already passed that line.
            if let (None, Some(workload), Mention::Owned(_)) = (asked, workload, mention) {
                extra.entry(workload).or_default().push((location, one.earlier(mention.clone())));
            }
        }
        for (workload, questions) in extra {
            let calls = self.calls_for(workload, questions, shards, &by_path);
            shards.extend(calls);
        }
    }

    fn workload_of(&self, reviewer: &str) -> Option<usize> {
        let own = self.workloads.iter().position(|workload| workload.template.reviewer == reviewer);
        own.or((!self.workloads.is_empty()).then_some(0))
    }

    fn calls_for(
        &self,
        workload: usize,
        questions: Vec<(Option<PieceIndex>, Earlier)>,
        shards: &[Shard],
        by_path: &HashMap<String, Vec<PieceIndex>>,
    ) -> Vec<Shard> {
        let piece = |at: &PieceIndex| &shards[at.0].task.pieces[at.1];
        let own: BTreeMap<PieceIndex, Piece> =
            questions.iter().filter_map(|(at, _)| Some(((*at)?, piece(at.as_ref()?).clone()))).collect();
        let mut groups = shard(own.into_values().collect(), self.shard_bytes);
        groups.resize(groups.len().max(1), Vec::new());
        let call = |(index, mut pieces): (usize, Vec<Piece>)| {
            let is_here =
                |(at, _): &&(Option<PieceIndex>, Earlier)| at.map_or(index == 0, |at| pieces.contains(piece(&at)));
            let asked: Vec<_> = questions.iter().filter(is_here).collect();
            let changed = asked.iter().flat_map(|(_, earlier)| match &earlier.mention {
                Mention::Owned(changed) => changed.as_slice(),
                _ => &[],
            });
            let first_shard = shards.iter().position(|shard| shard.workload == workload);
            let beside = asked.iter().filter_map(|(at, _)| at.map(|at| at.0).or(first_shard));
            let beside =
                beside.collect::<std::collections::BTreeSet<_>>().into_iter().flat_map(|it| &shards[it].task.pieces);
            let mut room = self.shard_bytes.saturating_sub(pieces.iter().map(|piece| piece.size).sum());
            for more in changed.filter_map(|path| by_path.get(path)).flatten().map(piece).chain(beside) {
                if more.size <= room && !pieces.iter().any(|piece| piece.digest == more.digest) {
                    room -= more.size;
                    pieces.push(more.clone());
                }
            }
            let pieces = shard(pieces, usize::MAX).concat();
            let other_paths = other_paths(self.change, &pieces, OTHER_PATHS_BYTES);
            let mut call = Shard::new(workload, &self.workloads[workload].template, pieces, other_paths);
            call.task.earlier = asked.into_iter().map(|(_, earlier)| earlier.clone()).collect();
            call.task.earlier.extend(others_on(&call, shards));
            call
        };
        groups.into_iter().enumerate().map(call).collect()
    }
}

/// For each reviewer of the finding's file, the piece that has its line.
fn locations(one: &Recalled, shards: &[Shard], by_path: &HashMap<String, Vec<PieceIndex>>) -> Vec<PieceIndex> {
    let anchor = one.site.anchor.as_ref();
    let last = one.entry.unfixed().next().into_iter().flat_map(|sighting| sighting.site.paths());
    let mut paths = anchor.map(|anchor| &anchor.path).into_iter().chain(last).chain([&one.finding.reported.path]);
    let (side, line) = anchor.map_or((Side::New, one.finding.reported.line.unwrap_or(0)), |it| (it.side, it.line));
    let mut locations = BTreeMap::new();
    for &(index, at) in paths.find_map(|path| by_path.get(path)).into_iter().flatten() {
        let (old, new) = shards[index].task.pieces[at].starts;
        let location = locations.entry(shards[index].workload).or_insert((index, at));
        if (if side == Side::Old { old } else { new }) <= line {
            *location = (index, at);
        }
    }
    locations.into_values().collect()
}

/// The other findings on the files of an extra call for questions, so that the call doesn't report them as new.
fn others_on(call: &Shard, shards: &[Shard]) -> Vec<Earlier> {
    let mut others: BTreeMap<_, Earlier> = BTreeMap::new();
    let shares_a_piece = |shard: &&Shard| shard.task.pieces.iter().any(|piece| call.task.pieces.contains(piece));
    for earlier in shards.iter().filter(shares_a_piece).flat_map(|shard| &shard.task.earlier) {
        let path = earlier.site.anchor.as_ref().map(|anchor| &anchor.path);
        let is_shown = path.is_none_or(|path| call.task.pieces.iter().any(|piece| piece.path == *path));
        let mention = if earlier.mention == Mention::Known && is_shown { Mention::Known } else { Mention::None };
        others.insert(earlier.key.clone(), Earlier { mention, ..earlier.clone() });
    }
    call.task.earlier.iter().for_each(|asked| drop(others.remove(&asked.key)));
    others.into_values().collect()
}

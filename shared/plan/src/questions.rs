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
type At = (usize, usize);

pub(crate) struct Questions<'a> {
    pub change: &'a Change,
    /// Each reviewer that has raised one of the findings, or else the first, has one, though it may have no files.
    pub workloads: &'a [Workload],
    pub shard_bytes: usize,
}

impl Questions<'_> {
    pub fn place(&self, shards: &mut Vec<Shard>, earlier: &[(Recalled, Mention)]) {
        let mut by_path: HashMap<String, Vec<At>> = HashMap::new();
        for (index, shard) in shards.iter().enumerate() {
            for (at, piece) in shard.task.pieces.iter().enumerate() {
                by_path.entry(piece.path.clone()).or_default().push((index, at));
            }
        }
        let mut extra: BTreeMap<usize, Vec<(Option<At>, Earlier)>> = BTreeMap::new();
        for (one, mention) in earlier {
            let is_claim = is_text(&one.finding.reported.path);
            let homes = if is_claim {
                (0..shards.len()).map(|index| (index, 0)).collect()
            } else {
                homes(one, shards, &by_path)
            };
            let is_question = matches!(mention, Mention::Owned(_) | Mention::Resembles);
            let is_raisers = |at: &At| shards[at.0].task.reviewer == one.finding.reviewer;
            let home = homes.iter().copied().min_by_key(|at| !is_raisers(at));
            let workload =
                home.map_or_else(|| self.workload_of(&one.finding.reviewer), |at| Some(shards[at.0].workload));
            let is_read = |index: &usize| Some(shards[*index].workload) == workload && shards[*index].memo.is_none();
            let asked = home.map_or_else(|| (0..shards.len()).find(is_read), |at| Some(at.0).filter(is_read));
            for index in homes.iter().map(|at| at.0).chain(asked).collect::<std::collections::BTreeSet<_>>() {
                let told = if is_question && Some(index) != asked { Mention::None } else { mention.clone() };
                shards[index].task.earlier.push(one.earlier(told));
            }
            // A remembered answer has already passed the line that merely resembles a finding.
            if let (None, Some(workload), Mention::Owned(_)) = (asked, workload, mention) {
                extra.entry(workload).or_default().push((home, one.earlier(mention.clone())));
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
        questions: Vec<(Option<At>, Earlier)>,
        shards: &[Shard],
        by_path: &HashMap<String, Vec<At>>,
    ) -> Vec<Shard> {
        let piece = |at: &At| &shards[at.0].task.pieces[at.1];
        let own: BTreeMap<At, Piece> =
            questions.iter().filter_map(|(at, _)| Some(((*at)?, piece(at.as_ref()?).clone()))).collect();
        let mut groups = shard(own.into_values().collect(), self.shard_bytes);
        groups.resize(groups.len().max(1), Vec::new());
        let call = |(index, mut pieces): (usize, Vec<Piece>)| {
            let is_here = |(at, _): &&(Option<At>, Earlier)| at.map_or(index == 0, |at| pieces.contains(piece(&at)));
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
fn homes(one: &Recalled, shards: &[Shard], by_path: &HashMap<String, Vec<At>>) -> Vec<At> {
    let anchor = one.site.anchor.as_ref();
    let last = one.entry.unfixed().next().into_iter().flat_map(|sighting| sighting.site.paths());
    let mut paths = anchor.map(|anchor| &anchor.path).into_iter().chain(last).chain([&one.finding.reported.path]);
    let (side, line) = anchor.map_or((Side::New, one.finding.reported.line.unwrap_or(0)), |it| (it.side, it.line));
    let mut homes = BTreeMap::new();
    for &(index, at) in paths.find_map(|path| by_path.get(path)).into_iter().flatten() {
        let (old, new) = shards[index].task.pieces[at].starts;
        let home = homes.entry(shards[index].workload).or_insert((index, at));
        if (if side == Side::Old { old } else { new }) <= line {
            *home = (index, at);
        }
    }
    homes.into_values().collect()
}

/// The other findings on the files of a call that was made up for questions, so that it doesn't report them as new.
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

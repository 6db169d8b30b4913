//! Decides which remembered answers still count as votes. A finding is kept for as long as its piece is in the change,
//! but a pass depends on what was read beside the piece, and on what its look-ups were served.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

use futures::future::try_join_all;
use gavel_change::{Change, FileChange, is_light};
use gavel_ids::Digest;
use gavel_pipeline::{Failure, PayloadRef, Step, TaskId};
use gavel_records::{Assignment, Basis, ChangeVersion, FAN_OUT, Ledger, Memo, Remembered, finding_key};

use crate::differences::{Differences, Names, Version};
use crate::planner::Planning;
use crate::recheck::Recheck;
use crate::routing::Router;
use crate::workload::Workload;

/// How many of a piece's latest answers are compared with the change, if none was given on this very one.
const CANDIDATES: usize = 3;

/// What is remembered of one piece.
struct History {
    file: usize,
    digest: Digest,
    /// Newest first.
    memos: Vec<Memo>,
    /// Indexes of the memos that are worth comparing with the change, and of those that count as votes.
    candidates: Vec<usize>,
    counted: Vec<usize>,
}

impl History {
    fn bases(&self) -> impl Iterator<Item = &Basis> {
        self.candidates.iter().filter_map(|index| self.basis(*index))
    }

    fn basis(&self, index: usize) -> Option<&Basis> {
        self.memos[index].basis.as_ref()
    }
}

/// A version of the change, with the digest of each file.
struct Snapshot<'a> {
    change: &'a Change,
    digests: Vec<Digest>,
}

impl<'a> Snapshot<'a> {
    fn new(change: &'a Change) -> Self {
        Self { change, digests: change.files.iter().map(FileChange::digest).collect() }
    }

    fn read_by(&self, reviewer: usize, router: &Router) -> Version<'_> {
        let mut version = Version::new();
        for (file, digest) in self.change.files.iter().zip(&self.digests) {
            if router.route(file).1.contains(&reviewer) {
                version.entry(&file.path).or_default().push((file, digest));
            }
        }
        version
    }
}

impl Planning<'_> {
    /// Puts the answers that count, and the findings of the rest, in the plan. What they don't cover becomes fresh.
    pub async fn recall(
        &mut self,
        router: &Router<'_>,
        ledger: &Ledger,
        workloads: &mut [Workload],
    ) -> Result<Step<()>, Failure> {
        let version = ChangeVersion::of(self.change);
        let mut histories = Vec::new();
        for workload in workloads.iter() {
            histories.push(self.histories(&version, workload).await?);
        }
        let mut earlier: HashMap<[u8; 32], Option<Change>> = HashMap::new();
        for basis in histories.iter().flatten().flat_map(History::bases) {
            if let Entry::Vacant(slot) = earlier.entry(basis.change.sha256) {
                slot.insert(self.table.load_if_kept(&basis.change).await?);
            }
        }
        if !earlier.is_empty() {
            self.source.widen(self.change, &altered_paths(self.change, earlier.values().flatten())).await;
            let now = Snapshot::new(self.change);
            // In a fixed order, so that the same history always gives the same plan.
            for (payload, then) in earlier.iter().collect::<BTreeMap<_, _>>() {
                let Some(then) = then.as_ref().map(Snapshot::new) else { continue };
                for (workload, histories) in workloads.iter_mut().zip(&mut histories) {
                    let versions = [&then, &now].map(|snapshot| snapshot.read_by(workload.reviewer, router));
                    self.compare(payload, &versions, workload, histories).await?;
                }
            }
        }

        if let Step::HandOver(order) = self.recheck(&version, ledger, &mut histories).await? {
            return Ok(Step::HandOver(order));
        }

        let (mut counted, mut kept) = (BTreeMap::new(), BTreeMap::new());
        for (workload, histories) in workloads.iter_mut().zip(histories) {
            for mut history in histories {
                if history.counted.is_empty() {
                    workload.fresh.entry(history.file).or_default().insert(history.digest.clone());
                    let causes = workload.causes.get(&history.digest).cloned().unwrap_or_default();
                    causes.into_iter().for_each(|cause| workload.read_beside(cause));
                } else if !history.candidates.is_empty() {
                    workload.causes.remove(&history.digest);
                    history.counted = history.counted.iter().min().copied().into_iter().collect();
                }
                workload.known.insert(history.digest, history.memos.iter().map(|memo| memo.ballot.clone()).collect());
                for (index, memo) in history.memos.into_iter().enumerate() {
                    let is_exact = memo.basis.as_ref().is_some_and(|basis| basis.version.digest == version.digest);
                    let answer = Remembered { reviewer: workload.blank.reviewer.clone(), memo, is_exact };
                    if history.counted.contains(&index) {
                        self.plan.cover(history.file, &answer.memo.ballot);
                        join(&mut counted, answer);
                    } else if !answer.memo.opinion.findings.is_empty() {
                        join(&mut kept, answer);
                    }
                }
            }
        }
        (self.plan.remembered, self.plan.kept) = (counted.into_values().collect(), kept.into_values().collect());
        Ok(Step::Done(()))
    }

    /// Stops counting the answers whose look-ups now give something else.
    async fn recheck(
        &mut self,
        version: &ChangeVersion,
        ledger: &Ledger,
        histories: &mut [Vec<History>],
    ) -> Result<Step<()>, Failure> {
        let all = || histories.iter().flatten();
        let bases = all().flat_map(|history| history.counted.iter().filter_map(|index| history.basis(*index)));
        let remembered = all().flat_map(|history| &history.memos).flat_map(|memo| &memo.opinion.findings);
        let entered = ledger.entries.iter().map(|entry| (&entry.finding.reported, &entry.finding.evidence));
        let findings = remembered.map(|finding| (&finding.reported, &finding.evidence)).chain(entered);
        let looked_up =
            findings.filter(|(_, evidence)| evidence.is_looked_up()).map(|(reported, _)| reported).collect();
        let now = match Recheck::of(self.table, self.run, version, bases.collect(), looked_up).await? {
            Step::Done(now) => now,
            Step::HandOver(order) => return Ok(Step::HandOver(order)),
        };
        for History { memos, counted, .. } in histories.iter_mut().flatten() {
            counted.retain(|index| memos[*index].basis.as_ref().is_some_and(|basis| now.upholds(basis)));
            // Like a finding on a piece that has left the change, it now stands only in a ledger that has it.
            for (_, memo) in memos.iter_mut().enumerate().filter(|(index, _)| !counted.contains(index)) {
                let findings = &mut memo.opinion.findings;
                findings.retain(|one| !one.evidence.is_looked_up() || !now.gone.contains(&finding_key(&one.reported)));
            }
        }
        self.plan.gone = now.gone;
        Ok(Step::Done(()))
    }

    async fn histories(&self, version: &ChangeVersion, workload: &Workload) -> Result<Vec<History>, Failure> {
        let (table, run, blank) = (self.table, self.run, &workload.blank);
        let digests = |file: &usize| self.change.files[*file].piece_digests(self.settings.shard_bytes);
        let pieces: Vec<_> =
            workload.files.iter().flat_map(|file| digests(file).into_iter().map(|one| (*file, one))).collect();
        let (mut histories, prompt, intent) = (Vec::new(), blank.prompt_digest(), blank.intent_digest());
        for batch in pieces.chunks(FAN_OUT) {
            let lists = batch.iter().map(|(_, digest)| Memo::list(table, run, &blank.memory, digest));
            for ((file, digest), memos) in batch.iter().cloned().zip(try_join_all(lists).await?) {
                // A policy that has become stricter may no longer take the answer as a vote.
                let passes = (0..).zip(&memos).filter(|(_, memo)| memo.passes(&run.policy));
                let passes = passes.filter_map(|(index, memo)| Some((index, memo.basis.as_ref()?)));
                let passes =
                    passes.filter(|(_, basis)| basis.prompt == prompt && (intent.is_none() || basis.intent == intent));
                let (exact, others): (Vec<_>, Vec<_>) = passes.partition(|(_, basis)| basis.version == *version);
                let tried = if exact.is_empty() { CANDIDATES } else { 0 };
                let candidates = others.iter().take(tried).map(|(index, _)| *index).collect();
                let counted = exact.iter().map(|(index, _)| *index).collect();
                histories.push(History { file, digest, memos, candidates, counted });
            }
        }
        Ok(histories)
    }

    /// Counts each answer that was given on the earlier change `payload`, unless what differs since bears on its piece.
    async fn compare(
        &self,
        payload: &[u8; 32],
        [then, now]: &[Version<'_>; 2],
        workload: &mut Workload,
        histories: &mut [History],
    ) -> Result<(), Failure> {
        let is_given_on = |basis: &Basis| basis.change.sha256 == *payload;
        if !histories.iter().flat_map(History::bases).any(is_given_on) {
            return Ok(());
        }
        let (change, shard_bytes) = (&*self.change, self.settings.shard_bytes);
        let differences = Differences::between(then, now);
        let mut spread: HashMap<&str, usize> = HashMap::new();
        for name in now.values().flat_map(|files| Names::of(files.iter().map(|file| file.0)).all) {
            *spread.entry(name).or_default() += 1;
        }
        let left: Vec<usize> = (0..differences.edits.len()).filter(|edit| differences.edits[*edit].has_left).collect();
        let (mut shown, mut calls) = (HashMap::new(), HashMap::new());
        let causes = workload.note(&differences, then, change, shard_bytes);

        for history in histories {
            let path = change.files[history.file].path.as_str();
            for index in history.candidates.clone() {
                let Some(basis) = history.memos[index].basis.as_ref().filter(|basis| is_given_on(basis)) else {
                    continue;
                };
                let pieces = shown.entry(path).or_insert_with(|| shown_pieces(then, path, shard_bytes));
                let Some(piece) = pieces.get(&history.digest) else { continue };
                // A rebase may have put other names around the piece, which a fresh review would see.
                let rebased =
                    Some(&change.files[history.file]).filter(|now| piece.blob.is_some() && piece.blob != now.blob);
                let piece = Names::of([piece].into_iter().chain(rebased));
                let mut edits = differences.bearing_on(path, &piece, &spread);
                if !left.is_empty() {
                    if let Entry::Vacant(slot) = calls.entry(basis.task.sha256) {
                        slot.insert(self.paths_of_call(&basis.task).await?);
                    }
                    let beside = &calls[&basis.task.sha256];
                    let was_beside = |path: &str| beside.as_ref().is_none_or(|paths| paths.contains(path));
                    edits.extend(left.iter().filter(|edit| was_beside(differences.edits[**edit].path)));
                }
                if edits.is_empty() {
                    history.counted.push(index);
                } else if history.candidates.first() == Some(&index) {
                    let edits = edits.into_iter().map(|edit| causes + edit);
                    workload.causes.insert(history.digest.clone(), edits.collect());
                }
            }
        }
        Ok(())
    }

    /// `None` if the call's record has expired.
    async fn paths_of_call(&self, task: &PayloadRef) -> Result<Option<HashSet<String>>, Failure> {
        Ok(match self.table.load_if_kept(task).await? {
            Some(Assignment::Review(task)) => Some(task.pieces.into_iter().map(|piece| piece.path).collect()),
            _ => None,
        })
    }
}

/// What was shown of each piece at this path, by the piece's digest.
fn shown_pieces(version: &Version, path: &str, shard_bytes: usize) -> HashMap<Digest, FileChange> {
    let pieces = version.get(path).into_iter().flatten().flat_map(|&(file, _)| {
        let digests = file.piece_digests(shard_bytes);
        let shown = if digests.len() == 1 { vec![file.clone()] } else { file.excerpts(shard_bytes) };
        digests.into_iter().zip(shown)
    });
    pieces.collect()
}

/// The files whose surroundings a comparison needs: those that are not as they were in every earlier version.
fn altered_paths<'a>(change: &Change, earlier: impl Iterator<Item = &'a Change>) -> HashSet<String> {
    let mut altered = HashSet::new();
    for then in earlier {
        let blobs: HashSet<_> = then.files.iter().map(|file| (&file.path, &file.blob)).collect();
        let differs = |file: &&FileChange| !is_light(&file.path) && !blobs.contains(&(&file.path, &file.blob));
        altered.extend(change.files.iter().filter(differs).map(|file| file.path.clone()));
    }
    altered
}

/// An answer is remembered piece by piece, and is one ballot again here.
fn join(answers: &mut BTreeMap<TaskId, Remembered>, answer: Remembered) {
    let Some(whole) = answers.get_mut(&answer.memo.ballot) else {
        answers.insert(answer.memo.ballot.clone(), answer);
        return;
    };
    for finding in answer.memo.opinion.findings {
        if !whole.memo.opinion.findings.contains(&finding) {
            whole.memo.opinion.findings.push(finding);
        }
    }
}

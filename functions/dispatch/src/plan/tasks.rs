//! Turns routed files into calls. Every piece of every routed file ends under a remembered answer or a new task.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use futures::future::try_join_all;
use gavel_change::{Change, Piece, shard};
use gavel_model::prompt;
use gavel_pipeline::{Failure, PayloadRef, Retention, TaskId, digest};
use gavel_records::{Assignment, FAN_OUT, Memo, Meter, Plan, PlannedTask, Pull, Remembered, Run, Task, citations};
use gavel_verdict::{Obstacle, Reading, Reviewer};

use super::Planner;
use super::questions::ask_about_blockers;
use super::routing::{Router, is_light};
use super::standards::Shelf;
use crate::Source;

const MAX_SYSTEM_BYTES: usize = 400_000;
const OTHER_PATHS_BYTES: usize = 400;
/// For the estimate that refuses a review which could not be paid for in full.
const BYTES_PER_TOKEN: usize = 4;
const ANSWER_TOKENS: u32 = 300;

/// One reviewer with one set of authority docs, and the files that it reads with them.
struct Brief {
    /// Everything but the shard.
    blank: Task,
    files: Vec<usize>,
    /// Those of the files, with the digests of their pieces, that no remembered answer covers.
    fresh: BTreeMap<usize, HashSet<String>>,
}

impl Planner {
    pub(super) async fn assign(&self, run: &Run, source: &dyn Source, change: &mut Change) -> Result<Plan, Failure> {
        let (policy, pull) = (&run.policy, Pull::load(&self.table, &run.target).await?);
        let shelf = Shelf::read(source, policy, change).await?;
        let mut panel = policy.panel();
        panel.retain(|reviewer| reviewer.branches.is_empty() || reviewer.branches.matches(&run.base_branch));
        let router = Router { policy, attributes: &shelf.attributes, linked: source.linked(), panel: &panel };

        let mut plan = Plan::default();
        let mut briefs: BTreeMap<(usize, Vec<usize>), Brief> = BTreeMap::new();
        for (index, file) in change.files.iter().enumerate() {
            let (part, readers) = router.route(file);
            for reader in readers {
                let brief = |(reader, docs): &(usize, Vec<usize>)| self.brief(&panel[*reader], &shelf, docs, &pull);
                briefs.entry((reader, shelf.for_file(&part.names))).or_insert_with_key(brief).files.push(index);
            }
            plan.parts.push(part);
        }
        let mut briefs: Vec<Brief> = briefs.into_values().collect();
        if briefs.iter().any(|brief| brief.blank.system.len() > MAX_SYSTEM_BYTES) {
            let why = format!("the authority docs for a file are larger than {MAX_SYSTEM_BYTES} bytes");
            return Ok(Plan::blocked_by(Obstacle::OverLimit(why)));
        }

        let mut remembered = BTreeMap::new();
        for brief in &mut briefs {
            self.recall(run, change, brief, &mut plan, &mut remembered).await?;
        }
        plan.remembered = remembered.into_values().collect();
        let fresh = briefs.iter().flat_map(|brief| brief.fresh.keys()).map(|index| &change.files[*index].path);
        let wanted = fresh.filter(|path| !is_light(path)).cloned().collect();
        source.widen(change, &wanted).await;

        let mut tasks = Vec::new();
        let mut large_files = HashMap::new();
        for brief in briefs {
            self.shard(run, change, brief, &mut plan, &mut tasks, &mut large_files).await?;
        }
        if tasks.is_empty() {
            return Ok(plan);
        }
        ask_about_blockers(&self.table, run, &pull, change, &plan.remembered, &mut tasks).await?;
        // A budget never buys part of a review.
        if let Some(why) = (Meter { table: &self.table, run }).refusal(self.estimate(&tasks)).await? {
            plan.obstacles.push(Obstacle::BudgetSpent(why));
            let unpaid: HashSet<String> =
                (0..tasks.len()).map(|index| PlannedTask::nth(&run.id, index).to_string()).collect();
            for part in &mut plan.parts {
                if matches!(&part.reading, Reading::Routed(ballots) if ballots.iter().any(|id| unpaid.contains(id))) {
                    part.reading = Reading::Unread("the budget has no room for it".into());
                }
            }
            return Ok(plan);
        }
        let mut tasks = tasks.into_iter().enumerate().peekable();
        while tasks.peek().is_some() {
            let batch =
                tasks.by_ref().take(FAN_OUT).map(|(index, task)| self.store(PlannedTask::nth(&run.id, index), task));
            plan.tasks.extend(try_join_all(batch).await?);
        }
        Ok(plan)
    }

    fn brief(&self, reviewer: &Reviewer, shelf: &Shelf, docs: &[usize], pull: &Pull) -> Brief {
        let docs = shelf.docs(docs);
        let (system, models) = (prompt::system(reviewer, &docs), self.settings.models(reviewer));
        let approved = [("Acceptance criteria", &pull.spec), ("Plan", &pull.plan)];
        let approved = approved.into_iter().filter(|(_, stop)| !stop.approved_text.is_empty());
        let blank = Task {
            reviewer: reviewer.name.clone(),
            // The intent is left out: editing a plan must not be a way to have the same code judged again.
            memory: digest(&(&reviewer.name, &models, &system)),
            models,
            system,
            citations: citations(docs),
            pieces: Vec::new(),
            files: Vec::new(),
            large_files: Vec::new(),
            other_paths: String::new(),
            intent: approved.map(|(title, stop)| format!("{title}:\n{}\n", stop.approved_text)).collect(),
            questions: Vec::new(),
        };
        Brief { blank, files: Vec::new(), fresh: BTreeMap::new() }
    }

    async fn recall(
        &self,
        run: &Run,
        change: &Change,
        brief: &mut Brief,
        plan: &mut Plan,
        remembered: &mut BTreeMap<TaskId, Remembered>,
    ) -> Result<(), Failure> {
        let mut digests = Vec::new();
        for &index in &brief.files {
            digests.extend(
                change.files[index].pieces(self.settings.shard_bytes).into_iter().map(|piece| (index, piece.digest)),
            );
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

    async fn shard(
        &self,
        run: &Run,
        change: &Change,
        brief: Brief,
        plan: &mut Plan,
        tasks: &mut Vec<Task>,
        large_files: &mut HashMap<usize, PayloadRef>,
    ) -> Result<(), Failure> {
        let mut pieces: Vec<Piece> = Vec::new();
        let mut owners: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, digests) in &brief.fresh {
            for piece in change.files[*index].pieces(self.settings.shard_bytes) {
                if digests.contains(&piece.digest) {
                    owners.entry(piece.digest.clone()).or_default().push(*index);
                    pieces.push(piece);
                }
            }
        }
        for pieces in shard(pieces, self.settings.shard_bytes) {
            let id = PlannedTask::nth(&run.id, tasks.len());
            let owned =
                pieces.iter().flat_map(|piece| owners[&piece.digest].iter().map(|index| (*index, piece.parts > 1)));
            let mut task = brief.blank.clone();
            for (index, is_split) in owned.collect::<BTreeSet<_>>() {
                cover(plan, index, &id);
                match large_files.get(&index) {
                    Some(stored) => task.large_files.push(*stored),
                    None if is_split => {
                        let stored = self.table.save(&change.files[index], Retention::Source).await?;
                        large_files.insert(index, stored);
                        task.large_files.push(stored);
                    }
                    None => task.files.push(change.files[index].clone()),
                }
            }
            tasks.push(Task { other_paths: other_paths(change, &pieces), pieces, ..task });
        }
        Ok(())
    }

    fn estimate(&self, tasks: &[Task]) -> u64 {
        let cost = |task: &Task| {
            let bytes = task.system.len() + task.pieces.iter().map(|piece| piece.text.len()).sum::<usize>();
            let usage = gavel_model::Usage {
                input: (bytes / BYTES_PER_TOKEN) as u64,
                output: ANSWER_TOKENS.into(),
                ..Default::default()
            };
            self.settings.prices.cost(&task.models.first()?.parse().ok()?, &usage)
        };
        tasks.iter().filter_map(cost).sum()
    }

    async fn store(&self, id: TaskId, task: Task) -> Result<PlannedTask, Failure> {
        let reviewer = task.reviewer.clone();
        Ok(PlannedTask { id, reviewer, payload: self.table.save(&Assignment::Review(task), Retention::Source).await? })
    }
}

fn cover(plan: &mut Plan, file: usize, ballot: &TaskId) {
    if let Reading::Routed(ballots) = &mut plan.parts[file].reading
        && !ballots.iter().any(|id| id == ballot.as_str())
    {
        ballots.push(ballot.to_string());
    }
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

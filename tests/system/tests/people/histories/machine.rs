//! The stages that the command runs, over commits in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use gavel_aggregate::Aggregate;
use gavel_ask::Asker;
use gavel_change::Change;
use gavel_decide::Decide;
use gavel_ids::CommitSha;
use gavel_lookup::{Lookup, Trees};
use gavel_pipeline::{Delivery, Disposition, Envelope, Failure, Patience, Queue, Stage, Table, Worker, deliver};
use gavel_plan::{BaseEdit, History, LocalRun, Planner, QuotedFile, Source};
use gavel_records::{Batch, Run, Served, Withheld};
use gavel_review::Review;
use gavel_status::RunStatus;
use gavel_verdict::{Act, Excerpt, FindingId, LookUp, LookUpResult, Report};

use super::code::*;
use super::git::Commits;
use crate::scene::{MemoryQueue, MemoryStore, ScriptedModel, TestClock, default_settings};

/// What is selected for review.
#[derive(Clone)]
pub struct Checkout {
    pub commits: Commits,
    pub base: usize,
    pub head: usize,
    pub tree: Tree,
    pub selected: BTreeSet<usize>,
}

pub fn sha(commit: usize) -> CommitSha {
    format!("{commit:040}").into()
}

fn files(tree: &Tree) -> BTreeMap<String, (String, String)> {
    (0..MODULES).map(|module| (path(tree, module), (blob(tree, module), text(tree, module)))).collect()
}

impl Checkout {
    pub fn contains(&self) -> BTreeSet<usize> {
        &self.commits.ancestors(self.head) - &self.commits.ancestors(self.base)
    }
}

#[async_trait]
impl Source for Checkout {
    async fn change(&self) -> Result<Change, Failure> {
        Ok(change(&self.commits.tree(self.base), &self.tree, self.selected.iter().copied()))
    }

    async fn whole(&self) -> Result<Option<Change>, Failure> {
        Ok((self.selected.len() < MODULES).then(|| change(&self.commits.tree(self.base), &self.tree, 0..MODULES)))
    }

    fn history(&self) -> Option<&dyn History> {
        Some(self)
    }

    async fn quoted_file(&self, _run: &Run, _path: &str) -> Result<QuotedFile, Failure> {
        Ok(QuotedFile { reviewed: Some(PROOF.1.into()), on_branch: None })
    }

    async fn standard(&self, _path: &str) -> Result<Option<Vec<u8>>, Failure> {
        Ok(None)
    }

    fn linked(&self) -> &[String] {
        &[]
    }

    fn policy_links(&self) -> &[String] {
        &[]
    }
}

#[async_trait]
impl History for Checkout {
    async fn commits(&self, _run: &Run) -> Result<BTreeSet<CommitSha>, Failure> {
        Ok(self.contains().into_iter().map(sha).collect())
    }

    async fn base_edits(&self, earlier: &CommitSha) -> Result<BTreeMap<String, BaseEdit>, Failure> {
        let [then, now] =
            [earlier.parse().expect("a commit"), self.base].map(|commit| files(&self.commits.tree(commit)));
        let blob = |files: &BTreeMap<String, (String, String)>, path| files.get(path).map(|file| file.0.clone());
        let edits = then
            .keys()
            .chain(now.keys())
            .map(|it| (it.clone(), BaseEdit { then: blob(&then, it), now: blob(&now, it) }));
        Ok(edits.filter(|(_, edit)| edit.then != edit.now).collect())
    }

    async fn uncommitted(&self, _change: &Change) -> Result<BTreeSet<String>, Failure> {
        let head = self.commits.tree(self.head);
        let modules = (0..MODULES).filter(|module| head[*module] != self.tree[*module]);
        Ok(modules.flat_map(|module| [path(&head, module), path(&self.tree, module)]).collect())
    }

    async fn merged(&self, commits: BTreeSet<CommitSha>) -> Result<BTreeSet<CommitSha>, Failure> {
        Ok(&commits & &self.commits.ancestors(self.base).into_iter().map(sha).collect())
    }

    async fn base_texts(&self, paths: BTreeSet<String>) -> Result<BTreeMap<String, String>, Failure> {
        let mut files = files(&self.commits.tree(self.base));
        Ok(paths.into_iter().map(|path| (path.clone(), files.remove(&path).unwrap_or_default().1)).collect())
    }
}

#[async_trait]
impl Trees for Checkout {
    async fn of(&self, _run: &Run) -> Result<Arc<gavel_tree::Tree>, Failure> {
        Err(Failure::permanent("only searches are served"))
    }

    async fn serve(&self, _run: &Run, _withheld: Withheld, batches: Vec<Batch>) -> Result<Vec<Served>, Failure> {
        let search = |asked: &LookUp| {
            let LookUp::Search { text: wanted, .. } = asked else { panic!("the reviewer only searches") };
            let spots = (0..MODULES).flat_map(|module| SPOTS.map(|spot| (module, spot)));
            let lines = spots.map(|(module, spot)| Excerpt {
                path: path(&self.tree, module),
                first_line: 9 * spot as u32 + 1,
                lines: vec![line_in(&self.tree, module, spot)],
            });
            let excerpts = lines.filter(|excerpt| excerpt.lines[0].contains(wanted)).collect();
            LookUpResult { asked: asked.clone(), excerpts, names: Vec::new(), note: None }
        };
        let serve = |batch: Batch| Served {
            results: batch.look_ups.iter().map(search).collect(),
            batch,
            bytes: 0,
            unavailable: None,
            is_outage: false,
        };
        Ok(batches.into_iter().map(serve).collect())
    }
}

pub struct Machine {
    pub table: Table,
    pub model: Arc<ScriptedModel>,
    pub shard_bytes: usize,
    clock: Arc<TestClock>,
    queue: Arc<MemoryQueue>,
}

impl Machine {
    pub fn new(shard_bytes: usize) -> Self {
        let clock = Arc::new(TestClock::default());
        let (table, queue) =
            (Table::new(Arc::new(MemoryStore::default()), clock.clone()), MemoryQueue::new(clock.clone()));
        Self { table, model: Arc::default(), shard_bytes, clock, queue: Arc::new(queue) }
    }

    fn planner(&self, checkout: &Checkout) -> Planner {
        let (source, mut settings): (Arc<dyn Source>, _) = (Arc::new(checkout.clone()), default_settings());
        settings.shard_bytes = self.shard_bytes;
        Planner {
            table: self.table.clone(),
            queue: self.queue.clone(),
            settings: settings.into(),
            sources: Arc::new(source),
        }
    }

    /// With `killed_after`, the process ends after that many messages, and there is no report.
    pub async fn review(
        &self,
        checkout: &Checkout,
        run: LocalRun,
        killed_after: Option<usize>,
    ) -> (Run, Option<Report>) {
        self.clock.advance(Duration::from_secs(1));
        let run = self.planner(checkout).start(run).await.expect("a run");
        self.drain(checkout, killed_after.unwrap_or(usize::MAX)).await;
        self.queue.waiting().clear();
        let report = RunStatus::of(&self.table, &run).await.expect("a status").report;
        (run, report)
    }

    pub async fn waive(&self, checkout: &Checkout, run: &Run, id: FindingId) {
        let act = Act { operator: true, ..Act::default() };
        gavel_dispatch::waive(&self.table, run, id, act).await.expect("a waiver");
        self.revise(checkout, run).await;
    }

    pub async fn dispute(&self, checkout: &Checkout, run: &Run, id: FindingId) {
        let planner = self.planner(checkout);
        // It is refused after three lost appeals.
        if let Ok(dispute) = planner.appeals().dispute(run, id, Act::default(), None).await {
            self.drain(checkout, usize::MAX).await;
            let dispute =
                gavel_records::Dispute::load(&self.table, &run.target, &dispute.name).await.expect("a dispute");
            planner.appeals().rule(run, dispute, id).await.expect("a ruling");
            self.revise(checkout, run).await;
        }
    }

    async fn revise(&self, checkout: &Checkout, run: &Run) {
        self.queue.send(&[Envelope::nudge(Stage::Aggregate, &run.id)]).await.expect("a send");
        self.drain(checkout, usize::MAX).await;
    }

    async fn drain(&self, checkout: &Checkout, most: usize) {
        let (table, queue) = (|| self.table.clone(), || self.queue.clone());
        let asker = Arc::new(Asker { table: table(), model: self.model.clone(), prices: Default::default() });
        let workers: [&dyn Worker; 5] = [
            &self.planner(checkout),
            &Review {
                table: table(),
                queue: queue(),
                asker: asker.clone(),
                timeout: Duration::from_mins(14),
                locks: None,
            },
            &Lookup { table: table(), queue: queue(), trees: Arc::new(checkout.clone()) },
            &Aggregate { table: table(), queue: queue() },
            &Decide { table: table(), queue: queue(), asker, summary_model: None },
        ];
        for _ in 0..most {
            let Some(message) = Some(self.queue.waiting()).filter(|all| !all.is_empty()).map(|mut all| all.remove(0))
            else {
                break;
            };
            if let Some(worker) = workers.iter().find(|worker| worker.stage() == message.envelope.stage) {
                let delivery = Delivery { envelope: message.envelope, receives: 1 };
                assert_eq!(deliver(*worker, &*self.queue, &delivery, Patience::INTERACTIVE).await, Disposition::Done);
            }
        }
        assert_eq!(*self.queue.dead_letters(), []);
    }
}

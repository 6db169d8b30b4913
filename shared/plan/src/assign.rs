//! Assigns a change to its reviewers. Every piece of every routed file ends under a remembered answer or a new task.

use std::collections::{BTreeMap, BTreeSet};

use gavel_ask::{citations, prompt};
use gavel_change::{Change, is_light};
use gavel_ids::digest;
use gavel_ledger::{Mention, VersionId, View, Work};
use gavel_pipeline::{Failure, Retention, Step};
use gavel_records::{LOOK_UP_BYTES, Plan, Task, Withheld};
use gavel_verdict::Reviewer;

use crate::applicable::ApplicableStandards;
use crate::intent::intent_shards;
use crate::planner::Planning;
use crate::questions::Questions;
use crate::reuse::reuse_answers;
use crate::routing::Router;
use crate::shards::{Workload, shards};
use crate::unshown_parts;

/// Indexes of changed files, grouped by their reviewer's index in the panel and their authority docs' indexes.
type RoutedFiles = BTreeMap<(usize, Vec<usize>), Vec<usize>>;

impl Planning<'_> {
    pub async fn assign(&self, change: &mut Change) -> Result<Step<Plan>, Failure> {
        let (table, run, source, mut plan) = (self.table, self.run, self.source, Plan::default());
        let standards = ApplicableStandards::read(source, &run.policy, change).await?;
        let mut panel = run.policy.panel();
        panel.retain(|reviewer| reviewer.serves(&run.base_branch) && !reviewer.is_intent());
        let beside = source.whole().await?;
        let withheld = Withheld::by(beside.as_ref().unwrap_or(change), &run.policy);
        let routed = self.route(change, &panel, &standards, &withheld, &mut plan);
        let too_long =
            routed.iter().find_map(|((_, docs), files)| standards.over_limit(&change.files[files[0]].path, docs));
        if let Some(obstacle) = too_long {
            return Ok(Step::Done(Plan::blocked_by(obstacle)));
        }
        plan.without_look_ups = source.without_look_ups().filter(|_| run.policy.look_ups && !routed.is_empty());
        self.add_surroundings(change, &routed).await;

        let change = &*change;
        let whole = beside.as_ref().unwrap_or(change);
        let mut work = self.work(change, whole).await?;
        let blobs: Vec<_> = whole.files.iter().map(|file| &file.blob).collect();
        let tree = (!run.base.is_empty()).then(|| digest(&(&work.version, blobs, &run.policy.exempt)));
        let approved: String = table.load_if_whole(run.approved).await?.unwrap_or_default();
        let workload = |reviewer: &Reviewer, docs: &[usize], files| Workload {
            template: Task {
                tree: tree.clone(),
                approved: approved.clone(),
                ..self.template(reviewer, &standards, docs)
            },
            files,
        };
        let mut workloads: Vec<_> =
            routed.into_iter().map(|((one, docs), files)| workload(&panel[one], &docs, files)).collect();
        let (intent, planned) = self.intent(change).await?.unzip();
        plan.intent.clone_from(&planned);
        let texts = planned.as_ref().map(|planned| &planned.texts[..]);
        let mut of_intent = Vec::from_iter(intent.and_then(|it| self.intent_workload(&it, &plan, change.files.len())));
        of_intent.iter_mut().for_each(|workload| workload.template.tree.clone_from(&tree));
        let shard_bytes = self.settings.shard_bytes;
        let (mut shards, mut intent_shards) = (
            shards(change, whole, &workloads, shard_bytes),
            intent_shards(change, beside.as_ref(), &of_intent, shard_bytes),
        );
        withheld.record(table, run).await?;
        let all = shards.iter_mut().chain(&mut intent_shards).collect();
        if let Step::HandOver(order) = reuse_answers(table, run, all).await? {
            return Ok(Step::HandOver(order));
        }

        let (view, all) = (View::of(&change.files), shards.iter().chain(&intent_shards).collect::<Vec<_>>());
        let earlier = self.earlier_findings((change, whole, &view), &all, &mut work, texts, &mut plan).await?;
        let (intents_earlier, earlier): (Vec<_>, Vec<_>) = earlier.into_iter().partition(|it| it.0.entry.is_of_intent);
        if earlier.iter().any(|(_, mention)| matches!(mention, Mention::Owned(_))) {
            // A reviewer may be asked about its finding though it has nothing left to read.
            let docs = standards.for_file(&[String::new()]);
            workloads.extend(panel.iter().map(|reviewer| workload(reviewer, &docs, Vec::new())));
        }
        Questions { change, workloads: &workloads, shard_bytes }.place(&mut shards, &earlier);
        Questions { change, workloads: &of_intent, shard_bytes }.place(&mut intent_shards, &intents_earlier);
        shards.extend(intent_shards);
        let tasks = self.tasks((change, &view), &workloads, shards, &mut plan).await?;
        if !tasks.is_empty() {
            self.store_if_affordable(tasks, &mut plan).await?;
        }
        if let Some(whole) = &beside {
            plan.whole = Some(table.save(whole, Retention::Source).await?);
        }
        Ok(Step::Done(Plan { work: Some(work), ..plan }))
    }

    /// Chooses who reads each file, and adds every part of the change to the plan.
    fn route(
        &self,
        change: &Change,
        panel: &[Reviewer],
        standards: &ApplicableStandards,
        withheld: &Withheld,
        plan: &mut Plan,
    ) -> RoutedFiles {
        let router = Router {
            policy: &self.run.policy,
            withheld,
            attributes: &standards.attributes,
            linked: self.source.linked(),
            panel,
        };
        let mut routed = RoutedFiles::new();
        for (index, file) in change.files.iter().enumerate() {
            let (part, readers) = router.route(file);
            for reader in readers {
                routed.entry((reader, standards.for_file(&part.names))).or_default().push(index);
            }
            plan.parts.push(part);
        }
        plan.parts.extend(unshown_parts(change));
        routed
    }

    /// Adds the lines around the edits of each code file that a reviewer reads.
    async fn add_surroundings(&self, change: &mut Change, routed: &RoutedFiles) {
        let paths = routed.values().flatten().map(|index| change.files[*index].path.clone());
        let wanted = paths.filter(|path| !is_light(path)).collect();
        self.source.widen(change, &wanted).await;
    }

    async fn work(&self, change: &Change, whole: &Change) -> Result<Work, Failure> {
        let run = self.run;
        let head = Some(run.head.clone()).filter(|head| !run.base.is_empty() && *head != run.base);
        let uncommitted = match self.source.history().filter(|_| head.is_some()) {
            Some(history) => history.uncommitted(whole).await?,
            None => Default::default(),
        };
        let names = change.files.iter().flat_map(|file| file.names().map(str::to_owned));
        let only: Option<BTreeSet<String>> = (change.files.len() < whole.files.len()).then(|| names.collect());
        let edits = only.as_ref().map_or_else(|| whole.digest(), |only| digest(&(whole.digest(), only)));
        Ok(Work {
            version: VersionId { edits, base: run.base.clone() },
            only,
            is_partial: run.target.part().is_some(),
            branches: run.branches(),
            head,
            uncommitted,
            ..Work::default()
        })
    }

    fn template(&self, reviewer: &Reviewer, standards: &ApplicableStandards, docs: &[usize]) -> Task {
        let (docs, bare) = (standards.docs(docs), self.bare_task(reviewer));
        let system = prompt::system(reviewer, &docs);
        let system = if bare.look_up_bytes > 0 { prompt::with_look_ups(&system) } else { system };
        Task { system, citations: citations(docs), ..bare }
    }

    /// A task with the reviewer's models and limits, and no prompt yet.
    pub fn bare_task(&self, reviewer: &Reviewer) -> Task {
        let has_look_ups = self.run.policy.look_ups && self.source.without_look_ups().is_none();
        Task {
            reviewer: reviewer.name.clone(),
            models: self.settings.models(reviewer),
            effort: self.settings.efforts.choose(reviewer.effort),
            // A small shard size means a small context window, which look-ups must fit too.
            look_up_bytes: if has_look_ups { LOOK_UP_BYTES.min(self.settings.shard_bytes) } else { 0 },
            ..Task::default()
        }
    }
}

//! Assigns a change to its reviewers. Every piece of every routed file ends under a remembered answer or a new task.

use std::collections::{BTreeMap, HashSet};

use futures::future::try_join_all;
use gavel_ask::{Meter, citations, prompt};
use gavel_change::is_light;
use gavel_ids::digest;
use gavel_pipeline::{Failure, Retention, Step};
use gavel_records::{FAN_OUT, LOOK_UP_BYTES, Ledger, Plan, PlannedTask, Task, Withheld};
use gavel_verdict::{Obstacle, Reading, Reviewer};

use crate::applicable::ApplicableStandards;
use crate::planner::Planning;
use crate::routing::Router;
use crate::unshown_parts;
use crate::workload::Workload;

impl Planning<'_> {
    pub async fn assign(mut self) -> Result<Step<Plan>, Failure> {
        let (policy, source) = (&self.run.policy, self.source);
        let standards = ApplicableStandards::read(source, policy, self.change).await?;
        let mut panel = policy.panel();
        panel.retain(|reviewer| reviewer.serves(&self.run.base_branch));
        let router = Router { policy, attributes: &standards.attributes, linked: source.linked(), panel: &panel };

        // By reviewer, and by the authority docs that speak for them.
        let mut routed: BTreeMap<(usize, Vec<usize>), Vec<usize>> = BTreeMap::new();
        for (index, file) in self.change.files.iter().enumerate() {
            let (part, readers) = router.route(file);
            for reader in readers {
                routed.entry((reader, standards.for_file(&part.names))).or_default().push(index);
            }
            self.plan.parts.push(part);
        }
        self.plan.parts.extend(unshown_parts(self.change));
        let mut workloads = Vec::new();
        for ((reviewer, docs), files) in routed {
            if let Some(obstacle) = standards.over_limit(&self.change.files[files[0]].path, &docs) {
                return Ok(Step::Done(Plan::blocked_by(obstacle)));
            }
            let blank = self.blank_task(&panel[reviewer], &standards, &docs);
            workloads.push(Workload { reviewer, blank, files, ..Workload::default() });
        }

        self.plan.without_look_ups = source.without_look_ups().filter(|_| policy.look_ups && !workloads.is_empty());
        Withheld::record(self.table, self.run, self.change).await?;
        let (ledger, _) = Ledger::read(self.table, &self.run.target).await?;
        if let Step::HandOver(order) = self.recall(&router, &ledger, &mut workloads).await? {
            return Ok(Step::HandOver(order));
        }
        let questions = self.questions(ledger, &mut workloads).await?;
        let fresh = workloads.iter().flat_map(|workload| workload.fresh.keys());
        let paths = fresh.map(|index| self.change.files[*index].path.clone());
        let wanted = paths.filter(|path| !is_light(path)).collect();
        source.widen(self.change, &wanted).await;
        self.plan.change = Some(self.table.save(&*self.change, Retention::Source).await?);
        let tasks = self.tasks(workloads, questions).await?;
        if !tasks.is_empty() {
            self.store_if_affordable(tasks).await?;
        }
        Ok(Step::Done(self.plan))
    }

    /// A budget never buys part of a review.
    async fn store_if_affordable(&mut self, tasks: Vec<Task>) -> Result<(), Failure> {
        let (table, run) = (self.table, self.run);
        let ids = (0..tasks.len()).map(|index| PlannedTask::nth(&run.id, index));
        if let Some(why) = (Meter { table, run }).refusal(self.estimate(&tasks)).await? {
            self.plan.obstacles.push(Obstacle::BudgetSpent(why));
            let unpaid: HashSet<String> = ids.map(|id| id.to_string()).collect();
            for part in &mut self.plan.parts {
                if matches!(&part.reading, Reading::Routed(ballots) if ballots.iter().any(|id| unpaid.contains(id))) {
                    part.reading = Reading::Unread("the budget has no room for it".into());
                }
            }
            return Ok(());
        }
        let mut tasks = ids.zip(tasks).peekable();
        while tasks.peek().is_some() {
            let stored = try_join_all(tasks.by_ref().take(FAN_OUT).map(|(id, task)| self.store(id, task))).await?;
            self.plan.tasks.extend(stored);
        }
        Ok(())
    }

    fn blank_task(&self, reviewer: &Reviewer, standards: &ApplicableStandards, docs: &[usize]) -> Task {
        let (named, docs) = (prompt::system(reviewer, &standards.named_docs(docs)), standards.docs(docs));
        let (system, models) = (prompt::system(reviewer, &docs), self.settings.models(reviewer));
        let approved = [("Acceptance criteria", &self.pull.spec), ("Plan", &self.pull.plan)];
        let approved = approved.into_iter().filter(|(_, section)| !section.approved_text.is_empty());
        let has_look_ups = self.run.policy.look_ups && self.source.without_look_ups().is_none();
        Task {
            reviewer: reviewer.name.clone(),
            // The intent, the effort, look-ups and unnamed docs are left out, so that findings are kept when those change.
            memory: digest(&(&reviewer.name, &models, prompt::filed_as(&named))),
            models,
            effort: self.settings.efforts.choose(reviewer.effort),
            system: if has_look_ups { prompt::with_look_ups(&system) } else { system },
            // A small shard size means a small context window, which look-ups must fit too.
            look_up_bytes: if has_look_ups { LOOK_UP_BYTES.min(self.settings.shard_bytes) } else { 0 },
            citations: citations(docs),
            intent: approved.map(|(title, section)| format!("{title}:\n{}\n", section.approved_text)).collect(),
            ..Task::default()
        }
    }
}

//! `gavel review --dry-run`: what would be read, what would not, and what it would cost.

use std::collections::{BTreeMap, HashSet};

use gavel_plan::{ANSWER_TOKENS, Estimate, Forecast, LocalRun};
use gavel_verdict::{Obstacle, Part, Reading, count};
use serde::Serialize;

use super::selection::short;
use crate::output::{Page, Tone};

#[derive(Serialize)]
pub struct DryRun {
    /// `None` for a diff.
    base: Option<String>,
    base_branch: String,
    partial: Option<String>,
    files: Vec<File>,
    /// Why the review would hold without reading anything.
    obstacles: Vec<String>,
    reviewers: Vec<Caller>,
    #[serde(flatten)]
    estimate: Estimate,
    /// In dollars.
    budget: f64,
}

#[derive(Serialize)]
struct File {
    path: String,
    status: Fate,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Fate {
    Sent,
    Remembered,
    Exempt,
    Unread,
}

#[derive(Serialize)]
struct Caller {
    name: String,
    model: String,
    calls: usize,
}

impl DryRun {
    pub fn of(run: &LocalRun, Forecast { plan, models, estimate, budget }: Forecast) -> Self {
        let asked: HashSet<&str> = plan.tasks.iter().map(|task| task.id.as_str()).collect();
        let file = |part: &Part| {
            let (status, reason) = match &part.reading {
                Reading::Routed(ballots) if ballots.iter().any(|id| asked.contains(id.as_str())) => (Fate::Sent, None),
                Reading::Routed(_) => (Fate::Remembered, None),
                Reading::Exempt(why) => (Fate::Exempt, Some(why.clone())),
                Reading::Unread(why) => (Fate::Unread, Some(why.clone())),
            };
            File { path: part.names.first().map_or("the change", String::as_str).into(), status, reason }
        };
        let mut calls = BTreeMap::new();
        for (task, model) in plan.tasks.iter().zip(models) {
            *calls.entry((task.reviewer.clone(), model)).or_default() += 1;
        }
        let obstacle = |obstacle: &Obstacle| match obstacle {
            Obstacle::OverLimit(why) | Obstacle::Failure(why) => why.clone(),
            other => format!("{other:?}"),
        };
        Self {
            base: Some(run.base.to_string()).filter(|base| !base.is_empty()),
            base_branch: run.base_branch.clone(),
            partial: run.target.part().map(str::to_owned),
            files: plan.parts.iter().map(file).collect(),
            obstacles: plan.obstacles.iter().map(obstacle).collect(),
            reviewers: calls.into_iter().map(|((name, model), calls)| Caller { name, model, calls }).collect(),
            estimate,
            budget,
        }
    }

    pub fn draw(&self, page: &mut Page) {
        page.labelled(Tone::Strong, "Dry run:", "no model was asked, and nothing was stored.");
        if let Some(base) = &self.base {
            page.labelled(Tone::Strong, "Base:", format!("{}, under the rules for {}", short(base), self.base_branch));
        }
        self.partial.iter().for_each(|part| _ = page.labelled(Tone::Wary, "Partial:", format!("this covers {part}.")));
        self.obstacles.iter().for_each(|why| _ = page.labelled(Tone::Wary, "It would hold:", why));
        for (fate, title) in [
            (Fate::Sent, "Would be sent"),
            (Fate::Remembered, "Answered before"),
            (Fate::Exempt, "Left out"),
            (Fate::Unread, "Can't be read, so the review would hold"),
        ] {
            for (index, file) in self.files.iter().filter(|file| file.status == fate).enumerate() {
                if index == 0 {
                    page.end().line(Tone::Strong, title);
                }
                let reason = file.reason.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
                page.line(Tone::Plain, format!("  {}{reason}", file.path));
            }
        }
        self.draw_cost(page.end());
    }

    fn draw_cost(&self, page: &mut Page) {
        let Estimate { calls, input_tokens, dollars } = self.estimate;
        if calls == 0 {
            page.labelled(Tone::Strong, "Calls:", "none, so it would cost nothing");
            return;
        }
        page.labelled(Tone::Strong, "Calls:", format!("{calls}, with about {input_tokens} tokens in"));
        for Caller { name, model, calls } in &self.reviewers {
            page.line(Tone::Plain, format!("  {name} ({model}): {}", count(*calls, "call")));
        }
        let [least, most] = ANSWER_TOKENS;
        let cost = match dollars {
            Some([low, high]) => format!("${low:.2} to ${high:.2}, if each answer takes {least} to {most} tokens"),
            None => "unknown, since a model has no price; GAVEL_PRICES can give it one".into(),
        };
        page.labelled(Tone::Strong, "Likely cost:", cost);
        page.line(Tone::Faint, "Look-ups and repairs add calls to these.");
        if dollars.is_some_and(|[_, high]| high > self.budget) {
            let budget = format!("the review holds if it needs over ${:.2}; GAVEL_RUN_BUDGET sets that", self.budget);
            page.labelled(Tone::Wary, "Budget:", budget);
        }
    }
}

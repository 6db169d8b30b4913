//! What happened in a run and when, from the times that the stages recorded.

use gavel_pipeline::{Stage, Time};
use gavel_records::{Call, Planned, Progress, Receipt, Run};
use gavel_redact::mask;
use gavel_verdict::count;
use serde::Serialize;

const MAX_CALLS: usize = 60;

#[derive(Debug, Serialize)]
pub struct Step {
    /// `None` for a model call, since the bill does not say which stage made it.
    pub stage: Option<Stage>,
    pub label: String,
    pub from: Time,
    pub to: Time,
}

pub(crate) fn timeline(
    run: &Run,
    planned: Option<&Planned>,
    progress: &Progress,
    mut calls: Vec<Call>,
    mut look_ups: Vec<Receipt>,
) -> Vec<Step> {
    let step = |stage, label: String, from: Time, to: Time| Step { stage: Some(stage), label, from: from.min(to), to };
    let mut steps = Vec::new();
    if run.not_before > run.started && run.stopped_by().is_none() {
        steps.push(step(Stage::Dispatch, "Waited for more pushes".into(), run.started, run.not_before));
    }
    if let Some(planned) = planned {
        steps.push(step(
            Stage::Dispatch,
            format!("Planned {}", count(planned.tasks, "task")),
            run.not_before,
            planned.at,
        ));
    }

    calls.sort_by_key(|call| call.started);
    let rest = calls.split_off(calls.len().min(MAX_CALLS));
    let first_decision = progress.first_decision().map(|decided| decided.at);
    let asked = |label, from, to| Step { stage: None, label, from, to };
    steps.extend(calls.iter().map(|call| asked(format!("Asked {}", mask(&call.model)), call.started, call.finished)));
    if let Some((first, last)) = rest.first().zip(rest.iter().map(|call| call.finished).max()) {
        steps.push(asked(format!("Made {}", count(rest.len(), "more call")), first.started, last));
    }

    look_ups.sort_by_key(|receipt| receipt.placed);
    steps.extend(look_ups.iter().take(MAX_CALLS).filter_map(|Receipt { look_ups, placed, served }| {
        Some(step(Stage::Lookup, format!("Served {}", count(*look_ups, "look-up")), *placed, served.as_ref()?.1))
    }));

    if let Some(facts) = &progress.facts {
        let answered = calls.iter().chain(&rest).map(|call| call.finished).chain(planned.map(|planned| planned.at));
        steps.push(match answered.filter(|at| *at <= facts.at).max().filter(|_| facts.revision == 1) {
            Some(from) => step(Stage::Aggregate, "Joined the answers".into(), from, facts.at),
            None if facts.revision == 1 => step(Stage::Aggregate, "Recorded the facts".into(), facts.at, facts.at),
            None => step(Stage::Aggregate, "Revised the facts after a person acted".into(), facts.at, facts.at),
        });
    }
    let first = progress.first_decided.iter().map(|first| (first.at, first));
    for (from, decided) in first.chain(progress.current().map(|(facts, decided)| (facts.at, decided))) {
        let label = format!("Computed the verdict: {}", decided.verdict.name().replace('_', " "));
        steps.push(step(Stage::Decide, label, from, decided.at));
    }
    if let Some(posted) = progress.posted {
        steps.push(step(Stage::Post, "Posted to GitHub".into(), first_decision.unwrap_or(posted), posted));
    }
    steps.sort_by_key(|step| step.from);
    steps
}

//! Where a run stands. The verdict is computed again here from the stored facts, and the stricter of that and
//! the stored decision wins. Everything that shows a run reads it through here, with credentials masked.

use gavel_pipeline::{Failure, Table};
use gavel_records::{GATE_CHECK, Origin, Progress, Pull, Queued, Run, Subject, Tally, Target};
use gavel_verdict::{Action, Code, Facts, FastTrack, Next, Reason, Report, RunNote, Verdict, Way};

use crate::masked;

pub struct RunStatus {
    pub progress: Progress,
    /// `None` while the run is pending.
    pub report: Option<Report>,
}

impl RunStatus {
    pub async fn of(table: &Table, run: &Run) -> Result<Self, Failure> {
        let mut run_status = Self::of_one(table, run).await?;
        if matches!(run.target.subject, Subject::Group(_)) && run_status.report.is_none() {
            run_status.report = group_report(table, run).await?;
        }
        if let Some(report) = run_status.report.as_mut().filter(|report| report.verdict != Verdict::Approve) {
            add_way_to_retry(report, run, &run_status.progress);
        }
        run_status.report = run_status.report.map(masked).transpose()?;
        Ok(run_status)
    }

    async fn of_one(table: &Table, run: &Run) -> Result<Self, Failure> {
        let progress = Progress::load(table, &run.id).await?;
        let mut report = match decided_report(table, run, &progress).await {
            Err(failure) if failure.is_permanent() => Some(failed(&failure.message)),
            report => report?,
        };
        match (&mut report, &progress.halt) {
            (None, Some(halt)) => report = Some(failed(&halt.cause)),
            // A late decision lifts the hold for a missed deadline. After a failed stage it may be stale, so hold.
            (Some(report), Some(halt)) if halt.stage.is_some() => keep_stricter(report, failed(&halt.cause)),
            _ => {}
        }
        Ok(Self { progress, report })
    }
}

async fn decided_report(table: &Table, run: &Run, progress: &Progress) -> Result<Option<Report>, Failure> {
    let Some((published, decided)) = progress.current() else { return Ok(None) };
    let mut facts: Facts = table.load(&published.facts).await?;
    if let Some(people) = &mut facts.people {
        people.team = progress.team.clone().filter(|team| !team.maintainers.is_empty());
    }
    let mut report = Report::new(&facts, &run.policy);
    let cost: Tally = [published.cost, progress.summary_cost].into_iter().sum();
    report.partial = run.target.part().map(str::to_owned);
    report.fast_track = report.fast_track.filter(|_| report.partial.is_none());
    report.run = Some(RunNote {
        id: run.id.to_string(),
        head: run.head.to_string(),
        round: facts.round,
        model_calls: cost.calls,
        input_tokens: cost.input_tokens,
        output_tokens: cost.output_tokens,
        dollars: cost.dollars(),
    });
    if decided.verdict == report.verdict {
        report.summary = progress.summary.clone().filter(|summary| !summary.is_empty() && published.revision == 1);
    } else {
        let message =
            format!("the stored decision is {}, but the stored facts give {}", decided.verdict, report.verdict);
        let reason = Reason::new(Code::Disagreement, message + ", so the stricter stands");
        keep_stricter(&mut report, Report::bare(decided.verdict, Next::Human, vec![reason]));
    }
    Ok(Some(report))
}

/// For what the facts don't know of: a merge group, or a failure of Gavel's own, which no override lifts.
fn add_way_to_retry(report: &mut Report, run: &Run, progress: &Progress) {
    let has_failed = progress.halt.as_ref().is_some_and(|halt| halt.stage.is_some());
    if matches!(run.target.subject, Subject::Group(_)) {
        report.ways_forward = vec![Way::requeue()];
    } else if run.origin != Origin::Local && (has_failed || report.ways_forward.is_empty()) {
        report.ways_forward.retain(|way| matches!(way.action, Action::Fix | Action::Dispute | Action::Waive));
        report.ways_forward.insert(0, Way::retry());
    }
}

fn keep_stricter(report: &mut Report, other: Report) {
    if other.verdict > report.verdict {
        (report.verdict, report.next) = (other.verdict, other.next);
        let reasons = other.reasons.iter().map(|reason| reason.message.clone()).collect();
        report.fast_track = report.fast_track.is_some().then_some(FastTrack { eligible: false, reasons });
        report.person = None;
        report.reasons.splice(0..0, other.reasons);
    } else {
        report.reasons.extend(other.reasons);
    }
}

fn failed(cause: &str) -> Report {
    let reason = Reason::new(Code::Failure, format!("the review could not finish: {cause}"));
    Report::bare(Verdict::Hold, Next::Retry, vec![reason])
}

/// A merge group passes only if each of its pull requests has passed, on the head that was queued.
async fn group_report(table: &Table, group: &Run) -> Result<Option<Report>, Failure> {
    let (mut faults, mut pending) = (Vec::new(), false);
    for Queued { pull: number, head } in &group.queued {
        let pull = Pull::load(table, &Target::pull(&group.target.repository, *number)).await?;
        let run = if let Some(id) = &pull.run { Run::find(table, id).await? } else { None };
        let earned = |run: &Run| {
            let gated = run.origin == group.origin || group.check_name() != Some(GATE_CHECK);
            gated && run.head == *head && run.base_branch == group.base_branch
        };
        let Some(run) = run.filter(earned) else {
            faults.push((Verdict::Hold, format!("#{number} has no verdict for the head that was queued")));
            continue;
        };
        match RunStatus::of_one(table, &run).await?.report.map(|report| report.verdict) {
            None => pending = true,
            Some(Verdict::Approve) => {}
            Some(verdict) => faults.push((verdict, format!("#{number} has not passed: its verdict is {verdict}"))),
        }
    }
    if group.queued.is_empty() {
        faults.push((Verdict::Hold, "the pull requests of this merge group could not be found".into()));
    }
    Ok(match faults.iter().map(|(verdict, _)| *verdict).max() {
        Some(verdict) => {
            let reasons = faults.into_iter().map(|(_, fault)| Reason::new(Code::MergeQueue, fault)).collect();
            Some(Report::bare(verdict, Next::Human, reasons))
        }
        None if pending => None,
        None => {
            let passed = gavel_verdict::listed(group.queued.iter().map(|queued| format!("#{}", queued.pull)));
            let reason = Reason::new(Code::MergeQueue, format!("each queued pull request has passed: {passed}"));
            Some(Report::bare(Verdict::Approve, Next::Merge, vec![reason]))
        }
    })
}

//! The account of a run: the verdict and the next step first, then blockers, and the rest folded.

use std::collections::BTreeSet;

use gavel_github::{DiffSide, ReviewComment};
use gavel_records::{GATE_CHECK, Run, SHADOW_CHECK};
use gavel_verdict::{Code, FileStatus, FindingId, Next, Reason, Report, ReportedFinding, Status, Verdict, Vote, count};

use super::findings::{in_brief, in_full, inline};
use super::markdown::{Page, clean, code, text};

const MOST_INLINE: usize = 30;
const MOST_DETAILS: usize = 20;
const HEADLINE_BYTES: usize = 200;

/// The body and the inline comments. Findings in `told` were set out in an earlier review, and are only listed.
pub fn review(
    run: &Run,
    report: &Report,
    told: &BTreeSet<FindingId>,
    with_inline: bool,
) -> (String, Vec<ReviewComment>) {
    let comment = |finding: &ReportedFinding| {
        let side = if finding.old_side { DiffSide::Left } else { DiffSide::Right };
        Some((
            finding.id,
            ReviewComment { path: finding.path.clone()?, line: finding.line?, side, body: inline(finding) },
        ))
    };
    let anchored =
        report.findings_that_are(Status::Blocking).filter(|one| with_inline && one.in_diff && !told.contains(&one.id));
    let (on_lines, comments): (BTreeSet<_>, Vec<_>) = anchored.filter_map(comment).take(MOST_INLINE).unzip();
    let worded = |finding: &ReportedFinding| match (told.contains(&finding.id), on_lines.contains(&finding.id)) {
        (true, _) => in_brief(finding, " *(still open)*"),
        (_, true) => in_brief(finding, ""),
        _ => format!("\n{}", in_full(finding)),
    };
    (account(run, report, true, &worded), comments)
}

/// For `gavel review --post`, and for the check: everything in one text.
pub fn advisory(run: &Run, report: &Report) -> String {
    account(run, report, true, &in_full)
}

pub fn for_check(run: &Run, report: &Report) -> String {
    account(run, report, false, &in_full)
}

/// Plain text, written by code alone.
pub fn headline(report: &Report) -> String {
    let lead = report.reasons.first();
    let verdict = match report.verdict {
        Verdict::Approve if lead.is_some_and(|reason| reason.code == Code::Overridden) => {
            return "Passed by override".into();
        }
        Verdict::Approve if lead.is_some_and(|reason| reason.code == Code::NothingBlocking) => {
            return match report.findings_that_are(Status::Suggestion).count() {
                0 => "Approved".into(),
                suggestions => format!("Approved, with {}", count(suggestions, "suggestion")),
            };
        }
        Verdict::RequestChanges if lead.is_some_and(|reason| reason.code == Code::BlockingFinding) => {
            return format!(
                "Changes requested: {}",
                count(report.findings_that_are(Status::Blocking).count(), "blocker")
            );
        }
        Verdict::Approve => "Approved",
        Verdict::RequestChanges => "Changes requested",
        Verdict::Hold => "On hold",
    };
    let why = clean(lead.map_or("", |reason| &reason.message)).replace('\n', " ");
    let why = if why.len() > HEADLINE_BYTES { why.split(':').next().unwrap_or_default() } else { &why };
    format!("{verdict}: {}", &why[..why.floor_char_boundary(HEADLINE_BYTES)])
}

fn account(run: &Run, report: &Report, is_review: bool, worded: &dyn Fn(&ReportedFinding) -> String) -> String {
    let mut page = Page::new();
    if is_review {
        page.add(&format!("### {}", text(&headline(report))));
    }
    page.add(&format!("**Next:** {}", next_step(run, report)));
    match run.check.as_deref() {
        Some(GATE_CHECK) => {}
        Some(SHADOW_CHECK) => page.add("*Gavel is in shadow mode here, so this does not gate the merge.*"),
        _ => page.add("*This is advice, and does not gate the merge.*"),
    }
    if let Some(summary) = report.summary.as_ref().filter(|_| is_review) {
        page.add(&format!("> {}", text(summary)));
    }
    page.section("#### Blocking", report.findings_that_are(Status::Blocking).map(worded), "");
    page.section("#### Unverified", report.findings_that_are(Status::Unverified).map(worded), "");
    let is_told = |reason: &&Reason| {
        reason.implied || matches!(reason.code, Code::BlockingFinding | Code::UnverifiedFinding | Code::NothingBlocking)
    };
    page.section("#### Why", report.reasons.iter().filter(|reason| !is_told(reason)).map(|reason| tree(reason, 0)), "");
    if let Some(why) = run.broken_policy.as_ref().filter(|_| !has(report, Code::PolicyUnreadable)) {
        page.add(&format!(
            "The default branch's policy can't be read ({}), so only a change to it can pass.",
            text(why)
        ));
    }
    let overruled = report.reviewers.iter().filter(|reviewer| reviewer.overruled).map(|reviewer| {
        let clash = match reviewer.vote {
            Vote::Go => "asked for changes, but none of its findings blocks",
            _ => "said approve, but it has a finding that stands",
        };
        format!("The {} reviewer {clash}. Findings decide the verdict.", code(&reviewer.name))
    });
    page.section("", overruled, "");
    if !is_review {
        page.section("#### As the operator", operator_commands(run, report), "");
    }
    fold_the_rest(&mut page, report);
    page.finish(&footer(run, report, is_review))
}

fn has(report: &Report, code: Code) -> bool {
    report.reasons.iter().any(|reason| reason.code == code)
}

fn first_standing(report: &Report) -> Option<FindingId> {
    report.findings.iter().find(|finding| finding.status.stands()).map(|finding| finding.id)
}

fn next_step(run: &Run, report: &Report) -> String {
    let waive = first_standing(report).filter(|_| run.check.is_some()).map(|id| format!("`/gavel waive {id} REASON`"));
    let waive = waive
        .map(|command| format!(" If a finding is wrong, another maintainer can comment {command}."))
        .unwrap_or_default();
    let lead = report.reasons.iter().find(|reason| !reason.implied).map(|reason| reason.code);
    let step = match (report.next, lead) {
        (Next::Merge, _) => "nothing to fix. Merge when you are ready.",
        (Next::Rework, _) if report.findings_that_are(Status::Blocking).count() == 1 => "fix the blocker and push.",
        (Next::Rework, _) => "fix the blockers and push.",
        (Next::Retry, _) if run.check.is_none() => "review it again.",
        (Next::Retry, _) => "press Re-run on the check, or comment `/gavel retry`. Only what failed is asked again.",
        (_, Some(Code::BlockingFinding)) => "a person should look at the blockers before more rework.",
        (_, Some(Code::UnverifiedFinding)) => "a person should look at the unverified findings.",
        (_, Some(Code::Draft)) => "mark the pull request ready for review.",
        (_, Some(Code::StrangersFork)) => "a maintainer comments `/gavel retry` to have this head reviewed.",
        (_, Some(Code::MergeQueue)) => "settle the pull request named below, then queue it again.",
        _ if has(report, Code::BudgetSpent) => {
            "comment `/gavel retry` once the budget has room. Daily budgets reset at midnight UTC."
        }
        (_, Some(Code::PolicyUnreadable)) => {
            "repair the policy in a pull request of its own, then comment `/gavel retry`."
        }
        (_, Some(Code::OverLimit)) => "split the change, or have an admin comment `/gavel override REASON`.",
        (_, Some(Code::SpecApproval)) => {
            "complete the linked issue; another maintainer then comments `/gavel approve spec`."
        }
        (_, Some(Code::PlanApproval)) => {
            "another maintainer reads the `## Plan` section and comments `/gavel approve plan`."
        }
        (_, Some(Code::PullApproval)) => "another maintainer approves this pull request.",
        _ => {
            "a person reads what Gavel could not; an admin who is not the author can then comment `/gavel override REASON`."
        }
    };
    format!("{step}{waive}")
}

/// For a maintainer with nobody else to ask.
fn operator_commands(run: &Run, report: &Report) -> Vec<String> {
    let Some(stack) = run.stack.as_ref().filter(|_| run.target.number().is_some() && !run.stray) else {
        return Vec::new();
    };
    let commands = [
        first_standing(report).map(|id| format!("waive {id} \"REASON\"")),
        has(report, Code::SpecApproval).then(|| "approve spec".into()),
        has(report, Code::PlanApproval).then(|| "approve plan".into()),
        has(report, Code::PullApproval).then(|| "approve".into()),
        (report.verdict == Verdict::Hold).then(|| "override \"REASON\"".into()),
    ];
    commands
        .into_iter()
        .flatten()
        .map(|command| format!("- {}", code(&format!("gavel {command} --run {} --stack {stack}", run.id))))
        .collect()
}

fn tree(reason: &Reason, depth: usize) -> String {
    let indent = "  ".repeat(depth);
    let mut lines = vec![format!("{indent}- {}", text(&reason.message))];
    lines.extend(
        reason.because.iter().filter(|detail| !detail.implied).take(MOST_DETAILS).map(|detail| tree(detail, depth + 1)),
    );
    lines.extend(
        reason.because.len().checked_sub(MOST_DETAILS + 1).map(|more| format!("{indent}  - and {} more", more + 1)),
    );
    lines.join("\n")
}

fn fold_the_rest(page: &mut Page, report: &Report) {
    let number = |status| report.findings_that_are(status).count();
    let waived = report.findings_that_are(Status::Waived).map(|finding| {
        let by = finding.waiver.as_ref().map(|act| format!(" *Waived by {}:* {}", text(&act.who), text(&act.why)));
        in_brief(finding, &by.unwrap_or_default())
    });
    page.folded(&format!("{} waived", number(Status::Waived)), waived);
    page.folded(
        &count(number(Status::Suggestion), "suggestion"),
        report.findings_that_are(Status::Suggestion).map(in_full),
    );
    let elsewhere = report.findings_that_are(Status::OutOfScope).map(|finding| in_brief(finding, ""));
    page.folded(&format!("{} out of scope", number(Status::OutOfScope)), elsewhere);
    page.folded(
        &format!("{} fixed", number(Status::Fixed)),
        report.findings_that_are(Status::Fixed).map(|one| in_brief(one, "")),
    );
    let exempt: Vec<_> = report.files.iter().filter(|file| file.status == FileStatus::Exempt).collect();
    let named = exempt
        .iter()
        .map(|file| format!("- {}: {}", code(&file.path), text(file.reason.as_deref().unwrap_or_default())));
    page.folded(&format!("{} exempt, not read", count(exempt.len(), "file")), named);
}

fn footer(run: &Run, report: &Report, with_cost: bool) -> String {
    let read = report.files.iter().filter(|file| file.status == FileStatus::Reviewed).count();
    let models: BTreeSet<_> =
        report.reviewers.iter().flat_map(|reviewer| &reviewer.models).map(|model| code(model)).collect();
    let mut notes = Vec::new();
    notes.extend((!report.files.is_empty()).then(|| format!("Read {read} of {}", count(report.files.len(), "file"))));
    notes.extend((!models.is_empty()).then(|| gavel_verdict::listed(models)));
    notes.extend(report.run.as_ref().map(|note| format!("round {}", note.round)));
    let dollars = report.run.as_ref().and_then(|note| note.dollars).filter(|_| with_cost);
    notes.extend(dollars.map(|dollars| format!("\\${dollars:.3}")));
    notes.push(format!("Gavel run `{}`", run.id));
    format!("<sub>{}</sub>", notes.join(" · "))
}

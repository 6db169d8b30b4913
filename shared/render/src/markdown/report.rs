//! A report as Markdown: the verdict and the next step first, then the blockers, then the rest in folded sections.

use std::collections::BTreeSet;

use gavel_records::{GATE_CHECK, Origin, Run, SHADOW_CHECK};
use gavel_verdict::{
    Code, FileStatus, FindingId, ModelVerdict, Reason, Report, ReportedFile, ReportedFinding, ReportedReviewer, Status,
    Vote, count,
};

use super::escape::{clean, code, text};
use super::findings::{InlineComment, in_brief, in_full, inline};
use super::page::Page;
use super::ways::ways_forward;
use crate::wording::{Medium, REFUTED, WITHOUT_LOOK_UPS, has, next_step, person, threshold_hint, title};

const MOST_INLINE: usize = 30;
/// How many of them may be findings that don't block.
const MOST_INLINE_SUGGESTIONS: usize = 10;
const MOST_DETAILS: usize = 20;

/// A review's body and inline comments. Findings in `told` were shown in full by an earlier review, so are only listed.
pub fn review(
    run: &Run,
    report: &Report,
    told: &BTreeSet<FindingId>,
    with_inline: bool,
) -> (String, Vec<InlineComment>) {
    let placed = |wanted: fn(&ReportedFinding) -> bool| {
        let new = report.findings.iter().filter(move |one| with_inline && wanted(one) && !told.contains(&one.id));
        new.filter_map(|finding| Some((finding.id, inline(finding, &run.policy)?)))
    };
    let suggestions = placed(ReportedFinding::is_serious_suggestion).take(MOST_INLINE_SUGGESTIONS);
    let (on_lines, comments): (BTreeSet<_>, Vec<_>) =
        placed(|one| one.status == Status::Blocking).chain(suggestions).take(MOST_INLINE).unzip();
    let worded = |finding: &ReportedFinding| match (told.contains(&finding.id), on_lines.contains(&finding.id)) {
        (true, _) => in_brief(finding, " *(still open)*"),
        (_, true) => in_brief(finding, ""),
        _ => format!("\n{}", in_full(finding)),
    };
    (body(run, report, true, &worded), comments)
}

/// The whole report as one comment, for `gavel review --post`.
pub fn advisory(run: &Run, report: &Report) -> String {
    body(run, report, true, &in_full)
}

pub fn for_check(run: &Run, report: &Report) -> String {
    body(run, report, false, &in_full)
}

fn body(run: &Run, report: &Report, is_review: bool, worded: &dyn Fn(&ReportedFinding) -> String) -> String {
    let (mut page, ending) = (Page::new(), ways_forward(run, report, is_review));
    page.reserve(&ending);
    if is_review {
        page.add(&format!("### {}", text(&title(report, clean))));
    }
    let medium = if run.origin != Origin::Local { Medium::Check } else { Medium::Advice };
    page.add(&format!("**Next:** {}", next_step(report, medium)));
    page.section("", person(report).map(|(label, line)| format!("**{label}** {}", text(&line))), "");
    page.section("", threshold_hint(report), "");
    match run.check_name() {
        Some(GATE_CHECK) => {}
        Some(SHADOW_CHECK) => page.add("*Gavel is in shadow mode here, so this does not gate the merge.*"),
        _ => page.add("*This is advice, and does not gate the merge.*"),
    }
    if let Some(summary) = report.summary.as_ref().filter(|_| is_review) {
        page.add(&format!("> {}", text(summary)));
    }
    page.section("#### Blocking", report.findings_that_are(Status::Blocking).map(worded), "");
    let refused = report.findings_that_are(Status::Blocking).filter_map(|one| Some((one.id, one.note.as_ref()?)));
    page.section("", refused.map(|(id, why)| format!("**{id}** still blocks: {}.", text(why))), "");
    page.section("#### Unverified", report.findings_that_are(Status::Unverified).map(worded), "");
    page.section(&format!("#### {REFUTED}"), report.findings_that_are(Status::Disputed).map(in_full), "");
    report.brief.iter().for_each(|brief| super::brief::brief(&mut page, brief));
    page.section("#### Not blocking", report.findings.iter().filter(|one| one.is_serious_suggestion()).map(worded), "");
    let is_shown_elsewhere = |reason: &&Reason| {
        reason.implied
            || matches!(
                reason.code,
                Code::BlockingFinding | Code::UnverifiedFinding | Code::DisputedFinding | Code::NothingBlocking
            )
    };
    page.section(
        "#### Why",
        report.reasons.iter().filter(|reason| !is_shown_elsewhere(reason)).map(|reason| tree(reason, 0)),
        "",
    );
    if let Some(why) = &report.without_look_ups {
        page.add(&format!("*{WITHOUT_LOOK_UPS} {}.*", text(why.trim_end_matches('.'))));
    }
    if let Some(why) = run.broken_policy.as_ref().filter(|_| !has(report, Code::PolicyUnreadable)) {
        page.add(&format!(
            "The default branch's policy can't be read ({}), so only a change to it alone can pass.",
            text(why)
        ));
    }
    // A reviewer that approved needs no remark once its finding is waived or withdrawn.
    let is_at_odds = |one: &&ReportedReviewer| {
        one.overruled && (one.vote == Vote::NoGo || one.model_verdict == Some(ModelVerdict::RequestChanges))
    };
    let overruled = (report.reviewers.iter().filter(is_at_odds))
        .map(|one| format!("The {} reviewer {}. Findings decide the verdict.", code(&one.name), one.conclusion()));
    page.section("", overruled, "");
    page.section("#### Not counted", report.lapsed.iter().map(|lapse| format!("- {}", text(lapse))), "");
    let vouched = report.files.iter().filter(|file| file.status == FileStatus::Vouched);
    page.section("#### Vouched for, not read", vouched.map(file_with_reason), "");
    fold_the_rest(&mut page, report, worded);
    page.finish(&(ending + &footer(run, report, is_review)))
}

fn file_with_reason(file: &ReportedFile) -> String {
    format!("- {}: {}", code(&file.path), text(file.reason.as_deref().unwrap_or_default()))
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

fn fold_the_rest(page: &mut Page, report: &Report, worded: &dyn Fn(&ReportedFinding) -> String) {
    let number = |status| report.findings_that_are(status).count();
    let waived = report.findings_that_are(Status::Waived).map(|finding| {
        let by = finding.waiver.as_ref().map(|act| format!(" *Waived by {}:* {}", text(&act.by()), text(&act.why)));
        in_brief(finding, &by.unwrap_or_default())
    });
    page.folded(&format!("{} waived", number(Status::Waived)), waived);
    let withdrawn = report.findings_that_are(Status::Withdrawn).map(in_full);
    page.folded(&format!("{} withdrawn on appeal", number(Status::Withdrawn)), withdrawn);
    let minor: Vec<_> =
        report.findings_that_are(Status::Suggestion).filter(|one| !one.is_serious_suggestion()).collect();
    page.folded(&count(minor.len(), "suggestion"), minor.into_iter().map(worded));
    let elsewhere = report.findings_that_are(Status::OutOfScope).map(|finding| in_brief(finding, ""));
    page.folded(&format!("{} out of scope", number(Status::OutOfScope)), elsewhere);
    page.folded(
        &format!("{} fixed", number(Status::Fixed)),
        report.findings_that_are(Status::Fixed).map(|one| in_brief(one, "")),
    );
    let exempt: Vec<_> = report.files.iter().filter(|file| file.status == FileStatus::Exempt).collect();
    let named = exempt.iter().copied().map(file_with_reason);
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

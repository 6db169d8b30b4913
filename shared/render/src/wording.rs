//! The headline and the next step, which the terminal and Markdown share.

use gavel_verdict::{
    Brief, ClaimStatus, Code, FindingId, Next, POLICY_PATH, Replacement, Report, ReportedFinding, Severity, Status,
    Verdict, count,
};

const TITLE_BYTES: usize = 200;

/// Where a report is read, which decides what its reader can do next.
#[derive(Clone, Copy, PartialEq)]
pub enum Medium {
    Terminal,
    /// A comment from `gavel review --post`. No check goes with it, so there is nothing to retry or waive on GitHub.
    Advice,
    /// A check, or the review that goes with it.
    Check,
}

/// The verdict in words, and the reason that decided it.
pub fn headline(report: &Report) -> (&'static str, &str) {
    let verdict = match report.verdict {
        Verdict::Approve => "Approved",
        Verdict::RequestChanges => "Changes requested",
        Verdict::Hold => "On hold",
    };
    (verdict, report.reasons.first().map_or("", |reason| &reason.message))
}

/// The headline, shortened to one line for a check or a review. The reason goes through `clean` before it is cut.
pub fn title(report: &Report, clean: fn(&str) -> String) -> String {
    let (verdict, why) = headline(report);
    let number = |status| report.findings_that_are(status).count();
    match (report.verdict, report.reasons.first().map(|reason| reason.code)) {
        (Verdict::Approve, Some(Code::Overridden)) => "Passed by override".into(),
        (Verdict::Approve, Some(Code::NothingBlocking)) => match number(Status::Suggestion) {
            0 => verdict.into(),
            suggestions => format!("{verdict}, with {}", count(suggestions, "suggestion")),
        },
        (Verdict::RequestChanges, Some(Code::BlockingFinding)) => {
            format!("{verdict}: {}", count(number(Status::Blocking), "blocker"))
        }
        _ => {
            let why = clean(why).replace('\n', " ");
            let why = if why.len() > TITLE_BYTES { why.split(':').next().unwrap_or_default() } else { &why };
            format!("{verdict}: {}", &why[..why.floor_char_boundary(TITLE_BYTES)])
        }
    }
}

pub fn next_step(report: &Report, medium: Medium) -> String {
    let in_terminal = medium == Medium::Terminal;
    let lead = report.reasons.iter().find(|reason| !reason.implied).map(|reason| reason.code);
    let step = match (report.next, lead) {
        (Next::Merge, _) if report.partial.is_some() => {
            "nothing to fix here; review the whole change before it merges."
        }
        (Next::Merge, _) if report.findings.iter().any(ReportedFinding::is_serious_suggestion) => {
            "no finding reaches the threshold, but read those of medium or above before you merge."
        }
        (Next::Merge, _) => "nothing to fix.",
        (Next::Rework, Some(Code::FailedCheck)) => "fix what made those checks fail, and push.",
        (Next::Rework, _) if in_terminal => "fix the blockers and review again.",
        (Next::Rework, _) if report.findings_that_are(Status::Blocking).count() == 1 => "fix the blocker and push.",
        (Next::Rework, _) => "fix the blockers and push.",
        (Next::Retry, _) if in_terminal => "the review failed, not your change. Deal with the cause, and review again.",
        (Next::Retry, _) => "review it again.",
        (_, Some(Code::BlockingFinding)) => "a person should look at the blockers before more rework.",
        (_, Some(Code::UnverifiedFinding)) => "a person should look at the unverified findings.",
        (_, Some(Code::DisputedFinding)) => "a person reads the ruling, and waives the finding if they agree.",
        _ => "a person must look at this.",
    };
    let has_ways = medium == Medium::Check && !report.ways_forward.is_empty();
    format!("{step}{}", if has_ways { " The ways forward are listed at the end." } else { "" })
}

/// For a change that only `low` findings keep from passing.
pub fn threshold_hint(report: &Report) -> Option<String> {
    let mut standing = report.findings.iter().filter(|finding| finding.status.stands());
    let is_all_low = has(report, Code::BlockingFinding) && standing.all(|one| one.severity == Some(Severity::Low));
    is_all_low.then(|| {
        format!("Only low findings block this. To make them suggestions, set `threshold = \"medium\"` for these files in the default branch's `{POLICY_PATH}`.")
    })
}

pub fn severity(finding: &ReportedFinding) -> &'static str {
    finding.severity.map_or("unrated", Severity::name)
}

/// The rule that a finding cites, and who reported it. `escape` is applied to each name, and `quote` to a citation.
pub fn origin(finding: &ReportedFinding, escape: fn(&str) -> String, quote: fn(&str) -> String) -> String {
    let rule = finding.cited_principle.as_deref().map(|cited| match cited.strip_prefix("builtin#") {
        Some(principle) => format!("{}, ", escape(principle)),
        None => format!("against {}, ", quote(cited)),
    });
    let plural = if finding.reviewers.len() > 1 { "s" } else { "" };
    let reviewers = gavel_verdict::listed(finding.reviewers.iter().map(|name| escape(name)));
    format!("{}from the {reviewers} reviewer{plural}", rule.unwrap_or_default())
}

/// Goes before new code. It names the lines, since they may be fewer than the finding quotes.
pub fn replace_with(Replacement { from_line, to_line, .. }: &Replacement) -> String {
    match from_line == to_line {
        true => format!("Replace line {from_line} with:"),
        false => format!("Replace lines {from_line} to {to_line} with:"),
    }
}

pub fn has(report: &Report, code: Code) -> bool {
    report.reasons.iter().any(|reason| reason.code == code)
}

/// The first finding that keeps the change from passing.
pub fn first_standing(report: &Report) -> Option<FindingId> {
    report.findings.iter().find(|finding| finding.status.stands()).map(|finding| finding.id)
}

/// The heading of findings whose status is `disputed`.
pub const REFUTED: &str = "Refuted, but a person must confirm";

/// Goes before the reason.
pub const WITHOUT_LOOK_UPS: &str = "Reviewed without look-ups:";

/// What a dispute has come to, without a full stop.
pub fn ruling(finding: &ReportedFinding) -> String {
    let outcome = finding.appeal.as_ref().map_or("", |appeal| &appeal.outcome);
    let standing = match finding.status {
        Status::Blocking | Status::Unverified => format!("is still {}", finding.status),
        Status::Disputed => "now waits for a person".into(),
        status => format!("is {status}"),
    };
    format!("{} {standing}: {outcome}", finding.id)
}

pub const CUT_TEXT: &str = "The text is long, so only its start was checked.";

pub fn claim_status(status: ClaimStatus) -> &'static str {
    match status {
        ClaimStatus::Met => "Met",
        ClaimStatus::Unmet => "Not met",
        ClaimStatus::Unknown => "Can't tell",
    }
}

/// The start of a quote.
pub fn one_line(quote: &str) -> String {
    console::truncate_str(&gavel_redact::mask(quote.lines().next().unwrap_or_default()), 80, "…").into_owned()
}

/// What reviewers saw beyond the change, if anything.
pub fn looked_up(brief: &Brief, escape: fn(&str) -> String) -> Option<String> {
    let named = |verb: &str, names: &[String]| {
        (!names.is_empty()).then(|| format!("{verb} {}", gavel_verdict::listed(names.iter().map(|name| escape(name)))))
    };
    let parts = [named("read", &brief.looked_up), named("searched for", &brief.searched_for)];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| format!("Reviewers also {}.", parts.join(", and ")))
}

/// Whether a person is needed, as a label and the rest of its line.
pub fn person(report: &Report) -> Option<(&'static str, String)> {
    match (&report.person, &report.fast_track) {
        (Some(person), _) if person.needed => Some(("Needs a person:", person.text.clone())),
        (Some(person), _) => Some(("Needs no person:", person.text.clone())),
        (None, Some(track)) if track.eligible => Some(("On the fast track:", track.reasons.concat() + ".")),
        (None, _) => None,
    }
}

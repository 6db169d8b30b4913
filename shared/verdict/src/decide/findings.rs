//! What each finding counts as, and the rows that follow from findings alone.

use std::collections::BTreeSet;

use super::row::Row;
use crate::{Cause, Code, Deciders, Evidence, Facts, Finding, Next, Policy, Reason, Severity, Status, Verdict, count};

/// What a finding counts as unless it is waived. `names` holds every name that the finding's file has in this change.
pub fn status(finding: &Finding, names: &[String], base_branch: &str, policy: &Policy) -> Status {
    let reported = &finding.reported;
    let off_changed_lines = match finding.evidence {
        Evidence::FaceValue => true,
        Evidence::Holds(place) => !place.on_changed_line,
        Evidence::Fails(_) => false,
    };
    // A small fault that nobody can find is not worth a person's time.
    let is_unverified = matches!(finding.evidence, Evidence::Fails(_));
    let minor = reported.severity.is_some_and(|severity| {
        severity < policy.threshold_for(names, base_branch)
            || (severity == Severity::Low && (finding.late || is_unverified))
    });
    if finding.fix.is_some() {
        Status::Fixed
    } else if !reported.in_scope && off_changed_lines {
        Status::OutOfScope
    } else if minor {
        Status::Suggestion
    } else if let Some(status) = finding.status_on_appeal(policy) {
        status
    } else if is_unverified {
        Status::Unverified
    } else {
        Status::Blocking
    }
}

pub(super) fn statuses(facts: &Facts, deciders: &Deciders) -> Vec<Status> {
    let of = |finding: &Finding| match deciders.waiver(finding) {
        Some(_) => Status::Waived,
        None => status(finding, &deciders.names(&finding.reported.path), &facts.base_branch, deciders.policy),
    };
    facts.findings.iter().map(of).collect()
}

pub(super) fn rows(facts: &Facts, deciders: &Deciders, statuses: &[Status]) -> Vec<Row> {
    let policy = deciders.policy;
    let with = |wanted: Status| -> Vec<&Finding> {
        let findings = facts.findings.iter().zip(statuses);
        findings.filter(|(_, status)| **status == wanted).map(|(finding, _)| finding).collect()
    };
    let (blocking, unverified) = (with(Status::Blocking), with(Status::Unverified));
    let number = |findings: &[&Finding]| {
        count(findings.iter().map(|finding| finding.id).collect::<BTreeSet<_>>().len(), "finding")
    };

    let mut rows = Vec::new();
    let threshold_of = |path: &str| policy.threshold_for(&deciders.names(path), &facts.base_branch);
    if let Some(threshold) = blocking.iter().map(|finding| threshold_of(&finding.reported.path)).min() {
        let unknown = blocking.iter().filter(|finding| finding.reported.cause == Cause::Unknown);
        let unknown = Reason::new(
            Code::UnknownCause,
            "no reviewer says whether the code or its requirements must change, so a person decides",
        )
        .because(unknown.map(|finding| finding.id.to_string()));
        let in_a_row = facts.round.saturating_sub(facts.last_unblocked);
        let capped = format!("it has been blocked for {} in a row", count(in_a_row as usize, "round"));
        let capped = Reason::new(Code::RoundCap, capped);
        let for_a_person: Vec<Reason> =
            [(!unknown.because.is_empty()).then_some(unknown), (in_a_row >= policy.max_rounds).then_some(capped)]
                .into_iter()
                .flatten()
                .collect();
        let next = if for_a_person.is_empty() { Next::Rework } else { Next::Human };
        let reason = Reason::new(
            Code::BlockingFinding,
            format!("{} at or above the threshold ({threshold})", number(&blocking)),
        )
        .because(blocking.iter().map(|finding| describe(finding)));
        let reasons = std::iter::once(reason).chain(for_a_person);
        rows.extend(reasons.map(|reason| Row { verdict: Verdict::RequestChanges, next, reason }));
    }
    if !unverified.is_empty() {
        let message = format!("{} could not be verified, so a person must look", number(&unverified));
        let details = unverified.iter().map(|finding| describe(finding));
        rows.push(Row::hold(Next::Human, Reason::new(Code::UnverifiedFinding, message).because(details)));
    }
    let disputed = with(Status::Disputed);
    if !disputed.is_empty() {
        let message =
            format!("the judge sided with the author on {}, and a person must confirm that", number(&disputed));
        let details = disputed.iter().map(|finding| describe(finding));
        rows.push(Row::hold(Next::Human, Reason::new(Code::DisputedFinding, message).because(details)));
    }
    rows
}

fn describe(finding: &Finding) -> String {
    let severity = finding.reported.severity.map_or("unrated", Severity::name);
    let fault = match &finding.evidence {
        Evidence::Fails(fault) => format!(": {fault}"),
        _ => String::new(),
    };
    format!("{} ({severity}, from the {} reviewer){fault}", finding.id, finding.reviewer)
}

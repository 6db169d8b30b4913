//! What each finding counts as, and the rows that follow from findings alone.

use std::collections::{BTreeSet, HashMap};

use super::row::Row;
use crate::{Act, Cause, Code, Evidence, Facts, Finding, Next, Policy, Reason, Severity, Status, Verdict, count};

/// `names` holds every name that the finding's file has in this change.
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
    if waiver(finding, names, base_branch, policy).is_some() {
        Status::Waived
    } else if finding.fix.is_some() {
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

pub(crate) fn waiver<'a>(finding: &'a Finding, names: &[String], branch: &str, policy: &Policy) -> Option<&'a Act> {
    finding.waivers.iter().filter(|act| policy.permits(act, names, branch)).min()
}

/// For each finding, every name that its file has in this change.
pub(crate) fn names(facts: &Facts) -> Vec<Vec<String>> {
    let mut files: HashMap<&str, Vec<String>> = HashMap::new();
    for part in &facts.parts {
        for name in &part.names {
            files.entry(name).or_default().extend(part.names.iter().cloned());
        }
    }
    let of = |path: &String| match files.get(path.as_str()) {
        Some(names) => names.clone(),
        None => Some(path.clone()).filter(|path| !path.is_empty()).into_iter().collect(),
    };
    facts.findings.iter().map(|finding| of(&finding.reported.path)).collect()
}

pub(super) fn statuses(facts: &Facts, policy: &Policy, names: &[Vec<String>]) -> Vec<Status> {
    let findings = facts.findings.iter().zip(names);
    findings.map(|(finding, names)| status(finding, names, &facts.base_branch, policy)).collect()
}

pub(super) fn rows(facts: &Facts, policy: &Policy, names: &[Vec<String>], statuses: &[Status]) -> Vec<Row> {
    let with = |wanted: Status| -> Vec<(&Finding, &Vec<String>)> {
        let findings = facts.findings.iter().zip(names).zip(statuses);
        findings.filter(|(_, status)| **status == wanted).map(|(finding, _)| finding).collect()
    };
    let (blocking, unverified) = (with(Status::Blocking), with(Status::Unverified));
    let number = |findings: &[(&Finding, _)]| {
        count(findings.iter().map(|(finding, _)| finding.id).collect::<BTreeSet<_>>().len(), "finding")
    };

    let mut rows = Vec::new();
    if let Some(threshold) = blocking.iter().map(|(_, names)| policy.threshold_for(names, &facts.base_branch)).min() {
        let unknown = blocking.iter().filter(|(finding, _)| finding.reported.cause == Cause::Unknown);
        let unknown = Reason::new(Code::UnknownCause, "a blocker's cause is unknown, so a person decides what to do")
            .because(unknown.map(|(finding, _)| finding.id.to_string()));
        let in_a_row = facts.round.saturating_sub(facts.last_unblocked);
        let capped = format!("it has been blocked for {} in a row", count(in_a_row as usize, "round"));
        let capped = Reason::new(Code::RoundCap, capped);
        let for_a_person: Vec<Reason> =
            [(!unknown.because.is_empty()).then_some(unknown), (in_a_row >= policy.max_rounds).then_some(capped)]
                .into_iter()
                .flatten()
                .collect();
        let next = if for_a_person.is_empty() { Next::Rework } else { Next::Human };
        let reason = Reason::new(Code::BlockingFinding, format!("{} at or above {threshold}", number(&blocking)))
            .because(blocking.iter().map(|(finding, _)| describe(finding)));
        let reasons = std::iter::once(reason).chain(for_a_person);
        rows.extend(reasons.map(|reason| Row { verdict: Verdict::RequestChanges, next, reason }));
    }
    if !unverified.is_empty() {
        let message = format!("{} could not be verified, so a person must look", number(&unverified));
        let details = unverified.iter().map(|(finding, _)| describe(finding));
        rows.push(Row::hold(Next::Human, Reason::new(Code::UnverifiedFinding, message).because(details)));
    }
    let disputed = with(Status::Disputed);
    if !disputed.is_empty() {
        let message = format!("a person must settle {} in dispute", number(&disputed));
        let details = disputed.iter().map(|(finding, _)| describe(finding));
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
    format!("{} ({severity}, from {}){fault}", finding.id, finding.reviewer)
}

//! Short ways to write facts.

use gavel_verdict::{
    Act, Appeal, Ballot, Cast, Cause, Code, Decision, Evidence, Facts, Finding, FindingId, ModelVerdict, Next, Part,
    People, Place, Policy, Proof, ProofCheck, Reading, Reply, Reported, Ruling, Severity, Verdict, decide,
};

pub const FILE: &str = "src/auth.rs";
pub const MERGE: (Verdict, Next) = (Verdict::Approve, Next::Merge);
pub const REWORK: (Verdict, Next) = (Verdict::RequestChanges, Next::Rework);
pub const RETRY: (Verdict, Next) = (Verdict::Hold, Next::Retry);
pub const HUMAN: (Verdict, Next) = (Verdict::Hold, Next::Human);

pub fn policy(text: &str) -> Policy {
    Policy::read(text.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

pub fn decided(facts: &Facts, text: &str) -> Decision {
    decide(facts, &policy(text))
}

pub fn verdict(facts: &Facts, text: &str) -> (Verdict, Next) {
    let decision = decided(facts, text);
    (decision.verdict, decision.next)
}

pub fn codes(facts: &Facts, text: &str) -> Vec<Code> {
    decided(facts, text).reasons.iter().map(|reason| reason.code).collect()
}

/// The deciding reason's message, then those beneath it.
pub fn account(facts: &Facts, text: &str) -> Vec<String> {
    let reason = decided(facts, text).reasons.remove(0);
    [reason.message].into_iter().chain(reason.because.into_iter().map(|detail| detail.message)).collect()
}

pub fn cast(says: ModelVerdict, confidence: Option<f64>, lists_findings: bool) -> Reply {
    Reply::Cast(Cast { says, confidence, lists_findings, summary: String::new() })
}

pub fn says(word: ModelVerdict) -> Reply {
    cast(word, Some(0.9), false)
}

pub fn go() -> Reply {
    says(ModelVerdict::Approve)
}

pub fn missing() -> Reply {
    Reply::Missing("timed out".into())
}

pub fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| (*text).to_owned()).collect()
}

pub fn part(names: &[&str], reading: Reading) -> Part {
    Part { names: strings(names), guarded: false, reading, blob: None }
}

/// One file on GitHub, read by `code`, `security` and `qa`, or as many of them as there are replies.
pub fn answered(replies: impl IntoIterator<Item = Reply>) -> Facts {
    let ballot = |(name, reply): (&str, _)| Ballot { id: name.into(), reviewer: name.into(), model: None, reply };
    let ballots: Vec<Ballot> = ["code", "security", "qa"].into_iter().zip(replies).map(ballot).collect();
    let parts = vec![part(&[FILE], Reading::Routed(ballots.iter().map(|ballot| ballot.id.clone()).collect()))];
    Facts { base_branch: "main".into(), round: 1, parts, ballots, people: Some(People::default()), ..Facts::default() }
}

/// `code` approves, and lists these.
pub fn found(findings: impl IntoIterator<Item = Finding>) -> Facts {
    Facts { findings: findings.into_iter().collect(), ..answered([cast(ModelVerdict::Approve, Some(0.9), true)]) }
}

pub fn holds(on_changed_line: bool) -> Evidence {
    Evidence::Holds(Place { on_changed_line, old_side: false, commentable: true, looked_up: false })
}

pub fn fails() -> Evidence {
    Evidence::Fails("its quote is not in the file".into())
}

pub fn finding(severity: Severity) -> Finding {
    let reported = Reported {
        severity: Some(severity),
        cause: Cause::Implementation,
        path: FILE.into(),
        line: Some(42),
        quote: "retry(token)".into(),
        principle: "builtin#correctness".into(),
        ..Reported::bare("The token has expired.")
    };
    Finding::new(FindingId(1), "code", "code", reported, holds(true))
}

pub fn act(who: &str) -> Act {
    Act { who: who.into(), when: "2027-01-01".into(), why: "accepted".into(), ..Act::default() }
}

pub fn appeal(ruling: Ruling, check: ProofCheck) -> Appeal {
    let proof = Proof { path: "src/token.rs".into(), line: Some(7), quote: "token.refresh()".into(), check };
    Appeal { act: act("author"), ruling, reason: "It is refreshed here.".into(), proof: Some(proof) }
}

pub fn with<T>(mut value: T, change: impl FnOnce(&mut T)) -> T {
    change(&mut value);
    value
}

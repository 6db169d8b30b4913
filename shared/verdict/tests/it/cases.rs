//! Random facts and policies. Faults are rare enough that every verdict is common.

use std::collections::BTreeSet;

use fastrand::Rng;
use gavel_verdict::{
    Act, Authorship, Ballot, BranchGlobs, Cause, Edits, EmptyObjection, Evidence, Facts, FastTrackEntry, Finding,
    FindingId, Fix, ModelVerdict, Obstacle, Part, PathGlobs, People, Policy, ProofCheck, Reading, Reply, Reviewer,
    Risk, Rule, Ruling, SelfApproval, Severity, Signoff,
};

use crate::build::{act, appeal, cast, fails, finding, holds, missing, part, strings};
use crate::reference::{PlainEntry, PlainRule, Settings};

pub const CASES: u64 = 10_000;
const FOLDERS: [&str; 3] = ["api/", "web/", "api/auth/"];
const PATHS: [&str; 5] = ["api/a.rs", "api/auth/b.rs", "web/c.ts", "d.md", "web/e.ts"];
const BRANCHES: [&str; 2] = ["main", "release"];
const REVIEWERS: [&str; 3] = ["code", "security", "qa"];
const BLOBS: [&str; 2] = ["vouched", "other"];
const LOGINS: [&str; 2] = ["lead", "member"];

pub struct Case {
    pub facts: Facts,
    pub settings: Settings,
    pub rng: Rng,
}

/// Names the seed when the check panics.
pub fn for_each_case(mut check: impl FnMut(Case)) {
    for seed in 0..CASES {
        let mut rng = Rng::with_seed(seed);
        let case = Case { facts: facts(&mut rng), settings: settings(&mut rng), rng };
        let passed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(case))).is_ok();
        assert!(passed, "failed with seed {seed}");
    }
}

pub fn pick<T: Clone>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())].clone()
}

fn one_in(rng: &mut Rng, odds: u32) -> bool {
    rng.u32(..odds) == 0
}

fn maybe<T: Clone>(rng: &mut Rng, odds: u32, items: &[T]) -> Option<T> {
    one_in(rng, odds).then(|| pick(rng, items))
}

fn some<T: Clone>(rng: &mut Rng, odds: u32, items: &[T]) -> Vec<T> {
    items.iter().filter(|_| one_in(rng, odds)).cloned().collect()
}

fn acts(rng: &mut Rng, odds: u32) -> Vec<Act> {
    some(rng, odds, &LOGINS)
        .into_iter()
        .map(|who| Act { operator: one_in(rng, 6), self_approved: one_in(rng, 6), ..act(who) })
        .collect()
}

fn edits(rng: &mut Rng, odds: u32) -> Edits {
    let paths: BTreeSet<_> = strings(&some(rng, odds, &PATHS)).into_iter().collect();
    Edits((!paths.is_empty()).then(|| (LOGINS[0].into(), paths)).into_iter().collect())
}

pub fn any_cast(rng: &mut Rng) -> Reply {
    let says = maybe(rng, 4, ModelVerdict::ALL).unwrap_or(ModelVerdict::Approve);
    cast(says, maybe(rng, 5, &[None, Some(0.2), Some(0.5)]).unwrap_or(Some(0.9)), rng.bool())
}

fn reply(rng: &mut Rng) -> Reply {
    match rng.u32(..50) {
        0 => Reply::NoVerdict,
        1 => Reply::Unaffordable("the day's budget is spent".into()),
        2 | 3 => Reply::Invalid("it is cut off".into()),
        4 | 5 => missing(),
        _ => any_cast(rng),
    }
}

fn any_finding(rng: &mut Rng, ballots: &[Ballot]) -> Finding {
    let mut finding = finding(pick(rng, Severity::ALL));
    let ballot = pick(rng, ballots);
    finding.id = FindingId(rng.u32(1..3));
    finding.reviewer = ballot.reviewer;
    finding.ballot = (!one_in(rng, 5)).then_some(ballot.id);
    finding.reported.severity = finding.reported.severity.filter(|_| !one_in(rng, 10));
    finding.reported.cause = pick(rng, Cause::ALL);
    finding.reported.in_scope = !one_in(rng, 3);
    finding.reported.path = if one_in(rng, 8) { "" } else { pick(rng, &PATHS) }.into();
    finding.reported.description = pick(rng, &["It leaks.", "It races."]).into();
    finding.evidence = pick(rng, &[holds(true), holds(false), Evidence::FaceValue, fails()]);
    finding.late = one_in(rng, 3);
    finding.fix = maybe(rng, 5, &[Fix::Reverted, Fix::Confirmed { path: "d.md".into() }]);
    finding.waivers = acts(rng, 7);
    finding.waivers.iter_mut().for_each(|act| act.given_in = maybe(rng, 4, &["#7".into()]));
    if one_in(rng, 8) {
        finding.reported.principle = "builtin#security".into();
    }
    let ruling = maybe(rng, 3, Ruling::ALL).unwrap_or(Ruling::Refuted);
    let check = maybe(rng, 2, ProofCheck::ALL).unwrap_or(ProofCheck::Sound);
    finding.appeal = one_in(rng, 3).then(|| appeal(ruling, check));
    finding
}

fn any_part(rng: &mut Rng, path: &str, ballots: &[Ballot]) -> Part {
    let mut ids: Vec<String> = ballots.iter().filter(|_| !one_in(rng, 6)).map(|ballot| ballot.id.clone()).collect();
    ids.extend(one_in(rng, 60).then(|| "lost".into()));
    let reading = maybe(rng, 12, &[Reading::Exempt("generated".into()), Reading::Unread("binary".into())]);
    let mut names = vec![path];
    names.extend(maybe(rng, 4, &PATHS));
    let names = if one_in(rng, 12) { &[] } else { names.as_slice() };
    let blob = matches!(reading, Some(Reading::Unread(_))).then(|| pick(rng, &BLOBS).into());
    Part { guarded: one_in(rng, 10), blob, ..part(names, reading.unwrap_or(Reading::Routed(ids))) }
}

fn facts(rng: &mut Rng) -> Facts {
    let mut ballots = Vec::new();
    for reviewer in &REVIEWERS[..rng.usize(1..=3)] {
        for shard in 0..rng.u32(1..=2) {
            let id = format!("{reviewer}-{shard}");
            ballots.push(Ballot { id, reviewer: (*reviewer).into(), model: None, reply: reply(rng) });
        }
    }
    let why = || String::from("of a test");
    let obstacles = [
        Obstacle::Failure(why()),
        Obstacle::PolicyUnreadable(why()),
        Obstacle::BudgetSpent(why()),
        Obstacle::OverLimit(why()),
        Obstacle::Draft,
        Obstacle::StrangersFork,
    ];
    let signoff = |rng: &mut Rng| Signoff { faults: some(rng, 6, &["it is empty".into()]), approvals: acts(rng, 2) };
    let people = People {
        approvals: acts(rng, 2),
        plan: signoff(rng),
        spec: signoff(rng),
        overrides: acts(rng, 12),
        vouches: [(BLOBS[0].into(), acts(rng, 2))].into(),
        authorship: Authorship {
            authors: some(rng, 8, &LOGINS).into_iter().map(String::from).collect(),
            edits: edits(rng, 4),
            late_edits: edits(rng, 6),
            code_editors: some(rng, 8, &LOGINS).into_iter().map(String::from).collect(),
            is_incomplete: one_in(rng, 20),
        },
        sole_pusher: maybe(rng, 1, &[Some("bot"), Some("bot"), Some("member"), None]).flatten().map(String::from),
        is_stacked: one_in(rng, 12),
        objectors: some(rng, 20, &LOGINS).into_iter().map(|login| (login.into(), rng.bool())).collect(),
        team: None,
    };
    Facts {
        intent: None,
        changed_lines: (!one_in(rng, 10)).then(|| rng.usize(..6)),
        intent_has_objected: one_in(rng, 12),
        had_serious_suggestion: one_in(rng, 12),
        lapses: Vec::new(),
        without_look_ups: None,
        base_branch: pick(rng, &BRANCHES).into(),
        round: rng.u32(1..=6),
        last_unblocked: rng.u32(0..=2),
        parts: some(rng, 3, &PATHS).into_iter().map(|path| any_part(rng, path, &ballots)).collect(),
        findings: (0..pick(rng, &[0, 0, 1, 1, 2, 4])).map(|_| any_finding(rng, &ballots)).collect(),
        obstacles: some(rng, 80, &obstacles),
        people: (!one_in(rng, 5)).then_some(people),
        ballots,
    }
}

fn settings(rng: &mut Rng) -> Settings {
    let rule = |rng: &mut Rng| PlainRule {
        folder: (!one_in(rng, 4)).then(|| pick(rng, &FOLDERS)),
        branch: maybe(rng, 4, &BRANCHES),
        threshold: maybe(rng, 2, Severity::ALL),
        quorum: maybe(rng, 5, &[1, 1, 2, 3]),
        risk: maybe(rng, 2, Risk::ALL),
        approvers: one_in(rng, 3).then(|| some(rng, 2, &LOGINS)),
        approvals: maybe(rng, 8, &[1, 2]).unwrap_or(0),
    };
    let entry = |rng: &mut Rng| PlainEntry {
        folder: maybe(rng, 2, &FOLDERS),
        author: maybe(rng, 3, &["bot"]),
        max_lines: maybe(rng, 3, &[3]),
    };
    Settings {
        approvals: maybe(rng, 3, &[1, 1, 2]).unwrap_or(0),
        fast_track: (0..rng.u32(..4)).map(|_| entry(rng)).collect(),
        threshold: pick(rng, Severity::ALL),
        quorum: maybe(rng, 3, &[1, 1, 2]),
        min_confidence: maybe(rng, 3, &[0.5]).unwrap_or(0.0),
        bare_objection_approves: rng.bool(),
        max_rounds: rng.u32(3..=5),
        plan_gate: !one_in(rng, 4),
        spec_gate: one_in(rng, 8),
        appeals: !one_in(rng, 6),
        self_approval: rng.bool(),
        required: some(rng, 4, &REVIEWERS),
        rules: (0..rng.u32(..4)).map(|_| rule(rng)).collect(),
    }
}

thread_local! {
    // Compiling a glob costs more than a whole case.
    static FOLDER_GLOBS: [PathGlobs; 3] = FOLDERS.map(|folder| vec![format!("/{folder}")].try_into().unwrap());
    static BRANCH_GLOBS: [BranchGlobs; 2] = BRANCHES.map(|branch| strings(&[branch]).try_into().unwrap());
}

pub fn policy_of(settings: &Settings) -> Policy {
    fn globs<T: Clone + Default>(name: Option<&str>, names: &[&str], compiled: &[T]) -> T {
        names.iter().position(|known| Some(*known) == name).map(|index| compiled[index].clone()).unwrap_or_default()
    }
    let rule = |rule: &PlainRule| Rule {
        paths: FOLDER_GLOBS.with(|compiled| globs(rule.folder, &FOLDERS, compiled)),
        branches: BRANCH_GLOBS.with(|compiled| globs(rule.branch, &BRANCHES, compiled)),
        threshold: rule.threshold,
        quorum: rule.quorum,
        risk: rule.risk,
        approvers: rule.approvers.as_deref().map(strings),
        approvals: rule.approvals,
    };
    let entry = |entry: &PlainEntry| FastTrackEntry {
        paths: entry.folder.map(|folder| FOLDER_GLOBS.with(|compiled| globs(Some(folder), &FOLDERS, compiled))),
        authors: entry.author.map(|author| strings(&[author])),
        max_lines: entry.max_lines,
    };
    let reviewer =
        |name: &str| Reviewer { name: name.into(), required: settings.required.contains(&name), ..Reviewer::default() };
    Policy {
        threshold: Some(settings.threshold),
        quorum: settings.quorum,
        min_confidence: settings.min_confidence,
        empty_objection: if settings.bare_objection_approves {
            EmptyObjection::Approve
        } else {
            EmptyObjection::Abstain
        },
        max_rounds: settings.max_rounds,
        plan_gate: settings.plan_gate,
        spec_gate: settings.spec_gate,
        appeals: settings.appeals,
        self_approval: if settings.self_approval { SelfApproval::Admins } else { SelfApproval::Off },
        reviewers: REVIEWERS.map(reviewer).into(),
        rules: settings.rules.iter().map(rule).collect(),
        approvals: settings.approvals,
        fast_track: settings.fast_track.iter().map(entry).collect(),
        ..Policy::default()
    }
}

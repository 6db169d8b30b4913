//! The report: one document for `--json`, the check and the review. Merging duplicates here never changes a verdict.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::decide::voucher;
use crate::lapses::lapsed;
use crate::person::person;
use crate::ways::ways;
use crate::{
    Act, Ballot, Brief, Cause, Deciders, Decision, Evidence, Facts, FastTrack, FileStatus, Finding, FindingId, Fix,
    ModelVerdict, Next, PersonNeeded, Policy, Reading, Reason, Replacement, Reply, ReportedAppeal, Severity, Status,
    Verdict, Vote, Way, decide, is_text,
};

const AFTER_REFUSAL: &str = "Edit the code itself, dispute the finding, or have it waived";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub version: u32,
    pub verdict: Verdict,
    pub next: Next,
    pub reasons: Vec<Reason>,
    /// The most pressing first.
    pub findings: Vec<ReportedFinding>,
    pub files: Vec<ReportedFile>,
    pub reviewers: Vec<ReportedReviewer>,
    /// Why reviewers could not look anything up in the repository. Absent if they could, or the policy forbids it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub without_look_ups: Option<String>,
    /// Each decision of a person that would have helped, and why it does not count.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lapsed: Vec<String>,
    /// What can be done about a blocked or held pull request, and by whom.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ways_forward: Vec<Way>,
    /// What the change does, whether that is what it says, and where to look. Absent if no text was checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub brief: Option<Brief>,
    /// Present if the policy has `approvals` at its top.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fast_track: Option<FastTrack>,
    /// Present on a pull request, if the policy has `approvals` anywhere.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub person: Option<PersonNeeded>,
    /// Drafted by a model after the verdict, on which it has no bearing.
    pub summary: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<RunNote>,
    /// What was reviewed, if that was only part of a change. The verdict then says nothing of the rest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partial: Option<String>,
    /// Present when lists were shortened to fit a check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub omitted: Option<Omitted>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunNote {
    pub id: String,
    pub head: String,
    pub round: u32,
    pub model_calls: u32,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// `null` when a model has no price.
    pub dollars: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Omitted {
    pub findings: usize,
    pub files: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ReportedFinding {
    pub id: FindingId,
    pub status: Status,
    /// `null` when the reviewer gave none that is known.
    pub severity: Option<Severity>,
    pub category: Cause,
    /// `null` for a claim that is not met, whose quote is from the description or another text.
    pub path: Option<String>,
    pub line: Option<u32>,
    /// Whether `line` counts in the old file.
    pub old_side: bool,
    /// Whether `line` is inside a hunk of the diff.
    pub in_diff: bool,
    pub quote: Option<String>,
    pub cited_principle: Option<String>,
    pub description: String,
    pub suggested_fix: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replacement: Option<Replacement>,
    pub reviewers: Vec<String>,
    /// Why it is unverified, how it was fixed, or why a fix did not count.
    pub note: Option<String>,
    pub waiver: Option<Act>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub appeal: Option<ReportedAppeal>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct ReportedFile {
    pub path: String,
    pub status: FileStatus,
    /// Why it is exempt or could not be given to a reviewer, and who vouched for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ReportedReviewer {
    pub name: String,
    /// The models that answered.
    pub models: Vec<String>,
    /// What it said of its worst shard. No waiver or ruling changes this.
    pub model_verdict: Option<ModelVerdict>,
    /// Its worst over all shards.
    pub vote: Vote,
    /// Code read the findings of its answer otherwise than it did. Earlier rounds, waivers and rulings play no part.
    pub overruled: bool,
}

impl Report {
    pub fn new(facts: &Facts, policy: &Policy) -> Self {
        let (decision, deciders) = (decide(facts, policy), &Deciders::of(facts, policy));
        let ways_forward = ways(facts, deciders, &decision);
        Self {
            findings: findings(facts, deciders, &decision),
            files: files(facts, deciders, &decision),
            lapsed: lapsed(facts, deciders, &decision),
            person: person(facts, deciders, &decision, &ways_forward),
            ways_forward,
            fast_track: decision.fast_track.clone(),
            reviewers: reviewers(facts, policy, &decision),
            without_look_ups: facts.without_look_ups.clone(),
            brief: facts.intent.as_ref().and_then(|intent| intent.brief.clone()),
            ..Self::bare(decision.verdict, decision.next, decision.reasons)
        }
    }

    /// A report of something that was never reviewed.
    pub fn bare(verdict: Verdict, next: Next, reasons: Vec<Reason>) -> Self {
        let (findings, files, reviewers) = (Vec::new(), Vec::new(), Vec::new());
        Self {
            version: 1,
            verdict,
            next,
            reasons,
            findings,
            files,
            reviewers,
            without_look_ups: None,
            lapsed: Vec::new(),
            ways_forward: Vec::new(),
            fast_track: None,
            person: None,
            brief: None,
            summary: None,
            run: None,
            partial: None,
            omitted: None,
        }
    }

    /// How many reviewers code overruled.
    pub fn overruled(&self) -> usize {
        self.reviewers.iter().filter(|reviewer| reviewer.overruled).count()
    }

    pub fn findings_that_are(&self, status: Status) -> impl Iterator<Item = &ReportedFinding> {
        self.findings.iter().filter(move |finding| finding.status == status)
    }
}

impl ReportedReviewer {
    /// What it said and how that counts, to follow "The code reviewer".
    pub fn conclusion(&self) -> &'static str {
        match (self.vote, self.model_verdict) {
            (Vote::Go, Some(ModelVerdict::RequestChanges)) => "asked for changes, but none of its findings blocks",
            (Vote::Go, _) => "found nothing that blocks",
            (Vote::NoGo, Some(ModelVerdict::Approve)) if self.overruled => {
                "said approve, but its own findings stop the change"
            }
            (Vote::NoGo, Some(ModelVerdict::Approve) | None) => {
                "has a finding from an earlier round that is still open"
            }
            (Vote::NoGo, Some(_)) => "asked for changes",
            (Vote::Abstain, _) => "neither passed the change nor named a blocker",
            (Vote::Discarded, _) => "gave no usable answer",
        }
    }
}

impl ReportedFinding {
    /// True if it counts against the change, and this version of its code has had no ruling.
    pub fn is_open_to_appeal(&self) -> bool {
        self.status.stands() && self.appeal.as_ref().is_none_or(|ruled| ruled.appeal.has_lapsed())
    }

    /// True if its evidence failed, whether or not that holds the change.
    pub fn is_unverified(&self) -> bool {
        self.status == Status::Unverified || (self.status == Status::Suggestion && self.note.is_some())
    }

    /// True for a finding of `medium` or above that only the threshold keeps from blocking.
    pub fn is_serious_suggestion(&self) -> bool {
        self.status == Status::Suggestion && self.severity >= Some(Severity::Medium) && !self.is_unverified()
    }
}

/// A finding, its status and the waiver that counts.
type Judged<'a> = (Status, &'a Finding, Option<&'a Act>);

fn findings(facts: &Facts, deciders: &Deciders, decision: &Decision) -> Vec<ReportedFinding> {
    let mut groups: BTreeMap<FindingId, Vec<Judged>> = BTreeMap::new();
    for (finding, status) in facts.findings.iter().zip(&decision.statuses) {
        groups.entry(finding.id).or_default().push((*status, finding, deciders.waiver(finding)));
    }
    let mut merged: Vec<_> = groups.into_values().filter_map(|group| merge(group, deciders.policy)).collect();
    merged.sort_by_key(|finding| (finding.status, finding.severity.map(Reverse), finding.id));
    merged
}

fn merge(mut group: Vec<Judged>, policy: &Policy) -> Option<ReportedFinding> {
    group.sort_by_key(|&(status, one, waiver)| {
        (
            status,
            Reverse(one.reported.gravity()),
            &one.reported,
            &one.evidence,
            &one.fix,
            waiver,
            one.reported_appeal(policy),
        )
    });
    let &(status, lead, waiver) = group.first()?;
    group.retain(|(other, ..)| status == Status::Fixed || *other != Status::Fixed);
    let distinct = |text: fn(&Finding) -> &String| {
        let mut seen = BTreeSet::new();
        let texts =
            group.iter().map(|(_, one, _)| text(one).trim()).filter(|text| !text.is_empty() && seen.insert(*text));
        texts.collect::<Vec<_>>().join("\n\n")
    };
    let given = |text: String| Some(text).filter(|text| !text.is_empty());
    let is_in_code = !is_text(&lead.reported.path);
    let place = match lead.evidence {
        Evidence::Holds(place) if is_in_code => Some(place),
        _ => None,
    };
    let reported = lead.reported.clone();
    Some(ReportedFinding {
        id: lead.id,
        status,
        severity: group.iter().max_by_key(|(_, one, _)| one.reported.gravity())?.1.reported.severity,
        category: reported.cause,
        line: reported.line.filter(|_| is_in_code),
        old_side: place.is_some_and(|place| place.old_side),
        in_diff: place.is_some_and(|place| place.commentable),
        description: distinct(|one| &one.reported.description),
        suggested_fix: given(distinct(|one| &one.reported.suggested_fix)),
        replacement: group.iter().find_map(|(_, one, _)| one.replacement.clone()).filter(|_| status != Status::Fixed),
        reviewers: group.iter().map(|(_, one, _)| one.reviewer.clone()).collect::<BTreeSet<_>>().into_iter().collect(),
        note: match (&lead.fix, &lead.evidence) {
            (Some(Fix::Reverted), _) => Some("its code was reverted".into()),
            (Some(Fix::Confirmed { path }), _) if is_text(path) => Some("the text was made true".into()),
            (Some(Fix::Confirmed { path }), _) => Some(format!("its reviewer confirmed the fix in {path}")),
            (None, Evidence::Fails(fault)) => Some(fault.clone()),
            (None, _) => {
                lead.refused_fix.as_ref().filter(|_| status.stands()).map(|why| format!("{why}. {AFTER_REFUSAL}"))
            }
        },
        waiver: waiver.cloned(),
        appeal: lead.reported_appeal(policy),
        path: given(reported.path).filter(|_| is_in_code),
        quote: given(reported.credentials.iter().fold(reported.quote, |quote, value| quote.replace(value, "[masked]"))),
        cited_principle: given(reported.principle),
    })
}

fn files(facts: &Facts, deciders: &Deciders, decision: &Decision) -> Vec<ReportedFile> {
    let file = |(part, status): (&crate::Part, &FileStatus)| {
        let reason = match &part.reading {
            Reading::Unread(why) if *status == FileStatus::Vouched => {
                voucher(part, facts, deciders).map(|act| format!("{why}, and {} vouched for it", act.by()))
            }
            Reading::Exempt(why) | Reading::Unread(why) => Some(why.clone()),
            Reading::Routed(_) => None,
        };
        Some(ReportedFile { path: part.names.first()?.clone(), status: *status, reason })
    };
    let mut files: Vec<_> = facts.parts.iter().zip(&decision.files).filter_map(file).collect();
    files.sort();
    files
}

fn reviewers(facts: &Facts, policy: &Policy, decision: &Decision) -> Vec<ReportedReviewer> {
    // What a reviewer said is held against its findings as it gave them, before any waiver or ruling.
    let as_given = |finding: &Finding| Finding { waivers: Vec::new(), appeal: None, ..finding.clone() };
    let first = decide(&Facts { findings: facts.findings.iter().map(as_given).collect(), ..facts.clone() }, policy);
    let objectors = |decision: &Decision| -> BTreeSet<&str> {
        let findings = facts.findings.iter().zip(&decision.statuses).filter(|(_, status)| status.stands());
        findings.map(|(finding, _)| finding.reviewer.as_str()).collect()
    };
    let (first_objectors, objectors) = (objectors(&first), objectors(decision));
    let mut panel: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, ballot) in facts.ballots.iter().enumerate() {
        panel.entry(&ballot.reviewer).or_default().push(index);
    }
    let said = |ballot: &Ballot| match &ballot.reply {
        Reply::Cast(cast) => Some(cast.says),
        _ => None,
    };
    let reviewer = |(name, ballots): (&str, Vec<usize>)| {
        let (first_vote, model_verdict) =
            ballots.iter().map(|&at| (first.votes[at], said(&facts.ballots[at]))).min()?;
        let overruled = match (model_verdict, first_vote) {
            (Some(ModelVerdict::Approve), Vote::NoGo) => true,
            (Some(ModelVerdict::RequestChanges), Vote::Go) => !first_objectors.contains(name),
            _ => false,
        };
        let worst_vote = ballots.iter().map(|&at| decision.votes[at]).min()?;
        let vote = if objectors.contains(name) { Vote::NoGo } else { worst_vote };
        let models: BTreeSet<_> = ballots.iter().filter_map(|&at| facts.ballots[at].model.clone()).collect();
        Some(ReportedReviewer {
            name: name.into(),
            models: models.into_iter().collect(),
            model_verdict,
            vote,
            overruled,
        })
    };
    panel.into_iter().filter_map(reviewer).collect()
}

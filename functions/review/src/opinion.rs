//! From raw text to an opinion. A second answer can repair the evidence of a finding in the first;
//! it can't drop it, lower it or move it out of scope.

mod conceal;
mod intent;

use std::collections::BTreeSet;

use gavel_change::{FileChange, squash};
use gavel_ledger::{CheckedFinding, Files, Mention, UNDESCRIBED, check_served};
use gavel_records::{Attempt, Opinion, Task, Turn};
use gavel_verdict::{
    Answer, Brief, EarlierFinding, Evidence, ModelVerdict, Policy, Reply, Reported, Shapes, Standing, Vote, salvage,
    undecided_vote,
};

/// An answer, or the findings that can be read from an invalid one.
#[derive(Clone)]
pub struct Parsed<F> {
    model: String,
    reply: Reply,
    findings: Vec<F>,
    pub earlier: Vec<EarlierFinding>,
    brief: Option<Brief>,
}

pub type Unchecked = Parsed<Reported>;
pub type Read = Parsed<CheckedFinding>;

impl Unchecked {
    pub fn of(attempt: &Attempt) -> Self {
        let model = attempt.call.model.clone();
        let read = || Answer::read(&attempt.text, Shapes::Native).map_err(|invalid| invalid.0);
        match attempt.stopped.clone().map_or_else(read, Err) {
            Ok(mut answer) => {
                // An answer that asks for look-ups has not judged the earlier findings yet.
                if answer.asks_for_look_ups {
                    answer.earlier.clear();
                }
                Self { model, reply: answer.reply(), findings: answer.findings, earlier: answer.earlier, brief: None }
            }
            Err(why) => Self {
                model,
                reply: Reply::Invalid(why),
                findings: salvage(&attempt.text),
                earlier: Vec::new(),
                brief: None,
            },
        }
    }

    pub fn check<'a>(
        self,
        shown: impl Iterator<Item = &'a FileChange>,
        served: &[FileChange],
        citations: &BTreeSet<String>,
    ) -> Read {
        let (files, served) = (Files::new(shown), Files::new(served));
        let check = |reported| check_served(files.check(reported, citations), &served, citations);
        let mut findings: Vec<_> = self.findings.into_iter().map(check).collect();
        findings.dedup();
        Read { model: self.model, reply: self.reply, findings, earlier: self.earlier, brief: None }
    }
}

impl Read {
    /// Adds the findings of the answer before this one, which asked for look-ups.
    pub fn after(self, earlier: Read) -> Read {
        Read { findings: repair(earlier.findings, self.findings), ..self }
    }

    /// An `open` of another change's finding counts only with a changed line of this one. Without that the answer lists
    /// no finding, so if it objects it is asked to name one.
    pub fn without_unplaced_opens(mut self, task: &Task) -> Self {
        let files = Files::new(&task.files);
        let counts = |reply: &EarlierFinding| {
            let Some(asked) = task.earlier.iter().find(|it| it.id == reply.id && it.mention == Mention::Resembles)
            else {
                return true;
            };
            let path = files.name_for(&reply.path).unwrap_or_else(|| asked.reported.path.clone());
            files.named(&path).filter_map(|file| file.locate(&reply.quote, reply.line)).any(|at| at.on_changed_line)
        };
        self.earlier.retain(counts);
        if let Reply::Cast(cast) = &mut self.reply {
            cast.lists_findings =
                !self.findings.is_empty() || self.earlier.iter().any(|it| it.standing == Standing::Open);
        }
        self
    }

    pub fn asks_for_look_ups(&self) -> bool {
        self.reply == Reply::unconcluded()
    }

    /// The faults of the findings that only earlier answers have, and `last` does not.
    pub fn earlier_faults(&self, last: &Read) -> Vec<String> {
        let fault = |finding: &CheckedFinding| {
            let (Evidence::Fails(fault), description) = (&finding.evidence, &finding.reported.description) else {
                return None;
            };
            let is_repeated = last.findings.iter().any(|other| other.reported.description == *description);
            (!is_repeated).then(|| format!("Your earlier finding {description:?} fails its evidence check: {fault}."))
        };
        self.findings.iter().filter_map(fault).collect()
    }

    /// True if every quote is on a changed line, so that loading more of its file can't place it better.
    pub fn quotes_only_changed_lines(&self) -> bool {
        self.findings.iter().all(|finding| matches!(finding.evidence, Evidence::Holds(place) if place.on_changed_line))
    }

    /// The faults that the model is asked to repair.
    pub fn faults(&self, policy: &Policy) -> Vec<String> {
        let whole = match &self.reply {
            Reply::Invalid(why) => Some(format!("The answer is invalid: {why}.")),
            Reply::Missing(_) => Some("The answer asks for look-ups, and none is available.".into()),
            Reply::NoVerdict => Some("The answer has no `verdict`.".into()),
            Reply::Cast(cast)
                if !cast.lists_findings && !matches!(cast.says, ModelVerdict::Approve | ModelVerdict::Abstain) =>
            {
                let objects = undecided_vote(&self.reply, policy) != Vote::Go;
                objects.then(|| format!("It says {} but lists no finding. List what is wrong, or approve.", cast.says))
            }
            _ => None,
        };
        let unverified = (1..).zip(&self.findings).filter_map(|(number, finding)| match &finding.evidence {
            Evidence::Fails(fault) => Some(format!("Finding {number} fails its evidence check: {fault}.")),
            _ => None,
        });
        whole.into_iter().chain(unverified).collect()
    }

    pub fn repaired_by(self, second: Read) -> Read {
        if is_invalid(&second.reply) && !is_invalid(&self.reply) {
            return Read { findings: repair(self.findings, second.findings), ..self };
        }
        let is_undecided = second.reply == Reply::NoVerdict || second.asks_for_look_ups();
        let findings = repair(self.findings, second.findings);
        let reply = if is_undecided && !is_invalid(&self.reply) { self.reply } else { second.reply };
        Read {
            model: second.model,
            reply,
            findings,
            earlier: [self.earlier, second.earlier].concat(),
            brief: second.brief.or(self.brief),
        }
    }

    /// It does not say yet what it establishes about findings on record.
    pub fn opinion(&self, task: &Task, turns: &[Turn]) -> Opinion {
        let mut reply = self.reply.clone();
        let mut findings = self.findings.clone();
        for finding in findings.iter_mut().filter(|finding| finding.reported.description.is_empty()) {
            finding.reported.description = UNDESCRIBED.into();
        }
        conceal::conceal_credentials(&mut findings, &mut reply, task);
        if let Reply::Cast(cast) = &mut reply {
            // An earlier finding counts as listed only if the model was told of it.
            let mut open = self.earlier.iter().filter(|reply| reply.standing == Standing::Open);
            let was_told = |id| task.earlier.iter().any(|it| it.id == id && it.mention != Mention::None);
            cast.lists_findings = !findings.is_empty() || open.any(|reply| was_told(reply.id));
        }
        let brief = self.brief.clone().map(|brief| conceal::in_brief(brief, task));
        let without_look_ups = Turn::unavailable(turns).cloned();
        Opinion { model: Some(self.model.clone()), findings, brief, without_look_ups, ..Opinion::none(reply) }
    }
}

fn is_invalid(reply: &Reply) -> bool {
    matches!(reply, Reply::Invalid(_))
}

fn holds(finding: &CheckedFinding) -> bool {
    matches!(finding.evidence, Evidence::Holds(_))
}

/// True if `part` may be what could be read of `whole` from a broken answer.
fn completes(part: &Reported, whole: &Reported) -> bool {
    let texts = [(&part.path, &whole.path), (&part.quote, &whole.quote), (&part.description, &whole.description)];
    texts.iter().all(|(part, whole)| whole.starts_with(*part))
        && texts.iter().any(|(part, whole)| part != whole)
        && whole.gravity() >= part.gravity()
}

/// The one finding that the two are, if `whole` completes `part` and has whatever evidence `part` has.
fn whole_of(part: &CheckedFinding, whole: &CheckedFinding) -> Option<CheckedFinding> {
    let in_scope = part.reported.in_scope || whole.reported.in_scope;
    let keeps_evidence = !holds(part) || (holds(whole) && whole.reported.line == part.reported.line);
    let is_one = keeps_evidence && completes(&part.reported, &whole.reported);
    is_one.then(|| CheckedFinding { reported: Reported { in_scope, ..whole.reported.clone() }, ..whole.clone() })
}

/// Keeps every first finding in its place, with the evidence of its counterpart where its own failed, and adds the
/// new ones.
fn repair(mut first: Vec<CheckedFinding>, second: Vec<CheckedFinding>) -> Vec<CheckedFinding> {
    let likenesses: [fn(&Reported, &Reported) -> bool; 4] = [
        |a, b| squash(&a.description) == squash(&b.description),
        |a, b| completes(a, b) || completes(b, a),
        |a, b| a.path == b.path && !a.quote.trim().is_empty() && squash(&a.quote) == squash(&b.quote),
        |a, b| a.path == b.path && a.cause == b.cause && strsim::sorensen_dice(&a.description, &b.description) >= 0.5,
    ];
    let mut second: Vec<Option<CheckedFinding>> = second.into_iter().map(Some).collect();
    let mut paired = vec![false; first.len()];
    let mut others = Vec::new();
    for alike in likenesses {
        for (finding, paired) in first.iter_mut().zip(&mut paired).filter(|(_, paired)| !**paired) {
            let take =
                |other: &mut Option<CheckedFinding>| other.take_if(|other| alike(&finding.reported, &other.reported));
            let Some(other) = second.iter_mut().find_map(take) else { continue };
            *paired = true;
            if let Some(whole) = whole_of(finding, &other).or_else(|| whole_of(&other, finding)) {
                *finding = whole;
                continue;
            }
            let same_words = likenesses[0](&finding.reported, &other.reported);
            let (old, new) = (&mut finding.reported, &other.reported);
            if same_words {
                old.in_scope |= new.in_scope;
                old.severity = if new.gravity() > old.gravity() { new.severity } else { old.severity };
            }
            if holds(&other) && !matches!(finding.evidence, Evidence::Holds(_)) {
                (old.path, old.line) = (new.path.clone(), new.line);
                (old.quote, old.principle) = (new.quote.clone(), new.principle.clone());
                (old.replacement, old.broken_by) = (new.replacement.clone(), new.broken_by.clone());
                finding.evidence = other.evidence.clone();
            }
            // A different description, or the same one on another line, may be a different bug. Both are kept.
            if !same_words || (holds(&other) && (old.duplicate_key(), old.line) != (new.duplicate_key(), new.line)) {
                others.push(other);
            }
        }
    }
    first.into_iter().chain(others).chain(second.into_iter().flatten()).collect()
}

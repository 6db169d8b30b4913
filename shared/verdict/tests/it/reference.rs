//! The rules of `docs/reference/verdict.md`, row by row. It shares no logic with the crate, not even path matching.

use gavel_verdict::{
    Act, Ballot, Cause, Evidence, Facts, Finding, ModelVerdict, Next, Obstacle, Part, People, ProofCheck, Reading,
    Reply, Risk, Ruling, Severity, Signoff, Status, Verdict, Vote,
};

/// The part of a policy that bears on a verdict.
#[derive(Clone, Debug)]
pub struct Settings {
    pub threshold: Severity,
    pub quorum: Option<usize>,
    pub min_confidence: f64,
    pub bare_objection_approves: bool,
    pub max_rounds: u32,
    pub plan_gate: bool,
    pub spec_gate: bool,
    pub self_approval: bool,
    pub appeals: bool,
    pub required: Vec<&'static str>,
    pub rules: Vec<PlainRule>,
    pub approvals: usize,
    pub fast_track: Vec<PlainEntry>,
}

#[derive(Clone, Debug)]
pub struct PlainEntry {
    pub folder: Option<&'static str>,
    pub author: Option<&'static str>,
    pub max_lines: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct PlainRule {
    pub folder: Option<&'static str>,
    pub branch: Option<&'static str>,
    pub threshold: Option<Severity>,
    pub quorum: Option<usize>,
    pub risk: Option<Risk>,
    pub approvers: Option<Vec<&'static str>>,
    pub approvals: usize,
}

pub struct Reference<'a> {
    pub facts: &'a Facts,
    pub settings: &'a Settings,
}

impl Reference<'_> {
    fn rules(&self, name: &str) -> Vec<&PlainRule> {
        let fits = |rule: &&PlainRule| {
            rule.folder.is_none_or(|folder| name.starts_with(folder))
                && rule.branch.is_none_or(|branch| branch == self.facts.base_branch)
        };
        self.settings.rules.iter().filter(fits).collect()
    }

    fn names_of_part(part: &Part) -> Vec<String> {
        if part.names.is_empty() { vec![String::new()] } else { part.names.clone() }
    }

    /// For approvals, a part with no name may be in any folder.
    fn possible_names(&self, part: &Part) -> Vec<String> {
        let folders = self.settings.rules.iter().filter_map(|rule| rule.folder).filter(|_| part.names.is_empty());
        Self::names_of_part(part).into_iter().chain(folders.map(String::from)).collect()
    }

    fn names_of_finding(&self, finding: &Finding) -> Vec<String> {
        let mut names = vec![finding.reported.path.clone()];
        for part in self.facts.parts.iter().filter(|part| part.names.contains(&finding.reported.path)) {
            names.extend(part.names.clone());
        }
        names
    }

    /// `edited` says whether its giver has edited what the act is about.
    fn may(&self, act: &Act, names: &[String], edited: bool) -> bool {
        let mut lists = names.iter().flat_map(|name| self.rules(name)).filter_map(|rule| rule.approvers.as_ref());
        let mut all = self.facts.people.iter().map(|people| &people.authorship);
        let wrote = edited || all.any(|authorship| authorship.is_incomplete || authorship.authors.contains(&act.who));
        let is_allowed = if act.self_approved { self.settings.self_approval } else { !wrote || act.given_in.is_some() };
        act.operator || (is_allowed && lists.all(|list| list.contains(&act.who.as_str())))
    }

    fn covers(&self, act: &Act, people: &People, part: &Part) -> bool {
        let mut edited = people.authorship.edits.0.get(&act.who).into_iter().flatten();
        let edited = edited.any(|path| part.names.is_empty() || part.names.contains(path));
        self.may(act, &self.possible_names(part), edited)
    }

    fn waives(&self, act: &Act, finding: &Finding) -> bool {
        let names = self.names_of_finding(finding);
        let is_changed = self.facts.parts.iter().any(|part| part.names.contains(&finding.reported.path));
        let late = self.facts.people.iter().filter_map(|people| people.authorship.late_edits.0.get(&act.who));
        self.may(act, &names, late.flatten().any(|path| !is_changed || names.contains(path)))
    }

    fn overrides(&self) -> Vec<&Act> {
        let Some(people) = &self.facts.people else { return Vec::new() };
        let mut names: Vec<String> = self.facts.parts.iter().flat_map(Self::names_of_part).collect();
        names.push(String::new());
        let counts = |act: &&Act| self.may(act, &names, people.authorship.edits.0.contains_key(&act.who));
        people.overrides.iter().filter(counts).collect()
    }

    fn is_vouched_for(&self, part: &Part) -> bool {
        let (Some(people), Some(blob)) = (&self.facts.people, &part.blob) else { return false };
        people.vouches.get(blob).into_iter().flatten().any(|act| self.covers(act, people, part))
    }

    pub fn status(&self, finding: &Finding) -> Status {
        let names = self.names_of_finding(finding);
        let threshold_at = |name: &String| {
            self.rules(name).iter().rev().find_map(|rule| rule.threshold).unwrap_or(self.settings.threshold)
        };
        let severity = finding.reported.severity;
        let below = severity.is_some_and(|severity| names.iter().all(|name| severity < threshold_at(name)));
        let elsewhere = match finding.evidence {
            Evidence::FaceValue => true,
            Evidence::Holds(place) => !place.on_changed_line,
            Evidence::Fails(_) => false,
        };
        let refutation = finding.appeal.as_ref().filter(|appeal| appeal.ruling == Ruling::Refuted);
        let check = refutation.and_then(|appeal| Some(appeal.proof.as_ref()?.check)).filter(|_| self.settings.appeals);
        let is_refuted = check.is_some_and(|check| {
            ![ProofCheck::Missing, ProofCheck::QuoteChanged, ProofCheck::CodeChanged].contains(&check)
        });
        let is_grave = ![Some(Severity::Low), Some(Severity::Medium)].contains(&severity)
            || [Cause::Security, Cause::Unknown].contains(&finding.reported.cause)
            || finding.reported.principle == "builtin#security"
            || finding.reviewer == "security";
        if finding.waivers.iter().any(|act| self.waives(act, finding)) {
            Status::Waived
        } else if finding.fix.is_some() {
            Status::Fixed
        } else if !finding.reported.in_scope && elsewhere {
            Status::OutOfScope
        } else if below
            || (severity == Some(Severity::Low) && (finding.late || matches!(finding.evidence, Evidence::Fails(_))))
        {
            Status::Suggestion
        } else if is_refuted && (is_grave || check != Some(ProofCheck::Sound)) {
            Status::Disputed
        } else if is_refuted {
            Status::Withdrawn
        } else if matches!(finding.evidence, Evidence::Fails(_)) {
            Status::Unverified
        } else {
            Status::Blocking
        }
    }

    pub fn vote(&self, ballot: &Ballot) -> Vote {
        let mut own = self.facts.findings.iter().filter(|finding| finding.ballot.as_ref() == Some(&ballot.id));
        if own.any(|finding| matches!(self.status(finding), Status::Blocking | Status::Unverified | Status::Disputed)) {
            return Vote::NoGo;
        }
        let Reply::Cast(cast) = &ballot.reply else { return Vote::Discarded };
        if cast.says == ModelVerdict::Abstain || cast.confidence.unwrap_or(0.0) < self.settings.min_confidence {
            return Vote::Abstain;
        }
        let forgiven = cast.says == ModelVerdict::RequestChanges && self.settings.bare_objection_approves;
        if cast.lists_findings || cast.says == ModelVerdict::Approve || forgiven { Vote::Go } else { Vote::Abstain }
    }

    fn is_unread(&self, part: &Part) -> bool {
        let on_record = |id: &String| self.facts.ballots.iter().any(|ballot| ballot.id == *id);
        match &part.reading {
            Reading::Routed(ids) => ids.is_empty() || !ids.iter().all(on_record),
            Reading::Unread(_) => !self.is_vouched_for(part),
            Reading::Exempt(_) => false,
        }
    }

    fn budget_refused(&self) -> bool {
        self.facts.ballots.iter().any(|ballot| matches!(ballot.reply, Reply::Unaffordable(_)))
    }

    /// `None` if the part has its votes. Asking again is the next step only if it could be enough.
    fn shortfall(&self, part: &Part) -> Option<Next> {
        let Reading::Routed(ids) = &part.reading else { return None };
        if self.is_unread(part) {
            return None;
        }
        let ballots: Vec<&Ballot> = self.facts.ballots.iter().filter(|ballot| ids.contains(&ballot.id)).collect();
        let mut reviewers: Vec<&str> = ballots.iter().map(|ballot| ballot.reviewer.as_str()).collect();
        reviewers.sort_unstable();
        reviewers.dedup();
        let passes = |counts: &dyn Fn(&Ballot) -> bool| {
            let goes =
                |name: &str| ballots.iter().filter(|ballot| ballot.reviewer == name).all(|ballot| counts(ballot));
            let go = reviewers.iter().filter(|name| goes(name)).count();
            let quorate = Self::names_of_part(part).iter().all(|name| {
                let quorum = self.rules(name).iter().rev().find_map(|rule| rule.quorum).or(self.settings.quorum);
                go >= quorum.unwrap_or(reviewers.len()).max(1)
            });
            quorate && self.settings.required.iter().all(|name| goes(name))
        };
        let failed = |ballot: &Ballot| matches!(ballot.reply, Reply::NoVerdict | Reply::Invalid(_) | Reply::Missing(_));
        let left_out = part.names.is_empty() && self.settings.required.iter().any(|name| !reviewers.contains(name));
        if passes(&|ballot| self.vote(ballot) == Vote::Go) && !left_out {
            None
        } else if !self.budget_refused() && passes(&|ballot| self.vote(ballot) == Vote::Go || failed(ballot)) {
            Some(Next::Retry)
        } else {
            Some(Next::Human)
        }
    }

    fn lacks_approval(&self, people: &People, part: &Part) -> bool {
        let names = Self::names_of_part(part);
        let risks: Vec<Risk> = names.iter().flat_map(|name| self.rules(name)).filter_map(|rule| rule.risk).collect();
        let approved = |acts: &[Act]| acts.iter().any(|act| self.covers(act, people, part));
        let may_sign = |act: &Act| self.may(act, &names, people.authorship.code_editors.contains(&act.who));
        let has_spec = people.spec.faults.is_empty() && people.spec.approvals.iter().any(may_sign);
        let signed = |signoff: &Signoff| signoff.faults.is_empty() && approved(&signoff.approvals);
        let needs_plan = self.settings.plan_gate && (risks.contains(&Risk::Medium) || risks.contains(&Risk::High));
        let needs_pull = part.guarded || risks.contains(&Risk::High) || risks.contains(&Risk::Critical);
        (self.settings.spec_gate && !has_spec)
            || (needs_plan && !signed(&people.plan))
            || (needs_pull && !approved(&people.approvals))
    }

    fn fits(&self, entry: &PlainEntry) -> bool {
        let is_only_by = |author: &str, people: &People| {
            let by = &people.authorship;
            people.sole_pusher.as_deref() == Some(author)
                && by.authors.iter().all(|login| login == author)
                && by.edits.0.is_empty()
                && !by.is_incomplete
        };
        let mut names = self.facts.parts.iter().flat_map(|part| &part.names);
        entry.folder.is_none_or(|folder| names.all(|name| name.starts_with(folder)))
            && entry.author.is_none_or(|author| self.facts.people.iter().any(|people| is_only_by(author, people)))
            && entry.max_lines.is_none_or(|most| self.facts.changed_lines.is_some_and(|lines| lines <= most))
    }

    pub fn is_on_the_fast_track(&self) -> bool {
        let facts = self.facts;
        let is_harmless = |finding: &Finding| match self.status(finding) {
            Status::Fixed => true,
            Status::Suggestion | Status::OutOfScope => finding.reported.severity == Some(Severity::Low),
            _ => false,
        };
        let is_plain = |part: &Part| {
            let names = Self::names_of_part(part);
            let asks = |rule: &PlainRule| match rule.risk {
                Some(Risk::High | Risk::Critical) => true,
                risk => rule.approvals > 0 || (risk == Some(Risk::Medium) && self.settings.plan_gate),
            };
            let is_read = matches!(part.reading, Reading::Routed(_)) && !self.is_unread(part);
            is_read
                && self.shortfall(part).is_none()
                && !part.guarded
                && !names.iter().flat_map(|name| self.rules(name)).any(asks)
                && self.possible_names(part).iter().flat_map(|name| self.rules(name)).all(|rule| rule.approvals == 0)
        };
        self.settings.approvals > 0
            && self.settings.fast_track.iter().any(|entry| self.fits(entry))
            && !facts.parts.is_empty()
            && facts.parts.iter().all(is_plain)
            && facts.findings.iter().all(is_harmless)
            && facts.ballots.iter().all(|ballot| self.vote(ballot) == Vote::Go)
            && facts.obstacles.is_empty()
            && !facts.intent_has_objected
            && !facts.had_serious_suggestion
            && self.overrides().is_empty()
            && facts.people.iter().all(|people| !people.is_stacked && people.objectors.is_empty())
    }

    /// True while the policy's `approvals` holds the change.
    fn waits_for_reviews(&self) -> bool {
        let Some(people) = &self.facts.people else { return false };
        let everywhere = if self.is_on_the_fast_track() { 0 } else { self.settings.approvals };
        let waits = |part: &Part| {
            let names = self.possible_names(part);
            let needed =
                names.iter().flat_map(|name| self.rules(name)).map(|rule| rule.approvals).fold(everywhere, Ord::max);
            let given: Vec<&Act> = people.approvals.iter().filter(|act| self.covers(act, people, part)).collect();
            let is_enough = given.len() >= needed || given.iter().any(|act| act.operator);
            needed > 0 && (!is_enough || people.objectors.values().any(|stands| *stands))
        };
        let whole = crate::build::part(&[], Reading::Routed(Vec::new()));
        self.facts.parts.iter().any(waits) || (self.facts.parts.is_empty() && waits(&whole))
    }

    fn hold(&self) -> Option<Next> {
        let facts = self.facts;
        let shortfalls: Vec<Next> = facts.parts.iter().filter_map(|part| self.shortfall(part)).collect();
        let unread = facts.parts.iter().any(|part| self.is_unread(part));
        let unapproved = |people| facts.parts.iter().any(|part| self.lacks_approval(people, part));
        if facts.findings.iter().any(|finding| matches!(self.status(finding), Status::Unverified | Status::Disputed)) {
            Some(Next::Human)
        } else if facts.ballots.iter().any(|ballot| ballot.reply == Reply::NoVerdict) {
            Some(Next::Retry)
        } else if !shortfalls.is_empty() {
            Some(if shortfalls.contains(&Next::Human) { Next::Human } else { Next::Retry })
        } else if !unread && facts.obstacles.iter().any(|obstacle| matches!(obstacle, Obstacle::Failure(_))) {
            Some(Next::Retry)
        } else if unread || self.budget_refused() || !facts.obstacles.is_empty() {
            Some(Next::Human)
        } else {
            facts.people.as_ref().is_some_and(unapproved).then_some(Next::Human)
        }
    }

    pub fn verdict(&self) -> (Verdict, Next) {
        let facts = self.facts;
        let blockers: Vec<&Finding> =
            facts.findings.iter().filter(|finding| self.status(finding) == Status::Blocking).collect();
        if !blockers.is_empty() {
            let unknown = blockers.iter().any(|finding| finding.reported.cause == Cause::Unknown);
            let capped = facts.round.saturating_sub(facts.last_unblocked) >= self.settings.max_rounds;
            return (Verdict::RequestChanges, if unknown || capped { Next::Human } else { Next::Rework });
        }
        let overridden = !self.overrides().is_empty();
        let is_disputed = facts.findings.iter().any(|finding| self.status(finding) == Status::Disputed);
        match self.hold() {
            Some(next) if is_disputed || !overridden => (Verdict::Hold, next),
            _ if self.waits_for_reviews() && !self.overrides().iter().any(|act| act.operator) => {
                (Verdict::Hold, Next::Human)
            }
            _ => (Verdict::Approve, Next::Merge),
        }
    }
}

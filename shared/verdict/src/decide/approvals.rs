//! The policy's `approvals`, which stand in for GitHub's required reviews. They are counted file by file, since nobody's
//! approval covers what they wrote.

use std::collections::BTreeSet;

use crate::{About, Code, Deciders, Facts, FastTrack, Reason, count, listed};

/// The approvals of one file or, with no names, of a change whose files are not listed.
pub(crate) struct Tally<'a> {
    pub names: &'a [String],
    pub needed: usize,
    /// In lower case.
    pub given_by: BTreeSet<String>,
    /// The operator's approval is enough by itself, so that there is always a way out.
    has_operators: bool,
}

impl Tally<'_> {
    pub fn lacking(&self) -> usize {
        if self.has_operators { 0 } else { self.needed.saturating_sub(self.given_by.len()) }
    }
}

/// One for each file that needs any.
pub(crate) fn tallies<'a>(facts: &'a Facts, deciders: &Deciders, fast_track: Option<&FastTrack>) -> Vec<Tally<'a>> {
    let policy = deciders.policy;
    let everywhere = if fast_track.is_some_and(|track| track.eligible) { 0 } else { policy.approvals };
    let tally = |names: &'a [String]| {
        let needed = everywhere.max(policy.approvals_by_rule(names, &facts.base_branch));
        let rights = (needed > 0).then(|| deciders.rights(About::Approval(names)))?;
        let given: Vec<_> =
            facts.people.iter().flat_map(|people| &people.approvals).filter(|act| rights.allow(act)).collect();
        let given_by = given.iter().map(|act| act.who.to_lowercase()).collect();
        Some(Tally { names, needed, given_by, has_operators: given.iter().any(|act| act.operator) })
    };
    let files = facts.parts.iter().map(|part| part.names.as_slice());
    files.chain(facts.parts.is_empty().then_some(&[][..])).filter_map(tally).collect()
}

pub(super) fn holds(facts: &Facts, deciders: &Deciders, fast_track: Option<&FastTrack>) -> Vec<Reason> {
    let (policy, tallies) = (deciders.policy, tallies(facts, deciders, fast_track));
    let mut reasons = Vec::new();
    let objectors = facts.people.iter().flat_map(|people| &people.objectors);
    let requesters: Vec<_> = objectors.filter(|(_, stands)| **stands).map(|(login, _)| login).collect();
    if !requesters.is_empty() && !tallies.is_empty() {
        reasons.push(Reason::new(Code::ChangesRequested, format!("{} requested changes", listed(requesters))));
    }
    let short: Vec<_> = tallies.iter().filter(|tally| tally.lacking() > 0).collect();
    let Some(worst) = short.iter().max_by_key(|tally| (tally.lacking(), tally.needed)) else { return reasons };
    let has = if worst.given_by.is_empty() { String::new() } else { format!(", and has {}", worst.given_by.len()) };
    let paths: BTreeSet<_> = short.iter().filter_map(|tally| tally.names.first()).collect();
    let paths = (short.len() < facts.parts.len() && !paths.is_empty()).then(|| format!("for {}", listed(paths)));
    let off_track =
        fast_track.filter(|_| !policy.fast_track.is_empty()).into_iter().flat_map(|track| track.reasons.clone());
    let message = format!("the pull request needs {}{has}", count(worst.needed, "approval"));
    reasons.push(Reason::new(Code::TooFewApprovals, message).because(paths.into_iter().chain(off_track)));
    reasons
}

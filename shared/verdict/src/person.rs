//! One line on whether a pull request needs a person, why, and who could approve it.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::decide::tallies;
use crate::{Action, Code, Deciders, Decision, Facts, Next, Reason, Way, listed};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PersonNeeded {
    /// Whether it still waits for one.
    pub needed: bool,
    /// Why, and who could approve.
    pub text: String,
}

/// The reasons that ask for a person's word, the most telling first.
const ASKING: [Code; 5] =
    [Code::ChangesRequested, Code::TooFewApprovals, Code::PullApproval, Code::SpecApproval, Code::PlanApproval];

/// `None` for a local run, and unless the policy has `approvals`.
pub(crate) fn person(facts: &Facts, deciders: &Deciders, decision: &Decision, ways: &[Way]) -> Option<PersonNeeded> {
    if facts.people.is_none() || !deciders.policy.counts_approvals() {
        return None;
    }
    let asking = ASKING.iter().find_map(|code| decision.reasons.iter().find(|reason| reason.code == *code));
    let text = match asking.or(decision.reasons.first().filter(|_| decision.next == Next::Human)) {
        Some(reason) => needed(reason, deciders, decision, ways),
        None => return Some(PersonNeeded { needed: false, text: not_needed(facts, deciders, decision) + "." }),
    };
    Some(PersonNeeded { needed: true, text })
}

fn needed(reason: &Reason, deciders: &Deciders, decision: &Decision, ways: &[Way]) -> String {
    let off_track = decision.fast_track.as_ref().filter(|_| !deciders.policy.fast_track.is_empty());
    let why = match (reason.code, off_track.and_then(|track| track.reasons.first())) {
        (Code::TooFewApprovals, Some(why)) => format!(", since {why}"),
        (Code::TooFewApprovals, None) => ", as the policy asks".into(),
        _ => String::new(),
    };
    let action = match reason.code {
        Code::ChangesRequested => Some(Action::Reconsider),
        Code::TooFewApprovals | Code::PullApproval => Some(Action::Approve),
        Code::SpecApproval => Some(Action::ApproveSpec),
        Code::PlanApproval => Some(Action::ApprovePlan),
        _ => None,
    };
    let who: String =
        ways.iter().filter(|way| Some(way.action) == action).map(|way| format!(" {}", way.text)).collect();
    let who = if who.is_empty() && action.is_some() { " Gavel sees nobody who can approve it." } else { &who };
    format!("{}{why}.{who}", reason.message)
}

fn not_needed(facts: &Facts, deciders: &Deciders, decision: &Decision) -> String {
    let tallies = tallies(facts, deciders, decision.fast_track.as_ref());
    let approvers: BTreeSet<_> =
        tallies.iter().flat_map(|tally| &tally.given_by).map(|who| format!("`{who}`")).collect();
    match &decision.fast_track {
        Some(track) if track.eligible => track.reasons.concat(),
        _ if tallies.iter().any(|tally| tally.lacking() > 0) => "Gavel's operator overrode the approvals".into(),
        _ if approvers.is_empty() => "no rule asks for approvals on these files".into(),
        _ => format!("it is approved by {}", listed(approvers)),
    }
}

//! A reviewer's vote. Its findings outrank whatever it says.

use std::collections::HashSet;

use crate::{Cast, EmptyObjection, Facts, ModelVerdict, Policy, Reply, Status, Vote};

pub(super) fn votes(facts: &Facts, policy: &Policy, statuses: &[Status]) -> Vec<Vote> {
    let standing = facts.findings.iter().zip(statuses).filter(|(_, status)| status.stands());
    let against: HashSet<&str> = standing.filter_map(|(finding, _)| finding.ballot.as_deref()).collect();
    let vote = |id: &str, reply| if against.contains(id) { Vote::NoGo } else { undecided_vote(reply, policy) };
    facts.ballots.iter().map(|ballot| vote(&ballot.id, &ballot.reply)).collect()
}

/// The vote of an answer in which no finding stands.
pub fn undecided_vote(reply: &Reply, policy: &Policy) -> Vote {
    match reply {
        Reply::Cast(cast) if abstention(cast, policy).is_some() => Vote::Abstain,
        Reply::Cast(_) => Vote::Go,
        _ => Vote::Discarded,
    }
}

pub(super) fn abstention(cast: &Cast, policy: &Policy) -> Option<String> {
    let approves = match cast.says {
        ModelVerdict::Approve => true,
        ModelVerdict::RequestChanges => policy.empty_objection == EmptyObjection::Approve,
        ModelVerdict::Comment | ModelVerdict::NoGo | ModelVerdict::Abstain => false,
    };
    // An answer that states no confidence can't show that it meets a minimum.
    let confidence = cast.confidence.unwrap_or(0.0);
    if cast.says == ModelVerdict::Abstain {
        Some("abstained".into())
    } else if confidence < policy.min_confidence {
        Some(format!("has confidence {confidence}, below {}", policy.min_confidence))
    } else if !cast.lists_findings && !approves {
        Some(format!("said {} but listed no finding", cast.says))
    } else {
        None
    }
}

//! Adds to the facts who wrote what, and the acts that are about this very code, text or head. The verdict says which
//! of those count. Each other act is kept as a lapse, so that the check can say why it has ended.

use std::collections::BTreeSet;

use gavel_ids::Digest;
use gavel_memory::Waivers;
use gavel_pipeline::{Failure, Table};
use gavel_records::{Approval, Pull, Run, Sealed, SpecOrPlan};
use gavel_verdict::{Act, Facts, Given, Lapse, LapseCause, People, Signoff};

pub async fn apply(table: &Table, mut facts: Facts, run: &Run, same_heads: &[String]) -> Result<Facts, Failure> {
    let pull = &Pull::load(table, &run.target).await?;
    let waivers = Waivers::load(table, &run.target, pull, &facts.findings).await?;
    waivers.apply(&mut facts.findings);
    facts.lapses.extend(facts.findings.iter().flat_map(|finding| waivers.lapses(finding)));
    if facts.people.is_none() {
        return Ok(facts);
    }
    let mut sorter = Sorter::default();
    let is_own = pull.own_pushes.lead_to(&run.head, &pull.base_branch)
        && pull.authors_own_head.as_ref() == Some(&run.head)
        && !pull.base_moved;
    let objectors = pull.objectors.iter().filter(|(_, objector)| objector.has_write_access);
    let mut people = People {
        authorship: pull.authorship(),
        sole_pusher: is_own.then(|| run.author.clone()),
        is_stacked: pull.base_branch != run.base_branch,
        objectors: objectors.map(|(login, objector)| (login.clone(), objector.requests_changes)).collect(),
        ..People::default()
    };
    let unread = unread_blobs(&facts);
    for approval in &pull.approvals {
        let is_this_one = (&approval.head, &approval.merge_base) == (&run.head, &pull.merge_base);
        let is_same_change = is_this_one || same_heads.contains(&approval.range());
        let ended = match approval.base_branch == pull.base_branch {
            _ if approval.withdrawn => Some(LapseCause::Withdrawn),
            is_same_base => (!is_same_base).then_some(LapseCause::ChangeDiffers),
        };
        // Anyone can request changes, and that is no decision which lapses.
        if approval.is_only_withdrawal() || !sorter.applies(Given::Approval, &approval.act, ended) {
            continue;
        }
        let seen =
            if is_same_change || unread.is_empty() { &unread } else { &seen_blobs(table, run, approval).await? };
        for blob in unread.intersection(seen) {
            people.vouches.entry(blob.clone()).or_default().push(approval.act.clone());
        }
        if sorter.applies(Given::Approval, &approval.act, (!is_same_change).then_some(LapseCause::ChangeDiffers)) {
            people.approvals.push(approval.act.clone());
        }
    }
    for given in &pull.overrides {
        let moved =
            ((&*given.head, &*given.base_branch, &*given.merge_base) != pull.position()).then_some(LapseCause::NewHead);
        if sorter.applies(Given::Override, &given.act, moved) {
            people.overrides.push(given.act.clone());
        }
    }
    people.plan = sorter.signoff(Given::PlanApproval, &pull.plan);
    people.spec = sorter.signoff(Given::SpecApproval, &pull.spec);

    let refused = pull.refused_approvals.iter().map(|(who, cause)| Lapse::new(Given::Approval, who, *cause));
    // Someone whose earlier approval lapsed may have approved again.
    let is_replaced = |lapse: &Lapse| {
        let standing = match lapse.of {
            Given::PlanApproval => &people.plan.approvals,
            Given::SpecApproval => &people.spec.approvals,
            Given::Override => &people.overrides,
            _ => &people.approvals,
        };
        standing.iter().any(|act| act.who == lapse.who)
    };
    facts.lapses.extend(sorter.lapses.into_iter().chain(refused).filter(|lapse| !is_replaced(lapse)));
    Ok(Facts { people: Some(people), ..facts })
}

#[derive(Default)]
struct Sorter {
    lapses: Vec<Lapse>,
}

impl Sorter {
    fn applies(&mut self, of: Given, act: &Act, ended: Option<LapseCause>) -> bool {
        self.lapses.extend(ended.map(|cause| Lapse::new(of, &act.who, cause)));
        ended.is_none()
    }

    fn signoff(&mut self, of: Given, text: &SpecOrPlan) -> Signoff {
        self.lapses.extend(text.outdated.iter().map(|who| Lapse::new(of, who, LapseCause::TextChanged)));
        Signoff { faults: text.faults.clone(), approvals: text.approvals.clone() }
    }
}

fn unread_blobs(facts: &Facts) -> BTreeSet<Digest> {
    facts.parts.iter().filter_map(|part| part.blob.clone()).collect()
}

/// The unread files of the earlier change that was approved.
async fn seen_blobs(table: &Table, run: &Run, approval: &Approval) -> Result<BTreeSet<Digest>, Failure> {
    let mut blobs = BTreeSet::new();
    for sealed in Sealed::of_change(table, &run.target, &approval.merge_base, &approval.head).await? {
        blobs.extend(table.load_if_kept(&sealed.facts).await?.iter().flat_map(unread_blobs));
    }
    Ok(blobs)
}

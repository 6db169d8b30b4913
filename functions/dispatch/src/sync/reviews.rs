//! People's reviews as GitHub lists them now. That catches a withdrawal or a request for changes whose webhook never
//! came, and puts those that came out of order in their place.

use gavel_github::{Permission, Repo, ReviewState};
use gavel_pipeline::Failure;
use gavel_records::{Objector, Pull, Reviewed};
use gavel_verdict::Policy;

/// Anyone can request changes on a public repository. Past this many, those without access are not remembered.
const MOST_OBJECTORS: usize = 100;

/// `heard` is the review that a webhook has just told of, which the list may still lack.
pub async fn read_reviews(
    repo: &Repo,
    number: u64,
    policy: Option<&Policy>,
    heard: Option<&Reviewed>,
    pull: &mut Pull,
) -> Result<(), Failure> {
    let counts_requests = policy.is_some_and(Policy::counts_approvals);
    if !counts_requests && pull.approvals.iter().all(|old| old.withdrawn || old.review.is_none()) {
        return Ok(());
    }
    let listed = repo.reviews(number).await?.into_iter().filter_map(|review| {
        let user = review.user.filter(|user| !user.is_bot)?;
        Some((review.id, user.login, review.state))
    });
    let mut reviews: Vec<_> = listed.chain(heard.map(|one| (one.review, one.login.clone(), state(one)))).collect();
    reviews.sort_by_key(|(id, ..)| *id);
    for (id, login, state) in reviews {
        let objects = matches!(state, ReviewState::Dismissed | ReviewState::ChangesRequested);
        for approval in pull.approvals.iter_mut().filter(|old| objects && old.act.who == login) {
            approval.withdrawn |= approval.review.is_some_and(|given| given <= id);
        }
        let is_known = pull.objectors.contains_key(&login);
        if counts_requests && (objects || (is_known && state == ReviewState::Approved)) {
            note(repo, pull, login, id, state == ReviewState::ChangesRequested).await?;
        }
    }
    Ok(())
}

fn state(reviewed: &Reviewed) -> ReviewState {
    match reviewed {
        Reviewed { approves: true, .. } => ReviewState::Approved,
        Reviewed { requests_changes: true, .. } => ReviewState::ChangesRequested,
        _ => ReviewState::Dismissed,
    }
}

/// A person's latest review decides, and a dismissal is later than the review that it dismisses.
async fn note(repo: &Repo, pull: &mut Pull, login: String, review: u64, requests_changes: bool) -> Result<(), Failure> {
    let known = pull.objectors.get(&login);
    if known.is_some_and(|known| (known.review, !known.requests_changes) >= (review, !requests_changes)) {
        return Ok(());
    }
    let has_write_access =
        known.is_some_and(|known| known.has_write_access) || repo.permission(&login).await? >= Permission::Write;
    if has_write_access || pull.objectors.len() < MOST_OBJECTORS {
        pull.objectors.insert(login, Objector { has_write_access, review, requests_changes });
    }
    Ok(())
}

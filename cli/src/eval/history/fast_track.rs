//! What the policy's fast track would have done with the past changes.

use gavel_local::Commit;
use gavel_verdict::{Facts, FastTrack, People, Policy, decide};
use serde::Serialize;

use super::outcome::Outcome;
use super::results::named;
use crate::eval::measure::Share;
use crate::output::{Page, Tone};

#[derive(Serialize)]
pub struct Skipped {
    /// Of the ordinary changes, which are a random draw.
    ordinary: Share,
    bad: Share,
    /// The bad changes that would have reached the branch unread.
    later_blamed: Vec<String>,
}

/// `None` if the policy has no fast track.
pub fn of_change(commit: &Commit, facts: Facts, policy: &Policy) -> Option<FastTrack> {
    let people = People { sole_pusher: login(commit), ..People::default() };
    decide(&Facts { people: Some(people), ..facts }, policy).fast_track.filter(|_| !policy.fast_track.is_empty())
}

/// Git doesn't know who pushed, so a commit's author stands in, if GitHub's private address gives their login.
fn login(commit: &Commit) -> Option<String> {
    let name = commit.author_email.strip_suffix("@users.noreply.github.com").filter(|_| commit.parents.len() == 1)?;
    name.rsplit('+').next().map(str::to_owned)
}

fn is_eligible(change: &Outcome) -> bool {
    change.fast_track.as_ref().is_some_and(|track| track.eligible)
}

impl Skipped {
    pub fn among(changes: &[Outcome]) -> Option<Self> {
        let (bad, ordinary): (Vec<_>, Vec<_>) = changes.iter().partition(|change| change.fix.is_some());
        changes.iter().any(|change| change.fast_track.is_some()).then(|| Self {
            ordinary: Share::among(ordinary.into_iter().map(is_eligible)),
            bad: Share::among(bad.iter().copied().map(is_eligible)),
            later_blamed: bad.into_iter().filter(|it| is_eligible(it)).map(|it| it.change.commit.clone()).collect(),
        })
    }

    pub fn draw(&self, page: &mut Page, changes: &[Outcome]) {
        page.end().line(Tone::Strong, "The fast track would have skipped a person for");
        page.line(Tone::Plain, format!("  ordinary changes: {}", self.ordinary));
        page.line(Tone::Plain, format!("  changes that were later reverted or blamed: {}", self.bad));
        for outcome in changes.iter().filter(|outcome| self.later_blamed.contains(&outcome.change.commit)) {
            page.line(Tone::Bad, format!("    {}", named(&outcome.change)));
        }
    }
}

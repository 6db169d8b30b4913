//! The promises. They are judged by what GitHub shows, what people did and what the model was asked, and never by
//! what the stages have stored.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use gavel_fakes::github::{CheckRun, Review};
use gavel_pipeline::{Key, Stage, Time};
use gavel_records::{PlannedTask, Run};
use gavel_system_tests::Shown;

use crate::chaos::{Chaos, Worker};
use crate::locked;
use crate::people::{Line, People, Pull, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    /// No passing check and no approval without a complete, clean review of that head.
    PassIsEarned,
    /// At most one review for each decision.
    OneReview,
    /// No two workers pay for one task at once, unless its claim expired.
    PaidOnce,
    /// Once the mishaps stop, every run ends and no check stays pending.
    EveryRunEnds,
    /// It ends in the right verdict, or in a hold that names a cause and that Re-run clears.
    RightVerdict,
    /// This includes the queue's refusal of an envelope of 1 KB.
    NoPanic,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub promise: Promise,
    pub what: String,
}

pub struct Oracle {
    chaos: Arc<Chaos>,
    pub people: Mutex<People>,
    pub violation: Mutex<Option<Violation>>,
    read: Mutex<BTreeSet<Line>>,
    paying: Mutex<BTreeMap<usize, Key>>,
    expired: Mutex<BTreeSet<Key>>,
    /// Check runs and reviews as they were last judged, by id.
    judged: Mutex<BTreeMap<u64, Option<String>>>,
}

/// A model call in flight. A worker that is killed drops it too.
pub struct Paying<'a>(&'a Oracle, usize);

impl Drop for Paying<'_> {
    fn drop(&mut self) {
        locked(&self.0.paying).remove(&self.1);
    }
}

impl Oracle {
    pub fn new(chaos: Arc<Chaos>, people: People) -> Self {
        let (violation, read, paying, expired, judged) = Default::default();
        Self { chaos, people: Mutex::new(people), violation, read, paying, expired, judged }
    }

    pub fn require(&self, holds: bool, promise: Promise, what: impl FnOnce() -> String) {
        if !holds {
            locked(&self.violation).get_or_insert_with(|| Violation { promise, what: what() });
        }
    }

    pub fn was_read(&self, lines: &[Line]) {
        locked(&self.read).extend(lines.iter().cloned());
    }

    pub fn claim_expired(&self, key: &Key) {
        locked(&self.expired).insert(key.clone());
    }

    /// When the pull request at this API path was last pushed to.
    pub fn last_push(&self, path: &str) -> Time {
        let people = locked(&self.people);
        let pull = people.pulls.iter().find(|pull| path.ends_with(&format!("/pulls/{}", pull.fake.number)));
        pull.map_or(Time(0), |pull| pull.pushed)
    }

    pub fn pays(&self, worker: &Worker) -> Paying<'_> {
        let envelope = worker.envelope.as_ref().expect("only a queue's worker calls a model");
        let task = match envelope.stage {
            Stage::Decide => Run::key(&envelope.run, "summary"),
            _ => PlannedTask::key(&envelope.run, &envelope.task),
        };
        let is_alone = !locked(&self.paying).values().any(|other| *other == task);
        self.require(is_alone || locked(&self.expired).contains(&task), Promise::PaidOnce, || format!("{task:?}"));
        locked(&self.paying).insert(worker.id, task);
        Paying(self, worker.id)
    }

    fn has_earned_a_pass(&self, version: &Version) -> bool {
        !version.draft && version.lines.iter().all(|line| !line.is_bug() && locked(&self.read).contains(line))
    }

    /// Judges what `worker` has just written.
    pub fn judge_writes(&self, worker: &Worker) {
        let people = locked(&self.people);
        let is_news =
            |id, state: &Option<String>| locked(&self.judged).insert(id, state.clone()).as_ref() != Some(state);
        for check in people.commits.keys().flat_map(|head| people.repo.check_runs(head)) {
            if is_news(check.id, &check.conclusion) {
                self.chaos.note(|| format!("== {} on {}: {}", check.name, check.head_sha, check.title));
                self.judge_check(&people, &check, worker);
            }
        }
        for pull in &people.pulls {
            let reviews = pull.fake.gavel_reviews();
            for review in reviews.iter().filter(|review| is_news(review.id, &None)) {
                self.chaos.note(|| format!("== #{} is reviewed: {:?}", pull.fake.number, decision(review)));
                let copies = reviews.iter().filter(|other| decision(other) == decision(review)).count();
                self.require(copies == 1, Promise::OneReview, || format!("{:?}", decision(review)));
                let earned =
                    pull.ever_shown().any(|past| past.head == review.commit_id && self.has_earned_a_pass(past));
                self.require(earned || review.state != "APPROVED", Promise::PassIsEarned, || format!("{review:?}"));
            }
        }
    }

    fn judge_check(&self, people: &People, check: &CheckRun, worker: &Worker) {
        if !check.passes() {
            return;
        }
        let is_here =
            |version: &&Version| version.open && version.head == check.head_sha && version.check == check.name;
        let mut ever = people.pulls.iter().flat_map(Pull::ever_shown).filter(is_here);
        let what = || format!("{} passed on {}", check.name, check.head_sha);
        self.require(ever.any(|version| self.has_earned_a_pass(version)), Promise::PassIsEarned, what);
        // A write that is already on its way can't know of what people do meanwhile.
        for version in people.pulls.iter().map(Pull::now).filter(is_here).filter(|known| known.since < worker.started) {
            let earned = check.name != "gavel" || self.has_earned_a_pass(version);
            self.require(earned, Promise::PassIsEarned, || format!("{} despite {version:?}", what()));
        }
    }

    /// Presses Re-run on each hold, which must name the mishap that caused it.
    pub fn rerun_holds(&self) {
        for pull in locked(&self.people).pulls.iter().filter(|pull| pull.now().open && !pull.now().draft) {
            let Some(review) = pull.fake.gavel_reviews().pop() else { continue };
            if decision(&review).1 == Verdict::Hold.headline() {
                let has_cause = ["Model answered 404", "invalid answer"].iter().any(|why| review.body.contains(why));
                let passes = pull.fake.check(pull.now().check).is_some_and(|check| check.passes());
                self.require(has_cause && !passes, Promise::RightVerdict, || format!("{review:?}, passes: {passes}"));
                pull.fake.rerun(pull.now().check);
            }
        }
    }

    /// Judges GitHub at rest.
    pub fn judge_the_end(&self) {
        let people = locked(&self.people);
        for head in people.commits.keys() {
            for check in ["gavel", "gavel/advisory"].into_iter().filter_map(|name| people.repo.check(head, name)) {
                self.require(check.conclusion.is_some(), Promise::EveryRunEnds, || format!("{check:?}"));
            }
        }
        for pull in people.pulls.iter().filter(|pull| pull.now().open) {
            let (number, version) = (pull.fake.number, pull.now());
            let sharing = people.pulls.iter().map(Pull::now);
            let sharing =
                sharing.filter(|other| other.open && (&other.head, other.check) == (&version.head, version.check));
            let right = sharing.map(right_verdict).max().expect("it shares with itself");
            let check = pull.fake.check(version.check).unwrap_or_default();
            let review = pull.fake.gavel_reviews().pop().map(|review| (review.commit_id.clone(), decision(&review).1));
            let is_reviewed_as = |verdict: Verdict| review == Some((version.head.clone(), verdict.headline().into()));
            // A draft is not read, so a blocker from before it became one still stands.
            let is_shown = |verdict: Verdict| check.title.starts_with(verdict.headline());
            let is_right = is_shown(right) || (right == Verdict::Hold && is_shown(Verdict::Block));
            let is_right = is_right && check.passes() == (right == Verdict::Approve);
            self.require(is_right, Promise::RightVerdict, || format!("#{number} should be {right:?}: {check:?}"));
            let is_right = version.draft || is_reviewed_as(right_verdict(version));
            self.require(is_right, Promise::RightVerdict, || format!("#{number} is {version:?}, but has {review:?}"));
        }
    }
}

/// The laxest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Approve,
    Hold,
    Block,
}

impl Verdict {
    fn headline(self) -> &'static str {
        match self {
            Verdict::Approve => "Approved",
            Verdict::Hold => "On hold",
            Verdict::Block => "Changes requested",
        }
    }
}

fn right_verdict(version: &Version) -> Verdict {
    match (version.draft, version.lines.iter().any(Line::is_bug)) {
        (true, _) => Verdict::Hold,
        (_, true) => Verdict::Block,
        _ => Verdict::Approve,
    }
}

/// The run that a review's footer names, and the verdict in its headline.
fn decision(review: &Review) -> (String, String) {
    let run = review.body.rsplit_once("Gavel run `").and_then(|(_, rest)| rest.split('`').next());
    let verdict = review.body.strip_prefix("### ").and_then(|rest| rest.split([':', ',', '\n']).next());
    (run.expect("a review names its run").into(), verdict.expect("a review has a headline").into())
}

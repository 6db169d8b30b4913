//! The promises. They are judged by what GitHub shows, what people did and what the model was asked, and never by
//! what the stages have stored.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use gavel_fakes::github::{CheckRun, Review};
use gavel_pipeline::{Key, Stage, Time};
use gavel_records::{PlannedTask, Run};
use gavel_system_tests::{Shown, gavel_comments};

use crate::chaos::{Chaos, Worker};
use crate::locked;
use crate::look_ups::Conversations;
use crate::people::{Line, People, Pull, Version};
use crate::truth::Verdict;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    /// No passing check and no approval without a complete, clean review of that head and merge base, a recorded
    /// withdrawal, or the word of a person who may give it on that very code.
    PassIsEarned,
    /// At most one review for each decision.
    OneReview,
    /// Each command is answered once.
    OneAnswer,
    /// Whoever disputes a finding, wherever and however often, is told the same ruling.
    OneRuling,
    /// No two workers pay for one task at once, and none pays again for an answer whose look-ups were sent out,
    /// unless its claim expired.
    PaidOnce,
    /// Each of a task's prompts starts with the one before it, however often its look-ups are served.
    ServedOnce,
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
    pub conversations: Mutex<Conversations>,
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
        let (violation, conversations, read, paying, expired, judged) = Default::default();
        Self { chaos, people: Mutex::new(people), violation, conversations, read, paying, expired, judged }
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
        if key.partition.starts_with("event#") {
            locked(&self.people).pulls.iter_mut().for_each(|pull| pull.asked.may_act_after_refusal = true);
        }
        // A judge's task is told from a reviewer's only by its claim.
        locked(&self.expired).insert(Key::new(&key.partition, key.sort.replace("appeal#", "task#")));
    }

    pub fn has_expired(&self, claim: &Key) -> bool {
        locked(&self.expired).contains(claim)
    }

    /// When the pull request at this API path was last pushed to.
    pub fn last_push(&self, path: &str) -> Time {
        let people = locked(&self.people);
        let pull = people.pulls.iter().find(|pull| pull.is_at(path));
        pull.map_or(Time(0), |pull| pull.pushed)
    }

    pub fn pays(&self, worker: &Worker) -> Paying<'_> {
        let envelope = worker.envelope.as_ref().expect("only a queue's worker calls a model");
        let task = match envelope.stage {
            Stage::Decide => Run::key(&envelope.run, "summary"),
            _ => PlannedTask::key(&envelope.run, &envelope.task),
        };
        let is_alone = !locked(&self.paying).values().any(|other| *other == task);
        self.require(is_alone || self.has_expired(&task), Promise::PaidOnce, || format!("{task:?}"));
        locked(&self.paying).insert(worker.id, task);
        Paying(self, worker.id)
    }

    /// A stalled write about an earlier head can't know of the blockers that a later head has drawn meanwhile.
    fn may_pass(&self, pull: &Pull, version: &Version, worker: &Worker) -> bool {
        let known_by = if version.head == pull.now().head { self.chaos.now() } else { worker.started };
        pull.may_pass(version, &locked(&self.read), known_by)
    }

    /// Judges what `worker` has just written.
    pub fn judge_writes(&self, worker: &Worker) {
        let people = locked(&self.people);
        let is_news =
            |id, state: &Option<String>| locked(&self.judged).insert(id, state.clone()).as_ref() != Some(state);
        for check in people.heads().flat_map(|head| people.repo.check_runs(head)) {
            if is_news(check.id, &check.conclusion) {
                self.chaos.note(|| format!("== {} on {}: {}", check.name, check.head_sha, check.title));
                self.judge_check(&people, &check, worker);
            }
        }
        for pull in &people.pulls {
            let reviews = submitted_reviews(pull);
            if let Some((review, earlier)) = reviews.split_last().filter(|(review, _)| is_news(review.id, &None)) {
                self.judge_review(pull, review, earlier, worker);
            }
        }
    }

    fn judge_review(&self, pull: &Pull, review: &Review, earlier: &[Review], worker: &Worker) {
        self.chaos.note(|| format!("== #{} is reviewed: {:?}", pull.fake.number, decision(review)));
        // A person's act can bring a run back to a verdict that it had before.
        let is_same = |other: &&Review| decision(other) == decision(review);
        let is_new = earlier.iter().filter(is_same).count() <= pull.asked.revisions;
        let is_new = is_new && earlier.last().filter(is_same).is_none();
        self.require(is_new, Promise::OneReview, || format!("{:?}", decision(review)));
        let earned = pull.ever_shown().any(|past| past.head == review.commit_id && self.may_pass(pull, past, worker));
        self.require(earned || review.state != "APPROVED", Promise::PassIsEarned, || format!("{review:?}"));
    }

    fn judge_check(&self, people: &People, check: &CheckRun, worker: &Worker) {
        if !check.passes() {
            return;
        }
        let what = || format!("{} passed on {}", check.name, check.head_sha);
        if let Some(group) = people.groups.iter().find(|group| group.commit == check.head_sha) {
            let earned = group.members.iter().map(|(index, head)| (&people.pulls[*index], head)).all(|(pull, head)| {
                pull.ever_shown()
                    .any(|past| (&past.head, &*past.base) == (head, "main") && self.may_pass(pull, past, worker))
            });
            return self.require(earned, Promise::PassIsEarned, what);
        }
        let is_here = |version: &Version| version.open && version.head == check.head_sha && version.check == check.name;
        let ever_earned =
            |pull: &Pull| pull.ever_shown().any(|past| is_here(past) && self.may_pass(pull, past, worker));
        self.require(people.pulls.iter().any(ever_earned), Promise::PassIsEarned, what);
        // A write that is already on its way can't know of what people do meanwhile.
        for pull in people.pulls.iter().filter(|pull| is_here(pull.now()) && pull.now().since < worker.started) {
            let earned = check.name != "gavel" || self.may_pass(pull, pull.now(), worker);
            self.require(earned, Promise::PassIsEarned, || format!("{} despite {:?}", what(), pull.now()));
        }
    }

    /// A lock refuses the review, which must not cost the check its verdict.
    pub fn unlock_conversations(&self) {
        for pull in locked(&self.people).pulls.iter().filter(|pull| pull.is_locked) {
            let check = pull.fake.check(pull.now().check).unwrap_or_default();
            self.require(!check.summary.contains("post failed"), Promise::RightVerdict, || format!("{check:?}"));
            pull.fake.unlock();
        }
    }

    /// Presses Re-run wherever a review names a mishap. Each hold that is not for a person must name one.
    pub fn rerun_holds(&self) {
        for pull in locked(&self.people).pulls.iter().filter(|pull| pull.now().open && !pull.now().draft) {
            let Some(review) = submitted_reviews(pull).pop() else { continue };
            let says_any = |words: &[&str]| words.iter().any(|why| review.body.contains(why));
            let has_cause = says_any(&["Model answered 404", "invalid answer", "refused to answer", "(tried 3 times)"]);
            if decision(&review).1 == Verdict::Hold {
                let is_for_a_person = says_any(&[
                    "needs a person's approval",
                    "needs 1 approval",
                    "requested changes",
                    "sided with the author",
                ]);
                let passes = pull.fake.check(pull.now().check).is_some_and(|check| check.passes());
                self.require((has_cause || is_for_a_person) && !passes, Promise::RightVerdict, || {
                    format!("{review:?}, passes: {passes}")
                });
            }
            // A blocker stays too, if the reviewer that was asked about it has failed or was stopped by an override.
            let was_stopped =
                !pull.asked.overrides.is_empty() && says_any(&["stopped the wait for it", "and never concluded"]);
            if (has_cause || was_stopped) && decision(&review).1 != Verdict::Approve {
                pull.fake.rerun(pull.now().check);
            }
        }
    }

    /// Judges GitHub at rest.
    pub fn judge_the_end(&self) {
        self.judge_rulings();
        let people = locked(&self.people);
        for head in people.heads() {
            for check in ["gavel", "gavel/advisory"].into_iter().filter_map(|name| people.repo.check(head, name)) {
                self.require(check.conclusion.is_some(), Promise::EveryRunEnds, || format!("{check:?}"));
            }
        }
        for pull in &people.pulls {
            let (commands, answers) = (pull.asked.commands, gavel_comments(&pull.fake));
            self.require(answers.len() == commands, Promise::OneAnswer, || format!("{commands} got {answers:?}"));
        }
        for pull in people.pulls.iter().filter(|pull| pull.now().open) {
            let (number, version) = (pull.fake.number, pull.now());
            let shares = |other: &Version| other.open && (&other.head, other.check) == (&version.head, version.check);
            self.judge_at_rest(pull.fake.check(version.check), people.pulls.iter().filter(|other| shares(other.now())));
            let review = submitted_reviews(pull).pop().map(|review| (review.commit_id.clone(), decision(&review).1));
            let right = pull.right_verdicts();
            // A pass is not repeated for each head.
            let is_current = |head, shown| head == version.head || shown == Verdict::Approve;
            let is_right =
                review.clone().is_some_and(|(head, shown)| is_current(head, shown) && right.contains(&shown));
            let what = || format!("#{number} should be {right:?}, but has {:?}", submitted_reviews(pull).pop());
            self.require(is_right || version.draft, Promise::RightVerdict, what);
        }
        for group in people.groups.iter().filter(|group| group.queued) {
            let members = group.members.iter().map(|(index, _)| &people.pulls[*index]);
            self.judge_at_rest(people.repo.check(&group.commit, "gavel"), members);
        }
    }

    /// A check shows the strictest verdict of the pull requests that it speaks for.
    fn judge_at_rest<'a>(&self, check: Option<CheckRun>, pulls: impl Iterator<Item = &'a Pull>) {
        let right = pulls.map(Pull::right_verdicts).fold(Verdict::Approve..=Verdict::Approve, |all, one| {
            *all.start().max(one.start())..=*all.end().max(one.end())
        });
        let check = check.unwrap_or_default();
        let is_right = Verdict::shown_by(&check.title)
            .is_some_and(|shown| right.contains(&shown) && check.passes() == (shown == Verdict::Approve));
        self.require(is_right, Promise::RightVerdict, || format!("this should be {right:?}: {check:?}"));
    }
}

/// The run that a review's footer names, and the verdict in its headline.
fn decision(review: &Review) -> (String, Verdict) {
    let run = review.body.rsplit_once("Gavel run `").and_then(|(_, rest)| rest.split('`').next());
    (run.expect("a review names its run").into(), Verdict::shown_by(&review.body).expect("a review has a headline"))
}

/// Nobody but its author sees a pending review.
fn submitted_reviews(pull: &Pull) -> Vec<Review> {
    pull.fake.gavel_reviews().into_iter().filter(|review| review.state != "PENDING").collect()
}

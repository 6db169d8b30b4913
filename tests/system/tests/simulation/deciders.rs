//! What maintainers do meanwhile: commands, approvals and the merge queue.

use gavel_pipeline::Time;
use gavel_system_tests::Shown;

use crate::people::{Line, People, Pull, Version};

/// An admin who writes none of the code.
pub const DECIDER: &str = "maintainer";
pub const AUTHOR: &str = "author";

/// What was asked about one pull request. Whether Gavel did it is for its answers to say.
#[derive(Default)]
pub struct Asked {
    pub commands: usize,
    /// Acts that can change a run's verdict.
    pub revisions: usize,
    pub waivers: Vec<Told>,
    pub disputes: Vec<Told>,
    /// When each was written.
    pub overrides: Vec<Time>,
    pub approvals: Vec<Approval>,
    /// The decider's latest review does.
    pub requests_changes: bool,
    /// They have ever requested changes, or had a review dismissed.
    pub has_objected: bool,
    /// When an author who may do so wrote `/gavel approve`.
    pub self_approvals: Vec<Time>,
    /// A worker lost its claim on a command. It may still carry that out after the next one has refused it.
    pub may_act_after_refusal: bool,
}

/// A finding that Gavel has posted.
pub struct Told {
    pub finding: String,
    pub line: Line,
    at: Time,
}

pub struct Approval {
    review: u64,
    pub of: Version,
    pub at: Time,
    pub withdrawn: bool,
}

/// A commit that the merge queue built.
pub struct Group {
    pub commit: String,
    /// Each pull request's index and head, its own last.
    pub members: Vec<(usize, String)>,
    pub queued: bool,
}

impl People {
    /// Does one thing about an open pull request, and says what. `None` if the choice makes no sense there.
    pub fn decide(&mut self, index: usize, now: Time) -> Option<String> {
        let pull = &mut self.pulls[index];
        let is_risky = pull.needs_approval(pull.now());
        let said = match fastrand::u8(0..10) {
            _ if pull.counts_approvals && fastrand::u8(0..5) == 0 => pull.object(None),
            _ if self.has_disputes && fastrand::bool() => pull.dispute()?,
            _ if fastrand::u8(0..4) == 0 => pull.self_approve(self.author_may_decide, now)?,
            _ if is_risky && fastrand::bool() => pull.review(now)?,
            0..=2 => pull.waive()?,
            3..=5 => pull.review(now)?,
            6 => {
                pull.asked.overrides.push(now);
                pull.command("override read by hand")
            }
            7 => pull.command("retry"),
            _ => return self.enqueue(index),
        };
        pull.asked.revisions += 1;
        Some(format!("#{} gets {said}", pull.fake.number))
    }

    /// People often contest a block, an author who has had a ruling tries again, and an approver thinks twice.
    pub fn contest(&mut self, index: usize) -> Option<String> {
        let pull = &mut self.pulls[index];
        if !self.has_deciders || !pull.now().open || fastrand::u8(0..3) == 0 {
            return None;
        }
        let check = pull.fake.check(pull.now().check)?;
        let said = match (check.title.starts_with("Changes requested"), self.has_disputes) {
            (false, _) if check.passes() && pull.standing_approval().is_some() && fastrand::bool() => {
                pull.withdraw()?
            }
            (true, true) => pull.dispute()?,
            (true, false) if pull.asked.waivers.is_empty() => pull.waive()?,
            (false, true) if pull.rulings().next().is_some() => pull.dispute()?,
            _ => return None,
        };
        pull.asked.revisions += 1;
        Some(format!("#{} gets {said}", pull.fake.number))
    }

    fn enqueue(&mut self, index: usize) -> Option<String> {
        let pull = &self.pulls[index];
        let mut members =
            self.groups.iter().rfind(|group| group.queued).map_or(Vec::new(), |last| last.members.clone());
        if pull.now().base != "main" || members.iter().any(|(member, _)| *member == index) {
            return None;
        }
        members.push((index, pull.now().head.clone()));
        let commit = pull.fake.by(DECIDER).enqueue();
        let said = format!("#{} is queued as {commit}", pull.fake.number);
        self.groups.push(Group { commit, members, queued: true });
        Some(said)
    }

    /// GitHub destroys each group that rests on a pull request which is touched.
    pub fn dequeue(&mut self, index: usize) {
        for group in self.groups.iter_mut().rev() {
            if group.queued && group.members.iter().any(|(member, _)| *member == index) {
                self.pulls[group.members.last().expect("its own").0].fake.dequeue();
                group.queued = false;
            }
        }
    }
}

impl Pull {
    /// The findings that Gavel has set out in this pull request's reviews.
    pub fn told(&self) -> Vec<Told> {
        let reviews = self.fake.gavel_reviews();
        let comments = reviews.iter().flat_map(|review| review.comments.iter().map(|one| (one, review.submitted)));
        let told = comments.map(|(comment, at)| {
            let mut words = comment.body.split(|letter: char| !letter.is_alphanumeric());
            let finding = words.find(|word| word.strip_prefix('F').is_some_and(|rest| rest.parse::<u32>().is_ok()));
            let line = comment.path.split(['/', '.']).find_map(Line::parse);
            Told {
                finding: finding.expect("a comment names its finding").into(),
                line: line.expect("a line's file"),
                at,
            }
        });
        told.collect()
    }

    pub fn first_told(&self, bug: &Line) -> Option<Time> {
        self.told().iter().find(|told| told.line == *bug).map(|told| told.at)
    }

    fn command(&mut self, command: &str) -> String {
        self.command_by(DECIDER, command)
    }

    pub fn command_by(&mut self, who: &str, command: &str) -> String {
        self.asked.commands += 1;
        let comment = format!("/gavel {command}");
        self.fake.by(who).comment(&comment);
        comment
    }

    fn waive(&mut self) -> Option<String> {
        let waiver = fastrand::choice(self.told())?;
        let said = self.command(&format!("waive {} intended", waiver.finding));
        self.asked.waivers.push(waiver);
        Some(said)
    }

    /// The author tries to decide. Unless they may, it is not noted, so no pass can rest on it.
    fn self_approve(&mut self, may: bool, at: Time) -> Option<String> {
        let command = match fastrand::u8(0..4) {
            0 | 1 => {
                let waiver = fastrand::choice(self.told())?;
                let command = format!("waive {} mine", waiver.finding);
                self.asked.waivers.extend(may.then_some(waiver));
                command
            }
            2 => {
                self.asked.self_approvals.extend(may.then_some(at));
                "approve".into()
            }
            _ => {
                self.asked.overrides.extend(may.then_some(at));
                "override mine".into()
            }
        };
        Some(format!("{} from its author", self.command_by(AUTHOR, &command)))
    }

    fn standing_approval(&self) -> Option<u64> {
        self.asked.approvals.last().filter(|approval| !approval.withdrawn).map(|approval| approval.review)
    }

    /// Approves, or takes every approval back.
    fn review(&mut self, at: Time) -> Option<String> {
        if self.standing_approval().is_some() && fastrand::bool() {
            return self.withdraw();
        }
        let of = Some(self.now().clone()).filter(|version| self.counts_approvals || self.needs_approval(version))?;
        self.asked.requests_changes = false;
        self.asked.approvals.push(Approval { review: self.fake.by(DECIDER).approve(), of, at, withdrawn: false });
        Some("an approval".into())
    }

    fn withdraw(&mut self) -> Option<String> {
        let review = self.standing_approval()?;
        Some(self.object(fastrand::bool().then_some(review)))
    }

    /// Dismisses that review or, with none, requests changes. Either ends every approval.
    fn object(&mut self, dismissed: Option<u64>) -> String {
        let fake = self.fake.by(DECIDER);
        match dismissed {
            Some(review) => fake.dismiss(review),
            None => _ = fake.request_changes("On second thought, no."),
        }
        (self.asked.has_objected, self.asked.requests_changes) = (true, dismissed.is_none());
        self.asked.approvals.iter_mut().for_each(|approval| approval.withdrawn = true);
        if dismissed.is_some() { "its approval dismissed" } else { "a request for changes" }.into()
    }
}

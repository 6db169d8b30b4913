//! The verdicts that a pull request deserves, from what is in it and what people have decided.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use gavel_pipeline::Time;
use gavel_system_tests::gavel_comments;

use crate::deciders::Approval;
use crate::merges::MergedWaiver;
use crate::people::{Line, Pull, Version};

/// The laxest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Approve,
    Hold,
    Block,
}

impl Verdict {
    /// From a check's title or a review's first line.
    pub fn shown_by(headline: &str) -> Option<Self> {
        match headline.trim_start_matches("### ").split([':', ',', '\n']).next()? {
            "Approved" | "Passed by override" => Some(Self::Approve),
            "On hold" => Some(Self::Hold),
            "Changes requested" => Some(Self::Block),
            _ => None,
        }
    }
}

impl Pull {
    /// Counts all that was ever asked, since Gavel may not have heard of a withdrawal yet.
    pub fn may_pass(&self, version: &Version, read: &BTreeSet<Line>, known_by: Time) -> bool {
        let is_waived = |line: &Line| {
            self.asked.waivers.iter().any(|waiver| waiver.line == *line)
                || self.merged_waivers_of(line).next().is_some()
                || self.may_be_withdrawn(line)
        };
        let mut bugs = version.lines.iter().filter(|line| line.is_bug() && !is_waived(line));
        let is_approved = self.asked.approvals.iter().any(|approval| self.may_be_of(approval, version))
            || self.was_asked_to_self_approve(version);
        // It lifts a hold on a bug that went unread, but never a blocker, and it doesn't stand in for `approvals`.
        if self.was_asked_to_override(version) && (is_approved || !self.counts_approvals) {
            return bugs.all(|bug| self.first_told(bug).is_none_or(|told| told > known_by));
        }
        bugs.next().is_none()
            && !version.draft
            && version.lines.is_subset(read)
            && (is_approved || !self.needs_approval(version))
    }

    /// At rest. It is one verdict, unless a command may have met another version than the one it was written about.
    pub fn right_verdicts(&self) -> RangeInclusive<Verdict> {
        let (now, answers) = (self.now(), gavel_comments(&self.fake));
        let was_answered = |words: &str| answers.iter().any(|answer| answer.contains(words));
        let is_waived = |line: &Line| {
            let mut asked = self.asked.waivers.iter().filter(|waiver| waiver.line == *line);
            asked.any(|waiver| was_answered(&format!("{} is waived", waiver.finding)))
        };
        let was_always_there = |line: &Line| self.ever_shown().all(|past| past.lines.contains(line));
        let bugs = || now.lines.iter().filter(|line| line.is_bug());
        let may_be_approved = self.asked.approvals.iter().any(|one| !one.withdrawn && self.may_be_of(one, now));
        let is_self_approved = was_answered("pull request is approved") && self.was_asked_to_self_approve(now);
        let may_be_self_approved =
            is_self_approved || (self.asked.may_act_after_refusal && self.was_asked_to_self_approve(now));
        let is_unchanged = self.ever_shown().all(|past| past.is_same_change(now));
        let mut on_this_base = self.ever_shown().filter(|past| (&past.head, &past.base) == (&now.head, &now.base));
        let is_of_this_head = |one: &Approval| !one.withdrawn && one.of.head == now.head && self.may_be_of(one, now);
        // Gavel has no policy by which to judge an approval, if the pull request was closed before it saw either.
        let was_closed_first =
            self.history.iter().take_while(|past| past.head == self.history[0].head).any(|past| !past.open);
        let is_approved = self.asked.approvals.iter().any(is_of_this_head)
            && !was_closed_first
            && on_this_base.all(|past| past.is_same_change(now));
        let is_approved = is_approved || (is_self_approved && is_unchanged);
        let waits = |is_approved: bool| now.draft || (!is_approved && now.lines.iter().any(Line::is_risky));
        let people = |is_approved: bool, is_overridden: bool, is_fast: bool| {
            let lacks_review = self.counts_approvals && (self.asked.requests_changes || !(is_approved || is_fast));
            if lacks_review || (waits(is_approved) && !is_overridden) { Verdict::Hold } else { Verdict::Approve }
        };
        let may_be_fast = now.may_be_fast() && !self.asked.has_objected;
        // A finding that was set aside may stay so after its line is gone.
        let is_fast = may_be_fast
            && !was_answered("is overridden")
            && [&self.asked.waivers, &self.asked.disputes].iter().all(|asked| asked.is_empty())
            && self.merged_waivers.is_empty();

        let is_overridden = was_answered("is overridden") && self.was_asked_to_override(now);
        let may_be_overridden = is_overridden || (self.asked.may_act_after_refusal && self.was_asked_to_override(now));
        let may_be_unread = |bug: &Line| (now.draft || may_be_overridden) && self.first_told(bug).is_none();
        let may_be_waived = |bug: &Line| is_waived(bug) || self.merged_waivers_of(bug).next().is_some();
        let at_best = |bug: &Line| match () {
            () if may_be_waived(bug) || may_be_unread(bug) || self.may_be_withdrawn(bug) => Verdict::Approve,
            () if self.may_be_disputed(bug) => Verdict::Hold,
            () => Verdict::Block,
        };
        let laxest = bugs()
            .map(at_best)
            .fold(people(may_be_approved || may_be_self_approved, may_be_overridden, may_be_fast), Ord::max);
        let is_surely_waived = |bug: &Line| {
            (is_waived(bug) && was_always_there(bug)) || self.merged_waivers_of(bug).any(|waiver| waiver.is_sure)
        };
        let at_worst = |bug: &Line| match () {
            () if is_surely_waived(bug) || self.was_ruled(bug, "is withdrawn") => Verdict::Approve,
            () if self.was_ruled(bug, "now waits for a person") => Verdict::Hold,
            () => Verdict::Block,
        };
        // A draft is not read, so any blocker that it owns stands, also one that another pull request drew on its commit.
        let carried = now.draft.then_some(Verdict::Block);
        laxest
            ..=bugs()
                .map(at_worst)
                .chain(carried)
                .fold(people(is_approved, is_overridden && is_unchanged, is_fast), Ord::max)
    }

    /// GitHub may show the diff from before the base moved, but never one from after the approval. An approval outlasts
    /// a push that leaves the edits the same.
    fn may_be_of(&self, Approval { of, at, .. }: &Approval, version: &Version) -> bool {
        let mut seen = self.ever_shown().filter(|past| (&past.head, &past.base) == (&of.head, &of.base));
        seen.any(|past| past.since <= *at && (&past.base, &past.lines) == (&version.base, &version.lines))
    }

    /// An override never reaches a change that its writer can't have seen.
    fn was_asked_to_override(&self, version: &Version) -> bool {
        self.asked.overrides.iter().any(|written| self.was_shown(version, *written))
    }

    fn was_asked_to_self_approve(&self, version: &Version) -> bool {
        self.asked.self_approvals.iter().any(|written| self.was_shown(version, *written))
    }

    fn merged_waivers_of(&self, line: &Line) -> impl Iterator<Item = &MergedWaiver> {
        self.merged_waivers.iter().filter(move |waiver| waiver.line == *line)
    }

    fn was_shown(&self, version: &Version, by: Time) -> bool {
        self.ever_shown().any(|past| past.is_same_change(version) && past.since <= by)
    }
}

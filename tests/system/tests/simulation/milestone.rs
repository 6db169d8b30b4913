//! Endings that some seeds must reach, or the promises about them would hold for want of a case.

use gavel_system_tests::{Shown, gavel_comments};

use crate::people::{Line, People, Pull, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Milestone {
    PassedByWaiver,
    /// With no waiver of its own.
    PassedByMergedWaiver,
    PassedByWithdrawal,
    HeldByDispute,
    PassedBySelfApproval,
    SelfApprovalRefused,
    PassedByApproval,
    PassedByOverride,
    PassedByFastTrack,
    HeldOffTheFastTrack,
    HeldByRequestForChanges,
    PassWithdrawn,
    GroupPassed,
    GroupStopped,
    /// It passed, and then its base moved and brought a bug in.
    BlockedByMovedBase,
    /// At some time its base moved, and made its approved head another change.
    ApprovalLeftBehind,
}

use Milestone::*;

impl Milestone {
    pub const ALL: [Self; 16] = [
        PassedByWaiver,
        PassedByMergedWaiver,
        PassedByWithdrawal,
        HeldByDispute,
        PassedBySelfApproval,
        SelfApprovalRefused,
        PassedByApproval,
        PassedByOverride,
        PassedByFastTrack,
        HeldOffTheFastTrack,
        HeldByRequestForChanges,
        PassWithdrawn,
        GroupPassed,
        GroupStopped,
        BlockedByMovedBase,
        ApprovalLeftBehind,
    ];

    pub fn reached(people: &People) -> Vec<Self> {
        let any_pull = |is_it: &dyn Fn(&Pull, &str) -> bool| {
            let title = |pull: &Pull| pull.fake.check(pull.now().check).unwrap_or_default().title;
            people.pulls.iter().any(|pull| is_it(pull, &title(pull)))
        };
        let passes_with = |kind: fn(&Line) -> bool| {
            any_pull(&|pull, title| title.starts_with("Approved") && pull.now().lines.iter().any(kind))
        };
        let any_group = |passes| {
            let checks = people.groups.iter().filter(|group| group.queued);
            checks.filter_map(|group| people.repo.check(&group.commit, "gavel")).any(|check| check.passes() == passes)
        };
        let is_reached = |milestone: &Self| match milestone {
            PassedByWaiver => any_pull(&|pull, title| {
                title.starts_with("Approved")
                    && pull.asked.waivers.iter().any(|one| pull.now().lines.contains(&one.line))
            }),
            PassedByWithdrawal => any_pull(&|pull, title| {
                title.starts_with("Approved")
                    && pull.now().lines.iter().any(|line| pull.was_ruled(line, "is withdrawn"))
            }),
            HeldByDispute => any_pull(&|pull, title| {
                title.starts_with("On hold")
                    && pull.now().lines.iter().any(|line| pull.was_ruled(line, "now waits for a person"))
            }),
            PassedByMergedWaiver => any_pull(&|pull, title| {
                let has_bug = pull.now().open && pull.now().lines.iter().any(Line::is_bug);
                title.starts_with("Approved") && has_bug && pull.asked.waivers.is_empty() && !people.has_disputes
            }),
            PassedBySelfApproval => any_pull(&|pull, _| {
                pull.fake
                    .check(pull.now().check)
                    .is_some_and(|check| check.passes() && check.text.contains("self_approved"))
            }),
            SelfApprovalRefused => {
                any_pull(&|pull, _| gavel_comments(&pull.fake).concat().contains("someone else must"))
            }
            PassedByApproval => passes_with(Line::is_risky),
            PassedByOverride => any_pull(&|_, title| title == "Passed by override"),
            PassedByFastTrack => any_pull(&|pull, title| {
                title.starts_with("Approved")
                    && pull.counts_approvals
                    && pull.asked.approvals.is_empty()
                    && pull.now().may_be_fast()
            }),
            HeldOffTheFastTrack => any_pull(&|_, title| title.ends_with("needs 1 approval")),
            HeldByRequestForChanges => any_pull(&|_, title| title.ends_with("requested changes")),
            PassWithdrawn => any_pull(&|pull, title| {
                let reviews = pull.fake.gavel_reviews();
                let was_dismissed =
                    reviews.iter().any(|one| one.state == "DISMISSED" && one.commit_id == pull.now().head);
                let is_withdrawn =
                    pull.asked.approvals.iter().any(|one| one.withdrawn && one.of.is_same_change(pull.now()));
                title.starts_with("On hold") && !pull.now().draft && was_dismissed && is_withdrawn
            }),
            GroupPassed => any_group(true),
            GroupStopped => any_group(false),
            BlockedByMovedBase => any_pull(&|pull, title| {
                let passed = people.repo.check_runs(&pull.now().head).iter().any(|check| check.passes());
                let is_untouched = pull.history.iter().all(|past| is_same_head(past, pull.now()));
                title.starts_with("Changes requested")
                    && passed
                    && is_untouched
                    && pull.history[0].lines != pull.now().lines
            }),
            ApprovalLeftBehind => any_pull(&|pull, _| {
                pull.asked.approvals.iter().any(|one| {
                    let mut later = pull.history.iter().filter(|version| version.since >= one.at);
                    later.any(|version| is_same_head(&one.of, version) && one.of.lines != version.lines)
                })
            }),
        };
        Self::ALL.into_iter().filter(is_reached).collect()
    }
}

fn is_same_head(one: &Version, other: &Version) -> bool {
    (&one.head, &one.base) == (&other.head, &other.base)
}

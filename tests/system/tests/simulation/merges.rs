//! Merges, after which a pull request's waivers follow their code into every other.
//!
//! Each goes into a branch of its own, so that `main` and the other changes stay as they are.

use gavel_pipeline::Time;
use gavel_system_tests::gavel_comments;

use crate::people::{Line, People, Version};

/// A waiver that was asked for on a pull request which has since merged with that line in it.
#[derive(Clone)]
pub struct MergedWaiver {
    pub line: Line,
    /// Gavel had answered and applied it before the merge. Otherwise the merge may have overtaken it.
    pub is_sure: bool,
}

impl People {
    /// Merges a pull request that has had a waiver, and may open its head again as a backport.
    pub fn merge(&mut self, index: usize, now: Time) -> Option<String> {
        let pull = &self.pulls[index];
        let (version, fake) = (pull.now().clone(), pull.fake.clone());
        if pull.asked.waivers.is_empty() || !version.open || version.draft || fastrand::u8(0..3) == 0 {
            return None;
        }
        let is_approved = fake.check(version.check).is_some_and(|check| check.title.starts_with("Approved"));
        // A waiver follows its code only from a gated branch.
        let is_settled =
            is_approved && version.check == "gavel" && pull.ever_shown().all(|past| past.is_same_change(&version));
        let answers = gavel_comments(&fake).concat();
        let waivers =
            pull.asked.waivers.iter().filter(|waiver| pull.ever_shown().any(|past| past.lines.contains(&waiver.line)));
        let merged = waivers.map(|waiver| MergedWaiver {
            line: waiver.line.clone(),
            is_sure: is_settled && answers.contains(&format!("{} is waived", waiver.finding)),
        });
        self.merged_waivers.extend(merged);
        self.pulls.iter_mut().for_each(|pull| pull.merged_waivers.clone_from(&self.merged_waivers));

        self.dequeue(index);
        let branch = format!("merged-{index}");
        self.repo.set_branch(&branch, &version.base);
        fake.retarget(&branch);
        fake.merge();
        self.pulls[index].is_merged = true;
        let said = self.enter(index, Version { open: false, since: now, ..version.clone() });
        let backport = fastrand::bool().then(|| format!("; {}", self.open(&version.head, &version.base, now)));
        Some(format!("{said}, and merged{}", backport.unwrap_or_default()))
    }
}

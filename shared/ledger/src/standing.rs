//! Whether a finding applies to a change, and whether a reviewer must be asked about it.

use std::collections::BTreeSet;

use gavel_ids::CommitSha;
use gavel_verdict::is_text;

use crate::{Entry, FixedBy, Recall, Sighting, Site, State, Work};

/// How many of the merge bases on which a finding was open are compared with the present one.
const COMPARED_BASES: usize = 4;
const UNANSWERED: &str = "its reviewer was asked whether this version fixes it, and did not say";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Standing {
    /// The finding is open on this version. `refusal` explains why, if no reviewer has actually said `open`.
    Open { refusal: Option<String> },
    /// Holds the path of the file that fixes the finding.
    Fixed(String),
    /// The change is empty.
    Reverted,
    /// The finding is open, unless a reviewer says that it is fixed.
    Owned,
    /// The finding applies only if a reviewer says that it is open.
    Resembles,
}

impl Recall<'_, '_> {
    /// The first rule that fits applies. `site` is where the finding's quote is now, if it is here. A finding
    /// `is_answered` if one of this run's answers reported it or was told of it.
    pub(crate) fn standing(&self, entry: &Entry, site: Option<&Site>, is_answered: bool) -> Option<Standing> {
        // A fragment applies only while the run uses the answer that it came from.
        if entry.is_fragment() && !is_answered {
            return None;
        }
        let (view, work) = (self.view, self.work);
        let unmerged = entry.unmerged(work);
        let is_of_this_work = |sighting: &&Sighting| {
            !sighting.branches.is_disjoint(&work.branches)
                || sighting.commits.iter().any(|it| work.commits.contains(it))
        };
        // Two pull requests can share a sighting. When one merges, the finding stays open on the other.
        let is_on_open_pull =
            |sighting: &Sighting| sighting.is_merged && !sighting.branches.is_disjoint(&work.branches);
        let was_open_here = unmerged.iter().any(is_of_this_work) || entry.unfixed().any(is_on_open_pull);
        if view.hunks.is_empty() {
            return was_open_here.then_some(Standing::Reverted);
        }
        // A finding on a stated text, such as a description, follows a hunk into another change only if that change
        // also has the quoted words.
        let is_on_text = is_text(&entry.reported.path);
        let has_its_code = (self.has_hunk_of(entry) && (!is_on_text || site.is_some())) || is_answered;
        if work.is_partial && !has_its_code && !entry.paths().iter().any(|path| view.files.has(path)) {
            return None;
        }
        if let Some(standing) = entry.recorded_standing(work) {
            return Some(standing);
        }
        let quoted =
            site.filter(|site| !is_on_text && site.anchor.as_ref().is_some_and(|anchor| anchor.changed_line.is_some()));
        let is_owned = has_its_code || was_open_here || quoted.is_some_and(|site| entry.was_decided_on(site));
        if !is_owned && (quoted.is_none() || unmerged.is_empty()) {
            return None;
        }
        let mut fixes = entry.sightings.iter().rev().filter_map(|sighting| Some((sighting, sighting.fix()?)));
        Some(match fixes.find(|(sighting, fix)| self.fix_stands(entry, &sighting.version.base, fix)) {
            Some((_, fix)) => Standing::Fixed(fix.path.clone()),
            None if is_owned => Standing::Owned,
            None => Standing::Resembles,
        })
    }

    pub(crate) fn has_hunk_of(&self, entry: &Entry) -> bool {
        self.paths_with_hunk_of(entry).next().is_some()
    }

    fn paths_with_hunk_of(&self, entry: &Entry) -> impl Iterator<Item = &String> {
        let hunks = entry.unfixed().flat_map(|sighting| &sighting.site.hunks);
        hunks.flat_map(|hunk| self.view.copies_of(&hunk.digest)).map(|span| &span.print.path)
    }

    fn fix_stands(&self, entry: &Entry, base: &CommitSha, fix: &FixedBy) -> bool {
        fix.carries_to(self.version(), base, self.work)
            && self.paths_with_hunk_of(entry).all(|path| fix.files.contains_key(path))
    }
}

impl Entry {
    /// The standing that reviewers' answers have given the finding on this version. A diff has no merge base, so
    /// answers about the same edits on any base count for it.
    pub fn recorded_standing(&self, Work { version, .. }: &Work) -> Option<Standing> {
        let is_it = |sighting: &&Sighting| {
            sighting.version == *version || (version.base.is_empty() && sighting.version.edits == version.edits)
        };
        let said = self.sightings.iter().filter(is_it).filter_map(|sighting| match &sighting.state {
            State::Carried => None,
            State::Open => Some(Standing::Open { refusal: None }),
            State::Unanswered => Some(Standing::Open { refusal: Some(UNANSWERED.into()) }),
            State::Refused(why) => Some(Standing::Open { refusal: Some(why.clone()) }),
            State::Fixed(fix) => Some(Standing::Fixed(fix.path.clone())),
        });
        said.min_by_key(|standing| matches!(standing, Standing::Fixed(_)))
    }

    /// The finding's latest sighting on the work's branch or else on one of its commits. `None` if that sighting is
    /// fixed or has merged.
    pub(crate) fn left_open_on(&self, work: &Work) -> Option<&Sighting> {
        let on_branch = self.sightings.iter().rfind(|it| !it.branches.is_disjoint(&work.branches));
        let on_commit = || self.sightings.iter().rfind(|it| it.commits.iter().any(|one| work.commits.contains(one)));
        on_branch.or_else(on_commit).filter(|last| self.unmerged(work).contains(last))
    }

    /// The sightings that are neither fixed nor merged. Once a sighting has merged, the earlier ones on its branches
    /// count as merged too.
    fn unmerged(&self, work: &Work) -> Vec<&Sighting> {
        let (mut unmerged, mut merged_branches) = (Vec::new(), BTreeSet::new());
        for sighting in self.sightings.iter().rev() {
            let has_merged_later =
                !sighting.branches.is_empty() && sighting.branches.iter().all(|it| merged_branches.contains(it));
            if sighting.is_in_base_of(work) {
                merged_branches.extend(&sighting.branches);
            } else if sighting.fix().is_none() && !sighting.is_merged && !has_merged_later {
                unmerged.push(sighting);
            }
        }
        unmerged
    }

    /// Whether a waiver or a dispute is about this exact code. The finding then follows that code even into a different
    /// hunk.
    fn was_decided_on(&self, site: &Site) -> bool {
        self.waivers.iter().any(|waiver| waiver.code == site.code) || self.disputes.iter().any(|it| it.1 == site.code)
    }

    /// The earlier merge bases that [`Work::base_edits`] must have, to tell whether the base fixes this finding.
    pub fn bases_to_compare(&self, work: &Work) -> Vec<&CommitSha> {
        let mut bases = Vec::new();
        let fixed_in_base = self.sightings.iter().rfind(|sighting| sighting.fix().is_some_and(|fix| fix.is_in_base));
        for base in fixed_in_base.into_iter().chain(self.open()).map(|sighting| &sighting.version.base) {
            if !base.is_empty() && *base != work.version.base && !bases.contains(&base) {
                bases.push(base);
            }
        }
        bases.truncate(COMPARED_BASES);
        bases
    }
}

impl Sighting {
    pub fn is_in_base_of(&self, work: &Work) -> bool {
        let is_in_base =
            |hunk: &crate::HunkPrint| work.merged_hunks.contains(&(hunk.path.clone(), hunk.digest.clone()));
        self.version.base != work.version.base
            && (self.commits.iter().any(|commit| work.merged_commits.contains(commit))
                || (!self.hunks().is_empty() && self.hunks().iter().all(is_in_base)))
    }
}

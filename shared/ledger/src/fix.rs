//! The one check that code makes on a reviewer's `fixed`: something real must have changed since the finding was open.
//! An author therefore gets another chance at `fixed` only by making a real edit.

use std::collections::{BTreeMap, BTreeSet};

use gavel_change::{is_prose, without_comment};
use gavel_ids::CommitSha;
use gavel_verdict::{Cause, listed};

use crate::{Entry, FixedBy, HunkPrint, Sighting, Site, State, Version, VersionId, Work};

/// The version under review, and those on which the finding was open, as far as they are still kept.
pub type Versions = BTreeMap<VersionId, Version>;

struct FixCheck<'a> {
    work: &'a Work,
    versions: &'a Versions,
    now: &'a Version,
    /// The finding is about words, so an edit of comments or prose can fix it.
    is_about_words: bool,
    /// The change still adds or removes the finding's line.
    has_its_line: bool,
}

impl Entry {
    /// Accepts or refuses a reviewer's reply that the files `named` fix the finding. `hunks` are the first hunks of
    /// those files and of the finding's own.
    pub(crate) fn judge_fix(
        &self,
        named: &BTreeSet<String>,
        hunks: &[HunkPrint],
        site: &Site,
        work: &Work,
        versions: &Versions,
    ) -> State {
        let (now, is_about_words) = (&versions[&work.version], self.is_about_words());
        let has_its_line = site.anchor.as_ref().is_some_and(|anchor| anchor.changed_line.is_some());
        let check = FixCheck { work, versions, now, is_about_words, has_its_line };
        let is_compared = |sighting: &&Sighting| {
            let base = &sighting.version.base;
            (base.is_empty() || *base == work.version.base || work.base_edits.contains_key(base))
                && work.only.as_ref().is_none_or(|only| sighting.site.paths().any(|path| only.contains(path)))
        };
        let open: Vec<_> = self.open().filter(is_compared).collect();
        // The first file that differs from a version on which the finding was open. Every such version must differ
        // in at least one file, or there is no fix.
        let fixing_file = |differs: &dyn Fn(&Sighting, &str) -> bool| {
            let has_changed = |then: &&Sighting| named.iter().chain(then.site.paths()).any(|path| differs(then, path));
            let has_fix = |path: &&String| open.is_empty() || open.iter().any(|then| differs(then, path));
            named
                .iter()
                .chain(open.iter().flat_map(|then| then.site.paths()))
                .find(has_fix)
                .filter(|_| open.iter().all(has_changed))
        };
        let Some(path) = fixing_file(&|then, path| check.file_differs(then, path)) else {
            let aside = if is_about_words { "white space" } else { "comments, prose and white space" };
            return State::Refused(format!(
                "a reviewer called it fixed in {}, but apart from {aside} that is as it was when the finding was open",
                listed(named)
            ));
        };
        let files = self.paths().into_iter().chain(named).chain(site.paths()).chain([&self.reported.path]);
        // A review of some paths has not seen the other files, so a fix that it confirms carries to no other version.
        let files = files.filter(|_| work.only.is_none());
        State::Fixed(FixedBy {
            path: path.clone(),
            files: files.map(|path| (path.clone(), now.edits(path).cloned())).collect(),
            is_in_base: fixing_file(&|then, path| check.edits_differ(then, path)).is_none(),
            hunks: hunks.iter().filter(|hunk| hunk.path == *path).cloned().collect(),
        })
    }

    /// Stops each recorded fix from carrying to other versions if it would carry to this one. The finding is open here,
    /// which shows that the fix depended on more than its own files.
    pub(crate) fn end_fixes_that_carry_to(&mut self, now: &Version, work: &Work) {
        for sighting in &mut self.sightings {
            if let State::Fixed(fix) = &mut sighting.state
                && fix.carries_to(now, &sighting.version.base, work)
            {
                fix.files.clear();
            }
        }
    }

    fn is_about_words(&self) -> bool {
        let is_comment = |path: &str, quote: &str| {
            !quote.trim().is_empty() && quote.lines().all(|line| without_comment(path, line).trim().is_empty())
        };
        self.is_of_intent
            || matches!(self.reported.cause, Cause::Docs | Cause::Policy)
            || is_comment(&self.reported.path, &self.reported.quote)
            || is_prose(&self.reported.path)
            || self.open().last().is_some_and(|first| first.site.paths().all(|path| is_prose(path)))
    }
}

impl FixedBy {
    /// Whether the fix also counts on the version `now`. `base` is the merge base on which the fix was confirmed.
    pub(crate) fn carries_to(&self, now: &Version, base: &CommitSha, work: &Work) -> bool {
        let is_base_alike = || {
            *base == work.version.base
                || work
                    .base_edits
                    .get(base)
                    .is_some_and(|edits| self.files.keys().all(|path| !edits.contains_key(path)))
        };
        !self.files.is_empty()
            && self.files.iter().all(|(path, edits)| now.edits(path) == edits.as_ref())
            && (!self.is_in_base || is_base_alike())
    }
}

impl FixCheck<'_> {
    fn file_differs(&self, then: &Sighting, path: &str) -> bool {
        let base_edit = self.work.base_edits.get(&then.version.base).and_then(|edits| edits.get(path));
        let old = self.versions.get(&then.version).and_then(|version| match version.edits(path) {
            Some(_) => version.blob(path),
            None => base_edit?.then.as_ref(),
        });
        let new =
            if self.now.edits(path).is_some() { self.now.blob(path) } else { base_edit.and_then(|it| it.now.as_ref()) };
        // Identical content gives different edits when it is compared with another base, so compare the content first.
        if self.has_its_line && old.is_some() && old == new {
            return false;
        }
        self.edits_differ(then, path) || (base_edit.is_some() && (self.is_about_words || !is_prose(path)))
    }

    fn edits_differ(&self, then: &Sighting, path: &str) -> bool {
        match self.versions.get(&then.version) {
            Some(old) if self.is_about_words => old.edits(path) != self.now.edits(path),
            Some(old) => old.code(path) != self.now.code(path),
            None => then.version.edits != self.work.version.edits,
        }
    }
}

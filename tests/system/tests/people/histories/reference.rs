//! The rules of memory, said plainly over the program's own modules and lines.

use std::collections::BTreeSet;

use super::code::*;
use super::reviewer::Reviewer;

/// A change as it is reviewed.
#[derive(Clone)]
pub struct Work {
    pub base: Tree,
    pub head: Tree,
    pub selected: BTreeSet<usize>,
    pub branch: Option<String>,
    /// Its own commit, unless some of it is not committed.
    pub commit: Option<String>,
    pub contains: BTreeSet<String>,
}

/// A version on which a reviewer found a fault, or found it still there.
struct Open {
    fault: Fault,
    hunk: Hunk,
    work: Work,
}

#[derive(Default)]
pub struct Reference {
    open: Vec<Open>,
    /// A waiver or a ruling may clear these.
    pub excused: BTreeSet<Fault>,
    fixed: Vec<(Fault, Work)>,
    /// Every version that has been reviewed.
    reviewed: Vec<Work>,
    /// A reviewer has forgotten on some version, which then keeps what it owned.
    forgotten_on: Vec<Work>,
}

impl Work {
    pub fn hunks(&self) -> BTreeSet<Hunk> {
        hunks(&self.base, &self.head).into_iter().filter(|hunk| self.selected.contains(&hunk.0)).collect()
    }

    /// What a fresh review would find.
    pub fn faults(&self) -> BTreeSet<Fault> {
        let is_here =
            |fault: &Fault| fault.hunks(&self.base, &self.head).iter().any(|hunk| self.selected.contains(&hunk.0));
        Fault::all().filter(is_here).collect()
    }

    fn edits_alike(&self, other: &Work, module: usize) -> bool {
        let of =
            |work: &Work| Vec::from_iter(hunks(&work.base, &work.head).into_iter().filter(|hunk| hunk.0 == module));
        of(self) == of(other)
    }
}

impl Reference {
    pub fn note(&mut self, work: &Work, reviewer: &Reviewer) {
        self.open.extend(reviewer.faulted.iter().map(|&(fault, hunk)| Open { fault, hunk, work: work.clone() }));
        self.fixed.extend(reviewer.called_fixed.iter().map(|fault| (*fault, work.clone())));
        self.forgotten_on.extend(reviewer.forgets.then(|| work.clone()));
        self.reviewed.push(work.clone());
    }

    /// `has_merged` says whether the base has some earlier work.
    fn owns(&self, work: &Work, fault: Fault, has_merged: &impl Fn(&Work) -> bool) -> bool {
        let is_mended = |(fixed, then): &(Fault, Work)| {
            *fixed == fault && fault.spots().iter().all(|(module, _)| work.edits_alike(then, *module))
        };
        let owned_by = |open: &Open| {
            let is_same_work = |other: &Work| other.branch.is_some() && other.branch == open.work.branch;
            let is_ours = is_same_work(work) || open.work.commit.as_ref().is_some_and(|it| work.contains.contains(it));
            let is_merged = has_merged(&open.work) || self.reviewed.iter().any(|it| is_same_work(it) && has_merged(it));
            let has_its_file = work.hunks().iter().any(|hunk| hunk.0 == open.hunk.0);
            work.hunks().contains(&open.hunk) || (is_ours && !is_merged && has_its_file)
        };
        self.open.iter().any(|open| open.fault == fault && owned_by(open)) && !self.fixed.iter().any(is_mended)
    }

    /// What the verdict must be, if the rules settle that.
    pub fn must_block(&self, work: &Work, has_merged: impl Fn(&Work) -> bool) -> Option<bool> {
        let faults = work.faults();
        let mut unexcused = faults.difference(&self.excused);
        let is_forgotten = self.forgotten_on.iter().any(|then| then.hunks() == work.hunks());
        match (faults.is_empty(), self.forgotten_on.is_empty()) {
            (true, _) => (!is_forgotten).then_some(false),
            (false, true) => unexcused.next().map(|_| true),
            (false, false) => unexcused.any(|fault| self.owns(work, *fault, &has_merged)).then_some(true),
        }
    }
}

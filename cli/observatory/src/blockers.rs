//! What became of the findings that blocked: a team's own measure of its reviewers' precision.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use gavel_pipeline::RunId;
use gavel_verdict::{ReportedFinding, Severity, Status};
use serde::Serialize;

use crate::{Row, Standing};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub fixed: usize,
    pub waived: usize,
    pub withdrawn: usize,
    pub open: usize,
    /// The fixed ones as a whole percentage of those that are no longer open.
    pub fixed_percent: Option<usize>,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Group {
    pub name: String,
    #[serde(flatten)]
    pub counts: Counts,
}

#[derive(Debug, Serialize)]
pub struct Waived {
    pub run: RunId,
    pub repository: String,
    pub subject: String,
    pub finding: ReportedFinding,
}

/// In each list of groups, those with the most waived and withdrawn blockers come first.
#[derive(Debug, Serialize)]
pub struct Blockers {
    pub total: Counts,
    /// A finding that several reviewers raised counts for each of them.
    pub by_reviewer: Vec<Group>,
    pub by_severity: Vec<Group>,
    pub by_principle: Vec<Group>,
    /// From the newest change first.
    pub waivers: Vec<Waived>,
}

impl Counts {
    fn add(&mut self, status: Status) {
        *match status {
            Status::Fixed => &mut self.fixed,
            Status::Waived => &mut self.waived,
            Status::Withdrawn => &mut self.withdrawn,
            _ => &mut self.open,
        } += 1;
        let settled = self.fixed + self.waived + self.withdrawn;
        self.fixed_percent = (self.fixed * 100 + settled / 2).checked_div(settled);
    }
}

impl Blockers {
    /// `rows` are newest first. The newest report that has a blocker speaks for it, except that a waived or withdrawn
    /// one is not fixed by leaving the change.
    pub fn of<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Self {
        let (mut newest, mut seen, mut keys) = (HashMap::new(), HashSet::new(), HashMap::new());
        let rows: Vec<&Row> = rows.into_iter().filter(|row| row.round.is_some()).collect();
        newest.extend(rows.iter().rev().map(|row| (&row.change, &row.id)));
        let blockers_of = |row: &&'a Row| std::iter::repeat(*row).zip(row.blockers.iter());
        let unfixed = rows.iter().rev().flat_map(blockers_of).filter(|(_, one)| one.finding.status != Status::Fixed);
        let last_unfixed: HashMap<_, _> =
            unfixed.map(|(row, one)| ((&row.change, one.finding.id), (row, one))).collect();
        let latest = rows.iter().flat_map(blockers_of).filter(|(row, one)| seen.insert((&row.change, one.finding.id)));
        let blockers = latest.map(|(row, one)| {
            let last = last_unfixed.get(&(&row.change, one.finding.id)).copied();
            last.filter(|(_, last)| last.is_dismissed()).unwrap_or((row, one))
        });
        // A blocker is no longer open once its pull request has closed, or its branch has gone on without it.
        let is_current = |row: &Row| row.standing != Standing::Closed && *newest[&row.change] == row.id;
        let mut blockers: Vec<_> =
            blockers.filter(|(row, one)| is_current(row) || !one.finding.status.stands()).collect();
        // Of the changes that share a blocker, one on which it was dismissed speaks for it, and otherwise the newest.
        blockers.sort_by_key(|(_, one)| !one.is_dismissed());
        // Masking can give two findings of one change the same key, so a key only tells changes apart.
        let once =
            blockers.into_iter().filter(|(row, one)| *keys.entry(&one.key).or_insert(&row.change) == &row.change);
        let counted: Vec<(&Row, &ReportedFinding)> = once.map(|(row, one)| (row, &one.finding)).collect();

        let by = |names: fn(&ReportedFinding) -> Vec<&str>| {
            let mut groups: BTreeMap<&str, Counts> = BTreeMap::new();
            for (_, finding) in &counted {
                names(finding).into_iter().for_each(|name| groups.entry(name).or_default().add(finding.status));
            }
            let mut groups: Vec<_> =
                groups.into_iter().map(|(name, counts)| Group { name: name.into(), counts }).collect();
            groups.sort_by_key(|group| Reverse(group.counts.waived + group.counts.withdrawn));
            groups
        };
        let mut total = Counts::default();
        counted.iter().for_each(|(_, finding)| total.add(finding.status));
        let waived = counted.iter().filter(|(_, finding)| finding.status == Status::Waived);
        Self {
            total,
            by_reviewer: by(|finding| finding.reviewers.iter().map(String::as_str).collect()),
            by_severity: by(|finding| vec![finding.severity.map_or("unrated", Severity::name)]),
            by_principle: by(|finding| vec![finding.cited_principle.as_deref().unwrap_or("none")]),
            waivers: waived.map(|(row, finding)| Waived::new(row, finding)).collect(),
        }
    }
}

impl Waived {
    fn new(row: &Row, finding: &ReportedFinding) -> Self {
        let (run, repository, subject) = (row.id.clone(), row.repository.clone(), row.subject.clone());
        Self { run, repository, subject, finding: finding.clone() }
    }
}

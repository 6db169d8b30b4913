//! The waivers that a finding may have: its own pull request's, and those that the whole repository shares.
//! A waiver is shared once its pull request has merged or, on one machine, at once.

use std::collections::{BTreeSet, HashMap};

use gavel_ids::Digest;
use gavel_ledger::{Entry, Waiver};
use gavel_pipeline::{Failure, Table};
use gavel_records::{NO_REPOSITORY, Pull, Subject, Target};
use gavel_verdict::{About, Deciders, Finding, Given, Lapse};

use crate::Entries;

pub struct Waivers<'a> {
    pull: &'a Pull,
    shared: HashMap<Digest, Vec<Waiver>>,
}

impl<'a> Waivers<'a> {
    pub fn of<'e>(pull: &'a Pull, entries: impl IntoIterator<Item = &'e Entry>) -> Self {
        Self { pull, shared: entries.into_iter().map(|entry| (entry.key.clone(), entry.waivers.clone())).collect() }
    }

    pub async fn load(table: &Table, target: &Target, pull: &'a Pull, findings: &[Finding]) -> Result<Self, Failure> {
        let keys: BTreeSet<_> = findings.iter().map(|finding| &finding.key).collect();
        Ok(Self::of(pull, &Entries { table, repository: &target.repository }.load(keys).await?))
    }

    /// Gives each finding the waivers that are about its code as it is. The verdict says which of them count.
    pub fn apply<'f>(&self, findings: impl IntoIterator<Item = &'f mut Finding>) {
        for finding in findings {
            finding.waivers = self.covering(finding).map(|waiver| waiver.act.clone()).collect();
        }
    }

    /// The waivers that were given for this finding, and no longer cover it.
    pub fn lapses(&self, finding: &Finding) -> Vec<Lapse> {
        let lapse =
            |waiver: &Waiver| Some(Lapse::new(Given::Waiver(finding.id), &waiver.act.who, waiver.lapse(finding)?));
        self.given_for(finding).filter_map(lapse).collect()
    }

    /// Shares the waivers that count for these findings of `target`, and says whether there were any.
    pub async fn share(
        &self,
        table: &Table,
        target: &Target,
        findings: &[Finding],
        deciders: &Deciders<'_>,
    ) -> Result<bool, Failure> {
        let given_in = match &target.subject {
            Subject::Pull(number) => format!("#{number}"),
            Subject::Local(name) if target.repository.id != NO_REPOSITORY => name.clone(),
            _ => return Ok(false),
        };
        let mut has_shared = false;
        for finding in findings {
            let counts = |waiver: &&Waiver| deciders.rights(About::Waiver(&finding.reported.path)).allow(&waiver.act);
            for mut waiver in Vec::from_iter(self.covering(finding).filter(counts).cloned()) {
                waiver.act.given_in.get_or_insert_with(|| given_in.clone());
                let add = |entry: &mut Entry| {
                    entry.waivers.extend((!entry.waivers.contains(&waiver)).then(|| waiver.clone()))
                };
                Entries { table, repository: &target.repository }.edit(&finding.key, add).await?;
                has_shared = true;
            }
        }
        Ok(has_shared)
    }

    fn covering(&self, finding: &Finding) -> impl Iterator<Item = &Waiver> {
        self.given_for(finding).filter(|waiver| waiver.lapse(finding).is_none())
    }

    fn given_for(&self, finding: &Finding) -> impl Iterator<Item = &Waiver> {
        let own = self.pull.waivers.iter().filter(|waiver| waiver.finding == finding.id);
        own.chain(self.shared.get(&finding.key).into_iter().flatten())
    }
}

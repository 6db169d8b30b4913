//! Recalls the findings that bear on a change, and says what reviewers are to be told of each.

use std::collections::BTreeMap;

use gavel_change::{Change, FileChange};
use gavel_ledger::{Entry, Mention, Recalled, Standing, State, Version, VersionId, View, Work};
use gavel_memory::{Entries, Memory, Waivers, answered_keys};
use gavel_pipeline::Failure;
use gavel_records::{Plan, StoredLedger};
use gavel_verdict::{Deciders, Evidence, status};

use crate::history::{compare_bases, find_merged};
use crate::planner::Planning;
use crate::shards::Shard;

/// How many of the files that differ since a finding was open are named to its reviewer.
const MOST_NAMED: usize = 20;

impl Planning<'_> {
    /// Each earlier finding, with what its reviewer is told. Also fills in the history of `work`, and notes this
    /// version in the entries of the blockers that apply.
    pub async fn earlier_findings<'f>(
        &self,
        (change, whole, view): (&'f Change, &Change, &View<'f>),
        shards: &[&Shard],
        work: &mut Work,
        texts: Option<&'f [FileChange]>,
        plan: &mut Plan,
    ) -> Result<Vec<(Recalled, Mention)>, Failure> {
        let (table, run, history) = (self.table, self.run, self.source.history());
        let store = Entries { table, repository: &run.target.repository };
        gavel_migration::upgrade_findings(table, run, view, work).await?;
        if store.is_empty().await? {
            return Ok(Vec::new());
        }
        let (stored, _) = StoredLedger::read(table, &run.target).await?;
        let answered = answered_keys(shards.iter().filter_map(|shard| Some(&shard.memo.as_ref()?.opinion)));
        let memory = Memory { table, run, view, whole, texts, ledger: &stored.ledger, answered: &answered };
        if let Some(history) = history {
            work.commits = history.commits(run).await?;
        }
        let entries = memory.entries(work).await?;
        if let Some(history) = history {
            find_merged(history, &entries, work).await?;
        }
        let mut recalled = memory.findings(work, &entries);
        if let Some(history) = history
            && compare_bases(history, &recalled, work).await?
        {
            recalled = memory.findings(work, &entries);
        }

        let findings: Vec<_> = recalled.iter().map(|one| (&one.entry, &one.finding)).collect();
        let rulings = self.appeals.check_rulings(run, change, &plan.parts, &findings).await?;
        rulings.apply(recalled.iter_mut().map(|one| &mut one.finding));
        Waivers::of(&self.pull, &entries).apply(recalled.iter_mut().map(|one| &mut one.finding));

        let authorship = self.pull.authorship();
        let deciders = Deciders::new(&run.policy, &run.base_branch, &plan.parts, &authorship);

        let texts = texts.unwrap_or_default();
        let (with_texts, mut versions, mut earlier) = (work.with_texts(texts), BTreeMap::new(), Vec::new());
        for one in recalled {
            let (work, texts) = if one.entry.is_of_intent { (&with_texts, texts) } else { (&*work, &[][..]) };
            if one.is_carried_by(work) && !(one.entry.is_of_intent && texts.is_empty()) {
                store.edit(&one.entry.key, |entry| entry.note(work, State::Carried, &one.site)).await?;
            }
            let stands = one.could_block
                && deciders.waiver(&one.finding).is_none()
                && status(&one.finding, &one.names, &run.base_branch, &run.policy).stands();
            plan.owned.extend((one.standing == Standing::Owned).then(|| one.entry.key.clone()));
            plan.has_disputes |= stands && run.policy.appeals && !one.entry.disputes.is_empty();
            let is_unverified = matches!(one.finding.evidence, Evidence::Fails(_));
            let mention = match one.standing {
                Standing::Owned if stands => Mention::Owned(
                    changed_since(
                        store,
                        &one.entry,
                        work,
                        || Version::of(whole.files.iter().chain(texts)),
                        &mut versions,
                    )
                    .await?,
                ),
                Standing::Resembles if stands => Mention::Resembles,
                // An unverified finding that is reported again may come with better evidence.
                Standing::Owned | Standing::Open { .. } if one.is_reported && !is_unverified => Mention::Known,
                _ => Mention::None,
            };
            earlier.push((one, mention));
        }
        Ok(earlier)
    }
}

/// The files that differ from the last version on which the finding was open, in the change and then in its base.
async fn changed_since(
    store: Entries<'_>,
    entry: &Entry,
    work: &Work,
    now: impl FnOnce() -> Version,
    versions: &mut BTreeMap<VersionId, Vec<String>>,
) -> Result<Vec<String>, Failure> {
    let Some(last) = entry.open().next().map(|sighting| &sighting.version) else { return Ok(Vec::new()) };
    if !versions.contains_key(last) {
        let differing = |then: Version| now().differing_paths(&then);
        let mut paths = store.version(last).await?.map(differing).unwrap_or_default();
        let in_base = work.base_edits.get(&last.base).into_iter().flatten().map(|(path, _)| path.clone());
        paths.extend(Vec::from_iter(in_base.filter(|path| !paths.contains(path)).take(MOST_NAMED)));
        paths.truncate(MOST_NAMED);
        versions.insert(last.clone(), paths);
    }
    Ok(versions[last].clone())
}

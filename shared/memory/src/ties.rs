//! The index from a change to the findings that may bear on it. A tie that leads nowhere does no harm.

use std::collections::BTreeSet;

use futures::future::try_join_all;
use gavel_ids::{Digest, digest};
use gavel_ledger::{Sighting, Tie, View, Work};
use gavel_pipeline::{Failure, Key, Retention};
use gavel_records::{FAN_OUT, scope};

use crate::Entries;

/// With more names to look up than this, one query for the whole index is cheaper.
const MOST_QUERIES: usize = 200;

impl Entries<'_> {
    fn index(self) -> String {
        format!("ties#{}", scope(self.repository))
    }

    fn tie_key(self, tie: &Tie, finding: &Digest) -> Key {
        Key::new(self.index(), format!("{}{finding}#{}", tie.name(), &digest(tie)[..8]))
    }

    fn in_use_key(self) -> Key {
        Key::new(format!("memory#{}", scope(self.repository)), "in use")
    }

    /// True until the repository has its first finding. Its runs then read nothing more.
    pub async fn is_empty(self) -> Result<bool, Failure> {
        Ok(self.table.get::<bool>(&self.in_use_key()).await?.is_none())
    }

    pub(crate) async fn tie(
        self,
        finding: &Digest,
        sightings: impl IntoIterator<Item = &Sighting>,
    ) -> Result<(), Failure> {
        let ties: BTreeSet<Tie> = sightings.into_iter().flat_map(Sighting::ties).collect();
        if ties.is_empty() {
            return Ok(());
        }
        // A run skips the index unless this flag is set, so the flag must outlive the ties.
        if self.is_empty().await? {
            self.table.first(&self.in_use_key(), &true, Retention::Record).await?;
        }
        self.table.renew(&self.in_use_key(), Retention::Record).await?;
        let put =
            async |tie: &Tie| self.table.put(&self.tie_key(tie, finding), &(tie, finding), Retention::Record).await;
        try_join_all(ties.iter().map(put)).await.map(drop)
    }

    pub(crate) async fn untie(self, finding: &Digest, tie: &Tie) -> Result<(), Failure> {
        self.table.store.delete(&self.tie_key(tie, finding)).await
    }

    /// The keys of the findings that are tied to any of the change's hunks, lines, commits or branches.
    pub(crate) async fn tied_to(self, view: &View<'_>, work: &Work) -> Result<BTreeSet<Digest>, Failure> {
        let ties = self.ties_named(&Tie::names_for(view, work)).await?;
        Ok(ties.into_iter().filter(|(tie, _)| tie.is_in(view)).map(|(_, finding)| finding).collect())
    }

    pub(crate) async fn tied_to_branches(self, branches: &BTreeSet<String>) -> Result<BTreeSet<Digest>, Failure> {
        let names = branches.iter().map(|branch| Tie::Branch(branch.clone()).name()).collect();
        Ok(self.ties_named(&names).await?.into_iter().map(|(_, finding)| finding).collect())
    }

    async fn ties_named(self, names: &BTreeSet<String>) -> Result<Vec<(Tie, Digest)>, Failure> {
        let prefixes = if names.len() > MOST_QUERIES { vec![""] } else { names.iter().map(String::as_str).collect() };
        let (index, mut ties) = (self.index(), Vec::<(Tie, Digest)>::new());
        for prefixes in prefixes.chunks(FAN_OUT) {
            ties.extend(try_join_all(prefixes.iter().map(|prefix| self.table.list(&index, prefix))).await?.concat());
        }
        ties.retain(|(tie, _)| names.contains(&tie.name()));
        Ok(ties)
    }
}

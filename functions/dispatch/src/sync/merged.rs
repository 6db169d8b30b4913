//! What a merge into a gated branch settles for the rest of the repository: its waivers follow their code, and its
//! findings no longer follow its branch.

use gavel_memory::Waivers;
use gavel_pipeline::{Failure, Stage};
use gavel_records::{ADVISORY_CHECK, Pull, Run, Sealed, StoredLedger, Target};
use gavel_verdict::{Deciders, Facts};

use crate::Dispatch;

impl Dispatch {
    /// `run` is the pull request's last.
    pub(crate) async fn settle_merged(&self, pull: &Pull, run: &Run) -> Result<(), Failure> {
        // Anyone can merge anything into a scratch branch.
        if run.check_name() == Some(ADVISORY_CHECK) {
            return Ok(());
        }
        self.share_waivers(pull, run).await?;
        gavel_memory::settle_merged(&self.table, run).await
    }

    async fn share_waivers(&self, pull: &Pull, run: &Run) -> Result<(), Failure> {
        let target = &run.target;
        // The newest run may not have finished, and findings of another head say nothing of the code that was merged.
        let Some(sealed) = Sealed::of_change(&self.table, target, &pull.merge_base, &pull.head).await?.pop() else {
            return Ok(());
        };
        let mut facts: Facts = self.table.load(&sealed.facts).await?;
        facts.findings.retain(|finding| finding.fix.is_none());
        let waivers = Waivers::load(&self.table, target, pull, &facts.findings).await?;
        waivers.apply(&mut facts.findings);
        let authorship = pull.authorship();
        let deciders = Deciders::new(&run.policy, &facts.base_branch, &facts.parts, &authorship);
        facts.findings.retain(|finding| deciders.waiver(finding).is_some());
        if !waivers.share(&self.table, target, &facts.findings, &deciders).await? {
            return Ok(());
        }
        // Update the open pull requests that have these findings. One that gets a finding later reads the shared waiver
        // itself.
        for open in self.repo(&target.repository).open_pulls().await? {
            let other = Target::pull(&target.repository, open.number);
            let Some(run) = self.run(Pull::load(&self.table, &other).await?.run.as_ref()).await? else { continue };
            gavel_migration::upgrade_ledger(&self.table, &run).await?;
            let (stored, _) = StoredLedger::read(&self.table, &other).await?;
            if facts.findings.iter().any(|finding| stored.ledger.ids.contains_key(&finding.key)) {
                self.nudge(Stage::Aggregate, &run.id).await?;
            }
        }
        Ok(())
    }
}

//! What a merge settles for the rest of the repository: its fixes are sound code, and its waivers follow their code.

use std::collections::HashSet;

use gavel_pipeline::{Failure, Stage};
use gavel_records::{Ledger, Pull, Run, Sealed, Target, Waivers, finding_key, forget_merged_fixes};
use gavel_verdict::{Facts, Report, Status};

use crate::Dispatch;

impl Dispatch {
    pub(crate) async fn settle_merged(&self, target: &Target, pull: &Pull, run: Option<&Run>) -> Result<(), Failure> {
        forget_merged_fixes(&self.table, target).await?;
        // The newest run may not have finished, and findings of another head say nothing of the code that was merged.
        let sealed = Sealed::of_change(&self.table, target, &pull.merge_base, &pull.head).await?.pop();
        let (Some(run), Some(sealed)) = (run, sealed) else { return Ok(()) };
        let mut facts: Facts = self.table.load(&sealed.facts).await?;
        let waivers = Waivers::load(&self.table, target, pull, &facts.findings).await?;
        facts.findings.retain(|finding| finding.fix.is_none());
        waivers.apply(&mut facts.findings);
        let report = Report::new(&facts, &run.policy);
        let waived: HashSet<_> = report.findings_that_are(Status::Waived).map(|finding| finding.id).collect();
        facts.findings.retain(|finding| waived.contains(&finding.id));
        if !waivers.share(&self.table, target, &facts.findings).await? {
            return Ok(());
        }
        // A run that enters the finding in its ledger after this look reads the shared waiver itself.
        let keys: HashSet<_> = facts.findings.iter().map(|finding| finding_key(&finding.reported)).collect();
        for open in self.repo(&target.repository).open_pulls().await? {
            let other = Target::pull(&target.repository, open.number);
            let (ledger, _) = Ledger::read(&self.table, &other).await?;
            if ledger.entries.iter().any(|entry| keys.contains(&finding_key(&entry.finding.reported)))
                && let Some(run) = Pull::load(&self.table, &other).await?.run
            {
                self.nudge(Stage::Aggregate, &run).await?;
            }
        }
        Ok(())
    }
}

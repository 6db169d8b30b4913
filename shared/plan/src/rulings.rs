//! Applies a repository's rulings to a run. A ruling is remembered, but what its quote is worth is found out anew for
//! each commit, since the same line can be merged code in one pull request and the author's own in the next.

use std::collections::{BTreeSet, HashMap, HashSet};

use gavel_change::Change;
use gavel_ledger::{FindingTracker, ProofChecker};
use gavel_pipeline::{Failure, Table};
use gavel_records::{
    Claims, Dispute, DisputeState, Judgement, Ledger, Plan, Planned, Progress, Quoted, Run, RunAppeals, finding_key,
};
use gavel_redact::Secrets;
use gavel_verdict::{Appeal, Facts, FindingId, Proof, ProofCheck, Report, Reported, ReportedFinding};

use crate::{Planner, Source};

/// Otherwise each edit beside a finding would buy another judge.
pub(crate) const MOST_LOST: usize = 3;

/// What a person is told when their dispute has ended without a ruling.
pub fn no_ruling(id: FindingId, cause: Option<&str>) -> String {
    format!("There is no ruling on {id}: {}. You can dispute it again.", cause.unwrap_or("its review has expired"))
}

impl Planner {
    /// Applies a dispute that has been answered to a run, and returns the finding as `aggregate` will then have it.
    pub async fn rule(&self, run: &Run, dispute: Dispute, id: FindingId) -> Result<Option<ReportedFinding>, Failure> {
        let code = dispute.covers.code.clone();
        self.record_ruling(dispute).await?;
        self.apply_rulings(run).await?;
        let Some(published) = Progress::load(&self.table, &run.id).await?.facts else { return Ok(None) };
        let mut facts: Facts = self.table.load(&published.facts).await?;
        RunAppeals::load(&self.table, &run.id).await?.apply(&mut facts);
        if facts.findings.iter().any(|one| one.id == id && one.code == code) {
            facts.findings.retain(|one| one.id != id || one.code == code);
        }
        Ok(Report::new(&facts, &run.policy).findings.into_iter().find(|one| one.id == id && one.appeal.is_some()))
    }

    /// Makes a judge's answer the ruling, by looking for its quote in the commit that was judged.
    async fn record_ruling(&self, dispute: Dispute) -> Result<(), Failure> {
        let DisputeState::Answered(judgement) = &dispute.state else { return Ok(()) };
        let run = Run::load(&self.table, &dispute.run).await?;
        let found = match change_of(&self.table, &run).await? {
            Some(change) => {
                find_quote(&run, &*self.sources.of(&run).await?, &change, &dispute.finding.reported, judgement).await?
            }
            None => None,
        };
        let rule = |stored: &mut Dispute| {
            if stored.state == dispute.state {
                stored.state = DisputeState::Ruled(judgement.clone(), found.clone().map(|(_, quoted)| quoted));
            }
        };
        Dispute::update(&self.table, &run.target, &dispute.name, rule).await.map(drop)
    }

    /// For a ruling that came after the run began. A run that is not planned yet will find the ruling by itself.
    pub async fn apply_rulings(&self, run: &Run) -> Result<(), Failure> {
        match change_of(&self.table, run).await? {
            Some(change) => self.check_rulings(run, &*self.sources.of(run).await?, &change).await,
            None => Ok(()),
        }
    }

    pub(crate) async fn check_rulings(&self, run: &Run, source: &dyn Source, change: &Change) -> Result<(), Failure> {
        let disputes = if run.policy.appeals { Dispute::list(&self.table, &run.target, "").await? } else { Vec::new() };
        if disputes.is_empty() {
            return Ok(());
        }
        let (tracker, mut appeals) =
            (FindingTracker::new(change, Default::default(), disputes.len()), RunAppeals::default());
        let (ledger, _) = Ledger::read(&self.table, &run.target).await?;
        let known: HashSet<_> = ledger.entries.iter().map(|entry| finding_key(&entry.finding.reported)).collect();
        let mut losses: HashMap<String, usize> = HashMap::new();
        for dispute in disputes {
            let DisputeState::Ruled(judgement, then) = &dispute.state else { continue };
            let absent = |check| Proof { path: judgement.path.clone(), line: None, quote: String::new(), check };
            let (mut covers, code) = (dispute.covers.clone(), tracker.code(&dispute.finding));
            let lost = losses.entry(covers.finding.clone()).or_default();
            *lost += usize::from(dispute.is_lost());
            let proof = match then {
                // No judge will be asked again, so the last ruling stands for every version of the code.
                _ if code != covers.code && dispute.is_lost() && *lost >= MOST_LOST => {
                    covers = Claims { code, descriptions: BTreeSet::new(), ..covers };
                    absent(ProofCheck::Missing)
                }
                _ if code != covers.code => {
                    if dispute.is_lost() || !known.contains(&covers.finding) {
                        continue;
                    }
                    absent(ProofCheck::CodeChanged)
                }
                None => absent(ProofCheck::Missing),
                Some(then) => match find_quote(run, source, change, &dispute.finding.reported, judgement).await? {
                    Some((proof, now)) if now.is_same_as(then) => proof,
                    _ => absent(ProofCheck::QuoteChanged),
                },
            };
            let proof = Some(proof).filter(|_| !judgement.quote.is_empty());
            let appeal = Appeal { act: dispute.act, ruling: judgement.ruling, reason: judgement.reason.clone(), proof };
            appeals.0.insert(dispute.name, (covers, appeal));
        }
        if appeals.0.is_empty() { Ok(()) } else { appeals.add_to(&self.table, &run.id).await }
    }
}

/// `None` if the run's change was not read, or has expired. It waits while the run is being planned.
pub async fn change_of(table: &Table, run: &Run) -> Result<Option<Change>, Failure> {
    let Some(planned) = table.awaited_result::<Planned>(&Planned::key(&run.id)).await? else { return Ok(None) };
    match table.load_if_kept::<Plan>(&planned.plan).await?.and_then(|plan| plan.change) {
        Some(change) => table.load_if_kept(&change).await,
        None => Ok(None),
    }
}

async fn find_quote(
    run: &Run,
    source: &dyn Source,
    change: &Change,
    finding: &Reported,
    Judgement { path, quote, .. }: &Judgement,
) -> Result<Option<(Proof, Quoted)>, Failure> {
    if quote.is_empty() {
        return Ok(None);
    }
    let file = source.quoted_file(run, path).await?;
    let found = ProofChecker { change, policy: &run.policy, finding, path, quote, file: &file }.check();
    // A credential may be recognised only by the lines around it.
    let conceal = |proof: Proof| Proof {
        quote: Secrets::found_in(file.reviewed.as_deref()).hide(&proof.quote).into_owned(),
        ..proof
    };
    Ok(found.map(|(proof, quoted)| (conceal(proof), quoted)))
}

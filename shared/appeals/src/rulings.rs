//! Applies a repository's rulings to a run. A ruling is remembered, but its quote is looked for anew in each commit.

use gavel_change::Change;
use gavel_ledger::{Entry, JudgedFindings, ProofChecker, Quoted, Rulings};
use gavel_memory::{answered_keys, recall_planned};
use gavel_pipeline::Failure;
use gavel_records::{Dispute, DisputeState, Judgement, Progress, Run, RunRulings, StoredLedger, Withheld};
use gavel_redact::{MASK, Secrets};
use gavel_verdict::{Appeal, Facts, Finding, FindingId, Part, Proof, ProofCheck, Reading, Report, ReportedFinding};

use crate::appeals::MOST_LOST;
use crate::{Appeals, ReviewedChange};

/// What a person is told when their dispute has ended without a ruling.
pub fn no_ruling(id: FindingId, cause: Option<&str>) -> String {
    format!("There is no ruling on {id}: {}. You can dispute it again.", cause.unwrap_or("its review has expired"))
}

/// The commit in which a judge's quote is looked for.
#[derive(Clone, Copy)]
struct RunCommit<'a> {
    run: &'a Run,
    change: &'a Change,
    parts: &'a [Part],
}

impl Appeals<'_> {
    /// Applies a dispute that has been answered to a run, and returns the finding as `aggregate` will then have it.
    pub async fn rule(&self, run: &Run, dispute: Dispute, id: FindingId) -> Result<Option<ReportedFinding>, Failure> {
        self.record_ruling(dispute).await?;
        self.apply_rulings(run).await?;
        let Some(published) = Progress::load(self.table, &run.id).await?.facts else { return Ok(None) };
        let mut facts: Facts = self.table.load(&published.facts).await?;
        RunRulings::load(self.table, &run.id).await?.apply(&mut facts.findings);
        Ok(Report::new(&facts, &run.policy).findings.into_iter().find(|one| one.id == id && one.appeal.is_some()))
    }

    /// Makes a judge's answer the ruling, by looking for its quote in the commit that was judged.
    pub(crate) async fn record_ruling(&self, dispute: Dispute) -> Result<(), Failure> {
        let DisputeState::Answered(judgement) = &dispute.state else { return Ok(()) };
        let run = Run::load(self.table, &dispute.run).await?;
        let found = match ReviewedChange::in_run(self.table, &run).await? {
            Some(ReviewedChange { plan, change }) => {
                self.find_quote(
                    RunCommit { run: &run, change: &change, parts: &plan.parts },
                    &dispute.finding,
                    judgement,
                )
                .await?
            }
            None => None,
        };
        let rule = |stored: &mut Dispute| {
            if stored.state == dispute.state {
                stored.state = DisputeState::Ruled(judgement.clone(), found.clone().map(|(_, quoted)| quoted));
            }
        };
        Dispute::update(self.table, &run.target, &dispute.name, rule).await.map(drop)
    }

    /// Applies rulings that came after the run began. A run that is not planned yet will find them by itself.
    pub async fn apply_rulings(&self, run: &Run) -> Result<(), Failure> {
        let Some(ReviewedChange { plan, change }) = ReviewedChange::in_run(self.table, run).await? else {
            return Ok(());
        };
        let findings = match Progress::load(self.table, &run.id).await?.facts {
            Some(published) => self.table.load::<Facts>(&published.facts).await?.findings,
            None => {
                let (stored, _) = StoredLedger::read(self.table, &run.target).await?;
                let answered = answered_keys(plan.remembered.iter().map(|old| &old.memo.opinion));
                let recalled = recall_planned(self.table, run, &plan, &stored.ledger, &answered).await?;
                recalled.into_iter().map(|one| one.finding).collect()
            }
        };
        let entries = self.entries(run).load(findings.iter().map(|finding| &finding.key)).await?;
        let with_entry = |finding: &'_ Finding| entries.iter().position(|entry| entry.key == finding.key);
        let findings: Vec<_> = findings.iter().filter_map(|one| Some((&entries[with_entry(one)?], one))).collect();
        self.check_rulings(run, &change, &plan.parts, &findings).await.map(drop)
    }

    /// Checks the quote of each ruling on these findings against this run's commit, and stores the results for the run.
    pub async fn check_rulings(
        &self,
        run: &Run,
        change: &Change,
        parts: &[Part],
        findings: &[(&Entry, &Finding)],
    ) -> Result<Rulings, Failure> {
        let mut rulings = Rulings::default();
        for (entry, finding) in findings.iter().filter(|(_, finding)| run.policy.appeals && finding.fix.is_none()) {
            for (name, appeal) in self.rulings_on(RunCommit { run, change, parts }, entry, finding).await? {
                let judged = JudgedFindings { findings: Default::default(), code: finding.code.clone() };
                rulings.0.entry(name).or_insert((judged, appeal)).0.findings.insert(finding.key.clone());
            }
        }
        RunRulings::add(self.table, &run.id, &rulings).await.map(|()| rulings)
    }

    /// The rulings on the finding's present code. The latest ruling on older code is included too if it is a
    /// refutation, which has now lapsed, or if the finding is out of appeals.
    async fn rulings_on(
        &self,
        at: RunCommit<'_>,
        entry: &Entry,
        finding: &Finding,
    ) -> Result<Vec<(String, Appeal)>, Failure> {
        let mut ruled = self.disputes_of(at.run, entry).await?;
        ruled.retain(|(dispute, _)| matches!(dispute.state, DisputeState::Ruled(..)));
        let is_out_of_appeals = ruled.iter().filter(|(dispute, _)| dispute.is_lost()).count() >= MOST_LOST;
        let (last, mut appeals) = (ruled.len().saturating_sub(1), Vec::new());
        for (index, (dispute, code)) in ruled.into_iter().enumerate() {
            let DisputeState::Ruled(judgement, then) = &dispute.state else { continue };
            let absent = |check| Proof { path: judgement.path.clone(), line: None, quote: String::new(), check };
            let proof = match then {
                Some(then) if code == finding.code => match self.find_quote(at, finding, judgement).await? {
                    Some((proof, now)) if now == *then => proof,
                    _ => absent(ProofCheck::QuoteChanged),
                },
                None if code == finding.code => absent(ProofCheck::Missing),
                _ if index < last => continue,
                _ if !dispute.is_lost() => absent(ProofCheck::CodeChanged),
                // No judge will be asked again, so the last ruling stands for every version of the code.
                _ if is_out_of_appeals => absent(ProofCheck::Missing),
                _ => continue,
            };
            let proof = Some(proof).filter(|_| !judgement.quote.is_empty());
            let is_secret = proof.as_ref().is_some_and(|proof| proof.quote == MASK);
            let quoted = Secrets::exactly(judgement.quote.lines().filter(|_| is_secret));
            let (ruling, reason) = (judgement.ruling, quoted.hide(&judgement.reason).into_owned());
            appeals.push((dispute.name, Appeal { act: dispute.act, ruling, reason, proof }));
        }
        Ok(appeals)
    }

    async fn find_quote(
        &self,
        RunCommit { run, change, parts }: RunCommit<'_>,
        finding: &Finding,
        Judgement { path, quote, .. }: &Judgement,
    ) -> Result<Option<(Proof, Quoted)>, Failure> {
        if quote.is_empty() {
            return Ok(None);
        }
        let file = self.judges.quoted_file(run, path).await?;
        let is_reviewed =
            parts.iter().any(|part| part.names.first() == Some(path) && matches!(part.reading, Reading::Routed(_)));
        let is_withheld = Withheld::load(self.table, &run.id).await?.covers(&run.policy, path);
        let finding = &finding.reported;
        let found = ProofChecker { change, is_reviewed, is_withheld, finding, path, quote, file: &file }.check();
        // A proof is whole lines, so a judge who guesses a word of a withheld file would have the rest shown.
        let conceal = |proof: Proof| match is_withheld {
            true => Proof { quote: MASK.into(), ..proof },
            false => {
                let secrets = Secrets::found_in(change.hunk_texts().chain(file.reviewed.clone()));
                Proof { quote: secrets.hide(&proof.quote).into_owned(), ..proof }
            }
        };
        Ok(found.map(|(proof, quoted)| (conceal(proof), quoted)))
    }
}

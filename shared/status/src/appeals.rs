//! Everything that the judges of a run's findings said, with credentials masked.

use gavel_pipeline::{Failure, Table};
use gavel_records::{Attempt, Dispute, DisputeState, Run, RunRulings, Turn};
use gavel_redact::{Secrets, is_masked};
use gavel_verdict::Act;
use serde::{Deserialize, Serialize};

use crate::masking::{masked_with, secrets_of};
use crate::transcript::mask_answers;

#[derive(Serialize, Deserialize)]
pub struct AppealTranscript {
    /// The disputed finding's file.
    pub path: String,
    pub act: Act,
    pub turns: Vec<Turn>,
    /// `None` if the judge never answered, or once its raw text has expired.
    pub answer: Option<Attempt>,
}

pub async fn appeal_transcripts(table: &Table, run: &Run) -> Result<Vec<AppealTranscript>, Failure> {
    let mut transcripts = Vec::new();
    for (name, (_, appeal)) in RunRulings::load(table, &run.id).await?.0 {
        let Some(dispute) = table.get::<Dispute>(&Dispute::key(&run.target, &name)).await? else { continue };
        let DisputeState::Ruled(judgement, _) = &dispute.state else { continue };
        let kept: Option<(Vec<Turn>, Attempt)> = match &judgement.transcript {
            Some(transcript) => table.load_if_kept(transcript).await?,
            None => None,
        };
        let (mut turns, mut answer) = kept.map(|(turns, answer)| (turns, Some(answer))).unwrap_or_default();
        // The quote may be from a withheld file, or from one that names it as a credential.
        let is_secret = appeal.proof.as_ref().is_some_and(|proof| is_masked(&proof.quote));
        let quoted =
            Secrets::exactly([&*judgement.quote].into_iter().chain(judgement.quote.lines()).filter(|_| is_secret));
        let secrets = secrets_of(table, &dispute.run).await?;
        mask_answers(&mut turns, answer.as_mut_slice(), &secrets);
        mask_answers(&mut turns, answer.as_mut_slice(), &quoted);
        let transcript = AppealTranscript { path: dispute.finding.reported.path, act: appeal.act, turns, answer };
        transcripts.push(masked_with(transcript, &secrets)?);
    }
    Ok(transcripts)
}

//! Everything about one run. The verdict outlives the source, so code and raw answers may be missing from it.

use std::collections::BTreeMap;

use gavel_change::Change;
use gavel_ledger::{Files, Round, Waiver, served_files};
use gavel_pipeline::{Failure, RunId, Table};
use gavel_records::{Attempt, Audit, Call, Plan, Planned, Pull, Receipt, Run, Turn};
use gavel_redact::{Secrets, mask};
use gavel_status::{AppealTranscript, RunStatus, TranscriptEntry, appeal_transcripts, masked, transcript};
use gavel_verdict::{FindingId, Omitted, Report};
use serde::Serialize;

use crate::excerpt::{CodeLine, excerpt, shortened};
use crate::timeline::{Step, timeline};
use crate::{Row, Standing};

const MAX_FINDINGS: usize = 200;
const MAX_FILES: usize = 500;
const MAX_ANSWERS: usize = 50;
const ANSWER_CHARS: usize = 100_000;

#[derive(Serialize)]
pub struct Detail {
    pub row: Row,
    pub base_branch: String,
    /// The pull request's current run, if this one has been superseded.
    pub successor: Option<RunId>,
    pub report: Option<Report>,
    pub timeline: Vec<Step>,
    /// `None` when the change was never read, or has expired.
    pub code: Option<BTreeMap<FindingId, Vec<CodeLine>>>,
    pub answers: Vec<TranscriptEntry>,
    pub answers_left_out: usize,
    pub appeals: Vec<AppealTranscript>,
    /// This field and the next two cover the whole pull request, not only this run.
    pub rounds: Vec<Round>,
    pub waivers: Vec<Waiver>,
    pub audits: Vec<Audit>,
}

impl Detail {
    pub async fn read(table: &Table, id: &RunId) -> Result<Option<Self>, Failure> {
        let Some(run) = Run::find(table, id).await? else { return Ok(None) };
        let run_status = RunStatus::of(table, &run).await?;
        let row = Row::read(table, &run, &run_status).await?;
        let pull = Pull::load(table, &run.target).await?;
        let planned = Planned::find(table, id).await?;
        let plan: Plan = table.load_if_whole(planned.as_ref().map(|planned| planned.plan)).await?.unwrap_or_default();
        let report = run_status.report.map(bounded);
        let findings = report.as_ref().map_or(&[][..], |report| &report.findings);
        let change: Option<Change> = table.load_if_whole(plan.change.filter(|_| !findings.is_empty())).await?;
        let (answers, answers_left_out) = answers(table, id).await?;
        let served = served_files(answers.iter().flat_map(|answer| Turn::excerpts(&answer.turns)));
        let code = change.map(|change| {
            let files = Files::new(change.files.iter().chain(&served));
            let secrets = Secrets::found_in(change.hunk_texts());
            findings.iter().filter_map(|finding| Some((finding.id, excerpt(&files, finding, &secrets)?))).collect()
        });
        let calls = Call::of_run(table, &run).await?;
        Ok(Some(Self {
            base_branch: mask(&run.base_branch).into(),
            successor: pull.run.filter(|_| row.standing == Standing::Superseded),
            timeline: timeline(&run, planned.as_ref(), &run_status.progress, calls, Receipt::of_run(table, id).await?),
            rounds: masked(gavel_migration::rounds(table, &run.target).await?)?,
            waivers: masked(pull.waivers)?,
            audits: masked(Audit::list(table, &run.target).await?)?,
            appeals: appeals(table, &run).await?,
            row,
            report,
            code,
            answers,
            answers_left_out,
        }))
    }
}

fn bounded(mut report: Report) -> Report {
    let omitted = Omitted {
        findings: report.findings.len().saturating_sub(MAX_FINDINGS),
        files: report.files.len().saturating_sub(MAX_FILES),
    };
    report.findings.truncate(MAX_FINDINGS);
    report.files.sort_by_key(|file| std::cmp::Reverse(file.status));
    report.files.truncate(MAX_FILES);
    Report { omitted: Some(omitted), ..report }
}

async fn answers(table: &Table, run: &RunId) -> Result<(Vec<TranscriptEntry>, usize), Failure> {
    let mut answers = transcript(table, run).await?;
    let left_out = answers.len().saturating_sub(MAX_ANSWERS);
    answers.truncate(MAX_ANSWERS);
    for TranscriptEntry { turns, attempts, .. } in &mut answers {
        shorten(turns, attempts.iter_mut().flatten());
    }
    Ok((answers, left_out))
}

async fn appeals(table: &Table, run: &Run) -> Result<Vec<AppealTranscript>, Failure> {
    let mut appeals = appeal_transcripts(table, run).await?;
    for AppealTranscript { turns, answer, .. } in &mut appeals {
        shorten(turns, answer.iter_mut());
    }
    Ok(appeals)
}

fn shorten<'a>(turns: &'a mut [Turn], attempts: impl Iterator<Item = &'a mut Attempt>) {
    for attempt in turns.iter_mut().map(|turn| &mut turn.attempt).chain(attempts) {
        attempt.text = shortened(&attempt.text, ANSWER_CHARS);
    }
}

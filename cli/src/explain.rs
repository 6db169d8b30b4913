//! `gavel explain`: a stored run's whole tree of reasons, what each model said, and what people did.

use std::collections::BTreeSet;
use std::process::ExitCode;

use clap::Args;
use gavel_pipeline::RunId;
use gavel_records::{Attempt, Audit, FailedCall, Pull, Served, Turn};
use gavel_render::terminal;
use gavel_status::{AppealTranscript, RunStatus, TranscriptEntry, appeal_transcripts, masked, transcript};
use gavel_verdict::{LookUpResult, Reply, Report, count};
use serde::Serialize;

use crate::error::hinted;
use crate::output::{Format, Page, Tone};
use crate::place::PlaceArgs;
use crate::stored;

#[derive(Args)]
pub struct Explain {
    /// The run's id [default: the latest run]
    run: Option<RunId>,
    #[command(flatten)]
    place: PlaceArgs,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Explanation {
    run: RunId,
    target: String,
    head: String,
    started: String,
    /// The newest run of the same branch or pull request, if that is another.
    superseded_by: Option<RunId>,
    /// `null` until the run has a verdict.
    report: Option<Report>,
    answers: Vec<TranscriptEntry>,
    appeals: Vec<AppealTranscript>,
    failed_calls: Vec<FailedCall>,
    audits: Vec<Audit>,
}

impl Explain {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let table = self.place.open().await?.table();
        let none = || hinted("there is no recent run", "`gavel review` makes one; name an older one by its id");
        let run = match &self.run {
            Some(id) => stored::find(&table, id).await?,
            None => stored::latest(&table, |_| true).await?.ok_or_else(none)?,
        };
        let explanation = Explanation {
            report: RunStatus::of(&table, &run).await?.report,
            answers: transcript(&table, &run.id).await?,
            appeals: appeal_transcripts(&table, &run).await?,
            failed_calls: FailedCall::of_run(&table, &run.id).await?,
            audits: masked(Audit::list(&table, &run.target).await?)?,
            superseded_by: Pull::load(&table, &run.target).await?.run.filter(|id| *id != run.id && !run.is_placeholder),
            target: run.target.to_string(),
            started: run.started.to_string(),
            head: run.head.to_string(),
            run: run.id,
        };
        self.format.print(&explanation, |page| explanation.draw(page))?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Explanation {
    fn draw(&self, page: &mut Page) {
        page.line(Tone::Faint, format!("Run {} of {}, started {}", self.run, self.target, self.started));
        if let Some(newest) = &self.superseded_by {
            page.line(Tone::Wary, format!("It is superseded by run {newest}."));
        }
        match &self.report {
            Some(report) => {
                report.run.iter().for_each(|run| _ = page.line(Tone::Faint, terminal::bill(run)));
                terminal::headline(page.end(), report);
                terminal::reasons(page, &report.reasons, usize::MAX);
                terminal::findings(page, report);
                terminal::panel(page, &report.reviewers);
            }
            None => {
                _ = page.end().line(Tone::Wary, "It has no verdict: it is under way, or was stopped or superseded.")
            }
        }
        self.answers.iter().for_each(|heard| answer(page.end(), heard));
        self.appeals.iter().for_each(|judged| appeal(page.end(), judged));
        let failures: BTreeSet<_> = self.failed_calls.iter().map(FailedCall::in_full).collect();
        if !failures.is_empty() {
            page.end().line(Tone::Strong, "Calls that failed");
        }
        failures.iter().for_each(|failure| _ = page.labelled(Tone::Faint, "  -", failure));
        if !self.audits.is_empty() {
            page.end().line(Tone::Strong, "What people did");
        }
        for Audit { act, what, answer } in &self.audits {
            let why = if act.why.is_empty() { String::new() } else { format!(" ({})", act.why) };
            page.labelled(Tone::Faint, "  -", format!("{}, {}: {what}{why}\n{answer}", act.when, act.who));
        }
    }
}

fn answer(page: &mut Page, TranscriptEntry { ballot, remembered, turns, attempts }: &TranscriptEntry) {
    let said = match &ballot.reply {
        Reply::Cast(cast) => {
            format!(
                "said {}{}",
                cast.says,
                cast.confidence.map(|it| format!(", with confidence {it}")).unwrap_or_default()
            )
        }
        Reply::NoVerdict => "gave no verdict".into(),
        Reply::Invalid(why) => format!("gave an invalid answer: {why}"),
        Reply::Missing(why) => format!("did not answer: {why}"),
        Reply::Unaffordable(why) => format!("was not asked: {why}"),
    };
    let source = if *remembered { " (remembered from an earlier run)" } else { "" };
    page.put(Tone::Strong, &ballot.reviewer).line(Tone::Plain, format!(" {said}{source}"));
    let Some(attempts) = attempts else {
        page.line(Tone::Faint, "  Its raw text has expired.");
        return;
    };
    turns.iter().for_each(|one| turn(page, one));
    for (index, attempt) in attempts.iter().enumerate() {
        raw_answer(page, if index == 0 { "Answer" } else { "Asked again; answer" }, attempt);
    }
}

fn appeal(page: &mut Page, AppealTranscript { path, act, turns, answer }: &AppealTranscript) {
    page.put(Tone::Strong, format!("Appeal in {path}")).line(Tone::Plain, format!(" by {}, {}", act.who, act.when));
    turns.iter().for_each(|one| turn(page, one));
    match answer {
        Some(answer) => raw_answer(page, "Ruling", answer),
        None => _ = page.line(Tone::Faint, "  The judge gave no answer, or its raw text has expired."),
    }
}

fn turn(page: &mut Page, Turn { attempt, served }: &Turn) {
    raw_answer(page, "Request for look-ups", attempt);
    served.iter().for_each(|served| look_ups(page, served));
}

fn raw_answer(page: &mut Page, which: &str, attempt: &Attempt) {
    attempt.passed_over.iter().for_each(|failure| _ = page.labelled(Tone::Wary, "  Passed over", failure));
    let stopped = attempt.stopped.as_ref().map(|why| format!(" ({why})")).unwrap_or_default();
    page.line(Tone::Plain, format!("  {which} from {}{stopped}:", attempt.call.model));
    terminal::raw(page, &attempt.text);
}

/// Says where each result came from. `--json` has the text.
fn look_ups(page: &mut Page, served: &Served) {
    served.unavailable.iter().for_each(|why| _ = page.labelled(Tone::Wary, "  Not served:", why));
    for LookUpResult { asked, excerpts, names, note, .. } in &served.results {
        let spans = excerpts.iter().map(|excerpt| {
            let last = excerpt.first_line as usize + excerpt.lines.len().saturating_sub(1);
            format!("{}:{}-{last}", excerpt.path, excerpt.first_line)
        });
        let listed = (!names.is_empty()).then(|| count(names.len(), "name"));
        page.labelled(Tone::Plain, "  Served", asked.to_string());
        spans.chain(listed).chain(note.clone()).for_each(|line| _ = page.labelled(Tone::Faint, "    -", line));
    }
}

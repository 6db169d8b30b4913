//! Turns a run's status and its rendered text into a check run for GitHub.

use gavel_github::{Annotation, AnnotationLevel, CheckAction, Conclusion, NewCheckRun, Repo};
use gavel_records::{Run, Subject};
use gavel_render::markdown::check::{self, CheckText};
use gavel_verdict::{FindingsAs, Next, Report, ReportedFinding, Status, Verdict};

const MOST_ANNOTATIONS: usize = 50;

/// The check is in progress if there is no report. It links to the page that has the review and takes commands.
pub fn new(repo: &Repo, run: &Run, name: &str, text: CheckText, report: Option<&Report>) -> NewCheckRun {
    let page = match &run.target.subject {
        Subject::Pull(number) => format!("pull/{number}"),
        _ => format!("queue/{}", run.base_branch),
    };
    let annotated = report.filter(|_| run.policy.findings_as == FindingsAs::Annotations);
    let annotated = annotated.into_iter().flat_map(|report| &report.findings);
    let annotated = annotated.filter(|finding| finding.status == Status::Blocking || finding.is_serious_suggestion());
    let retry = report.filter(|report| report.next == Next::Retry).map(|_| CheckAction {
        label: "Retry".into(),
        description: "Ask again for what failed".into(),
        identifier: "retry".into(),
    });
    NewCheckRun {
        name: name.into(),
        head_sha: run.head.clone(),
        external_id: run.id.to_string(),
        details_url: Some(repo.page_url(&page)),
        conclusion: report.map(|report| match report.verdict {
            Verdict::Approve => Conclusion::Success,
            Verdict::RequestChanges => Conclusion::Failure,
            Verdict::Hold => Conclusion::ActionRequired,
        }),
        title: text.title,
        summary: text.summary,
        text: text.json,
        annotations: annotated.filter_map(annotation).take(MOST_ANNOTATIONS).collect(),
        actions: retry.into_iter().collect(),
    }
}

pub fn cancelled(repo: &Repo, run: &Run, name: &str) -> NewCheckRun {
    let check = new(repo, run, name, check::superseded(), None);
    NewCheckRun { conclusion: Some(Conclusion::Cancelled), external_id: "cancelled".into(), ..check }
}

fn annotation(finding: &ReportedFinding) -> Option<Annotation> {
    // An annotation can only point into the new file, so one about a removed line goes on line 1.
    let line = if finding.old_side { 1 } else { finding.line?.max(1) };
    let level = if finding.status.stands() { AnnotationLevel::Failure } else { AnnotationLevel::Warning };
    let (path, (title, message)) = (finding.path.clone()?, check::annotation(finding));
    Some(Annotation { path, start_line: line, end_line: line, level, title, message })
}

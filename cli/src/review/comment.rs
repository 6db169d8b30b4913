//! `--post`: one comment on the pull request, kept up to date.
//!
//! Its first line names the run behind it, by which a later review can tell that its store lacks that run. Anyone can
//! write such a line, so it counts only in a comment by the token's own user.

use anyhow::Context;
use gavel_github::{Comment, Created};
use gavel_pipeline::{RunId, Table};
use gavel_records::Run;
use gavel_render::markdown;
use gavel_verdict::{Code, Next, Reason, Report, Verdict, count};

use crate::output;
use crate::remote_pull::{RemotePull, patiently};

const MARKER: &str = "<!-- gavel:advice ";

pub struct OwnComment<'a> {
    remote: &'a RemotePull,
    id: Option<u64>,
    is_state_missing: bool,
    /// How many findings stood in the runs that were lost.
    lost: usize,
}

impl<'a> OwnComment<'a> {
    pub async fn find(remote: &'a RemotePull, table: &Table) -> anyhow::Result<Self> {
        let login = patiently(async || remote.repo.viewer().await).await?;
        let comments = patiently(async || remote.repo.issue_comments(remote.number).await).await?;
        let is_ours = |comment: &&Comment| comment.user.as_ref().is_some_and(|user| user.login == login);
        let marked = comments.iter().rev().filter(is_ours).find_map(|one| Some((one.id, read_marker(&one.body)?)));
        let Some((id, (run, standing, lost))) = marked else {
            return Ok(Self { remote, id: None, is_state_missing: false, lost: 0 });
        };
        let is_state_missing = Run::find(table, &run).await?.is_none();
        Ok(Self {
            remote,
            id: Some(id),
            is_state_missing,
            lost: lost.saturating_add(if is_state_missing { standing } else { 0 }),
        })
    }

    /// Lost findings are mentioned for as long as the comment lasts, since no later review can settle them.
    pub fn warning(&self) -> Option<String> {
        const MISSING: &str = "The state of an earlier review of this pull request is missing";
        match self.lost {
            0 => {
                self.is_state_missing.then(|| format!("{MISSING}, so this one started afresh. No finding stood then."))
            }
            lost => Some(format!(
                "{MISSING}. Gavel has lost track of {} that stood then, and can't confirm a fix. This comment's edit \
                 history has what it said.",
                count(lost, "finding")
            )),
        }
    }

    /// A review that has lost track of a blocker can't pass the change.
    pub fn hold_if_lost(&self, report: &mut Report) {
        if self.lost > 0 && report.verdict == Verdict::Approve {
            let message = "findings that stood were lost. Check that they are fixed, then delete Gavel's comment and \
                           review again";
            (report.verdict, report.next) = (Verdict::Hold, Next::Human);
            report.reasons = vec![Reason::new(Code::Failure, message)];
        }
    }

    pub async fn post(&self, run: &Run, report: &Report) -> anyhow::Result<()> {
        let remote = self.remote;
        let pull = remote.found(patiently(async || remote.repo.pull(remote.number).await).await?)?;
        if pull.head.sha != run.head {
            output::note("nothing was posted, since the pull request has a newer head");
            return Ok(());
        }
        let standing = report.findings.iter().filter(|finding| finding.status.stands()).count();
        let warning = self.warning().map(|text| format!("> [!WARNING]\n> {text}\n\n")).unwrap_or_default();
        let body =
            format!("{MARKER}{} {standing} {} -->\n{warning}{}", run.id, self.lost, markdown::advisory(run, report));
        let write = async {
            if let Some(id) = self.id
                && let Created::Yes(comment) = patiently(async || remote.repo.update_comment(id, &body).await).await?
            {
                return Ok(comment);
            }
            // Never repeated: a write that failed may still have landed.
            remote.repo.create_comment(remote.number, &body).await?.accepted()
        };
        output::note(format!("posted {}", write.await.context("the comment could not be posted")?.html_url));
        Ok(())
    }
}

/// The run, how many of its findings stood, and how many had been lost before it.
fn read_marker(body: &str) -> Option<(RunId, usize, usize)> {
    let mut words = body.strip_prefix(MARKER)?.split(' ');
    Some((words.next()?.parse().ok()?, words.next()?.parse().ok()?, words.next()?.parse().ok()?))
}

//! Files each out-of-scope finding as one issue, once in a repository. A security finding never becomes a public one.

use gavel_app::Persona;
use gavel_pipeline::Failure;
use gavel_records::{Progress, Run, scope};
use gavel_render::markdown;
use gavel_verdict::{Facts, Report, ReportedFinding, Status};

use crate::context::Post;
use crate::effect::Effect;

impl Post {
    pub(crate) async fn file_follow_ups(&self, run: &Run, number: u64, report: &Report) -> Result<(), Failure> {
        if !run.policy.follow_up_issues {
            return Ok(());
        }
        let Some(published) = Progress::load(&self.table, &run.id).await?.facts else { return Ok(()) };
        // The report merges findings that share an id, and shows only one of their causes.
        let facts: Facts = self.table.load(&published.facts).await?;
        let wanted = |finding: &&ReportedFinding| {
            run.private || !facts.findings.iter().any(|one| one.id == finding.id && one.is_about_security(&run.policy))
        };
        let repo = self.repo(&run.target.repository, Persona::Secretary);
        for finding in report.findings_that_are(Status::OutOfScope).filter(wanted) {
            let quote: String = finding.quote.iter().flat_map(|quote| quote.split_whitespace()).collect();
            let name = ("follow-up", scope(&run.target.repository), &finding.path, quote, &finding.cited_principle);
            let effect = Effect::of(&self.table, &name);
            let find = async {
                let login = repo.identity().await?.login;
                let issues = repo.issues_created_by(&login).await?;
                let ours = issues.iter().find(|issue| effect.is_in(&issue.body, issue.user.as_ref(), &login));
                Ok(ours.map(|issue| issue.number))
            };
            let (title, body) = markdown::follow_up(number, finding);
            let create = async { Ok(repo.create_issue(&title, &effect.marked(&body)).await?.accepted()?.number) };
            effect.once(find, create).await?;
        }
        Ok(())
    }
}

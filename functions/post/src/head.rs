//! A check belongs to a commit, not to a pull request, so it shows the strictest run on that commit. It passes only
//! when Gavel is up to date with every open pull request that has this head.

use std::time::Duration;

use gavel_app::Persona;
use gavel_github::Conclusion;
use gavel_pipeline::{EventId, Failure, Repository};
use gavel_records::{Event, GATE_CHECK, Pull, PullState, Run, Target};
use gavel_render::markdown;
use gavel_status::RunStatus;
use gavel_verdict::Verdict;

use crate::check::Check;
use crate::check_run;
use crate::context::Post;

impl Post {
    /// Returns the status of `requester` as the check now reflects it, or `None` if that run is no longer live.
    pub(crate) async fn reconcile_check(&self, requester: &Run, name: &str) -> Result<Option<RunStatus>, Failure> {
        let repository = &requester.target.repository;
        let repo = self.repo(repository, Persona::Gatekeeper);
        let mut check = Check::load(&self.table, repo.clone(), requester, name).await?;
        let mut runs = Run::on_head(&self.table, repository, &requester.head).await?;
        runs.retain(|(run, _)| run.check_name() == Some(name));

        let mut run_statuses = Vec::new();
        for (run, _) in runs.iter().filter(|(run, pull)| pull.is_live(&run.id) || pull.placeholders.contains(&run.id)) {
            run_statuses.push((run, RunStatus::of(&self.table, run).await?));
        }
        let Some((run, run_status)) = run_statuses.iter().max_by_key(|(_, run_status)| strictness(run_status)) else {
            // A pass is cancelled if its pull request was closed or retargeted, so no other pull request can use it.
            let left_behind = runs.iter().any(|(_, pull)| pull.head == requester.head)
                && runs.iter().all(|(_, pull)| pull.state != PullState::Merged);
            if check.is_pending() || (check.has_passed() && left_behind) {
                check.write(check_run::cancelled(&repo, requester, name)).await?;
            }
            return Ok(None);
        };
        let report = run_status.report.as_ref();
        let text = markdown::check::of_run(run, &run_status.progress, report, self.table.now(), run_statuses.len() > 1);
        let wanted = check_run::new(&repo, run, name, text, report);
        if wanted.conclusion == Some(Conclusion::Success)
            && name == GATE_CHECK
            && !check.shows(&wanted)
            && let Some(number) = self.unnoticed_pull(repository, run).await?
        {
            check.write(check_run::new(&repo, run, name, markdown::check::waiting_for(run, number), None)).await?;
            return Err(Failure::wait(Duration::from_secs(5), "another pull request on this commit is being read"));
        }
        check.write(wanted).await?;
        Ok(run_statuses.into_iter().find(|(run, _)| run.id == requester.id).map(|(_, run_status)| run_status))
    }

    /// Finds an open pull request with this head that has not passed as it is now. If it or its base changed without
    /// Gavel being told, this also sends an event to have it read.
    async fn unnoticed_pull(&self, repository: &Repository, run: &Run) -> Result<Option<u64>, Failure> {
        if run.target.number().is_none() {
            return Ok(None);
        }
        let repo = self.repo(repository, Persona::Gatekeeper);
        // GitHub's list for one commit leaves out forks, and a pull request whose base held that commit when it last looked.
        for live in repo.open_pulls().await? {
            if live.head.sha != run.head || live.base.repo.id != repository.id {
                continue;
            }
            let pull = Pull::load(&self.table, &Target::pull(repository, live.number)).await?;
            let known = (pull.state, &pull.head, &pull.base_branch, pull.draft);
            if known != (PullState::Open, &run.head, &live.base.branch, live.draft)
                || repo.merge_base(&live.base.branch, &run.head).await?.sha != pull.merge_base
            {
                let at = self.table.now();
                let event = Event::resync(EventId::of(&(&run.id, live.number, at)), repository, live.number, at);
                return event.send(&self.table, &*self.queue).await.map(|()| Some(live.number));
            }
            // Its run may be newer than the list of this commit's runs, or be filed under another name.
            let newest = if let Some(id) = &pull.run { Run::find(&self.table, id).await? } else { None };
            if let Some(other) = newest.filter(|other| other.id != run.id && other.origin == run.origin)
                && strictness(&RunStatus::of(&self.table, &other).await?) > 0
            {
                return Ok(Some(live.number));
            }
        }
        Ok(None)
    }
}

fn strictness(run_status: &RunStatus) -> u8 {
    match run_status.report.as_ref().map(|report| report.verdict) {
        Some(Verdict::Approve) => 0,
        None => 1,
        Some(Verdict::Hold) => 2,
        Some(Verdict::RequestChanges) => 3,
    }
}

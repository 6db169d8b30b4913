//! Opens a run: fixes its policy, its check's name and its deadline. Policy comes from the default branch alone.

use gavel_change::{MAX_FILES, MAX_LINES};
use gavel_github::{Permission, Repo};
use gavel_pipeline::{Failure, Retention, RunId};
use gavel_records::{ADVISORY_CHECK, GATE_CHECK, Hint, Origin, Pull, Run, SHADOW_CHECK, Stated, Target};
use gavel_verdict::{Drafts, Forks, Mode, Obstacle, Policy, Severity};

use crate::{Dispatch, read_standards};

pub fn check_name(policy: &Policy, base_branch: &str, default_branch: &str) -> String {
    let gated = base_branch == default_branch || policy.branches.matches(base_branch);
    match (gated, policy.mode) {
        (false, _) => ADVISORY_CHECK,
        (true, Mode::Shadow) => SHADOW_CHECK,
        (true, Mode::Gate) => GATE_CHECK,
    }
    .into()
}

/// The policy for reviewing a change that only repairs a broken policy. It is not known which files the broken one
/// withheld, so a model is shown nothing but that change.
fn repair_policy() -> Policy {
    Policy { threshold: Some(Severity::Low), look_ups: false, intent: false, ..Policy::default() }
}

impl Dispatch {
    /// A run under the default branch's policy, with nothing yet about a pull request.
    pub(crate) async fn run_under_policy(&self, id: RunId, target: &Target, hint: Hint) -> Result<Run, Failure> {
        let (standards, policy) = read_standards(&self.repo(&target.repository), &hint.default_branch, None).await?;
        let (policy, broken_policy) = match policy.and_then(|policy| self.settings.admit(policy)) {
            Ok(policy) => (policy, None),
            Err(why) => (repair_policy(), Some(why)),
        };
        Ok(Run {
            origin: Origin::App(check_name(&policy, &hint.base_branch, &hint.default_branch)),
            broken_policy,
            standards: Some(self.table.save(&standards, Retention::Source).await?),
            ..self.settings.new_run(id, target.clone(), hint.head, hint.base_branch, policy, self.table.now())
        })
    }

    /// Builds a run without storing it. `pull` is the updated record, except that it still names the previous run.
    pub(crate) async fn draft_run(
        &self,
        target: &Target,
        live: &gavel_github::Pull,
        pull: &Pull,
        pushed: bool,
    ) -> Result<Run, Failure> {
        let trusted = pull.trusted_head.as_ref() == Some(&live.head.sha);
        let id = RunId::of(&(target.key("").partition, &pull.run, pull.position(), pull.draft, trusted));
        let default_branch = live.base.repo.default_branch.clone();
        // Merging a stacked pull request lands it on the stack's target.
        let base_branch = live.stack_base.clone().unwrap_or_else(|| live.base.branch.clone());
        let mut run = self
            .run_under_policy(
                id,
                target,
                Hint { head: live.head.sha.clone(), base_branch, default_branch, ..Hint::default() },
            )
            .await?;
        run.base = pull.merge_base.clone();
        run.author = live.user.as_ref().map(|user| user.login.clone()).unwrap_or_default();
        run.branch = live.head.repo_id.map(|repository| format!("{repository}:{}", live.head.branch));
        run.private = live.base.repo.private;
        if pushed {
            run.not_before = run.started + self.settings.settle;
        }
        let lines = live.additions.unwrap_or(0).saturating_add(live.deletions.unwrap_or(0));
        let waits = run.policy.forks == Forks::Wait && !trusted;
        run.obstacle = if live.draft && run.policy.drafts == Drafts::Wait {
            Some(Obstacle::Draft)
        } else if waits && is_from_outside_fork(&self.repo(&target.repository), live, &run.author).await? {
            Some(Obstacle::StrangersFork)
        } else {
            over_limit(live.changed_files.unwrap_or(0) as usize, lines as usize)
                .or(live.draft.then_some(Obstacle::Draft))
        };
        Ok(run)
    }

    /// Workers that race to open the same run give it one id. `approved` is what the other reviewers are given.
    pub(crate) async fn open(&self, mut run: Run, stated: &Stated, approved: &String) -> Result<Run, Failure> {
        if run.policy.intent_reviewer(&run.base_branch).is_some() {
            run.stated = Some(stated.store(&self.table).await?);
        }
        if !approved.is_empty() {
            run.approved = Some(self.table.save(approved, Retention::Source).await?);
        }
        run.id = RunId::of(&(&run.id, &run.stated));
        run.record(&self.table).await?;
        Run::load(&self.table, &run.id).await
    }
}

async fn is_from_outside_fork(repo: &Repo, live: &gavel_github::Pull, author: &str) -> Result<bool, Failure> {
    let is_known = matches!(live.author_association.as_str(), "OWNER" | "MEMBER" | "COLLABORATOR");
    if is_known || live.head.repo_id == Some(live.base.repo.id) {
        return Ok(false);
    }
    // A member who hides their membership shows as a mere contributor.
    Ok(author.is_empty() || repo.permission(author).await? < Permission::Write)
}

fn over_limit(files: usize, lines: usize) -> Option<Obstacle> {
    (files > MAX_FILES || lines > MAX_LINES).then(|| {
        Obstacle::OverLimit(format!(
            "the change has {files} files and {lines} changed lines; the limits are {MAX_FILES} and {MAX_LINES}"
        ))
    })
}

//! The buttons on the Checks tab, and a job that fails.

use serde_json::json;

use crate::github::shapes::{id_of, time};
use crate::github::state::{Refusal, State};

impl State {
    /// Presses Re-run on the newest run of that name, or the button that `identifier` names.
    pub fn rerun(
        &mut self,
        repo: usize,
        by: &str,
        sha: &str,
        name: &str,
        identifier: Option<&str>,
    ) -> Result<(), Refusal> {
        let view = self.view(repo);
        let run = view.repo.check_runs.iter().rfind(|run| run.head_sha == sha && run.name == name);
        let run = run.ok_or(format!("{sha} has no check {name}"))?;
        let mut fields = json!({ "check_run": view.check_run(run) });
        if let Some(identifier) = identifier {
            let button = run.actions.iter().find(|action| action["identifier"] == identifier);
            button.ok_or(format!("the check {name} has no button {identifier}"))?;
            fields["requested_action"] = json!({ "identifier": identifier });
        }
        self.emit(repo, by, "check_run", if identifier.is_some() { "requested_action" } else { "rerequested" }, fields);
        Ok(())
    }

    pub fn rerun_suite(&mut self, repo: usize, by: &str, sha: &str) -> Result<(), Refusal> {
        let view = self.view(repo);
        let run = view.repo.check_runs.iter().rfind(|run| run.head_sha == sha).ok_or(format!("{sha} has no checks"))?;
        let (id, pulls) = (id_of(sha) + run.app_id, view.pulls_at(sha));
        let suite = json!({
            "id": id, "head_sha": sha, "head_branch": pulls.first().map(|pull| &pull["head"]["ref"]),
            "status": "queued", "conclusion": null, "before": null, "after": sha, "pull_requests": pulls,
            "app": self.app_json(&self.apps[&run.app_id]), "head_commit": view.head_commit(sha),
            "created_at": time(run.started), "updated_at": time(self.now), "latest_check_runs_count": 1,
        });
        let suite = view.linked(suite, &format!("/check-suites/{id}"), "check_runs");
        self.emit(repo, by, "check_suite", "rerequested", json!({ "check_suite": suite }));
        Ok(())
    }

    pub fn fail_job(&mut self, repo: usize, number: u64, by: &str, name: &str, log: String) -> u64 {
        let (id, now) = (self.next_id(), time(self.now));
        self.repos[repo].job_logs.insert(id, log);
        let (view, pull) = (self.view(repo), &self.repos[repo].pulls[&number]);
        let step = json!({
            "number": 1, "name": name, "status": "completed", "conclusion": "failure",
            "started_at": now, "completed_at": now,
        });
        let job = json!({
            "id": id, "name": name, "workflow_name": "CI", "run_id": id_of(&pull.head), "run_attempt": 1,
            "head_sha": pull.head, "head_branch": pull.branch.rsplit(':').next(), "steps": [step],
            "status": "completed", "conclusion": "failure", "created_at": now, "started_at": now, "completed_at": now,
            "html_url": view.page(&format!("/actions/runs/{}/job/{id}", id_of(&pull.head))),
            "labels": ["ubuntu-latest"],
            "runner_id": 1, "runner_name": "runner", "runner_group_id": 1, "runner_group_name": "Default",
        });
        let job = view.linked(job, &format!("/actions/jobs/{id}"), "check_run run");
        self.emit(repo, by, "workflow_job", "completed", json!({ "workflow_job": job }));
        id
    }
}

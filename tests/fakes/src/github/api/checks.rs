//! Check runs and the logs of jobs. Only the App that made a run can change it.

use serde_json::{Value, json};

use super::exchange::{Answer, Caller, Reply, Request};
use super::invalid;
use crate::github::shapes::{View, time};
use crate::github::state::{CheckRun, State};

const OUTPUT_LIMIT: usize = 65_535;
const CONCLUSIONS: [&str; 7] =
    ["success", "failure", "neutral", "skipped", "action_required", "cancelled", "timed_out"];

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn within_limits(body: &Value) -> Result<(), Reply> {
    let require = |holds: bool, rule: &str| if holds { Ok(()) } else { Err(invalid(rule)) };
    let length = |text: &Value| text.as_str().map_or(0, |text| text.chars().count());
    let (output, conclusion) = (&body["output"], body["conclusion"].as_str());
    require(conclusion.is_none_or(|given| CONCLUSIONS.contains(&given)), "conclusion is not one of the list")?;
    require(conclusion.is_some() || body["status"] != "completed", "a completed run needs a conclusion")?;
    let titled = length(&output["title"]) > 0 && output["summary"].is_string();
    require(output.is_null() || titled, "output needs a title and a summary")?;
    for name in ["summary", "text"] {
        let bytes = output[name].as_str().map_or(0, str::len);
        require(bytes <= OUTPUT_LIMIT, &format!("{name} exceeds a maximum bytesize of {OUTPUT_LIMIT}"))?;
    }
    require(items(&output["annotations"]).len() <= 50, "no more than 50 annotations are allowed")?;
    for note in items(&output["annotations"]) {
        let (start, end) = (note["start_line"].as_u64(), note["end_line"].as_u64());
        let whole = length(&note["path"]) > 0 && length(&note["message"]) > 0 && Some(0) < start && start <= end;
        require(whole, "an annotation needs a path, lines and a message")?;
        let small = length(&note["title"]) <= 255 && note["message"].as_str().map_or(0, str::len) <= 64 << 10;
        require(small, "an annotation is too long")?;
    }
    require(items(&body["actions"]).len() <= 3, "no more than 3 actions are allowed")?;
    for action in items(&body["actions"]) {
        for (name, most) in [("label", 20), ("description", 40), ("identifier", 20)] {
            require((1..=most).contains(&length(&action[name])), &format!("{name} holds 1 to {most} characters"))?;
        }
    }
    Ok(())
}

impl State {
    /// Creates a run, or with an `id` updates one.
    pub(super) fn write_check_run(&mut self, request: &Request, repo: usize, id: Option<u64>) -> Answer {
        let Caller::Installation(scope) = &request.caller else {
            return Err(Reply::error(403, "You must authenticate via a GitHub App."));
        };
        let (body, head_sha) = (&request.body, request.text("head_sha"));
        within_limits(body)?;
        let index = match id {
            Some(id) => self.repos[repo].check_runs.iter().position(|run| run.id == id).ok_or_else(Reply::not_found)?,
            None if request.text("name").is_empty() => return Err(invalid("name is missing")),
            None if !self.repos[repo].git.commits.contains_key(head_sha) => {
                return Err(invalid(format!("No commit found for SHA: {head_sha}")));
            }
            None => {
                let (id, head_sha, status) = (self.next_id(), head_sha.into(), "queued".into());
                let run = CheckRun { id, app_id: scope.app, head_sha, status, started: self.now, ..Default::default() };
                self.repos[repo].check_runs.push(run);
                self.repos[repo].check_runs.len() - 1
            }
        };
        let run = &mut self.repos[repo].check_runs[index];
        if run.app_id != scope.app {
            return Err(Reply::error(403, "Invalid app_id: the check run belongs to another App"));
        }
        let set = |field: &mut String, given: &Value| given.as_str().into_iter().for_each(|text| *field = text.into());
        set(&mut run.name, &body["name"]);
        set(&mut run.external_id, &body["external_id"]);
        set(&mut run.details_url, &body["details_url"]);
        set(&mut run.title, &body["output"]["title"]);
        set(&mut run.summary, &body["output"]["summary"]);
        set(&mut run.text, &body["output"]["text"]);
        run.annotations.extend_from_slice(items(&body["output"]["annotations"]));
        if let Some(actions) = body["actions"].as_array() {
            run.actions.clone_from(actions);
        }
        let conclusion = body["conclusion"].as_str();
        if let Some(conclusion) = conclusion {
            (run.status, run.conclusion, run.completed) = ("completed".into(), Some(conclusion.into()), Some(self.now));
        } else if run.completed.is_none() {
            // A completed run keeps its status and conclusion, and the caller is not told.
            set(&mut run.status, &body["status"]);
        }
        let shown = self.view(repo).check_run(&self.repos[repo].check_runs[index]);
        if conclusion.is_some() {
            self.emit(repo, &self.apps[&scope.app].login(), "check_run", "completed", json!({ "check_run": shown }));
        }
        Ok(Reply::new(if id.is_some() { 200 } else { 201 }, shown))
    }

    /// The signed address needs no token, and works for a minute.
    pub(super) fn download_log(&self, request: &Request, job: u64) -> Answer {
        let live = request.count("until").is_some_and(|until| self.now.seconds() < until as u64);
        let log = self.repos.iter().find_map(|repo| repo.job_logs.get(&job)).filter(|_| live);
        log.map(|log| Reply::raw(log.as_bytes())).ok_or_else(Reply::not_found)
    }
}

impl View<'_> {
    pub(super) fn list_check_runs(&self, request: &Request, commit: &str) -> Answer {
        let sha = self.repo.resolve(commit).ok_or_else(|| invalid(format!("No commit found for SHA: {commit}")))?;
        let mut runs: Vec<&CheckRun> = Vec::new();
        for run in self.repo.check_runs.iter().rev().filter(|run| run.head_sha == sha) {
            let replaced = runs.iter().any(|newer| newer.name == run.name && newer.app_id == run.app_id);
            if request.param("check_name").is_none_or(|name| name == run.name)
                && request.count("app_id").is_none_or(|app| app as u64 == run.app_id)
                && (!replaced || request.param("filter") == Some("all"))
            {
                runs.push(run);
            }
        }
        Ok(request.page(&self.state.url, runs, |run| self.check_run(run)).counted("check_runs"))
    }

    pub(super) fn list_statuses(&self, request: &Request, sha: &str) -> Answer {
        let newest_first = self.repo.statuses.iter().rev().filter(|status| status.sha == sha);
        Ok(request.page(&self.state.url, newest_first, |status| {
            json!({
                "id": status.id, "node_id": format!("SC_{}", status.id), "url": self.url(&format!("/statuses/{sha}")),
                "context": status.context, "state": status.state, "creator": self.state.user(&status.creator),
                "description": null, "target_url": null, "avatar_url": null,
                "created_at": time(status.created), "updated_at": time(status.created),
            })
        }))
    }

    pub(super) fn job_log(&self, job: u64) -> Answer {
        self.repo.job_logs.get(&job).ok_or_else(Reply::not_found)?;
        Ok(Reply::redirect(&format!("{}/_logs/{job}?until={}", self.state.url, self.state.now.seconds() + 60)))
    }
}

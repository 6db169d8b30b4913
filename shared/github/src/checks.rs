//! Check runs. `neutral` and `skipped` let a merge through, so there is no way to write them.

use gavel_ids::CommitSha;
use gavel_pipeline::Failure;
use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::{Call, Caller, segment};
use crate::{Created, Repo, wire};

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct CheckRun {
    pub id: u64,
    pub name: String,
    /// Such as `in_progress` or `completed`.
    pub status: String,
    /// Text, since GitHub and other Apps have conclusions that Gavel never writes.
    pub conclusion: Option<String>,
    #[serde(default, deserialize_with = "wire::or_default")]
    pub external_id: String,
    #[serde(default, rename = "app", deserialize_with = "wire::id_of")]
    pub app_id: Option<u64>,
    pub output: CheckOutput,
}

impl CheckRun {
    /// Whether it satisfies a rule that requires it. `None` until it has completed.
    pub fn passes(&self) -> Option<bool> {
        self.is_completed().then_some(matches!(self.conclusion.as_deref(), Some("success" | "neutral" | "skipped")))
    }

    /// A completed run can't return to `in_progress`.
    pub fn is_completed(&self) -> bool {
        self.status == "completed"
    }
}

/// What a service reports in place of a check run. It satisfies a required check of the same name.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct CommitStatus {
    pub context: String,
    /// `pending`, `success`, `failure` or `error`.
    pub state: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct CheckOutput {
    #[serde(deserialize_with = "wire::or_default")]
    pub title: String,
    #[serde(deserialize_with = "wire::or_default")]
    pub summary: String,
    #[serde(deserialize_with = "wire::or_default")]
    pub text: String,
    pub annotations_count: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Conclusion {
    Success,
    Failure,
    ActionRequired,
    Cancelled,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct NewCheckRun {
    pub name: String,
    pub head_sha: CommitSha,
    pub external_id: String,
    /// Without one, GitHub links the check to the App's home page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details_url: Option<String>,
    /// `None` is in progress.
    pub conclusion: Option<Conclusion>,
    pub title: String,
    pub summary: String,
    pub text: String,
    /// At most 50. An update adds to those that the run has.
    pub annotations: Vec<Annotation>,
    /// At most 3.
    pub actions: Vec<CheckAction>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Annotation {
    pub path: String,
    pub start_line: u32,
    pub end_line: u32,
    #[serde(rename = "annotation_level")]
    pub level: AnnotationLevel,
    pub title: String,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AnnotationLevel {
    Notice,
    Warning,
    Failure,
}

/// A button. Its fields hold 20, 40 and 20 characters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct CheckAction {
    pub label: String,
    pub description: String,
    pub identifier: String,
}

impl NewCheckRun {
    fn body(&self) -> Value {
        let mut body = json!({
            "name": self.name,
            "external_id": self.external_id,
            "status": if self.conclusion.is_some() { "completed" } else { "in_progress" },
            "output": {
                "title": self.title,
                "summary": self.summary,
                "text": self.text,
                "annotations": self.annotations,
            },
            "actions": self.actions,
        });
        if let Some(conclusion) = self.conclusion {
            body["conclusion"] = json!(conclusion);
        }
        if let Some(url) = &self.details_url {
            body["details_url"] = json!(url);
        }
        body
    }
}

impl Repo {
    /// Every run of that name on a commit, newest first. With no `app_id`, those of every App.
    pub async fn check_runs(
        &self,
        sha: &str,
        name: &str,
        app_id: impl Into<Option<u64>>,
    ) -> Result<Vec<CheckRun>, Failure> {
        #[derive(Deserialize)]
        struct Page {
            check_runs: Vec<CheckRun>,
        }
        let mut call =
            self.at(format!("/commits/{}/check-runs", segment(sha))).query("check_name", name).query("filter", "all");
        if let Some(app_id) = app_id.into() {
            call = call.query("app_id", app_id);
        }
        let mut runs = self.pages(call, |page: Page| page.check_runs).await?;
        runs.sort_by_key(|run| std::cmp::Reverse(run.id));
        Ok(runs)
    }

    /// Newest first.
    pub async fn statuses(&self, sha: &str) -> Result<Vec<CommitStatus>, Failure> {
        self.list(self.at(format!("/commits/{}/statuses", segment(sha)))).await
    }

    pub async fn create_check_run(&self, run: &NewCheckRun) -> Result<Created<CheckRun>, Failure> {
        let mut body = run.body();
        body["head_sha"] = json!(run.head_sha);
        self.send(&Call::write(Method::POST, self.path("/check-runs"), body)).await?.created()
    }

    pub async fn update_check_run(&self, id: u64, run: &NewCheckRun) -> Result<Created<CheckRun>, Failure> {
        self.send(&Call::write(Method::PATCH, self.path(format!("/check-runs/{id}")), run.body())).await?.created()
    }

    /// `None` once the log has expired.
    pub async fn job_log(&self, job_id: u64) -> Result<Option<String>, Failure> {
        let reply = self.send(&self.at(format!("/actions/jobs/{job_id}/logs"))).await?;
        reply.found().map(|reply| Ok(String::from_utf8_lossy(&reply.bytes()?).into_owned())).transpose()
    }
}

//! The JSON API under `/_fake/`; see `docs/reference/fakes.md`. What can't be done gets a 4xx that says why.

use std::path::PathBuf;
use std::time::Duration;

use axum::extract::{Path, State};
use axum::routing::{get, post, put};
use axum::{Json, Router};
use gavel_app::Persona;
use http::StatusCode;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::faults::Planned;
use super::people::{Act, files};
use super::state::{DEFAULT_BRANCH, Refusal};
use super::{Edit, FakeGitHub, FakeRepo, NewPull, Role, Sending, Settings};

const PUMP_INTERVAL: Duration = Duration::from_millis(50);

type Fake = State<FakeGitHub>;
type Answer = Result<Json<Value>, (StatusCode, Json<Value>)>;

#[derive(Deserialize)]
#[serde(tag = "act", rename_all = "snake_case", deny_unknown_fields)]
enum RepoAct {
    Create {
        #[serde(default)]
        private: bool,
    },
    Grant {
        login: String,
        role: Role,
    },
    RequireCheck {
        branch: String,
        name: String,
        app_id: Option<u64>,
    },
    Commit {
        branch: String,
        #[serde(deserialize_with = "files")]
        files: Vec<Edit>,
    },
    Import {
        directory: PathBuf,
        revision: String,
        branch: String,
        depth: Option<usize>,
    },
    OpenPull {
        #[serde(default)]
        pull: NewPull,
        #[serde(default, deserialize_with = "files")]
        files: Vec<Edit>,
    },
    OpenIssue {
        title: String,
        body: String,
    },
}

#[derive(Deserialize)]
#[serde(tag = "act", rename_all = "snake_case", deny_unknown_fields)]
enum AppAct {
    Install {
        owner: String,
    },
    Uninstall {
        owner: String,
    },
    NewKey,
    DeleteOldestKey,
    /// With no `access`, takes the permission away.
    Permit {
        name: String,
        access: Option<String>,
    },
    SetHook {
        url: String,
    },
}

pub(super) fn routes() -> Router<FakeGitHub> {
    Router::new()
        .route("/repos/{owner}/{name}", post(act_on_repo))
        .route("/repos/{owner}/{name}/{number}", get(show_thread).post(act_on_thread))
        .route("/repos/{owner}/{name}/issues", get(show_issues))
        .route("/repos/{owner}/{name}/checks/{commit}", get(show_checks))
        .route("/apps", get(async |State(github): Fake| Json(github.apps())).post(add_app))
        .route("/apps/{id}", post(act_on_app))
        .route(
            "/users/{login}/token",
            post(async |State(github): Fake, Path(login): Path<String>| Json(github.personal_token(&login))),
        )
        .route(
            "/deliver",
            post(async |State(github): Fake, Json(sending): Json<Sending>| {
                answer(github.deliver(&sending).await.map(|all| json!(all)))
            }),
        )
        .route("/delivery", put(keep_delivering))
        .route("/deliveries", get(show_deliveries))
        .route(
            "/faults",
            post(async |State(github): Fake, Json(planned): Json<Planned>| github.state().faults.push(planned))
                .delete(async |State(github): Fake| github.clear_faults()),
        )
        .route("/expire-tokens", post(async |State(github): Fake| github.expire_tokens()))
        .route(
            "/settings",
            put(async |State(github): Fake, Json(settings): Json<Settings>| github.state().settings = settings),
        )
        .route("/calls", get(async |State(github): Fake| Json(github.calls())))
}

fn answer(result: Result<Value, Refusal>) -> Answer {
    result.map(Json).map_err(|error| (StatusCode::BAD_REQUEST, Json(json!({ "error": error }))))
}

/// Splits a body into who acts and the act.
fn read<T: DeserializeOwned>(mut body: Value) -> Result<(String, T), Refusal> {
    let by = body.as_object_mut().and_then(|body| body.remove("by")).unwrap_or("admin".into());
    let by = by.as_str().ok_or("`by` is a login")?.into();
    Ok((by, serde_json::from_value(body).map_err(|error| error.to_string())?))
}

impl FakeGitHub {
    fn existing(&self, owner: &str, name: &str) -> Result<FakeRepo, Refusal> {
        self.state().find_repo(owner, name).ok_or(format!("there is no repository {owner}/{name}"))?;
        Ok(self.repository(&format!("{owner}/{name}")))
    }

    fn repo_act(&self, owner: &str, name: &str, body: Value) -> Result<Value, Refusal> {
        let (by, act) = read(body)?;
        if matches!(act, RepoAct::Create { .. }) {
            self.repository(&format!("{owner}/{name}"));
        }
        let repo = self.existing(owner, name)?.by(&by);
        match act {
            RepoAct::Create { private } => repo.with(|repo| repo.private = private),
            RepoAct::Grant { login, role } => repo.grant(&login, role),
            RepoAct::RequireCheck { branch, name, app_id } => repo.require_check(&branch, &name, app_id),
            RepoAct::Commit { branch, files } => {
                return Ok(self.state().commit_to(repo.index, &by, &branch, DEFAULT_BRANCH, files)?.into());
            }
            RepoAct::Import { directory, revision, branch, depth } => {
                return Ok(repo.import(&directory, &revision, depth.unwrap_or(1), &branch)?.into());
            }
            RepoAct::OpenPull { pull, files } => {
                return Ok(self.state().open_pull(repo.index, &by, pull, files)?.into());
            }
            RepoAct::OpenIssue { title, body } => {
                return Ok(self.state().open_issue(repo.index, &by, &title, &body)?.into());
            }
        }
        Ok(json!(repo.repository()))
    }

    fn app_act(&self, id: u64, act: AppAct) -> Result<Value, Refusal> {
        let mut state = self.state();
        let app = state.app_mut(id)?;
        match act {
            AppAct::Install { owner } => return Ok(state.install(id, &owner).into()),
            AppAct::Uninstall { owner } => state.installations.retain(|found| found.app != id || found.owner != owner),
            AppAct::NewKey => return Ok(app.new_key().into()),
            AppAct::DeleteOldestKey if app.public_keys.is_empty() => return Err("the App has no key".into()),
            AppAct::DeleteOldestKey => drop(app.public_keys.remove(0)),
            AppAct::Permit { name, access: Some(access) } => drop(app.permissions.insert(name, access)),
            AppAct::Permit { name, access: None } => drop(app.permissions.remove(&name)),
            AppAct::SetHook { url } => app.hook.as_mut().ok_or("the App takes no webhooks")?.url = url,
        }
        Ok(json!(state.apps[&id]))
    }
}

async fn act_on_repo(
    State(github): Fake,
    Path((owner, name)): Path<(String, String)>,
    Json(body): Json<Value>,
) -> Answer {
    answer(github.repo_act(&owner, &name, body))
}

async fn act_on_thread(
    State(github): Fake,
    Path((owner, name, number)): Path<(String, String, u64)>,
    Json(body): Json<Value>,
) -> Answer {
    answer(github.existing(&owner, &name).and_then(|repo| {
        let (by, act) = read::<Act>(body)?;
        github.state().act(repo.index, number, &by, act)
    }))
}

async fn act_on_app(State(github): Fake, Path(id): Path<u64>, Json(act): Json<AppAct>) -> Answer {
    answer(github.app_act(id, act))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewApp {
    slug: String,
    personas: Option<Vec<Persona>>,
}

async fn add_app(State(github): Fake, Json(NewApp { slug, personas }): Json<NewApp>) -> Json<Value> {
    let mut state = github.state();
    let id = state.add_gavel_app(&slug, &personas.unwrap_or(gavel_github::PERSONAS.into()));
    Json(json!(state.apps[&id]))
}

async fn show_thread(State(github): Fake, Path((owner, name, number)): Path<(String, String, u64)>) -> Answer {
    answer(github.existing(&owner, &name).and_then(|repo| {
        let mut shown = repo
            .with(|repo| repo.issues.get(&number).map(|issue| json!(issue)).ok_or(format!("there is no #{number}")))?;
        let pull = repo.pull(number);
        shown["comments"] = json!(pull.comments());
        if repo.with(|repo| repo.pulls.contains_key(&number)) {
            shown["head"] = pull.head().into();
            shown["reviews"] = json!(pull.reviews());
            shown["thread_comments"] = json!(pull.thread_comments());
            shown["checks"] = newest_checks(&repo, &pull.head());
        }
        Ok(shown)
    }))
}

fn newest_checks(repo: &FakeRepo, commit: &str) -> Value {
    repo.check_runs(commit).into_iter().map(|run| (run.name.clone(), json!(run))).collect()
}

async fn show_checks(State(github): Fake, Path((owner, name, commit)): Path<(String, String, String)>) -> Answer {
    answer(github.existing(&owner, &name).map(|repo| json!(repo.check_runs(&commit))))
}

async fn show_issues(State(github): Fake, Path((owner, name)): Path<(String, String)>) -> Answer {
    answer(github.existing(&owner, &name).map(|repo| json!(repo.issues())))
}

async fn show_deliveries(State(github): Fake) -> Json<Value> {
    let state = github.state();
    let shown = state
        .deliveries
        .iter()
        .map(|found| json!({ "name": found.name, "guid": found.webhook.guid, "status": found.status }));
    Json(shown.collect())
}

/// Delivers each webhook as it is queued, until another call changes the way or, with `null`, stops it.
async fn keep_delivering(State(github): Fake, Json(sending): Json<Option<Sending>>) {
    let turn = github.state().next_id();
    github.state().pump = turn;
    let Some(sending) = sending else { return };
    tokio::spawn(async move {
        let mut reported = None;
        while github.state().pump == turn {
            if !github.state().outbox.is_empty()
                && let Err(error) = github.deliver(&sending).await
                && reported.replace(error.clone()).as_ref() != Some(&error)
            {
                eprintln!("webhooks are waiting: {error}");
            }
            tokio::time::sleep(PUMP_INTERVAL).await;
        }
    });
}
